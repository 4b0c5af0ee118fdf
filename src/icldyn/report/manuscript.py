"""LaTeX for a manuscript: a macro for each headline number, and the tables in booktabs form."""

import math
import re
from collections import Counter

from icldyn.analysis.digits import LARGEST_IN_FULL, digits_beside
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.ode.evidence import OdeEvidence
from icldyn.report.labels import FITS, heading, labelled
from icldyn.store.formats.frames import NAMES
from icldyn.store.formats.tables import Row, number

_PAIRED = tuple(name + end for name in ("late_ratio", "alpha_difference") for end in ("", "_lo", "_hi"))
# The column "reading" is the verdict in a reader's words, such as "reproduced" for "holds".
_VERDICT = ("measured", "lo", "hi", "verdict", "reading")
# For each table: its macros' prefix, the columns whose cells make up a macro's name, and the columns that get a macro.
MACROS = {
    "fits.csv": ("alpha", ("model", "system", "loss", "method"), ("alpha", "lo", "hi")),
    "leaderboard.csv": ("late", ("series", "system", "forecaster", "loss"), ("late", "lo", "hi")),
    "comparisons.csv": ("paired", ("system", "a", "b"), _PAIRED),
    "surrogates.csv": ("surrogate", ("model", "system", "surrogate"), ("distance", "lo", "hi")),
    "claims/dynamics.csv": ("dynamicsClaim", ("claim", "model"), _VERDICT),
    "claims/dynamics_extended.csv": ("extendedClaim", ("claim", "model"), _VERDICT),
    "claims/ode.csv": ("odeClaim", ("claim", "model"), _VERDICT),
    "claims/ode_controls.csv": ("odeClaim", ("claim", "model"), _VERDICT),
    "claims/ode_model_free.csv": ("odeClaim", ("claim", "model"), _VERDICT),
    "claims/ode_hidden.csv": ("odeClaim", ("claim", "model"), _VERDICT),
    "ode_table1.csv": ("odeOrder", ("method",), ("order", "order_lo", "order_hi")),
}
_CLAIM = ("claim", "model", "measured", "lo", "hi", "reading")
# For each table, the columns that are printed.
TABLES = {
    "fits.csv": ("model", "system", "loss", "method", "alpha", "lo", "hi"),
    "leaderboard.csv": ("series", "system", "forecaster", "late", "lo", "hi", "alpha"),
    "comparisons.csv": ("system", "a", "b", *_PAIRED),
    "surrogates.csv": ("model", "system", "surrogate", "distance", "lo", "hi"),
    "claims/dynamics.csv": _CLAIM,
    "claims/dynamics_extended.csv": _CLAIM,
    "claims/ode.csv": _CLAIM,
    "claims/ode_controls.csv": _CLAIM,
    "claims/ode_model_free.csv": _CLAIM,
    "claims/ode_hidden.csv": _CLAIM,
    "ode_hidden.csv": ("family", "method", "context", "examples", "median_mse"),
    "ode_errors.csv": ("equation", "method", "steps", "median_mse", "mean_mse"),
    "ode_table1.csv": ("method", "order", "exponential_misfit", "median_mse_45", "stable_share_outside"),
}
NUMBERS = "manuscript/numbers.tex"
_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"} | {
    c: f"\\{c}" for c in "&%$#_{}"
}
# A label may hold these symbols, which pdflatex can set only in mathematics.
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi"
_SYMBOLS = dict(zip("αβγδεζηθικλμνξπρστυφχψ", _GREEK.split(), strict=True))
_SYMBOLS |= {"ω": "omega", "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma"}
_SYMBOLS |= {"Φ": "Phi", "Ψ": "Psi", "Ω": "Omega", "·": "cdot", "≤": "le", "≥": "ge", "|": "vert"}
_ESCAPES |= {symbol: rf"\ensuremath{{\{name}}}" for symbol, name in _SYMBOLS.items()}
_ESCAPES |= {"′": r"\ensuremath{'}", "−": r"\ensuremath{-}", "<": r"\ensuremath{<}", ">": r"\ensuremath{>}"}


def tex_path(table: str) -> str:
    """Give the path of a table's LaTeX file."""
    return f"manuscript/{table.removesuffix('.csv').replace('/', '_')}.tex"


def _escaped(text: str) -> str:
    if not text:
        return "--"
    return "".join(_ESCAPES.get(character, character) for character in text)


