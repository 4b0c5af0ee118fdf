"""Figures and tables on hidden equations, which a model must infer from example solutions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from icldyn.analysis.ode.curves import median_curve, quartiles
from icldyn.analysis.ode.evidence import TITLES, Errors, OdeEvidence
from icldyn.analysis.ode.labels import ERROR_AXIS, FIRST_SEED, MEDIAN_OF_SEEDS, TIME_AXIS, add_footer
from icldyn.analysis.ode.measures import fit_log_median
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace

SUITES = {
    "held_out": "Equations drawn as in training",
    "wide_parameters": "Wider parameters than in training",
    "outer_initial": "Initial values outside the training range",
}
OUTSIDE_SUITES = ("wide_parameters", "outer_initial")
FEWEST_EQUATIONS = 16  # a suite is left out if fewer of its equations have solutions
SHOWN_EXAMPLE_COUNTS = (0, 1, 4, 8, 16)
EXAMPLES_AXIS = "Examples in the context"


def _error_curves(evidence: OdeEvidence, family: str, suite: str) -> Iterator[tuple[str, str, Errors]]:
    """Yield (method, context, errors), or nothing if too few of the suite's equations have solutions.

    The context is "own" for the equation's own examples, and "other" for another equation's, which only models get.
    """
    for method, solver in evidence.solvers(family).items():
        errors = evidence.errors(method, suite, equation=family)
        if errors.equation_count >= FEWEST_EQUATIONS:
            yield method, "own", errors
            if solver.layers:
                yield method, "other", evidence.errors(method, suite, "other", family)


def _add_family_footer(figure: Figure, evidence: OdeEvidence, family: str, seeds_remark: str = MEDIAN_OF_SEEDS) -> None:
    about = evidence.about(family)
    trace = Trace("as the family defines it")
    figure.note(about["title"], None, trace)
    if about["noise"]:
        figure.note(", with noise of σ = {:g}", about["noise"], trace)
    add_footer(figure, evidence, seeds_remark)


def errors_by_examples(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw the model's and each rival's error against the number of examples, with a panel for each suite."""
    (family,) = evidence.equations
    figure = Figure((9.9, 5.6))
    all_curves = {suite: list(_error_curves(evidence, family, suite)) for suite in SUITES}
    shown_suites = [suite for suite, curves in all_curves.items() if curves]
    for column, suite in enumerate(shown_suites):
        ylabel = ERROR_AXIS if column == 0 else ""
        options = {"column": column, "share": "error", "legend": "figure", "integer_ticks": "x"}
        panel = figure.panel(SUITES[suite], EXAMPLES_AXIS, ylabel, ylog=True, **options)
        for method, context, errors in all_curves[suite]:
            title, style = evidence.title(method, family), evidence.style(method, family)
            if context == "other":
                title, style = f"{title}, with another equation's examples", Style("highlight", ":")
            median_curve(panel, title, errors, style, np.arange(errors.pooled.shape[1]))
        figure.remark(f"“{SUITES[suite]}” has {errors.equation_count:,} equations.")
    figure.remark("Least squares is told the equation's form.", series=TITLES["least_squares"])
    figure.remark("The fitted vector field knows nothing but the examples.", series=TITLES["fitted_field"])
    for suite in OUTSIDE_SUITES:
        figure.remark("To go outside the training ranges, a distribution is widened 1.5 times.", panel=SUITES[suite])
    for suite in SUITES:
        if suite not in shown_suites:
            figure.remark(f"There is no panel “{SUITES[suite]}”: too few of its equations have solutions.")
    _add_family_footer(figure, evidence, family)
    return figure


