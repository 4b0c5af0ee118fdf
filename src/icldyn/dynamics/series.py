"""A trajectory as a model sees it: codes, with the truth on the same scaled axis."""

from dataclasses import dataclass

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Law
from icldyn.dynamics.serialisation import CHAIN_SCALE, Scale, encode
from icldyn.dynamics.systems import Trajectory


@dataclass(frozen=True)
class Series:
    values: Floats  # in the system's units
    codes: Ints
    digits: int
    scale: Scale
    truth: Law  # on the scaled axis
    transition_matrix: Floats | None = None

    def __len__(self) -> int:
        return len(self.codes)


def serialise(trajectory: Trajectory, digits: int, states: int) -> Series:
    """Scale by the whole trajectory and then cut, so that a short series is a prefix of a long one."""
    matrix = trajectory.transition_matrix
    scale, digits = (Scale.of(trajectory.values), digits) if matrix is None else (CHAIN_SCALE, 1)
    values, law = trajectory.values[:states], trajectory.law.scaled(scale)
    truth = type(law)(**{name: field[:states] for name, field in vars(law).items()})
    return Series(values, encode(scale.apply(values), digits), digits, scale, truth, matrix)
