"""One figure for a whole sweep: how in-context learning changes with training or with size."""

from icldyn.analysis.dynamics.curves import (
    INTERVAL,
    LOSS_LABELS,
    compared_forecasters,
    either_loss,
    explain_forecasters,
    exponent,
    grid,
    late_mean,
    over_seeds,
)
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style
from icldyn.dynamics.fits import LogLogFit
from icldyn.store.runs import Run


def sweep(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Two panels have every system. Each system then has a panel of its own, with the forecasters."""
    scored = {system: [run for run in evidence.runs(system) if run.baselines] for system in evidence.systems()}
    scored = {system: runs for system, runs in scored.items() if runs}
    figure, (first, second, *places) = grid(2 + len(scored), 4.2, 4.4)
    axis = "Parameters" if evidence.all[0].step is None else "Training step"
    options = {"xlog": min(map(_position, evidence.all)) > 0, "legend": "below"}
    label, styles = either_loss(evidence)
    losses = figure.panel("Late loss", axis, label, ylog=True, **options, **first)
    slopes = figure.panel("Exponent", axis, "α, on log-log axes from a context of 10 on", **options, **second)
    for system, style in styles.items():
        title, loss, members = evidence.title(system), evidence.loss(system), _members(evidence, system)
        late = [late_mean(evidence.curves(runs, loss), runs[0].model) for runs in members]
        _curve(losses, title, members, late, style)
        fits = [exponent(evidence.curves(runs, loss), LogLogFit(), runs) for runs in members]
        _curve(slopes, title, members, fits, style)
        if system in scored:
            place = places[list(scored).index(system)]
            panel = figure.panel(f"{title}: late loss", axis, LOSS_LABELS[loss], ylog=True, **options, **place)
            _curve(panel, "language model", members, late, Style("model"))
            _levels(panel, evidence, scored[system])
    return evidence.annotate(figure, evidence.all)


def _position(run: Run) -> int:
    return (run.size if run.step is None else run.step) or 0


def _members(evidence: DynamicsEvidence, system: str) -> list[list[Run]]:
    """List each member's runs of this system, in the order of the sweep."""
    return sorted(evidence.runs_of_each_model(system), key=lambda runs: _position(runs[0]))


def _curve(panel: Panel, name: str, members: list[list[Run]], found: list[Measured], style: Style) -> None:
    x, seeds = [_position(runs[0]) for runs in members], len(members[0])
    estimates, traces = zip(*found, strict=True)
    panel.band(name, x, [over_seeds(estimate, seeds) for estimate in estimates], traces, style, INTERVAL)
    panel.points(name, x, [estimate.value for estimate in estimates], traces, style)


def _levels(panel: Panel, evidence: DynamicsEvidence, runs: list[Run]) -> None:
    """Draw each forecaster's late loss on these series as a level line."""
    loss = runs[0].headline_loss
    lines = compared_forecasters(evidence, runs, loss)
    for name, (label, style) in lines.items():
        estimate, trace = late_mean(evidence.curves(runs, loss, name), name)
        panel.rule(label, trace, style, y=estimate.value)
    explain_forecasters(panel.figure, lines)


PRODUCTS = [
    Product(
        "sweep",
        "In-context learning across a sweep of checkpoints",
        "Mean loss over the second half of each series, and the exponent of its power law. Every member "
        "reads the same prompts: as much of each series as all their contexts hold.",
        RunNeeds(
            ("losses", "baseline_losses", "forecaster_losses"),
            scope="sweep",
            hint="a list of ids or revisions as a checkpoint, and an unswept system",
        ),
        sweep,
    )
]
