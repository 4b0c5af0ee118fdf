"""Tables of the errors on held-out equations, and the paper's Table 1 as we measure it."""

from icldyn.analysis.ode.curves import quartiles
from icldyn.analysis.ode.evidence import FINEST_COLUMN, STEPS, OdeEvidence
from icldyn.analysis.ode.measures import convergence_order, exponential_misfit, solved_accurately
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Table, Trace


def held_out_errors(evidence: OdeEvidence, _: NoSettings) -> Table:
    """Tabulate the errors, with a row for each equation, method and grid."""
    columns = "equation method steps median_mse mean_mse lower_quartile upper_quartile equations recipe training_steps"
    table = Table(columns.split(), "median_mse")
    for equation in evidence.equations:
        for method, solver in evidence.solvers(equation).items():
            errors = evidence.errors(method, "held_out", equation=equation)
            for grid, steps in enumerate(STEPS):
                (median, lower, upper), trace = quartiles(errors, grid)
                table.add(
                    trace,
                    equation=equation,
                    method=method,
                    steps=steps,
                    median_mse=median,
                    mean_mse=errors.values[:, :, grid].mean(),
                    lower_quartile=lower,
                    upper_quartile=upper,
                    equations=errors.equation_count,
                    recipe=solver.recipe,
                    training_steps=solver.training_steps or None,
                )
    return table


def table1(evidence: OdeEvidence, _: NoSettings) -> Table:
    """Tabulate each method's order of convergence, and its accuracy inside and outside the training ranges."""
    columns = "method order order_lo order_hi exponential_misfit median_mse_45 stable_share_outside recipe"
    table = Table(columns.split(), "order")
    for method, solver in evidence.solvers().items():
        errors = evidence.errors(method, "held_out")
        order, trace = convergence_order(errors)
        accurate, accuracy_sources = solved_accurately(evidence, method)
        pooled_accurate = accurate[0]  # the other rows are for single training seeds
        table.add(
            Trace(trace.reduction, [*trace.sources, *accuracy_sources], trace.parts),
            method=method,
            order=order.value,
            order_lo=order.lo,
            order_hi=order.hi,
            exponential_misfit=exponential_misfit(errors)[0].value,
            median_mse_45=quartiles(errors, FINEST_COLUMN)[0].value,
            stable_share_outside=pooled_accurate.mean(),
            recipe=solver.recipe,
        )
    return table


PRODUCTS = [
    Product(
        "ode_errors",
        "Errors on held-out equations",
        "The error is the mean squared error (MSE) over the points of a solution's grid, which the paper calls the "
        "sliced MSE. Here “steps” is the number of grid points. As in the paper, a model's context is the same "
        "solution on every coarser grid, down to 5 points.",
        SolverNeeds(("held_out",), ("linear", "simple"), controls=True),
        held_out_errors,
        path="ode_errors.csv",
    ),
    Product(
        "ode_table1",
        "Orders of convergence: the paper's Table 1, as measured",
        "A method has order p if its error is proportional to the grid's spacing to the power p. The order's bounds "
        "are its 95% confidence interval. The exponential misfit is the RMS residual of an exponential divided by a "
        "power law's, neither with a floor: below 1, the exponential fits better. The stable share is the share of "
        "equations outside the training ranges whose RMS error is below 10% of the solution's RMS.",
        SolverNeeds(("held_out", "outside")),
        table1,
        path="ode_table1.csv",
    ),
]
