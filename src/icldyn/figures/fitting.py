"""Laying a figure out anew for a given width, such as a journal's column.

``reflowed`` decides, before anything is drawn, how many panels go in a row. ``fit`` then wraps the drawn figure's
words, and gives it the height that it needs.
"""

from itertools import pairwise
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import ScaledTranslation

from icldyn.figures.shared_legend import USABLE_WIDTH, arrange, shared_legend

Spec = dict[str, Any]  # a figure's layout, one of its panels or a series' style, as plain JSON values

POINTS_PER_INCH = 72
NARROWEST = 0.27  # a panel's least width, labels included, in inches per point of the font's size
SHAPE = 0.66  # a panel's height divided by its width
TALLEST = 3.2  # a panel's greatest height in inches, unless it lists categories
LOWEST = 9  # a panel's least height in ems, which leaves room for the label of its y axis
LOWEST_UNLABELLED = 3  # the same for a panel of categories with no such label
CATEGORY_SHARE = 0.42  # the share of a panel's width that the names of its categories may take
FIRST_WRAP_SHARE = 0.4  # the share of a column's width to which words are wrapped before the first layout
LEGEND_MARGINS = 3.8  # ems of a legend's width that its sample line and its padding take
AMPLE_HEIGHT = 12.0  # inches for each row of panels, and for the rest: room for any legend, until ``fit`` trims it
ROUNDS = 3  # wrapping moves the panels, which in turn changes the room to wrap in


def reflowed(layout: Spec, width: float) -> Spec:
    """Give a layout that is ``width`` inches wide, with fewer panels to a row if they would be too narrow.

    A panel's own legend goes below the panel. Each panel gains ``column_inches``, the width of a column.
    """
    panels = layout["panels"]
    original_columns = max(panel["column"] + panel["span"] for panel in panels)
    columns_that_fit = max(int(width / NARROWEST / mpl.rcParams["font.size"]), 1)
    columns = min(original_columns, columns_that_fit)
    placed = []
    row = column = 0
    for panel in sorted(panels, key=lambda panel: (panel["row"], panel["column"])):
        legend = panel["legend"] if panel["legend"] in ("none", "figure") else "below"
        changes = {"legend": legend, "column_inches": width / columns}
        if columns < original_columns:
            span = min(panel["span"], columns)
            if column + span > columns:
                row += 1
                column = 0
            changes |= {"row": row, "column": column, "span": span, "own_colourbar": True}
            changes["xlabel"] = _label_in_line(panel, panels, "xlabel", "column")
            changes["ylabel"] = _label_in_line(panel, panels, "ylabel", "row")
            column += span
        placed.append(panel | changes)
    rows = max(panel["row"] for panel in placed) + 1
    return layout | {"size": (width, AMPLE_HEIGHT * (rows + 1)), "panels": placed}


def _label_in_line(panel: Spec, panels: list[Spec], label: str, line: str) -> str:
    """Give a panel's axis label or, if that is blank, the label of a neighbour in the same row or column.

    ``label`` and ``line`` are keys of a panel: "xlabel" and "column", or "ylabel" and "row".
    Often only the first panel of a row labels its y axis. A panel that leaves that row needs the label itself.
    """
    for other in (panel, *panels):
        if other[line] == panel[line] and other[label]:
            return str(other[label])
    return ""


def fit(figure: Figure, grid: GridSpec, panels: dict[Axes, Spec]) -> None:
    """Wrap the words of a figure that was drawn from a ``reflowed`` layout, and set its height."""
    wrap = _Wrapper(figure)
    for text in figure.texts:
        wrap(text, USABLE_WIDTH * figure.bbox.width)
    if legend := shared_legend(figure):
        _wrap_legend(legend, wrap, USABLE_WIDTH * figure.bbox.width)
    for axes, panel in panels.items():
        _fit_named_ticks(axes, panel, wrap)
        _fit_words(axes, wrap, FIRST_WRAP_SHARE * panel["column_inches"] * figure.dpi, TALLEST * figure.dpi)

    rows = [[axes for axes in panels if panels[axes]["row"] == row] for row in range(grid.nrows)]
    for _ in range(ROUNDS):
        arrange(figure)
        heights = [max(_wanted_height(axes, panels[axes]) for axes in row) for row in rows]
        for axes in figure.axes:
            is_colour_bar = axes not in panels
            _fit_words(axes, wrap, axes.bbox.width, min(heights) if is_colour_bar else heights[panels[axes]["row"]])
        grid.set_height_ratios(heights)
        arrange(figure)
        spare = sum(row[0].bbox.height for row in rows) - sum(heights)
        figure.set_figheight(round(figure.get_figheight() - spare / figure.dpi, 2))
    arrange(figure)

    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if not isinstance(axis.get_major_locator(), FixedLocator):  # fixed ticks are names, and all must stay
                _thin_ticks(axis)


