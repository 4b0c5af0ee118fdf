"""Whether a model learns the transition law, or looks up what followed similar states.

The model reads a context that never visits one interval of states, the *hole*. A *question* is one further state,
appended to that context by itself, and the *answer* is the prediction of the state after it. A predictor that has
learnt the law can answer questions from inside the hole. A lookup cannot.

A predictor's *skill* is the loss of the context's histogram, which ignores the question, minus the predictor's own
loss. The *control* is the same series with no hole. The experiment is ``examples/questions/hole.yaml``.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from icldyn.analysis.dynamics.curves import INTERVAL, loss_axis, over_seeds
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.dynamics.studies.selection import selected_mean
from icldyn.analysis.intervals import jackknife
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace, source
from icldyn.arrays import Bools, Floats

SYSTEM = "logistic_with_hole"
THRESHOLD = 0.5  # a predictor that keeps more than this share of its skill crosses the hole, as the law would
BIN_WIDTH = 0.025  # the figure averages the questions in bins of this width
LOWEST_QUANTILE = 0.01  # the figure starts at this quantile of the questions, since lower bins are almost empty

# The label and the style of each predictor whose skill is measured. A label is a short name, a colon and a description.
PREDICTORS = {
    "model": ("language model", Style("model", weight=1.5)),
    "lookup": ("lookup: averages what followed similar states", Style("highlight")),
    "smooth_map": ("smooth map: learns the law, as one fitted cubic", Style("least_squares")),
}


@dataclass(frozen=True)
class Answers:
    """The questions that one model was asked, and the loss of each predictor's answers."""

    # Each is (series, questions). The key is altered/<predictor> with the hole, and control/<predictor> without it.
    losses: dict[str, Floats]
    asked: Floats  # (series, questions): the state of each question
    edges: Floats  # (series, 2): the context's nearest states below and above its hole
    losses_file: str
    series_files: list[str]

    @classmethod
    def read(cls, evidence: DynamicsEvidence) -> "Answers":
        """Read the stored losses of one model's runs, and find the hole in each context."""
        losses_file = evidence.all[0].extra_stages["answer_losses"]
        context = evidence.metadata(losses_file, "answer_losses")["context"]
        values = np.array([evidence.series(run).values for run in evidence.all])
        return cls(
            losses=evidence.arrays(losses_file, "answer_losses"),
            asked=values[:, context:-1],  # the last state has no next state to predict
            edges=np.array([widest_gap(series[:context]) for series in values]),
            losses_file=losses_file,
            series_files=[run.series for run in evidence.all],
        )

    @property
    def in_middle(self) -> Bools:
        """Which questions lie in the middle half of their series' hole, (series, questions)."""
        centres = self.edges.mean(axis=1, keepdims=True)
        widths = np.diff(self.edges, axis=1)
        return np.abs(self.asked - centres) < widths / 4

    def total_skill(self, histogram: str, predictor: str) -> Floats:
        """Sum a predictor's skill over the middle half of each hole, (series,). The arguments are keys of losses."""
        skill = self.losses[histogram] - self.losses[predictor]
        return (skill * self.in_middle).sum(axis=1)

    def sources(self, *datasets: str) -> list[str]:
        """List these stored losses for a trace, and the stored states by which their questions were selected."""
        losses = [source(self.losses_file, dataset) for dataset in datasets]
        return losses + [source(path, "values") for path in self.series_files]


def widest_gap(values: Floats) -> Floats:
    """Find the two values that lie farthest apart with no other value between them, in rising order."""
    ordered = np.sort(values)
    below = np.diff(ordered).argmax()
    return ordered[below : below + 2]


def mean_loss(answers: Answers, dataset: str, selected: Bools, where: str) -> Measured:
    """Average the loss over the selected questions of all series. ``where`` describes those questions for the trace."""
    trace = Trace(f"Bhattacharyya distance, averaged over the questions {where}", answers.sources(dataset))
    return selected_mean(answers.losses[dataset], selected), trace


def skill_kept(answers: Answers, predictor: str) -> Measured:
    """Divide a predictor's skill with the hole by its skill without the hole, in the hole's middle half."""
    with_hole = "altered/histogram", f"altered/{predictor}"
    without_hole = "control/histogram", f"control/{predictor}"
    skills = np.stack([answers.total_skill(*with_hole), answers.total_skill(*without_hole)], axis=1)

    def share(kept: Floats) -> float:
        skill_with_hole, skill_without_hole = kept.sum(axis=0)
        if not skill_without_hole > 0:
            return np.nan  # there is no skill to keep
        return float(skill_with_hole / skill_without_hole)

    words = (
        "the skill with the hole, divided by the skill without it. Skill is the histogram's loss minus this "
        "predictor's loss, on the questions from the middle half of the hole"
    )
    return jackknife(share, skills), Trace(words, answers.sources(*with_hole, *without_hole))


def _bin_edges(answers: Answers) -> Floats:
    """Give the edges of the bins of questions that the figure shows. They end one hole's width above the hole.

    The map takes the highest states into the hole. A state x in the hole is shown as 1 − x, so the context shows false
    successors of those highest states.
    """
    lower, upper = answers.edges.mean(axis=0)
    first = np.quantile(answers.asked, LOWEST_QUANTILE)
    last = upper + (upper - lower)
    return np.arange(np.floor(first / BIN_WIDTH), np.ceil(last / BIN_WIDTH) + 1) * BIN_WIDTH


