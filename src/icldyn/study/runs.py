"""A row of the first study's table of runs."""

from dataclasses import dataclass, field, fields
from typing import Any

from icldyn.store.records import Settings
from icldyn.store.runs import Run
from icldyn.store.user_code import UsersCode


@dataclass(frozen=True, kw_only=True)
class StudyRun(Run):
    """One model on one series, with what its files' names and settings are made from.

    A file's name has up to four parts, as in ``ou`` ``-seed0`` ``-3digits`` ``-as-told``.
    """

    stem: str  # the rules' {system}: such as ou, markov4, ou-theta0.1, or the stem of the authors' files
    draw: str  # such as -seed0, or _12 for one of the authors' files
    series_mark: str = ""  # the rules' {variant}: -3digits, -past or -replay
    reading_mark: str = ""  # the rules' {reading}, in a model's files alone: -as-told, -alone, or both
    prompt_format: Any = ""  # as settings have it
    leads_sweep: bool = False
    simulation: Settings = field(default_factory=dict)  # the settings of its series
    users_code: UsersCode | None = None  # of a user's system
    bayes_code: UsersCode | None = None  # of that system's ideal learner, if it has one
    parameters: dict[str, Any] | None = None  # of its system, if the oracle may know them

    @property
    def label(self) -> str:
        """The name of its series."""
        return self.stem + self.draw + self.series_mark

    @property
    def is_ours(self) -> bool:
        """Whether a configured checkpoint reads it, and not the authors' model."""
        return not self.origin or self.replayed

    @property
    def is_first_reading(self) -> bool:
        return not self.variant and self.view == "joint"

    @property
    def is_compared(self) -> bool:
        """Whether it is held against forecasters and surrogates."""
        return self.is_first_reading and not (self.other_size or self.repeat or self.replayed or self.sweep)

    @property
    def has_baselines(self) -> bool:
        """A sweep's first member has them too, for the figure of curves and the leaderboard."""
        return self.is_compared or (self.leads_sweep and self.is_first_reading)

    def stored_fields(self) -> dict[str, Any]:
        """What the manifest and a table's record say of it."""
        return {each.name: getattr(self, each.name) for each in fields(Run)}
