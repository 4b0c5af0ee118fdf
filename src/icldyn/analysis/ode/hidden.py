"""Hidden equations: error against examples, and one equation's predictions as they arrive."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from icldyn.analysis.ode.curves import median_curve, quartiles
from icldyn.analysis.ode.evidence import TITLES, Errors, OdeEvidence
from icldyn.analysis.ode.measures import line
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Style, Table, Trace

SUITES = {
    "held_out": "Held-out equations",
    "wide_parameters": "Parameters drawn more widely",
    "outer_initial": "Initial values beyond their range",
}
OUTSIDE = tuple(SUITES)[1:]
FEWEST_EQUATIONS = 16
SHOWN_COUNTS = (0, 1, 4, 8, 16)
EXAMPLES = "Examples in the context"


def _curves(evidence: OdeEvidence, family: str, suite: str) -> Iterator[tuple[str, str, Errors]]:
    """Each method, its context and its errors; none if too few of the suite's equations have solutions."""
    for method, solver in evidence.solvers(family).items():
        if len((errors := evidence.errors(method, suite, equation=family)).pooled) >= FEWEST_EQUATIONS:
            yield method, "own", errors
            if solver.layers:
                yield method, "other", evidence.errors(method, suite, "other", family)


def _annotated(figure: Figure, evidence: OdeEvidence, family: str, drawn: str = "median") -> Figure:
    about, trace = evidence.about(family), Trace("as the family defines it")
    figure.note(about["title"], None, trace)
    if about["noise"]:
        figure.note(", examples with noise of σ = {:g}", about["noise"], trace)
    return evidence.annotate(figure, family, drawn)


def by_examples(evidence: OdeEvidence, _: NoSettings) -> Figure:
    (family,) = evidence.equations
    suites = {suite: curves for suite in SUITES if (curves := list(_curves(evidence, family, suite)))}
    figure = Figure((1.8 + 3.4 * max(len(suites), 2), 5.8))
    for column, (suite, curves) in enumerate(suites.items()):
        options = {"column": column, "share": "error", "legend": "none" if column else "below", "integer_ticks": "x"}
        panel = figure.panel(SUITES[suite], EXAMPLES, "MSE", ylog=True, **options)
        for method, context, errors in curves:
            title, style = evidence.title(method, family), evidence.style(method, family)
            if context == "other":
                title, style = f"{title}, with another equation's examples", Style("highlight", ":")
            median_curve(panel, title, errors, style, np.arange(errors.pooled.shape[1]))
        count = Trace("the number of equations", errors.sources())
        figure.note(", {:,.0f}" if column else "equations in each panel: {:,.0f}", len(errors.pooled), count)
    figure.remark("Least squares is told the equation's form.", series=TITLES["least_squares"])
    figure.remark("The fitted field knows nothing but the examples.", series=TITLES["fitted_field"])
    for suite in OUTSIDE:
        figure.remark("Outside the training ranges, distributions are 1.5 times as wide.", panel=SUITES[suite])
    for suite in (suite for suite in SUITES if suite not in suites):
        figure.remark(f"There is no panel “{SUITES[suite]}”: too few of its equations have solutions.")
    return _annotated(figure, evidence, family)


def forms(evidence: OdeEvidence, _: NoSettings) -> Figure:
    (family,), figure = evidence.equations, Figure((9.6, 4.6))
    method = evidence.trained(family)[-1]
    errors = evidence.errors(method, "held_out", equation=family)
    counts = np.arange(1, errors.pooled.shape[1])
    medians, traces = zip(*(quartiles(errors, count) for count in counts.tolist()), strict=True)
    for column, name in enumerate(("A power law is straight here", "An exponential is straight here")):
        options = {"column": column, "share": "error", "legend": "upper right" if column else "none"}
        panel = figure.panel(name, EXAMPLES, "Median MSE", xlog=not column, ylog=True, **options)
        style = evidence.style(method, family)
        panel.points(evidence.title(method, family), counts, [median.value for median in medians], traces, style)
        for form, x, look in (("power law", np.log(counts), "truth"), ("exponential", 1.0 * counts, "highlight")):
            slope, intercept, residual = line(x, errors.pooled[:, 1:])
            trace = Trace(f"{form} fitted to the log of the median MSE", errors.sources(":,1:"))
            panel.line(form, counts, np.exp(intercept + slope * x), trace, Style(look, "--", 0.9))
            panel.legend(form, ", exponent {:.2f}" if form == "power law" else ", rate {:.2f}", slope, trace)
            panel.legend(
                form, "; misses the MSE by {:.2f}×", np.exp(residual), trace.about("RMS residual, as a factor")
            )
    return _annotated(figure, evidence, family)


