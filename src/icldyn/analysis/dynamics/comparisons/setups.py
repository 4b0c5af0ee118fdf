"""Setups side by side on the same series: their curves, and paired comparisons of them.

A setup is a model with its prompt format, number of digits, view and scaling. In a setup's name, such as
"SmolLM2-135M, told", the word "told" is the name that a user gave to a prompt format.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from icldyn.analysis.dynamics.comparisons.labels import PANEL_WIDTH, system_title
from icldyn.analysis.dynamics.comparisons.tables import with_interval
from icldyn.analysis.dynamics.curves import (
    ALONE,
    ALPHA,
    add_exponent,
    compared_forecasters,
    explain_forecasters,
    grid,
    loss_panel,
    mean_curve,
    over_seeds,
)
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured, late, loss_ratio
from icldyn.analysis.intervals import jackknife
from icldyn.analysis.product import NoSettings, Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Table, Trace
from icldyn.dynamics.fits import LogLogFit
from icldyn.dynamics.prompts import VIEWS
from icldyn.store.runs import Run

FACTORS = ("model", "format", "digits", "view", "scaling")  # what a setup consists of

MOST_COLOURS = 9  # more setups than this take their colours from an ordered scale
MOST_BANDS = 4  # with more setups than this in a panel, bands would hide the lines
LEGEND_LINE_INCHES = 0.17


@dataclass(frozen=True)
class SetupRuns:
    """One setup, and its runs of one system."""

    factors: tuple[str, ...]  # its value of each of ``FACTORS``, in words
    name: str  # its model, and each factor that varies among the system's setups: "SmolLM2-135M, told"
    runs: list[Run]  # one for each seed


def setups_by_series(evidence: DynamicsEvidence) -> list[list[SetupRuns]]:
    """Group the setups that read the same series. There is a group for each system and value of a swept parameter."""
    groups: dict[tuple[str, float | None], dict[tuple[str, ...], list[Run]]] = defaultdict(lambda: defaultdict(list))
    for system in evidence.systems():
        for run in evidence.runs(system):
            digits = "1 digit" if run.digits == 1 else f"{run.digits} digits"
            factors = (run.model, evidence.prompt_format(run), digits, run.view, run.scaling)
            groups[system, run.swept_value][factors].append(run)
    return [_named_setups(runs_by_factors) for runs_by_factors in groups.values()]


def _named_setups(runs_by_factors: dict[tuple[str, ...], list[Run]]) -> list[SetupRuns]:
    in_name = []
    for index, factor in enumerate(FACTORS):
        values = {factors[index] for factors in runs_by_factors}
        if factor == "model" or len(values) > 1:
            in_name.append(index)
    return [
        SetupRuns(factors, ", ".join(factors[index] for index in in_name), runs)
        for factors, runs in runs_by_factors.items()
    ]


def _with_swept_value(name: str, run: Run) -> str:
    return f"{name}, {run.swept} {run.swept_value:g}" if run.swept else name


def _without_view(name: str) -> str:
    return ", ".join(word for word in name.split(", ") if word not in VIEWS)


def _colours(lines: dict[str, dict[str, list[Run]]]) -> dict[str, dict[str, str | float]]:
    """Choose the colours of each system's lines, by their names without a view: two views of a setup share a colour.

    A setup has the same colour on every system. The exceptions are a sweep, and more setups than there are colours.
    A system's lines then run along an ordered scale from 0 to 1.
    """
    names = {system: list(dict.fromkeys(map(_without_view, lines[system]))) for system in lines}
    swept = {system for system in lines if all(runs[0].sweep or runs[0].swept for runs in lines[system].values())}
    unswept_names = list(dict.fromkeys(name for system in lines if system not in swept for name in names[system]))
    colours: dict[str, dict[str, str | float]] = {}
    for system in lines:
        if system in swept or len(unswept_names) > MOST_COLOURS:
            last = max(len(names[system]) - 1, 1)
            colours[system] = {name: index / last for index, name in enumerate(names[system])}
        else:
            colours[system] = {name: f"model:{unswept_names.index(name)}" for name in names[system]}
    return colours


def curves(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw each setup's loss against context beside the best baseline's, with a panel for each system."""
    lines: dict[str, dict[str, list[Run]]] = defaultdict(dict)  # the runs of each line, by system and name
    for setups in setups_by_series(evidence):
        for setup in setups:
            first = setup.runs[0]
            lines[first.system][_with_swept_value(setup.name, first)] = setup.runs
    colours = _colours(lines)
    most_lines = max(map(len, lines.values()))
    figure, places = grid(len(lines), PANEL_WIDTH, height=3.2 + LEGEND_LINE_INCHES * most_lines)
    for (system, runs_by_name), place in zip(lines.items(), places, strict=True):
        loss = evidence.loss(system)
        panel = loss_panel(figure, system_title(evidence, evidence.runs(system)), loss, legend="below", **place)
        for name, runs in runs_by_name.items():
            is_joint = runs[0].view == "joint"
            style = Style(colours[system][_without_view(name)], "-" if is_joint else ":")
            losses = evidence.curves(runs, loss)
            mean_curve(panel, name, losses, style, band=is_joint and len(runs_by_name) <= MOST_BANDS)
            add_exponent(panel, name, losses, runs)
        with_baselines = [runs for runs in runs_by_name.values() if runs[0].baselines]
        if with_baselines:
            _draw_forecasters(panel, evidence, with_baselines[0], loss)
    return _annotated(figure, evidence)


