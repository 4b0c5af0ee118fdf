"""The runs that a figure or table of the first study may read, and the stored arrays of those runs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.analysis.dynamics.footer import MUCH_OUTSIDE, note_scale
from icldyn.analysis.dynamics.settings import model_label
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

# Stored quantities as a sentence names them. Any other quantity goes by its stored name.
QUANTITY_NAMES = {
    "bhattacharyya": "Bhattacharyya distance",
    "closed_form": "Bhattacharyya distance with no bins",
    "squared_error": "squared error",
    "absolute_error": "absolute error",
    "crps": "CRPS",
    "outside_digits": "probability outside the digits",
}
LONGEST_MODEL_LIST = 60  # characters; a footer counts the models if their names would take more


@dataclass(frozen=True)
class Curves:
    """One quantity, usually a loss, at every state of some runs, and where each run's values are stored."""

    values: Floats  # (runs, states)
    files: list[str]  # the file of each run
    dataset: str  # the dataset in each of those files
    quantity: str  # the quantity's stored name, such as "bhattacharyya"
    variable: str = ""  # the end of an index into the dataset, such as ",1", if the values are of one variable
    subtracted: "Curves | None" = None  # the curves that have been subtracted from the stored values
    predictors: Sequence[str] = ()  # for each run, the label of the model or forecaster whose loss it is

    @property
    def states(self) -> int:
        return self.values.shape[1]

    @property
    def label(self) -> str:
        """The quantity in words, such as "Bhattacharyya distance"."""
        return QUANTITY_NAMES.get(self.quantity, self.quantity)

    @property
    def description(self) -> str:
        """The quantity in words and, if that is known, whose it is: "absolute error of linear AR1"."""
        if not self.predictors:
            return self.label
        return f"{self.label} of {' and '.join(dict.fromkeys(self.predictors))}"

    def of_rows(self, rows: slice) -> "Curves":
        """Select some of the runs."""
        return replace(self, values=self.values[rows], files=self.files[rows], predictors=self.predictors[rows])

    def sources(self, start: int, stop: int) -> list[str]:
        """List the stored entries behind these states, for a trace."""
        sources = [source(path, self.dataset, f"{start}:{stop}{self.variable}") for path in self.files]
        if self.subtracted:
            sources += self.subtracted.sources(start, stop)
        return sources

    def above(self, oracle: "Curves") -> "Curves":
        """Subtract the oracle's loss on the same series, which is the quantisation error."""
        quantity = f"({self.label} minus the quantisation error)"
        return replace(self, values=self.values - oracle.values, quantity=quantity, subtracted=oracle)


