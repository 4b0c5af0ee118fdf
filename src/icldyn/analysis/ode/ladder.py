"""The ladder of trainings: whether a finding on a small solver only reflects its short training."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from icldyn.analysis.intervals import Estimate, mean_interval
from icldyn.analysis.ode.evidence import EULER, STEPS, TITLES, OdeEvidence
from icldyn.analysis.ode.heat import AXES
from icldyn.analysis.ode.measures import (
    FEWEST_TRAINING_SEEDS,
    LAST,
    Measured,
    beyond_training,
    ratio,
    stiffness,
    top_quarter,
)
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace
from icldyn.arrays import Bools, Floats
from icldyn.store.runs import EvaluatedSolver

COPYING = 10  # times the error, from which the controls say that a model copies from its context
PREDICTION = "95% prediction interval for one more short training"


def _stiffest(evidence: OdeEvidence, suite: str) -> Bools:
    return top_quarter(stiffness(evidence, suite))


def _beyond(evidence: OdeEvidence, suite: str) -> Bools:
    return beyond_training(evidence, suite, AXES[suite])


@dataclass(frozen=True)
class Comparison:
    """The median ratio of a model's MSE to explicit Euler's, on a suite or on its ``chosen`` equations.

    With ``copying``, it is the ratio of the MSE with another equation's solutions as context to that with its own.
    """

    title: str
    suite: str
    chosen: Callable[[OdeEvidence, str], Bools] | None = None
    copying: bool = False

    @property
    def bound(self) -> float:
        """The model passes if its ratio is below this."""
        return COPYING if self.copying else 1

    def by_seed(self, evidence: OdeEvidence, model: str) -> list[Measured]:
        """Measure the ratio for each training of a model, with its interval over equations."""
        if self.copying:
            top, bottom = (evidence.errors(model, self.suite, context) for context in ("other", "own"))
        else:
            top, bottom = (evidence.errors(method, self.suite) for method in (model, EULER[0]))
        rows = np.flatnonzero(self.chosen(evidence, self.suite)) if self.chosen else None
        return [ratio(top.of_seed(seed), bottom.of_seed(seed), LAST, rows=rows) for seed in range(len(top.files))]


COMPARISONS = (
    Comparison("Within the training ranges", "held_out"),
    Comparison("The stiffest quarter within the ranges", "held_out", _stiffest),
    Comparison("Easy equations", "easy"),
    Comparison("The stiffest quarter of the paper's map", "alpha_map", _stiffest),
    Comparison("Beyond the ranges of α", "alpha_map", _beyond),
    Comparison("Beyond the ranges of β", "beta_map", _beyond),
    Comparison("Far stiffer than in training", "stiff"),
    Comparison("Longer intervals than in training", "long"),
    Comparison("Copying from the context", "controls", copying=True),
)


def prediction_interval(values: Floats) -> Estimate:
    """Give the mean, in the interval that holds one more draw from the same normal law with probability 95%."""
    mean, lo, hi = mean_interval(values)
    if len(values) < FEWEST_TRAINING_SEEDS:
        return Estimate(mean)
    widening = np.sqrt(len(values) + 1)  # a new draw adds its own variance to that of the mean
    return Estimate(mean, mean - widening * (mean - lo), mean + widening * (hi - mean))


def effect(usual: Estimate, longer: float) -> str:
    """Say whether a longer training lies outside the prediction interval of the usual ones."""
    if np.isnan(usual.lo):
        return "not tested"
    if longer < usual.lo:
        return "helps"
    return "harms" if longer > usual.hi else "within the seeds' spread"


def outcome(usual: float, longer: Estimate, bound: float) -> str:
    """Say what a longer training does to the usual ones' pass or failure."""
    passed = usual < bound
    if longer.hi < bound:
        return "still passes" if passed else "now passes"
    if longer.lo > bound:
        return "now fails" if passed else "still fails"
    return "undecided"


def _ladder(evidence: OdeEvidence) -> tuple[EvaluatedSolver, list[EvaluatedSolver]]:
    """Find the deepest model of the usual length, and its longer trainings."""
    trained = [solver for solver in evidence.solvers().values() if solver.layers]
    usual = [solver for solver in trained if solver.stretch == 1]
    return usual[-1], [solver for solver in trained if solver.stretch > 1]


def _over_seeds(seeds: list[Measured]) -> Measured:
    """Give the geometric mean of the trainings' ratios, in its prediction interval."""
    values = np.array([estimate.value for estimate, _ in seeds])
    sources = list(dict.fromkeys(source for _, trace in seeds for source in trace.sources))
    trace = Trace(f"geometric mean over training seeds of the {seeds[0][1].reduction}", sources, values)
    with np.errstate(divide="ignore"):
        return prediction_interval(np.log(values)).exp(), trace


