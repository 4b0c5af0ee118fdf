"""A family of hidden equations: a damped pendulum, whose damping and length must be inferred from example solutions.

See docs/hidden-equations.md. In a config file:

    ode:
      own_families:
        pendulum: examples/pendulum.py
"""

import torch
from scipy import stats

TITLE = "Damped pendulum"
PARAMETERS = {"damping": (0.1, 1.0), "length": stats.lognorm(0.3, scale=4)}
INITIAL = {"angle": (-2, 2), "speed": (-1, 1)}
T_END = 3


def field(
    t: torch.Tensor, y: torch.Tensor, damping: torch.Tensor, length: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the derivatives of the angle and the speed.

    Each argument holds the values of many pendulums at once, so use torch's functions and no ``if``.
    """
    angle, speed = y
    return speed, -damping * speed - 9.81 / length * torch.sin(angle)
