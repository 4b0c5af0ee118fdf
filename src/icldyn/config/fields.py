"""The kinds of value that several sections of the settings share."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from icldyn.dynamics.systems import MOST_STATES

T = TypeVar("T")
MOST_SEEDS = 1000
SNAKEMAKE_MARKS = "[{}<]"  # of its wildcards and path variables


def distinct(values: list[T]) -> list[T]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{repeated[0]} is listed twice")
    return values


def not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _has_a_home(path: str) -> str:
    try:
        Path(path).expanduser()
    except RuntimeError:
        raise ValueError("it starts with the home folder of a user that does not exist") from None
    return path


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _without_nulls(entries: Any) -> Any:
    return {key: entry for key, entry in entries.items() if entry is not None} if isinstance(entries, dict) else entries


PathText = Annotated[str, AfterValidator(_has_a_home)]
Whole = Annotated[int, BeforeValidator(not_boolean)]
Count = Annotated[Whole, Field(ge=1)]
Positive = Annotated[float, BeforeValidator(not_boolean), Field(gt=0)]
Digits = Annotated[Whole, Field(ge=1, le=4)]
States = Annotated[Whole, Field(ge=5, le=MOST_STATES)]
Paths = Annotated[Whole, Field(ge=2, le=10_000)]
Selection = Annotated[list[T], AfterValidator(distinct)]
OneOrMore = Annotated[Selection[T], BeforeValidator(_as_list), Field(min_length=1)]
Removable = BeforeValidator(_without_nulls)  # of a mapping, so that null takes out an entry of the preset's
Seeds = Annotated[
    Selection[Annotated[Whole, Field(ge=0)]], Field(min_length=1, max_length=MOST_SEEDS), AfterValidator(sorted)
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
