"""What each setting may be. The defaults are in ``config/defaults.yaml``."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    create_model,
    model_validator,
)

from icldyn.analysis.catalogue import STUDIES, catalogue
from icldyn.config.data_files import DataFile
from icldyn.config.fields import (
    SNAKEMAKE_MARKS,
    Count,
    Digits,
    OneOrMore,
    Paths,
    PathText,
    Positive,
    Removable,
    Section,
    Seeds,
    Selection,
    States,
    Whole,
    not_boolean,
)
from icldyn.config.figure_style import FigureStyle
from icldyn.config.sweeps import default_name, expand, safe_name, take_swept
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import FORMATS, PromptFormat, stored
from icldyn.dynamics.serialisation import MOST_SYMBOLS
from icldyn.dynamics.systems import SYSTEMS, System, is_chain
from icldyn.forecasters.registry import baselines
from icldyn.llm.ablation import Ablation
from icldyn.ode.equations import EQUATIONS
from icldyn.ode.hidden.families import FAMILIES
from icldyn.ode.recipe import HiddenTraining, Training


def _named(kind: str, fixed: Iterable[str], *sections: str) -> AfterValidator:
    """One of the fixed names, or of those that the user defines in these sections."""

    def check(name: str, info: ValidationInfo) -> str:
        names = [*fixed, *(defined for section in sections for defined in (info.context or {}).get(section, ()))]
        if name not in names:
            raise ValueError(f"no such {kind}; choose from {', '.join(names)}")
        return name

    return AfterValidator(check)


def _from_text(key: str) -> BeforeValidator:
    """A section may be given as the text of its main key alone."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


NOISY = [name for name, kind in SYSTEMS.items() if not (kind.deterministic or is_chain(name))]
SystemName = Annotated[str, _named("system", SYSTEMS, "own_systems", "dysts")]
FormatName = Annotated[str, _named("prompt format", ["auto", *FORMATS], "prompt_formats")]
SystemsAndData = Selection[Annotated[str, _named("system", SYSTEMS, "own_systems", "dysts", "data")]]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
OwnName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


def _section(name: str, defaults: dict[str, Any]) -> Any:
    """A section with one entry per dataclass, validated as that dataclass."""
    fields: dict[str, Any] = {key: (type(value), value) for key, value in defaults.items()}
    return create_model(name, __base__=Section, **fields)


Parameters: Any = _section("Parameters", {name: system() for name, system in SYSTEMS.items()})
FigureSettings: Any = _section("FigureSettings", {name: product.settings for name, (_, product) in catalogue().items()})


def _ablation(given: Any) -> Any:
    ablation = Ablation.parse(given)
    return ablation.setting() if ablation.count else None


