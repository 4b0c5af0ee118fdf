"""Columns that tell the time, and which way it runs."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import pairwise
from typing import Any

from icldyn.user_series.numbers import parse

_TIME = re.compile(r"(date|datetime|time|timestamp|year|month|week|day|hour|t|step|index|id|unnamed: ?0)s?", re.I)
_DATES = ("%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%m/%d/%y", "%Y-%m")


def names_time(name: str) -> bool:
    return bool(_TIME.fullmatch(re.sub(r"\s*[(\[].*", "", name)))


def directions(cells: list[str]) -> set[int]:
    """Over all the ways to read the cells as numbers or dates: 1 if they only rise, and −1 if they only fall."""
    found = set()
    for read in _readers():
        try:
            times = [read(text) for text in cells]
            signs = {(after > before) - (after < before) for before, after in pairwise(times)}
        except (TypeError, ValueError):
            continue
        found |= signs - {0} if len(signs) == 1 else set()
    return found


def _readers() -> Iterator[Callable[[str], Any]]:
    yield datetime.fromisoformat
    for mark in ".,":
        yield lambda text, mark=mark: parse(text, mark)  # type: ignore[misc]
    for spelling in _DATES:
        yield lambda text, spelling=spelling: datetime.strptime(text, spelling)  # type: ignore[misc]
