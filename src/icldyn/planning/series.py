"""The tasks that make the first study's series: simulated, or taken from the authors' files."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

from icldyn.config.schema import Config
from icldyn.dynamics.flows import describe_flow
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.planning.departures import departure
from icldyn.planning.own_systems import inspect_system
from icldyn.planning.plan import Plan
from icldyn.planning.published import Entry, published_folder
from icldyn.store.runs import Run

FLOW_HORIZON = 1000


@dataclass(frozen=True)
class PlannedSeries:
    """Its label is ``group`` and then ``draw``, and one job takes a whole group."""

    run: Run
    group: str  # such as ou, markov4, ou-theta0.1, or the stem of the authors' files
    draw: str  # such as -seed0, or _12 for one of the authors' files
    parameters: dict[str, Any] | None  # of its system, if the oracle may know them

    def file(self, folder: str) -> str:
        return f"{folder}/{self.group}{self.draw}.h5"

    def updated(self, **fields: Any) -> "PlannedSeries":
        return replace(self, run=replace(self.run, **fields))


class SeriesPlanner:
    def __init__(self, plan: Plan, config: Config) -> None:
        self._plan, self._config, self._settings = plan, config, config.dynamics
        self._own_systems = {name: inspect_system(name, entry) for name, entry in self._settings.own_systems.items()}
        self.notices = [notice for inspected in self._own_systems.values() for notice in inspected.notices]
        try:
            self._flows = {name: describe_flow(name) for name in self._settings.dysts}
        except InputError as error:
            raise InputError(f"dynamics.dysts: {error}") from error

    def simulated(self, system: str, states: int, sizes: bool) -> Iterator[PlannedSeries]:
        """With ``sizes``, the chains of other sizes too."""
        settings, digits = self._settings, self._settings.digits_of(system)
        shortened = f"-first{states}" * (states != settings.states_of(system))  # for a sweep of checkpoints
        controls = {name: own.control for name, own in settings.own_systems.items() if own.control}
        control = controls.get(system) or system * (system in controls.values())
        runs = {
            f"-seed{seed}{shortened}": Run("", system, seed, states, digits, "", None, control=control)
            for seed in settings.seeds
        }
        if system not in SYSTEMS:
            yield from (
                self._flow(run, draw) if system in self._flows else self._own(run, draw) for draw, run in runs.items()
            )
        elif swept := settings.swept.get(system):
            all_digits = settings.all_digits_of(system)
            for variant, digits, (draw, run) in product(settings.variants(system), all_digits, runs.items()):
                value = getattr(variant, swept.parameter)
                mark = f"-{swept.parameter}{value}" + f"-{digits}digits" * (len(all_digits) > 1)
                run = replace(run, digits=digits, swept=swept.parameter, swept_value=value)
                yield self._built_in(run, draw, asdict(variant), mark)
        else:
            main = asdict(settings.system(system))
            others = sorted(set(settings.markov_sizes) - {main["n_states"]}) if sizes and system == "markov" else []
            for parameters, (draw, run) in product([main, *(main | {"n_states": n} for n in others)], runs.items()):
                yield self._built_in(replace(run, other_size=parameters is not main), draw, parameters)

    def _built_in(self, run: Run, draw: str, parameters: dict[str, Any], mark: str = "") -> PlannedSeries:
        n_states, params = parameters.get("n_states"), _simulation(run) | {"parameters": parameters}
        series = PlannedSeries(run, f"{run.system}{n_states or ''}{mark}", draw, parameters)
        path = self._plan.add("simulate", ("simulate", series.group), [series.file("series")], params)
        fixed = {name: value for name, value in parameters.items() if name != run.swept}
        return series.updated(n_states=n_states, departs=departure(run.system, fixed), series=path)

    def _own(self, run: Run, draw: str) -> PlannedSeries:
        inspected, like_a_chain = self._own_systems[run.system], bool(re.fullmatch(r"markov\d+", run.system))
        series = PlannedSeries(run, run.system + "-own" * like_a_chain, draw, None)
        params = self._settings.own_systems[run.system].model_dump(exclude={"file", "control"})
        params |= {"definition": inspected.dependencies.version} | _simulation(run)
        job, options = ("simulate", series.group), inspected.dependencies.options
        path = self._plan.add("simulate_own", job, [series.file("series")], params, options=options)
        return series.updated(title=inspected.title, deterministic=inspected.deterministic, series=path)

    def _flow(self, run: Run, draw: str) -> PlannedSeries:
        """Some disks cannot tell its Lorenz from our lorenz."""
        alike = run.system.lower() in (*SYSTEMS, *self._own_systems)
        series, settings = PlannedSeries(run, run.system + "-dysts" * alike, draw, None), self._settings
        flow = {"system": run.system, "flow": self._flows[run.system]}
        params = _simulation(run) | flow | {"points_per_period": settings.points_per_period}
        params["horizon"] = max(FLOW_HORIZON, settings.states_of(run.system))
        path = self._plan.add("simulate_flow", ("simulate", series.group), [series.file("series")], params)
        job, outputs = ("measure_dimension", series.group), [f"dimensions/{series.group}.h5"]
        dimension = self._plan.add("measure_dimension", job, outputs, flow)
        return series.updated(title=run.system, deterministic=True, series=path, dimension=dimension)

    def _import_part(self, entry: Entry, series: PlannedSeries, folder: str, **params: Any) -> str:
        params |= {name: entry[name] for name in ("file", "sha256")}
        options = {"file": str(published_folder(self._config) / entry["file"])}
        job = ("import_published", series.group)
        return self._plan.add("published", job, [series.file(folder)], params, options=options)

    def imported(self, entry: Entry) -> PlannedSeries:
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
        series = PlannedSeries(run, stem, f"_{number}", entry["parameters"])
        return series.updated(
            series=self._import_part(entry, series, "series", part="series"),
            pdfs=self._import_part(entry, series, f"pdfs/{entry['model']}", part="pdfs"),
        )

    def replayed(self, theirs: PlannedSeries) -> PlannedSeries:
        states = min(theirs.run.states, self._config.published_options.replay_states or theirs.run.states)
        series, entry = replace(theirs, draw=f"{theirs.draw}-replay"), self._plan.tasks[theirs.run.series].params
        path = self._import_part(entry, series, "series", part="series", states=states)
        return series.updated(series=path, states=states, replayed=True)


def _simulation(run: Run) -> dict[str, Any]:
    return {"system": run.system, "seed": run.seed, "states": run.states, "digits": run.digits}
