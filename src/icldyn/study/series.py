"""Which series each checkpoint reads, and in which ways: the rows of the table of runs, before they have files."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from icldyn.config.schema import Checkpoint, Config
from icldyn.dynamics.flows import HORIZON, describe_flow
from icldyn.dynamics.prompts import format_of
from icldyn.dynamics.serialisation import chain_digits
from icldyn.dynamics.systems import SYSTEMS, is_chain
from icldyn.errors import InputError
from icldyn.study.checkpoints import Checkpoints
from icldyn.study.departures import departure
from icldyn.study.own_systems import Inspected, inspect_systems
from icldyn.study.runs import StudyRun

REPLAYED = "published-llama2-13b"


class SeriesTable:
    """The series of the built-in systems, the flows and the user's systems. A user's files are tried here."""

    def __init__(self, config: Config, checkpoints: Checkpoints) -> None:
        self._config, self._settings, self._checkpoints = config, config.dynamics, checkpoints
        read = {system for checkpoint in self._settings.checkpoints for system in self._settings.systems_of(checkpoint)}
        self.own_systems = inspect_systems(
            {name: own for name, own in self._settings.own_systems.items() if name in read}
        )
        self._flows = {name: _flow(name) for name in config.dynamics.dysts}
        for name, entry in config.dynamics.own_systems.items():
            pair = (name, entry.control) if entry.control else ()
            if any(self.has_symbols(each) or self._variables(each) > 1 for each in pair):
                raise InputError(f"dynamics.own_systems.{name}: it and its control must be of one variable on a scale")

    def has_symbols(self, system: str) -> bool:
        return is_chain(system) or any(each.symbols for each in self.own_systems.get(system, ()))

    def runs(self, published: list[StudyRun]) -> Iterator[StudyRun]:
        """List every checkpoint's runs, system by system. ``published`` are the authors' own, which may be replayed."""
        for checkpoint in self._settings.checkpoints:
            for system in self._settings.systems_of(checkpoint):
                readings = list(self._readings(checkpoint, system))
                for reading in readings:
                    for run in self._of_reading(reading):
                        _require_format(run)
                        yield run
                if self._config.published_options.replay and readings[0].is_compared:
                    yield from self._replays(readings[0], published)

    def _variables(self, system: str) -> int:
        return max((each.variables for each in self.own_systems.get(system, ())), default=1)

    def _readings(self, checkpoint: Checkpoint, system: str) -> Iterator[StudyRun]:
        """Give a run, with no seed yet, for each number of digits and each format. The first has the plain names."""
        settings, formats = self._settings, self._settings.formats_of(checkpoint)
        all_digits = settings.all_digits_of(system)
        if self.has_symbols(system):  # which are written alike at any number of digits
            all_digits = all_digits[:1]
        controls = {name: entry.control for name, entry in settings.own_systems.items() if entry.control}
        # auto picks a built-in format, which may be listed too
        auto_may_repeat = bool(formats.keys() - {"auto", *settings.prompt_formats})
        for digits, name in product(all_digits, formats):
            further_digits = digits != all_digits[0] and system not in settings.swept_systems
            further_format = name != next(iter(formats))
            is_named = name in settings.prompt_formats or (name == "auto" and auto_may_repeat)
            yield StudyRun(
                model=checkpoint.name,
                system=system,
                seed=0,
                states=settings.states_of(system),
                digits=digits,
                refinement="",
                tolerance=None,
                variant=further_digits or further_format,
                format_name=name if is_named else "",
                control=controls.get(system) or (system if system in controls.values() else ""),
                stem=system,
                draw="",
                series_mark=f"-{digits}digits" if further_digits else "",
                reading_mark=f"-as-{name}" if further_format else "",
                prompt_format=formats[name],
                leads_sweep=bool(checkpoint.sweep) and checkpoint is settings.sweeps[str(checkpoint.sweep)][0],
                **self._checkpoints.place_in_sweep(checkpoint),
                **self._checkpoints.ablation(checkpoint, system),
            )

    def _of_reading(self, reading: StudyRun) -> Iterator[StudyRun]:
        if reading.system in SYSTEMS:
            return self._of_built_in(reading)
        return self._of_flow(reading) if reading.system in self._flows else self._of_own(reading)

    def _seeds(self, run: StudyRun, **simulation: Any) -> Iterator[StudyRun]:
        """Give the run with each seed, and with the settings of its series."""
        for seed in self._settings.seeds:
            shape = {"system": run.system, "seed": seed, "states": run.states, "digits": run.digits}
            yield replace(run, seed=seed, draw=f"-seed{seed}", simulation=shape | simulation)

    def _at_value(self, run: StudyRun, parameter: str, value: float) -> StudyRun:
        """Make the run one of a sweep of its system's parameter."""
        stem = f"{run.stem}-{parameter}{value}"
        if len(self._settings.all_digits_of(run.system)) > 1 and not run.n_states:
            stem += f"-{run.digits}digits"
        return replace(run, swept=parameter, swept_value=value, stem=stem)

    def _of_built_in(self, reading: StudyRun) -> Iterator[StudyRun]:
        system, swept = reading.system, self._settings.swept.get(reading.system)
        for parameters, other_size in self._parameters(reading):
            run = replace(reading, other_size=other_size, parameters=parameters)
            if n_states := parameters.get("n_states"):
                run = replace(run, n_states=n_states, digits=chain_digits(n_states), stem=f"{system}{n_states}")
            if swept:
                run = self._at_value(run, swept.parameter, parameters[swept.parameter])
            fixed = {name: value for name, value in parameters.items() if name != run.swept}
            for seeded in self._seeds(replace(run, departs=departure(system, fixed)), parameters=parameters):
                yield seeded
                if system in self._settings.past_scaling and not run.variant:
                    simulation = seeded.simulation | {"scaling": "past"}
                    yield replace(seeded, scaling="past", variant=True, series_mark="-past", simulation=simulation)

    def _parameters(self, run: StudyRun) -> Iterator[tuple[dict[str, Any], bool]]:
        """Give each set of the system's parameters, and whether it is a chain of another size than the main one."""
        settings = self._settings
        for system in settings.variants(run.system):
            yield asdict(system), False
        if run.system == "markov" and not (run.sweep or run.variant or run.system in settings.swept):
            main = asdict(settings.system(run.system))
            for size in sorted(set(settings.markov_sizes) - {main["n_states"]}):
                yield main | {"n_states": size}, True

    def _of_flow(self, reading: StudyRun) -> Iterator[StudyRun]:
        name, settings = reading.system, self._settings
        is_alike = name.lower() in (*SYSTEMS, *settings.own_systems)  # some disks cannot tell Lorenz from lorenz
        run = replace(reading, stem=f"{name}-dysts" if is_alike else name, title=name, deterministic=True)
        horizon = max(HORIZON, run.states)
        return self._seeds(run, flow=self._flows[name], points_per_period=settings.points_per_period, horizon=horizon)

    def _of_own(self, reading: StudyRun) -> Iterator[StudyRun]:
        """Give the runs of a user's system. Outside a sweep, several variables are also read one at a time."""
        entry = self._settings.own_systems[reading.system]
        for inspected in self.own_systems[reading.system]:
            joint = list(self._of_inspected(reading, inspected))
            yield from joint
            if inspected.variables > 1 and not entry.sweep:
                yield from (replace(run, view="alone", reading_mark=f"{run.reading_mark}-alone") for run in joint)

    def _of_inspected(self, reading: StudyRun, inspected: Inspected) -> Iterator[StudyRun]:
        name, entry = reading.system, self._settings.own_systems[reading.system]
        run = replace(
            reading,
            stem=f"{name}-own" if re.fullmatch(r"markov\d+", name) else name,
            digits=chain_digits(inspected.symbols) if inspected.symbols else reading.digits,
            n_states=inspected.symbols,
            variables=inspected.variables,
            title=inspected.title,
            deterministic=inspected.deterministic,
            users_code=inspected.users_code,
            bayes_code=inspected.bayes_code,
        )
        for parameter in entry.sweep:
            run = self._at_value(run, parameter, inspected.parameters[parameter])
        definition = inspected.users_code.version
        for seeded in self._seeds(run, definition=definition, parameters=inspected.parameters, horizon=entry.horizon):
            yield replace(seeded, simulation=seeded.simulation | {"trajectory": inspected.trajectory(seeded.seed)})

    def _replays(self, ours: StudyRun, published: list[StudyRun]) -> Iterator[StudyRun]:
        """Have our checkpoint read the authors' series of its system."""
        options = self._config.published_options
        theirs = [run for run in published if run.model == REPLAYED and run.system == ours.system and run.is_compared]
        for run in theirs[: options.replay_series]:
            states = min(run.states, options.replay_states or run.states)
            yield replace(
                run,
                model=ours.model,
                states=states,
                replayed=True,
                series_mark="-replay",
                prompt_format=ours.prompt_format,
                simulation=run.simulation | {"states": states},
            )


def _flow(name: str) -> dict[str, Any]:
    try:
        return describe_flow(name)
    except InputError as error:
        raise InputError(f"dynamics.dysts: {error}") from error


def _require_format(run: StudyRun) -> None:
    try:
        format_of("paper" if run.prompt_format == "auto" else run.prompt_format).require(run.n_states)
    except InputError as error:
        raise InputError(f"dynamics.prompt_format, for {run.system}: {error}") from error
