"""Rule or lookup: how well a model answers questions from a hole in the states that it has read.

The systems are those of ``examples/questions/hole.yaml``.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.intervals import jackknife, ratio_of_means
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace, source
from icldyn.arrays import Bools, Floats

SYSTEM = "logistic_with_hole"
CROSSES = 0.5  # a predictor that keeps more than this share of its skill crosses the hole
BIN_WIDTH = 0.025  # of the asked states, in the figure
PREDICTORS = {
    "model": ("language model", Style("model", weight=1.3)),
    "lookup": ("lookup, fitted to the model", Style("highlight")),
    "smooth_map": ("smooth map, one fitted cubic", Style("least_squares")),
}


@dataclass(frozen=True)
class Answers:
    """One model's questions, and the losses of their answers. Arrays of questions are (series, questions)."""

    losses: dict[str, Floats]  # by altered/<predictor>, with the hole, and control/<predictor>, without
    asked: Floats  # each question's state
    edges: Floats  # (series, 2): the states of each context that lie next to its hole
    losses_file: str
    series_files: list[str]

    @classmethod
    def of(cls, evidence: DynamicsEvidence) -> "Answers":
        losses_file = evidence.all[0].extra_stages["answer_losses"]
        context = evidence.metadata(losses_file, "answer_losses")["context"]
        values = np.array([evidence.series(run).values for run in evidence.all])
        edges = np.array([widest_gap(row[:context]) for row in values])
        losses = evidence.arrays(losses_file, "answer_losses")
        return cls(losses, values[:, context:-1], edges, losses_file, [run.series for run in evidence.all])

    @property
    def in_middle(self) -> Bools:
        """Which questions lie in the middle half of their series' hole."""
        centres, widths = self.edges.mean(axis=1, keepdims=True), np.diff(self.edges, axis=1)
        return np.abs(self.asked - centres) < widths / 4

    def totals(self, losses: Floats, chosen: Bools) -> Floats:
        """Sum each series' losses over the chosen questions."""
        return (losses * chosen).sum(axis=1)

    def sources(self, *datasets: str) -> list[str]:
        """Name these losses, and the states by which their questions were chosen."""
        losses = [source(self.losses_file, dataset) for dataset in datasets]
        return losses + [source(path, "values") for path in self.series_files]


def widest_gap(values: Floats) -> Floats:
    """Find the two neighbouring values that lie farthest apart."""
    ordered = np.sort(values)
    below = np.diff(ordered).argmax()
    return ordered[below : below + 2]


def mean_loss(answers: Answers, dataset: str, chosen: Bools, which: str) -> Measured:
    """Average over the chosen questions of all series. The interval leaves out one series at a time."""
    totals = np.c_[answers.totals(answers.losses[dataset], chosen), chosen.sum(axis=1)]
    with np.errstate(invalid="ignore"):  # no question may be left
        estimate = ratio_of_means(totals)
    return estimate, Trace(f"Bhattacharyya distance, averaged over the questions {which}", answers.sources(dataset))


def skill_kept(answers: Answers, predictor: str) -> Measured:
    """Divide a predictor's skill with the hole by that without. Skill is the histogram's loss minus its own."""
    datasets = [(f"{arm}/histogram", f"{arm}/{predictor}") for arm in ("altered", "control")]
    skills = [answers.losses[histogram] - answers.losses[own] for histogram, own in datasets]
    totals = np.stack([answers.totals(skill, answers.in_middle) for skill in skills], axis=1)

    def share(kept: Floats) -> float:
        with_hole, without_hole = kept.sum(axis=0)
        return float(with_hole / without_hole) if without_hole > 0 else np.nan  # with no skill, none can be kept

    words = (
        "the histogram's loss minus this predictor's, on the questions from the hole's middle half, "
        "with the hole divided by without it"
    )
    return jackknife(share, totals), Trace(words, answers.sources(*datasets[0], *datasets[1]))


def _loss_by_state(panel: Panel, answers: Answers, dataset: str, label: str, style: Style, band: bool = True) -> None:
    """Draw the mean loss against the asked state, from the lowest common state to one hole's width above the hole.

    The highest states lead into the hole, so the context shows other successors of them than the true ones.
    """
    lower, upper = answers.edges.mean(axis=0)
    first, last = np.quantile(answers.asked, 0.01), upper + (upper - lower)
    edges = np.arange(np.floor(first / BIN_WIDTH), np.ceil(last / BIN_WIDTH) + 1) * BIN_WIDTH
    estimates, traces = [], []
    for low, high in pairwise(edges):
        chosen = (answers.asked >= low) & (answers.asked < high)
        estimate, trace = mean_loss(answers, dataset, chosen, f"from {low:.3f} to {high:.3f}")
        estimates.append(over_seeds(estimate, len(chosen) if band else 1))
        traces.append(trace)
    panel.band(label, edges[:-1] + BIN_WIDTH / 2, estimates, traces, style, INTERVAL)


