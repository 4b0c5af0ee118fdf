"""A configuration's whole plan, and what each target needs of it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from icldyn.analysis.catalogue import STUDIES, catalogue
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.copies import refuse_copies
from icldyn.planning.dynamics import DynamicsPlanner
from icldyn.planning.forecasters import Forecasters
from icldyn.planning.hidden_equations import plan_hidden_equations
from icldyn.planning.ode import OdePlanner
from icldyn.planning.plan import Plan
from icldyn.planning.products import plan_products, plan_report
from icldyn.planning.published import describe_missing, survey
from icldyn.planning.user_series import UserSeriesPlanner
from icldyn.store.memo import Memo

EVERYTHING = ("figures", "report", "manuscript")
TARGETS = (*EVERYTHING, *STUDIES, *catalogue())


class Study:
    """Only for a real run (``online``) may planning use the network, or leave notes in the results folder."""

    def __init__(self, config: Config, online: bool = False) -> None:
        self.config, self.outdir, self.plan = config, Path(config.outdir).expanduser(), Plan()
        if self.outdir.exists() and not self.outdir.is_dir():
            raise InputError(f"outdir: {self.outdir} is a file, not a folder")
        memo = Memo(self.outdir, in_results=online)
        published, missing = survey(config, memo) if config.published else ([], [])
        self.checkpoints = checkpoints = Checkpoints(config, memo, online)
        forecasters = Forecasters(config, checkpoints)
        dynamics = DynamicsPlanner(self.plan, config, checkpoints, forecasters)
        self.runs = dynamics.runs(published)
        refuse_copies(self.plan.tasks.values(), memo)
        user_series = UserSeriesPlanner(self.plan, config, checkpoints, forecasters)
        self.user_runs = user_series.runs()
        self.notices = [describe_missing(missing)] if missing else []
        self.notices += [*checkpoints.notices, *dynamics.notices, *user_series.notices]
        evaluations = OdePlanner(self.plan, config).evaluations() + plan_hidden_equations(self.plan, config)
        self._tables = plan_products(self.plan, config, self.runs, self.user_runs, evaluations, forecasters.looks)
        self._selected = self._select()
        self.report = plan_report(self.plan, config, [path for name in self._selected for path in self._tables[name]])

    def _select(self) -> list[str]:
        wanted = self.config.figures
        for name in wanted or []:
            if name in catalogue():
                self._require(name)
        products = {name: product for name, (_, product) in catalogue().items() if self._tables[name]}
        selected = [
            name
            for name, product in products.items()
            if wanted is None or {name, product.study, product.comes_with} & set(wanted)
        ]
        if not selected:
            raise InputError("the configuration leaves nothing to draw; check figures, systems and checkpoints")
        return selected

    def _require(self, name: str) -> list[str]:
        if not self._tables[name]:
            needs = catalogue()[name][1].needs
            data = getattr(needs, "systems", None) or getattr(needs, "equations", ())
            data = ["a hidden equation, such as nonlinear"] if getattr(needs, "hidden", "") else data
            data = [getattr(needs, "hint", "")] if getattr(needs, "hint", "") else data
            raise InputError(
                f"{name} cannot be made with this configuration: no model is run on what it shows"
                + (f" ({', '.join(data)})" if data else "")
            )
        return self._tables[name]

    def outputs(self, target: str) -> list[str]:
        """The tasks behind a target: everything, a study, or a product."""
        if target in EVERYTHING:
            return [*self.plan.tasks[self.report].inputs, self.report]
        if target == "data" and not self.user_runs:
            raise InputError("no model is run on a data file; name one under dynamics.data")
        if target in STUDIES:
            return [
                path for name in self._selected if catalogue()[name][1].study == target for path in self._tables[name]
            ]
        further = [name for name, (_, product) in catalogue().items() if product.comes_with == target]
        return self._require(target) + [path for name in further for path in self._tables[name]]

    @property
    def manifest(self) -> dict[str, Any]:
        return {"config": self.config.model_dump(mode="json", exclude={"outdir"}), "runs": [*map(asdict, self.runs)]}
