"""Where a drawn figure's marks lie, so that the report can tell what was clicked."""

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from icldyn.figures.draw import Spec
from icldyn.figures.shared_legend import shared_legend


def _one_line(text: str) -> str:
    return text.replace("\n", " ")


def geometry(figure: Figure, layout: Spec) -> dict[str, Spec]:
    """Where each panel and legend lies, in fractions of the picture, and the ranges shown: enough to locate any row.

    A legend's ``numbers`` are each a series, an offset in the text after its name, and the box of the number there.
    """
    styles = {panel["name"]: panel["styles"] for panel in layout["panels"]}
    sharing = {panel["name"] for panel in layout["panels"] if panel["legend"] == "figure"}
    renderer = FigureCanvasAgg(figure).get_renderer()

    def box(*pixels: float) -> list[float]:
        return [round(float(edge), 5) for edge in np.divide(pixels, [*figure.bbox.size] * 2)]

    def legend(axes: Axes) -> Spec | None:
        drawn = shared_legend(figure) if axes.get_label() in sharing else axes.get_legend()
        if not drawn:
            return None
        drawn.draw(renderer)  # its entries have no places until then
        looks = styles[str(axes.get_label())].items()
        names = {
            series if look["legend"] is True else look["legend"]: series for series, look in looks if look["legend"]
        }
        numbers = []
        for entry in drawn.get_texts():
            if entry.get_gid() not in (None, axes.get_label()):  # another panel's entry in a shared legend
                continue
            text, (left, bottom, _, top) = entry.get_text(), entry.get_window_extent(renderer).extents
            name = max((name for name in names if _one_line(text).startswith(_one_line(name))), key=len, default=text)
            height, font = (top - bottom) / (text.count("\n") + 1), entry.get_fontproperties()
            for found in re.compile(r"−?\d+(\.\d+)?(e-\d+)?").finditer(text, len(name)):
                before = (text[:end].rpartition("\n")[2] for end in found.span())
                start, stop = (left + renderer.get_text_width_height_descent(part, font, False)[0] for part in before)
                line = top - height * text.count("\n", 0, found.start())
                numbers.append([names[name], found.start() - len(name), box(start, line - height, stop, line)])
        return {"box": box(*drawn.get_window_extent(renderer).extents), "numbers": numbers}

    return {
        str(axes.get_label()): {
            "box": [float(edge) for edge in axes.get_position().extents],
            "x": [*map(float, axes.get_xlim()), axes.get_xscale()],
            "y": [*map(float, axes.get_ylim()), axes.get_yscale()],
            "legend": legend(axes),
        }
        for axes in figure.axes
        if axes.get_label() in styles
    }
