"""The table in a simulation's output. Every line keeps its number."""

import re

from icldyn.errors import InputError
from icldyn.user_series.numbers import is_missing, parse

_AXIS = re.compile(r'^@\s*([xy])axis\s+label\s+"(.*)"', re.MULTILINE)
_LEGEND = re.compile(r'^@\s*s(\d+)\s+legend\s+"(.*)"', re.MULTILINE)
_ERROR_BARS = re.compile(r"^@\s*type\s+xy((?:d[xy])+)", re.MULTILINE | re.IGNORECASE)
_WARNING = re.compile(r"\s*WARNING\b[^:]*:", re.IGNORECASE)
_PLUMED_KEYWORD = r"FIELDS\s"  # as in: #! FIELDS time phi
_OTHER_KEYWORD = r"(?i:fields|columns|variables)\s*[:=]"  # as in: # Columns: t x
_FIELDS = re.compile(rf"^\W*(?:{_PLUMED_KEYWORD}|{_OTHER_KEYWORD})(.*)", re.MULTILINE)


def with_warnings_as_comments(lines: list[str]) -> list[str]:
    """Turn the warnings that a program prints among its rows of numbers into comments."""
    if not any(map(_WARNING.match, lines)) or not any(map(_is_row, lines)):
        return lines
    return [f"# {line}" if _WARNING.match(line) else line for line in lines]


def with_declared_header(lines: list[str]) -> list[str]:
    """Replace a preamble that declares the columns' names, as Grace's and PLUMED's do, by a plain header."""
    start = next((at for at, line in enumerate(lines) if _is_row(line)), 0)
    preamble = "\n".join(lines[:start])
    declared = [*map(_names, _FIELDS.findall(preamble)), _grace_names(preamble)]
    fitting = [names for names in declared if names and len(names) == len(lines[start].split())]
    rows_above = any(re.match(r"\s*[-+]?\.?\d", line) for line in lines[:start])
    if not fitting or rows_above or _ends_in_a_header(lines[:start]):
        return lines
    return [""] * (start - 1) + [" ".join(fitting[-1])] + [line.expandtabs() for line in lines[start:]]


def _names(text: str) -> list[str]:
    return re.findall(r'"[^"]*"|[^\s,;]+', text)


def _grace_names(preamble: str) -> list[str]:
    """List the quoted names of the x axis, and of each curve and its error bars."""
    axes, legends = dict(_AXIS.findall(preamble)), dict(_LEGEND.findall(preamble))
    if not legends and "y" not in axes:
        return []
    curves = [legends.get(str(number), "") for number in range(len(legends))] or [axes["y"]]
    kind = _ERROR_BARS.search(preamble)
    bars = re.findall("..", kind[1]) if kind else []
    names = [axes.get("x", "")]
    for curve in curves:
        names += [curve, *(f"{bar} of {curve}" for bar in bars)]
    return [f'"{name}"' for name in names]


def _ends_in_a_header(preamble: list[str]) -> bool:
    """Tell whether a line that may name the columns follows the declarations."""
    filled = [line.strip() for line in preamble if line.strip()]
    if any(line.startswith(("@", "#!")) for line in filled):  # Grace and PLUMED name nothing in a plain comment
        return not filled[-1].startswith(("@", "#"))
    return not (_FIELDS.match(filled[-1]) or re.match(r"(?i)zone\b", filled[-1]))


def refuse_new_names(lines: list[str], names: list[str], first: int, last: int) -> None:
    """Stop if a comment between the lines ``first`` and ``last`` names the columns differently, as after a restart."""
    for number, line in enumerate(lines[first:last], first + 1):
        if not line.lstrip().startswith(("#", "%", "//")):
            continue
        declaration = _FIELDS.match(line)
        words = _names(declaration[1] if declaration else line.lstrip("#%/ \t"))
        words = [word.strip('"') for word in words]
        is_header = len(words) == len(names) if declaration else sorted(words) == sorted(names)
        if is_header and words != names:
            raise InputError(
                f"line {number} names the columns {', '.join(words)}, but above it they are {', '.join(names)}; "
                "cut the file in two there, or give both parts the same columns"
            )


def table_span(lines: list[str], header_line: int | None) -> tuple[int, int]:
    """Find the lines of a log's table: names over as many numbers, between spaces. Other files are kept whole."""
    numbers, widths = [*map(_count_numbers, lines)], [0 if "\t" in line else len(line.split()) for line in lines]
    full = [width if count == width else 0 for count, width in zip(numbers, widths, strict=True)]
    named = [0 if numbers[at] or line.startswith("#") else widths[at] for at, line in enumerate(lines)]
    uncommented = [at for at, line in enumerate(lines) if not line.startswith("#")]
    triples = zip(uncommented, uncommented[1:], uncommented[2:], strict=False)
    heads = [at for at, first, second in triples if 1 < named[at] == full[first] == full[second]]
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


def _is_row(line: str) -> bool:
    """Tell whether it is several numbers between spaces, and nothing else."""
    return _count_numbers(line) == len(line.split()) > 1


def _count_numbers(line: str) -> int:
    return sum(is_missing(word) or parse(word, ".") is not None for word in line.split())
