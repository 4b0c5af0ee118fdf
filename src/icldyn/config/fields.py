"""The types of value that several sections of the settings share, and the base class of every section."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, create_model

from icldyn.dynamics.systems import MOST_STATES

T = TypeVar("T")
MOST_SEEDS = 1000
# A regular expression for the characters that Snakemake reads in a path as part of a {wildcard} or a <variable>.
SNAKEMAKE_SPECIAL_CHARACTERS = "[{}<]"


class Section(BaseModel):
    """A mapping in the settings. It refuses unknown keys and numbers that are not finite, and cannot be changed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def section_of_dataclasses(name: str, defaults: dict[str, Any]) -> Any:
    """Make a section class from dataclass instances. Each instance gives one key its type and its default."""
    fields: dict[str, Any] = {key: (type(default), default) for key, default in defaults.items()}
    return create_model(name, __base__=Section, **fields)


def known_name(noun: str, built_in: Iterable[str], *user_sections: str) -> AfterValidator:
    """Make a validator that accepts a built-in name, or a name that the user defines in one of ``user_sections``.

    ``load_config`` passes the user's names in pydantic's validation context. ``noun`` is for the error message.
    """

    def check(name: str, info: ValidationInfo) -> str:
        names = list(built_in)
        if info.context:
            for section in user_sections:
                names += info.context.get(section, ())
        if name not in names:
            raise ValueError(f"no such {noun}; choose from {', '.join(names)}")
        return name

    return AfterValidator(check)


def require_distinct(values: list[T]) -> list[T]:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"{repeated[0]} is listed twice")
    return values


def refuse_boolean(value: Any) -> Any:
    """Refuse ``true`` and ``false`` where a number is meant. Pydantic would take them as 1 and 0."""
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _require_known_home(path: str) -> str:
    """Refuse a path such as ``~name/data`` if there is no such user."""
    try:
        Path(path).expanduser()
    except RuntimeError:
        raise ValueError("the path starts with the home folder of a user that does not exist") from None
    return path


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_file_section(value: Any) -> Any:
    return {"file": value} if isinstance(value, str) else value


def _without_nulls(entries: Any) -> Any:
    if not isinstance(entries, dict):
        return entries
    return {key: entry for key, entry in entries.items() if entry is not None}


# Numbers
WholeNumber = Annotated[int, BeforeValidator(refuse_boolean)]
Count = Annotated[WholeNumber, Field(ge=1)]
Positive = Annotated[float, BeforeValidator(refuse_boolean), Field(gt=0)]
Seed = Annotated[WholeNumber, Field(ge=0)]
DigitCount = Annotated[WholeNumber, Field(ge=1, le=4)]  # the digits with which each value is written in a prompt
StateCount = Annotated[WholeNumber, Field(ge=5, le=MOST_STATES)]  # the length of a series
PathCount = Annotated[WholeNumber, Field(ge=2, le=10_000)]  # how many continuations of a series to sample

# Text
FilePath = Annotated[str, AfterValidator(_require_known_home)]
NonEmptyPath = Annotated[FilePath, Field(min_length=1)]  # also for a model's id, which may be a folder
# These two become parts of files' names.
ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
CustomName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]  # of a user's system, data, format or family

# Lists
DistinctList = Annotated[list[T], AfterValidator(require_distinct)]
OneOrMore = Annotated[DistinctList[T], BeforeValidator(_as_list), Field(min_length=1)]  # `2` is short for `[2]`
Seeds = Annotated[DistinctList[Seed], Field(min_length=1, max_length=MOST_SEEDS), AfterValidator(sorted)]

# Annotations of mappings
FileShorthand = BeforeValidator(_as_file_section)  # `mine.py` is short for `{file: mine.py}`
NullRemovesEntry = BeforeValidator(_without_nulls)  # mappings are merged, so this is the way to drop a preset's entry
