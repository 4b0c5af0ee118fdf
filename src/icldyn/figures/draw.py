"""Drawing a figure from the text of its table. No number reaches a picture in any other way.

``icldyn.analysis.table.Figure`` makes the two inputs: the rows, each of which is a mark or a phrase, and the layout,
which places and labels the panels and holds no data.
"""

import io
import textwrap
from collections import defaultdict
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from icldyn.figures.fitting import Spec, fit, reflowed
from icldyn.figures.marks import DrawnPanel, draw_heat_maps, draw_labels, draw_series, group_rows
from icldyn.figures.shared_legend import LegendEntry, add_shared_legend, arrange
from icldyn.figures.style import scaled, style
from icldyn.figures.ticks import log_ticks
from icldyn.store.formats.tables import Row, displayed_text
from icldyn.store.naming import unquoted

__all__ = ["Spec", "draw", "draw_panel", "render", "style"]

DPI = 150
# Where a line wraps, in characters per inch of the figure's width.
TITLE_CHARACTERS = 11
FOOTER_CHARACTERS = 16
SHORT_TICK = 6  # characters; longer names along the x axis are slanted, so that they do not meet
LEGEND_DROP = 0.45  # inches from a panel's bottom edge to a legend below it, which clears the x axis' labels
# A legend below its panel takes two columns if it has more entries than this, and all of them are short.
ONE_COLUMN_ENTRIES = 4
SHORT_ENTRY = 28  # characters
SHORT_ENTRY_PER_INCH = 4  # characters per inch of the panel, in a figure that is laid out anew


def draw(title: str, rows: list[Row], layout: Spec, width: float | None = None, notes: bool = True) -> Figure:
    """Draw a figure. Call this, and ``render``, inside ``with style():``.

    Given a ``width`` in inches, the figure is laid out anew to fit that width. Without ``notes`` it has no footer.
    """
    if width:
        layout = reflowed(layout, width)
    rows = [unquoted(row) for row in rows]
    figure = Figure(figsize=layout["size"], dpi=DPI, layout="constrained")
    FigureCanvasAgg(figure)
    grid = figure.add_gridspec(
        nrows=max(panel["row"] for panel in layout["panels"]) + 1,
        ncols=max(panel["column"] + panel["span"] for panel in layout["panels"]),
    )

    rows_by_panel = group_rows(rows, "panel")
    groups: dict[str, list[DrawnPanel]] = defaultdict(list)  # the panels that share a y range or a colour scale
    for panel in layout["panels"]:
        axes = figure.add_subplot(grid[panel["row"], panel["column"] : panel["column"] + panel["span"]])
        axes.set_label(panel["name"])
        _label_axes(axes, panel)
        groups[panel["share"] or panel["name"]].append(DrawnPanel(axes, panel, rows_by_panel[panel["name"]]))
    _fill_panels(figure, list(groups.values()))

    footer = _footer([row for row in rows if row["kind"] == "note"])
    if not width:  # otherwise ``fit`` wraps them, by their measured widths
        inches = layout["size"][0]
        title = textwrap.fill(title, int(inches * TITLE_CHARACTERS))
        footer = textwrap.fill(footer, int(inches * FOOTER_CHARACTERS))
    if title:
        figure.suptitle(title)
    if notes:
        figure.supxlabel(footer, color="0.3", parse_math=False, gid="footer")
    if width:
        fit(figure, grid, {axes: panel for group in groups.values() for axes, panel, _ in group})
    arrange(figure)
    figure.set_layout_engine("none")  # so that the PNG, the PDF and the report's geometry all have this layout
    return figure


def draw_panel(axes: Axes, panel: Spec, rows: list[Row], earlier: dict[str, Any]) -> None:
    """Draw one panel on existing axes, for ``icldyn.plot``.

    ``earlier`` maps the text of each entry that the legend already has to its handle. The legend keeps those entries.
    """
    _label_axes(axes, panel)
    entries = earlier | _draw_marks(axes, panel, rows)
    _add_legend(axes, panel, entries)


def render(figure: Figure, kind: str, provenance_tag: str) -> bytes:
    """Give a figure's bytes as a ``png`` or a ``pdf``. The metadata has the provenance tag, and no date.

    The provenance tag is a text with the SHA-256 of the figure's table, which ties the picture to that table.
    """
    metadata = {"png": {"Description": provenance_tag}, "pdf": {"Keywords": provenance_tag, "CreationDate": None}}
    image = io.BytesIO()
    figure.savefig(image, format=kind, metadata=metadata[kind])
    return image.getvalue()


def _label_axes(axes: Axes, panel: Spec) -> None:
    """Give a panel its title, its axes' labels, and their scales."""
    axes.set_xlabel(panel["xlabel"], parse_math=False)
    axes.set_ylabel(panel["ylabel"], parse_math=False)
    axes.set(xscale="log" if panel["xlog"] else "linear", yscale="log" if panel["ylog"] else "linear")
    if panel["titled"]:
        axes.set_title(panel["name"], parse_math=False)


