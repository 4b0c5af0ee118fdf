"""Laying a figure out at a given width: fewer panels to a row, wrapped words, and the height that they need."""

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

Spec = dict[str, Any]

NARROWEST = 0.27  # inches of a panel's width, its labels included, to each point of the font's size
SHAPE, TALLEST = 0.66, 3.2  # a panel's height: as a share of its width, and at most in inches
CATEGORIES = 0.42  # their names' share of a panel's width
LEGEND_MARGINS = 3.8  # ems of a legend's width that its sample line and its padding take
ROUNDS = 3  # wrapping moves the panels, and so changes the room to wrap in


def reflowed(layout: Spec, width: float) -> Spec:
    """With its legends below their panels. A panel that leaves its neighbours gets the labels that they had for it."""
    panels = layout["panels"]
    natural = max(panel["column"] + panel["span"] for panel in panels)
    columns = min(natural, max(int(width / NARROWEST / mpl.rcParams["font.size"]), 1))
    placed, row, column = [], 0, 0
    for panel in sorted(panels, key=lambda panel: (panel["row"], panel["column"])):
        legend = panel["legend"] if panel["legend"] in ("none", "figure") else "below"
        moved = {"legend": legend, "inches": width / columns}
        if columns < natural:
            span = min(panel["span"], columns)
            row, column = (row + 1, 0) if column + span > columns else (row, column)
            moved |= {"row": row, "column": column, "span": span, "apart": True}
            for label, line in (("xlabel", "column"), ("ylabel", "row")):
                moved[label] = next(
                    (each[label] for each in (panel, *panels) if each[line] == panel[line] and each[label]), ""
                )
            column += span
        placed.append(panel | moved)
    rows = max(panel["row"] for panel in placed) + 1
    return layout | {"size": (width, 12.0 + 12.0 * rows), "panels": placed}  # with room for any legend, until fitted


def fit(figure: Figure, grid: GridSpec, panels: dict[Axes, Spec]) -> None:
    wrap, rows = (
        _Wrapper(figure),
        [[axes for axes in panels if panels[axes]["row"] == row] for row in range(grid.nrows)],
    )
    for text in figure.texts:
        wrap(text, USABLE_WIDTH * figure.bbox.width)
    if legend := shared_legend(figure):
        _wrap_legend(legend, wrap, USABLE_WIDTH * figure.bbox.width)
    for axes, panel in panels.items():
        for label in axes.get_xticklabels() if panel["xticks"] else ():
            label.set(rotation=90, ha="right", va="center")
        if names := panel["categories"]:
            room = CATEGORIES * panel["inches"] * panel["span"] * figure.dpi
            axes.set_yticks(range(len(names)), [wrap(label, room) for label in axes.get_yticklabels()])
        _fit_words(axes, wrap, 0.4 * panel["inches"] * figure.dpi, TALLEST * figure.dpi)
    for _ in range(ROUNDS):
        arrange(figure)
        heights = [max(_height(axes, panels[axes]) for axes in row) for row in rows]
        for axes in figure.axes:
            _fit_words(axes, wrap, axes.bbox.width, heights[panels[axes]["row"]] if axes in panels else min(heights))
        grid.set_height_ratios(heights)
        arrange(figure)
        spare = sum(row[0].bbox.height for row in rows) - sum(heights)
        figure.set_figheight(round(figure.get_figheight() - spare / figure.dpi, 2))
    arrange(figure)
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if not isinstance(axis.get_major_locator(), FixedLocator):  # or else they are names
            _thin(axis)


def _height(axes: Axes, panel: Spec) -> float:
    """In pixels."""
    em = mpl.rcParams["font.size"] * axes.figure.dpi / 72
    if not panel["categories"]:
        return float(max(min(SHAPE * axes.bbox.width, TALLEST * axes.figure.dpi), 9 * em))
    names = [label.get_window_extent().height for label in axes.get_yticklabels()]
    pitch = max((above + below) / 2 for above, below in pairwise([*names, names[-1]])) + em / 3
    return float(max(len(names) * pitch, 9 * em if panel["ylabel"] else 3 * em))


def _fit_words(axes: Axes, wrap: "_Wrapper", width: float, height: float) -> None:
    for text, room in ((axes.title, width), (axes.xaxis.label, width), (axes.yaxis.label, height)):
        wrap(text, room)
    if legend := axes.get_legend():
        _wrap_legend(legend, wrap, width)
        below = axes.xaxis.get_tightbbox()
        drop = ScaledTranslation(
            0, (below.y0 - axes.bbox.y0) / axes.figure.dpi if below else 0, axes.figure.dpi_scale_trans
        )
        legend.set_bbox_to_anchor((0.5, 0), axes.transAxes + drop)


def _wrap_legend(legend: Legend, wrap: "_Wrapper", width: float) -> None:
    """Wrap a legend's entries so that one column of them is at most ``width`` pixels wide."""
    em = legend.prop.get_size_in_points() * legend.figure.dpi / 72
    for text in legend.get_texts():
        wrap(text, width - LEGEND_MARGINS * em)


def _thin(axis: Axis) -> None:
    """Leave out every other tick until no two labels touch."""
    low, high = sorted(axis.get_view_interval())
    while True:
        ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
        shown = {
            at: label.get_window_extent().padded(1) for at, label in ticks if low <= at <= high and label.get_text()
        }
        if not any(first.overlaps(second) for first, second in pairwise(shown.values())):
            return
        axis.set_major_locator(FixedLocator(list(shown)[::2]))


class _Wrapper:
    """Turns spaces into line breaks, so that each number keeps its place in the text. A long word is made smaller."""

    def __init__(self, figure: Figure) -> None:
        self._renderer: Any = figure.canvas.get_renderer()  # type: ignore[attr-defined]
        self._originals: dict[Text, tuple[str, float]] = {}

    def __call__(self, text: Text, room: float) -> str:
        words, size = self._originals.setdefault(text, (text.get_text(), float(text.get_fontsize())))

        def width(line: str) -> float:
            return float(self._renderer.get_text_width_height_descent(line, text.get_fontproperties(), False)[0])

        text.set_fontsize(size)
        text.set_fontsize(size * min(room / max(map(width, words.split()), default=room), 1))
        lines: list[str] = []
        for first, *rest in (line.split(" ") for line in words.split("\n")):
            lines.append(first)
            for word in rest:
                lines[-1:] = [joined] if width(joined := f"{lines[-1]} {word}") <= room else [lines[-1], word]
        text.set_text("\n".join(lines))
        return text.get_text()
