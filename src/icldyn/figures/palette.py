"""One colour per system and method throughout, from the Okabe-Ito and Tol sets, which suit colour-blind readers."""

from matplotlib import colormaps
from matplotlib.colors import to_hex

from icldyn.dynamics.systems import SYSTEMS

BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
INDIGO, OLIVE, WINE, GREY = "#332288", "#999933", "#882255", "#808080"

COLOURS = {
    # systems
    "markov": BLUE,
    "brownian": ORANGE,
    "gbm": GREEN,
    "noisy_logistic": VERMILION,
    "logistic": PURPLE,
    "lorenz": SKY,
    "ou": INDIGO,
    "gaussian_noise": OLIVE,
    "uniform_noise": WINE,
    # predictors; a forecaster's colour is in its definition
    "model": BLUE,
    "truth": "#000000",
    # solvers
    "control": WINE,
    "euler_explicit": ORANGE,
    "euler_implicit": VERMILION,
    "rk4": GREEN,
    "interpolation": PURPLE,
    "spline": OLIVE,
    "fitted_field": WINE,
    "least_squares": GREEN,
    # other marks
    "context": GREY,
    "highlight": VERMILION,
    "cyan": "#00E5FF",
    "white": "#FFFFFF",
}
MODELS = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, INDIGO, OLIVE, WINE)
OWN_SYSTEMS = ("#000000", "#44AA99", "#AA4499", "#117733", "#CC6677")
# For built-in systems with no entry above. Grey would not tell them from each other, or from the context.
FURTHER_SYSTEMS = ("#EE3377", "#997700", "#225555", "#EE99AA")
# A solver's colour goes by its layers alone. Other depths take the Nth of the further colours.
DEPTHS = {2: SKY, 4: BLUE, 12: "#44AA99", 24: INDIGO}
FURTHER_DEPTHS = ("#000000", "#225555", "#AA4499", "#117733", "#997700", "#6699CC", "#EE3377")
HEAT_MAP = "magma"


def colour(name: str | float) -> str:
    """By name, by code, or by place on an ordered scale.

    ``model:N`` and ``own:N`` name the Nth model and user's system, and ``depth:N`` a solver of N layers.
    """
    if not isinstance(name, str):
        return to_hex(colormaps["viridis"](0.88 * name))
    if name.startswith("#"):
        return name
    kind, _, number = name.partition(":")
    if kind == "depth":
        return DEPTHS.get(int(number)) or FURTHER_DEPTHS[int(number) % len(FURTHER_DEPTHS)]
    if number:
        cycle = MODELS if kind == "model" else OWN_SYSTEMS
        return cycle[int(number) % len(cycle)]
    further = [system for system in SYSTEMS if system not in COLOURS]
    if name in further:
        return FURTHER_SYSTEMS[further.index(name) % len(FURTHER_SYSTEMS)]
    return COLOURS.get(name, GREY)