def _draw_forecasters(panel: Panel, evidence: DynamicsEvidence, runs: list[Run], loss: str) -> None:
    """Draw the forecasters on these runs' series. In a sweep of a parameter, they are the series of its first value."""
    lines = compared_forecasters(evidence, runs, loss)
    for name, (label, style) in lines.items():
        losses = evidence.curves(runs, loss, name)
        series = _with_swept_value(label, runs[0])
        mean_curve(panel, series, losses, style, band=False)
        add_exponent(panel, series, losses, runs)
    explain_forecasters(panel.figure, lines)


def _annotated(figure: Figure, evidence: DynamicsEvidence) -> Figure:
    """Add the footer, and say in the caption where the setups are not scored alike."""
    if any(len({run.digits for run in evidence.runs(system)}) > 1 for system in evidence.systems()):
        figure.remark("Each number of digits is scored on its own bins, so those losses measure different things.")
        if any(run.baselines for run in evidence.all):
            figure.remark("Baselines are scored on the bins of the first number of digits.")
    if any(run.scaling == "past" for run in evidence.all):
        figure.remark(
            "A setup marked “past” scales each series by the range of its earlier values only. That range starts "
            "narrower than the whole series' range and grows, so the setup is scored on different bins."
        )
    if any(run.view == "alone" for run in evidence.all):
        figure.remark(ALONE)
    return evidence.annotate(figure, evidence.all)


@dataclass(frozen=True)
class Pair:
    """Two setups, compared on the same series."""

    a: SetupRuns
    b: SetupRuns
    late_ratio: Measured  # a's late loss divided by b's
    alpha_difference: Measured  # a's exponent minus b's


def _differing(a: SetupRuns, b: SetupRuns) -> list[int]:
    """List the indices in ``FACTORS`` at which two setups differ."""
    return [index for index in range(len(FACTORS)) if a.factors[index] != b.factors[index]]


def pair_of(evidence: DynamicsEvidence, a: SetupRuns, b: SetupRuns, start: int = 10) -> Pair:
    """Compare two setups on the states that both have read. The exponents are fitted from a context of ``start`` on.

    The intervals are paired: the jackknife leaves a seed out of both setups at once.
    """
    runs = a.runs + b.runs
    seeds = len(a.runs)
    both = evidence.curves(runs, runs[0].headline_loss)
    of_a = both.of_rows(slice(seeds))
    of_b = both.of_rows(slice(seeds, None))

    fit = LogLogFit(start)
    by_seed = np.stack([of_a.values, of_b.values], axis=1)  # (seeds, 2, states)
    difference = jackknife(lambda kept: fit(kept[:, 0]).alpha - fit(kept[:, 1]).alpha, by_seed)
    words = (
        f"exponent of the mean {both.label} of {a.name} minus the exponent for {b.name}, both fitted on log-log axes"
    )
    exponents = [fit(row[None]).alpha for row in both.values]
    trace = Trace(words, both.sources(*fit.window(both.states)), exponents)
    return Pair(a, b, loss_ratio(of_a, of_b, *late(runs)), (difference, trace))


