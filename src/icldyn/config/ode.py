"""The settings under ``ode``: the second study, in which a GPT-2 is trained to solve ODEs in context."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, create_model, model_validator

from icldyn.config.fields import (
    Count,
    CustomName,
    DistinctList,
    FilePath,
    FileShorthand,
    Positive,
    Section,
    Seeds,
    WholeNumber,
    known_name,
)
from icldyn.ode.equations import EQUATIONS
from icldyn.ode.hidden.families import FAMILIES
from icldyn.ode.recipe import HiddenTraining, Training


def _parameters_section(equation: str) -> Any:
    """Make a section class with a required number for each parameter of one of the paper's equations."""
    fields: dict[str, Any] = {}
    for name in EQUATIONS[equation].ranges:
        fields[name] = (Positive if name == "t_end" else float, ...)
    return create_model(equation, __base__=Section, **fields)


LinearParameters: Any = _parameters_section("linear")
SimpleParameters: Any = _parameters_section("simple")
Depths = Annotated[DistinctList[Count], Field(min_length=1), AfterValidator(sorted)]  # each model's number of layers
EquationName = Annotated[str, known_name("equation", [*EQUATIONS, *FAMILIES], "own_families")]
RecipeName = Annotated[str, Field(pattern=r"^[a-z][a-z_]*$")]


class EvaluationSettings(Section):
    """The settings under ``ode.evaluation``: the sets of equations that solvers are evaluated on."""

    held_out: Annotated[WholeNumber, Field(ge=16)]
    probes: Annotated[WholeNumber, Field(ge=16)]
    map_points: Annotated[WholeNumber, Field(ge=3, le=101)]
    map_base: LinearParameters
    pair: Annotated[list[LinearParameters], Field(min_length=1, max_length=4)]
    easy_pair: Annotated[list[LinearParameters], Field(min_length=1, max_length=4)]
    simple_example: SimpleParameters


class EquationRecipe(Section):
    """The models to train on one of the paper's equations, and how to train them."""

    depths: Depths
    training: Training


class Recipe(Section):
    """An entry of ``ode.recipes``. ``config/recipes.yaml`` explains its keys."""

    linear: EquationRecipe
    simple: EquationRecipe


class HiddenRecipe(Section):
    """The settings under ``ode.hidden``: the models to train on each family of hidden equations, and how."""

    depths: Depths
    seeds: Seeds | None
    training: HiddenTraining


class OwnFamily(Section):
    """An entry of ``ode.own_families``: a family of hidden equations that a user's Python file defines."""

    file: FilePath


class Ode(Section):
    """The settings of the second study. ``config/defaults.yaml`` has a comment on each key."""

    recipe: str
    recipes: dict[RecipeName, Recipe]
    control_recipes: DistinctList[str]
    hidden: HiddenRecipe
    length: Positive
    ladder: Annotated[DistinctList[Annotated[WholeNumber, Field(ge=2)]], AfterValidator(sorted)]
    seeds: Seeds
    equations: DistinctList[EquationName]
    own_families: dict[CustomName, Annotated[OwnFamily, FileShorthand]]
    mixed_prompts: bool
    snapshots: Annotated[WholeNumber, Field(ge=0, le=20)]
    checkpoint_seconds: Positive
    evaluation: EvaluationSettings

    @property
    def families(self) -> list[str]:
        """The names of the families of hidden equations that are trained on: the built-in ones, then the user's."""
        built_in = [name for name in FAMILIES if name in self.equations]
        return [*built_in, *sorted(self.own_families)]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        recipes = ", ".join(self.recipes)
        if self.recipe not in self.recipes:
            raise ValueError(f"recipe must be one of {recipes}, not {self.recipe!r}")
        for name in self.control_recipes:
            if name not in self.recipes:
                raise ValueError(f"each of control_recipes must be one of {recipes}, not {name!r}")
        if taken := self.own_families.keys() & {*EQUATIONS, *FAMILIES}:
            raise ValueError(f"the name {min(taken)} is taken; give each entry of own_families a name of its own")
        return self
