"""Matplotlib's settings for a figure: the project's, and then the user's."""

import difflib
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.font_manager import FontProperties, fontManager

from icldyn.errors import InputError

FONT_SIZE = 9  # points
RC: dict[str, Any] = {
    "font.size": FONT_SIZE,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "contour.negative_linestyle": "solid",
    "path.simplify": False,
}
# In points, at FONT_SIZE. The footer's size is figure.labelsize.
SIZES = {"axes.titlesize": 9, "legend.fontsize": 7.5, "figure.titlesize": 11, "figure.labelsize": 7.5}
# The settings that a user may not change, each with the reason or the alternative.
REFUSED = {
    "figure.figsize": "set figure_style.width, and the height follows",
    "figure.dpi": "set savefig.dpi",
    "savefig.bbox": "it would change the width, and the report would lose the marks' places",
    "text.usetex": "names and numbers are plain text, which TeX would misread",
}


def scaled(points: float) -> float:
    """Scale a size that suits the project's ``FONT_SIZE`` to suit the font size in force."""
    return float(points * mpl.rcParams["font.size"] / FONT_SIZE)


def style(rc: Mapping[str, Any] | None = None) -> Any:
    """Give a context manager that applies the project's settings, and then the user's ``rc``.

    It starts from Matplotlib's defaults, whatever the user's matplotlibrc says. The sizes of titles, legends and the
    footer are in proportion to ``font.size``.
    """
    users = dict(rc) if rc else {}
    factor = float(users.get("font.size", FONT_SIZE)) / FONT_SIZE
    layers: Any = ["default", RC, {name: size * factor for name, size in SIZES.items()}, users]
    return matplotlib.style.context(layers)


def check_rc(rc: Mapping[str, Any]) -> None:
    """Raise an ``InputError`` if figures cannot be drawn with these settings of ``figure_style.rc``."""
    for key, value in rc.items():
        try:
            _check_setting(key, value)
        except ValueError as error:
            raise InputError(f"figure_style.rc.{key}: {error}") from None
    with style(rc):
        font = FontProperties()
        try:
            fontManager.findfont(font, fallback_to_default=False)
        except ValueError:
            raise InputError(f"figure_style.rc: no font of the family {font.get_family()} is installed") from None


def _check_setting(key: str, value: Any) -> None:
    if key in REFUSED:
        raise ValueError(f"it cannot be set; {REFUSED[key]}")
    if key not in mpl.rcParams:
        similar = difflib.get_close_matches(key, mpl.rcParams, n=1)
        suggestion = f"; did you mean {similar[0]}?" if similar else ""
        raise ValueError(f"Matplotlib has no such setting{suggestion}")
    validated: Any = mpl.RcParams({key: value})  # this raises a ValueError if Matplotlib refuses the value
    if key == "font.size" and not 4 <= validated[key] <= 24:
        raise ValueError(f"it must be 4 to 24 points, not {value}")
    if key == "savefig.dpi" and validated[key] != "figure" and not 30 <= validated[key] <= 1200:
        raise ValueError(f"it must be 30 to 1,200, not {value}")
