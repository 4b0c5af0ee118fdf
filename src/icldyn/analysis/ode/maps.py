"""Error and slope inside and outside the training ranges: Figures 3, 4, 5 and 9."""

import numpy as np

from icldyn.analysis.ode.curves import CONTEXT, ERROR
from icldyn.analysis.ode.evidence import EULER, STEPS, OdeEvidence
from icldyn.analysis.ode.heat import AXES, BOX, RANGES, SYMBOLS, TRIM, contours, explain_grey, parameter_map
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Trace

_MARKS = (
    " Dashed lines mark the training range. The colour scale leaves out the most extreme 2% of cells at each end, "
    "which take its end colours."
)
# An implicit step that divides by zero, but for rounding, gives an error of about 1e32 in place of infinity.
SINGULAR = 1e24


def _methods(evidence: OdeEvidence) -> list[str]:
    return [*evidence.trained(), *EULER]


def _note_others(figure: Figure, evidence: OdeEvidence, suite: str, varied: tuple[str, ...]) -> None:
    trace = Trace("a parameter that is held fixed", evidence.errors(EULER[0], suite, "parameters").sources(0))
    for name in (name for name in RANGES if name not in varied):
        figure.note(f"{SYMBOLS[name]} = {{:g}}", float(evidence.parameter(suite, name)[0]), trace)


def by_context(evidence: OdeEvidence, _: NoSettings) -> Figure:
    methods = _methods(evidence)
    figure = Figure((1.2 + 2.7 * len(methods), 4.2))
    for column, method in enumerate(methods):
        options = {"column": column, "share": "error", "colour_trim": TRIM, "legend": "none" if column else "below"}
        panel = figure.panel(
            evidence.title(method), "α₁", CONTEXT * (not column), colourbar=ERROR, colour_log=True, **options
        )
        errors, alpha1 = (
            evidence.errors(method, "alpha1_line"),
            evidence.parameter("alpha1_line", "alpha1").round(12) + 0.0,
        )
        for (i, j), value in np.ndenumerate(errors.pooled):
            trace = errors.trace("the sliced MSE", f"{i},{j}", errors.values[:, i, j])
            panel.cell(float(alpha1[i]), STEPS[j], float(value), trace)
        singular = errors.pooled > SINGULAR
        contours(panel, errors.pooled[~singular], True, errors.sources())
        if singular.any():
            figure.remark("The contours' range leaves out any cell where a step is singular.", kind="contour")
        explain_grey(panel, evidence.title(method), errors.pooled, True, errors.sources())
        for edge in RANGES["alpha1"]:
            panel.rule("training range", Trace("an end of the training range"), BOX, x=edge)
    _note_others(figure, evidence, "alpha1_line", ("alpha1",))
    return evidence.annotate(figure)


def _maps(name: str, title: str, suite: str, *slope_rows: bool) -> Product:
    def build(evidence: OdeEvidence, _: NoSettings) -> Figure:
        methods = _methods(evidence)
        figure = Figure((1.2 + 2.7 * len(methods), 1.4 + 2.7 * len(slope_rows)))
        for row, slope in enumerate(slope_rows):
            for column, method in enumerate(methods):
                legend = "below" if (row, column) == (len(slope_rows) - 1, 0) else "none"
                panel = f"{evidence.title(method)}: {'slope' if slope else 'error'}"
                parameter_map(figure, evidence, method, suite, slope, panel, row=row, column=column, legend=legend)
        _note_others(figure, evidence, suite, AXES[suite])
        return evidence.annotate(figure)

    caption = "The line under the figure gives the other parameters."
    caption += " A first-order method has a slope near −2." * any(slope_rows)
    return Product(name, title, caption + _MARKS, SolverNeeds((suite,)), build)


PRODUCTS = [
    Product(
        "ode03",
        "Error as α₁ leaves the training range",
        "The context and the grid grow together, as in the paper." + _MARKS,
        SolverNeeds(("alpha1_line",)),
        by_context,
    ),
    _maps("ode04", "Error over α₁ and α₂", "alpha_map", False),
    _maps("ode05", "Convergence slope over α₁ and α₂", "alpha_map", True),
    _maps("ode09", "Error and convergence slope over β₁ and β₂", "beta_map", False, True),
]
