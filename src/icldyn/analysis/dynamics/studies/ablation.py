"""What it costs a model to lose some attention heads: against the intact model, and against random controls."""

from collections.abc import Iterator
from dataclasses import dataclass

from icldyn.analysis.dynamics.comparisons.setups import Reading, pair_of
from icldyn.analysis.dynamics.curves import exponent, grid, late_mean, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.footer import MUCH_OUTSIDE
from icldyn.analysis.dynamics.measures import Measured, late, loss_ratio
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace
from icldyn.dynamics.fits import LogLogFit
from icldyn.store.runs import Run

EARLY_STATES = 10
RATIO = "Late loss ÷ intact model's\n(higher is worse)"
HEADS = {
    "induction": "its strongest induction heads",
    "random": "other heads of those layers",
    "listed": "listed heads",
}


@dataclass(frozen=True)
class Ablated:
    """One ablated model's runs on one system, and the intact model's on the same series."""

    evidence: DynamicsEvidence
    runs: list[Run]
    intact: list[Run]

    @property
    def run(self) -> Run:
        return self.runs[0]

    def loss_over(self, others: list[Run], start: int, stop: int) -> Measured:
        """Divide its mean loss over these states by that of other runs."""
        own, theirs = (self.evidence.curves(runs, self.run.headline_loss) for runs in (self.runs, others))
        return loss_ratio(own, theirs, start, stop)

    def late_ratio(self) -> Measured:
        return self.loss_over(self.intact, *late(self.runs))

    def late(self, quantity: str) -> Measured:
        return late_mean(self.evidence.curves(self.runs, quantity), self.run.model)


def _ablated(evidence: DynamicsEvidence, system: str) -> Iterator[Ablated]:
    for runs in evidence.runs_of_each_model(system):
        if runs[0].ablation:
            yield Ablated(evidence, runs, evidence.runs(system, runs[0].intact))


def _worst_control(ablated: Ablated, others: list[Ablated]) -> Ablated | None:
    """Of the controls for a set of induction heads, find the one that leaves the highest late loss."""
    run = ablated.run
    if run.ablation != "induction":
        return None
    wanted = "random", run.intact, run.ablated_heads
    controls = [each for each in others if (each.run.ablation, each.run.intact, each.run.ablated_heads) == wanted]
    return max(controls, key=lambda each: each.late(run.headline_loss)[0].value, default=None)


def _quantities(ablated: Ablated, control: Ablated | None) -> dict[str, Measured]:
    evidence, run, loss = ablated.evidence, ablated.run, ablated.run.headline_loss
    pair = pair_of(evidence, Reading((), run.model, ablated.runs), Reading((), run.intact, ablated.intact))
    found = {
        "late_loss": ablated.late(loss),
        "late_ratio": ablated.late_ratio(),
        "early_ratio": ablated.loss_over(ablated.intact, 0, min(EARLY_STATES, run.states)),
        "alpha": exponent(evidence.curves(ablated.runs, loss), LogLogFit()),
        "intact_alpha": exponent(evidence.curves(ablated.intact, loss), LogLogFit()),
        "alpha_difference": pair.alpha_difference,
        "outside_digits": ablated.late("outside_digits"),
    }
    if control:
        found["over_worst_control"] = ablated.loss_over(control.runs, *late(ablated.runs))
    return found


def ablation_costs(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    table = Table(["model", "intact", "ablation", "heads", "system", "quantity", "value", "lo", "hi", "seeds"], "value")
    for system in evidence.systems():
        every = list(_ablated(evidence, system))
        for ablated in every:
            run = ablated.run
            about = {"model": run.model, "intact": run.intact, "ablation": run.ablation, "heads": run.ablated_heads}
            about |= {"system": system, "seeds": len(ablated.runs)}
            for quantity, (estimate, trace) in _quantities(ablated, _worst_control(ablated, every)).items():
                table.add(trace, **about, quantity=quantity, **estimate._asdict())
    return table


def _draw(panel: Panel, members: list[Ablated], colour: str) -> None:
    """Draw one model's ablations of one kind. Only sets of induction heads are nested, so only they get a line."""
    members = sorted(members, key=lambda each: each.run.ablated_heads or 0)
    run = members[0].run
    name = f"{run.intact}: {HEADS[run.ablation]}"
    counts = [each.run.ablated_heads or 0 for each in members]
    estimates, traces = zip(*(each.late_ratio() for each in members), strict=True)
    ratios = [estimate.value for estimate in estimates]
    if run.ablation == "random":
        panel.points(name, counts, ratios, traces, Style(colour, weight=1.6, opacity=0.35))
        return
    style = Style(colour if run.ablation == "induction" else "truth")
    panel.points(name, counts, ratios, traces, style)
    if run.ablation == "induction":
        panel.line(name, counts, ratios, traces, style)
    for each, count, estimate, trace in zip(members, counts, estimates, traces, strict=True):
        panel.interval(f"{each.run.model}: interval", over_seeds(estimate, len(each.runs)), count, trace, style)


def _note_outside(figure: Figure, evidence: DynamicsEvidence) -> None:
    """Say so if an ablation makes a model write other tokens than digits, which its loss does not count."""
    shares = [each.late("outside_digits") for system in evidence.systems() for each in _ablated(evidence, system)]
    estimate, trace = max(shares, key=lambda share: share[0].value)
    if estimate.value > MUCH_OUTSIDE:
        figure.note("ablated models: up to {:.0%} outside the digits", estimate.value, trace)


def ablation(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    intact_runs = [run for run in evidence.all if not run.ablation]
    models = list(dict.fromkeys(run.model for run in intact_runs))
    ticks = [(count, str(count)) for count in sorted({run.ablated_heads or 0 for run in evidence.all} - {0})]
    figure, places = grid(len(evidence.systems()), 3.6, 3.4)
    for system, place in zip(evidence.systems(), places, strict=True):
        options = {"xlog": True, "ylog": True, "xticks": ticks, "share": "ratio", "legend": "below", **place}
        panel = figure.panel(evidence.title(system), "Heads set to zero", RATIO, **options)
        panel.rule("intact", Trace("the intact model's loss over itself"), Style("context", ":", 0.7), y=1)
        kinds: dict[tuple[str, str], list[Ablated]] = {}
        for ablated in _ablated(evidence, system):
            kinds.setdefault((ablated.run.intact, ablated.run.ablation), []).append(ablated)
        for (model, _kind), members in kinds.items():
            _draw(panel, members, f"model:{models.index(model)}")
    evidence.annotate(figure, intact_runs)
    _note_outside(figure, evidence)
    return figure


_NEEDS = RunNeeds(
    ("losses",), scope="all", having=("intact",), hint="a checkpoint with ablate, and the same checkpoint without it"
)

PRODUCTS = [
    Product(
        "ablation",
        "The loss after some attention heads are set to zero",
        "The late loss is the mean over the second half of the states. An ablated model reads the same series as the "
        "intact one. Each pale dot is one random set of control heads.",
        _NEEDS,
        ablation,
    ),
    Product(
        "ablation_costs",
        "What each ablation costs",
        "late_loss is the mean over the second half of the states, and late_ratio divides it by the intact model's. "
        f"early_ratio does the same for the first {EARLY_STATES} states. over_worst_control divides the late loss "
        "without induction heads by the highest among their controls. alpha is the exponent, and alpha_difference "
        "subtracts the intact model's. outside_digits is the late probability of other tokens than digits. Intervals "
        "are 95%, paired by seed.",
        _NEEDS,
        ablation_costs,
        path="ablation.csv",
        comes_with="ablation",
    ),
]