def _fit_named_ticks(axes: Axes, panel: Spec, wrap: "_Wrapper") -> None:
    """Turn the names along the x axis upright, and wrap the names of categories."""
    if panel["xticks"]:
        for label in axes.get_xticklabels():
            label.set(rotation=90, ha="right", va="center")
    if names := panel["categories"]:
        room = CATEGORY_SHARE * panel["column_inches"] * panel["span"] * axes.figure.dpi
        axes.set_yticks(range(len(names)), [wrap(label, room) for label in axes.get_yticklabels()])


def _wanted_height(axes: Axes, panel: Spec) -> float:
    """Choose a panel's height, in pixels."""
    em = mpl.rcParams["font.size"] * axes.figure.dpi / POINTS_PER_INCH
    if not panel["categories"]:
        return float(max(min(SHAPE * axes.bbox.width, TALLEST * axes.figure.dpi), LOWEST * em))
    # Categories are evenly spaced, so the two tallest neighbouring names set the spacing of all.
    heights = [label.get_window_extent().height for label in axes.get_yticklabels()]
    spacing = max((above + below) / 2 for above, below in pairwise([*heights, heights[-1]])) + em / 3
    lowest = LOWEST if panel["ylabel"] else LOWEST_UNLABELLED
    return float(max(len(heights) * spacing, lowest * em))


def _fit_words(axes: Axes, wrap: "_Wrapper", width: float, height: float) -> None:
    """Wrap a panel's title, labels and legend to its size in pixels, and hang the legend under the x axis."""
    wrap(axes.title, width)
    wrap(axes.xaxis.label, width)
    wrap(axes.yaxis.label, height)
    if legend := axes.get_legend():
        _wrap_legend(legend, wrap, width)
        x_axis = axes.xaxis.get_tightbbox()
        inches = (x_axis.y0 - axes.bbox.y0) / axes.figure.dpi if x_axis else 0
        drop = ScaledTranslation(0, inches, axes.figure.dpi_scale_trans)
        legend.set_bbox_to_anchor((0.5, 0), axes.transAxes + drop)


def _wrap_legend(legend: Legend, wrap: "_Wrapper", width: float) -> None:
    """Wrap a legend's entries so that one column of them is at most ``width`` pixels wide."""
    em = legend.prop.get_size_in_points() * legend.figure.dpi / POINTS_PER_INCH
    for text in legend.get_texts():
        wrap(text, width - LEGEND_MARGINS * em)


def _thin_ticks(axis: Axis) -> None:
    """Leave out every other tick until no two labels touch."""
    low, high = sorted(axis.get_view_interval())
    while True:
        boxes = {}
        for place, label in zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False):
            if low <= place <= high and label.get_text():
                boxes[place] = label.get_window_extent().padded(1)
        if not any(first.overlaps(second) for first, second in pairwise(boxes.values())):
            return
        axis.set_major_locator(FixedLocator(list(boxes)[::2]))


class _Wrapper:
    """Wraps texts to a width in pixels. A text may be wrapped again, since its original words and size are kept.

    It only turns spaces into line breaks, so each number keeps its offset in the text, by which the report finds it.
    If one word is wider than the room, the whole text is made smaller.
    """

    def __init__(self, figure: Figure) -> None:
        self._renderer: Any = figure.canvas.get_renderer()  # type: ignore[attr-defined]
        self._originals: dict[Text, tuple[str, float]] = {}

    def __call__(self, text: Text, room: float) -> str:
        original, size = self._originals.setdefault(text, (text.get_text(), float(text.get_fontsize())))

        def width(line: str) -> float:
            return float(self._renderer.get_text_width_height_descent(line, text.get_fontproperties(), False)[0])

        text.set_fontsize(size)
        widest_word = max(map(width, original.split()), default=room)
        text.set_fontsize(size * min(room / widest_word, 1))
        lines: list[str] = []
        for paragraph in original.split("\n"):
            first_word, *words = paragraph.split(" ")
            lines.append(first_word)
            for word in words:
                longer = f"{lines[-1]} {word}"
                if width(longer) <= room:
                    lines[-1] = longer
                else:
                    lines.append(word)
        text.set_text("\n".join(lines))
        return text.get_text()
