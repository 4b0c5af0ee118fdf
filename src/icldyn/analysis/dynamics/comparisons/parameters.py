"""A sweep of one of a system's parameters: the late loss and the exponent against the parameter's value."""

from dataclasses import replace
from typing import Any

from icldyn.analysis.dynamics.comparisons.labels import late_loss_axis
from icldyn.analysis.dynamics.comparisons.setups import SetupRuns, pair_of, setups_by_series
from icldyn.analysis.dynamics.comparisons.sweeps import draw_sweep
from icldyn.analysis.dynamics.comparisons.tables import with_interval
from icldyn.analysis.dynamics.curves import (
    NEGLIGIBLE_LOSS,
    ORACLE,
    ORACLE_STYLE,
    RIVAL,
    always_shown_forecasters,
    best_rival,
    explain_forecasters,
    exponent,
    late_mean,
    with_baseline,
)
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured, loss_ratio
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table
from icldyn.dynamics.fits import LogLogFit
from icldyn.store.runs import Run

EXPONENT_FIT = LogLogFit()
LATE_SLOPE_FIT = LogLogFit(100)


def parameter_sweep(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw the late loss, the exponent and the late slope against the parameter, with a colour for each digit count."""
    first = evidence.all[0]
    loss = first.headline_loss
    fits = {"Exponent": EXPONENT_FIT}
    if first.states >= 2 * LATE_SLOPE_FIT.start:
        fits["Late slope"] = LATE_SLOPE_FIT
    values = [run.swept_value for run in evidence.all if run.swept_value is not None]
    spans_a_decade = min(values) > 0 and max(values) >= 10 * min(values)

    figure = Figure((9.8, 4.6))
    axis = f"Parameter {first.swept}\n({evidence.title(first.system)})"
    options = {"xlog": spans_a_decade, "legend": "figure"}
    loss_panel = figure.panel("Late loss", axis, late_loss_axis(loss), ylog=True, **options)
    slope_panels = {}
    for column, (title, fit) in enumerate(fits.items(), 1):
        slope_axis = f"Log-log slope of the loss from {fit.start} states on\n(more negative: the loss falls faster)"
        slope_panels[title] = figure.panel(title, axis, slope_axis, column=column, **options)

    by_digits = evidence.split(lambda run: run.digits)
    for index, (digits, of_digits) in enumerate(by_digits.items()):
        by_value = sorted(of_digits.split(lambda run: run.swept_value).items())
        lines = ParameterLines(
            of_digits,
            runs_by_value={value: of_value.all for value, of_value in by_value},
            suffix=f", {digits} digits" if len(by_digits) > 1 else "",
            colour=f"model:{index}",
        )
        lines.draw_late_loss(loss_panel)
        for title, fit in fits.items():
            lines.draw_slope(slope_panels[title], fit)
        lines.draw_best_baseline(loss_panel)
        # A forecaster has its own colour, so its lines for further numbers of digits are paler.
        lines.draw_standing_forecasters(loss_panel, opacity=1 / (1 + index))
        lines.draw_quantisation_error(loss_panel)
    return evidence.annotate(figure, evidence.all)


class ParameterLines:
    """Draws the lines of a parameter's sweep at one number of digits. ``suffix`` ends the name of each line."""

    def __init__(
        self, evidence: DynamicsEvidence, runs_by_value: dict[float, list[Run]], suffix: str, colour: str
    ) -> None:
        self._evidence = evidence
        self._runs_by_value = runs_by_value
        self._suffix = suffix
        self._colour = colour
        self._loss = evidence.all[0].headline_loss
        self._seeds = len(evidence.all) // len(runs_by_value)

    def draw_late_loss(self, panel: Panel) -> None:
        self._draw(panel, "language model", self._late_losses(), Style(self._colour))

    def draw_slope(self, panel: Panel, fit: LogLogFit) -> None:
        slopes = {
            value: exponent(self._evidence.curves(runs, self._loss), fit, runs)
            for value, runs in self._runs_by_value.items()
        }
        self._draw(panel, "language model", slopes, Style(self._colour))

    def draw_best_baseline(self, panel: Panel) -> None:
        """Draw the late loss of whichever baseline is best at each value."""
        losses = {}
        for value, runs in self._runs_by_value.items():
            if best := best_rival(self._evidence, runs, self._loss, among=list(runs[0].baselines)):
                losses[value] = late_mean(self._evidence.curves(runs, self._loss, best), best)
        if losses:
            self._draw(panel, "best baseline", losses, Style(self._colour, RIVAL.dash, RIVAL.weight))

    def draw_standing_forecasters(self, panel: Panel, opacity: float) -> None:
        """Draw the late loss of the ideal learner, and of each forecaster that the configuration adds."""
        lines = always_shown_forecasters(self._evidence, self._evidence.all)
        explain_forecasters(panel.figure, lines)
        for forecaster, (label, style) in lines.items():
            self._draw(panel, label, self._late_losses(forecaster), replace(style, opacity=opacity))

    def draw_quantisation_error(self, panel: Panel) -> None:
        if not with_baseline(self._evidence.all, "oracle"):
            return
        errors = self._late_losses("oracle")
        if max(estimate.value for estimate, _ in errors.values()) > NEGLIGIBLE_LOSS:
            style = Style(self._colour, ORACLE_STYLE.dash, ORACLE_STYLE.weight)
            self._draw(panel, "oracle (quantisation error)", errors, style, band=False)
            panel.figure.remark(ORACLE)

    def _late_losses(self, forecaster: str | None = None) -> dict[float, Measured]:
        """Measure a forecaster's late loss at each value or, with no forecaster, the language model's."""
        whose = self._evidence.all[0].model if forecaster is None else forecaster
        return {
            value: late_mean(self._evidence.curves(runs, self._loss, forecaster), whose)
            for value, runs in self._runs_by_value.items()
        }

    def _draw(self, panel: Panel, name: str, measured: dict[float, Measured], style: Style, band: bool = True) -> None:
        seeds = self._seeds if band else 1  # no band is drawn for one seed
        draw_sweep(panel, name + self._suffix, list(measured), list(measured.values()), seeds, style)


def changes(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate the loss and its slopes at each value of the parameter, and how they differ from the first value's."""
    measures = ("late", "late_ratio", "alpha", "alpha_difference", "late_slope", "late_slope_difference", "rival_ratio")
    estimates = [name + end for name in measures for end in ("", "_lo", "_hi")]
    table = Table(["model", "system", "swept", "swept_value", "digits", "loss", *estimates, "rival"], "late_ratio")
    for of_digits in evidence.split(lambda run: run.digits).values():
        setups = [setup for (setup,) in setups_by_series(of_digits)]  # each value has exactly one
        for setup in setups:
            _add_value(table, of_digits, setup, first=setups[0])
    return table


def _add_value(table: Table, evidence: DynamicsEvidence, setup: SetupRuns, first: SetupRuns) -> None:
    """Add the row of one value of the parameter. ``first`` has the runs at the first value that is configured."""
    run = setup.runs[0]
    loss = run.headline_loss
    curves = evidence.curves(setup.runs, loss)
    late_ratio, trace = pair_of(evidence, setup, first).late_ratio
    cells: dict[str, Any] = with_interval("late", late_mean(curves, run.model)[0])
    cells |= with_interval("late_ratio", late_ratio)
    for name, fit in (("alpha", EXPONENT_FIT), ("late_slope", LATE_SLOPE_FIT)):
        slope, _ = exponent(curves, fit, setup.runs)
        difference, _ = pair_of(evidence, setup, first, fit.start).alpha_difference
        cells |= with_interval(name, slope) | with_interval(f"{name}_difference", difference)
    if rival := best_rival(evidence, setup.runs, loss):
        ratio, _ = loss_ratio(curves, evidence.curves(setup.runs, loss, rival), curves.states // 2, curves.states)
        cells |= with_interval("rival_ratio", ratio)
    table.add(
        trace,
        model=run.model,
        system=run.system,
        swept=run.swept,
        swept_value=run.swept_value,
        digits=run.digits,
        loss=loss,
        rival=rival,
        **cells,
    )


_NEEDS = RunNeeds(
    ("losses", "baseline_losses", "forecaster_losses"),
    scope="parameter",
    hint="a list in dynamics.parameters, or an own system's sweep",
)

PRODUCTS = [
    Product(
        "parameter_sweep",
        "How the loss, and its fall with context, depend on a parameter of the system",
        "The late loss is the loss averaged over the second half of a series, and lower is better. A seed gives the "
        "same random noise at every value of the parameter.",
        _NEEDS,
        parameter_sweep,
    ),
    Product(
        "parameter_changes",
        "Loss and exponent at each value of a swept parameter",
        "The column late is the late loss: the loss averaged over the second half of a series. The columns alpha and "
        "late_slope are the log-log slopes of the loss from contexts of 10 and 100 states on. The column late_ratio is "
        "the row's late loss divided by the late loss at the parameter's first value. Each difference is the row's "
        "slope minus the slope at the first value. The column rival names the best forecaster that is told nothing "
        "about the system. The column rival_ratio is the model's late loss divided by that forecaster's, so below 1 "
        "the model is better. Intervals are 95% confidence intervals, paired by seed.",
        _NEEDS,
        changes,
        path="{id}.csv",
        comes_with="parameter_sweep",
    ),
]
