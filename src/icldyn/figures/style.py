"""Matplotlib's settings for a figure: the project's, and then the user's."""

import difflib
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.font_manager import FontProperties, fontManager

from icldyn.errors import InputError

FONT_SIZE = 9
RC: dict[str, Any] = {
    "font.size": FONT_SIZE,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "contour.negative_linestyle": "solid",
    "path.simplify": False,
}
SIZES = {"axes.titlesize": 9, "legend.fontsize": 7.5, "figure.titlesize": 11, "figure.labelsize": 7.5}
REFUSED = {
    "figure.figsize": "set figure_style.width, and the height follows",
    "figure.dpi": "set savefig.dpi",
    "savefig.bbox": "it would change the width, and the report would lose the marks' places",
    "text.usetex": "names and numbers are plain text, which TeX would misread",
}


def scaled(points: float) -> float:
    """A size that suits the project's font, for the present one."""
    return float(points * mpl.rcParams["font.size"] / FONT_SIZE)


def style(rc: Mapping[str, Any] | None = None) -> Any:
    """Over Matplotlib's defaults, whatever the user's matplotlibrc says. Other sizes follow ``font.size``."""
    factor = float((rc or {}).get("font.size", FONT_SIZE)) / FONT_SIZE
    layers: Any = ["default", RC, {name: size * factor for name, size in SIZES.items()}, dict(rc or {})]
    return matplotlib.style.context(layers)


def check_rc(rc: Mapping[str, Any]) -> None:
    for key, value in rc.items():
        try:
            if key in REFUSED:
                raise ValueError(f"it cannot be set; {REFUSED[key]}")
            if key not in mpl.rcParams:
                close = difflib.get_close_matches(key, mpl.rcParams, n=1)
                raise ValueError(
                    "Matplotlib has no such setting" + "".join(f"; did you mean {name}?" for name in close)
                )
            read: Any = mpl.RcParams({key: value})
            if key == "font.size" and not 4 <= read[key] <= 24:
                raise ValueError(f"it must be 4 to 24 points, not {value}")
            if key == "savefig.dpi" and read[key] != "figure" and not 30 <= read[key] <= 1200:
                raise ValueError(f"it must be 30 to 1,200, not {value}")
        except ValueError as error:
            raise InputError(f"figure_style.rc.{key}: {error}") from None
    with style(rc):
        try:
            fontManager.findfont(font := FontProperties(), fallback_to_default=False)
        except ValueError:
            raise InputError(f"figure_style.rc: no font of the family {font.get_family()} is installed") from None