def _fill_panels(figure: Figure, groups: list[list[DrawnPanel]]) -> None:
    """Draw every panel's marks and legend. The panels of a group share a y range, or a colour scale."""
    shared_entries: dict[str, LegendEntry] = {}
    for group in groups:
        first = group[0]
        if first.layout["colourbar"]:
            draw_heat_maps(figure, group)
        for axes, panel, rows in group:
            if axes is not first.axes and not panel["colourbar"]:
                axes.sharey(first.axes)
            entries = _draw_marks(axes, panel, rows)
            if panel["legend"] != "figure":
                _add_legend(axes, panel, entries)
                continue
            for text, handle in entries.items():
                shared_entries.setdefault(text, LegendEntry(handle, panel["name"]))
    if shared_entries:
        add_shared_legend(figure, shared_entries)


def _draw_marks(axes: Axes, panel: Spec, rows: list[Row]) -> dict[str, Any]:
    """Draw a panel's series and labels, and set its ranges and ticks. Returns the legend's handles by their texts."""
    entries = {}
    rows_by_series = group_rows(rows, "series")
    for series, series_style in panel["styles"].items():
        rows_by_kind = group_rows(rows_by_series[series], "kind")
        handle = draw_series(axes, rows_by_kind, series_style)
        if handle is not None and series_style["legend"]:
            name = series if series_style["legend"] is True else series_style["legend"]
            numbers = "".join(displayed_text(row) for row in rows_by_kind["legend"])
            entries[name + numbers] = handle
    draw_labels(axes, rows_by_series["label"])
    if not rows:  # an empty panel is taken to mean that the time series was too short
        axes.text(0.5, 0.5, "too few states", transform=axes.transAxes, ha="center", color="0.4")
        axes.set(xlim=(1, 10))  # any range that a logarithmic axis accepts
    axes.autoscale_view()
    if (top := panel.get("ytop")) is not None:
        margin = mpl.rcParams["axes.ymargin"] * (top - axes.dataLim.y0)
        axes.set_ylim(axes.dataLim.y0 - margin, top + margin)
    _set_ticks(axes, panel)
    return entries


def _set_ticks(axes: Axes, panel: Spec) -> None:
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        if name in panel["integer_ticks"]:
            axis.set_major_locator(MaxNLocator("auto", integer=True))
        elif axis.get_scale() == "log":
            log_ticks(axis)
    if panel["xticks"]:
        places, labels = zip(*panel["xticks"], strict=True)
        axes.set_xticks(places, labels, parse_math=False)
        axes.set_xticks([], minor=True)
        if max(map(len, labels)) > SHORT_TICK:
            for label in axes.get_xticklabels():
                label.set(rotation=20, ha="right", rotation_mode="anchor")
    if names := panel["categories"]:
        axes.set_yticks(range(len(names)), names, parse_math=False, size=scaled(8))
        axes.set_ylim(len(names) - 0.5, -0.5)  # the first category is at the top
        axes.grid(axis="y", color="0.92", linewidth=0.6)
        axes.set_axisbelow(True)


def _add_legend(axes: Axes, panel: Spec, entries: dict[str, Any]) -> None:
    """Give a panel a legend of its own, if it asks for one and has any entries."""
    if not entries or panel["legend"] == "none":
        return
    options: Any = {"loc": panel["legend"]}
    if panel["legend"] == "below":
        drop = ScaledTranslation(0, -LEGEND_DROP, axes.figure.dpi_scale_trans)
        options = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": axes.transAxes + drop}
        if _takes_two_columns(list(entries), panel):
            options["ncols"] = 2
    legend = axes.legend(entries.values(), entries.keys(), **options)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _takes_two_columns(entries: list[str], panel: Spec) -> bool:
    limit: float = SHORT_ENTRY
    if "column_inches" in panel:
        limit = min(limit, SHORT_ENTRY_PER_INCH * panel["column_inches"] / scaled(1))
    return len(entries) > ONE_COLUMN_ENTRIES and all(len(entry) < limit for entry in entries)


def _footer(notes: list[Row]) -> str:
    """Join the notes into the line under the figure. A note that starts with a space or a comma continues the last.

    A note that has a ``series`` defines some marks, as in "bands: interquartile range". Such notes come at the end.
    """
    plain = [note for note in notes if not note["series"]]
    definitions = [note for note in notes if note["series"]]
    footer = ""
    for note in plain + definitions:
        phrase = displayed_text(note)
        footer += phrase if phrase.startswith((" ", ",")) else f" · {phrase}"
    return footer.removeprefix(" · ")
