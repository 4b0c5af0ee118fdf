"""Naming the number in a table's row, with the labels of its own figure or table.

``icldyn why`` and the report both show this name, as in "Bhattacharyya distance: 0.026".
"""

from typing import Any, NamedTuple

from icldyn.store.formats.tables import Row, cell, displayed_text, number
from icldyn.store.seals import Record

_BAND_EDGES = {"band_lo": ", lower edge of its band", "band_hi": ", upper edge of its band"}

Panel = dict[str, Any]  # one panel of the layout in a figure's record


class NamedNumber(NamedTuple):
    """A row's main number, the quantity that it measures, and where it is: in which panel and series, or claim."""

    quantity: str
    value: float | None
    context: str = ""


def unquoted(row: Row) -> Row:
    """Remove the quote that ``cell`` puts before text such as ``+ bigram``, which a spreadsheet would run.

    A figure's layout has its names without the quote, so a row must lose it before the two are compared.
    """
    return {name: text[1:] if _is_quoted(text) else text for name, text in row.items()}


def _is_quoted(text: str) -> bool:
    return text.startswith("'") and cell(text[1:]) == text


def named(row: Row, record: Record) -> NamedNumber:
    """Find and name the main number of a row. ``record`` is the record of the row's table.

    A figure's row may hold other numbers too, but those only say where its mark is drawn.
    """
    row = unquoted(row)
    if value_column := record["facts"].get("value_column"):  # only a plain table has one
        return _number_in_plain_table(row, value_column)
    if row["kind"] == "note":
        return NamedNumber(f"Note “{displayed_text(row)}”", number(row["value"]))
    panels = record["facts"]["layout"]["panels"]
    panel = next(panel for panel in panels if panel["name"] == row["panel"])
    column, quantity, context = _name_mark(row, panel, _axis_labels(panel, panels))
    if panel["titled"]:
        context.insert(0, row["panel"])
    return NamedNumber(_on_one_line(quantity), number(row[column]), _on_one_line(" · ".join(context)))


def _on_one_line(label: str) -> str:
    return label.replace("\n", " ")


def _number_in_plain_table(row: Row, value_column: str) -> NamedNumber:
    value = number(row[value_column])
    context = []
    if "claim" in row:
        context.append(f"Claim {row['claim']}, {row['model']}")
    if value is None and row.get("note"):  # the note says why there is no number
        context.append(row["note"])
    return NamedNumber(row.get("quantity", value_column), value, " · ".join(context))


def _axis_labels(panel: Panel, panels: list[Panel]) -> dict[str, str]:
    """Give the labels of a panel's axes, by "x" and "y".

    A panel with no x label takes one from its column of the grid, and a panel with no y label from its row.
    """
    labels = {}
    for axis, grid_line in (("x", "column"), ("y", "row")):
        candidates = (other[f"{axis}label"] for other in (panel, *panels) if other[grid_line] == panel[grid_line])
        labels[axis] = next(filter(None, candidates), axis)
    return labels


def _name_mark(row: Row, panel: Panel, axis_labels: dict[str, str]) -> tuple[str, str, list[str]]:
    """Give the column that holds a mark's main number, that number's name, and phrases that say where the mark is."""
    series = row["series"]
    reduction = row["reduction"][:1].upper() + row["reduction"][1:]
    coordinates = {axis: f"{label} = {float(row[axis]):g}" for axis, label in axis_labels.items() if row[axis]}
    match row["kind"]:
        case "cell" | "label":
            quantity = panel["colourbar"] if panel["colourbar"] else reduction
            return "value", quantity, list(coordinates.values())
        case "contour":
            return "value", panel["colourbar"], [f"contour at {series}"]
        case "legend":
            return "value", reduction, [series, "in the legend"]
        case "vline" | "hline":
            (axis,) = coordinates
            return axis, axis_labels[axis], [series]
        case _ if panel.get("categories"):  # the panel lists names down its side, and y is an index into them
            return "x", axis_labels["x"], _place_among_categories(row, panel)
        case kind:
            return "y", axis_labels["y"], [series + _BAND_EDGES.get(kind, ""), coordinates["x"]]


def _place_among_categories(row: Row, panel: Panel) -> list[str]:
    """Name a mark's category, and then its entry in the legend if that adds anything."""
    category = f"{panel['ylabel']} {panel['categories'][int(row['y'])]}".lstrip()
    phrases = [f"{category}, an end of its interval" if row["kind"] == "line" else category]
    if panel["legend"] != "none":
        # A style's legend is the entry's text, or True if the series' own name is the text.
        legend = panel["styles"].get(row["series"], {}).get("legend")
        if legend and legend != category:
            phrases.append(row["series"] if legend is True else legend)
    return phrases
