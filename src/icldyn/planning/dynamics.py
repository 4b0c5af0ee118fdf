"""The first study's tasks: series, distributions, losses and baselines."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from icldyn.config.schema import Checkpoint, Config
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.own_systems import inspect_system
from icldyn.planning.plan import Plan
from icldyn.planning.published import Entry, published_folder
from icldyn.store.runs import Run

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
    """A planned series: the start of its runs, its name in paths, its batches' name, and the oracle's parameters."""

    run: Run
    label: str
    group: str
    parameters: dict[str, Any] | None


class DynamicsPlanner:
    def __init__(self, plan: Plan, config: Config, checkpoints: Checkpoints) -> None:
        self._plan, self._config, self._settings, self._checkpoints = plan, config, config.dynamics, checkpoints
        self._own = {name: inspect_system(name, system) for name, system in self._settings.own_systems.items()}

    def runs(self, published: list[Entry]) -> list[Run]:
        """Add every task, and return the runs: the configured checkpoints' first."""
        options, runs = self._config.published_options, []
        imported = [self._import(entry) for entry in published]
        for checkpoint in self._settings.checkpoints:
            place = self._checkpoints.place(checkpoint)
            for system in self._settings.systems_of(checkpoint):
                prompt_format, states = self._checkpoints.reading(checkpoint, system)
                read = list(self._simulate(system, states, sizes=not place))
                if options.replay and not place:
                    theirs = [own for own in imported if own.run.system == system and _is_replayed(own.run)]
                    read += map(self._replay, theirs[: options.replay_series])
                for series in read:
                    placed = replace(series, run=replace(series.run, **place))
                    runs.append(self._score(self._extract(placed, checkpoint, prompt_format)))
        return runs + [self._score(series) for series in sorted(imported, key=lambda own: own.run.model)]

    def _simulate(self, system: str, states: int, sizes: bool) -> Iterator[_Series]:
        settings = self._settings
        if system in self._own:
            yield from self._simulate_own(system, states)
            return
        own, digits = asdict(settings.system(system)), settings.digits_of(system)
        others = sorted(set(settings.markov_sizes) - {own["n_states"]}) if sizes and system == "markov" else []
        for parameters in [own, *(own | {"n_states": size} for size in others)]:
            other, n_states = parameters is not own, parameters.get("n_states")
            group = "markov_sizes" if other else system
            for seed in settings.seeds:
                label = f"{system}{n_states or ''}-seed{seed}"
                params = {"system": system, "parameters": parameters, "seed": seed, "states": states, "digits": digits}
                path = self._plan.add("simulate", group, [f"series/{label}-{{key}}.h5"], params)
                run = Run("", system, seed, states, digits, "", None, n_states, other, series=path)
                yield _Series(run, label, group, parameters)

    def _simulate_own(self, system: str, states: int) -> Iterator[_Series]:
        own, digits = self._own[system], self._settings.digits_of(system)
        params = self._settings.own_systems[system].model_dump(exclude={"file"})
        params |= {"system": system, "definition": own.version, "states": states, "digits": digits}
        for seed in self._settings.seeds:
            label, how = f"{system}-seed{seed}", {"file": str(own.file)}
            output = f"series/{label}-{{key}}.h5"
            path = self._plan.add(
                "simulate_own", system, [output], params | {"seed": seed}, rule="simulate", options=how
            )
            run = Run("", system, seed, states, digits, "", None, title=own.title, deterministic=own.deterministic)
            yield _Series(replace(run, series=path), label, system, None)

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

    def _extract(self, series: _Series, checkpoint: Checkpoint, prompt_format: str) -> _Series:
        run, settings, name = series.run, self._settings, checkpoint.name
        tolerance = 0.0 if run.n_states else settings.tolerance if settings.refinement == "mass" else None
        reading: dict[str, Any] = {"n_states": run.n_states}
        if not run.n_states:
            reading = {"digits": run.digits, "refinement": settings.refinement, "full_every": settings.full_every}
            reading["tolerance"] = tolerance or 0.0
        reading["prompt_format"] = prompt_format
        options = self._checkpoints.options(checkpoint) | {"states": run.states}
        params = {"series": run.series, "checkpoint": self._checkpoints.identity(checkpoint), "reading": reading}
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
        if run.other_size or run.repeat or run.replayed or run.sweep:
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
            module = f"icldyn.forecasters.{BASELINE_MODULES[method]}"
            params: dict[str, Any] = {"series": run.series, "method": method, "module": module, "settings": own}
            if method == "oracle":
                params |= {"system": run.system, "parameters": series.parameters}
            output = f"baselines/{method}/{series.label}-{{key}}.h5"
            paths[method] = self._plan.add("baseline", series.group, [output], params, [run.series], modules=[module])
        return paths


def _is_replayed(run: Run) -> bool:
    return run.model == "published-llama2-13b" and not (run.repeat or run.other_size)
