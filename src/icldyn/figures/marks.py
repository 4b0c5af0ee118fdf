"""Turning a table's rows into Matplotlib's lines, bands, dots, bars and heat maps."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection, QuadMesh
from matplotlib.colors import LogNorm, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from icldyn.arrays import Floats
from icldyn.figures.fitting import Spec
from icldyn.figures.palette import HEAT_MAP, colour
from icldyn.figures.style import scaled
from icldyn.figures.ticks import log_ticks
from icldyn.store.formats.tables import Row, displayed_text

BAND_OPACITY = 0.16
BAND_REACH = 20  # how far past its line a band may stretch a logarithmic axis, as a factor
LONE_BAND_WIDTH = 5  # points; a band at a single x would otherwise have no width
LOG_BAR_BASE = 1e-300  # where bars stand on a logarithmic axis, which has no zero


class DrawnPanel(NamedTuple):
    axes: Axes
    layout: Spec
    rows: list[Row]


def group_rows(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    """Group rows by their text in a column. A text that no row has gives an empty list."""
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


def _numbers(rows: list[Row], column: str) -> Floats:
    return np.array([float(row[column] or "nan") for row in rows])


def draw_series(axes: Axes, rows_by_kind: dict[str, list[Row]], style: Spec) -> Any:
    """Draw one series. Returns the handle that stands for it in a legend, or None if there is nothing to show."""
    paint = colour(style["colour"])
    pen: Any = {
        "color": paint,
        "linestyle": style["dash"],
        "linewidth": mpl.rcParams["lines.linewidth"] * style["weight"],
        "alpha": style["opacity"],
    }
    handle: Any = None
    if rows_by_kind["band_lo"]:
        _draw_band(axes, rows_by_kind, paint)
    if rows := rows_by_kind["bars"]:
        handle = _draw_bars(axes, rows, paint, style["opacity"])
    if rows := rows_by_kind["line"]:
        (handle,) = axes.plot(_numbers(rows, "x"), _numbers(rows, "y"), marker="." if len(rows) == 1 else "", **pen)
    if rows := rows_by_kind["points"]:
        size = mpl.rcParams["lines.markersize"] * 2 / 3
        dots = pen | {"linestyle": "", "marker": "o", "markersize": size * style["weight"], "markeredgewidth": 0}
        axes.plot(_numbers(rows, "x"), _numbers(rows, "y"), **dots)
        if handle is None:  # a legend's dot is opaque and of the usual size, however faint the series' dots are
            handle = Line2D([], [], **dots | {"markersize": size, "alpha": 1})
    for row in rows_by_kind["vline"]:
        handle = axes.axvline(float(row["x"]), **pen)
    for row in rows_by_kind["hline"]:
        handle = axes.axhline(float(row["y"]), **pen)
    # A contour is drawn with its heat map, and a series may be nothing but a number in the legend.
    if rows_by_kind["contour"] or (rows_by_kind["legend"] and handle is None):
        return Line2D([], [], **pen)
    return handle


def _draw_band(axes: Axes, rows_by_kind: dict[str, list[Row]], paint: str) -> None:
    x = _numbers(rows_by_kind["band_lo"], "x")
    lower = _numbers(rows_by_kind["band_lo"], "y")
    upper = _numbers(rows_by_kind["band_hi"], "y")
    limits_before = axes.dataLim.frozen()
    axes.fill_between(x, lower, upper, color=paint, alpha=BAND_OPACITY, linewidth=0 if len(x) > 1 else LONE_BAND_WIDTH)
    if axes.get_yscale() == "log":  # an interval over few seeds can span decades, and must not flatten the curves
        line = _numbers(rows_by_kind["line"], "y")
        ends = np.clip([lower.min(), upper.max()], line.min() / BAND_REACH, line.max() * BAND_REACH)
        axes.dataLim.set(limits_before)
        axes.update_datalim([(x[0], y) for y in ends])


def _draw_bars(axes: Axes, rows: list[Row], paint: str, opacity: float) -> PolyCollection:
    """Draw bars as one collection, which is much faster than ``axes.bar`` for a thousand of them."""
    x = _numbers(rows, "x")
    tops = _numbers(rows, "y")
    half_widths = _numbers(rows, "width") / 2
    lefts, rights = x - half_widths, x + half_widths
    is_log = axes.get_yscale() == "log"
    base = LOG_BAR_BASE if is_log else 0
    corners = [
        [(left, base), (left, top), (right, top), (right, base)]
        for left, right, top in zip(lefts, rights, tops, strict=True)
    ]
    bars = PolyCollection(corners, facecolor=paint, alpha=opacity, linewidth=0)
    axes.add_collection(bars, autolim=False)
    axes.update_datalim([*zip(lefts, tops, strict=True), *zip(rights, tops, strict=True)])
    if not is_log:  # the axis starts at zero, with no margin below
        axes.update_datalim([(x[0], 0)])
        bars.sticky_edges.y.append(0)
    return bars


def draw_labels(axes: Axes, rows: list[Row]) -> None:
    """Write each row's words at its place in the panel."""
    backing = {"facecolor": "white", "alpha": 0.75, "edgecolor": "none", "pad": 1}
    for row in rows:
        x, y = float(row["x"]), float(row["y"])
        axes.text(x, y, displayed_text(row), ha="center", va="center", size=scaled(7), bbox=backing)


