"""The first study's tasks on its series: what the models and the forecasters predict, and their losses."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from icldyn.config.schema import Checkpoint, Config
from icldyn.dynamics.ahead import has_law_ahead
from icldyn.dynamics.systems import SYSTEMS
from icldyn.forecasters.baselines.oracle import has_oracle
from icldyn.forecasters.registry import baselines
from icldyn.planning.checkpoints import Checkpoints
from icldyn.planning.forecasters import Forecasters, PlannedForecaster, built_in, usual_baselines
from icldyn.planning.plan import JobName, Plan
from icldyn.planning.published import Entry
from icldyn.planning.series import PlannedSeries, SeriesPlanner
from icldyn.store.runs import Run


class DynamicsPlanner:
    def __init__(self, plan: Plan, config: Config, checkpoints: Checkpoints, forecasters: Forecasters) -> None:
        self._plan, self._config, self._settings, self._checkpoints = plan, config, config.dynamics, checkpoints
        self._series, self._forecasters = SeriesPlanner(plan, config), forecasters
        self.notices = self._series.notices

    def runs(self, published: list[Entry]) -> list[Run]:
        """Add every task, and return the runs: the configured checkpoints' first."""
        options, runs = self._config.published_options, []
        imported = [self._series.imported(entry) for entry in published]
        for checkpoint in self._settings.checkpoints:
            place = self._checkpoints.place(checkpoint)
            for system in self._settings.systems_of(checkpoint):
                prompt_format, states = self._checkpoints.reading(checkpoint, system)
                read = list(self._series.simulated(system, states, sizes=not place))
                if options.replay and not place:
                    theirs = [series for series in imported if series.run.system == system and _is_replayed(series.run)]
                    read += map(self._series.replayed, theirs[: options.replay_series])
                for series in read:
                    series = self._extract(series.updated(**place), checkpoint, prompt_format)
                    runs.append(self._score(self._look_ahead(series, checkpoint, prompt_format)))
        runs += [self._score(series) for series in sorted(imported, key=lambda series: series.run.model)]
        return self._with_surrogates(runs)

    def _read(self, stage: str, series: PlannedSeries, checkpoint: Checkpoint, folder: str, /, **params: Any) -> str:
        options = self._checkpoints.options(checkpoint) | {"states": series.run.states}
        params |= {"series": series.run.series, "checkpoint": self._checkpoints.identity(checkpoint)}
        job, outputs = (f"extract_{checkpoint.name}",), [series.file(f"{folder}/{checkpoint.name}")]
        return self._plan.add(stage, job, outputs, params, [series.run.series], options=options)

    def _extract(self, series: PlannedSeries, checkpoint: Checkpoint, prompt_format: str) -> PlannedSeries:
        run, settings = series.run, self._settings
        tolerance = 0.0 if run.n_states else settings.tolerance if settings.refinement == "mass" else None
        reading: dict[str, Any] = {"n_states": run.n_states}
        if not run.n_states:
            reading = {"digits": run.digits, "refinement": settings.refinement, "full_every": settings.full_every}
            reading["tolerance"] = tolerance or 0.0
        path = self._read("extract", series, checkpoint, "pdfs", reading=reading | {"prompt_format": prompt_format})
        refinement = "full" if tolerance == 0 else settings.refinement
        return series.updated(model=checkpoint.name, pdfs=path, refinement=refinement, tolerance=tolerance)

    def _look_ahead(self, series: PlannedSeries, checkpoint: Checkpoint, prompt_format: str) -> PlannedSeries:
        """Only where there is something to hold the predictions against: a law, or a path with no noise."""
        run, settings = series.run, self._settings.ahead
        lawful = series.parameters is not None and has_law_ahead(SYSTEMS[run.system](**series.parameters))
        judged = lawful or run.headline_loss == "absolute_error"
        if run.system not in settings.systems or run.origin or not (judged and _is_compared(run)):
            return series
        steps = min(settings.steps, run.states // 2)
        origins = np.unique(np.linspace(run.states - steps, run.states // 2, settings.origins).astype(int)).tolist()
        params = {"series": run.series, "origins": origins, "steps": steps, "seed": run.seed}
        reading = {"n_states": run.n_states} if run.n_states else {"digits": run.digits}
        drawn = params | {"paths": settings.paths}
        paths = self._read(
            "sample", series, checkpoint, "paths", reading=reading | {"prompt_format": prompt_format}, **drawn
        )
        usual = [each for each in self._baselines(series) if baselines()[each.name].looks_ahead]
        ahead = {
            each.name: self._forecast("forecast_ahead", series, each, "ahead", **drawn)
            for each in usual + self._added(run)
        }
        if lawful:
            params |= {"system": run.system, "parameters": series.parameters}
            job, outputs = ("baseline", series.group), [series.file("ahead/truth")]
            ahead["truth"] = self._plan.add("law_ahead", job, outputs, params, [run.series])
        return series.updated(paths=paths, ahead=ahead)

    def _score(self, series: PlannedSeries) -> Run:
        run, settings = series.run, self._settings
        files, path = {"series": run.series, "pdfs": run.pdfs}, series.file(f"losses/{run.model}")
        params = files | settings.model_dump(include={"temperature", "temperature_form"})
        self._plan.add("score", ("score", run.model, series.group), [path], params, files.values())
        run = replace(run, temperature=settings.temperature, losses=path)
        if not _is_compared(replace(run, swept="")):
            return run

        def scored(forecasts: dict[str, str], folder: str) -> str:
            job, inputs = ("score_baselines", run.model, series.group), [*files.values(), *forecasts.values()]
            return self._plan.add(
                "score_baselines", job, [series.file(folder)], files | {"baselines": forecasts}, inputs
            )

        usual = [each for each in self._baselines(series) if not run.swept or each.name == "oracle"]
        forecasts = {each.name: self._forecast("forecast", series, each, "baselines") for each in usual}
        # Each has a file of its own, so that an edit to one leaves the others' losses, and the paper's figures, alone.
        added = {
            each.name: scored(
                {each.name: self._forecast("forecast", series, each, "forecasts")},
                f"forecast_losses/{run.model}/{each.name}",
            )
            for each in ([] if run.swept else self._added(run))
        }
        losses = scored(forecasts, f"baseline_losses/{run.model}")
        return replace(run, baselines=forecasts, baseline_losses=losses, forecaster_losses=added)

    def _forecast(
        self, stage: str, series: PlannedSeries, forecaster: PlannedForecaster, folder: str, /, **params: Any
    ) -> str:
        name = forecaster.name
        job: JobName = ("baseline", series.group) if name in baselines() else (f"forecast_{name}",)
        params |= {"series": series.run.series, "forecaster": forecaster.described}
        options, outputs = forecaster.options | {"states": series.run.states}, [series.file(f"{folder}/{name}")]
        return self._plan.add(
            stage, job, outputs, params, [series.run.series], modules=forecaster.modules, options=options
        )

    def _added(self, run: Run) -> list[PlannedForecaster]:
        return self._forecasters.added(run.system, chain=bool(run.n_states), published=bool(run.origin))

    def _baselines(self, series: PlannedSeries) -> list[PlannedForecaster]:
        """The usual ones, and those that have settings of their own."""
        run, settings = series.run, self._settings.baselines
        set_up = [built_in(name, prior=settings.ngram_prior) for name in ("bigram", "unigram") if run.n_states]
        if run.system in settings.neural_systems:
            set_up.append(built_in("neural_ar1", **settings.neural.model_dump()))
        if settings.authors_network and run.system == "noisy_logistic":
            set_up.append(built_in("authors_network", seed=run.seed))
        if series.parameters is not None and has_oracle(SYSTEMS[run.system](**series.parameters)):
            set_up.append(built_in("oracle", system=run.system, parameters=series.parameters))
        return list(
            (usual_baselines("chains" if run.n_states else "values") | {each.name: each for each in set_up}).values()
        )

    def _with_surrogates(self, runs: list[Run]) -> list[Run]:
        """They are fitted to some series and scored on the others, so they need two."""
        groups, paths = defaultdict(list), dict[str, str]()
        for run in filter(_is_compared, runs):
            groups[run.model, run.system].append(run)
        for (model, system), scored in groups.items():
            fitted = groups.get((model, scored[0].control or system), [])
            if len(fitted) > 1:
                params: dict[str, Any] = {"states": min(run.states for run in scored)}
                params |= {
                    role: [[run.series, run.pdfs] for run in group]
                    for role, group in (("scored", scored), ("fitted", fitted))
                }
                inputs = {path for run in scored + fitted for path in (run.series, run.pdfs)}
                outputs = [f"surrogates/{model}/{system}{'-dysts' * bool(scored[0].dimension)}.h5"]
                path = self._plan.add("fit_surrogates", ("fit_surrogates", model), outputs, params, inputs)
                paths |= dict.fromkeys((run.pdfs for run in scored), path)
        return [replace(run, surrogates=paths.get(run.pdfs, "")) for run in runs]


def _is_compared(run: Run) -> bool:
    """Whether it is held against forecasters and surrogates."""
    return not (run.other_size or run.repeat or run.replayed or run.sweep or run.swept)


def _is_replayed(run: Run) -> bool:
    return run.model == "published-llama2-13b" and not (run.repeat or run.other_size)
