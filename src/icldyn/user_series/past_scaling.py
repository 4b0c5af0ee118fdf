"""Scale a simulated series as a user's series is scaled, by its past alone.

Liu et al. (arXiv 2402.00795) scale a series by its whole range, which tells the model something of the future. Scaling
by the past is the control that shows how much that matters.
"""

import numpy as np

from icldyn.dynamics.laws import rows_of
from icldyn.dynamics.serialisation import Scale, encode
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import Trajectory
from icldyn.user_series.stretches import cut

WINDOW = 10  # states that set their own scale. The fits of the loss start after them


def scaled_by_the_past(trajectory: Trajectory, digits: int, states: int) -> Series:
    """Make a series of the trajectory's first ``states``, in which each state has the scale of its stretch.

    The series' ``prompts`` are (stretches, states): each stretch's codes, padded at the end with −1.
    """
    values = trajectory.values[:states]
    stretches = cut(values, min(WINDOW, states - 1), states)
    ranges = [(stretch.scale.smallest, stretch.scale.largest) for stretch in stretches]
    states_per_stretch = np.diff([0, *(stretch.stop for stretch in stretches)])  # the first includes the window
    scale = Scale(*np.repeat(ranges, states_per_stretch, axis=0).T)
    prompts = [
        np.pad(stretch.codes(values, digits), (0, states - stretch.stop), constant_values=-1) for stretch in stretches
    ]
    law = rows_of(trajectory.law, slice(states)).scaled(scale)
    return Series(values, encode(scale.apply(values), digits), digits, scale, law, prompts=np.array(prompts))