def draw_heat_maps(figure: Figure, panels: list[DrawnPanel]) -> None:
    """Draw heat maps on one colour scale, with their colour bar. The first panel's options set the scale."""
    options = panels[0].layout
    cells = [row for panel in panels for row in panel.rows if row["kind"] == "cell"]
    scale = _colour_scale(_numbers(cells, "value"), options)
    meshes = [_draw_heat_map(panel, scale) for panel in panels]
    maps = [panel.axes for panel in panels]
    beside_each_bar = [[axes] for axes in maps] if options.get("own_colourbar") else [maps]
    extend = "both" if options["colour_trim"] else "neither"
    for beside in beside_each_bar:
        bar = figure.colorbar(meshes[-1], ax=beside, label=options["colourbar"], pad=0.015, extend=extend)
        if options["colour_log"]:
            log_ticks(bar.ax.yaxis)


def _colour_scale(values: Floats, options: Spec) -> Normalize:
    values = values[np.isfinite(values)]
    if options["colour_log"]:
        values = values[values > 0]
    trim = options["colour_trim"]
    low, high = np.quantile(values, (trim, 1 - trim), method="nearest") if len(values) else (1, 2)
    if options["colour_log"]:
        return LogNorm(low, high)
    if options["colour_root"]:
        return PowerNorm(0.5, low, high)
    return Normalize(low, high)


def _draw_heat_map(panel: DrawnPanel, scale: Normalize) -> QuadMesh:
    """Draw one map and its contours. A cell that the scale cannot show, such as an infinite error, is grey."""
    axes = panel.axes
    rows_by_kind = group_rows(panel.rows, "kind")
    cells = rows_by_kind["cell"]
    x, column_of_cell = np.unique(_numbers(cells, "x"), return_inverse=True)
    y, row_of_cell = np.unique(_numbers(cells, "y"), return_inverse=True)
    grid = np.full((len(y), len(x)), np.nan)
    grid[row_of_cell, column_of_cell] = _numbers(cells, "value")
    colours = mpl.colormaps[HEAT_MAP].with_extremes(bad="0.6")
    mesh = axes.pcolormesh(x, y, np.ma.masked_invalid(grid), norm=scale, cmap=colours, shading="nearest")

    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}  # contours would cut off the outer half cells
    for contour in rows_by_kind["contour"]:
        paint = colour(panel.layout["styles"][contour["series"]]["colour"])
        axes.contour(x, y, np.ma.masked_invalid(grid), [float(contour["value"])], colors=[paint], linewidths=0.9)
    axes.set(**limits)
    if panel.layout["downward"]:
        axes.invert_yaxis()
    return mesh
