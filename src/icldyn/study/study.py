"""What a configuration asks for. It knows nothing of keys, jobs or staleness, and changes nothing."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from icldyn.config.schema import Config
from icldyn.store.records import Settings
from icldyn.store.seals import Record
from icldyn.store.user_code import UsersCode
from icldyn.store.weights import Weights, refuse_copies
from icldyn.study.checkpoints import Checkpoints
from icldyn.study.dynamics import DynamicsStudy
from icldyn.study.forecasters import Forecasters
from icldyn.study.ode import OdeStudy
from icldyn.study.products import Products
from icldyn.study.published import published_runs
from icldyn.study.series import SeriesTable
from icldyn.study.user_series import UserSeriesStudy


class Study:
    """Its parts ``dynamics``, ``data`` and ``ode`` have the runs and their settings, and ``products`` the tables.

    Paths are relative to ``outdir``. ``flat`` is the folder of a study of one data file and one model, whose files
    need no folders of their own.
    """

    def __init__(self, config: Config, flat: Path | None = None) -> None:
        self.config, self.outdir = config, flat or Path(config.outdir).expanduser()
        self.checkpoints = Checkpoints(config)
        refuse_copies(list(self.checkpoints.weights.values()))
        series = SeriesTable(config, self.checkpoints)
        self.forecasters = Forecasters(config, series.has_symbols)
        published, missing = published_runs(config)
        self.dynamics = DynamicsStudy(config, [*series.runs(published), *published], self.checkpoints, self.forecasters)
        self.data = UserSeriesStudy(config, self.checkpoints, self.forecasters, bool(flat))
        self.ode = OdeStudy(config)
        self.products = Products(config, self.dynamics, self.data, self.ode, self.forecasters.looks, bool(flat))
        inspected = [each for variants in series.own_systems.values() for each in variants]
        of_systems = [notice for each in inspected for notice in each.notices]
        self.notices = [*dict.fromkeys(of_systems), *missing, *self.data.notices]

    @cached_property
    def files(self) -> dict[str, Settings]:
        """Every file that the configuration names, with its settings. Of files that are made together, the first."""
        parts = (self.dynamics, self.data, self.ode, self.products)
        return {path: settings for part in parts for path, settings in part.files()}

    @cached_property
    def weights(self) -> dict[str, Weights]:
        """Every pretrained model, by name: the checkpoints, and the time-series models."""
        added = (each.files.weights for each in self.forecasters.added.values())
        return self.checkpoints.weights | {weights.name: weights for weights in added if weights}

    def modules(self) -> list[str]:
        """List the modules that scripts import by name: those of forecasters, and of the builders of tables."""
        builders = {module for table in self.products.tables.values() for module in table.modules}
        return sorted(builders | set(map(self.forecasters.module, self.forecasters.looks)))

    def users_code(self) -> dict[str, UsersCode]:
        """The user's code behind each file that has any. Two systems of one file have a trial each."""
        found = {run.series: run.users_code for run in self.dynamics.runs}
        found |= {run.baselines["bayes"]: run.bayes_code for run in self.dynamics.runs if "bayes" in run.baselines}
        for name, added in self.forecasters.added.items():
            ahead = [run.ahead[name] for run in self.dynamics.runs if name in run.ahead]
            found |= dict.fromkeys([*self._forecasts_by(name), *ahead], added.files.users_code)
        for training in self.ode.hidden_trainings:
            found[training.solver.model] = self.ode.families.get(training.solver.equation)
        for evaluation in self.ode.evaluations:
            found[evaluation.path] = self.ode.families.get(evaluation.result.solver.equation)
        return {path: code for path, code in found.items() if code}

    def description(self) -> Record:
        """What the manifest says of the study."""
        return {
            "config": self.config.model_dump(mode="json", exclude={"outdir"}),
            "runs": [run.stored_fields() for run in self.dynamics.runs],
        }

    def forecaster_targets(self) -> dict[str, list[str]]:
        """The files of the targets ``baseline_<system>`` and ``forecast_<name>``."""
        targets = defaultdict(list)
        for run in self.dynamics.runs:
            for path in run.baselines.values():
                targets[f"baseline_{run.stem}"].append(path)
        for name in self.forecasters.added:
            if paths := self._forecasts_by(name):
                targets[f"forecast_{name}"] = paths
        return targets

    def _forecasts_by(self, name: str) -> list[str]:
        """List an added forecaster's predictions of the series, and its scores on the user's."""
        of_series = [f"forecasts/{name}/{run.label}.h5" for run in self.dynamics.runs if name in run.forecaster_losses]
        return of_series + [run.forecaster_scores[name] for run in self.data.runs if name in run.forecaster_scores]
