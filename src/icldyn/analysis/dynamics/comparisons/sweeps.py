"""A sweep of checkpoints: how in-context learning changes with a model's training or size."""

from collections.abc import Sequence

from icldyn.analysis.dynamics.comparisons.labels import PANEL_WIDTH, late_loss_axis, system_title
from icldyn.analysis.dynamics.curves import (
    ALPHA,
    INTERVAL,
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
    """Draw the late loss and the exponent of every system, and then each system's late loss beside its forecasters'."""
    with_baselines = {}
    for system in evidence.systems():
        if runs := [run for run in evidence.runs(system) if run.baselines]:
            with_baselines[system] = runs
    figure, places = grid(2 + len(with_baselines), PANEL_WIDTH, height=4.4)
    place_of_system = dict(zip(with_baselines, places[2:], strict=True))

    axis = "Model size (parameters)" if evidence.all[0].step is None else "Training step"
    options = {"xlog": min(map(_position, evidence.all)) > 0, "legend": "below"}
    loss_axis, styles = either_loss(evidence)
    loss_panel = figure.panel("Late loss", axis, loss_axis, ylog=True, **options, **places[0])
    exponent_axis = "Exponent α of the loss against context\n(more negative: the loss falls faster)"
    exponent_panel = figure.panel("Exponent", axis, exponent_axis, **options, **places[1])

    for system, style in styles.items():
        title = system_title(evidence, evidence.runs(system))
        loss = evidence.loss(system)
        members = sorted(evidence.runs_of_each_model(system), key=lambda runs: _position(runs[0]))
        positions = [_position(runs[0]) for runs in members]
        seeds = len(members[0])
        late_losses = [late_mean(evidence.curves(runs, loss), runs[0].model) for runs in members]
        exponents = [exponent(evidence.curves(runs, loss), LogLogFit(), runs) for runs in members]
        draw_sweep(loss_panel, title, positions, late_losses, seeds, style)
        draw_sweep(exponent_panel, title, positions, exponents, seeds, style)
        if system in with_baselines:
            place = place_of_system[system]
            panel = figure.panel(f"{title}: late loss", axis, late_loss_axis(loss), ylog=True, **options, **place)
            draw_sweep(panel, "language model", positions, late_losses, seeds, Style("model"))
            _draw_forecasters(panel, evidence, with_baselines[system])
    figure.remark(ALPHA, panel="Exponent")
    return evidence.annotate(figure, evidence.all)


def _position(run: Run) -> int:
    """Give a checkpoint's place along the sweep: its training step, or else its number of parameters."""
    if run.step is not None:
        return run.step
    return 0 if run.size is None else run.size


def draw_sweep(
    panel: Panel, name: str, positions: Sequence[float], measured: Sequence[Measured], seeds: int, style: Style
) -> None:
    """Draw an estimate at each position of a sweep, as dots on a line in a band of confidence intervals."""
    estimates, traces = zip(*measured, strict=True)
    panel.band(name, positions, [over_seeds(estimate, seeds) for estimate in estimates], traces, style, INTERVAL)
    panel.points(name, positions, [estimate.value for estimate in estimates], traces, style)


def _draw_forecasters(panel: Panel, evidence: DynamicsEvidence, runs: list[Run]) -> None:
    """Draw each forecaster's late loss on these runs' series, as a horizontal line."""
    loss = runs[0].headline_loss
    lines = compared_forecasters(evidence, runs, loss)
    for name, (label, style) in lines.items():
        estimate, trace = late_mean(evidence.curves(runs, loss, name), name)
        panel.reference_line(label, trace, style, y=estimate.value)
    explain_forecasters(panel.figure, lines)


PRODUCTS = [
    Product(
        "sweep",
        "Late loss and exponent across a sweep of checkpoints",
        "The late loss is the loss averaged over the second half of a series, and lower is better. The exponent is "
        "that of a power law fitted to the loss against context. Every checkpoint reads the same prompts, which are "
        "cut to fit the shortest of their context windows.",
        RunNeeds(
            ("losses", "baseline_losses", "forecaster_losses"),
            scope="sweep",
            hint="a list of ids or revisions as a checkpoint, and an unswept system",
        ),
        sweep,
    )
]
