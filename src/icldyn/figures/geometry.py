"""Where a drawn figure's panels and legends lie, so that the report can tell what was clicked.

A *box* is [left, bottom, right, top], in fractions of the picture from its lower left corner.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from icldyn.figures.fitting import Spec
from icldyn.figures.shared_legend import shared_legend

_NUMBER = re.compile(r"−?\d+(\.\d+)?(e-\d+)?")


def geometry(figure: Figure, layout: Spec) -> dict[str, Spec]:
    """Describe each panel, by its name, well enough to locate any row of the figure's table.

    A panel has its ``box``, the ends and the scale of its axes ``x`` and ``y``, and its ``legend`` or None. A legend
    has its ``box`` and its ``numbers``. Each of those is [series, offset, box], where the offset counts the characters
    between the end of the series' name and the number.
    """
    panels = {panel["name"]: panel for panel in layout["panels"]}
    renderer = FigureCanvasAgg(figure).get_renderer()
    places = {}
    for axes in figure.axes:
        name = str(axes.get_label())
        if name not in panels:  # a colour bar
            continue
        legend = shared_legend(figure) if panels[name]["legend"] == "figure" else axes.get_legend()
        places[name] = {
            "box": [float(edge) for edge in axes.get_position().extents],
            "x": [*map(float, axes.get_xlim()), axes.get_xscale()],
            "y": [*map(float, axes.get_ylim()), axes.get_yscale()],
            "legend": _legend_geometry(figure, legend, panels[name], renderer) if legend else None,
        }
    return places


def _legend_geometry(figure: Figure, legend: Legend, panel: Spec, renderer: Any) -> Spec:
    legend.draw(renderer)  # its entries have no places until it is drawn
    series_by_name = {}
    for series, style in panel["styles"].items():
        if style["legend"]:
            series_by_name[series if style["legend"] is True else style["legend"]] = series
    numbers = []
    for entry in legend.get_texts():
        if entry.get_gid() not in (None, panel["name"]):  # another panel's entry in a shared legend
            continue
        text = entry.get_text()
        # One name may start with another, as "AR1, σ by level" does with "AR1". The longest is the entry's own.
        names = [name for name in series_by_name if _one_line(text).startswith(_one_line(name))]
        name = max(names, key=len, default=text)
        for start, pixels in _numbers_in(entry, len(name), renderer):
            numbers.append([series_by_name[name], start - len(name), _box(figure, pixels)])
    return {"box": _box(figure, legend.get_window_extent(renderer).extents), "numbers": numbers}


def _numbers_in(entry: Text, first: int, renderer: Any) -> Iterator[tuple[int, list[float]]]:
    """Find each number from the character ``first`` on. Gives its offset in the text, and its edges in pixels."""
    text = entry.get_text()
    left, bottom, _, top = entry.get_window_extent(renderer).extents
    line_height = (top - bottom) / (text.count("\n") + 1)

    def x_of(offset: int) -> float:
        line_so_far = text[:offset].rpartition("\n")[2]
        return float(left + renderer.get_text_width_height_descent(line_so_far, entry.get_fontproperties(), False)[0])

    for match in _NUMBER.finditer(text, first):
        line_top = top - line_height * text.count("\n", 0, match.start())
        yield match.start(), [x_of(match.start()), line_top - line_height, x_of(match.end()), line_top]


def _box(figure: Figure, pixels: Iterable[float]) -> list[float]:
    width, height = figure.bbox.size
    return [round(float(edge), 5) for edge in np.divide(list(pixels), [width, height, width, height])]


def _one_line(text: str) -> str:
    return text.replace("\n", " ")
