"""The first study: its table of runs, the files of each run, and the settings of each stage."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from icldyn.config.schema import Config
from icldyn.dynamics.edits import FEWEST_SYMBOLS
from icldyn.dynamics.laws_ahead import has_law_ahead
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.forecasters.registry import baselines
from icldyn.store.records import Settings
from icldyn.study.checkpoints import Checkpoints
from icldyn.study.forecasters import Forecasters, ForecasterSpec
from icldyn.study.runs import StudyRun

# A model's joint law of two variables is only drawn, never scored, so a few lengths of context and coarse bins will do.
JOINT_CONTEXTS = 4
JOINT_TOLERANCE = 0.005


@dataclass(frozen=True)
class SurrogateRuns:
    """The runs behind one file of surrogates, which are simple predictors fitted to imitate a model."""

    scored: list[StudyRun]  # one model's runs on one system, on which the surrogates are scored
    controls: list[StudyRun]  # if that system has a control: its runs, to which the surrogates are fitted instead

    @property
    def settings(self) -> Settings:
        return {"states": min(run.states for run in self.scored)}


class DynamicsStudy:
    """The runs of the first study, and the settings of each of their stages.

    ``runs`` has a row for each model and series, with the paths of its files relative to the results folder. The
    methods from ``extraction`` on give the settings of one stage each, and the rules call them.
    """

    def __init__(
        self, config: Config, runs: list[StudyRun], checkpoints: Checkpoints, forecasters: Forecasters
    ) -> None:
        self._settings = config.dynamics
        self._checkpoints = checkpoints
        self._forecasters = forecasters

        runs = [self._with_files(run) for run in runs]
        self._surrogates = _surrogate_files(runs)
        surrogates_by_pdfs = {run.pdfs: path for path, group in self._surrogates.items() for run in group.scored}
        runs = [replace(run, surrogates=surrogates_by_pdfs.get(run.pdfs, "")) for run in runs]
        self.runs = [self._with_extra_stages(run) for run in runs]

        # By the value of the wildcard {file}, for the authors' series, or else of {system}.
        self._runs_by_wildcard = defaultdict[str, list[StudyRun]](list)
        for run in self.runs:
            self._runs_by_wildcard[run.label if run.origin else run.stem].append(run)

    # Which files each run has

    def _with_files(self, run: StudyRun) -> StudyRun:
        """Return the run with the paths of its files filled in, and its temperature, tolerance and refinement."""
        settings = self._settings
        model_file = _model_file(run)
        run = replace(
            run,
            series=f"series/{run.label}.h5",
            pdfs=f"pdfs/{model_file}",
            losses=f"losses/{model_file}",
            temperature=settings.temperature,
        )
        if run.runs_checkpoint:
            tolerance = self._tolerance(run)
            run = replace(run, tolerance=tolerance, refinement="full" if tolerance == 0 else settings.refinement)
        if run.has_baselines:
            run = self._with_forecasts(run)
        if run.system in settings.dysts:
            run = replace(run, dimension=f"dimensions/{run.stem}.h5")
        if run.system == "markov":
            # A product that reads edited chains takes every run with this key. So an unedited chain has the key too.
            run = replace(run, extra_stages={"edited": f"edited/{model_file}" if _can_be_edited(run) else ""})
        if _has_experiments(run):
            run = self._with_experiments(run)
        return run

    def _with_forecasts(self, run: StudyRun) -> StudyRun:
        """Add the files of the baselines and of the added forecasters."""
        baseline_names = self._forecasters.baselines_on(run)
        added_names = self._added_forecasters(run)
        return replace(
            run,
            baselines={name: f"baselines/{name}/{run.label}.h5" for name in baseline_names},
            baseline_losses=f"baseline_losses/{_model_file(run)}",
            forecaster_losses={name: f"forecast_losses/{run.model}/{name}/{run.label}.h5" for name in added_names},
        )

    def _with_experiments(self, run: StudyRun) -> StudyRun:
        """Add the files of the experiments that run the model again: sampled paths, answers, and the joint law."""
        model_file = _model_file(run)
        if run.system in self._settings.ahead.systems:
            ahead = {name: f"ahead/{name}/{run.label}.h5" for name in self._predictors_ahead(run)}
            run = replace(run, paths=f"paths/{model_file}", ahead=ahead)
        # The stage ask takes at most two digits, and the product that shows its answers is for exactly two.
        if run.control and run.digits == 2:
            files = {"answers": f"answers/{model_file}"}
            if run.control != run.system:  # a control's answers are scored with those of the system that names it
                files["answer_losses"] = f"answer_losses/{run.model}/{run.stem}.h5"
            run = replace(run, extra_stages=files)
        if run.variables == 2 and not run.deterministic and run.seed == self._settings.seeds[0]:
            run = replace(run, joint=f"joint/{model_file}")
        return run

    def _with_extra_stages(self, run: StudyRun) -> StudyRun:
        files = {stage: f"{stage}/{_model_file(run)}" for stage in self.extra_stages(run)}
        return replace(run, extra_stages=run.extra_stages | files)

    def _tolerance(self, run: StudyRun) -> float | None:
        """Return the most probability of a state that may stay in coarse bins.

        A chain is always fully refined. The authors' refinement, by neighbours, has no tolerance.
        """
        if run.n_states:
            return 0.0
        if self._settings.refinement == "neighbour":
            return None
        return 0.0 if run.system in self._settings.fully_refined else self._settings.tolerance

    def _added_forecasters(self, run: StudyRun) -> dict[str, ForecasterSpec]:
        return self._forecasters.added_on(run.system, chain=bool(run.n_states), published=bool(run.origin))

    def _predictors_ahead(self, run: StudyRun) -> list[str]:
        """Name the forecasters that predict several steps ahead, and ``truth`` if the law so far ahead is known."""
        names = [name for name in run.baselines if baselines()[name].looks_ahead]
        names += self._added_forecasters(run)
        if run.parameters is not None and has_law_ahead(SYSTEMS[run.system](**run.parameters)):
            names.append("truth")
        return names

    # Listing files and finding runs

    def files(self) -> Iterator[tuple[str, Settings]]:
        """List every file of the runs, with its settings. A file that several runs share comes more than once."""
        for run in self.runs:
            yield run.series, run.simulation
            if run.runs_checkpoint:
                yield run.pdfs, self.extraction(run)
            yield run.losses, self.scoring()
            yield from self._forecast_files(run)
            yield from self._experiment_files(run)
        for path, surrogates in self._surrogates.items():
            yield path, surrogates.settings
        yield from self.imported().items()

    def _forecast_files(self, run: StudyRun) -> Iterator[tuple[str, Settings]]:
        for name, path in run.baselines.items():
            yield path, self.forecast(run, name)
        if run.baseline_losses:
            yield run.baseline_losses, {"methods": list(run.baselines)}
        for name, path in run.forecaster_losses.items():
            yield f"forecasts/{name}/{run.label}.h5", self.forecast(run, name)
            yield path, {"methods": [name]}
        for name, path in run.ahead.items():
            yield path, self.law_ahead(run) if name == "truth" else self.forecast_ahead(run, name)

    def _experiment_files(self, run: StudyRun) -> Iterator[tuple[str, Settings]]:
        if answers := run.extra_stages.get("answers"):
            yield answers, self.ask_settings(run)
        if answer_losses := run.extra_stages.get("answer_losses"):
            yield answer_losses, self.answer_scoring(run)
        if run.paths:
            yield run.paths, self.sampling(run)
        if run.joint:
            yield run.joint, self.joint_extraction(run)
        if edited := run.extra_stages.get("edited"):
            yield edited, self.edited_extraction(run)
        if run.dimension:
            yield run.dimension, self.dimension(run)
        for stage, settings in self.extra_stages(run).items():
            yield run.extra_stages[stage], settings

    def imported(self) -> dict[str, Settings]:
        """Map each file that is converted from one of the authors' files to its settings."""
        published_runs = [run for run in self.runs if run.origin]
        files = {}
        for run in sorted(published_runs, key=lambda run: run.origin):
            files[run.series] = run.simulation
            if not run.replayed:
                files[run.pdfs] = run.simulation | {"part": "pdfs"}
        return files

    def answer_losses_of(self, run: StudyRun) -> tuple[str, ...]:
        """List the files that score this run's answers: its own system's, or those of the systems it is control for."""
        files = set()
        for other in self.runs:
            uses_these_answers = other.model == run.model and run.system in (other.system, other.control)
            if uses_these_answers and "answer_losses" in other.extra_stages:
                files.add(other.extra_stages["answer_losses"])
        return tuple(files)

    def by_model(self) -> dict[str, list[StudyRun]]:
        """Map the name of each configured checkpoint that has runs to those runs."""
        runs = defaultdict(list)
        for run in self.runs:
            if run.runs_checkpoint:
                runs[run.model].append(run)
        return runs

    def runs_of(self, wildcards: Mapping[str, str]) -> list[StudyRun]:
        """Find the runs of a job from its wildcards, one for each series.

        A job takes every seed of a ``{system}``, or one authors' ``{file}``. If the job has no ``{model}``, as when it
        simulates, the first run on each series stands for all the models that read it.
        """
        job = {"variant": "", "reading": ""} | dict(wildcards.items())
        is_published = "file" in job
        runs_by_series: dict[str, StudyRun] = {}
        for run in self._runs_by_wildcard[job["file"] if is_published else job["system"]]:
            same_series = is_published or run.series_suffix == job["variant"]
            same_model = "model" not in job or (run.model == job["model"] and run.prompt_suffix == job["reading"])
            if same_series and same_model:
                runs_by_series.setdefault(run.label, run)
        if not runs_by_series:
            described = ", ".join(f"{name} {value}" for name, value in wildcards.items() if value)
            raise InputError(f"a file of the {described} is asked for, but this configuration does not make it")
        return list(runs_by_series.values())

    def surrogates_of(self, model: str, system: str) -> SurrogateRuns:
        path = f"surrogates/{model}/{system}.h5"
        if path not in self._surrogates:
            raise InputError(f"{path} is asked for, but this configuration does not make it")
        return self._surrogates[path]

    # The settings of each stage. They are part of its cache key, and its script takes them as keyword arguments.

    def extraction(self, run: StudyRun) -> Settings:
        """The settings for reading the model's distribution of each state."""
        reading = {"prompt_format": run.prompt_format}
        if run.n_states:
            reading["n_states"] = run.n_states
        else:
            reading |= {
                "digits": run.digits,
                "refinement": self._settings.refinement,
                "full_every": self._settings.full_every,
                "tolerance": run.tolerance if run.tolerance else 0.0,
            }
        if run.variables > 1:
            reading["view"] = run.view
        return {"checkpoint": self._checkpoint_identity(run), "reading": reading}

    def joint_extraction(self, run: StudyRun) -> Settings:
        """The settings for reading the model's joint law of two variables, at log-spaced lengths of context."""
        contexts = np.geomspace(2, run.states - 1, JOINT_CONTEXTS).round().astype(int)
        return {
            "checkpoint": self._checkpoint_identity(run),
            "reading": {"digits": run.digits, "prompt_format": run.prompt_format, "tolerance": JOINT_TOLERANCE},
            "contexts": np.unique(contexts).tolist(),
        }

    def edited_extraction(self, run: StudyRun) -> Settings:
        """The settings for reading a chain again, with one of its transitions edited.

        The edit comes halfway, so that its effect is measured on the second half, as the late loss is.
        """
        return self.extraction(run) | {"earliest": run.states // 2, "seed": run.seed}

    def scoring(self) -> Settings:
        """The settings for scoring a model's distributions against the transition law."""
        return {"temperature": self._settings.temperature, "temperature_form": self._settings.temperature_form}

    def ask_settings(self, run: StudyRun) -> Settings:
        """The settings of the stage ``ask``, which puts many questions to the model about one context.

        The context is the first half of the series. Each later state is appended to it in turn, and the model's
        prediction of what follows that state is its answer.
        """
        reading = {"digits": run.digits, "prompt_format": run.prompt_format}
        return self.answer_scoring(run) | {"checkpoint": self._checkpoint_identity(run), "reading": reading}

    def answer_scoring(self, run: StudyRun) -> Settings:
        """The settings for scoring the answers that the stage ``ask`` stored."""
        return {"context": run.states // 2}

    def forecast(self, run: StudyRun, name: str) -> Settings:
        """The settings for running the baseline or added forecaster ``name`` on the run's series."""
        specs = self._forecasters.baselines_on(run) | self._added_forecasters(run)
        if name not in specs:
            raise InputError(f"this configuration does not run the forecaster {name} on {run.stem}")
        return {"forecaster": specs[name]}

    def sampling(self, run: StudyRun) -> Settings:
        """The settings for sampling continuations of the series from the model."""
        encoding = {"n_states": run.n_states} if run.n_states else {"digits": run.digits}
        return self._look_ahead(run) | {
            "paths": self._settings.ahead.paths,
            "checkpoint": self._checkpoint_identity(run),
            "reading": encoding | {"prompt_format": run.prompt_format},
        }

    def forecast_ahead(self, run: StudyRun, name: str) -> Settings:
        """The settings for the forecaster ``name`` to predict the states that the model samples."""
        return self._look_ahead(run) | {"paths": self._settings.ahead.paths} | self.forecast(run, name)

    def law_ahead(self, run: StudyRun) -> Settings:
        """The settings for computing the true law of the states that the model samples."""
        return self._look_ahead(run) | {"system": run.system, "parameters": run.parameters}

    def dimension(self, run: StudyRun) -> Settings:
        """The settings for finding the dimension of a flow of dysts."""
        return {"system": run.system, "flow": run.simulation["flow"]}

    def extra_stages(self, run: StudyRun) -> dict[str, Settings]:
        """Map each stage that was added as CONTRIBUTING.md shows to its settings for this run.

        Each such stage gives the run one more file, ``<stage>/<model>/<label>.h5``.
        """
        return {}

    def _look_ahead(self, run: StudyRun) -> Settings:
        """Say how many steps ahead to predict, and from which states.

        These *origins* are spread over the second half of the series. A single origin is the latest possible one.
        """
        ahead = self._settings.ahead
        steps = min(ahead.steps, run.states // 2)
        origins = np.linspace(run.states - steps, run.states // 2, ahead.origins).astype(int)
        return {"origins": np.unique(origins).tolist(), "steps": steps, "seed": run.seed}

    def _checkpoint_identity(self, run: StudyRun) -> Settings:
        return self._checkpoints.weights[run.model].identity


def _model_file(run: StudyRun) -> str:
    """Return the path, under a stage's folder, of a file that depends on both the model and the series."""
    return f"{run.model}/{run.label}{run.prompt_suffix}.h5"


def _has_experiments(run: StudyRun) -> bool:
    """Say whether the run takes part in the experiments for which its model has to be run again."""
    return run.runs_checkpoint and run.is_main_run and not run.swept


def _can_be_edited(run: StudyRun) -> bool:
    """Say whether the model also reads this chain with one transition edited."""
    return _has_experiments(run) and run.n_states is not None and run.n_states >= FEWEST_SYMBOLS


def _surrogate_files(runs: list[StudyRun]) -> dict[str, SurrogateRuns]:
    """Map the path of each file of surrogates to its runs. There is one for each model and system of one variable.

    Surrogates are fitted to some series and scored on the others, so they need at least two series.
    """
    groups = defaultdict(list)
    for run in runs:
        if run.is_main_run and not run.swept and run.variables == 1:
            groups[run.model, run.system].append(run)
    files = {}
    for (model, system), scored in groups.items():
        control = scored[0].control
        has_control = control not in ("", system)
        fitted = groups.get((model, control), []) if has_control else scored
        if len(fitted) > 1:
            name = f"{system}-dysts" if scored[0].dimension else system  # only a flow of dysts has a dimension
            files[f"surrogates/{model}/{name}.h5"] = SurrogateRuns(scored, fitted if has_control else [])
    return files
