"""The settings of an entry of ``dynamics.data``, which is a file that holds one of the user's series."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from icldyn.config.fields import Count, DigitCount, FilePath, PathCount, Section, WholeNumber, require_distinct


def _parse_conditions(value: Any) -> Any:
    """Turn ``shop=north``, or a list of such conditions, into the mapping ``{shop: north}``."""
    conditions = [value] if isinstance(value, str) else value
    if not isinstance(conditions, list):
        return value
    if not all(isinstance(condition, str) and "=" in condition for condition in conditions):
        raise ValueError("must be COLUMN=VALUE, such as shop=north")
    pairs = [condition.split("=", 1) for condition in conditions]
    require_distinct([column for column, _ in pairs])
    return dict(pairs)


def _unwrap_short_list(columns: str | list[str] | None) -> str | list[str] | None:
    """Turn ``[ppm]`` into ``ppm``, and ``[]`` into None, so that both spellings have the same cache key."""
    if isinstance(columns, list) and len(columns) < 2:
        return columns[0] if columns else None
    return columns


class DataFile(Section):
    """A user's data file, how to read it, and how to predict it. ``icldyn pdf --help`` explains each key."""

    file: FilePath
    column: Annotated[str | list[str] | None, AfterValidator(_unwrap_short_list)] = None
    time: str | None = None
    time_format: str | None = None
    period: Literal["year", "quarter", "month", "week", "day"] | None = None
    where: Annotated[dict[str, str], BeforeValidator(_parse_conditions)] = Field(default_factory=dict)
    last: Count | None = None
    sheet: str | None = None
    header_line: Count | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[str] = Field(default_factory=list)
    blank_lines: Literal["skip", "missing"] | None = None
    digits: DigitCount | None = None
    window: Count | None = None
    context: Annotated[WholeNumber, Field(ge=4)] = 1000
    ahead: Annotated[WholeNumber, Field(ge=0, le=1000)] = 0
    paths: PathCount = 200
