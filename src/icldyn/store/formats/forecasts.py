"""Files of a forecaster's predictions of each state: Gaussians, or a weight for each code."""

from pathlib import Path

import numpy as np

from icldyn.dynamics.laws import Gaussian
from icldyn.forecasters.forecast import Forecast
from icldyn.store.formats import hdf5


def write_forecast(path: Path, forecast: Forecast) -> None:
    distribution = forecast.distribution
    arrays = vars(distribution) if isinstance(distribution, Gaussian) else {"weights": distribution.astype(np.float32)}
    hdf5.write(path, "forecast", arrays | forecast.extras)


def read_forecast(path: Path) -> Forecast:
    arrays, _ = hdf5.read(path, "forecast")
    distribution = arrays.pop("weights") if "weights" in arrays else Gaussian(arrays.pop("mean"), arrays.pop("sigma"))
    return Forecast(distribution, arrays)  # the arrays that remain are the forecaster's extras