def _losses_panel(figure: Figure, answers: Answers) -> None:
    panel = figure.panel(
        "Loss after a context with a hole",
        "State that is asked about",
        "Bhattacharyya distance, next state",
        legend="below",
        span=2,
    )
    for predictor, (label, style) in PREDICTORS.items():
        _loss_by_state(panel, answers, f"altered/{predictor}", label, style)
    _loss_by_state(panel, answers, "control/model", "language model, with no hole", Style("model", ":"), band=False)
    histogram = Style("context", "--")
    _loss_by_state(panel, answers, "altered/histogram", "histogram, which ignores the question", histogram, band=False)
    trace = Trace("this end of the widest gap among a context's states, averaged over series", answers.sources())
    for edge in answers.edges.mean(axis=0):
        panel.rule("edges of the hole", trace, Style("truth", weight=0.6), x=edge)


def _skill_panel(figure: Figure, answers: Answers) -> None:
    panel = figure.panel(
        "In the middle half of the hole",
        "Share of skill kept, despite the hole",
        "",
        column=2,
        categories=[label.partition(",")[0] for label, _ in PREDICTORS.values()],
        legend="below",
    )
    for row, (predictor, (label, style)) in enumerate(PREDICTORS.items()):
        panel.whiskers(label, row, *skill_kept(answers, predictor), Style(style.colour, weight=1.3, legend=False))
    definition, threshold = Trace("by definition"), Trace("the threshold that was fixed beforehand")
    panel.rule("0: no better than the histogram", definition, Style("context", "--", 0.8), x=0)
    panel.rule(f"above {CROSSES}: it crosses the hole", threshold, Style("truth", ":", 0.8), x=CROSSES)
    panel.rule("1: as good as with no hole", definition, Style("context", "-.", 0.8), x=1)


def hole(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    figure, answers = Figure((10, 5.2)), Answers.of(evidence)
    _losses_panel(figure, answers)
    _skill_panel(figure, answers)
    files = [source(path, "values") for path in answers.series_files]
    context = evidence.all[0].states - answers.asked.shape[1] - 1
    figure.note(evidence.all[0].model, None, Trace("by name"))
    figure.note("{:,.0f} series of the noisy logistic map", len(files), Trace("a number of series", files))
    figure.note("{:,.0f} states of context", context, Trace("a number of states", files))
    return figure


def hole_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    table = Table(["model", "predictor", "quantity", "value", "lo", "hi", "seeds", "questions"], "value")
    for model, part in evidence.split(lambda run: run.model).items():
        answers, which = Answers.of(part), "from the hole's middle half"
        about = {"model": model, "seeds": len(part.all), "questions": answers.in_middle.sum()}
        for predictor in (*PREDICTORS, "histogram"):
            measured = {
                "loss_without_hole": mean_loss(answers, f"control/{predictor}", answers.in_middle, which),
                "loss_with_hole": mean_loss(answers, f"altered/{predictor}", answers.in_middle, which),
            }
            if predictor in PREDICTORS:
                measured["skill_kept"] = skill_kept(answers, predictor)
            for quantity, (estimate, trace) in measured.items():
                table.add(trace, **about, predictor=predictor, quantity=quantity, **estimate._asdict())
    return table


_NEEDS = RunNeeds(
    ("series",),
    systems=(SYSTEM,),
    extra_stages=("answer_losses",),
    hint="the systems of examples/questions/hole.yaml, at two digits",
)
_SKILL = "A predictor's skill is the loss of the context's histogram minus its own loss."

PRODUCTS = [
    Product(
        "hole",
        "Can the model predict from states that its context never visited?",
        "The context keeps out of an interval of states, the hole. Each question is one state, appended to the context "
        f"by itself. The lookup is fitted to the model's answers with no hole. {_SKILL}",
        _NEEDS,
        hole,
    ),
    Product(
        "hole_skill",
        "What a hole in the context costs",
        f"Each row is about the questions from the middle half of the hole. {_SKILL} skill_kept is its skill with the "
        "hole, divided by that without. Intervals are 95%, over seeds.",
        replace(_NEEDS, scope="all"),
        hole_table,
        path="hole.csv",
        comes_with="hole",
    ),
]