def _draw(panel: Panel, evidence: OdeEvidence, comparison: Comparison) -> None:
    usual, longer = _ladder(evidence)
    colour = evidence.style(usual.method).colour
    seeds = comparison.by_seed(evidence, usual.method)
    mean, mean_trace = _over_seeds(seeds)
    rungs = [comparison.by_seed(evidence, solver.method)[0] for solver in longer]

    if comparison.copying:
        panel.rule(f"{COPYING} times the error", Trace("the bound of the control"), Style("truth", ":"), y=COPYING)
    else:
        panel.rule(TITLES[EULER[0]], Trace("the yardstick"), evidence.style(EULER[0]), y=1)
    across, level = [1, longer[-1].stretch], Style(colour, ":", weight=0.6)
    panel.band("mean of the short trainings", across, [mean] * 2, [mean_trace] * 2, level, PREDICTION)

    stretches = [1] * len(seeds) + [solver.stretch for solver in longer]
    estimates, traces = zip(*seeds, *rungs, strict=True)
    panel.points("one training", stretches, [each.value for each in estimates], traces, Style(colour))
    for solver, (estimate, trace) in zip(longer, rungs, strict=True):
        panel.interval(f"{solver.method}: interval", estimate, solver.stretch, trace, Style(colour))

    estimates, traces = zip((mean, mean_trace), *rungs, strict=True)
    trend = Style(colour, weight=0.6, legend=False)
    panel.line("trend", stretches[len(seeds) - 1 :], [each.value for each in estimates], traces, trend)


def ladder(evidence: OdeEvidence, _: NoSettings) -> Figure:
    figure = Figure((10.8, 9.6))
    usual, longer = _ladder(evidence)
    ticks = [(solver.stretch, f"{solver.training_steps:,}") for solver in (usual, *longer)]
    for place, comparison in enumerate(COMPARISONS):
        row, column = divmod(place, 3)
        ylabel = "MSE over Euler's (below 1 wins)"
        if comparison.copying:
            ylabel = "MSE, wrong over right context"
        options = {
            "row": row,
            "column": column,
            "xticks": ticks,
            "legend": "center" if comparison.suite == "easy" else "none",
        }
        panel = figure.panel(comparison.title, "Training steps", ylabel, xlog=True, ylog=True, **options)
        _draw(panel, evidence, comparison)
    record = Trace("as the training's record gives it")
    figure.note(f"{evidence.title(usual.method)} · recipe {usual.recipe} · width {{:g}}", usual.width, record)
    figure.note("medians over equations, on a grid of {:g} steps", STEPS[LAST], Trace("the finest grid"))
    return figure


def ladder_table(evidence: OdeEvidence, _: NoSettings) -> Table:
    columns = "comparison stretch training_steps seeds ratio lo hi interval bound effect outcome"
    table = Table(columns.split(), "ratio")

    def add(comparison: Comparison, solver: EvaluatedSolver, measured: Measured, **cells: object) -> None:
        (value, lo, hi), trace = measured
        cells |= {"comparison": comparison.title, "bound": comparison.bound, "ratio": value, "lo": lo, "hi": hi}
        table.add(trace, stretch=solver.stretch, training_steps=solver.training_steps, **cells)

    usual, longer = _ladder(evidence)
    for comparison in COMPARISONS:
        seeds = comparison.by_seed(evidence, usual.method)
        mean, trace = _over_seeds(seeds)
        add(comparison, usual, (mean, trace), seeds=len(seeds), interval=PREDICTION)
        for solver in longer:
            ((estimate, trace),) = comparison.by_seed(evidence, solver.method)
            found = {"effect": effect(mean, estimate.value), "outcome": outcome(mean.value, estimate, comparison.bound)}
            add(comparison, solver, (estimate, trace), seeds=1, interval="95% interval over equations", **found)
    return table


_NEEDS = SolverNeeds(tuple(dict.fromkeys(comparison.suite for comparison in COMPARISONS)), ladder=True)

PRODUCTS = [
    Product(
        "ode_ladder",
        "Does a longer training change where the model beats Euler?",
        "Each dot is one training, with its own schedule of learning rates. The longer ones have one seed each, and "
        "the usual ones show the spread between seeds. The last panel divides the error with another equation's "
        "solutions as context by that with the right ones, which would give 1 for a model that does not copy.",
        _NEEDS,
        ladder,
    ),
    Product(
        "ode_ladder_table",
        "The ladder of trainings",
        "A longer training helps if its ratio is below the prediction interval of the usual ones. It passes if its "
        "interval over equations is below the bound, and fails if that is above.",
        _NEEDS,
        ladder_table,
        path="ode_ladder.csv",
        comes_with="ode_ladder",
    ),
]
