"""The course of a training: the paper's Figure 6, and the error of snapshots against the training step."""

from itertools import pairwise

import numpy as np

from icldyn.analysis.ode.curves import quartiles
from icldyn.analysis.ode.evidence import EULER, FINEST_COLUMN, STEPS, Errors, OdeEvidence
from icldyn.analysis.ode.labels import ERROR_AXIS, FIRST_SEED, add_footer
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Style, Trace, source

SPANS = 240  # a training is divided into this many spans of training steps, and each gives one point of a curve


def learning_rate_and_loss(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw Figure 6 from the logs of the first seed's trainings."""
    figure = Figure((9.6, 4.0))
    solvers = evidence.solvers()

    log = solvers[evidence.trained()[-1]].log
    rates = evidence.arrays(log, "log")["learning_rate"]
    shown_steps = np.unique(np.linspace(0, len(rates) - 1, SPANS + 1).astype(int))
    words = "the learning rate of this training step"
    traces = [Trace(words, [source(log, "learning_rate", step)]) for step in shown_steps]
    panel = figure.panel("Learning-rate schedule", "Training step", "Learning rate", legend="none")
    panel.line("learning rate", shown_steps, rates[shown_steps], traces, Style("truth"))

    name = "Loss on fresh training prompts (first seed only)"
    panel = figure.panel(name, "Training step", "Training loss (lower is better)", column=1, ylog=True)
    spans = list(pairwise(shown_steps))
    for method in evidence.trained():
        log = solvers[method].log
        loss = evidence.arrays(log, "log")["loss"].astype(float)
        means = [loss[start:stop].mean() for start, stop in spans]
        words = "mean loss of these training steps"
        traces = [Trace(words, [source(log, "loss", f"{start}:{stop}")]) for start, stop in spans]
        panel.line(evidence.title(method), shown_steps[1:], means, traces, evidence.style(method))
    add_footer(figure, evidence, FIRST_SEED)
    return figure


def _snapshot_errors(evidence: OdeEvidence, method: str) -> dict[int, Errors]:
    """Give a model's errors at each training step that has a snapshot, in order."""
    evaluations = evidence.find(method, "snapshots")
    by_step = {}
    for step in sorted({entry.step or 0 for entry in evaluations}):
        files = [entry.path for entry in evaluations if entry.step == step]
        by_step[step] = Errors(np.array([evidence.arrays(path)["mse"] for path in files]), files, "mse")
    return by_step


def errors_during_training(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw each model's error against the training step, on a prompt's first example and on its last."""
    figure = Figure((9.6, 4.6))
    for column, grid in enumerate((0, FINEST_COLUMN)):
        name = f"Query of {STEPS[grid]} grid points, after {grid} examples"
        ylabel = f"{ERROR_AXIS},\nmedian over equations"
        panel = figure.panel(name, "Training step", ylabel, column=column, xlog=True, ylog=True, legend="figure")
        for method in evidence.trained():
            by_step = _snapshot_errors(evidence, method)
            estimates, traces = zip(*(quartiles(errors, grid) for errors in by_step.values()), strict=True)
            style = evidence.style(method)
            panel.band(evidence.title(method), list(by_step), estimates, traces, style, "interquartile range")
        for method in EULER:
            median, trace = quartiles(evidence.errors(method, "held_out"), grid)
            panel.reference_line(evidence.title(method), trace, evidence.style(method), y=median.value)
    add_footer(figure, evidence)
    return figure


PRODUCTS = [
    Product(
        "ode06",
        "Learning rate and loss while GPT-2 is trained to solve ODEs",
        "The learning rate warms up, stays level, and then decays along a cosine. The loss is whatever the recipe "
        "minimises, so the losses of different recipes cannot be compared. Both curves are read from the training log.",
        SolverNeeds(("snapshots",), logs=True),
        learning_rate_and_loss,
    ),
    Product(
        "ode_training",
        "GPT-2's error on held-out equations during its training",
        "A model's line is the median error of its snapshots over the equations, and its band lies between the "
        "quartiles. Euler's methods need no training, so their medians are level lines.",
        SolverNeeds(("snapshots", "held_out")),
        errors_during_training,
    ),
]
