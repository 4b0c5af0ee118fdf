"""A trajectory as a model sees it: codes, with the truth on the same scaled axis."""

from dataclasses import dataclass, replace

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

    @property
    def scaled(self) -> Floats:
        return self.scale.apply(self.values)

    def head(self, states: int | None) -> "Series":
        """The first so many states, on the same scale."""
        truth = type(self.truth)(**{name: field[:states] for name, field in vars(self.truth).items()})
        return replace(self, values=self.values[:states], codes=self.codes[:states], truth=truth)


def serialise(trajectory: Trajectory, digits: int, states: int | None = None) -> Series:
    """Scale by the whole trajectory and then cut, so that a short series is a prefix of a long one."""
    values, matrix = trajectory.values, trajectory.transition_matrix
    scale, digits = (Scale.of(values), digits) if matrix is None else (CHAIN_SCALE, 1)
    codes = encode(scale.apply(values), digits)
    return Series(values, codes, digits, scale, trajectory.law.scaled(scale), matrix).head(states)
