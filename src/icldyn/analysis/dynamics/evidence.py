"""The runs that a figure or table of the first study may read."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.analysis.dynamics.footer import MUCH_OUTSIDE, note_scale
from icldyn.analysis.run_data import RunData
from icldyn.analysis.table import Figure, Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.pdfs import HierarchyPDF, TemperatureForm
from icldyn.dynamics.prompts import View, named
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import read_ahead
from icldyn.store.runs import Run


@dataclass(frozen=True)
class Curves:
    """One quantity at every state of some runs, (runs, states), and the dataset that each row came from."""

    values: Floats
    files: list[str]
    dataset: str
    quantity: str
    variable: str = ""  # the index of one, after a comma
    less: "Curves | None" = None  # what has been taken off

    @property
    def states(self) -> int:
        return self.values.shape[1]

    def of_rows(self, rows: slice) -> "Curves":
        return replace(self, values=self.values[rows], files=self.files[rows])

    def sources(self, start: int, stop: int) -> list[str]:
        own = [source(path, self.dataset, f"{start}:{stop}{self.variable}") for path in self.files]
        return own + (self.less.sources(start, stop) if self.less else [])

    def above(self, floor: "Curves") -> "Curves":
        return replace(self, values=self.values - floor.values, quantity=f"{self.quantity} above the floor", less=floor)


class DynamicsEvidence:
    def __init__(
        self,
        outdir: Path,
        runs: list[dict[str, Any]],
        temperature_form: TemperatureForm = "digits",
        looks: dict[str, list[str]] | None = None,
    ) -> None:
        self._outdir, self.temperature_form, self._looks = outdir, temperature_form, looks or {}
        self.all = [Run(**run) for run in runs]
        self._own_systems = {run.system: run for run in self.all if run.system not in SYSTEMS}
        self._files: dict[str, dict[str, Any]] = {}
        self._formats: dict[str, Any] = {}
        self.variable: int | None = None  # the one that curves are of; by default the mean over all

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(run.model for run in self.all))

    def systems(self, model: str | None = None) -> list[str]:
        return [system for system in (*SYSTEMS, *self._own_systems) if self.runs(system, model)]

    def title(self, system: str) -> str:
        return self._own_systems[system].title if system in self._own_systems else title(system)

    def loss(self, system: str) -> str:
        """The one that figures and claims go by."""
        return next(run.headline_loss for run in self.all if run.system == system)

    def colour(self, system: str) -> str:
        return f"own:{list(self._own_systems).index(system)}" if system in self._own_systems else system

    def look(self, forecaster: str) -> tuple[str, str]:
        """The label and colour of a forecaster or a language model."""
        if forecaster in self.models:
            return forecaster, f"model:{self.models.index(forecaster)}" if self.models.index(forecaster) else "model"
        label, colour, *_ = self._looks.get(forecaster, (forecaster, forecaster))
        return label, colour

    def view(self, run: Run, forecaster: str | None = None) -> View:
        """How the model, or a forecaster, read the run's variables. With one, the two views are the same."""
        joint = run.variables == 1 or "joint" in self._looks.get(str(forecaster), ())[2:]
        return run.view if forecaster is None else "joint" if joint else "alone"

    def by_variable(self, run: Run) -> list["DynamicsEvidence"]:
        """For each of the run's variables, after the mean over them if there are several."""
        parts = [copy(self) for _ in range(run.variables)]
        for index, part in enumerate(parts):
            part.variable = index
        return [self] * (run.variables > 1) + parts

    def forecasters(self, runs: list[Run]) -> list[str]:
        """Those that were scored on any of these runs' series, with the oracle last."""
        names = dict.fromkeys(name for run in runs for name in (*run.baselines, *run.forecaster_losses))
        return sorted(names, key=lambda name: name == "oracle")

    def split(self, key: Callable[[Run], Hashable]) -> dict[Any, "DynamicsEvidence"]:
        """Into parts whose runs must not be pooled."""
        parts = {key(run): copy(self) for run in self.all}
        for value, part in parts.items():
            part.all = [run for run in self.all if key(run) == value]
        return parts

    def runs(self, system: str, model: str | None = None, repeats: bool = False) -> list[Run]:
        """Independent series at one resolution; with ``repeats``, also the authors' other files of the same length.

        Of GBM, their fit takes only the files with the most digits.
        """
        found = [run for run in self.all if run.system == system and model in (None, run.model) and not run.other_size]
        if repeats and system == "gbm" and any(run.origin for run in found):
            return [run for run in found if run.digits == max(other.digits for other in found)]
        lengths = {run.states for run in found if not run.repeat}
        return [run for run in found if not run.repeat or (repeats and run.states in lengths)]

    def runs_of_each_model(self, system: str) -> list[list[Run]]:
        """List each model's runs of this system, leaving out the models that have none."""
        by_model = [self.runs(system, model) for model in self.models]
        return [runs for runs in by_model if runs]

    def finest(self, system: str, model: str) -> list[Run]:
        """A series of each seed at the most digits there are, however far refined."""
        found = [run for run in self.all if (run.system, run.model) == (system, model)]
        return list({run.seed: run for run in found if run.digits == max(other.digits for other in found)}.values())

    def chains(self, model: str) -> dict[int, list[Run]]:
        """Markov chains by their number of states."""
        found: dict[int, list[Run]] = {}
        for run in self.all:
            if run.model == model and run.system == "markov" and run.n_states and not run.repeat:
                found.setdefault(run.n_states, []).append(run)
        return dict(sorted(found.items()))

    def example(self, system: str, index: int) -> Run:
        """One series, of those with the most digits."""
        runs = [run for run in self.all if run.system == system and not run.other_size]
        runs = [run for run in runs if run.digits == max(other.digits for other in runs)]
        if not 0 <= index < len(runs):
            raise InputError(f"the figure's setting series is {index}, but {system} has only {len(runs)}, from 0")
        return runs[index]

    def series(self, run: Run) -> Series:
        return self.data(run).series

    def pdfs(self, run: Run) -> HierarchyPDF:
        return self.data(run).pdfs

    def data(self, run: Run) -> RunData:
        """Not remembered: a study's PDFs together can fill the memory."""
        return RunData(run, self._outdir.joinpath)

    def arrays(self, path: str, kind: str = "losses") -> dict[str, Any]:
        if path not in self._files:
            self._files[path] = hdf5.read(self._outdir / path, kind)[0]
        return self._files[path]

    def metadata(self, path: str, kind: str) -> dict[str, Any]:
        return hdf5.read(self._outdir / path, kind)[1]

    def ahead(self, path: str) -> dict[int, Ahead]:
        return read_ahead(self._outdir / path)[0]

    def prompt_format(self, run: Run) -> str:
        """The authors' files, and those of version 1, name none."""
        if run.losses and run.losses not in self._formats:
            self._formats[run.losses] = self.metadata(run.losses, "losses").get("prompt_format")
        read = self._formats[run.losses] if run.losses else run.pdfs and self.pdfs(run).prompt_format
        return run.format_name or str(named(read or "paper"))

    def curves(self, runs: list[Run], loss: str, baseline: str | None = None) -> Curves:
        """The model's stored losses, or a forecaster's, over the states that all these runs have."""
        files = [run.forecaster_losses.get(baseline, run.baseline_losses) if baseline else run.losses for run in runs]
        dataset, states = f"{baseline}/{loss}" if baseline else loss, min(run.states for run in runs)
        rows = [self.arrays(path)[dataset][:states] for path in files]
        if self.variable is not None and rows[0].ndim > 1:
            return Curves(np.array(rows)[..., self.variable], files, dataset, loss, f",{self.variable}")
        return Curves(np.array([row.mean(axis=1) if row.ndim > 1 else row for row in rows]), files, dataset, loss)

    def annotate(self, figure: Figure, runs: list[Run], departures: bool = True) -> Figure:
        """Name the model and the scale behind a figure and, with ``departures``, what is unlike the paper's runs."""
        runs = [run for run in runs if not run.repeat] or runs
        files = [
            source(path, "*") for run in runs if (path := run.losses or run.pdfs or run.series or run.baseline_losses)
        ]
        modelled = bool(runs[0].losses or runs[0].pdfs)
        whose = "the authors' series" if runs[0].origin else "simulated series"
        figure.note(self._names(runs) if modelled else f"{whose}, and no language model", None, Trace("by name"))
        note_scale(figure, runs, self.title, files)
        if any(run.variables > 1 and run.losses and not run.joint for run in runs):
            figure.note("losses are means over a state's variables", None, Trace("a definition"))
        for temperature in {run.temperature for run in runs} - {None, 1}:
            figure.note("losses at T = {:g}", temperature, Trace("the temperature of the losses", files))
        for system, run in {run.system: run for run in runs if departures and not run.other_size}.items():
            if unlike := ", ".join(
                filter(None, (run.departs, "partly refined" * (modelled and run.tolerance is None)))
            ):
                figure.note(f"{self.title(system)}: {unlike}", None, Trace("how these runs were made"))
        for model in dict.fromkeys(run.model for run in runs if run.losses):
            self._note_outside(figure, [run for run in runs if run.model == model])
        return figure

    def _note_outside(self, figure: Figure, runs: list[Run]) -> None:
        """Note one model's mean probability outside the digits, for the curve where that mean is largest."""
        groups = defaultdict(list)
        for run in (run for run in runs if "outside_digits" in self.arrays(run.losses)):
            groups[run.system, run.swept_value, run.variant and (run.digits, self.prompt_format(run))].append(run)
        found = [self.curves(group, "outside_digits") for group in groups.values()]
        worst = max(found, key=lambda curves: curves.values.mean(), default=None)
        if worst is None or not worst.values.mean() > MUCH_OUTSIDE:  # the authors' files have NaN
            return
        words = f"{runs[0].model}: a mean of {{:.0%}} outside the digits"
        if len(groups) > 1:
            words += ", where that is highest"
        trace = Trace("mean probability outside the digits", worst.sources(0, worst.states))
        figure.note(words, float(worst.values.mean()), trace)

    def _names(self, runs: list[Run]) -> str:
        examples = {(run.model, run.system): run for run in runs if not run.variant}
        formats = sorted({(model, self.prompt_format(run)) for (model, _), run in examples.items()})
        if any(
            run.variant and self.prompt_format(run) != self.prompt_format(examples[run.model, run.system])
            for run in runs
        ):
            formats = []  # the marks name them
        return ", ".join(
            model + "".join(f" (format {name})" for reader, name in formats if reader == model and name != "paper")
            for model in dict.fromkeys(run.model for run in runs)
        )


def title(system: str) -> str:
    return SYSTEMS[system].title
