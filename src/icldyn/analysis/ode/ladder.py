"""The ladder of trainings: whether a finding on a small solver only reflects its short training.

The deepest model is trained for the usual length with several seeds, and for some multiples of that length with one.
A training's ``stretch`` is its multiple.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from icldyn.analysis.intervals import Estimate, mean_interval
from icldyn.analysis.ode.control_claims import COPYING
from icldyn.analysis.ode.evidence import EXPLICIT_EULER, FINEST, FINEST_COLUMN, TITLES, OdeEvidence
from icldyn.analysis.ode.labels import model_text
from icldyn.analysis.ode.measures import (
    FEWEST_TRAINING_SEEDS,
    Measurement,
    beyond_training,
    median_ratio,
    stiffness,
    top_quarter,
)
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace
from icldyn.arrays import Bools, Floats
from icldyn.store.runs import EvaluatedSolver

PREDICTION = "95% prediction interval for one more short training"


def _stiffest(evidence: OdeEvidence, suite: str) -> Bools:
    return top_quarter(stiffness(evidence, suite))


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

    def by_seed(self, evidence: OdeEvidence, model: str) -> list[Measurement]:
        """Measure the ratio for each training of a model, with its interval over equations."""
        if self.copying:
            top, bottom = (evidence.errors(model, self.suite, context) for context in ("other", "own"))
        else:
            top, bottom = (evidence.errors(method, self.suite) for method in (model, EXPLICIT_EULER))
        rows = np.flatnonzero(self.chosen(evidence, self.suite)) if self.chosen else None
        seeds = range(len(top.files))
        return [median_ratio(top.of_seed(seed), bottom.of_seed(seed), FINEST_COLUMN, rows=rows) for seed in seeds]


COMPARISONS = (
    Comparison("Within the training ranges", "held_out"),
    Comparison("The stiffest quarter within the ranges", "held_out", _stiffest),
    Comparison("Easy equations", "easy"),
    Comparison("The stiffest quarter of the paper's map", "alpha_map", _stiffest),
    Comparison("Beyond the ranges of α", "alpha_map", beyond_training),
    Comparison("Beyond the ranges of β", "beta_map", beyond_training),
    Comparison("Far stiffer than in training", "stiff"),
    Comparison("Longer intervals than in training", "long"),
    Comparison("Copying from the context", "controls", copying=True),
)


def prediction_interval(values: Floats) -> Estimate:
    """Give the mean of normal draws, with the interval that holds one more such draw with probability 95%."""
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
    """Say whether a longer training passes or fails, and whether the usual trainings did the same."""
    passed = usual < bound
    if longer.hi < bound:
        return "still passes" if passed else "now passes"
    if longer.lo > bound:
        return "now fails" if passed else "still fails"
    return "inconclusive"


def _usual_and_longer(evidence: OdeEvidence) -> tuple[EvaluatedSolver, list[EvaluatedSolver]]:
    """Find the deepest model of the usual length, and its longer trainings."""
    trained = [solver for solver in evidence.solvers().values() if solver.layers]
    usual = [solver for solver in trained if solver.stretch == 1]
    return usual[-1], [solver for solver in trained if solver.stretch > 1]


def _mean_over_seeds(seeds: list[Measurement]) -> Measurement:
    """Give the geometric mean of the trainings' ratios, in its prediction interval."""
    values = np.array([estimate.value for estimate, _ in seeds])
    sources = list(dict.fromkeys(source for _, trace in seeds for source in trace.sources))
    trace = Trace(f"geometric mean over training seeds of the {seeds[0][1].reduction}", sources, values)
    with np.errstate(divide="ignore"):
        return prediction_interval(np.log(values)).exp(), trace


