"""The first study: its table of runs, the files of each, and the settings of each stage."""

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
from icldyn.study.forecasters import Described, Forecasters
from icldyn.study.runs import StudyRun

JOINT_CONTEXTS, JOINT_TOLERANCE = 4, 0.005  # a joint law is for a picture


@dataclass(frozen=True)
class Surrogates:
    """The runs on which one file's surrogates are scored, and those that they are fitted to, if it has a control."""

    scored: list[StudyRun]
    controls: list[StudyRun]

    @property
    def settings(self) -> Settings:
        return {"states": min(run.states for run in self.scored)}


class DynamicsStudy:
    """``runs`` has a row for each model and series. Its paths are relative to the results folder."""

    def __init__(
        self, config: Config, runs: list[StudyRun], checkpoints: Checkpoints, forecasters: Forecasters
    ) -> None:
        self._settings, self._checkpoints, self._forecasters = config.dynamics, checkpoints, forecasters
        with_files = [self._with_files(run) for run in runs]
        self._surrogates = dict(_surrogates(with_files))
        fitted = {run.pdfs: path for path, each in self._surrogates.items() for run in each.scored}
        self.runs = [self._with_extra_stages(replace(run, surrogates=fitted.get(run.pdfs, ""))) for run in with_files]
        self._by_name = defaultdict[str, list[StudyRun]](list)
        for run in self.runs:
            self._by_name[run.label if run.origin else run.stem].append(run)

    def _with_files(self, run: StudyRun) -> StudyRun:
        """Name the files that this run has."""
        settings, series = self._settings, f"{run.label}.h5"
        own = f"{run.model}/{run.label}{run.reading_mark}.h5"
        run = replace(run, series=f"series/{series}", pdfs=f"pdfs/{own}", losses=f"losses/{own}")
        run = replace(run, temperature=settings.temperature)
        if run.is_ours:
            tolerance = self._tolerance(run)
            run = replace(run, tolerance=tolerance, refinement="full" if tolerance == 0 else settings.refinement)
        if run.has_baselines:
            run = replace(
                run,
                baselines={name: f"baselines/{name}/{series}" for name in self._forecasters.baselines_on(run)},
                baseline_losses=f"baseline_losses/{own}",
                forecaster_losses={name: f"forecast_losses/{run.model}/{name}/{series}" for name in self._added(run)},
            )
        if run.system in settings.dysts:
            run = replace(run, dimension=f"dimensions/{run.stem}.h5")
        if run.system == "markov":  # with no file, a chain is still shown beside those that were edited
            run = replace(run, extra_stages={"edited": f"edited/{own}" if _can_be_edited(run) else ""})
        if not (run.is_ours and run.is_compared) or run.swept:
            return run
        if run.system in settings.ahead.systems:
            ahead = {name: f"ahead/{name}/{series}" for name in self._looking_ahead(run)}
            run = replace(run, paths=f"paths/{own}", ahead=ahead)
        if run.control and run.digits == 2:
            files = {"answers": f"answers/{own}"}
            if run.control != run.system:
                files["answer_losses"] = f"answer_losses/{run.model}/{run.stem}.h5"
            run = replace(run, extra_stages=files)
        if run.variables == 2 and not run.deterministic and run.seed == settings.seeds[0]:
            run = replace(run, joint=f"joint/{own}")
        return run

    def _with_extra_stages(self, run: StudyRun) -> StudyRun:
        name = run.pdfs.removeprefix("pdfs/")
        files = {stage: f"{stage}/{name}" for stage in self.extra_stages(run)}
        return replace(run, extra_stages=run.extra_stages | files)

    def _tolerance(self, run: StudyRun) -> float | None:
        """A chain is always fully refined. The authors' refinement, by neighbours, has no tolerance."""
        if run.n_states:
            return 0.0
        if self._settings.refinement == "neighbour":
            return None
        return 0.0 if run.system in self._settings.fully_refined else self._settings.tolerance

    def _added(self, run: StudyRun) -> dict[str, Described]:
        return self._forecasters.added_on(run.system, chain=bool(run.n_states), published=bool(run.origin))

    def _looking_ahead(self, run: StudyRun) -> list[str]:
        names = [name for name in run.baselines if baselines()[name].looks_ahead] + list(self._added(run))
        knows_truth = run.parameters is not None and has_law_ahead(SYSTEMS[run.system](**run.parameters))
        return [*names, "truth"] if knows_truth else names

    def files(self) -> Iterator[tuple[str, Settings]]:
        """List every file of the runs, with its settings. A file that runs share comes more than once."""
        for run in self.runs:
            yield run.series, run.simulation
            if run.is_ours:
                yield run.pdfs, self.extraction(run)
            yield run.losses, self.scoring()
            for name, path in run.baselines.items():
                yield path, self.forecast(run, name)
            if run.baseline_losses:
                yield run.baseline_losses, {"methods": list(run.baselines)}
            for name, path in run.forecaster_losses.items():
                yield f"forecasts/{name}/{run.label}.h5", self.forecast(run, name)
                yield path, {"methods": [name]}
            for name, path in run.ahead.items():
                yield path, self.law_ahead(run) if name == "truth" else self.forecast_ahead(run, name)
            if answers := run.extra_stages.get("answers"):
                yield answers, self.asking(run)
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
        for path, surrogates in self._surrogates.items():
            yield path, surrogates.settings
        yield from self.imported().items()

    def imported(self) -> dict[str, Settings]:
        """The files that are converted from the authors' own, with their settings."""
        files = {}
        for run in sorted((run for run in self.runs if run.origin), key=lambda run: run.origin):
            files[run.series] = run.simulation
            if not run.replayed:
                files[run.pdfs] = run.simulation | {"part": "pdfs"}
        return files

    def by_model(self) -> dict[str, list[StudyRun]]:
        """The runs of each configured checkpoint that has any."""
        runs = defaultdict(list)
        for run in self.runs:
            if run.is_ours:
                runs[run.model].append(run)
        return runs

    def runs_of(self, wildcards: Mapping[str, str]) -> list[StudyRun]:
        """Find the runs of a job, one for each series: every seed of a ``{system}``, or an authors' ``{file}``."""
        asked = {"variant": "", "reading": ""} | dict(wildcards.items())
        found: dict[str, StudyRun] = {}
        for run in self._by_name[asked.get("file") or asked["system"]]:
            is_of_series = "file" in asked or run.series_mark == asked["variant"]
            is_of_model = "model" not in asked or (run.model, run.reading_mark) == (asked["model"], asked["reading"])
            if is_of_series and is_of_model:
                found.setdefault(run.label, run)
        if not found:
            named = ", ".join(f"{name} {value}" for name, value in wildcards.items() if value)
            raise InputError(f"a file of the {named} is asked for, but this configuration does not make it")
        return list(found.values())

    def surrogates_of(self, model: str, system: str) -> Surrogates:
        path = f"surrogates/{model}/{system}.h5"
        if path not in self._surrogates:
            raise InputError(f"{path} is asked for, but this configuration does not make it")
        return self._surrogates[path]

    def extraction(self, run: StudyRun) -> Settings:
        reading = {"prompt_format": run.prompt_format}
        if run.n_states:
            reading["n_states"] = run.n_states
        else:
            reading |= {
                "digits": run.digits,
                "refinement": self._settings.refinement,
                "full_every": self._settings.full_every,
                "tolerance": run.tolerance or 0.0,
            }
        if run.variables > 1:
            reading["view"] = run.view
        return {"checkpoint": self._checkpoints.weights[run.model].identity, "reading": reading}

    def joint_extraction(self, run: StudyRun) -> Settings:
        contexts = np.geomspace(2, run.states - 1, JOINT_CONTEXTS).round().astype(int)
        return {
            "checkpoint": self._checkpoints.weights[run.model].identity,
            "reading": {"digits": run.digits, "prompt_format": run.prompt_format, "tolerance": JOINT_TOLERANCE},
            "contexts": np.unique(contexts).tolist(),
        }

    def edited_extraction(self, run: StudyRun) -> Settings:
        """The edit comes halfway, so that its effect is read on the states over which the late loss is averaged."""
        return self.extraction(run) | {"earliest": run.states // 2, "seed": run.seed}

    def scoring(self) -> Settings:
        return {"temperature": self._settings.temperature, "temperature_form": self._settings.temperature_form}

    def asking(self, run: StudyRun) -> Settings:
        """The first half of the series is the context, and each later state is a question about it."""
        checkpoint = self._checkpoints.weights[run.model].identity
        reading = {"digits": run.digits, "prompt_format": run.prompt_format}
        return self.answer_scoring(run) | {"checkpoint": checkpoint, "reading": reading}

    def answer_scoring(self, run: StudyRun) -> Settings:
        return {"context": run.states // 2}

    def answer_losses_of(self, run: StudyRun) -> tuple[str, ...]:
        """List the files that score this run's answers: its own system's, or those of the systems that it controls."""
        scored = (each for each in self.runs if each.model == run.model and run.system in (each.system, each.control))
        files = {each.extra_stages["answer_losses"] for each in scored if "answer_losses" in each.extra_stages}
        return tuple(files)

    def forecast(self, run: StudyRun, name: str) -> Settings:
        described = self._forecasters.baselines_on(run) | self._added(run)
        if name not in described:
            raise InputError(f"this configuration does not run the forecaster {name} on {run.stem}")
        return {"forecaster": described[name]}

    def _horizon(self, run: StudyRun) -> Settings:
        """Say from where the model and the forecasters look ahead, and how far."""
        ahead = self._settings.ahead
        steps = min(ahead.steps, run.states // 2)
        origins = np.linspace(run.states - steps, run.states // 2, ahead.origins).astype(int)
        return {"origins": np.unique(origins).tolist(), "steps": steps, "seed": run.seed}

    def sampling(self, run: StudyRun) -> Settings:
        written = {"n_states": run.n_states} if run.n_states else {"digits": run.digits}
        return self._horizon(run) | {
            "paths": self._settings.ahead.paths,
            "checkpoint": self._checkpoints.weights[run.model].identity,
            "reading": written | {"prompt_format": run.prompt_format},
        }

    def forecast_ahead(self, run: StudyRun, name: str) -> Settings:
        return self._horizon(run) | {"paths": self._settings.ahead.paths} | self.forecast(run, name)

    def law_ahead(self, run: StudyRun) -> Settings:
        return self._horizon(run) | {"system": run.system, "parameters": run.parameters}

    def extra_stages(self, run: StudyRun) -> dict[str, Settings]:
        """The settings of the stages that are added as CONTRIBUTING.md shows, by stage.

        Each gives this run one more file, ``<stage>/<model>/<label>.h5``.
        """
        return {}

    def dimension(self, run: StudyRun) -> Settings:
        return {"system": run.system, "flow": run.simulation["flow"]}


def _can_be_edited(run: StudyRun) -> bool:
    """Say whether the model also reads this chain with one transition edited."""
    return run.is_ours and run.is_compared and not run.swept and (run.n_states or 0) >= FEWEST_SYMBOLS


def _surrogates(runs: list[StudyRun]) -> Iterator[tuple[str, Surrogates]]:
    """List the surrogates' files. They are fitted to some series and scored on the others, so they need two."""
    groups = defaultdict(list)
    for run in runs:
        if run.is_compared and not run.swept and run.variables == 1:
            groups[run.model, run.system].append(run)
    for (model, system), scored in groups.items():
        fitted = groups.get((model, scored[0].control or system), [])
        if len(fitted) > 1:
            name = f"{system}-dysts" if scored[0].dimension else system
            yield f"surrogates/{model}/{name}.h5", Surrogates(scored, [] if fitted is scored else fitted)
