"""A simulated series scaled as a user's is, by its past alone: the control on scaling by the whole range."""

import numpy as np

from icldyn.dynamics.laws import rows_of
from icldyn.dynamics.serialisation import Scale, encode
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import Trajectory
from icldyn.user_series.stretches import cut

WINDOW = 10  # states that set their own scale. The fits start after them


def scaled_by_the_past(trajectory: Trajectory, digits: int, states: int) -> Series:
    values = trajectory.values[:states]
    stretches = cut(values, min(WINDOW, states - 1), states)
    ends = [(each.scale.smallest, each.scale.largest) for each in stretches]
    scale = Scale(*np.repeat(ends, np.diff([0, *(each.stop for each in stretches)]), axis=0).T)
    prompts = np.array(
        [np.pad(each.codes(values, digits), (0, states - each.stop), constant_values=-1) for each in stretches]
    )
    law = rows_of(trajectory.law, slice(states)).scaled(scale)
    return Series(values, encode(scale.apply(values), digits), digits, scale, law, prompts=prompts)
