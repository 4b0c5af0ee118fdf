"""Drawing a figure from the text of its table. No number reaches a picture any other way."""

import io
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from icldyn.arrays import Floats
from icldyn.figures.fitting import Spec, fit, reflowed
from icldyn.figures.palette import HEAT_MAP, colour
from icldyn.figures.shared_legend import LegendEntry, add_shared_legend, arrange
from icldyn.figures.style import scaled, style
from icldyn.figures.ticks import log_ticks
from icldyn.store.formats.tables import Row, words_of
from icldyn.store.naming import unquoted

__all__ = ["Spec", "draw", "draw_panel", "render", "style"]

DPI = 150
MAP_LEGEND_GREY = "0.65"  # behind the legend of a heat map, whose contours may be white
BAND_REACH = 20  # how far past its line a band may stretch a log axis, as a factor


def draw(title: str, rows: list[Row], layout: Spec, width: float | None = None, notes: bool = True) -> Figure:
    """Call it, and ``render``, inside ``style()``. Given a ``width`` in inches, it is laid out anew to fit."""
    layout = reflowed(layout, width) if width else layout
    figure = Figure(figsize=layout["size"], dpi=DPI, layout="constrained")
    FigureCanvasAgg(figure)
    panels, rows = layout["panels"], [*map(unquoted, rows)]
    grid = figure.add_gridspec(max(p["row"] for p in panels) + 1, max(p["column"] + p["span"] for p in panels))
    by_panel, shared = _group(rows, "panel"), defaultdict(list)
    for panel in panels:
        axes = figure.add_subplot(grid[panel["row"], panel["column"] : panel["column"] + panel["span"]])
        axes.set_label(panel["name"])
        _frame(axes, panel)
        shared[panel["share"] or panel["name"]].append((axes, panel, by_panel[panel["name"]]))
    shared_entries: dict[str, LegendEntry] = {}
    for group in shared.values():
        if group[0][1]["colourbar"]:
            _heat_maps(figure, group)
        for axes, panel, panel_rows in group:
            if axes is not group[0][0] and not panel["colourbar"]:
                axes.sharey(group[0][0])
            entries = _marks(axes, panel, panel_rows)
            if panel["legend"] == "figure":
                for text, handle in entries.items():
                    shared_entries.setdefault(text, LegendEntry(handle, panel["name"]))
    if shared_entries:
        for_maps = any(panel["colourbar"] and panel["legend"] == "figure" for panel in panels)
        add_shared_legend(figure, shared_entries, facecolor=MAP_LEGEND_GREY if for_maps else None)
    below = _notes([row for row in rows if row["kind"] == "note"])
    if title:
        figure.suptitle(title if width else textwrap.fill(title, int(layout["size"][0] * 11)))
    if notes:
        below = below if width else textwrap.fill(below, int(layout["size"][0] * 16))
        figure.supxlabel(below, color="0.3", parse_math=False, gid="footer")
    if width:
        fit(figure, grid, {axes: panel for group in shared.values() for axes, panel, _ in group})
    arrange(figure)
    figure.set_layout_engine("none")  # so that both files, and the geometry, have one layout
    return figure


def draw_panel(axes: Axes, panel: Spec, rows: list[Row], earlier: dict[str, Any]) -> None:
    """On axes of the caller's, whose legend keeps its ``earlier`` entries."""
    _frame(axes, panel)
    _marks(axes, panel, rows, earlier)


def _frame(axes: Axes, panel: Spec) -> None:
    axes.set_xlabel(panel["xlabel"], parse_math=False)
    axes.set_ylabel(panel["ylabel"], parse_math=False)
    axes.set(xscale="log" if panel["xlog"] else "linear", yscale="log" if panel["ylog"] else "linear")
    if panel["titled"]:
        axes.set_title(panel["name"], parse_math=False)


def render(figure: Figure, kind: str, stamp: str) -> bytes:
    """A PNG or PDF that carries ``stamp`` and no date."""
    metadata = {"png": {"Description": stamp}, "pdf": {"Keywords": stamp, "CreationDate": None}}[kind]
    image = io.BytesIO()
    figure.savefig(image, format=kind, metadata=metadata)
    return image.getvalue()