def sharpening(evidence: OdeEvidence, _: NoSettings) -> Figure:
    (family,) = evidence.equations
    method, variables = evidence.trained(family)[-1], evidence.about(family)["variables"]
    times, examples, exact, predicted = (
        evidence.errors(method, "example", dataset, family) for dataset in ("t", "examples", "exact", "predicted")
    )
    figure = Figure((13.0, 2.2 + 2.7 * len(variables)))
    looks = {
        "example": Style("highlight", weight=0.8, opacity=0.45, legend="the examples"),
        "exact": Style("truth", weight=0.5, legend="true solutions"),
        "predicted": Style(evidence.style(method, family).colour, weight=0.7, legend=evidence.title(method, family)),
    }
    for row, variable in enumerate(variables):
        for column, count in enumerate(SHOWN_COUNTS):
            name = f"{variable}: " * (len(variables) > 1) + f"{count} example{'s' * (count != 1)}"
            legend = "below" if (row, column) == (len(variables) - 1, len(SHOWN_COUNTS) // 2) else "none"
            panel = figure.panel(
                name, "t", variable * (not column), row=row, column=column, share=variable, legend=legend
            )
            shown: list[tuple[str, Errors, tuple[int, ...]]] = [
                ("example", examples, (index, row)) for index in range(count)
            ]
            for query in range(exact.values.shape[1]):
                shown += [("exact", exact, (query, row)), ("predicted", predicted, (count, query, row))]
            for kind, stored, place in shown:
                values, index = stored.values[0][place], ",".join(map(str, place))
                traces = [
                    Trace("the solution at this time", stored.sources(f"{index},{i}")[:1]) for i in range(len(values))
                ]
                mark = panel.points if kind == "predicted" else panel.line
                mark(f"{kind} {place[-2] + 1}", times.values[0], values, traces, looks[kind])
    return _annotated(figure, evidence, family, "the first is drawn")


def errors_table(evidence: OdeEvidence, _: NoSettings, suites: tuple[str, ...]) -> Table:
    columns = "family suite method context examples median_mse lower_quartile upper_quartile equations training_steps"
    table = Table(columns.split(), "median_mse")
    for family in evidence.equations:
        for suite in suites:
            for method, context, errors in _curves(evidence, family, suite):
                for count in np.flatnonzero(~np.isnan(errors.pooled[0])).tolist():
                    (median, lower, upper), trace = quartiles(errors, count)
                    table.add(
                        trace,
                        **{"family": family, "suite": suite, "method": method, "context": context, "examples": count},
                        **{"median_mse": median, "lower_quartile": lower, "upper_quartile": upper},
                        equations=len(errors.pooled),
                        training_steps=evidence.solvers(family)[method].training_steps or None,
                    )
    return table


PRODUCTS = [
    Product(
        "ode_hidden",
        "A hidden equation: error against examples",
        "The model sees an initial value and solutions from other initial values, and never the equation. Lines are "
        "medians over equations, and bands their quartiles.",
        SolverNeeds(tuple(SUITES), hidden="each"),
        by_examples,
    ),
    Product(
        "ode_hidden_forms",
        "A hidden equation: does error fall exponentially, or as a power?",
        "Both forms are fitted by least squares to the log of the median held-out MSE, from one example to the most. "
        "Each one's miss is its RMS residual, as a factor.",
        SolverNeeds(("held_out",), hidden="each"),
        forms,
        comes_with="ode_hidden",
    ),
    Product(
        "ode_hidden_sharpening",
        "One hidden equation: predictions sharpen as examples arrive",
        "The equation was drawn at random, and not chosen. Each panel predicts from the same initial values, none of "
        "which is an example's. The model is that of the first seed.",
        SolverNeeds(("example",), hidden="each"),
        sharpening,
        comes_with="ode_hidden",
    ),
    Product(
        "ode_hidden_errors",
        "Errors on hidden equations",
        "MSE against the noiseless solution, over all variables and points. The context is the equation's own "
        "examples, or another's.",
        SolverNeeds(("held_out",), hidden="all"),
        partial(errors_table, suites=("held_out",)),
        path="ode_hidden.csv",
        comes_with="ode_hidden",
    ),
    Product(
        "ode_hidden_outside",
        "Errors on hidden equations, outside the training ranges",
        "As ode_hidden.csv, for parameters drawn more widely and for initial values beyond their range.",
        SolverNeeds(OUTSIDE, hidden="all"),
        partial(errors_table, suites=OUTSIDE),
        path="ode_hidden_outside.csv",
        comes_with="ode_hidden",
    ),
]
