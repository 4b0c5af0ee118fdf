"""One figure for a whole sweep: how in-context learning changes with training or with size."""

from icldyn.analysis.dynamics.curves import INTERVAL, either_loss, exponent, late_mean, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure
from icldyn.dynamics.fits import LogLogFit


def sweep(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, by_step = Figure((9.6, 5.0)), evidence.all[0].step is not None
    places = {run.model: (run.step if by_step else run.size) or 0 for run in evidence.all}
    axis = "Training step" if by_step else "Parameters"
    options = {"xlog": min(places.values()) > 0, "legend": "below"}
    label, styles = either_loss(evidence)
    loss = figure.panel("Late loss", axis, label, ylog=True, **options)
    slope = figure.panel("Exponent", axis, "α, on log-log axes from a context of 10 on", column=1, **options)
    for system, style in styles.items():
        models = sorted((model for model in places if evidence.runs(system, model)), key=places.__getitem__)
        late, fits = [], []
        for model in models:
            runs = evidence.runs(system, model)
            curves = evidence.curves(runs, evidence.loss(system))
            late.append(late_mean(curves, model))
            fits.append(exponent(curves, LogLogFit(), runs))
        name, x = evidence.title(system), [places[model] for model in models]
        for panel, found in ((loss, late), (slope, fits)):
            estimates, traces = zip(*found, strict=True)
            panel.band(name, x, [over_seeds(estimate, len(runs)) for estimate in estimates], traces, style, INTERVAL)
            panel.points(name, x, [estimate.value for estimate in estimates], traces, style)
    return evidence.annotate(figure, evidence.all)


PRODUCTS = [
    Product(
        "sweep",
        "In-context learning across a sweep of checkpoints",
        "Mean loss over the second half of each series, and the exponent of its power law. Every member "
        "reads the same prompts: as much of each series as all their contexts hold.",
        RunNeeds(("losses",), scope="sweep", hint="a list of ids or revisions as a checkpoint, and an unswept system"),
        sweep,
    )
]
