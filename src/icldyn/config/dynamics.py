"""The settings under ``dynamics``: the first study, in which language models predict time series."""

from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from icldyn.config.data_files import DataFile
from icldyn.config.fields import (
    Count,
    CustomName,
    DigitCount,
    DistinctList,
    FileShorthand,
    ModelName,
    NullRemovesEntry,
    OneOrMore,
    PathCount,
    Positive,
    Section,
    Seeds,
    StateCount,
    WholeNumber,
)
from icldyn.config.models import BUILT_IN_FORMATS, AddedForecaster, Baselines, Checkpoint, FormatDefinition, FormatName
from icldyn.config.sweeps import expand_sweeps
from icldyn.config.systems import (
    FlowName,
    NoisySystemName,
    OwnSystem,
    Parameters,
    ParameterSweep,
    SystemName,
    extract_parameter_sweeps,
)
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import stored
from icldyn.dynamics.serialisation import MOST_SYMBOLS
from icldyn.dynamics.systems import SYSTEMS, System, is_chain
from icldyn.forecasters.registry import baselines

AUTHORS_PREFIX = "published"  # the names of the authors' models start with it


class LookAhead(Section):
    """The settings under ``dynamics.ahead``, for predictions of several steps."""

    systems: DistinctList[SystemName]
    steps: Annotated[WholeNumber, Field(ge=1, le=1000)]
    paths: PathCount
    origins: Annotated[WholeNumber, Field(ge=1, le=100)]  # the number of places in each series to predict from