class Checkpoint(Section):
    id: Annotated[PathText, Field(min_length=1)]
    revision: str | None = None
    name: Name
    systems: SystemsAndData | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    billions: Positive | None = None
    tokenizer: Annotated[PathText, Field(min_length=1)] | None = None
    prompt_format: FormatName | None = None
    trust_remote_code: bool = False
    ablate: Annotated[JsonValue, BeforeValidator(_ablation)] = None
    sweep: Name | None = None
    step: Annotated[Whole, Field(ge=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_from_id(cls, values: Any) -> Any:
        values = {"id": values} if isinstance(values, str) else values
        if isinstance(values, dict) and not values.get("name"):
            return values | {"name": default_name(safe_name(str(values.get("id", "model"))) or "model", values)}
        return values

    def reads(self, name: str) -> bool:
        """Whether it is run on this system or data file."""
        return self.systems is None or name in self.systems


SweptValues = Annotated[Selection[Annotated[int | float, BeforeValidator(not_boolean)]], Field(min_length=1)]


class OwnSystem(Section):
    file: PathText
    parameters: dict[str, JsonValue] = {}
    sweep: Annotated[dict[str, SweptValues], Field(max_length=1)] = {}  # one parameter, and its values
    horizon: States = 1000
    control: SystemName | None = None  # the system that this one alters up to halfway

    def variants(self) -> list[Self]:
        """At each value of its sweep, or else as it is."""
        changes = [{name: value} for name, values in self.sweep.items() for value in values]
        return [self.model_copy(update={"parameters": self.parameters | change}) for change in changes or [{}]]


def _file_or_id(value: Any) -> Any:
    return {"file" if value.endswith(".py") else "id": value} if isinstance(value, str) else value


class AddedForecaster(Section):
    """A user's file, or a time-series model."""

    file: PathText | None = None
    id: Annotated[PathText, Field(min_length=1)] | None = None
    revision: str | None = None
    systems: SystemsAndData | None = None
    published: bool = True

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.id is None) or (self.file and self.revision):
            raise ValueError("give either a file, or a model's id and revision")
        return self


class Horizon(Section):
    systems: Selection[SystemName]
    steps: Annotated[Whole, Field(ge=1, le=1000)]
    paths: Paths
    origins: Annotated[Whole, Field(ge=1, le=100)]


class Swept(Section):
    parameter: str
    values: SweptValues


class NeuralBaseline(Section):
    per_decade: Count
    steps: Count
    patience: Count


class Baselines(Section):
    ngram_prior: Positive
    neural_systems: Selection[
        Annotated[
            str, _named("continuous system", [name for name in SYSTEMS if not is_chain(name)], "own_systems", "dysts")
        ]
    ]
    neural: NeuralBaseline
    authors_network: bool
    authors_starts: Count


def _is_a_format(entry: dict[str, Any]) -> dict[str, Any]:
    if unknown := entry.keys() - (known := asdict(PromptFormat())):
        raise ValueError(f"{min(unknown)} is an unknown key; the keys here are {', '.join(known)}")
    PromptFormat(**entry)
    return entry


class Dynamics(Section):
    checkpoints: Annotated[list[Checkpoint], BeforeValidator(expand)]
    systems: Selection[SystemName]
    own_systems: dict[OwnName, Annotated[OwnSystem, _from_text("file")]]
    data: dict[OwnName, Annotated[DataFile, _from_text("file")]]
    dysts: Selection[Annotated[str, Field(pattern=r"^[A-Za-z]\w{0,39}$")]]
    points_per_period: Annotated[Positive, Field(ge=1, le=1000)]
    parameters: Parameters
    swept: dict[str, Swept] = {}  # the lists among the parameters
    markov_sizes: Selection[Annotated[Whole, Field(ge=2, le=MOST_SYMBOLS)]]
    seeds: Seeds
    states: States
    system_states: Annotated[dict[SystemName, States], Removable]
    digits: OneOrMore[Digits]
    system_digits: Annotated[dict[SystemName, OneOrMore[Digits]], Removable]
    prompt_formats: dict[OwnName, Annotated[dict[str, JsonValue], AfterValidator(_is_a_format)]]
    prompt_format: OneOrMore[FormatName]
    past_scaling: Selection[Annotated[str, _named("noisy system of values", NOISY)]]
    refinement: Literal["mass", "neighbour"]
    tolerance: Annotated[float, Field(ge=0, lt=1)]
    fully_refined: Selection[SystemName]
    full_every: Count | None
    temperature: Positive
    temperature_form: TemperatureForm
    baselines: Baselines
    forecasters: Annotated[dict[Name, Annotated[AddedForecaster, BeforeValidator(_file_or_id)]], Removable]
    ahead: Horizon

    @model_validator(mode="before")
    @classmethod
    def _lists_are_sweeps(cls, values: Any) -> Any:
        return take_swept(values)

    def system(self, name: str) -> System:
        return getattr(self.parameters, name)

    def states_of(self, system: str) -> int:
        return self.system_states.get(system, self.states)

    def variants(self, name: str) -> list[System]:
        """A built-in system at each value of its sweep, or else as it is."""
        if not (swept := self.swept.get(name)):
            return [self.system(name)]
        each = ({name: asdict(self.system(name)) | {swept.parameter: value}} for value in swept.values)
        try:
            return [getattr(Parameters.model_validate(parameters), name) for parameters in each]
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"parameters.{name}.{swept.parameter}: {problem}") from None

    def all_digits_of(self, system: str) -> list[int]:
        return [1] if is_chain(system) else self.system_digits.get(system, self.digits)

    def digits_of(self, system: str) -> int:
        return self.all_digits_of(system)[0]

    def formats_of(self, checkpoint: Checkpoint) -> dict[str, Any]:
        """By name, as keys have them."""
        names = [checkpoint.prompt_format] if checkpoint.prompt_format else self.prompt_format
        return {name: stored(self.prompt_formats.get(name, name)) for name in names}

    def first_format(self, checkpoint: Checkpoint) -> Any:
        return next(iter(self.formats_of(checkpoint).values()))

    def systems_of(self, checkpoint: Checkpoint) -> list[str]:
        return list(filter(checkpoint.reads, self.all_systems))

    @property
    def all_systems(self) -> list[str]:
        return [*(name for name in SYSTEMS if name in self.systems), *sorted(self.own_systems), *self.dysts]

    @property
    def swept_systems(self) -> set[str]:
        return {*self.swept, *(name for name, own in self.own_systems.items() if own.sweep)}

    @property
    def sweeps(self) -> dict[str, list[Checkpoint]]:
        names = dict.fromkeys(checkpoint.sweep for checkpoint in self.checkpoints if checkpoint.sweep)
        return {name: [checkpoint for checkpoint in self.checkpoints if checkpoint.sweep == name] for name in names}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [checkpoint.name.lower() for checkpoint in self.checkpoints]
        for name in names:
            if names.count(name) > 1 or name.startswith("published"):
                raise ValueError(f"the name {name} is taken; give each of checkpoints a name of its own")
        taken = [*SYSTEMS, "markov_sizes", *self.own_systems, *self.dysts, *self.data]
        if repeated := [name for name in taken if taken.count(name) > 1]:
            raise ValueError(f"the name {repeated[0]} is taken; give each system and data file a name of its own")
        if built_in := self.prompt_formats.keys() & {"auto", *FORMATS}:
            raise ValueError(f"the name {min(built_in)} is taken; give each of prompt_formats a name of its own")
        for sweep, members in self.sweeps.items():
            steps = [member.step for member in members]
            if set(steps) != {None} and len(set(steps) - {None}) < len(steps):
                raise ValueError(f"give each member of the sweep {sweep} a step of its own, or none of them a step")
            if len({member.prompt_format for member in members}) > 1:
                raise ValueError(f"the members of the sweep {sweep} must share one prompt_format")
        for name in map(str.lower, self.forecasters):
            if name in (*names, *baselines(), "model", "truth", "ahead") or name.startswith("published"):
                raise ValueError(f"the name {name} is taken; give each of forecasters a name of its own")
            names.append(name)
        return self

    @model_validator(mode="after")
    def _systems_can_be_run(self) -> Self:
        for system in (system for system in self.all_systems if system not in self.dysts):
            own, states = self.own_systems.get(system), self.states_of(system)
            if states > (horizon := own.horizon if own else min(each.horizon for each in self.variants(system))):
                raise ValueError(
                    f"states is {states} for {system}, past dynamics.{'own_systems' if own else 'parameters'}.{system}."
                    f"horizon of {horizon}. Raise the horizon too; that changes the series, and the model's context "
                    "must be able to hold it"
                )
        if unrun := set(self.past_scaling) - set(self.systems):
            raise ValueError(f"past_scaling names {min(unrun)}, which is not among the systems")
        for name, control in ((name, own.control) for name, own in self.own_systems.items() if own.control):
            alike = all(of(name) == of(control) for of in (self.states_of, self.digits_of))
            further = control in self.own_systems and self.own_systems[control].control
            if not alike or further or control not in self.all_systems or {name, control} & self.swept_systems:
                raise ValueError(
                    f"the control of {name} must be another system that is run, with as many states and digits, and "
                    "no sweep or system with a control"
                )
        return self


