"""A configuration, what the stages have planned for it, and what each target needs of that."""

import itertools
from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from icldyn.analysis.catalogue import STUDIES, catalogue
from icldyn.analysis.product import RunNeeds, UserSeriesNeeds
from icldyn.config.schema import Checkpoint, Config
from icldyn.dynamics.systems import is_chain
from icldyn.errors import InputError
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.forecasters import Forecasters
from icldyn.planning.own_systems import inspect_systems
from icldyn.planning.plan import Plan
from icldyn.planning.runs import PlannedRun, PlannedUserRun
from icldyn.store.memo import Memo
from icldyn.store.runs import EvaluatedSolver, Run, SuiteResult, UserSeriesRun
from icldyn.store.task import Task

EVERYTHING = ("figures", "report", "manuscript")
TARGETS = (*EVERYTHING, *STUDIES, *catalogue())


class Study:
    """Only for a real run (``online``) may planning use the network, or leave notes in the results folder.

    ``alone`` is the folder of a study of one data file and one model, whose files need no folders of their own.
    """

    def __init__(self, config: Config, online: bool = False, alone: Path | None = None) -> None:
        self.config, self.outdir, self.alone = config, alone or Path(config.outdir).expanduser(), bool(alone)
        if self.outdir.exists() and not self.outdir.is_dir():
            raise InputError(f"outdir: {self.outdir} is a file, not a folder")
        self.plan, self.memo = Plan(), Memo(self.outdir, in_results=online)
        self.checkpoints = Checkpoints(config, self.memo, online)
        self.own_systems = inspect_systems(config.dynamics.own_systems)
        self.forecasters = Forecasters(config, self.checkpoints, self.has_symbols)
        # The stages fill these in.
        self.notices: list[str] = []
        self.planned: list[PlannedRun] = []
        self.planned_data: list[PlannedUserRun] = []
        self.user_runs: list[UserSeriesRun] = []
        self.solvers: list[EvaluatedSolver] = []
        self.evaluations: list[SuiteResult] = []
        self.tables: dict[str, list[str]] = {name: [] for name in catalogue()}  # each product's paths
        self.report = ""

    @property
    def runs(self) -> list[Run]:
        return [planned.run for planned in self.planned]

    def has_symbols(self, system: str) -> bool:
        return is_chain(system) or any(each.symbols for each in self.own_systems.get(system, ()))

    def readings(self, systems: Container[str]) -> Iterator[list[PlannedRun]]:
        """For each checkpoint, format and digits of each of these systems, a run of each seed that has no files yet."""
        settings = self.config.dynamics
        for row, checkpoint in enumerate(settings.checkpoints):
            for column, system in enumerate(settings.systems_of(checkpoint)):
                if system in systems:
                    all_digits = settings.all_digits_of(system)[: 1 if self.has_symbols(system) else None]
                    for digits, name in itertools.product(all_digits, settings.formats_of(checkpoint)):
                        first = self._reading(checkpoint, system, digits, name, (row, column))
                        yield [
                            replace(first, run=replace(first.run, seed=seed), draw=f"-seed{seed}{first.draw}")
                            for seed in settings.seeds
                        ]

    def _reading(
        self, checkpoint: Checkpoint, system: str, digits: int, name: str, place: tuple[int, int]
    ) -> PlannedRun:
        """Its ``draw`` is what follows the seed. The first format and digits have the plain file names."""
        settings, formats = self.config.dynamics, self.config.dynamics.formats_of(checkpoint)
        variables = max((each.variables for each in self.own_systems.get(system, ())), default=1)
        spelled = digits, 2 if self.has_symbols(system) else None, variables  # every alphabet takes the same tokens
        prompt_format, states = self.checkpoints.reading(checkpoint, system, formats[name], spelled)
        controls = {name: entry.control for name, entry in settings.own_systems.items() if entry.control}
        further = f"-{digits}digits" * (digits != settings.digits_of(system) and system not in settings.swept_systems)
        mark = f"-as-{name}" * (name != next(iter(formats)))
        may_repeat = bool(formats.keys() - {"auto", *settings.prompt_formats})  # auto may take one that is listed too
        run = Run(
            *(checkpoint.name, system, 0, states, digits, "", None),
            variant=bool(further or mark),
            format_name=name * (name in settings.prompt_formats or (name == "auto" and may_repeat)),
            control=controls.get(system) or system * (system in controls.values()),
            **self.checkpoints.place(checkpoint),
        )
        shortened = f"-first{states}" * (states != settings.states_of(system))  # for a sweep of checkpoints
        leads = bool(checkpoint.sweep) and checkpoint is settings.sweeps[str(checkpoint.sweep)][0]
        return PlannedRun(run, system, shortened + further, place, checkpoint, prompt_format, mark, leads)

    def data_file(self, folder: str, kind: str) -> str:
        return f"{kind}.h5" if self.alone else f"data/{folder}/{kind}.h5"

    def selected(self) -> list[str]:
        """The products that the configuration asks for."""
        wanted = self.config.figures
        for name in wanted or []:
            if name in catalogue():
                self._require(name)
        products = {name: product for name, (_, product) in catalogue().items() if self.tables[name]}
        selected = [name for name, product in products.items() if wanted is None or product.targets & set(wanted)]
        if not selected:
            raise InputError("the configuration leaves nothing to draw; check figures, systems and checkpoints")
        return selected

    def on_request(self) -> list[str]:
        """The products that the report leaves to their own targets. Naming some in ``figures`` overrides that."""
        left = set() if self.config.figures else set(self.config.on_request)
        return [name for name in self.selected() if left & catalogue()[name][1].targets]

    def _require(self, name: str) -> list[str]:
        if not self.tables[name]:
            raise InputError(f"{name} cannot be made with this configuration: {self._why_unavailable(name)}")
        return self.tables[name]

    def _why_unavailable(self, name: str) -> str:
        """Say what a product needs, and whether the runs that it could have shown are all in sweeps."""
        needs = catalogue()[name][1].needs
        reason = f"it needs {needs.requirement}"
        if not isinstance(needs, RunNeeds) or needs.scope in ("sweep", "parameter"):
            return reason
        runs = [run for run in self.runs if not needs.systems or run.system in needs.systems]
        if not runs or any(map(needs.accepts_sweeps_of, runs)):
            return reason
        if any(run.swept for run in runs) and not needs.swept:
            return (
                f"{reason}, and leaves out systems with a swept parameter. Give one value, or ask for parameter_sweep"
            )
        return f"{reason}, and leaves out sweeps of checkpoints. List a checkpoint by itself, or ask for sweep"

    def outputs(self, target: str) -> list[str]:
        """The tasks behind a target: everything, a study, or a product."""
        if target in EVERYTHING:
            return [*self.plan.tasks[self.report].inputs, self.report]
        if target == "data" and not self.user_runs:
            raise InputError(f"the target data needs {UserSeriesNeeds().requirement}")
        if target in STUDIES:
            return [
                path for name in self.selected() if catalogue()[name][1].study == target for path in self.tables[name]
            ]
        further = [name for name, (_, product) in catalogue().items() if product.comes_with == target]
        return self._require(target) + [path for name in further for path in self.tables[name]]

    def manifest(self, requested: list[Task]) -> dict[str, Any]:
        return {
            "config": self.config.model_dump(mode="json", exclude={"outdir"}),
            "runs": [*map(vars, self.runs)],
            "keys": {path: task.key for path, task in self.plan.tasks.items()},
            "requested": [task.path for task in requested],
        }