def _draw_comparison(panel: Panel, evidence: OdeEvidence, comparison: Comparison) -> None:
    usual, longer = _usual_and_longer(evidence)
    colour = evidence.style(usual.method).colour
    usual_ratios = comparison.by_seed(evidence, usual.method)
    mean, mean_trace = _mean_over_seeds(usual_ratios)
    longer_ratios = [comparison.by_seed(evidence, solver.method)[0] for solver in longer]
    longer_stretches = [solver.stretch for solver in longer]

    if comparison.copying:
        trace = Trace("the ratio from which a model counts as copying")
        panel.reference_line("above this line, the model copies", trace, Style("truth", ":"), y=COPYING)
    else:
        trace = Trace("explicit Euler's error divided by itself")
        panel.reference_line(TITLES[EXPLICIT_EULER], trace, evidence.style(EXPLICIT_EULER), y=1)
    ends = [1, longer_stretches[-1]]
    mean_style = Style(colour, ":", weight=0.6)
    panel.band("mean of the short trainings", ends, [mean, mean], [mean_trace, mean_trace], mean_style, PREDICTION)

    stretches = [1] * len(usual_ratios) + longer_stretches
    estimates, traces = zip(*usual_ratios, *longer_ratios, strict=True)
    panel.points("one training", stretches, [estimate.value for estimate in estimates], traces, Style(colour))
    for solver, (estimate, trace) in zip(longer, longer_ratios, strict=True):
        panel.interval(f"{solver.method}: interval", estimate, solver.stretch, trace, Style(colour))

    estimates, traces = zip((mean, mean_trace), *longer_ratios, strict=True)
    trend = [estimate.value for estimate in estimates]
    trend_style = Style(colour, weight=0.6, legend="mean at each length")
    panel.line("trend", [1, *longer_stretches], trend, traces, trend_style)


def ladder(evidence: OdeEvidence, _: NoSettings) -> Figure:
    """Draw each comparison's ratio against the length of the training."""
    figure = Figure((9.9, 9.9))
    usual, longer = _usual_and_longer(evidence)
    ticks = [(solver.stretch, f"{solver.training_steps:,}") for solver in (usual, *longer)]
    for place, comparison in enumerate(COMPARISONS):
        row, column = divmod(place, 3)
        ylabel = "MSE ÷ Euler's (below 1: GPT-2 wins)"
        if comparison.copying:
            ylabel = "MSE with a wrong context ÷\nMSE with the right context"
        options = {"row": row, "column": column, "xticks": ticks, "legend": "figure"}
        panel = figure.panel(comparison.title, "Training steps", ylabel, xlog=True, ylog=True, **options)
        _draw_comparison(panel, evidence, comparison)
    record = Trace("as the training's record gives it")
    figure.note(model_text(usual.recipe, evidence.title(usual.method)), None, record)
    figure.note("width {:g}", usual.width, record)
    return figure


def ladder_table(evidence: OdeEvidence, _: NoSettings) -> Table:
    """Tabulate each comparison, with a row for the usual trainings together and a row for each longer one."""
    columns = "comparison stretch training_steps seeds ratio lo hi interval bound effect outcome"
    table = Table(columns.split(), "ratio")

    def add_row(comparison: Comparison, solver: EvaluatedSolver, ratio: Measurement, **cells: object) -> None:
        (value, lo, hi), trace = ratio
        cells |= {"comparison": comparison.title, "bound": comparison.bound, "ratio": value, "lo": lo, "hi": hi}
        table.add(trace, stretch=solver.stretch, training_steps=solver.training_steps, **cells)

    usual, longer = _usual_and_longer(evidence)
    for comparison in COMPARISONS:
        usual_ratios = comparison.by_seed(evidence, usual.method)
        mean, trace = _mean_over_seeds(usual_ratios)
        add_row(comparison, usual, (mean, trace), seeds=len(usual_ratios), interval=PREDICTION)
        for solver in longer:
            ((estimate, trace),) = comparison.by_seed(evidence, solver.method)
            add_row(
                comparison,
                solver,
                (estimate, trace),
                seeds=1,
                interval="95% interval over equations",
                effect=effect(mean, estimate.value),
                outcome=outcome(mean.value, estimate, comparison.bound),
            )
    return table


_NEEDS = SolverNeeds(tuple(dict.fromkeys(comparison.suite for comparison in COMPARISONS)), ladder=True)

PRODUCTS = [
    Product(
        "ode_ladder",
        "Does a longer training change where GPT-2's mean squared error (MSE) beats Euler's?",
        "Each dot is one training, with its own schedule of learning rates. It shows the median over equations of a "
        f"ratio of errors at {FINEST} grid points. The longer trainings have one seed each, and the short ones show "
        "the spread between seeds. The last panel divides the error with another equation's solutions as context by "
        "the error with the right ones. That ratio would be 1 for a model that does not copy.",
        _NEEDS,
        ladder,
    ),
    Product(
        "ode_ladder_table",
        "The ladder of trainings",
        "The ratio is the model's mean squared error divided by explicit Euler's, so that below 1 the model is better. "
        "For copying, it is the error with a wrong context divided by the error with the right one. A longer training "
        "helps if its ratio is below the prediction interval of the usual trainings. It passes if its whole confidence "
        "interval over equations is below the bound, and fails if that whole interval is above the bound.",
        _NEEDS,
        ladder_table,
        path="ode_ladder.csv",
        comes_with="ode_ladder",
    ),
]