def tex(text: str, required: str = "") -> str:
    """Write a cell in LaTeX: a number to three significant digits, text escaped, and a dash for nothing.

    A number has more digits if three would hide which side of a bound in ``required`` it is on.
    """
    value = number(text)
    if value is None:
        return _escaped(text)
    if math.isinf(value):
        return r"\ensuremath{-\infty}" if value < 0 else r"\ensuremath{\infty}"
    if text.isdigit() and value < LARGEST_IN_FULL:
        return rf"\ensuremath{{{text}}}"
    mantissa, _, exponent = f"{value:#.{digits_beside(value, required)}g}".partition("e")
    power = rf"\times10^{{{int(exponent)}}}" if exponent else ""
    return rf"\ensuremath{{{mantissa.rstrip('.')}{power}}}"


def _letters(text: str) -> str:
    """Spell a text in letters alone, as a macro's name must be: gpt2-4l becomes GptTwoFourL."""
    words = re.findall(r"[A-Za-z]+|\d", text)
    return "".join(_DIGITS[int(word)] if word.isdigit() else word[0].upper() + word[1:] for word in words)


def _qualifiers(row: Row) -> list[str]:
    """List the words that tell a row from its system's main row: a swept parameter's value, or another setup.

    A setup may differ in its prompt format or digits (a *variant*), in scaling the digits by the past alone, or in
    giving each variable a prompt of its own (the view "alone").
    """
    words = []
    if row.get("swept"):
        words.append(f"{row['swept']} {row['swept_value']}")
    if row.get("variant") == "1":
        words.append(row["prompt_format"])
    if row.get("scaling") == "past":
        words.append("past scaling")
    if words and "digits" in row:  # a comparison names its digits in its columns a and b instead
        words.append(f"digits {row['digits']}")
    if row.get("view") == "alone":
        words.append("alone")
    return words


def _of_whole_states(rows: list[Row]) -> list[Row]:
    """Keep only the mean over the variables, where a system has several."""
    several = {(row["system"], row.get("swept_value")) for row in rows if row.get("variable") == ""}
    return [row for row in rows if not row.get("variable") or (row["system"], row.get("swept_value")) not in several]


def numbers(tables: dict[str, list[Row]]) -> str:
    """Write a macro for each headline number of these tables, with a comment that names its table, row and column."""
    lines = ["% Made by icldyn. To trace a number: icldyn why TABLE --row N"]
    used = Counter[str]()
    for table, (prefix, naming, columns) in MACROS.items():
        for row in _of_whole_states(tables.get(table, [])):
            for column in columns:
                suffix = column.removeprefix(columns[0])  # the first column's macro has none
                qualifiers = " ".join(_qualifiers(row)).replace("-", "minus").replace(".", "point")
                name = prefix + _letters(" ".join([*(row[part] for part in naming), qualifiers, suffix]))
                used[name] += 1
                name += "Again" * (used[name] - 1)  # two models' names may differ only in punctuation
                shown = tex(row[column], row.get("required", ""))
                lines.append(rf"\newcommand{{\{name}}}{{{shown}}} % {table}, row {row['row']}, {column}")
    return "\n".join(lines) + "\n"


def printed_rows(table: str, rows: list[Row], evidence: DynamicsEvidence | OdeEvidence) -> list[Row]:
    """Choose the rows of a table that are worth printing, and give them labels in place of ids."""
    if isinstance(evidence, DynamicsEvidence) and table in ("fits.csv", "leaderboard.csv"):
        rows = [row for row in _of_whole_states(rows) if row.get("method", "loglog") in FITS]
        rows = [row for row in rows if row["loss"] == evidence.loss(row["system"])]
    if table == "ode_hidden.csv":
        rows = [row for row in rows if row["examples"] in ("0", "1", "2", "4", "8", "16")]
    if table == "ode_errors.csv":
        rows = [row for row in rows if row["steps"] in ("5", "10", "20", "45")]
    rows = [labelled(row, evidence) for row in rows]
    if table in ("fits.csv", "leaderboard.csv", "comparisons.csv"):
        rows = [row | {"system": ", ".join([row["system"], *_qualifiers(row)])} for row in rows]
    return rows


def booktabs(table: str, rows: list[Row]) -> str:
    """Write a table's rows as a LaTeX ``tabular``. A comment on each line gives its row in the CSV file."""
    columns = TABLES[table]
    alignment = "".join("r" if _holds_numbers(column, rows) else "l" for column in columns)
    lines = [
        f"% Made by icldyn from {table}. Needs the package booktabs.",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(_escaped(heading(column)) for column in columns) + r" \\",
        r"\midrule",
    ]
    for row in rows:
        cells = " & ".join(_printed_cell(row, column) for column in columns)
        lines.append(rf"{cells} \\ % row {row['row']}")
    lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _holds_numbers(column: str, rows: list[Row]) -> bool:
    return column not in NAMES and all(number(row[column]) is not None for row in rows if row[column])


def _printed_cell(row: Row, column: str) -> str:
    """A name is never rounded, even if it looks like a number."""
    return _escaped(row[column]) if column in NAMES else tex(row[column], row.get("required", ""))
