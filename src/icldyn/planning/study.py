"""A configuration's whole plan, and what each target needs of it."""

from functools import cached_property
from pathlib import Path

from icldyn.analysis.catalogue import STUDIES, catalogue
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.dynamics import DynamicsPlanner
from icldyn.planning.ode import OdePlanner
from icldyn.planning.plan import JOBS, Batch, Plan
from icldyn.planning.products import plan_products, plan_report
from icldyn.planning.published import describe_missing, survey
from icldyn.planning.user_series import UserSeriesPlanner
from icldyn.store.records import TABLE_STAGES, ResultsFolder

EVERYTHING = ("figures", "report")
TARGETS = (*EVERYTHING, *STUDIES, *catalogue())


class Study:
    """Only if ``online`` may planning use the network."""

    def __init__(self, config: Config, online: bool = False) -> None:
        self.config, self.outdir, self.plan = config, Path(config.outdir).expanduser(), Plan()
        if self.outdir.exists() and not self.outdir.is_dir():
            raise InputError(f"outdir: {self.outdir} is a file, not a folder")
        memo = self.outdir / JOBS / "memo"
        published, missing = survey(config, memo) if config.published else ([], [])
        checkpoints = Checkpoints(config, memo, online)
        self.runs = DynamicsPlanner(self.plan, config, checkpoints).runs(published)
        data = UserSeriesPlanner(self.plan, config, checkpoints)
        self.forecasts = data.forecasts()
        self.notices = [*([describe_missing(missing)] if missing else []), *checkpoints.notices, *data.notices]
        evaluations = OdePlanner(self.plan, config).evaluations()
        self._tables = plan_products(self.plan, config, self.runs, self.forecasts, evaluations)
        self._selected = self._select()
        self.report = plan_report(self.plan, config, [path for name in self._selected for path in self._tables[name]])

    def _select(self) -> list[str]:
        wanted = self.config.figures
        for name in wanted or []:
            if name in catalogue():
                self._require(name)
        products = {name: product for name, (_, product) in catalogue().items() if self._tables[name]}
        selected = [name for name, product in products.items() if wanted is None or {name, product.study} & set(wanted)]
        if not selected:
            raise InputError("the configuration leaves nothing to draw; check figures, systems and checkpoints")
        return selected

    def _require(self, name: str) -> list[str]:
        if not self._tables[name]:
            needs = catalogue()[name][1].needs
            data = getattr(needs, "systems", None) or getattr(needs, "equations", ())
            raise InputError(
                f"{name} cannot be made with this configuration: no model is run on what it shows"
                + (f" ({', '.join(data)})" if data else "")
            )
        return self._tables[name]

    def outputs(self, target: str) -> list[str]:
        """The tasks behind a target: a group, a product's name, or the path of a figure or table."""
        if target in EVERYTHING:
            return [self.report]
        if target == "data" and not self.forecasts:
            raise InputError("no model is run on a data file; name one under dynamics.data")
        if target in STUDIES:
            return [
                path for name in self._selected if catalogue()[name][1].study == target for path in self._tables[name]
            ]
        if target in catalogue():
            return self._require(target)
        wanted = Path(target).resolve()
        named = [task for task in self.plan.tasks.values() if task.stage in TABLE_STAGES]
        found = [task.path for task in named if any((self.outdir / name).resolve() == wanted for name in task.outputs)]
        return found or [self.report]

    @cached_property
    def current(self) -> set[str]:
        """The tasks that need not run: they, and all above them, are as their records say."""
        results, current = ResultsFolder(self.outdir), set[str]()
        for path, task in self.plan.tasks.items():
            if current.issuperset(task.inputs) and results.is_current(task):
                current.add(path)
        return current

    def is_pending(self, batch: Batch) -> bool:
        return any(task.path not in self.current for task in batch.tasks)
