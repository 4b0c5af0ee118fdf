"""How much a model's loss rises when some of its attention heads are set to zero.

An ablated model is compared with the intact model, and with *controls*: models that have lost the same number of
randomly chosen heads. The experiment is ``examples/questions/induction.yaml``.
"""

from dataclasses import dataclass

from icldyn.analysis.dynamics.comparisons.setups import SetupRuns, pair_of
from icldyn.analysis.dynamics.curves import exponent, grid, late_mean, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured, late, loss_ratio
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace
from icldyn.dynamics.fits import LogLogFit
from icldyn.store.runs import Run

EARLY_STATES = 10  # the early loss is the mean over so many states at the start of a series
HEADS_AXIS = "Number of heads set to zero"
RATIO_AXIS = "Loss ÷ intact model's loss\n(above 1: worse than intact)"
# The legend's words for each kind of ablation.
HEADS = {
    "induction": "without its strongest induction heads",
    "random": "without random other heads (controls)",
    "listed": "without the listed heads",
}


@dataclass(frozen=True)
class AblatedRuns:
    """One ablated model's runs on one system, and the intact model's runs on the same series."""

    evidence: DynamicsEvidence
    runs: list[Run]
    intact_runs: list[Run]

    @property
    def run(self) -> Run:
        """The first run, which stands for all of them in everything but the seed."""
        return self.runs[0]

    @property
    def heads(self) -> int:
        """The number of heads that are set to zero."""
        return self.run.ablated_heads or 0

    def ratio_to(self, other_runs: list[Run], start: int, stop: int) -> Measured:
        """Divide the ablated model's mean loss in a range of states by the mean loss of the other runs."""
        loss = self.run.headline_loss
        return loss_ratio(self.evidence.curves(self.runs, loss), self.evidence.curves(other_runs, loss), start, stop)

    def late_ratio(self) -> Measured:
        """Divide the ablated model's late loss by the intact model's."""
        return self.ratio_to(self.intact_runs, *late(self.runs))

    def late_mean(self, quantity: str) -> Measured:
        """Average a stored quantity over the second half of the states."""
        return late_mean(self.evidence.curves(self.runs, quantity), self.run.model)

    def is_control_for(self, other: "AblatedRuns") -> bool:
        """Say whether the same model lost the same number of heads, chosen at random."""
        return self.run.ablation == "random" and self.run.intact == other.run.intact and self.heads == other.heads


def _ablations(evidence: DynamicsEvidence, system: str) -> list[AblatedRuns]:
    """List the ablated models that were run on a system."""
    return [
        AblatedRuns(evidence, runs, evidence.runs(system, runs[0].intact))
        for runs in evidence.runs_of_each_model(system)
        if runs[0].ablation
    ]


def _worst_control(ablated: AblatedRuns, candidates: list[AblatedRuns]) -> AblatedRuns | None:
    """Find the control with the highest late loss. Only an ablation of induction heads has controls."""
    if ablated.run.ablation != "induction":
        return None

    def late_loss(control: AblatedRuns) -> float:
        estimate, _ = control.late_mean(ablated.run.headline_loss)
        return estimate.value

    controls = [candidate for candidate in candidates if candidate.is_control_for(ablated)]
    return max(controls, key=late_loss, default=None)


def _quantities(ablated: AblatedRuns, control: AblatedRuns | None) -> dict[str, Measured]:
    """Measure what the table reports of one ablation, by the names in its column ``quantity``."""
    evidence, run = ablated.evidence, ablated.run
    loss = run.headline_loss
    pair = pair_of(evidence, SetupRuns((), run.model, ablated.runs), SetupRuns((), run.intact, ablated.intact_runs))
    quantities = {
        "late_loss": ablated.late_mean(loss),
        "late_ratio": ablated.late_ratio(),
        "early_ratio": ablated.ratio_to(ablated.intact_runs, 0, min(EARLY_STATES, run.states)),
        "alpha": exponent(evidence.curves(ablated.runs, loss), LogLogFit()),
        "intact_alpha": exponent(evidence.curves(ablated.intact_runs, loss), LogLogFit()),
        "alpha_difference": pair.alpha_difference,
        "outside_digits": ablated.late_mean("outside_digits"),
    }
    if control:
        quantities["over_worst_control"] = ablated.ratio_to(control.runs, *late(ablated.runs))
    return quantities


