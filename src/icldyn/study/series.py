"""Which series each checkpoint reads, and in which setups: the rows of the table of runs, before they have files.

A run is built up in steps. It starts as a *template*, which has a checkpoint, a system, digits and a prompt format.
The template is then copied for each set of the system's parameters, and for each seed.
"""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from icldyn.config.models import Checkpoint
from icldyn.config.schema import Config
from icldyn.dynamics.flows import HORIZON, describe_flow
from icldyn.dynamics.prompts import format_of
from icldyn.dynamics.serialisation import chain_digits
from icldyn.dynamics.systems import SYSTEMS, is_chain
from icldyn.errors import InputError
from icldyn.study.checkpoints import Checkpoints
from icldyn.study.departures import departure
from icldyn.study.own_systems import SystemInfo, inspect_systems
from icldyn.study.runs import StudyRun

REPLAYED_MODEL = "published-llama2-13b"  # a replay has our checkpoints read the series that this model read


class SeriesTable:
    """Lists the runs on the built-in systems, the flows of dysts and the user's systems.

    Making this object tries out the user's files. ``own_systems`` has what that showed, for each swept value.
    """

    def __init__(self, config: Config, checkpoints: Checkpoints) -> None:
        self._settings = config.dynamics
        self._published_options = config.published_options
        self._checkpoints = checkpoints
        systems_in_use = {
            name: system
            for name, system in self._settings.own_systems.items()
            if any(checkpoint.reads(name) for checkpoint in self._settings.checkpoints)
        }
        self.own_systems = inspect_systems(systems_in_use)
        self._flows = {name: _describe_flow(name) for name in self._settings.dysts}
        self._controls = {name: system.control for name, system in self._settings.own_systems.items() if system.control}
        for name, control in self._controls.items():
            if not (self._has_one_continuous_variable(name) and self._has_one_continuous_variable(control)):
                raise InputError(
                    f"dynamics.own_systems.{name}: it and its control must be of one variable on a scale, with no "
                    "symbols"
                )

    def has_symbols(self, system: str) -> bool:
        """Say whether a system's states are symbols, as a Markov chain's are, and not values on a scale."""
        return is_chain(system) or any(info.symbols for info in self.own_systems.get(system, ()))

    def _has_one_continuous_variable(self, system: str) -> bool:
        has_several = any(info.variables > 1 for info in self.own_systems.get(system, ()))
        return not has_several and not self.has_symbols(system)

    def runs(self, published: list[StudyRun]) -> Iterator[StudyRun]:
        """List every checkpoint's runs, system by system. ``published`` are the authors' runs, for a replay."""
        for checkpoint in self._settings.checkpoints:
            for system in self._settings.systems_of(checkpoint):
                templates = list(self._templates(checkpoint, system))
                for template in templates:
                    for run in self._runs_of(template):
                        _require_format(run)
                        yield run
                if self._published_options.replay and templates[0].is_main_run:
                    yield from self._replays(templates[0], published)

    def _templates(self, checkpoint: Checkpoint, system: str) -> Iterator[StudyRun]:
        """List a template for each number of digits and each prompt format. The first is the main setup."""
        settings = self._settings
        formats = settings.formats_of(checkpoint)
        main_format = next(iter(formats))
        all_digits = settings.all_digits_of(system)
        if self.has_symbols(system):  # which are written alike at any number of digits
            all_digits = all_digits[:1]
        # A run is normally known by the built-in format that it read. A user's format goes by the user's name for it.
        # So does auto, if a built-in format is listed too, since auto might pick that same format.
        named_formats = set(settings.prompt_formats)
        if formats.keys() - {"auto", *named_formats}:
            named_formats.add("auto")

        for digits, format_name in product(all_digits, formats):
            # In a sweep of a parameter, `_at_swept_value` puts the digits in the stem instead.
            has_other_digits = digits != all_digits[0] and system not in settings.swept_systems
            has_other_format = format_name != main_format
            yield StudyRun(
                model=checkpoint.name,
                system=system,
                seed=0,
                states=settings.states_of(system),
                digits=digits,
                refinement="",
                tolerance=None,
                variant=has_other_digits or has_other_format,
                format_name=format_name if format_name in named_formats else "",
                control=self._control_of(system),
                stem=system,
                seed_suffix="",
                series_suffix=f"-{digits}digits" if has_other_digits else "",
                prompt_suffix=f"-as-{format_name}" if has_other_format else "",
                prompt_format=formats[format_name],
                leads_sweep=checkpoint.sweep is not None and checkpoint is settings.sweeps[checkpoint.sweep][0],
                **self._checkpoints.sweep_fields(checkpoint),
                **self._checkpoints.ablation_fields(checkpoint, system),
            )

    def _control_of(self, system: str) -> str:
        """Name a system's control, which is the same system with the first half of its series left unaltered.

        A control names itself, and a system that has no control gets ``""``.
        """
        if system in self._controls.values():
            return system
        return self._controls.get(system, "")

    def _runs_of(self, template: StudyRun) -> Iterator[StudyRun]:
        if template.system in SYSTEMS:
            return self._built_in_runs(template)
        if template.system in self._flows:
            return self._flow_runs(template)
        return self._own_system_runs(template)

    def _with_each_seed(self, run: StudyRun, **simulation: Any) -> Iterator[StudyRun]:
        """Copy a run for each seed, and give each copy the settings of its series. ``simulation`` adds to those."""
        for seed in self._settings.seeds:
            common = {"system": run.system, "seed": seed, "states": run.states, "digits": run.digits}
            yield replace(run, seed=seed, seed_suffix=f"-seed{seed}", simulation=common | simulation)

    def _at_swept_value(self, run: StudyRun, parameter: str, value: float) -> StudyRun:
        """Mark the run as one point in a sweep of its system's parameter."""
        stem = f"{run.stem}-{parameter}{value}"
        if len(self._settings.all_digits_of(run.system)) > 1 and not run.n_states:
            stem += f"-{run.digits}digits"
        return replace(run, swept=parameter, swept_value=value, stem=stem)

    def _built_in_runs(self, template: StudyRun) -> Iterator[StudyRun]:
        system = template.system
        sweep = self._settings.swept.get(system)
        for run, parameters in self._with_each_parameter_set(template):
            if n_states := parameters.get("n_states"):
                run = replace(run, n_states=n_states, digits=chain_digits(n_states), stem=f"{system}{n_states}")
            if sweep:
                run = self._at_swept_value(run, sweep.parameter, parameters[sweep.parameter])
            fixed_parameters = {name: value for name, value in parameters.items() if name != run.swept}
            run = replace(run, parameters=parameters, departs=departure(system, fixed_parameters))
            for seeded in self._with_each_seed(run, parameters=parameters):
                yield seeded
                if system in self._settings.past_scaling and not run.variant:
                    simulation = seeded.simulation | {"scaling": "past"}
                    yield replace(seeded, scaling="past", variant=True, series_suffix="-past", simulation=simulation)

    def _with_each_parameter_set(self, template: StudyRun) -> Iterator[tuple[StudyRun, dict[str, Any]]]:
        """Pair the template with each set of its built-in system's parameters, including the other Markov sizes."""
        settings = self._settings
        for variant in settings.variants(template.system):
            yield template, asdict(variant)
        if template.system == "markov" and not (template.sweep or template.variant or "markov" in settings.swept):
            main = asdict(settings.system("markov"))
            for size in sorted(set(settings.markov_sizes) - {main["n_states"]}):
                yield replace(template, other_size=True), main | {"n_states": size}

    def _flow_runs(self, template: StudyRun) -> Iterator[StudyRun]:
        name, settings = template.system, self._settings
        # Some file systems cannot tell the flow Lorenz from the system lorenz.
        name_clashes = name.lower() in (*SYSTEMS, *settings.own_systems)
        run = replace(template, stem=f"{name}-dysts" if name_clashes else name, title=name, deterministic=True)
        return self._with_each_seed(
            run, flow=self._flows[name], points_per_period=settings.points_per_period, horizon=max(HORIZON, run.states)
        )

    def _own_system_runs(self, template: StudyRun) -> Iterator[StudyRun]:
        """List the runs of a user's system. Outside a sweep, several variables are also read one at a time."""
        is_swept = bool(self._settings.own_systems[template.system].sweep)
        for info in self.own_systems[template.system]:
            joint_runs = list(self._own_variant_runs(template, info))
            yield from joint_runs
            if info.variables > 1 and not is_swept:
                for run in joint_runs:
                    yield replace(run, view="alone", prompt_suffix=f"{run.prompt_suffix}-alone")

    def _own_variant_runs(self, template: StudyRun, info: SystemInfo) -> Iterator[StudyRun]:
        """List a run for each seed of a user's system, with one set of its parameters."""
        name = template.system
        system = self._settings.own_systems[name]
        name_clashes = re.fullmatch(r"markov\d+", name)  # with the stem of a built-in chain
        run = replace(
            template,
            stem=f"{name}-own" if name_clashes else name,
            digits=chain_digits(info.symbols) if info.symbols else template.digits,
            n_states=info.symbols,
            variables=info.variables,
            title=info.title,
            deterministic=info.deterministic,
            users_code=info.users_code,
            bayes_code=info.bayes_code,
        )
        for parameter in system.sweep:  # there is at most one
            run = self._at_swept_value(run, parameter, info.parameters[parameter])
        simulation = {"definition": info.users_code.version, "parameters": info.parameters, "horizon": system.horizon}
        for seeded in self._with_each_seed(run, **simulation):
            yield replace(seeded, simulation=seeded.simulation | {"trajectory": info.trajectory_hash(seeded.seed)})

    def _replays(self, template: StudyRun, published: list[StudyRun]) -> Iterator[StudyRun]:
        """List the runs in which the template's checkpoint reads the authors' series of the template's system."""
        options = self._published_options
        originals = [
            run
            for run in published
            if run.model == REPLAYED_MODEL and run.system == template.system and run.is_main_run
        ]
        for run in originals[: options.replay_series]:
            states = min(run.states, options.replay_states) if options.replay_states else run.states
            yield replace(
                run,
                model=template.model,
                states=states,
                replayed=True,
                series_suffix="-replay",
                prompt_format=template.prompt_format,
                simulation=run.simulation | {"states": states},
            )


def _describe_flow(name: str) -> dict[str, Any]:
    try:
        return describe_flow(name)
    except InputError as error:
        raise InputError(f"dynamics.dysts: {error}") from error


def _require_format(run: StudyRun) -> None:
    """Stop if the run's prompt format cannot write its states, as when it has too few symbols for the chain."""
    try:
        format_of("paper" if run.prompt_format == "auto" else run.prompt_format).require(run.n_states)
    except InputError as error:
        raise InputError(f"dynamics.prompt_format, for {run.system}: {error}") from error
