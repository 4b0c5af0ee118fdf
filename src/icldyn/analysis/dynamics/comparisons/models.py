"""Models side by side, system by system."""

from collections import defaultdict
from dataclasses import replace

from icldyn.analysis.dynamics.curves import count_seeds, grid, loss_panel, mean_curve
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Style
from icldyn.store.runs import Run

NOT_COMPARABLE = "Runs with other digits or parameters are not comparable, and have panels of their own."


def comparable(evidence: DynamicsEvidence, system: str) -> dict[str, list[list[Run]]]:
    """Each model's runs, by the title of their panel. Losses at other digits or parameters measure something else."""
    found = evidence.runs_of_each_model(system)
    mixed, panels = len({runs[0].digits for runs in found}) > 1, defaultdict(list)
    for runs in found:
        marks = [evidence.title(system), f"{runs[0].digits} digits" * mixed, runs[0].departs]
        panels[", ".join(filter(None, marks))].append(runs)
    return panels


def compare(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Of the systems simulated here, those that two models or more have run; or all, if no two models share one."""
    ours = [system for system in evidence.systems() if not all(run.origin for run in evidence.runs(system))]
    counts = {system: len({run.model for run in evidence.runs(system)}) for system in ours or evidence.systems()}
    systems = [system for system, count in counts.items() if count >= min(max(counts.values()), 2)]
    panels = {name: group for system in systems for name, group in comparable(evidence, system).items()}
    figure, places = grid(len(panels), 3.5, 3.5)
    for (name, group), place in zip(panels.items(), places, strict=True):
        loss = group[0][0].headline_loss
        panel = loss_panel(figure, name, loss, legend="below", **place)
        for runs in group:
            model, curves = runs[0].model, evidence.curves(runs, loss)
            label = model + " (partly refined)" * (runs[0].tolerance is None)
            mean_curve(panel, model, curves, Style(f"model:{evidence.models.index(model)}", legend=label))
            count_seeds(panel, model, curves)
    if len(panels) > len(systems):
        figure.remark(NOT_COMPARABLE)
    shown = [run for group in panels.values() for runs in group for run in runs]
    if len({bool(run.origin) for run in shown}) > 1:
        figure.remark("The published models read the authors' series, and the others read series simulated here.")
    return evidence.annotate(figure, shown, departures=False)


def replay(evidence: DynamicsEvidence, settings: NoSettings) -> Figure:
    """The authors' outputs are cut to the states that were replayed."""
    states = {run.origin: run.states for run in evidence.all if run.replayed}
    evidence.all = [replace(run, states=states[run.origin]) for run in evidence.all]
    return compare(evidence, settings)


PRODUCTS = [
    Product(
        "checkpoints",
        "Models compared, system by system",
        "Each model's mean loss in log-spaced bins of context.",
        RunNeeds(("losses",), scope="several", hint="two checkpoints that are in no sweep"),
        compare,
    ),
    Product(
        "replay",
        "The authors' series, read by their model and by ours",
        "Mean loss over the authors' series. Every model was given the same prompts.",
        RunNeeds(("losses",), scope="replay", hint="published, and published_options.replay"),
        replay,
    ),
]
