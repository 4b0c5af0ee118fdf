"""What each setting may be. The defaults are in ``config/defaults.yaml``."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationInfo,
    create_model,
    model_validator,
)

from icldyn.analysis.catalogue import STUDIES, catalogue
from icldyn.config.sweeps import expand, safe_name
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import PromptFormat
from icldyn.dynamics.systems import SYSTEMS, System, is_chain
from icldyn.ode.equations import EQUATIONS
from icldyn.ode.hidden.families import FAMILIES
from icldyn.ode.recipe import HiddenTraining, Training

T = TypeVar("T")


def _distinct(values: list[T]) -> list[T]:
    if repeated := [value for value in values if values.count(value) > 1]:
        raise ValueError(f"{repeated[0]} is listed twice")
    return values


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Count = Annotated[Whole, Field(ge=1)]
Positive = Annotated[float, BeforeValidator(_not_boolean), Field(gt=0)]
Digits = Annotated[Whole, Field(ge=1, le=4)]
States = Annotated[Whole, Field(ge=5)]
Selection = Annotated[list[T], AfterValidator(_distinct)]
Seeds = Annotated[Selection[Annotated[Whole, Field(ge=0)]], Field(min_length=1), AfterValidator(sorted)]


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


SystemName = Annotated[str, _named("system", SYSTEMS, "own_systems")]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
OwnName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def _section(name: str, defaults: dict[str, Any]) -> Any:
    """A section with one entry per dataclass, validated as that dataclass."""
    fields: dict[str, Any] = {key: (type(value), value) for key, value in defaults.items()}
    return create_model(name, __base__=Section, **fields)


Parameters: Any = _section("Parameters", {name: system() for name, system in SYSTEMS.items()})
FigureSettings: Any = _section("FigureSettings", {name: product.settings for name, (_, product) in catalogue().items()})


class Checkpoint(Section):
    id: Annotated[str, Field(min_length=1)]
    revision: str | None = None
    name: Name
    systems: Selection[Annotated[str, _named("system", SYSTEMS, "own_systems", "data")]] | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    billions: Positive | None = None
    prompt_format: PromptFormat | None = None
    trust_remote_code: bool = False
    sweep: Name | None = None
    step: Annotated[Whole, Field(ge=0)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_from_id(cls, values: Any) -> Any:
        values = {"id": values} if isinstance(values, str) else values
        if isinstance(values, dict) and not values.get("name"):
            return values | {"name": safe_name(str(values.get("id", "model"))) or "model"}
        return values

    def reads(self, name: str) -> bool:
        """Whether it is run on this system or data file."""
        return self.systems is None or name in self.systems


class OwnSystem(Section):
    file: str
    parameters: dict[str, JsonValue] = {}
    horizon: States = 1000


def _conditions(value: Any) -> Any:
    """``shop=north``, or a list of such, stands for a mapping."""
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list):
        return value
    if not all(isinstance(text, str) and "=" in text for text in texts):
        raise ValueError("must be a column and its text, such as shop=north")
    pairs = [text.split("=", 1) for text in texts]
    _distinct([name for name, _ in pairs])
    return dict(pairs)


class DataFile(Section):
    file: str
    column: str | None = None
    time: str | None = None
    where: Annotated[dict[str, str], BeforeValidator(_conditions)] = {}
    last: Count | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[str] = []
    blank_lines: Literal["skip", "missing"] | None = None
    digits: Digits | None = None
    window: Count | None = None
    context: Annotated[Whole, Field(ge=4)] = 1000


class NeuralBaseline(Section):
    per_decade: Count
    steps: Count
    patience: Count


class Baselines(Section):
    ngram_prior: Positive
    neural_systems: Selection[
        Annotated[str, _named("continuous system", [name for name in SYSTEMS if not is_chain(name)], "own_systems")]
    ]
    neural: NeuralBaseline
    authors_network: bool


class Dynamics(Section):
    checkpoints: Annotated[list[Checkpoint], BeforeValidator(expand)]
    systems: Selection[SystemName]
    own_systems: dict[OwnName, Annotated[OwnSystem, _from_text("file")]]
    data: dict[OwnName, Annotated[DataFile, _from_text("file")]]
    parameters: Parameters
    markov_sizes: Selection[Annotated[Whole, Field(ge=2, le=10)]]
    seeds: Seeds
    states: States
    system_states: dict[SystemName, States]
    digits: Digits
    system_digits: dict[SystemName, Digits]
    prompt_format: PromptFormat
    refinement: Literal["mass", "neighbour"]
    tolerance: Annotated[float, Field(ge=0, lt=1)]
    full_every: Count | None
    temperature: Positive
    temperature_form: TemperatureForm
    baselines: Baselines

    def system(self, name: str) -> System:
        return getattr(self.parameters, name)

    def states_of(self, system: str) -> int:
        return self.system_states.get(system, self.states)

    def digits_of(self, system: str) -> int:
        return 1 if is_chain(system) else self.system_digits.get(system, self.digits)

    def systems_of(self, checkpoint: Checkpoint) -> list[str]:
        return list(filter(checkpoint.reads, self.all_systems))

    @property
    def all_systems(self) -> list[str]:
        return [*(name for name in SYSTEMS if name in self.systems), *sorted(self.own_systems)]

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
        taken = [*SYSTEMS, "markov_sizes", *self.own_systems, *self.data]
        if repeated := [name for name in taken if taken.count(name) > 1]:
            raise ValueError(f"the name {repeated[0]} is taken; give each system and data file a name of its own")
        for sweep, members in self.sweeps.items():
            steps = [member.step for member in members]
            if set(steps) != {None} and len(set(steps) - {None}) < len(steps):
                raise ValueError(f"give each member of the sweep {sweep} a step of its own, or none of them a step")
            if len({member.prompt_format for member in members}) > 1:
                raise ValueError(f"the members of the sweep {sweep} must share one prompt_format")
        for system in self.all_systems:
            section = "own_systems" if system in self.own_systems else "parameters"
            if (states := self.states_of(system)) > (
                horizon := (self.own_systems.get(system) or self.system(system)).horizon
            ):
                raise ValueError(
                    f"states is {states} for {system}, past dynamics.{section}.{system}.horizon of {horizon}. Raise "
                    "the horizon too; that changes the series, and the model's context must be able to hold it"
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


class OwnEquation(Section):
    file: str


class Ode(Section):
    recipe: str
    recipes: dict[Annotated[str, Field(pattern=r"^[a-z][a-z_]*$")], Recipe]
    control_recipes: Selection[str]
    hidden: Hidden
    length: Positive
    seeds: Seeds
    equations: Selection[Annotated[str, _named("equation", [*EQUATIONS, *FAMILIES], "own_equations")]]
    own_equations: dict[OwnName, Annotated[OwnEquation, _from_text("file")]]
    mixed_prompts: bool
    snapshots: Annotated[Whole, Field(ge=0, le=20)]
    checkpoint_seconds: Positive
    evaluation: Evaluation

    @property
    def families(self) -> list[str]:
        """Of hidden equations."""
        return [*(name for name in FAMILIES if name in self.equations), *sorted(self.own_equations)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key, name in (("recipe", self.recipe), *(("each of control_recipes", n) for n in self.control_recipes)):
            if name not in self.recipes:
                raise ValueError(f"{key} must be one of {', '.join(self.recipes)}, not {name!r}")
        if taken := self.own_equations.keys() & {*EQUATIONS, *FAMILIES}:
            raise ValueError(f"the name {min(taken)} is taken; give each of own_equations a name of its own")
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


class Config(Section):
    preset: str
    # Snakemake would read braces in a path as a wildcard.
    outdir: Annotated[str, Field(pattern=r"^[^{}]+$")]
    figures: Selection[Annotated[str, _named("figure", [*STUDIES, *catalogue()])]] | None
    figure_settings: FigureSettings
    hardware: Hardware
    published: Annotated[str, Field(min_length=1)] | None
    published_options: PublishedOptions
    dynamics: Dynamics
    ode: Ode

    @model_validator(mode="after")
    def _replay_needs_published(self) -> Self:
        if self.published_options.replay and not self.published:
            raise ValueError("published_options.replay needs published to be set")
        return self
