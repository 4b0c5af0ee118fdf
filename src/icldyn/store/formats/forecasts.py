"""A baseline's predictions on disk."""

from pathlib import Path

import numpy as np

from icldyn.dynamics.laws import Gaussian
from icldyn.forecasters.forecast import Forecast
from icldyn.store.formats import hdf5


def write_forecast(path: Path, forecast: Forecast) -> None:
    found = forecast.distribution
    arrays = vars(found) if isinstance(found, Gaussian) else {"weights": found.astype(np.float32)}
    hdf5.write(path, "forecast", arrays | forecast.extras)


def read_forecast(path: Path) -> Forecast:
    arrays = hdf5.read(path, "forecast")[0]
    found = arrays.pop("weights") if "weights" in arrays else Gaussian(arrays.pop("mean"), arrays.pop("sigma"))
    return Forecast(found, arrays)
