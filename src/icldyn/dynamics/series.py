"""A series: a trajectory as the codes that a model reads, with its true laws on the same scaled axis."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Categorical, Gaussian, Law, on_grid, rows_of
from icldyn.dynamics.serialisation import Scale, chain_digits, chain_scale, encode, grid_edges, stretches

# A result's cache key hashes the code that its job imports. With a real import here, an edit to any system would make
# every result that reads a series stale.
if TYPE_CHECKING:
    from icldyn.dynamics.systems import System, Trajectory

USER_SYSTEM_PREFIX = "the file with the hash"  # starts the ``Origin.system`` of a user's system


@dataclass(frozen=True)
class Origin:
    """The system, parameters and seed from which a series was simulated."""

    system: str
    parameters: dict[str, Any]
    seed: int
    file: Path | None = field(default=None, compare=False)  # a user's system, if it was simulated in this process

    @classmethod
    def of_file(cls, version: str, parameters: dict[str, Any], seed: int, file: Path | None = None) -> "Origin":
        """Describe a user's system by ``version``, the hash of its code, since its name can differ between studies."""
        return cls(f"{USER_SYSTEM_PREFIX} {version[:12]}", parameters, seed, file)

    @property
    def is_users(self) -> bool:
        """Whether a user's file defines the system."""
        return self.system.startswith(USER_SYSTEM_PREFIX)


@dataclass(frozen=True, repr=False)
class Series:
    """A simulated series, its codes and its true laws. Index t is state t, which has t states before it.

    With several variables, a model reads the codes as one stream of numbers, state by state. ``law`` then has a row
    for each number of the stream, given all the numbers before it.

    Attributes:
        values: the states in the system's own units, (states,) or (states, variables).
        codes: the integers that a model reads, in the same shape.
        digits: the number of digits in a code.
        scale: the map from the system's units to the scaled axis.
        law: the true law of each state, on the scaled axis.
        transition_matrix: only of a built-in Markov chain, (symbols, symbols).
        slope: only with several variables, (states,). It is how far the second variable's conditional mean moves for
            each unit of the first variable, on the scaled axes.
        prompts: only if the series is scaled by its past alone, so that the scale changes along it. It has a row of
            codes for each scale, padded with −1.
        system: the built-in system, if the series was simulated in this process.
        origin: where the series comes from. ``icldyn.simulate`` and ``open_results`` set it. It is not stored.
    """

    values: Floats
    codes: Ints
    digits: int
    scale: Scale
    law: Law
    transition_matrix: Floats | None = None
    slope: Floats | None = None
    prompts: Ints | None = None
    system: "System | None" = field(default=None, compare=False)
    origin: Origin | None = field(default=None, compare=False)

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        parts = [f"states={len(self)}"]
        if self.variables > 1:
            parts.append(f"variables={self.variables}")
        parts.append(f"symbols={self.symbols}" if self.symbols else f"digits={self.digits}")
        return f"Series({', '.join(parts)})"

    @property
    def variables(self) -> int:
        """The number of variables in a state."""
        return self.codes[0].size

    @property
    def symbols(self) -> int | None:
        """The number of symbols in a chain's alphabet, or None if the states are values."""
        return self.law.probabilities.shape[1] if isinstance(self.law, Categorical) else None

    @property
    def deterministic(self) -> bool:
        """Whether every state's law is a point mass."""
        return isinstance(self.law, Gaussian) and not self.law.sigma.any()

    @property
    def truth(self) -> Floats:
        """The true probability of every code at each state, in the shape of a prediction's ``probabilities()``."""
        return on_grid(self.law, grid_edges(self.digits)).reshape(*self.codes.shape, -1)

    @property
    def scaled(self) -> Floats:
        """The unrounded values on the scaled axis."""
        return self.scale.apply(self.values)

    def stretches(self) -> list[tuple[Ints, int]]:
        """List the prompts that a model reads: each prompt's codes, and the first state that it predicts."""
        return stretches(self.codes, self.prompts)

    def head(self, states: int | None) -> "Series":
        """Keep the first so many states, or all of them for None. They are not scaled again."""
        codes = self.codes[:states]
        law = rows_of(self.law, slice(codes.size))
        slope = None if self.slope is None else self.slope[:states]
        scale = self.scale
        if self.prompts is not None:  # the scale has an entry for each state
            scale = Scale(scale.smallest[:states], scale.largest[:states])
        return replace(self, values=self.values[:states], codes=codes, scale=scale, law=law, slope=slope)


def serialise(trajectory: "Trajectory", digits: int, states: int | None = None) -> Series:
    """Make a series of a trajectory's first ``states`` states. A chain ignores ``digits``, and takes what it needs.

    The scale spans the whole trajectory, so a short series is a prefix of a longer one.
    """
    values = trajectory.values
    matrix = trajectory.transition_matrix
    if matrix is None:
        scale = Scale.of(values)
    else:
        scale = chain_scale(len(matrix))
        digits = chain_digits(len(matrix))
    codes = encode(scale.apply(values), digits)
    return Series(values, codes, digits, scale, trajectory.law.scaled(scale), matrix).head(states)
