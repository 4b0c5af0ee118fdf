"""The settings of one of the user's series."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from icldyn.config.fields import Count, Digits, Paths, PathText, Section, Whole, distinct


def _conditions(value: Any) -> Any:
    """``shop=north``, or a list of such, stands for a mapping."""
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list):
        return value
    if not all(isinstance(text, str) and "=" in text for text in texts):
        raise ValueError("must be a column and its text, such as shop=north")
    pairs = [text.split("=", 1) for text in texts]
    distinct([name for name, _ in pairs])
    return dict(pairs)


def _one_or_several(columns: str | list[str] | None) -> str | list[str] | None:
    """A list of one is that one, so that both have the same key."""
    return next(iter(columns), None) if isinstance(columns, list) and len(columns) < 2 else columns


class DataFile(Section):
    file: PathText
    column: Annotated[str | list[str] | None, AfterValidator(_one_or_several)] = None
    time: str | None = None
    time_format: str | None = None
    period: Literal["year", "quarter", "month", "week", "day"] | None = None
    where: Annotated[dict[str, str], BeforeValidator(_conditions)] = Field(default_factory=dict)
    last: Count | None = None
    sheet: str | None = None
    header_line: Count | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[str] = Field(default_factory=list)
    blank_lines: Literal["skip", "missing"] | None = None
    digits: Digits | None = None
    window: Count | None = None
    context: Annotated[Whole, Field(ge=4)] = 1000
    ahead: Annotated[Whole, Field(ge=0, le=1000)] = 0
    paths: Paths = 200
