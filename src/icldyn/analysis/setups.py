"""Labelling a frame of losses with its setup. Frames may be pooled if they have one setup and different seeds."""

import json
import os
import zlib
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from icldyn.dynamics.prompts import View
from icldyn.dynamics.series import Origin


@dataclass(frozen=True)
class Setup:
    """How a series was read and scored."""

    digits: int
    past_scaling: bool  # whether the scale of the digits was set by the past alone
    view: View
    predictor: str  # a checkpoint's id or folder, or a forecaster's name
    prompt_format: str
    temperature: float
    temperature_form: str  # whether the temperature is applied to each of the "digits", or to the whole "density"
    on_bins_of: str = ""  # the language model on whose bins a forecaster was scored
    stale: bool = False  # the stored losses are out of date; see ``ResultsFolder.staleness``


def labelled(losses: pd.DataFrame, origin: Origin, setup: Setup) -> pd.DataFrame:
    """Add the columns ``seed`` and ``setup``, and describe the setup in ``attrs``.

    pandas drops ``attrs`` when it joins frames whose ``attrs`` differ. So the column ``setup`` holds a checksum of the
    description, which survives. The checksum is a number, so that a mean over the frame's rows still works.
    """
    parameters = json.dumps(origin.parameters, sort_keys=True, default=_as_json)
    # Integers are read back as floats, so that a parameter of 1 is the same as one of 1.0.
    described = {"system": origin.system, "parameters": json.loads(parameters, parse_int=float), **asdict(setup)}
    if os.path.exists(setup.predictor):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        described["predictor"] = os.path.realpath(setup.predictor)  # a folder can be spelt in many ways
    if setup.temperature == 1:  # the two ways to apply a temperature then agree
        described["temperature_form"] = "either"
    frame = losses.assign(seed=origin.seed, setup=zlib.crc32(json.dumps(described).encode()))
    frame.attrs = losses.attrs | {"setup": described}
    return frame


def _as_json(parameter: Any) -> Any:
    return parameter.tolist() if isinstance(parameter, np.ndarray | np.generic) else repr(parameter)