def comparisons(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    """Tabulate every pair of setups that read the same series."""
    columns = (
        "system a b late_ratio late_ratio_lo late_ratio_hi alpha_difference alpha_difference_lo alpha_difference_hi "
        "differs loss seeds states swept swept_value"
    )
    table = Table(columns.split(), "late_ratio")
    for setups in setups_by_series(evidence):
        for a, b in combinations(setups, 2):
            pair = pair_of(evidence, a, b)
            late_ratio, trace = pair.late_ratio
            run = a.runs[0]
            table.add(
                trace,
                system=run.system,
                a=a.name,
                b=b.name,
                **with_interval("late_ratio", late_ratio),
                **with_interval("alpha_difference", pair.alpha_difference[0]),
                differs=" and ".join(FACTORS[index] for index in _differing(a, b)),
                loss=run.headline_loss,
                seeds=len(a.runs),
                states=min(run.states for run in a.runs + b.runs),
                swept=run.swept,
                swept_value=run.swept_value,
            )
    return table


def _nearest(candidates: list[SetupRuns], setup: SetupRuns) -> SetupRuns:
    """Find the first of the candidates that differ from a setup in the fewest factors.

    A tie goes to one that differs only in view or scaling. Those two are controls, which belong with the same model
    and prompt.
    """

    def distance(candidate: SetupRuns) -> tuple[int, bool]:
        differing = _differing(candidate, setup)
        return len(differing), FACTORS[differing[0]] not in ("view", "scaling")

    return min(candidates, key=distance)


def paired(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Draw each setup against the most similar of the setups before it, with a row of two panels for each system."""
    rows = []
    for setups in setups_by_series(evidence):
        pairs = [
            pair_of(evidence, _nearest(setups[:index], setups[index]), setups[index]) for index in range(1, len(setups))
        ]
        if pairs:
            rows.append(pairs)
    most_pairs = max(map(len, rows), default=0)
    figure = Figure((2 * PANEL_WIDTH, 1.0 + len(rows) * (1.2 + 0.45 * most_pairs)))
    for row, pairs in enumerate(rows):
        _draw_pairs(figure, evidence, pairs, row)
    figure.remark(ALPHA, kind="points")
    return _annotated(figure, evidence)


def _draw_pairs(figure: Figure, evidence: DynamicsEvidence, pairs: list[Pair], row: int) -> None:
    """Draw one system's ratios of late losses on the left, and its differences of exponents on the right."""
    runs = pairs[0].a.runs
    title = _with_swept_value(system_title(evidence, runs), runs[0])
    labels = [_pair_label(pair) for pair in pairs]
    options = {"row": row, "legend": "figure", "categories": labels}
    ratios = figure.panel(
        f"{title}: late loss", "A's loss on the second half ÷ B's\n(above 1: B is better)", "", xlog=True, **options
    )
    differences = figure.panel(
        f"{title}: exponent", "A's exponent α minus B's\n(above 0: B's loss falls faster)", "", column=1, **options
    )
    equal = Trace("the value if the two setups were equally good")
    ratios.reference_line("no difference", equal, Style("context", ":", 0.7), x=1)
    differences.reference_line("no difference", equal, Style("context", ":", 0.7), x=0)
    style = Style("model", weight=1.4, legend=False)
    for position, (label, pair) in enumerate(zip(labels, pairs, strict=True)):
        series = label.replace("\n", "; ")
        for panel, (estimate, trace) in ((ratios, pair.late_ratio), (differences, pair.alpha_difference)):
            panel.whiskers(series, position, over_seeds(estimate, len(pair.a.runs)), trace, style)


def _pair_label(pair: Pair) -> str:
    """Name a pair on up to three lines: what the setups share, such as a model, and then how A and B differ."""
    differing = _differing(pair.a, pair.b)
    in_name = [index for index, value in enumerate(pair.a.factors) if value in pair.a.name.split(", ")]
    shared = [index for index in in_name if index not in differing]
    lines = [f"A: {_describe(pair.a, differing)}", f"B: {_describe(pair.b, differing)}"]
    if shared:
        lines.insert(0, _describe(pair.a, shared))
    return "\n".join(lines)


def _describe(setup: SetupRuns, indices: list[int]) -> str:
    """Put some of a setup's factors in words, such as ``SmolLM2-135M, format told``."""
    words = []
    for index in indices:
        factor, value = FACTORS[index], setup.factors[index]
        words.append(value if factor in ("model", "digits") else f"{factor} {value}")
    return ", ".join(words)


_PAIRS = RunNeeds(
    ("losses",),
    scope="pairs",
    sweeps=True,
    swept=True,
    variants=True,
    hint="two checkpoints, a list of formats or digits, or several variables",
)
_SETUP = "A setup is a model with its prompt format, number of digits, view and scaling."

PRODUCTS = [
    Product(
        "curves",
        "Loss against context length for each model and prompt, with its power-law exponent α",
        "Each line is a loss, averaged over seeds and over log-spaced ranges of context. Lower is better.",
        RunNeeds(
            ("losses", "baseline_losses", "forecaster_losses"), scope="setups", sweeps=True, swept=True, variants=True
        ),
        curves,
    ),
    Product(
        "comparisons",
        "Paired comparisons",
        f"Each row compares two setups, a and b, on the same series of one system. {_SETUP} The column late_ratio is "
        "a's late loss divided by b's, so above 1, b is better. The late loss is the loss averaged over the second "
        "half of a series. The column alpha_difference is a's exponent minus b's, so above 0, b's loss falls faster "
        "with context. Intervals are 95% confidence intervals, paired by seed.",
        _PAIRS,
        comparisons,
        path="comparisons.csv",
    ),
    Product(
        "paired",
        "Which of two models or prompts, A or B, predicts the same series better",
        f"Each row compares two setups, A and B, on the same series. {_SETUP} The late loss is the loss averaged over "
        "the second half of a series. The table comparisons.csv has these numbers, and those of every other pair.",
        _PAIRS,
        paired,
        comes_with="comparisons",
    ),
]