def ablation_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate the cost of each ablation on each system."""
    table = Table(["model", "intact", "ablation", "heads", "system", "quantity", "value", "lo", "hi", "seeds"], "value")
    for system in evidence.systems():
        ablations = _ablations(evidence, system)
        for ablated in ablations:
            cells = {
                "model": ablated.run.model,
                "intact": ablated.run.intact,
                "ablation": ablated.run.ablation,
                "heads": ablated.run.ablated_heads,
                "system": system,
                "seeds": len(ablated.runs),
            }
            control = _worst_control(ablated, ablations)
            for quantity, (estimate, trace) in _quantities(ablated, control).items():
                table.add(trace, **cells, quantity=quantity, **estimate._asdict())
    return table


def _draw_ablations(panel: Panel, ablations: list[AblatedRuns], colour: str) -> None:
    """Draw one model's ablations of one kind.

    Only ablations of induction heads are joined by a line, because they are nested: the 8 strongest heads include the
    4 strongest.
    """
    ablations = sorted(ablations, key=lambda ablated: ablated.heads)
    kind = ablations[0].run.ablation
    name = f"{ablations[0].run.intact} {HEADS[kind]}"
    head_counts = [ablated.heads for ablated in ablations]
    estimates, traces = zip(*(ablated.late_ratio() for ablated in ablations), strict=True)
    ratios = [estimate.value for estimate in estimates]
    if kind == "random":
        panel.points(name, head_counts, ratios, traces, Style(colour, weight=1.6, opacity=0.35))
        panel.figure.remark("Each pale dot is one control: a random set of other heads from the same layers.")
        return
    style = Style(colour if kind == "induction" else "truth")
    panel.points(name, head_counts, ratios, traces, style)
    if kind == "induction":
        panel.line(name, head_counts, ratios, traces, style)
        panel.figure.remark(
            "An induction head looks for an earlier copy of the present token, and attends to the token after it."
        )
    for ablated, estimate, trace in zip(ablations, estimates, traces, strict=True):
        shown = over_seeds(estimate, len(ablated.runs))
        panel.interval(f"{ablated.run.model}: interval", shown, ablated.heads, trace, style)


def ablation_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot the rise of the late loss against the number of ablated heads, with a panel for each system."""
    intact_models = list(dict.fromkeys(run.model for run in evidence.all if not run.ablation))
    head_counts = sorted({run.ablated_heads for run in evidence.all if run.ablated_heads})
    ticks = [(count, str(count)) for count in head_counts]
    figure, places = grid(len(evidence.systems()), 3.2, 2.9)
    for system, place in zip(evidence.systems(), places, strict=True):
        panel = figure.panel(
            evidence.title(system),
            HEADS_AXIS,
            RATIO_AXIS if place["column"] == 0 else "",
            xlog=True,
            ylog=True,
            xticks=ticks,
            share="ratio",
            legend="figure",
            **place,
        )
        by_model_and_kind: dict[tuple[str, str], list[AblatedRuns]] = {}
        for ablated in _ablations(evidence, system):
            by_model_and_kind.setdefault((ablated.run.intact, ablated.run.ablation), []).append(ablated)
        for (model, _kind), ablations in by_model_and_kind.items():
            _draw_ablations(panel, ablations, f"model:{intact_models.index(model)}")
        panel.reference_line(
            "intact model", Trace("the intact model's loss divided by itself"), Style("context", ":", 0.7), y=1
        )
    return evidence.annotate(figure, evidence.all)


_NEEDS = RunNeeds(
    ("losses",), scope="all", having=("intact",), hint="a checkpoint with ablate, and the same checkpoint without it"
)

PRODUCTS = [
    Product(
        "ablation",
        "Loss on the second half of a series, after attention heads are set to zero",
        "An ablated model is one that has some of its attention heads set to zero. It reads the same "
        "series as the intact model.",
        _NEEDS,
        ablation_figure,
    ),
    Product(
        "ablation_costs",
        "What each ablation of attention heads costs",
        "late_loss is the loss averaged over the second half of a series. late_ratio is that loss divided by the "
        f"intact model's, and early_ratio is the same ratio on the first {EARLY_STATES} states. over_worst_control is "
        "the late loss without the induction heads, divided by the highest late loss among their controls. Above 1, "
        "each ratio says that the ablation does harm. alpha is the exponent of the loss, and alpha_difference is that "
        "exponent minus the intact model's, intact_alpha. outside_digits is the probability of tokens that are not "
        "digits, over the second half. lo and hi bound a 95% confidence interval, paired by seed.",
        _NEEDS,
        ablation_table,
        path="ablation.csv",
        comes_with="ablation",
    ),
]
