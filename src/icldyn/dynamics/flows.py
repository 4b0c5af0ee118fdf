"""The chaotic flows of the package dysts, by name."""

import difflib
import json
import math
import warnings
import zlib
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import point
from icldyn.dynamics.series import Series, serialise
from icldyn.dynamics.systems import Trajectory
from icldyn.errors import InputError

HORIZON = 1000  # states that set the scale, at least
SETTLING_PERIODS = 40  # in which the starts of two seeds part, and come back to the attractor
NUDGE = 0.01  # of the start, relatively
ATTEMPTS = 5
FINER_WITH_DELAY = 20  # dysts integrates a delay equation on the very grid that it returns


@cache
def _catalogue() -> dict[str, Any]:
    """Read as a file, since importing dysts takes seconds."""
    if not (spec := find_spec("dysts")) or not spec.origin:
        raise InputError("the package dysts is not installed; install icldyn's extra: pip install 'icldyn[dysts]'")
    return dict(json.loads((Path(spec.origin).parent / "data/chaotic_attractors.json").read_bytes()))


def describe_flow(name: str) -> dict[str, Any]:
    """All that dysts stores of the flow and that its trajectories depend on."""
    if name not in (flows := _catalogue()):
        close = difflib.get_close_matches(name, flows, n=3) or ["Rossler", "Chua"]
        raise InputError(f"dysts has no flow {name}; it has {len(flows)}, such as {' and '.join(close)}")
    return {key: flows[name].get(key) for key in ("parameters", "initial_conditions", "period", "delay")}


def simulate_flow(name: str, seed: int, states: int, digits: int, horizon: int, points_per_period: float) -> Series:
    """Its first variable, scaled by all ``horizon`` states."""
    values = flow_trajectory(name, seed, horizon, points_per_period)[:, 0]
    return serialise(Trajectory(values, point(values)), digits, states)


def flow_trajectory(name: str, seed: int, states: int, points_per_period: float) -> Floats:
    """(states, variables), on the attractor. The seed moves dysts' own start a little."""
    finer = FINER_WITH_DELAY if describe_flow(name)["delay"] else 1
    settling = math.ceil(SETTLING_PERIODS * points_per_period)
    with warnings.catch_warnings(action="ignore"):  # it misses numba, and some flows overflow on the way
        flow = getattr(import_module("dysts.flows"), name)()
        for attempt in range(ATTEMPTS):
            nudge = np.random.default_rng([zlib.crc32(name.encode()), seed, attempt]).standard_normal(len(flow.ic))
            found = flow.make_trajectory(
                (settling + states) * finer,
                init_cond=flow.ic * (1 + NUDGE * nudge),
                pts_per_period=points_per_period * finer,
                **{"method": "LSODA", "rtol": 1e-8, "atol": 1e-10},
            )
            if found is not None and np.isfinite(found).all():
                return np.asarray(found)[::finer][settling:]
    raise InputError(f"the flow {name} diverged in all {ATTEMPTS} draws of seed {seed}")
