"""Maps over two parameters: the marks that several figures share."""

import numpy as np

from icldyn.analysis.ode.evidence import SLOPE, SLOPES_FROM, STEPS, OdeEvidence, slopes
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.arrays import Floats
from icldyn.ode.equations import EQUATIONS

RANGES = EQUATIONS["linear"].ranges
SYMBOLS = {"alpha1": "α₁", "alpha2": "α₂", "beta1": "β₁", "beta2": "β₂", "y0": "y₀", "t_end": "tₑ"}
AXES = {"alpha_map": ("alpha1", "alpha2"), "beta_map": ("beta1", "beta2")}
TRIM = 0.02  # of the cells at each end of a colour scale
BOX = Style("gbm", "--", 0.9)


def level(values: Floats, share: float, log: bool) -> float:
    """This share of the way from the least value that a map can show to the greatest, on the scale of its colours."""
    shown = values[np.isfinite(values) & ((values > 0) | (not log))]
    if not len(shown):
        return np.nan
    low, high = shown.min(), shown.max()
    return float(low * (high / low) ** share if log else low + share * (high - low))


def contours(panel: Panel, values: Floats, log: bool, sources: list[str]) -> None:
    """The paper's level lines, at 50% and 70% of the panel's own range."""
    way = "of the way from a panel's least value to its greatest" + ", in logs" * log
    for share, colour in ((0.5, "cyan"), (0.7, "white")):
        if np.isfinite(height := level(values, share, log)):
            panel.contour(f"{share:.0%} of range", height, Trace(f"{share:.0%} {way}", sources), Style(colour))
            panel.figure.define(f"contours of {'error' if log else 'slope'}", f"shares {way}")


def explain_grey(panel: Panel, name: str, values: Floats, log: bool, sources: list[str]) -> None:
    if grey := int((~np.isfinite(values) | (log & (values <= 0))).sum()):
        text = f"grey in “{name}”: {{:g}} cell{'s' * (grey > 1)} where a step is singular or the error is zero"
        panel.figure.note(text, grey, Trace("a count of the cells with no value on this scale", sources))


def parameter_map(
    figure: Figure, evidence: OdeEvidence, method: str, suite: str, slope: bool, name: str, **place: object
) -> None:
    """A method's error at 45 steps, or its slope, over a suite's two parameters."""
    across, up = AXES[suite]
    bar = f"Slope of the MSE, from {SLOPES_FROM} steps on" if slope else f"Sliced MSE at {STEPS[-1]} steps"
    panel = figure.panel(
        name, SYMBOLS[across], SYMBOLS[up], colourbar=bar, colour_log=not slope, share=bar, colour_trim=TRIM, **place
    )
    errors = evidence.errors(method, suite)
    values, parts = (slopes(mse) if slope else mse[..., -1] for mse in (errors.pooled, errors.values))
    words = SLOPE if slope else "the sliced MSE"
    x, y = (evidence.parameter(suite, axis).round(12) + 0.0 for axis in (across, up))
    for index, value in enumerate(values):
        trace = errors.trace(words, index if slope else f"{index},{len(STEPS) - 1}", parts[:, index])
        panel.cell(x[index], y[index], value, trace)
    contours(panel, values, not slope, errors.sources())
    explain_grey(panel, name, values, not slope, errors.sources())
    (left, right), (low, high) = RANGES[across], RANGES[up]
    corner = Trace("a corner of the training range")
    panel.line("training range", [left, right, right, left, left], [low, low, high, high, low], corner, BOX)
