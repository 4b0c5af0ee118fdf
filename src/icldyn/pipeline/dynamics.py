"""The first study's tasks: series, distributions, losses and baselines."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from icldyn.config.schema import Checkpoint, Config
from icldyn.errors import InputError
from icldyn.figures.dynamics.evidence import Run
from icldyn.llm.weights import content_hash, folder_hash
from icldyn.pipeline.memo import remembered
from icldyn.pipeline.plan import JOBS, Plan
from icldyn.pipeline.published import Entry, published_folder

BASELINE_MODULES = {
    "unigram": "ngrams",
    "bigram": "ngrams",
    "linear_ar1": "linear",
    "neural_ar1": "neural",
    "neighbours": "neighbours",
    "oracle": "oracle",
}


@dataclass(frozen=True)
class _Series:
    """A planned series: the start of its runs, its name in paths, its batches' name, and its system's parameters."""

    run: Run
    label: str
    group: str
    parameters: dict[str, Any] | None


def local_folder(checkpoint: Checkpoint) -> Path | None:
    folder = Path(checkpoint.id).expanduser()
    if not folder.is_dir() and checkpoint.id.startswith(("/", ".", "~")):
        raise InputError(f"dynamics.checkpoints: there is no folder {checkpoint.id}")
    return folder if folder.is_dir() else None


class DynamicsPlanner:
    def __init__(self, plan: Plan, config: Config, memo: Path) -> None:
        self._plan, self._config, self._settings, self._memo = plan, config, config.dynamics, memo

    def runs(self, published: list[Entry]) -> list[Run]:
        """Add every task, and return the runs: the configured checkpoints' first."""
        options, runs = self._config.published_options, []
        imported = [self._import(entry) for entry in published]
        for checkpoint in self._settings.checkpoints:
            identity = self._identity(checkpoint)
            for system in self._settings.systems_of(checkpoint):
                for series in self._simulate(system):
                    runs.append(self._score(self._extract(series, checkpoint, identity)))
                if options.replay:
                    theirs = [own for own in imported if own.run.system == system and _is_replayed(own.run)]
                    for series in theirs[: options.replay_series]:
                        runs.append(self._score(self._extract(self._replay(series), checkpoint, identity)))
        return runs + [self._score(series) for series in sorted(imported, key=lambda own: own.run.model)]

    def _simulate(self, system: str) -> Iterator[_Series]:
        settings = self._settings
        own = asdict(settings.system(system))
        sizes = [size for size in sorted(settings.markov_sizes) if system == "markov" and size != own["n_states"]]
        for parameters in [own, *(own | {"n_states": size} for size in sizes)]:
            other, n_states = parameters is not own, parameters.get("n_states")
            group, states, digits = (
                "markov_sizes" if other else system,
                settings.states_of(system),
                settings.digits_of(system),
            )
            for seed in settings.seeds:
                label = f"{system}{n_states or ''}-seed{seed}"
                params = {"system": system, "parameters": parameters, "seed": seed, "states": states, "digits": digits}
                path = self._plan.add("simulate", group, [f"series/{label}-{{key}}.h5"], params)
                run = Run("", system, seed, states, digits, "", None, n_states, other, series=path)
                yield _Series(run, label, group, parameters)

    def _import_part(self, entry: Entry, group: str, output: str, **params: Any) -> str:
        params |= {name: entry[name] for name in ("file", "sha256")}
        options = {"folder": str(published_folder(self._config))}
        return self._plan.add("published", group, [output], params, options=options)

    def _import(self, entry: Entry) -> _Series:
        stem, group = entry["file"].removesuffix(".pkl"), f"published-{entry['system']}"
        n_states = (entry["parameters"] or {}).get("n_states")
        run = Run(
            **{name: entry[name] for name in ("model", "system", "seed", "states", "digits", "refinement", "repeat")},
            tolerance=0.0 if n_states or entry["bins"] == 10 ** entry["digits"] else None,
            n_states=n_states,
            other_size=n_states not in (None, 4),
            origin=entry["file"],
            series=self._import_part(entry, group, f"series/published/{stem}-{{key}}.h5", part="series"),
            pdfs=self._import_part(entry, group, f"pdfs/{entry['model']}/{stem}-{{key}}.h5", part="pdfs"),
        )
        return _Series(run, stem, group, entry["parameters"])

    def _replay(self, theirs: _Series) -> _Series:
        states = min(theirs.run.states, self._config.published_options.replay_states or theirs.run.states)
        group, source = f"replay-{theirs.run.system}", self._plan.tasks[theirs.run.series].params
        path = self._import_part(
            source, group, f"series/replay/{theirs.label}-{{key}}.h5", part="series", states=states
        )
        return replace(theirs, run=replace(theirs.run, series=path, states=states, replayed=True), group=group)

    def _identity(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """A local model is known by its content, wherever it lies."""
        loading: dict[str, Any] = {"dtype": checkpoint.dtype, "trust_remote_code": checkpoint.trust_remote_code}
        if folder := local_folder(checkpoint):
            hasher = partial(remembered, self._memo, version="sha256", compute=content_hash)
            return loading | {"weights_sha256": folder_hash(folder, checkpoint.trust_remote_code, hasher)}
        return loading | {"id": checkpoint.id, "revision": checkpoint.revision}

    def _extract(self, series: _Series, checkpoint: Checkpoint, identity: dict[str, Any]) -> _Series:
        run, settings, name = series.run, self._settings, checkpoint.name
        tolerance = 0.0 if run.n_states else settings.tolerance if settings.refinement == "mass" else None
        reading: dict[str, Any] = {"n_states": run.n_states}
        if not run.n_states:
            reading = {"digits": run.digits, "refinement": settings.refinement, "full_every": settings.full_every}
            reading["tolerance"] = tolerance or 0.0
        reading["prompt_format"] = checkpoint.prompt_format or settings.prompt_format
        options = self._config.hardware.model_dump() | {
            "id": checkpoint.id,
            "name": name,
            "fetched": f"{JOBS}/models/{name}.json",
            "states": run.states,
        }
        params = {"series": run.series, "checkpoint": identity, "reading": reading}
        output = f"pdfs/{name}/{series.label}-{{key}}.h5"
        path = self._plan.add("extract", f"{name}.{series.group}", [output], params, [run.series], options=options)
        refinement = "full" if tolerance == 0 else settings.refinement
        return replace(series, run=replace(run, model=name, pdfs=path, refinement=refinement, tolerance=tolerance))

    def _score(self, series: _Series) -> Run:
        run, settings = series.run, self._settings
        batch, files = f"{run.model}.{series.group}", {"series": run.series, "pdfs": run.pdfs}
        params = files | {"temperature": settings.temperature, "temperature_form": settings.temperature_form}
        output = f"losses/{run.model}/{series.label}-{{key}}.h5"
        run = replace(run, temperature=settings.temperature)
        run = replace(run, losses=self._plan.add("score", batch, [output], params, files.values()))
        if run.other_size or run.repeat or run.replayed:
            return run
        baselines = self._baselines(series)
        output, inputs = (
            f"losses/{run.model}/baselines/{series.label}-{{key}}.h5",
            [*files.values(), *baselines.values()],
        )
        path = self._plan.add("score_baselines", batch, [output], files | {"baselines": baselines}, inputs)
        return replace(run, baselines=baselines, baseline_losses=path)

    def _baselines(self, series: _Series) -> dict[str, str]:
        run, settings = series.run, self._settings.baselines
        methods: dict[str, dict[str, Any]] = {"linear_ar1": {}, "neighbours": {}}
        if run.n_states:
            methods = {name: {"prior": settings.ngram_prior} for name in ("unigram", "bigram")}
        if run.system in settings.neural_systems:
            methods["neural_ar1"] = settings.neural.model_dump()
        if series.parameters is not None:
            methods["oracle"] = {}
        paths = {}
        for method, own in methods.items():
            module = f"icldyn.baselines.{BASELINE_MODULES[method]}"
            params: dict[str, Any] = {"series": run.series, "method": method, "module": module, "settings": own}
            if method == "oracle":
                params |= {"system": run.system, "parameters": series.parameters}
            output = f"baselines/{method}/{series.label}-{{key}}.h5"
            paths[method] = self._plan.add("baseline", series.group, [output], params, [run.series], modules=[module])
        return paths


def _is_replayed(run: Run) -> bool:
    return run.model == "published-llama2-13b" and not (run.repeat or run.other_size)
