"""The course of training: Figure 6, and error against training step."""

from itertools import pairwise

import numpy as np

from icldyn.analysis.ode.curves import quartiles
from icldyn.analysis.ode.evidence import EULER, STEPS, Errors, OdeEvidence
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Style, Trace, source

POINTS = 240


def schedule(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure, solvers = Figure((9.6, 4.0)), evidence.solvers()
    log = solvers[evidence.trained()[-1]].log
    rates = evidence.arrays(log, "log")["learning_rate"]
    steps = np.unique(np.linspace(0, len(rates) - 1, POINTS + 1).astype(int))
    traces = [Trace("the learning rate of this step", [source(log, "learning_rate", step)]) for step in steps]
    panel = figure.panel("Schedule", "Training step", "Learning rate", legend="none")
    panel.line("learning rate", steps, rates[steps], traces, Style("truth"))
    panel, spans = (
        figure.panel("Loss of the first seed", "Training step", "Training loss", column=1, ylog=True),
        [*pairwise(steps)],
    )
    for method in evidence.trained():
        loss = evidence.arrays(solvers[method].log, "log")["loss"].astype(float)
        traces = [
            Trace("mean loss of these steps", [source(solvers[method].log, "loss", f"{a}:{b}")]) for a, b in spans
        ]
        panel.line(
            evidence.title(method), steps[1:], [loss[a:b].mean() for a, b in spans], traces, evidence.style(method)
        )
    return evidence.annotate(figure, drawn="the first is drawn")


def snapshots(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure = Figure((9.6, 4.2))
    for place, column in enumerate((0, len(STEPS) - 1)):
        name = f"{STEPS[column]} steps, after {column} examples"
        panel = figure.panel(name, "Training step", "Sliced MSE", column=place, xlog=True, ylog=True)
        for method in evidence.trained():
            found = evidence.find(method, "snapshots")
            steps = sorted({entry.step or 0 for entry in found})
            files = [[entry.path for entry in found if entry.step == step] for step in steps]
            errors = [
                Errors(np.array([evidence.arrays(path)["mse"] for path in paths]), paths, "mse") for paths in files
            ]
            estimates, traces = zip(*(quartiles(snapshot, column) for snapshot in errors), strict=True)
            panel.band(evidence.title(method), steps, estimates, traces, evidence.style(method), "interquartile range")
        for method in EULER:
            estimate, trace = quartiles(evidence.errors(method, "held_out"), column)
            panel.rule(evidence.title(method), trace, evidence.style(method), y=estimate.value)
    return evidence.annotate(figure)


PRODUCTS = [
    Product(
        "ode06",
        "The learning-rate schedule",
        "Warm-up, plateau and cosine decay, from the training log, and the loss that the recipe minimises.",
        SolverNeeds(("snapshots",), logs=True),
        schedule,
    ),
    Product(
        "ode_training",
        "Error against training step",
        "Median and quartiles over held-out equations for snapshots of each model. Euler's medians are level lines.",
        SolverNeeds(("snapshots", "held_out")),
        snapshots,
    ),
]