class DynamicsEvidence:
    """The runs that one figure or table was given, with methods that select runs and read their files.

    ``runs`` holds the fields of each ``Run``. ``looks`` gives each forecaster's label and colour, followed by the word
    "joint" if that forecaster reads the variables of a state together.
    """

    def __init__(
        self,
        outdir: Path,
        runs: list[dict[str, Any]],
        temperature_form: TemperatureForm = "digits",
        looks: dict[str, list[str]] | None = None,
    ) -> None:
        self.all = [Run(**run) for run in runs]
        self.temperature_form = temperature_form
        self.variable: int | None = None  # the variable that ``curves`` reads; None is the mean over all variables
        self._outdir = outdir
        self._looks = looks or {}
        self._own_systems = {run.system: run for run in self.all if run.system not in SYSTEMS}
        self._arrays_by_path: dict[str, dict[str, Any]] = {}
        self._formats_by_path: dict[str, Any] = {}

    # Names, labels and colours.

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(run.model for run in self.all))

    def systems(self, model: str | None = None) -> list[str]:
        """List the systems that this model, or any model, was run on. The built-in systems come first."""
        return [system for system in (*SYSTEMS, *self._own_systems) if self.runs(system, model)]

    def forecasters(self, runs: list[Run]) -> list[str]:
        """List the forecasters that were scored on any of these runs' series, with the oracle last."""
        names = dict.fromkeys(name for run in runs for name in (*run.baselines, *run.forecaster_losses))
        return sorted(names, key=lambda name: name == "oracle")

    def title(self, system: str) -> str:
        """Give the title of a built-in system or of a user's system."""
        return self._own_systems[system].title if system in self._own_systems else title(system)

    def loss(self, system: str) -> str:
        """Name the loss that figures and claims use for this system."""
        return next(run.headline_loss for run in self.all if run.system == system)

    def colour(self, system: str) -> str:
        """Name the system's colour in the palette."""
        return f"own:{list(self._own_systems).index(system)}" if system in self._own_systems else system

    def look(self, forecaster: str) -> tuple[str, str]:
        """Give the label and the colour of a forecaster or a language model."""
        if forecaster in self.models:
            index = self.models.index(forecaster)
            return model_label(forecaster), f"model:{index}" if index else "model"
        label, colour, *_ = self._looks.get(forecaster, (forecaster, forecaster))
        return label, colour

    def view(self, run: Run, forecaster: str | None = None) -> View:
        """Say whether the run's model, or a forecaster, read the variables together or each one alone."""
        if forecaster is None:
            return run.view
        reads_jointly = "joint" in self._looks.get(forecaster, ())[2:]
        return "joint" if reads_jointly or run.variables == 1 else "alone"

    # Selections of runs.

    def by_variable(self, run: Run) -> list["DynamicsEvidence"]:
        """Give a copy of the evidence for each of the run's variables. If there are several, their mean comes first."""
        parts = [self] if run.variables > 1 else []
        for variable in range(run.variables):
            part = copy(self)
            part.variable = variable
            parts.append(part)
        return parts

    def split(self, key: Callable[[Run], Hashable]) -> dict[Any, "DynamicsEvidence"]:
        """Split the evidence by each run's ``key``, so that runs with different keys are never pooled."""
        parts = {key(run): copy(self) for run in self.all}
        for value, part in parts.items():
            part.all = [run for run in self.all if key(run) == value]
        return parts

    def runs(self, system: str, model: str | None = None, repeats: bool = False) -> list[Run]:
        """List a system's runs on independent series, at one resolution.

        Markov chains that were run only to compare numbers of symbols are left out; ``chains`` lists those too.

        With ``repeats``, list instead the runs that the authors' fit pools. Those include their files that repeat a
        series or have another resolution, if they have the usual length. Of geometric Brownian motion, their fit takes
        only the files with the most digits.
        """
        runs = [run for run in self.all if run.system == system and model in (None, run.model) and not run.other_size]
        independent = [run for run in runs if not run.repeat]
        if not repeats:
            return independent
        if system == "gbm" and any(run.origin for run in runs):
            return _with_most_digits(runs)
        lengths = {run.states for run in independent}
        return [run for run in runs if run.states in lengths]

    def runs_of_each_model(self, system: str) -> list[list[Run]]:
        """List each model's runs of this system, leaving out the models that have none."""
        by_model = [self.runs(system, model) for model in self.models]
        return [runs for runs in by_model if runs]

    def finest(self, system: str, model: str) -> list[Run]:
        """List one run for each seed, from the runs with the most digits, whether fully refined or not."""
        runs = [run for run in self.all if (run.system, run.model) == (system, model)]
        by_seed = {run.seed: run for run in _with_most_digits(runs)}
        return list(by_seed.values())

    def chains(self, model: str) -> dict[int, list[Run]]:
        """Group a model's runs on Markov chains by the number of symbols, in rising order."""
        by_size: dict[int, list[Run]] = {}
        for run in self.all:
            if run.model == model and run.system == "markov" and run.n_states and not run.repeat:
                by_size.setdefault(run.n_states, []).append(run)
        return dict(sorted(by_size.items()))

    def example(self, system: str, index: int) -> Run:
        """Pick one run for a figure of a single series, from the runs with the most digits."""
        runs = _with_most_digits([run for run in self.all if run.system == system and not run.other_size])
        if not 0 <= index < len(runs):
            raise InputError(
                f"the figure's setting series is {index}, but {system} has only series 0 to {len(runs) - 1}"
            )
        return runs[index]

    # Stored files.

    def series(self, run: Run) -> Series:
        return self.data(run).series

    def pdfs(self, run: Run) -> HierarchyPDF:
        return self.data(run).pdfs

    def data(self, run: Run) -> RunData:
        """Open a run's files. They are not kept, because all of a study's predictions together can fill the memory."""
        return RunData(run, self._outdir.joinpath)

    def arrays(self, path: str, kind: str = "losses") -> dict[str, Any]:
        """Read the datasets of an HDF5 file of this kind, and keep them for later calls."""
        if path not in self._arrays_by_path:
            self._arrays_by_path[path] = hdf5.read(self._outdir / path, kind)[0]
        return self._arrays_by_path[path]

    def metadata(self, path: str, kind: str) -> dict[str, Any]:
        return hdf5.read(self._outdir / path, kind)[1]

    def ahead(self, path: str) -> dict[int, Ahead]:
        """Read a file of predictions several states ahead, by the state that each starts from."""
        return read_ahead(self._outdir / path)[0]

    def prompt_format(self, run: Run) -> str:
        """Name the prompt format that the model read.

        The authors' files do not store a prompt format, nor do ours in version 1 of their file format. Both have the
        prompt format ``paper``.
        """
        stored = None
        if run.losses:
            if run.losses not in self._formats_by_path:
                self._formats_by_path[run.losses] = self.metadata(run.losses, "losses").get("prompt_format")
            stored = self._formats_by_path[run.losses]
        elif run.pdfs:
            stored = self.pdfs(run).prompt_format
        if run.format_name:
            return run.format_name
        return str(named(stored if stored else "paper"))

    def curves(self, runs: list[Run], loss: str, baseline: str | None = None) -> Curves:
        """Read the model's stored losses, or those of a baseline or forecaster, at the states that all runs have."""
        if baseline:
            files = [run.forecaster_losses.get(baseline, run.baseline_losses) for run in runs]
            dataset = f"{baseline}/{loss}"
            predictors = [self.look(baseline)[0]] * len(runs)
        else:
            files = [run.losses for run in runs]
            dataset = loss
            predictors = [model_label(run.model) for run in runs]
        states = min(run.states for run in runs)
        rows = [self.arrays(path)[dataset][:states] for path in files]  # each (states,) or (states, variables)
        if self.variable is not None and rows[0].ndim > 1:
            values = np.array(rows)[..., self.variable]
            return Curves(values, files, dataset, loss, f",{self.variable}", predictors=predictors)
        values = np.array([row.mean(axis=1) if row.ndim > 1 else row for row in rows])
        return Curves(values, files, dataset, loss, predictors=predictors)

    # The footer and the caption.

    def annotate(self, figure: Figure, runs: list[Run], departures: bool = True) -> Figure:
        """Name the models and the scale in the figure's footer, and say in its caption what is unusual about the runs.

        Set ``departures`` to False if the figure's own labels already say how the runs differ from the paper's.
        """
        if not all(run.repeat for run in runs):
            runs = [run for run in runs if not run.repeat]
        files = [source(path, "*") for path in map(_main_file, runs) if path]
        if _uses_model(runs[0]):
            self._note_models(figure, runs)
        else:
            words = "the authors' series, no language model" if runs[0].origin else "no language model"
            figure.note(words, None, Trace("the figure uses no output of a language model"))
        note_scale(figure, runs, self.title, files)
        for temperature in {run.temperature for run in runs} - {None, 1}:
            figure.note("temperature {:g}", temperature, Trace("the temperature at which the losses are scored", files))
        if any(run.variables > 1 and run.losses and not run.joint for run in runs):
            figure.remark("Where a state has several variables, its loss is the mean over those variables.")
        if departures:
            self._note_departures(figure, runs)
        self._note_outside(figure, [run for run in runs if run.losses])
        return figure

    def _note_models(self, figure: Figure, runs: list[Run]) -> None:
        """Name the models in the footer, or count them there and name them in the caption."""
        names = self._model_names(runs)
        listed = ", ".join(names)
        if len(names) > 1 and len(listed) > LONGEST_MODEL_LIST:
            figure.note("{:g} models", len(names), Trace(f"the number of models: {listed}"))
            figure.remark(f"The models are {listed}.")
        else:
            figure.note(listed, None, Trace("the name of each language model"))

    def _model_names(self, runs: list[Run]) -> list[str]:
        """List the models' labels, each with its prompt format if that is not the paper's.

        An ablated model is left out if its intact model is listed.
        """
        models = {run.model for run in runs}
        runs = [run for run in runs if not run.ablation or run.intact not in models]
        main_runs = {(run.model, run.system): run for run in runs if not run.variant}
        formats = sorted({(run.model, self.prompt_format(run)) for run in main_runs.values()})
        variants = [run for run in runs if run.variant]
        if any(self.prompt_format(run) != self.prompt_format(main_runs[run.model, run.system]) for run in variants):
            formats = []  # the figure compares formats, so its legend names them
        names = {run.model: model_label(run.model) for run in runs}
        for model, prompt_format in formats:
            if prompt_format != "paper":
                names[model] += f" (format {prompt_format})"
        return list(names.values())

    def _note_departures(self, figure: Figure, runs: list[Run]) -> None:
        """Say which systems have other parameters than the paper's, and which predictions are only partly refined."""
        by_system = {self.title(run.system): run for run in runs if not run.other_size}
        altered = [f"{name} ({run.departs})" for name, run in by_system.items() if run.departs]
        if altered:
            # The footer warns too, because a picture is often copied without its caption.
            figure.note("altered parameters", None, Trace(f"unlike the paper's parameters: {', '.join(altered)}"))
            figure.remark(f"These parameters differ from the paper's: {', '.join(altered)}.")
        coarse = [name for name, run in by_system.items() if _uses_model(run) and run.tolerance is None]
        if coarse:
            figure.remark(f"The predictions are only partly refined, near the observed value, on: {', '.join(coarse)}.")

    def _note_outside(self, figure: Figure, runs: list[Run]) -> None:
        """Warn if a model gave much of its probability to other tokens than digits, on any curve."""
        runs_by_curve = defaultdict(list)
        for run in runs:
            if "outside_digits" in self.arrays(run.losses):
                setup = (run.digits, self.prompt_format(run)) if run.variant else None
                runs_by_curve[run.model, run.system_and_size, run.swept_value, setup].append(run)
        high = []
        for (model, *_), curve_runs in runs_by_curve.items():
            outside = self.curves(curve_runs, "outside_digits")
            if outside.values.mean() > MUCH_OUTSIDE:
                high.append((model, outside))
        if not high:
            return
        model, worst = max(high, key=lambda pair: pair[1].values.mean())
        trace = Trace("mean probability outside the digits", worst.sources(0, worst.states))
        figure.note("up to {:.0%} of probability on non-digits", float(worst.values.mean()), trace)
        figure.remark(
            "The losses ignore the probability that a model gives to tokens that are not digits. The footer has that "
            f"probability for the curve where its mean is highest, which is a curve of {model_label(model)}."
        )


def title(system: str) -> str:
    """Give the title of a built-in system."""
    return SYSTEMS[system].title


def _with_most_digits(runs: list[Run]) -> list[Run]:
    most = max((run.digits for run in runs), default=0)
    return [run for run in runs if run.digits == most]


def _uses_model(run: Run) -> bool:
    """Say whether the figure was given any output of the run's language model."""
    return bool(run.losses or run.pdfs)


def _main_file(run: Run) -> str:
    """Give the first of the run's main files that the figure was given, or an empty string."""
    return next(filter(None, (run.losses, run.pdfs, run.series, run.baseline_losses)), "")