def _group(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


def _numbers(rows: list[Row], column: str) -> Floats:
    return np.array([float(row[column] or "nan") for row in rows])


def _notes(rows: list[Row]) -> str:
    phrases = [words_of(row) for row in sorted(rows, key=lambda row: bool(row["series"]))]  # definitions last
    return "".join(phrase if phrase[0] in " ," else f" · {phrase}" for phrase in phrases).removeprefix(" · ")


def _marks(axes: Axes, panel: Spec, rows: list[Row], earlier: dict[str, Any] | None = None) -> dict[str, Any]:
    entries, by_series = dict(earlier or {}), _group(rows, "series")
    for series, look in panel["styles"].items():
        kinds = _group(by_series[series], "kind")
        handle = _series(axes, kinds, look)
        if handle is not None and look["legend"]:
            name = series if look["legend"] is True else look["legend"]
            entries[name + "".join(map(words_of, kinds["legend"]))] = handle
    for row in by_series["label"]:
        backing = {"facecolor": "white", "alpha": 0.75, "edgecolor": "none", "pad": 1}
        axes.text(
            float(row["x"]), float(row["y"]), words_of(row), ha="center", va="center", size=scaled(7), bbox=backing
        )
    if not rows:
        axes.text(0.5, 0.5, "too few states", transform=axes.transAxes, ha="center", color="0.4")
        axes.set(xlim=(1, 10))
    axes.autoscale_view()
    if (top := panel.get("ytop")) is not None:
        margin = mpl.rcParams["axes.ymargin"] * (top - axes.dataLim.y0)
        axes.set_ylim(axes.dataLim.y0 - margin, top + margin)
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        if name in panel["integer_ticks"]:
            axis.set_major_locator(MaxNLocator("auto", integer=True))
        elif axis.get_scale() == "log":
            log_ticks(axis)
    if ticks := panel["xticks"]:
        axes.set_xticks(*zip(*ticks, strict=True), parse_math=False, rotation=20, ha="right", rotation_mode="anchor")
    if names := panel["categories"]:
        axes.set_yticks(range(len(names)), names, parse_math=False, size=scaled(8))
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.grid(axis="y", color="0.92", linewidth=0.6)
        axes.set_axisbelow(True)
    if entries and panel["legend"] not in ("none", "figure"):
        place: Any = {"loc": panel["legend"]}
        if panel["legend"] == "below":
            drop = mpl.transforms.ScaledTranslation(0, -0.45, axes.figure.dpi_scale_trans)
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": axes.transAxes + drop}
            if len(entries) > 4 and max(map(len, entries)) < min(28, 4 * panel.get("inches", 28) / scaled(1)):
                place["ncols"] = 2
        if panel["colourbar"]:
            place["facecolor"] = MAP_LEGEND_GREY
        for text in axes.legend(entries.values(), entries.keys(), **place).get_texts():
            text.set_parse_math(False)
    return entries


def _series(axes: Axes, kinds: dict[str, list[Row]], look: Spec) -> Any:
    """Draw one series' rows, and return what stands for it in a legend."""
    paint = colour(look["colour"])
    handle: Any = None
    thickness, dot = mpl.rcParams["lines.linewidth"] * look["weight"], mpl.rcParams["lines.markersize"] * 2 / 3
    pen: Any = {"color": paint, "linestyle": look["dash"], "linewidth": thickness, "alpha": look["opacity"]}
    if lower := kinds["band_lo"]:
        edges = _numbers(lower, "x"), _numbers(lower, "y"), _numbers(kinds["band_hi"], "y")
        shown = axes.dataLim.frozen()
        axes.fill_between(*edges, color=paint, alpha=0.16, linewidth=0 if len(lower) > 1 else 5)  # or it has no width
        if axes.get_yscale() == "log":  # an interval over few seeds can span decades, and must not flatten the curves
            line = _numbers(kinds["line"], "y")
            axes.dataLim.set(shown)
            axes.update_datalim(
                [
                    (edges[0][0], y)
                    for y in np.clip([edges[1].min(), edges[2].max()], line.min() / BAND_REACH, line.max() * BAND_REACH)
                ]
            )
    if rows := kinds["bars"]:
        handle = _bars(axes, rows, paint, look["opacity"])
    if rows := kinds["line"]:
        (handle,) = axes.plot(_numbers(rows, "x"), _numbers(rows, "y"), marker="." if len(rows) == 1 else "", **pen)
    if rows := kinds["points"]:
        dots = pen | {"linestyle": "", "marker": "o", "markersize": dot * look["weight"], "markeredgewidth": 0}
        axes.plot(_numbers(rows, "x"), _numbers(rows, "y"), **dots)
        handle = handle or Line2D([], [], **dots | {"markersize": dot, "alpha": 1})
    for row in kinds["vline"]:
        handle = axes.axvline(float(row["x"]), **pen)
    for row in kinds["hline"]:
        handle = axes.axhline(float(row["y"]), **pen)
    return Line2D([], [], **pen) if kinds["contour"] or (kinds["legend"] and not handle) else handle


def _bars(axes: Axes, rows: list[Row], paint: str, opacity: float) -> PolyCollection:
    x, y, width = (_numbers(rows, column) for column in ("x", "y", "width"))
    base = 1e-300 if axes.get_yscale() == "log" else 0
    spans = zip(x - width / 2, x + width / 2, y, strict=True)
    corners = [[(left, base), (left, top), (right, top), (right, base)] for left, right, top in spans]
    bars = PolyCollection(corners, facecolor=paint, alpha=opacity, linewidth=0)
    axes.add_collection(bars, autolim=False)
    axes.update_datalim([*zip(x - width / 2, y, strict=True), *zip(x + width / 2, y, strict=True)])
    if not base:
        axes.update_datalim([(x[0], 0)])
        bars.sticky_edges.y.append(0)
    return bars


def _heat_maps(figure: Figure, group: list[tuple[Axes, Spec, list[Row]]]) -> None:
    """Maps on one colour scale. A cell that the scale cannot show, such as an infinite error, is grey."""
    first = group[0][1]
    values = _numbers([row for _, _, rows in group for row in rows if row["kind"] == "cell"], "value")
    values = values[np.isfinite(values) & ((values > 0) | (not first["colour_log"]))]
    trim = first["colour_trim"]
    ends = np.quantile(values, (trim, 1 - trim), method="nearest") if len(values) else (1, 2)
    norm = (
        LogNorm(*ends) if first["colour_log"] else PowerNorm(0.5, *ends) if first["colour_root"] else Normalize(*ends)
    )
    colours = mpl.colormaps[HEAT_MAP].with_extremes(bad="0.6")
    for axes, panel, rows in group:
        kinds = _group(rows, "kind")
        (x, column), (y, row) = (np.unique(_numbers(kinds["cell"], axis), return_inverse=True) for axis in "xy")
        grid = np.full((len(y), len(x)), np.nan)
        grid[row, column] = _numbers(kinds["cell"], "value")
        mesh = axes.pcolormesh(x, y, np.ma.masked_invalid(grid), norm=norm, cmap=colours, shading="nearest")
        limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
        for level in kinds["contour"]:
            paint = [colour(panel["styles"][level["series"]]["colour"])]
            axes.contour(x, y, np.ma.masked_invalid(grid), [float(level["value"])], colors=paint, linewidths=0.9)
        axes.set(**limits)
        if panel["downward"]:
            axes.invert_yaxis()
    maps = [axes for axes, _, _ in group]
    for beside in [[axes] for axes in maps] if first.get("apart") else [maps]:
        bar = figure.colorbar(
            mesh, ax=beside, label=first["colourbar"], pad=0.015, extend="both" if trim else "neither"
        )
        if first["colour_log"]:
            log_ticks(bar.ax.yaxis)
