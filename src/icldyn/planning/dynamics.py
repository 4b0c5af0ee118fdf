"""The first study's tasks: series, distributions, losses and baselines."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

from icldyn.config.schema import Checkpoint, Config
from icldyn.dynamics.systems import SYSTEMS
from icldyn.forecasters.oracle import has_oracle
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.departures import departure
from icldyn.planning.own_systems import inspect_system
from icldyn.planning.plan import Plan
from icldyn.planning.published import Entry, published_folder
from icldyn.store.runs import Run

BASELINE_MODULES = {
    "unigram": "ngrams",
    "bigram": "ngrams",
    "linear_ar1": "linear",
    "neural_ar1": "neural",
    "authors_network": "authors_network",
    "neighbours": "neighbours",
    "oracle": "oracle",
}


@dataclass(frozen=True)
class _Series:
    """A planned series. Its label is ``group`` and then ``draw``, and one job takes a whole group."""

    run: Run
    group: str  # such as ou, markov4, or the stem of the authors' files
    draw: str  # such as -seed0, or _12 for one of the authors' files
    parameters: dict[str, Any] | None  # of its system, if the oracle may know them

    def file(self, folder: str) -> str:
        return f"{folder}/{self.group}{self.draw}.h5"

    def updated(self, **fields: Any) -> "_Series":
        return replace(self, run=replace(self.run, **fields))


class DynamicsPlanner:
    def __init__(self, plan: Plan, config: Config, checkpoints: Checkpoints) -> None:
        self._plan, self._config, self._settings, self._checkpoints = plan, config, config.dynamics, checkpoints
        self._own_systems = {name: inspect_system(name, entry) for name, entry in self._settings.own_systems.items()}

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
                    theirs = [series for series in imported if series.run.system == system and _is_replayed(series.run)]
                    read += map(self._replay, theirs[: options.replay_series])
                for series in read:
                    runs.append(self._score(self._extract(series.updated(**place), checkpoint, prompt_format)))
        return runs + [self._score(series) for series in sorted(imported, key=lambda series: series.run.model)]

    def _simulate(self, system: str, states: int, sizes: bool) -> Iterator[_Series]:
        settings, digits = self._settings, self._settings.digits_of(system)
        shortened = f"-first{states}" * (states != settings.states_of(system))  # for a sweep
        runs = {f"-seed{seed}{shortened}": Run("", system, seed, states, digits, "", None) for seed in settings.seeds}
        if system in self._own_systems:
            yield from (self._simulate_own(run, draw) for draw, run in runs.items())
            return
        main = asdict(settings.system(system))
        others = sorted(set(settings.markov_sizes) - {main["n_states"]}) if sizes and system == "markov" else []
        for parameters, (draw, run) in product([main, *(main | {"n_states": size} for size in others)], runs.items()):
            n_states, params = parameters.get("n_states"), _simulation(run) | {"parameters": parameters}
            series = _Series(run, f"{system}{n_states or ''}", draw, parameters)
            path = self._plan.add("simulate", ("simulate", series.group), [series.file("series")], params)
            other_size, departs = parameters is not main, departure(system, parameters)
            yield series.updated(n_states=n_states, other_size=other_size, departs=departs, series=path)

    def _simulate_own(self, run: Run, draw: str) -> _Series:
        inspected, like_a_chain = self._own_systems[run.system], bool(re.fullmatch(r"markov\d+", run.system))
        series = _Series(run, run.system + "-own" * like_a_chain, draw, None)
        params = self._settings.own_systems[run.system].model_dump(exclude={"file"}) | {"definition": inspected.version}
        job, options = ("simulate", series.group), {"file": str(inspected.file)}
        path = self._plan.add("simulate_own", job, [series.file("series")], params | _simulation(run), options=options)
        return series.updated(title=inspected.title, deterministic=inspected.deterministic, series=path)

    def _import_part(self, entry: Entry, series: _Series, folder: str, **params: Any) -> str:
        params |= {name: entry[name] for name in ("file", "sha256")}
        options = {"file": str(published_folder(self._config) / entry["file"])}
        job = ("import_published", series.group)
        return self._plan.add("published", job, [series.file(folder)], params, options=options)

    def _import(self, entry: Entry) -> _Series:
        stem, _, number = entry["file"].removesuffix(".pkl").rpartition("_")
        n_states = (entry["parameters"] or {}).get("n_states")
        run = Run(
            **{name: entry[name] for name in ("model", "system", "seed", "states", "digits", "refinement", "repeat")},
            tolerance=0.0 if n_states or entry["bins"] == 10 ** entry["digits"] else None,
            n_states=n_states,
            other_size=n_states not in (None, 4),
            origin=entry["file"],
            departs=departure(entry["system"], entry["parameters"]),
        )
        series = _Series(run, stem, f"_{number}", entry["parameters"])
        return series.updated(
            series=self._import_part(entry, series, "series", part="series"),
            pdfs=self._import_part(entry, series, f"pdfs/{entry['model']}", part="pdfs"),
        )

    def _replay(self, theirs: _Series) -> _Series:
        states = min(theirs.run.states, self._config.published_options.replay_states or theirs.run.states)
        series, entry = replace(theirs, draw=f"{theirs.draw}-replay"), self._plan.tasks[theirs.run.series].params
        path = self._import_part(entry, series, "series", part="series", states=states)
        return series.updated(series=path, states=states, replayed=True)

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
        path = series.file(f"pdfs/{name}")
        self._plan.add("extract", (f"extract_{name}",), [path], params, [run.series], options=options)
        refinement = "full" if tolerance == 0 else settings.refinement
        return series.updated(model=name, pdfs=path, refinement=refinement, tolerance=tolerance)

    def _score(self, series: _Series) -> Run:
        run, settings = series.run, self._settings
        files, path = {"series": run.series, "pdfs": run.pdfs}, series.file(f"losses/{run.model}")
        params = files | settings.model_dump(include={"temperature", "temperature_form"})
        self._plan.add("score", ("score", run.model, series.group), [path], params, files.values())
        run = replace(run, temperature=settings.temperature, losses=path)
        if run.other_size or run.repeat or run.replayed or run.sweep:
            return run
        baselines, path = self._baselines(series), series.file(f"baseline_losses/{run.model}")
        job, inputs = ("score_baselines", run.model, series.group), [*files.values(), *baselines.values()]
        self._plan.add("score_baselines", job, [path], files | {"baselines": baselines}, inputs)
        return replace(run, baselines=baselines, baseline_losses=path)

    def _baselines(self, series: _Series) -> dict[str, str]:
        run, settings = series.run, self._settings.baselines
        methods: dict[str, dict[str, Any]] = {"linear_ar1": {}, "neighbours": {}}
        if run.n_states:
            methods = {name: {"prior": settings.ngram_prior} for name in ("unigram", "bigram")}
        if run.system in settings.neural_systems:
            methods["neural_ar1"] = settings.neural.model_dump()
        if settings.authors_network and run.system == "noisy_logistic":
            methods["authors_network"] = {"seed": run.seed}
        if series.parameters is not None and has_oracle(SYSTEMS[run.system](**series.parameters)):
            methods["oracle"] = {}
        paths = {}
        for method, chosen in methods.items():
            module = f"icldyn.forecasters.{BASELINE_MODULES[method]}"
            params: dict[str, Any] = {"series": run.series, "method": method, "module": module, "settings": chosen}
            if method == "oracle":
                params |= {"system": run.system, "parameters": series.parameters}
            job, outputs = ("baseline", series.group), [series.file(f"baselines/{method}")]
            paths[method] = self._plan.add("baseline", job, outputs, params, [run.series], modules=[module])
        return paths


def _simulation(run: Run) -> dict[str, Any]:
    return {"system": run.system, "seed": run.seed, "states": run.states, "digits": run.digits}


def _is_replayed(run: Run) -> bool:
    return run.model == "published-llama2-13b" and not (run.repeat or run.other_size)
