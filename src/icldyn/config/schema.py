"""What each setting may be. The defaults are in ``config/defaults.yaml``."""

from pathlib import PurePath
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    create_model,
    model_validator,
)

from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import PromptFormat
from icldyn.dynamics.systems import SYSTEMS, System
from icldyn.figures.catalogue import catalogue
from icldyn.ode.equations import EQUATIONS
from icldyn.ode.recipe import Training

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


def _named(kind: str, names: Any) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"no such {kind}; choose from {', '.join(names)}")
        return name

    return AfterValidator(check)


SystemName = Annotated[str, _named("system", SYSTEMS)]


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
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
    systems: Selection[SystemName] | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    billions: Positive | None = None
    prompt_format: PromptFormat | None = None
    trust_remote_code: StrictBool = False

    @model_validator(mode="before")
    @classmethod
    def _name_from_id(cls, values: Any) -> Any:
        values = {"id": values} if isinstance(values, str) else values
        if isinstance(values, dict) and not values.get("name"):
            last = PurePath(str(values.get("id", "model"))).name
            safe = "".join(c if c.isascii() and (c.isalnum() or c in "_.-") else "-" for c in last)
            return values | {"name": safe.lstrip("_.-")[:64]}
        return values


class NeuralBaseline(Section):
    per_decade: Count
    steps: Count
    patience: Count


class Baselines(Section):
    ngram_prior: Positive
    neural_systems: Selection[Annotated[str, _named("continuous system", [s for s in SYSTEMS if s != "markov"])]]
    neural: NeuralBaseline


class Dynamics(Section):
    checkpoints: list[Checkpoint]
    systems: Selection[SystemName]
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
        return 1 if system == "markov" else self.system_digits.get(system, self.digits)

    def systems_of(self, checkpoint: Checkpoint) -> list[str]:
        return [s for s in SYSTEMS if s in self.systems and (checkpoint.systems is None or s in checkpoint.systems)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [checkpoint.name.lower() for checkpoint in self.checkpoints]
        for name in names:
            if names.count(name) > 1 or name.startswith("published"):
                raise ValueError(f"the name {name} is taken; give each of checkpoints a name of its own")
        for system in self.systems:
            if (states := self.states_of(system)) > (horizon := self.system(system).horizon):
                raise ValueError(
                    f"states is {states} for {system}, past dynamics.parameters.{system}.horizon of {horizon}. Raise "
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


class EquationRecipe(Section):
    depths: Annotated[Selection[Count], Field(min_length=1), AfterValidator(sorted)]
    training: Training


class Recipe(Section):
    linear: EquationRecipe
    simple: EquationRecipe


class Ode(Section):
    recipe: str
    recipes: dict[Annotated[str, Field(pattern=r"^[a-z][a-z_]*$")], Recipe]
    length: Positive
    seeds: Seeds
    equations: Selection[Literal["linear", "simple"]]
    mixed_prompts: bool
    snapshots: Annotated[Whole, Field(ge=0, le=20)]
    checkpoint_seconds: Positive
    evaluation: Evaluation

    @model_validator(mode="after")
    def _known_recipe(self) -> Self:
        if self.recipe not in self.recipes:
            raise ValueError(f"recipe must be one of {', '.join(self.recipes)}, not {self.recipe!r}")
        return self


class Hardware(Section):
    device: Literal["auto", "cpu", "cuda"]
    chunk_size: Count | None


class PublishedOptions(Section):
    replay: bool
    replay_series: Count | None
    replay_states: States | None
    tree_url: str
    files_url: str


class Config(Section):
    preset: str
    # Snakemake would read braces in a path as a wildcard.
    outdir: Annotated[str, Field(pattern=r"^[^{}]+$")]
    figures: Selection[Annotated[str, _named("figure", ["dynamics", "ode", *catalogue()])]] | None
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
