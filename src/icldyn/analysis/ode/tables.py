"""Held-out errors, and the paper's Table 1 as measured."""

from icldyn.analysis.ode.curves import quartiles
from icldyn.analysis.ode.evidence import STEPS, OdeEvidence
from icldyn.analysis.ode.measures import exponential_misfit, order, stable
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Table, Trace


def errors(evidence: OdeEvidence, _: NoSettings) -> Table:
    columns = "equation method steps median_mse mean_mse lower_quartile upper_quartile equations recipe training_steps"
    table = Table(columns.split(), "median_mse")
    for equation in evidence.equations:
        for method, solver in evidence.solvers(equation).items():
            held_out = evidence.errors(method, "held_out", equation=equation)
            for column, steps in enumerate(STEPS):
                (median, lower, upper), trace = quartiles(held_out, column)
                table.add(
                    trace,
                    **{"equation": equation, "method": method, "steps": steps, "equations": held_out.values.shape[1]},
                    **{"median_mse": median, "lower_quartile": lower, "upper_quartile": upper},
                    mean_mse=held_out.values[:, :, column].mean(),
                    recipe=solver.recipe,
                    training_steps=solver.training_steps or None,
                )
    return table


def table1(evidence: OdeEvidence, _: NoSettings) -> Table:
    columns = "method order order_lo order_hi exponential_misfit median_mse_45 stable_share_outside recipe"
    table = Table(columns.split(), "order")
    for method, solver in evidence.solvers().items():
        held_out, (within, sources) = evidence.errors(method, "held_out"), stable(evidence, method)
        (value, lo, hi), trace = order(held_out)
        table.add(
            Trace(trace.reduction, [*trace.sources, *sources], trace.parts),
            **{"method": method, "order": value, "order_lo": lo, "order_hi": hi, "recipe": solver.recipe},
            exponential_misfit=exponential_misfit(held_out)[0].value,
            median_mse_45=quartiles(held_out, len(STEPS) - 1)[0].value,
            stable_share_outside=within.mean(),
        )
    return table


PRODUCTS = [
    Product(
        "ode_errors",
        "Errors on held-out equations",
        "Sliced MSE with the paper's context, whose steps rise from 5 to 45.",
        SolverNeeds(("held_out",), ("linear", "simple"), controls=True),
        errors,
        path="ode_errors.csv",
    ),
    Product(
        "ode_table1",
        "Table 1, measured",
        "The order of convergence in the step size, with a 95% interval over equations; the RMS misfit of an "
        "exponential over that of a power law, neither with a floor; and the share of equations outside the training "
        "ranges whose RMS error is under a tenth of their RMS.",
        SolverNeeds(("held_out", "outside")),
        table1,
        path="ode_table1.csv",
    ),
]
