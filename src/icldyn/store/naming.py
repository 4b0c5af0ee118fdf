"""What a table's row is about, in its figure's or table's own words. ``why`` and the report both say this."""

from typing import Any, NamedTuple

from icldyn.store.formats.tables import Row, cell, number, words_of
from icldyn.store.seals import Record

EDGES = {"band_lo": ", lower edge of its band", "band_hi": ", upper edge of its band"}


class Named(NamedTuple):
    quantity: str
    value: float | None
    context: str = ""  # where it lies


def unquoted(row: Row) -> Row:
    """Without the quote that keeps a spreadsheet from running a name such as ``+ bigram``. A layout has none."""
    return {name: text[1:] if text[:1] == "'" and cell(text[1:]) == text else text for name, text in row.items()}


def named(row: Row, record: Record) -> Named:
    """The number that a row is about. Any other number of a mark only says where it is drawn."""
    row = unquoted(row)
    if column := record["facts"].get("value_column"):
        claim = f"Claim {row['claim']}, {row['model']}" if "claim" in row else ""
        reason = row.get("note", "") if number(row[column]) is None else ""
        return Named(row.get("quantity", column), number(row[column]), " · ".join(filter(None, (claim, reason))))
    if row["kind"] == "note":
        return Named(f"Note “{words_of(row)}”", number(row["value"]))
    panels = record["facts"]["layout"]["panels"]
    panel = next(panel for panel in panels if panel["name"] == row["panel"])
    column, quantity, context = _mark(row, panel, _axis_names(panel, panels))
    return Named(quantity, number(row[column]), " · ".join([row["panel"]] * panel["titled"] + context))


def _axis_names(panel: dict[str, Any], panels: list[dict[str, Any]]) -> dict[str, str]:
    """A panel that leaves an axis' label to its neighbour takes it from there."""
    names = {}
    for axis, line in (("x", "column"), ("y", "row")):
        labels = (other[f"{axis}label"] for other in (panel, *panels) if other[line] == panel[line])
        names[axis] = next(filter(None, labels), axis)
    return names


def _mark(row: Row, panel: dict[str, Any], names: dict[str, str]) -> tuple[str, str, list[str]]:
    """The column with its number, that number's name, and the phrases that place it."""
    series, sentence = row["series"], row["reduction"][:1].upper() + row["reduction"][1:]
    at = {axis: f"{name} = {float(row[axis]):g}" for axis, name in names.items() if row[axis]}
    match row["kind"]:
        case "cell" | "label":
            return "value", panel["colourbar"] or sentence, [*at.values()]
        case "contour":
            return "value", panel["colourbar"], [f"contour at {series}"]
        case "legend":
            return "value", sentence, [series, "in the legend"]
        case "vline" | "hline":
            (axis,) = at
            return axis, names[axis], [series]
        case kind if categories := panel.get("categories"):  # y is only a place in their list
            category = f"{panel['ylabel']} {categories[int(row['y'])]}".lstrip()
            look = panel["styles"].get(series, {}).get("legend") if panel["legend"] != "none" else None
            whose = [series if look is True else look] if look and look != category else []
            return "x", names["x"], [category + ", an end of its interval" * (kind == "line"), *whose]
        case kind:
            return "y", names["y"], [series + EDGES.get(kind, ""), at["x"]]
