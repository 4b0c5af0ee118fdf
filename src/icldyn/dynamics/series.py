"""A trajectory as a model sees it: codes, with the truth on the same scaled axis."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Categorical, Gaussian, Law, on_grid, rows_of
from icldyn.dynamics.serialisation import Scale, chain_digits, chain_scale, encode, grid_edges, stretches

if TYPE_CHECKING:  # so that the systems are not in the key of all that reads a series
    from icldyn.dynamics.systems import System, Trajectory

USERS_FILE = "the file with the hash"


@dataclass(frozen=True)
class Origin:
    """What a series was drawn from."""

    system: str
    parameters: dict[str, Any]
    seed: int
    file: Path | None = field(default=None, compare=False)  # of a user's system that was simulated just now

    @classmethod
    def of_file(cls, version: str, parameters: dict[str, Any], seed: int, file: Path | None = None) -> "Origin":
        """A user's system goes by the hash of its code, since its name is not the same everywhere."""
        return cls(f"{USERS_FILE} {version[:12]}", parameters, seed, file)

    @property
    def is_users(self) -> bool:
        return self.system.startswith(USERS_FILE)


@dataclass(frozen=True, repr=False)
class Series:
    """Index t is state t, which has t states before it.

    With several variables, ``values`` and ``codes`` are (states, variables), and a model reads them as one stream of
    numbers, row by row. ``law`` has a row for each number, given all that stand before it.
    """

    values: Floats  # in the system's units
    codes: Ints  # as a model reads them
    digits: int
    scale: Scale
    law: Law  # on the scaled axis
    transition_matrix: Floats | None = None
    slope: Floats | None = None  # in each state, of the second variable's mean against the first variable, scaled
    prompts: Ints | None = None  # if each state has a scale of its own: the codes on each scale, and then −1
    system: "System | None" = field(default=None, compare=False)  # if it is built in, and was simulated just now
    origin: Origin | None = field(default=None, compare=False)  # from icldyn.simulate and open_results; not stored

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        written = f"symbols={self.symbols}" if self.symbols else f"digits={self.digits}"
        return f"Series(states={len(self)}, {f'variables={self.variables}, ' * (self.variables > 1)}{written})"

    @property
    def variables(self) -> int:
        return self.codes[0].size

    @property
    def symbols(self) -> int | None:
        """How many there are, if its states are symbols."""
        return self.law.probabilities.shape[1] if isinstance(self.law, Categorical) else None

    @property
    def deterministic(self) -> bool:
        return isinstance(self.law, Gaussian) and not self.law.sigma.any()

    @property
    def truth(self) -> Floats:
        """The true law on the finest bins, in the shape of a prediction's ``probabilities()``."""
        return on_grid(self.law, grid_edges(self.digits)).reshape(*self.codes.shape, -1)

    @property
    def scaled(self) -> Floats:
        return self.scale.apply(self.values)

    def stretches(self) -> list[tuple[Ints, int]]:
        """List each prompt's codes, and the first state that it predicts."""
        return stretches(self.codes, self.prompts)

    def head(self, states: int | None) -> "Series":
        """The first so many states, on the same scale."""
        codes, slope = self.codes[:states], None if self.slope is None else self.slope[:states]
        law = rows_of(self.law, slice(codes.size))
        scale = self.scale if self.prompts is None else Scale(self.scale.smallest[:states], self.scale.largest[:states])
        return replace(self, values=self.values[:states], codes=codes, scale=scale, law=law, slope=slope)


def serialise(trajectory: "Trajectory", digits: int, states: int | None = None) -> Series:
    """Scale by the whole trajectory and then cut, so that a short series is a prefix of a long one."""
    values, matrix = trajectory.values, trajectory.transition_matrix
    scale = Scale.of(values) if matrix is None else chain_scale(len(matrix))
    digits = digits if matrix is None else chain_digits(len(matrix))
    codes = encode(scale.apply(values), digits)
    return Series(values, codes, digits, scale, trajectory.law.scaled(scale), matrix).head(states)
