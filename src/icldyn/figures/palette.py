"""One colour for each system and method, in every figure. The Okabe-Ito and Tol sets suit colour-blind readers."""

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
    # predictors; a forecaster's colour is set in its own class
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
}
MODELS = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, INDIGO, OLIVE, WINE)
OWN_SYSTEMS = ("#000000", "#44AA99", "#AA4499", "#117733", "#CC6677")
# For built-in systems with no entry above. In grey they would look like each other, and like the colour "context".
FURTHER_SYSTEMS = ("#EE3377", "#997700", "#225555", "#EE99AA")
# A trained solver's colour depends only on its number of layers. Any other number picks from FURTHER_DEPTHS.
DEPTHS = {2: SKY, 4: BLUE, 12: "#44AA99", 24: INDIGO}
FURTHER_DEPTHS = ("#000000", "#225555", "#AA4499", "#117733", "#997700", "#6699CC", "#EE3377")
HEAT_MAP = "magma"
ORDERED_SCALE = "viridis"
ORDERED_SCALE_END = 0.88  # the rest of that scale is a yellow too pale to see on white


def colour(name: str | float) -> str:
    """Give the code of a colour, such as ``#0072B2``.

    ``name`` is a key of ``COLOURS``, a code, or a number from 0 to 1 on the ordered scale. It may also be ``model:N``
    for the Nth language model, ``own:N`` for the Nth of the user's systems, or ``depth:N`` for a solver of N layers.
    An unknown name gives grey.
    """
    if not isinstance(name, str):
        return to_hex(colormaps[ORDERED_SCALE](ORDERED_SCALE_END * name))
    if name.startswith("#"):
        return name
    kind, _, number = name.partition(":")
    if kind == "depth":
        return DEPTHS.get(int(number), FURTHER_DEPTHS[int(number) % len(FURTHER_DEPTHS)])
    if number:
        cycle = MODELS if kind == "model" else OWN_SYSTEMS
        return cycle[int(number) % len(cycle)]
    further = [system for system in SYSTEMS if system not in COLOURS]
    if name in further:
        return FURTHER_SYSTEMS[further.index(name) % len(FURTHER_SYSTEMS)]
    return COLOURS.get(name, GREY)
