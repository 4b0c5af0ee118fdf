"""Language models side by side, system by system."""

from collections import defaultdict
from dataclasses import replace

from icldyn.analysis.dynamics.comparisons.labels import PANEL_WIDTH, model_label_with_refinement, system_title
from icldyn.analysis.dynamics.curves import count_seeds, grid, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style
from icldyn.store.runs import Run


def comparable(evidence: DynamicsEvidence, system: str) -> dict[str, list[list[Run]]]:
    """Group the models that can be compared on a system. Each group lists each model's runs, under a panel's title.

    Losses at different digits or parameters measure different things, so such models are in different groups.
    """
    models = evidence.runs_of_each_model(system)
    digits_differ = len({runs[0].digits for runs in models}) > 1
    groups = defaultdict(list)
    for runs in models:
        first = runs[0]
        # If a chain's number of symbols is not the paper's, ``departs`` gives it.
        title = evidence.title(system) if first.departs else system_title(evidence, runs)
        if digits_differ:
            title += f", {first.digits} digits"
        if first.departs:
            title += f", {first.departs}"
        groups[title].append(runs)
    return groups


def _systems_to_compare(evidence: DynamicsEvidence) -> list[str]:
    """List the systems that two or more models have run, or every system if no two models share one.

    A system that only the authors have run counts only if we have run none.
    """
    simulated = [system for system in evidence.systems() if not all(run.origin for run in evidence.runs(system))]
    systems = simulated or evidence.systems()
    shared = [system for system in systems if len({run.model for run in evidence.runs(system)}) > 1]
    return shared or systems


def compare(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw each model's loss against context, with a panel for each system."""
    systems = _systems_to_compare(evidence)
    groups = {title: models for system in systems for title, models in comparable(evidence, system).items()}
    figure, places = grid(len(groups), PANEL_WIDTH, height=3.5)
    shown: list[Run] = []
    for (title, models), place in zip(groups.items(), places, strict=True):
        loss = models[0][0].headline_loss
        panel = loss_panel(figure, title, loss, legend="below", **place)
        for runs in models:
            model = runs[0].model
            curves = evidence.curves(runs, loss)
            style = Style(
                f"model:{evidence.models.index(model)}", legend=model_label_with_refinement(evidence, runs[0])
            )
            mean_curve(panel, model, curves, style)
            count_seeds(panel, model, curves)
            shown += runs
    if len(groups) > len(systems):
        figure.remark("Runs with different digits or parameters are not comparable, and have separate panels.")
    if len({bool(run.origin) for run in shown}) > 1:
        figure.remark("The authors' models read the authors' series. The other models read series simulated here.")
    return evidence.annotate(figure, shown, departures=False)


def replay(evidence: DynamicsEvidence, settings: NoSettings) -> Figure:
    """Compare our models with the authors' on the authors' series, over only the states that our models read."""
    states = {run.origin: run.states for run in evidence.all if run.replayed}
    evidence.all = [replace(run, states=states[run.origin]) for run in evidence.all]
    return compare(evidence, settings)


PRODUCTS = [
    Product(
        "checkpoints",
        "Language models compared: loss against context length",
        "Each line is one model's loss, averaged over seeds and over log-spaced ranges of context. Lower is better.",
        RunNeeds(("losses",), scope="several", hint="two checkpoints that are in no sweep"),
        compare,
    ),
    Product(
        "replay",
        "Loss of the authors' model and of ours, on the authors' series",
        "Each line is one model's loss, averaged over the authors' series. Lower is better. Every model was given the "
        "same prompts.",
        RunNeeds(("losses",), scope="replay", hint="published, and published_options.replay"),
        replay,
    ),
]
