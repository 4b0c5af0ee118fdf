"""The class ``Study``, which turns a configuration into the list of files to make, and the settings of each."""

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
    """What a configuration asks for. It knows nothing of cache keys, jobs or stale results, and changes no result.

    Args:
        flat: for ``icldyn pdf``, the folder to use in place of ``config.outdir``. That command has one data file and
            one model, so its files lie directly in the folder.

    Attributes:
        outdir: the results folder. Every path in the study is relative to it.
        dynamics: the runs of the first study.
        data: the runs on the user's data files.
        ode: the trainings and evaluations of the second study.
        products: the figures and tables.
        notices: what to tell the user at the start, such as how a data file was read.
    """

    def __init__(self, config: Config, flat: Path | None = None) -> None:
        is_flat = flat is not None
        self.config = config
        self.outdir = Path(config.outdir).expanduser() if flat is None else flat
        self.checkpoints = Checkpoints(config)
        refuse_copies(list(self.checkpoints.weights.values()))  # two members of a sweep with the same weights
        series = SeriesTable(config, self.checkpoints)
        self.forecasters = Forecasters(config, series.has_symbols)
        published, published_notices = published_runs(config)
        self.dynamics = DynamicsStudy(config, [*series.runs(published), *published], self.checkpoints, self.forecasters)
        self.data = UserSeriesStudy(config, self.checkpoints, self.forecasters, is_flat)
        self.ode = OdeStudy(config)
        self.products = Products(config, self.dynamics, self.data, self.ode, self.forecasters.looks, is_flat)

        system_infos = [info for variants in series.own_systems.values() for info in variants]
        system_notices = dict.fromkeys(notice for info in system_infos for notice in info.notices)  # each one once
        self.notices = [*system_notices, *published_notices, *self.data.notices]

    @cached_property
    def files(self) -> dict[str, Settings]:
        """Every file that the configuration names, with its settings. Of a result's several files, only the first."""
        parts = (self.dynamics, self.data, self.ode, self.products)
        return {path: settings for part in parts for path, settings in part.files()}

    @cached_property
    def weights(self) -> dict[str, Weights]:
        """Every pretrained model, by name: the language models, and the time-series models."""
        added = (forecaster.files.weights for forecaster in self.forecasters.added.values())
        return self.checkpoints.weights | {weights.name: weights for weights in added if weights}

    def modules(self) -> list[str]:
        """List the modules that scripts import by name: those of the forecasters, and of the builders of tables."""
        builders = {module for table in self.products.tables.values() for module in table.modules}
        forecasters = {self.forecasters.module(name) for name in self.forecasters.looks}
        return sorted(builders | forecasters)

    def users_code(self) -> dict[str, UsersCode]:
        """Map each file that a user's code makes to that code.

        It goes by result and not by Python file, since two systems that one file defines may read different data.
        """
        code_by_path = {run.series: run.users_code for run in self.dynamics.runs}
        for run in self.dynamics.runs:
            if "bayes" in run.baselines:
                code_by_path[run.baselines["bayes"]] = run.bayes_code
        for name, forecaster in self.forecasters.added.items():
            ahead = [run.ahead[name] for run in self.dynamics.runs if name in run.ahead]
            for path in (*self._forecasts_by(name), *ahead):
                code_by_path[path] = forecaster.files.users_code
        for training in self.ode.hidden_trainings:
            code_by_path[training.solver.model] = self.ode.families.get(training.solver.equation)
        for evaluation in self.ode.evaluations:
            code_by_path[evaluation.path] = self.ode.families.get(evaluation.result.solver.equation)
        return {path: code for path, code in code_by_path.items() if code}

    def description(self) -> Record:
        """Return what the manifest holds of the study: its configuration and its table of runs."""
        return {
            "config": self.config.model_dump(mode="json", exclude={"outdir"}),
            "runs": [run.stored_fields() for run in self.dynamics.runs],
        }

    def forecaster_targets(self) -> dict[str, list[str]]:
        """Map each of the targets ``baseline_<system>`` and ``forecast_<name>`` to its files."""
        targets = defaultdict(list)
        for run in self.dynamics.runs:
            for path in run.baselines.values():
                targets[f"baseline_{run.stem}"].append(path)
        for name in self.forecasters.added:
            if paths := self._forecasts_by(name):
                targets[f"forecast_{name}"] = paths
        return targets

    def _forecasts_by(self, name: str) -> list[str]:
        """List an added forecaster's files: its predictions of the systems, and its scores on the user's data."""
        of_systems = [f"forecasts/{name}/{run.label}.h5" for run in self.dynamics.runs if name in run.forecaster_losses]
        of_data = [run.forecaster_scores[name] for run in self.data.runs if name in run.forecaster_scores]
        return of_systems + of_data