def _draw_losses(panel: Panel, answers: Answers, dataset: str, label: str, style: Style) -> None:
    """Draw the mean loss of one predictor's answers against the state of the question."""
    centres, estimates, traces = [], [], []
    for low, high in pairwise(_bin_edges(answers)):
        in_bin = (answers.asked >= low) & (answers.asked < high)
        estimate, trace = mean_loss(answers, dataset, in_bin, f"whose state is from {low:.3f} to {high:.3f}")
        centres.append(low + BIN_WIDTH / 2)
        estimates.append(over_seeds(estimate, len(answers.asked)))
        traces.append(trace)
    panel.band(label, centres, estimates, traces, style, INTERVAL)


def _shade_hole(panel: Panel, answers: Answers) -> None:
    """Shade the hole, up to the highest mark that the figure has so far."""
    lower, upper = answers.edges.mean(axis=0)
    height = max((row["y"] for row in panel.figure.rows if "y" in row), default=1)
    words = (
        "the height of the shading, which is that of the panel's highest mark. The shading spans the widest gap among "
        "a context's states, averaged over the series"
    )
    label = "the hole: states that the context never visits"
    trace = Trace(words, answers.sources())
    panel.bars(label, [(lower + upper) / 2], [height], [upper - lower], trace, Style("context", opacity=0.18))


def _add_loss_panel(figure: Figure, answers: Answers) -> None:
    panel = figure.panel(
        "Loss after a context that never visits the shaded states",
        "Present state, from which the next state is predicted",
        loss_axis("bhattacharyya"),
        legend="below",
        span=2,
    )
    for predictor, (label, style) in PREDICTORS.items():
        _draw_losses(panel, answers, f"altered/{predictor}", label, style)
        if predictor == "model":
            no_hole = "language model, after a context with no hole"
            _draw_losses(panel, answers, "control/model", no_hole, Style("model", ":"))
    histogram = "histogram: ignores the present state"
    _draw_losses(panel, answers, "altered/histogram", histogram, Style("context", "--"))
    _shade_hole(panel, answers)


def _add_skill_panel(figure: Figure, answers: Answers) -> None:
    short_names = [label.partition(":")[0] for label, _ in PREDICTORS.values()]
    panel = figure.panel(
        "Skill kept in the middle of the hole",
        "Lead over the histogram: hole ÷ no hole",
        "",
        column=2,
        categories=short_names,
        legend="below",
    )
    for row, (predictor, (_, style)) in enumerate(PREDICTORS.items()):
        estimate, trace = skill_kept(answers, predictor)
        panel.whiskers(short_names[row], row, estimate, trace, Style(style.colour, weight=1.5, legend=False))
    threshold = Trace("the criterion's threshold, which was fixed before the experiment")
    panel.reference_line("0: no better than the histogram", Trace("0, by definition"), Style("context", "--", 0.8), x=0)
    panel.reference_line(
        f"{THRESHOLD}: threshold for learning the law", threshold, Style("truth", ":", 0.8), x=THRESHOLD
    )
    panel.reference_line("1: as good as with no hole", Trace("1, by definition"), Style("context", "-.", 0.8), x=1)


def hole_figure(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Plot each predictor's loss against the state of the question, beside the share of its skill that it keeps."""
    answers = Answers.read(evidence)
    figure = Figure((10, 5.6))
    _add_loss_panel(figure, answers)
    _add_skill_panel(figure, answers)
    run = evidence.all[0]
    series, questions = answers.asked.shape
    context = run.states - questions - 1
    figure.note(run.model, None, Trace("the name of the language model"))
    figure.note("{:,.0f} series of the noisy logistic map", series, Trace("the number of series", answers.sources()))
    figure.note("{:,.0f} states of context", context, Trace("the number of states in a context", answers.sources()))
    return figure


def hole_table(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate each predictor's loss in the middle half of the hole, and the share of its skill that it keeps."""
    table = Table(["model", "predictor", "quantity", "value", "lo", "hi", "seeds", "questions"], "value")
    where = "from the middle half of the hole"
    for model, model_evidence in evidence.split(lambda run: run.model).items():
        answers = Answers.read(model_evidence)
        cells = {"model": model, "seeds": len(model_evidence.all), "questions": answers.in_middle.sum()}
        for predictor in (*PREDICTORS, "histogram"):
            quantities = {
                "loss_without_hole": mean_loss(answers, f"control/{predictor}", answers.in_middle, where),
                "loss_with_hole": mean_loss(answers, f"altered/{predictor}", answers.in_middle, where),
            }
            if predictor in PREDICTORS:
                quantities["skill_kept"] = skill_kept(answers, predictor)
            for quantity, (estimate, trace) in quantities.items():
                table.add(trace, **cells, predictor=predictor, quantity=quantity, **estimate._asdict())
    return table


_NEEDS = RunNeeds(
    ("series",),
    systems=(SYSTEM,),
    extra_stages=("answer_losses",),
    hint="the systems of examples/questions/hole.yaml, at two digits",
)
_QUESTION = (
    "The context never visits one interval of states, the hole. A question is one further state, appended to the "
    "context by itself, from which the next state is predicted."
)
_SKILL = (
    "A predictor's skill is the loss of the context's histogram, which ignores the question, minus the predictor's "
    "own loss."
)

PRODUCTS = [
    Product(
        "hole",
        "Does the model learn the law, or look up the states that it has seen?",
        f"{_QUESTION} {_SKILL} Skill is measured on the questions from the middle half of the hole. The lookup's "
        "settings are fitted to the model's predictions after contexts with no hole.",
        _NEEDS,
        hole_figure,
    ),
    Product(
        "hole_skill",
        "What a hole in the context costs each predictor",
        f"{_QUESTION} Each row is about the questions from the middle half of the hole. {_SKILL} skill_kept is the "
        "skill with the hole divided by the skill without it. lo and hi bound a 95% confidence interval over seeds.",
        replace(_NEEDS, scope="all"),
        hole_table,
        path="hole.csv",
        comes_with="hole",
    ),
]