def power_law_and_exponential(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw the deepest model's median error with both fitted forms, on log-log and on semi-log axes."""
    (family,) = evidence.equations
    figure = Figure((9.6, 4.8))
    model = evidence.trained(family)[-1]
    errors = evidence.errors(model, "held_out", equation=family)
    counts = np.arange(1, errors.pooled.shape[1])
    medians, traces = zip(*(quartiles(errors, count) for count in counts.tolist()), strict=True)
    # Each form is a line through the log of the error: the x of that line, the name of its slope, and its colour.
    forms = {"power law": (np.log(counts), "exponent", "truth"), "exponential": (1.0 * counts, "rate", "highlight")}
    names = ("Log-log axes, on which a power law is straight", "Semi-log axes, on which an exponential is straight")
    for column, name in enumerate(names):
        options = {"column": column, "xlog": column == 0, "ylog": True, "share": "error", "legend": "figure"}
        panel = figure.panel(name, EXAMPLES_AXIS, "Median of the mean squared error", **options)
        style = evidence.style(model, family)
        panel.points(evidence.title(model, family), counts, [median.value for median in medians], traces, style)
        for form, (x, slope_name, colour) in forms.items():
            fit = fit_log_median(x, errors.pooled[:, 1:])
            trace = Trace(f"{form} fitted to the log of the median MSE", errors.sources(":,1:"))
            panel.line(form, counts, np.exp(fit.intercept + fit.slope * x), trace, Style(colour, "--", 0.9))
            miss_trace = trace.about("RMS residual, as a factor")
            panel.legend(form, ", typically off by a factor of {:.2f}", np.exp(fit.rms_residual), miss_trace)
            slope = f"{fit.slope:.2f}".replace("-", "−")
            figure.remark(f"The {form} has the {slope_name} {slope}.", series=form)
    _add_family_footer(figure, evidence, family)
    return figure


def _stored_solution(stored: Errors, *index: int) -> tuple[np.ndarray, list[Trace]]:
    """Give one solution of the first training seed, and the trace of each of its points."""
    first_seed = stored.of_seed(0)
    values = first_seed.values[0][index]
    place = ",".join(map(str, index))
    return values, [Trace("the solution at this time", first_seed.sources(f"{place},{i}")) for i in range(len(values))]


def _draw_predictions(panel: Panel, evidence: OdeEvidence, family: str, variable: int, count: int) -> None:
    """Draw one variable of the first ``count`` examples, and of the true and predicted solution of each query."""
    model = evidence.trained(family)[-1]
    times, examples, exact, predicted = (
        evidence.errors(model, "example", dataset, family) for dataset in ("t", "examples", "exact", "predicted")
    )
    t = times.values[0]
    example_style = Style("highlight", weight=0.8, opacity=0.45, legend="examples in the context")
    exact_style = Style("truth", weight=0.5, legend="true solutions from new initial values")
    model_legend = f"predictions of {evidence.title(model, family)}"
    model_style = Style(evidence.style(model, family).colour, weight=0.7, legend=model_legend)
    for example in range(count):
        panel.line(f"example {example + 1}", t, *_stored_solution(examples, example, variable), example_style)
    for query in range(exact.values.shape[1]):
        panel.line(f"exact {query + 1}", t, *_stored_solution(exact, query, variable), exact_style)
        panel.points(f"predicted {query + 1}", t, *_stored_solution(predicted, count, query, variable), model_style)


def predictions_by_examples(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw the predictions on one equation, with a row for each variable and a column for each length of context."""
    (family,) = evidence.equations
    variables = evidence.about(family)["variables"]
    figure = Figure((9.9, 1.4 + 2.6 * len(variables)))
    for row, variable in enumerate(variables):
        for column, count in enumerate(SHOWN_EXAMPLE_COUNTS):
            name = "1 example" if count == 1 else f"{count} examples"
            if len(variables) > 1:
                name = f"{variable}: {name}"
            ylabel = f"Solution {variable}" if column == 0 else ""
            panel = figure.panel(name, TIME_AXIS, ylabel, row=row, column=column, share=variable, legend="figure")
            _draw_predictions(panel, evidence, family, row, count)
    _add_family_footer(figure, evidence, family, FIRST_SEED)
    return figure


def errors_table(evidence: OdeEvidence, _: NoSettings, suites: tuple[str, ...]) -> Table:
    """Tabulate the errors, with a row for each family, suite, method, context and number of examples."""
    columns = "family suite method context examples median_mse lower_quartile upper_quartile equations training_steps"
    table = Table(columns.split(), "median_mse")
    for family in evidence.equations:
        for suite in suites:
            for method, context, errors in _error_curves(evidence, family, suite):
                usable_counts = np.flatnonzero(~np.isnan(errors.pooled[0]))  # a rival needs some examples
                for count in usable_counts.tolist():
                    (median, lower, upper), trace = quartiles(errors, count)
                    table.add(
                        trace,
                        family=family,
                        suite=suite,
                        method=method,
                        context=context,
                        examples=count,
                        median_mse=median,
                        lower_quartile=lower,
                        upper_quartile=upper,
                        equations=errors.equation_count,
                        training_steps=evidence.solvers(family)[method].training_steps or None,
                    )
    return table


_TABLE_CAPTION = (
    "The error is the mean squared error (MSE) against the noiseless solution, over all its variables and points. "
    "The context holds either the equation's own examples or another equation's."
)

PRODUCTS = [
    Product(
        "ode_hidden",
        "Error on a hidden equation, which each method must infer from example solutions",
        "The model is never told the equation. It sees solutions from other initial values, and predicts the solution "
        "from a new one. Lines are medians over equations, and bands lie between the quartiles.",
        SolverNeeds(tuple(SUITES), hidden="each"),
        errors_by_examples,
    ),
    Product(
        "ode_hidden_forms",
        "Does GPT-2's error on a hidden equation fall exponentially, or as a power law?",
        "Both forms are fitted by least squares to the log of the median error on held-out equations, from one example "
        "to a full context. The legend gives a fit's RMS residual as a factor: the nearer to 1, the better the fit.",
        SolverNeeds(("held_out",), hidden="each"),
        power_law_and_exponential,
        comes_with="ode_hidden",
    ),
    Product(
        "ode_hidden_sharpening",
        "GPT-2's predictions on one hidden equation, as its context gains examples",
        "The equation was drawn at random, and not chosen. Every panel predicts from the same initial values, none of "
        "which is an example's.",
        SolverNeeds(("example",), hidden="each"),
        predictions_by_examples,
        comes_with="ode_hidden",
    ),
    Product(
        "ode_hidden_errors",
        "Errors on hidden equations",
        _TABLE_CAPTION,
        SolverNeeds(("held_out",), hidden="all"),
        partial(errors_table, suites=("held_out",)),
        path="ode_hidden.csv",
        comes_with="ode_hidden",
    ),
    Product(
        "ode_hidden_outside",
        "Errors on hidden equations, outside the training ranges",
        "One suite draws the parameters more widely than in training, and the other has initial values outside the "
        f"training range. {_TABLE_CAPTION}",
        SolverNeeds(OUTSIDE_SUITES, hidden="all"),
        partial(errors_table, suites=OUTSIDE_SUITES),
        path="ode_hidden_outside.csv",
        comes_with="ode_hidden",
    ),
]
