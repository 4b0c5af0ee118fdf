"""The table in a simulation's output. Every line keeps its number."""

import re

from icldyn.errors import InputError
from icldyn.user_series.numbers import is_missing, parse

_AXIS = re.compile(r'^@\s*([xy])axis\s+label\s+"(.*)"', re.MULTILINE)
_LEGEND = re.compile(r'^@\s*s(\d+)\s+legend\s+"(.*)"', re.MULTILINE)
_FIELDS = re.compile(r"^\W*(?:FIELDS\s|(?i:fields|columns|variables)\s*[:=])(.*)", re.MULTILINE)


def with_declared_header(lines: list[str]) -> list[str]:
    """Replace a preamble that declares the columns' names, as Grace's and PLUMED's do, by a plain header."""
    start = next((at for at, line in enumerate(lines) if _count_numbers(line) == len(line.split()) > 1), 0)
    preamble = "\n".join(lines[:start])
    axes, legends = dict(_AXIS.findall(preamble)), dict(_LEGEND.findall(preamble))
    declared = [re.findall(r'"[^"]*"|[^\s,]+', fields) for fields in _FIELDS.findall(preamble)]
    if legends or "y" in axes:
        curves = [legends.get(str(number), "") for number in range(len(legends))] or [axes["y"]]
        declared.append([f'"{name}"' for name in (axes.get("x", ""), *curves)])
    fitting = [names for names in declared if len(names) == len(lines[start].split())]
    headed = start and not (_FIELDS.match(lines[start - 1]) or re.match(r"(?i)\s*(@|#!|zone\b)", lines[start - 1]))
    rows_above = any(re.match(r"\s*[-+]?\.?\d", line) for line in lines[:start])
    if not fitting or headed or rows_above:
        return lines
    return [""] * (start - 1) + [" ".join(fitting[-1])] + [line.expandtabs() for line in lines[start:]]


def table_span(lines: list[str], header_line: int | None) -> tuple[int, int]:
    """Find the lines of a log's table: names over as many numbers, between spaces. Other files are kept whole."""
    numbers, widths = [*map(_count_numbers, lines)], [0 if "\t" in line else len(line.split()) for line in lines]
    full = [width if count == width else 0 for count, width in zip(numbers, widths, strict=True)]
    named = [0 if numbers[at] or line.startswith("#") else widths[at] for at, line in enumerate(lines)]
    heads = [at for at in range(len(lines)) if named[at] > 1 and full[at + 1 : at + 3] == [named[at]] * 2]
    top = header_line - 1 if header_line else next(iter(heads), 0)
    if top not in heads or (not header_line and full[:top].count(named[top]) > 1):
        return (header_line or 1) - 1, len(lines)
    if len(heads) > 1 and not header_line:
        raise InputError(f"it has several tables; give --header-line {' or '.join(str(at + 1) for at in heads[:10])}")
    end = next((at for at in heads if at > top), len(lines))
    last = max(at for at in range(top, end) if full[at] == named[top])
    end = next((at for at in range(last + 1, end) if widths[at] - numbers[at] > max(numbers[at], 1)), end)
    while not header_line and top and named[top - 1] == named[top]:  # names above their units
        top -= 1
    return top, end


def _count_numbers(line: str) -> int:
    return sum(is_missing(word) or parse(word, ".") is not None for word in line.split())
