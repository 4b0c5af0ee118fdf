"""Holding a figure's caption, remarks, notes and axis labels against its rows."""

import re

from support import records, table

from icldyn.analysis.rebuild import find_product
from icldyn.store.naming import unquoted

# Words, and the mark that they promise. A mark is matched as "kind dash series: reduction, in panel".
PROMISES = {
    r"% (confidence )?interval": r"(band_lo|line|legend) .*: lower end of the \d+% (confidence )?interval",
    r"\bbrackets\b": "legend .*: lower end",
    r"\bbands?\b|quartile": "band_lo ",
    r"contour": "contour ",
    r"dashed": r"v?line -- ",
    r"dotted": r"line : ",
    r"α(?![₁₂])": ".*: exponent of",
    r"\bmiss(es)?\b|each form": "legend .*RMS",
    r"oracle knows": ".*oracle",
    r"authors' (network|neural)": r".*authors' (network|neural)",
    r"least squares is": ".*least squares",
    r"smape": ".*sMAPE",
    r"noisy system": ".*from the true law",
    r"\bslopes?\b": ".*(slope|exponent)",
    r"absolute error": ".*absolute[ _]error",
    r"bhattacharyya": ".*[Bb]hattacharyya",
    r"euler": ".*Euler",
}
# Marks that must not go unexplained, and the words that explain them.
OWED = {
    "(band_lo|line|legend) .*: lower end of the 95% (confidence )?interval": "95% confidence intervals",
    "band_lo (?!.*: lower end of the 95% (confidence )?interval)": "bands: ",
    "contour ": "contours of ",
}


def unfounded(caption, rows, layout):
    """The words that no mark bears out, and those that a mark lacks."""
    rows = [*map(unquoted, rows)]
    panels = {panel["name"]: panel for panel in layout["panels"]}
    marks = {
        f"{row['kind']} {panels[row['panel']]['styles'].get(row['series'], {}).get('dash')} {row['series']}: "
        + f"{row['reduction']}, in {row['panel']}"
        for row in rows
        if row["panel"]
    }
    labels = {panels[row["panel"]][axis] for row in rows if row["x"] for axis in ("xlabel", "ylabel")}
    words = " ".join([caption, *layout["remarks"], *(row["text"] for row in rows if row["kind"] == "note"), *labels])

    def shown(mark):
        return any(re.match(mark, each) for each in marks)

    promised = [said for said, mark in PROMISES.items() if re.search(said, words, re.IGNORECASE) and not shown(mark)]
    return promised + [f"no “{said}”" for mark, said in OWED.items() if shown(mark) and said not in words]


def unfounded_in(results):
    """For each figure of a results folder."""
    return {
        path: unfounded(find_product(record["params"]).caption, table(results / path), record["facts"]["layout"])
        for path, record in records(results).items()
        if record["stage"] == "figure"
    }
