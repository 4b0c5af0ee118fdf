"""A trajectory as a model sees it: codes, with the truth on the same scaled axis."""

from dataclasses import dataclass, field, replace

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Gaussian, Law, on_grid
from icldyn.dynamics.serialisation import Scale, chain_digits, chain_scale, encode, grid_edges
from icldyn.dynamics.systems import System, Trajectory


@dataclass(frozen=True, repr=False)
class Series:
    """Index t is state t, which has t states before it."""

    values: Floats  # in the system's units
    codes: Ints  # as a model reads them
    digits: int
    scale: Scale
    law: Law  # on the scaled axis
    transition_matrix: Floats | None = None
    system: System | None = field(default=None, compare=False)  # if it is built in, and was simulated just now

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        return f"Series(states={len(self)}, {f'symbols={self.symbols}' if self.symbols else f'digits={self.digits}'})"

    @property
    def symbols(self) -> int | None:
        """How many a chain has."""
        return None if self.transition_matrix is None else len(self.transition_matrix)

    @property
    def deterministic(self) -> bool:
        return isinstance(self.law, Gaussian) and not self.law.sigma.any()

    @property
    def truth(self) -> Floats:
        """(states, 10**digits): the true law on the finest bins, as ``probabilities()`` is a prediction's."""
        return on_grid(self.law, grid_edges(self.digits))

    @property
    def scaled(self) -> Floats:
        return self.scale.apply(self.values)

    def head(self, states: int | None) -> "Series":
        """The first so many states, on the same scale."""
        law = type(self.law)(**{name: array[:states] for name, array in vars(self.law).items()})
        return replace(self, values=self.values[:states], codes=self.codes[:states], law=law)


def serialise(trajectory: Trajectory, digits: int, states: int | None = None) -> Series:
    """Scale by the whole trajectory and then cut, so that a short series is a prefix of a long one."""
    values, matrix = trajectory.values, trajectory.transition_matrix
    scale = Scale.of(values) if matrix is None else chain_scale(len(matrix))
    digits = digits if matrix is None else chain_digits(len(matrix))
    codes = encode(scale.apply(values), digits)
    return Series(values, codes, digits, scale, trajectory.law.scaled(scale), matrix).head(states)
