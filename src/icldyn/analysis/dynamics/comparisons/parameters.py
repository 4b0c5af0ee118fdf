"""A sweep of one of a system's parameters: the loss and its exponents against the value."""

from dataclasses import replace

from icldyn.analysis.dynamics.comparisons.setups import pair_of, readings
from icldyn.analysis.dynamics.curves import (
    FLOOR,
    INTERVAL,
    LOSS_LABELS,
    ORACLE,
    RIVAL,
    best_rival,
    explain_forecasters,
    exponent,
    late_mean,
    over_seeds,
    standing_forecasters,
    with_baseline,
)
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured, loss_ratio
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table
from icldyn.dynamics.fits import LogLogFit

FITS = {"Exponent": LogLogFit(), "Late slope": LogLogFit(100)}


def _curve(panel: Panel, name: str, found: dict[float, Measured], seeds: int, style: Style) -> None:
    estimates, traces = zip(*found.values(), strict=True)
    panel.band(name, list(found), [over_seeds(estimate, seeds) for estimate in estimates], traces, style, INTERVAL)
    panel.points(name, list(found), [estimate.value for estimate in estimates], traces, style)


def parameter_sweep(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    first, values = evidence.all[0], [run.swept_value or 0 for run in evidence.all]
    fits = {name: fit for name, fit in FITS.items() if name == "Exponent" or first.states >= 2 * fit.start}
    figure, loss = Figure((1.0 + 3.7 * (1 + len(fits)), 4.8)), first.headline_loss
    axis = f"{first.swept} ({evidence.title(first.system)})"
    options = {"xlog": max(values) >= 10 * min(values) > 0, "legend": "below"}
    late = figure.panel("Late loss", axis, LOSS_LABELS[loss], ylog=True, **options)
    slopes = {
        name: figure.panel(name, axis, f"Log-log slope from a context of {fit.start} on", column=column, **options)
        for column, (name, fit) in enumerate(fits.items(), 1)
    }
    for index, (digits, part) in enumerate((parts := evidence.split(lambda run: run.digits)).items()):
        by_value = {value: each.all for value, each in sorted(part.split(lambda run: run.swept_value).items())}
        name, colour = "language model" if len(parts) == 1 else f"{digits} digits", f"model:{index}"
        curves = {value: evidence.curves(runs, loss) for value, runs in by_value.items()}
        losses = {value: late_mean(each, first.model) for value, each in curves.items()}
        seeds = len(part.all) // len(by_value)
        _curve(late, name, losses, seeds, Style(colour))
        for title, fit in fits.items():
            found = {value: exponent(curves[value], fit, runs) for value, runs in by_value.items()}
            _curve(slopes[title], name, found, seeds, Style(colour))
        rivals = {
            value: late_mean(evidence.curves(runs, loss, best), best)
            for value, runs in by_value.items()
            if (best := best_rival(evidence, runs, loss, among=list(runs[0].baselines)))
        }
        if rivals:
            _curve(
                late,
                "best baseline" + f", {name}" * (len(parts) > 1),
                rivals,
                seeds,
                Style(colour, RIVAL.dash, RIVAL.weight),
            )
        lines = standing_forecasters(evidence, part.all)
        explain_forecasters(figure, lines)
        for forecaster, (label, style) in lines.items():
            if len(parts) > 1:
                label += f", {name}"
            found = {
                value: late_mean(evidence.curves(runs, loss, forecaster), forecaster)
                for value, runs in by_value.items()
            }
            _curve(late, label, found, seeds, replace(style, opacity=1 / (1 + index)))  # to tell the digits apart
        if with_baseline(part.all, "oracle"):
            floors = {
                value: late_mean(evidence.curves(runs, loss, "oracle"), "the oracle")
                for value, runs in by_value.items()
            }
            if max(estimate.value for estimate, _ in floors.values()) > 1e-6:
                _curve(
                    late, "oracle" + f", {name}" * (len(parts) > 1), floors, 1, Style(colour, FLOOR.dash, FLOOR.weight)
                )
                figure.remark(ORACLE)
    return evidence.annotate(figure, evidence.all)


def changes(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    measures = ("late", "late_ratio", "alpha", "alpha_difference", "late_slope", "late_slope_difference", "rival_ratio")
    columns = [name + end for name in measures for end in ("", "_lo", "_hi")]
    table = Table(
        columns := ["model", "system", "swept", "swept_value", "digits", "loss", *columns, "rival"], "late_ratio"
    )
    for part in evidence.split(lambda run: run.digits).values():
        found = [reading for (reading,) in readings(part).values()]
        for reading in found:
            run, pair = reading.runs[0], pair_of(part, reading, found[0])
            curves, rival = part.curves(reading.runs, loss := run.headline_loss), best_rival(part, reading.runs, loss)
            cells: list[object] = [run.model, run.system, run.swept, run.swept_value, run.digits, loss]
            cells += [*late_mean(curves, run.model)[0], *pair.late_ratio[0]]
            for fit in FITS.values():
                cells += exponent(curves, fit, reading.runs)[0]
                cells += pair_of(part, reading, found[0], fit.start).alpha_difference[0]
            window = curves.states // 2, curves.states
            cells += loss_ratio(curves, part.curves(reading.runs, loss, rival), *window)[0] if rival else [None] * 3
            table.add(pair.late_ratio[1], **dict(zip(columns, [*cells, rival], strict=True)))
    return table


_NEEDS = RunNeeds(
    ("losses", "baseline_losses", "forecaster_losses"),
    scope="parameter",
    hint="a list in dynamics.parameters, or an own system's sweep",
)

PRODUCTS = [
    Product(
        "parameter_sweep",
        "In-context learning across a sweep of one parameter",
        "The late loss is the mean over the second half of each series. A seed has the same noise at every value.",
        _NEEDS,
        parameter_sweep,
    ),
    Product(
        "parameter_changes",
        "What each value of a swept parameter changes",
        "late_ratio and the differences hold each value against the first. late_slope starts at a context of 100. "
        "rival_ratio is the model's late loss over that of its best rival. Intervals are 95%, paired by seed.",
        _NEEDS,
        changes,
        path="{id}.csv",
        comes_with="parameter_sweep",
    ),
]
