"""Models side by side, system by system."""

from dataclasses import replace

from icldyn.analysis.dynamics.curves import loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style


def compare(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Systems that two models or more have run; or all, if no two models share one."""
    counts = {system: len({run.model for run in evidence.runs(system)}) for system in evidence.systems()}
    systems = [system for system, count in counts.items() if count >= min(max(counts.values()), 2)]
    figure = Figure((2.4 + 3.0 * min(len(systems), 3), 1.0 + 3.1 * ((len(systems) + 2) // 3)))
    for index, system in enumerate(systems):
        loss = evidence.loss(system)
        panel = loss_panel(figure, evidence.title(system), loss, row=index // 3, column=index % 3)
        for number, model in enumerate(evidence.models):
            if runs := evidence.runs(system, model):
                mean_curve(panel, model, evidence.curves(runs, loss), Style(f"model:{number}"))
    return evidence.annotate(figure, [run for run in evidence.all if run.system in systems])


def replay(evidence: DynamicsEvidence, settings: NoSettings) -> Figure:
    """The authors' outputs are cut to the states that were replayed."""
    states = {run.origin: run.states for run in evidence.all if run.replayed}
    evidence.all = [replace(run, states=states[run.origin]) for run in evidence.all]
    return compare(evidence, settings)


PRODUCTS = [
    Product(
        "checkpoints",
        "Models compared, system by system",
        "Mean loss with 95% intervals over seeds. Configured checkpoints read the same series; the authors' models "
        "read the authors' own, and their 70b's Lorenz series are sampled more coarsely than their 13b's.",
        RunNeeds(("losses",), scope="several"),
        compare,
    ),
    Product(
        "replay",
        "The authors' series, read by their model and by ours",
        "Mean loss with 95% intervals over the authors' series. Every model was given the same prompts.",
        RunNeeds(("losses",), scope="replay"),
        replay,
    ),
]