def _parameters_of(equation: str) -> Any:
    fields: dict[str, Any] = {
        name: (Positive if name == "t_end" else float, ...) for name in EQUATIONS[equation].ranges
    }
    return create_model(equation, __base__=Section, **fields)


Linear: Any = _parameters_of("linear")
Simple: Any = _parameters_of("simple")


class Evaluation(Section):
    held_out: Annotated[Whole, Field(ge=16)]
    probes: Annotated[Whole, Field(ge=16)]
    map_points: Annotated[Whole, Field(ge=3, le=101)]
    map_base: Linear
    pair: Annotated[list[Linear], Field(min_length=1, max_length=4)]
    easy_pair: Annotated[list[Linear], Field(min_length=1, max_length=4)]
    simple_example: Simple


Depths = Annotated[Selection[Count], Field(min_length=1), AfterValidator(sorted)]


class EquationRecipe(Section):
    depths: Depths
    training: Training


class Recipe(Section):
    linear: EquationRecipe
    simple: EquationRecipe


class Hidden(Section):
    depths: Depths
    seeds: Seeds | None
    training: HiddenTraining


class OwnFamily(Section):
    file: PathText


class Ode(Section):
    recipe: str
    recipes: dict[Annotated[str, Field(pattern=r"^[a-z][a-z_]*$")], Recipe]
    control_recipes: Selection[str]
    hidden: Hidden
    length: Positive
    ladder: Annotated[Selection[Annotated[Whole, Field(ge=2)]], AfterValidator(sorted)]
    seeds: Seeds
    equations: Selection[Annotated[str, _named("equation", [*EQUATIONS, *FAMILIES], "own_families")]]
    own_families: dict[OwnName, Annotated[OwnFamily, _from_text("file")]]
    mixed_prompts: bool
    snapshots: Annotated[Whole, Field(ge=0, le=20)]
    checkpoint_seconds: Positive
    evaluation: Evaluation

    @property
    def families(self) -> list[str]:
        """Of hidden equations."""
        return [*(name for name in FAMILIES if name in self.equations), *sorted(self.own_families)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, name in (("recipe", self.recipe), *(("each of control_recipes", n) for n in self.control_recipes)):
            if name not in self.recipes:
                raise ValueError(f"{key} must be one of {', '.join(self.recipes)}, not {name!r}")
        if taken := self.own_families.keys() & {*EQUATIONS, *FAMILIES}:
            raise ValueError(f"the name {min(taken)} is taken; give each of own_families a name of its own")
        return self


class Hardware(Section):
    device: Literal["auto", "cpu", "cuda"]
    chunk_size: Count | None
    compile: bool


class PublishedOptions(Section):
    replay: bool
    replay_series: Count | None
    replay_states: States | None
    tree_url: str | None
    files_url: str


def _plain_to_snakemake(path: str) -> str:
    if found := re.search(SNAKEMAKE_MARKS, path):
        raise ValueError(f"Snakemake would read the {found[0]} in it as the start of a variable")
    return path


class Config(Section):
    preset: str
    outdir: Annotated[PathText, Field(min_length=1), AfterValidator(_plain_to_snakemake)]
    figures: Selection[Annotated[str, _named("figure", [*STUDIES, *catalogue()])]] | None
    on_request: list[Annotated[str, _named("figure", [*STUDIES, *catalogue()])]]
    figure_settings: FigureSettings
    figure_style: FigureStyle
    hardware: Hardware
    published: Annotated[PathText, Field(min_length=1)] | None
    published_options: PublishedOptions
    dynamics: Dynamics
    ode: Ode

    @model_validator(mode="after")
    def _replay_needs_published(self) -> Self:
        if self.published_options.replay and not self.published:
            raise ValueError("published_options.replay needs published to be set")
        return self
