"""A row of the first study's table of runs."""

from dataclasses import dataclass, field, fields
from typing import Any

from icldyn.store.records import Settings
from icldyn.store.runs import Run
from icldyn.store.user_code import UsersCode


@dataclass(frozen=True, kw_only=True)
class StudyRun(Run):
    """One model on one series: a ``Run``, with the further fields that its files' names and settings are made from.

    A file's name has up to four parts. In ``ou-seed0-3digits-as-told.h5``, the ``stem`` is ``ou``, the ``seed_suffix``
    is ``-seed0``, the ``series_suffix`` is ``-3digits``, and the ``prompt_suffix`` is ``-as-told``.

    Some fields of ``Run`` are easily confused. ``states`` is the length of the series, and ``n_states`` is its number
    of symbols. ``sweep`` names a sweep of checkpoints, and ``swept`` names a system's swept parameter. ``origin`` is
    the name of the authors' file that the series comes from, and is empty for a series that we simulate.
    """

    stem: str  # the rules' wildcard {system}: such as ou, markov4, ou-theta0.1, or the stem of an authors' file
    seed_suffix: str  # such as -seed0; for an authors' file its number, such as _12
    series_suffix: str = ""  # the wildcard {variant}: -3digits, -past or -replay
    prompt_suffix: str = ""  # the wildcard {reading}, which only a model's files have: -as-told, -alone, or both
    prompt_format: Any = ""  # in the form in which settings store it
    leads_sweep: bool = False  # whether its checkpoint is the first member of a sweep
    simulation: Settings = field(default_factory=dict)  # the settings of the stage that makes its series
    users_code: UsersCode | None = None  # the code of a user's system
    bayes_code: UsersCode | None = None  # the code of that system's ideal learner, if it has one
    parameters: dict[str, Any] | None = None  # of a built-in system, if they are known; the oracle needs them

    @property
    def label(self) -> str:
        """The name of its series, such as ``ou-seed0-3digits``."""
        return self.stem + self.seed_suffix + self.series_suffix

    @property
    def runs_checkpoint(self) -> bool:
        """Whether a configured checkpoint makes its predictions. Otherwise they come from the authors' files."""
        return not self.origin or self.replayed

    @property
    def is_main_setup(self) -> bool:
        """Whether it has the first prompt format and digits, the usual scaling, and all variables in one prompt."""
        return not self.variant and self.view == "joint"

    @property
    def is_main_run(self) -> bool:
        """Whether it is a model's main run on its series, which is compared with forecasters and surrogates."""
        return self.is_main_setup and not (self.other_size or self.repeat or self.replayed or self.sweep)

    @property
    def has_baselines(self) -> bool:
        """Whether baselines are scored beside it. A sweep's first member has them for the curves and leaderboard."""
        return self.is_main_run or (self.leads_sweep and self.is_main_setup)

    def stored_fields(self) -> dict[str, Any]:
        """Return the fields of ``Run`` alone, which is what the manifest and a table's record hold."""
        return {run_field.name: getattr(self, run_field.name) for run_field in fields(Run)}
