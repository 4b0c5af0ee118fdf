"""One legend under a whole figure, for the panels that have ``legend="figure"``."""

import math
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.transforms import ScaledTranslation

USABLE_WIDTH = 0.96  # the share of a figure's width that its title, its footer or this legend may take
GAP = 0.04  # inches between this legend and the footer under it


class LegendEntry(NamedTuple):
    handle: Any  # the line, dot or bar that stands for the series
    panel: str  # the first panel that has the entry


def add_shared_legend(figure: Figure, entries: dict[str, LegendEntry]) -> None:
    """Add the legend, in as few rows as fit the figure's width. ``arrange`` then puts it in its place.

    ``entries`` is keyed by each entry's text. A text's ``gid`` is set to its panel's name, so that the report can
    tell whose numbers it shows.
    """
    handles = [entry.handle for entry in entries.values()]
    for rows in range(1, len(entries) + 1):
        columns = math.ceil(len(entries) / rows)
        legend = figure.legend(handles, list(entries), loc="lower center", ncols=columns, borderaxespad=0)
        for text, entry in zip(legend.get_texts(), entries.values(), strict=True):
            text.set(parse_math=False, gid=entry.panel)
        if columns == 1 or legend.get_window_extent().width <= USABLE_WIDTH * figure.bbox.width:
            return
        legend.remove()


def shared_legend(figure: Figure) -> Legend | None:
    return figure.legends[0] if figure.legends else None


def arrange(figure: Figure) -> None:
    """Run Matplotlib's constrained layout, with the shared legend between the panels and the footer.

    Matplotlib's own ``loc="outside lower center"`` would put the legend on top of the footer.
    """
    legend = shared_legend(figure)
    if legend is None:
        ConstrainedLayoutEngine().execute(figure)
        return
    reserved = (legend.get_window_extent().height + GAP * figure.dpi) / figure.bbox.height
    ConstrainedLayoutEngine(rect=(0, reserved, 1, 1 - reserved)).execute(figure)
    footers = [text for text in figure.texts if text.get_gid() == "footer"]
    footer_top = footers[0].get_window_extent().y1 / figure.dpi if footers else 0  # inches
    lift = ScaledTranslation(0, footer_top + GAP, figure.dpi_scale_trans)
    legend.set_bbox_to_anchor((0.5, 0), figure.transFigure + lift)