class Dynamics(Section):
    """The settings of the first study. ``config/defaults.yaml`` has a comment on each key."""

    checkpoints: Annotated[list[Checkpoint], BeforeValidator(expand_sweeps)]
    systems: DistinctList[SystemName]
    own_systems: dict[CustomName, Annotated[OwnSystem, FileShorthand]]
    data: dict[CustomName, Annotated[DataFile, FileShorthand]]
    dysts: DistinctList[FlowName]
    points_per_period: Annotated[Positive, Field(ge=1, le=1000)]
    parameters: Parameters
    swept: dict[str, ParameterSweep] = {}  # by system; filled in from the lists in `parameters`
    markov_sizes: DistinctList[Annotated[WholeNumber, Field(ge=2, le=MOST_SYMBOLS)]]
    seeds: Seeds
    states: StateCount
    system_states: Annotated[dict[SystemName, StateCount], NullRemovesEntry]
    digits: OneOrMore[DigitCount]
    system_digits: Annotated[dict[SystemName, OneOrMore[DigitCount]], NullRemovesEntry]
    prompt_formats: dict[CustomName, FormatDefinition]
    prompt_format: OneOrMore[FormatName]
    past_scaling: DistinctList[NoisySystemName]
    refinement: Literal["mass", "neighbour"]
    tolerance: Annotated[float, Field(ge=0, lt=1)]
    fully_refined: DistinctList[SystemName]
    full_every: Count | None
    temperature: Positive
    temperature_form: TemperatureForm
    baselines: Baselines
    forecasters: Annotated[dict[ModelName, AddedForecaster], NullRemovesEntry]
    ahead: LookAhead

    @property
    def all_systems(self) -> list[str]:
        """The names of the systems that are run: the built-in ones, then the user's, then the flows of dysts."""
        built_in = [name for name in SYSTEMS if name in self.systems]
        return [*built_in, *sorted(self.own_systems), *self.dysts]

    @property
    def swept_systems(self) -> set[str]:
        """The names of the systems that have a swept parameter."""
        return {*self.swept, *(name for name, system in self.own_systems.items() if system.sweep)}

    @property
    def sweeps(self) -> dict[str, list[Checkpoint]]:
        """The members of each sweep of checkpoints, by the sweep's name."""
        sweeps: dict[str, list[Checkpoint]] = {}
        for checkpoint in self.checkpoints:
            if checkpoint.sweep:
                sweeps.setdefault(checkpoint.sweep, []).append(checkpoint)
        return sweeps

    def system(self, name: str) -> System:
        """Return a built-in system with its configured parameters. A swept parameter has its first value."""
        return getattr(self.parameters, name)

    def variants(self, name: str) -> list[System]:
        """List a built-in system at each value of its swept parameter. With no sweep, list the system alone."""
        if name not in self.swept:
            return [self.system(name)]
        sweep = self.swept[name]
        variants = []
        for value in sweep.values:
            parameters = asdict(self.system(name)) | {sweep.parameter: value}
            try:
                variants.append(getattr(Parameters.model_validate({name: parameters}), name))
            except ValidationError as error:
                problem = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ValueError(f"parameters.{name}.{sweep.parameter}: {problem}") from None
        return variants

    def states_of(self, system: str) -> int:
        """Return the length of a system's series."""
        return self.system_states.get(system, self.states)

    def all_digits_of(self, system: str) -> list[int]:
        """List each number of digits with which a system's values are written. The main one comes first."""
        return [1] if is_chain(system) else self.system_digits.get(system, self.digits)

    def digits_of(self, system: str) -> int:
        """Return the main number of digits of a system."""
        return self.all_digits_of(system)[0]

    def formats_of(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """Map the name of each prompt format that a checkpoint reads to the form in which settings store the format."""
        names = [checkpoint.prompt_format] if checkpoint.prompt_format else self.prompt_format
        return {name: stored(self.prompt_formats.get(name, name)) for name in names}

    def first_format(self, checkpoint: Checkpoint) -> Any:
        """Return a checkpoint's main prompt format, in the form in which settings store it."""
        return next(iter(self.formats_of(checkpoint).values()))

    def systems_of(self, checkpoint: Checkpoint) -> list[str]:
        """List the systems that a checkpoint is run on."""
        return [system for system in self.all_systems if checkpoint.reads(system)]

    @model_validator(mode="before")
    @classmethod
    def _extract_sweeps(cls, settings: Any) -> Any:
        return extract_parameter_sweeps(settings)

    @model_validator(mode="after")
    def _check_keys_against_each_other(self) -> Self:
        self._check_model_names()
        self._check_custom_names()
        self._check_checkpoint_sweeps()
        self._check_horizons()
        self._check_past_scaling()
        self._check_controls()
        return self

    def _check_model_names(self) -> None:
        """Refuse two models of one name. The names become folders, and some file systems ignore case."""
        checkpoints = [checkpoint.name.lower() for checkpoint in self.checkpoints]
        advice = f"a name of its own, which does not start with {AUTHORS_PREFIX}"
        for name in checkpoints:
            if checkpoints.count(name) > 1 or name.startswith(AUTHORS_PREFIX):
                raise ValueError(f"the name {name} is taken; give each checkpoint {advice}")
        taken = {*checkpoints, *baselines(), "model", "truth", "ahead"}  # results use the last three beside forecasters
        for name in map(str.lower, self.forecasters):
            if name in taken or name.startswith(AUTHORS_PREFIX):
                raise ValueError(f"the name {name} is taken; give each forecaster {advice}")
            taken.add(name)

    def _check_custom_names(self) -> None:
        """Refuse a user's system, data file or prompt format that has the name of another."""
        names = [*SYSTEMS, "markov_sizes", *self.own_systems, *self.dysts, *self.data]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the name {repeated[0]} is taken; give each system and data file a name of its own")
        if taken := self.prompt_formats.keys() & BUILT_IN_FORMATS:
            raise ValueError(f"the name {min(taken)} is taken; give each entry of prompt_formats a name of its own")

    def _check_checkpoint_sweeps(self) -> None:
        for sweep, members in self.sweeps.items():
            steps = {member.step for member in members if member.step is not None}
            if steps and len(steps) < len(members):
                raise ValueError(f"give each member of the sweep {sweep} a step of its own, or none of them a step")
            if len({member.prompt_format for member in members}) > 1:
                raise ValueError(f"the members of the sweep {sweep} must share one prompt_format")

    def _check_horizons(self) -> None:
        """Refuse a series that is longer than its system's horizon, which is the number of states simulated."""
        for system in self.all_systems:
            if system in self.dysts:  # a flow's horizon grows with its series
                continue
            if system in self.own_systems:
                section, horizon = "own_systems", self.own_systems[system].horizon
            else:
                section, horizon = "parameters", min(variant.horizon for variant in self.variants(system))
            states = self.states_of(system)
            if states > horizon:
                raise ValueError(
                    f"states is {states} for {system}, past dynamics.{section}.{system}.horizon of {horizon}. Raise "
                    "the horizon too. That changes the series, and the model's context must be able to hold it"
                )

    def _check_past_scaling(self) -> None:
        if not_run := set(self.past_scaling) - set(self.systems):
            raise ValueError(f"past_scaling names {min(not_run)}, which is not among the systems; add it to systems")

    def _check_controls(self) -> None:
        """Refuse a control whose series could not be paired with those of the system that names it."""
        for name, system in self.own_systems.items():
            control = system.control
            if not control:
                continue
            same_states = self.states_of(name) == self.states_of(control)
            same_digits = self.digits_of(name) == self.digits_of(control)
            has_own_control = control in self.own_systems and bool(self.own_systems[control].control)
            is_swept = name in self.swept_systems or control in self.swept_systems
            if control not in self.all_systems or not same_states or not same_digits or has_own_control or is_swept:
                raise ValueError(
                    f"the control of {name} must be another system that is run, with the same numbers of states and "
                    "digits. The control cannot have a control itself, and neither system can have a sweep"
                )
