"""Maps over two parameters: the marks that several figures share."""

import numpy as np

from icldyn.analysis.ode.evidence import STEPS, OdeEvidence, slopes
from icldyn.analysis.table import Figure, Panel, Style, Trace
from icldyn.arrays import Floats
from icldyn.ode.equations import EQUATIONS

RANGES = EQUATIONS["linear"].ranges
SYMBOLS = {"alpha1": "α₁", "alpha2": "α₂", "beta1": "β₁", "beta2": "β₂"}
AXES = {"alpha_map": ("alpha1", "alpha2"), "beta_map": ("beta1", "beta2")}
BOX = Style("gbm", "--", 0.9)


def parameter(evidence: OdeEvidence, method: str, suite: str, name: str) -> Floats:
    return evidence.errors(method, suite, "parameters").values[0, :, list(RANGES).index(name)]


def contours(panel: Panel, values: Floats, log: bool, sources: list[str]) -> None:
    """Level lines at 50% and 70% of the panel's own range, on the scale of its colours."""
    shown = values[np.isfinite(values) & ((values > 0) | (not log))]
    if not len(shown):
        return
    low, high = shown.min(), shown.max()
    for share, colour in ((0.5, "cyan"), (0.7, "white")):
        level = low * (high / low) ** share if log else low + share * (high - low)
        trace = Trace(
            f"{share:.0%} of the way from the panel's least value to its greatest{', in logs' * log}", sources
        )
        panel.contour(f"{share:.0%} of range", level, trace, Style(colour))


def parameter_map(
    figure: Figure, evidence: OdeEvidence, method: str, suite: str, slope: bool, name: str, **place: object
) -> None:
    """A method's error at 45 steps, or its slope, over a suite's two parameters."""
    across, up = AXES[suite]
    bar = "Slope of the RMS error" if slope else f"Sliced MSE at {STEPS[-1]} steps"
    panel = figure.panel(name, SYMBOLS[across], SYMBOLS[up], colourbar=bar, colour_log=not slope, share=bar, **place)
    errors = evidence.errors(method, suite)
    values, parts = (slopes(mse) if slope else mse[..., -1] for mse in (errors.pooled, errors.values))
    words = "log-log slope of the root of the sliced MSE against steps" if slope else "the sliced MSE"
    x, y = (parameter(evidence, method, suite, axis) for axis in (across, up))
    for index, value in enumerate(values):
        trace = Trace(words, errors.sources(index if slope else f"{index},{len(STEPS) - 1}"), parts[:, index])
        panel.cell(x[index], y[index], value, trace)
    contours(panel, values, not slope, errors.sources())
    (left, right), (low, high) = RANGES[across], RANGES[up]
    corner = Trace("a corner of the training range")
    panel.line("training range", [left, right, right, left, left], [low, low, high, high, low], corner, BOX)
