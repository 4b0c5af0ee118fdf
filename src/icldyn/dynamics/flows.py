"""Trajectories of the chaotic flows in the package dysts, which are chosen by name."""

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

HORIZON = 1000  # a flow is simulated for at least this many states, whose range sets its scale
START_NOISE = 0.01  # a seed moves each coordinate of dysts' start by about this share of its value
# The first periods are discarded. In that time the trajectories of two seeds part, and return to the attractor.
SETTLING_PERIODS = 40
MAX_ATTEMPTS = 5  # starts of one seed, before a flow that keeps diverging is refused
# dysts integrates a delay equation on the grid that it returns, so we ask for a grid this many times finer.
DELAY_OVERSAMPLING = 20


@cache
def _catalogue() -> dict[str, Any]:
    """Read dysts' table of flows straight from its file, since importing dysts takes seconds."""
    spec = find_spec("dysts")
    if not spec or not spec.origin:
        raise InputError("the package dysts is not installed; install icldyn's extra: pip install 'icldyn[dysts]'")
    file = Path(spec.origin).parent / "data/chaotic_attractors.json"
    return dict(json.loads(file.read_bytes()))


def describe_flow(name: str) -> dict[str, Any]:
    """Give the entries of dysts' table on which this flow's trajectories depend."""
    flows = _catalogue()
    if name not in flows:
        suggestions = difflib.get_close_matches(name, flows, n=3)
        if not suggestions:
            suggestions = ["Rossler", "Chua"]
        raise InputError(f"dysts has no flow {name}; it has {len(flows)}, such as {' and '.join(suggestions)}")
    return {key: flows[name].get(key) for key in ("parameters", "initial_conditions", "period", "delay")}


def simulate_flow(name: str, seed: int, states: int, digits: int, horizon: int, points_per_period: float) -> Series:
    """Make a series of the flow's first variable. It is scaled over ``horizon`` states, and then cut to ``states``."""
    values = flow_trajectory(name, seed, horizon, points_per_period)[:, 0]
    return serialise(Trajectory(values, point(values)), digits, states)


def flow_trajectory(name: str, seed: int, states: int, points_per_period: float) -> Floats:
    """Integrate a flow, and give (states, variables) on its attractor.

    The seed perturbs the initial condition in dysts' table. The result has ``points_per_period`` states in each period,
    whose length is also in that table.
    """
    oversampling = DELAY_OVERSAMPLING if describe_flow(name)["delay"] else 1
    settling_states = math.ceil(SETTLING_PERIODS * points_per_period)
    # dysts warns that numba is not installed, and some flows overflow while they are integrated.
    with warnings.catch_warnings(action="ignore"):
        flow = getattr(import_module("dysts.flows"), name)()
        for attempt in range(MAX_ATTEMPTS):
            rng = np.random.default_rng([zlib.crc32(name.encode()), seed, attempt])
            start = flow.ic * (1 + START_NOISE * rng.standard_normal(len(flow.ic)))
            trajectory = flow.make_trajectory(
                (settling_states + states) * oversampling,
                init_cond=start,
                pts_per_period=points_per_period * oversampling,
                method="LSODA",
                rtol=1e-8,
                atol=1e-10,
            )
            if trajectory is not None and np.isfinite(trajectory).all():
                return np.asarray(trajectory)[::oversampling][settling_states:]
    raise InputError(f"the flow {name} diverged in all {MAX_ATTEMPTS} draws of seed {seed}")
