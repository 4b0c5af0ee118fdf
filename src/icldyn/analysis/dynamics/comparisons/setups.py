"""Each system's readings side by side. A reading is one model, prompt format, number of digits, view and scaling."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from icldyn.analysis.dynamics.curves import (
    ALONE,
    ALPHA,
    compared_forecasters,
    explain_forecasters,
    fitted,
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

FACTORS = ("model", "format", "digits", "view", "scaling")


@dataclass(frozen=True)
class Reading:
    factors: tuple[str, ...]  # those of ``FACTORS``, in words
    name: str  # its model, and what else tells it from the system's other readings
    runs: list[Run]  # of each seed


def readings(evidence: DynamicsEvidence) -> dict[tuple[str, float | None], list[Reading]]:
    """By system, and by the value of a swept parameter. Those of one list read the same series."""
    grouped: dict[tuple[str, float | None], dict[tuple[str, ...], list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in (run for system in evidence.systems() for run in evidence.runs(system)):
        factors = (
            run.model,
            evidence.prompt_format(run),
            f"{run.digits} digit{'s' * (run.digits > 1)}",
            run.view,
            run.scaling,
        )
        grouped[run.system, run.swept_value][factors].append(run)
    found = {}
    for key, members in grouped.items():
        varied = [place for place, values in enumerate(zip(*members, strict=True)) if not place or len(set(values)) > 1]
        found[key] = [
            Reading(factors, ", ".join(factors[place] for place in varied), runs) for factors, runs in members.items()
        ]
    return found


def _value(run: Run) -> str:
    return f", {run.swept} {run.swept_value:g}" if run.swept else ""


def _of_any_view(name: str) -> str:
    """Both views of a reading have one colour."""
    return ", ".join(word for word in name.split(", ") if word not in VIEWS)


def curves(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    by_system: dict[str, dict[str, list[Run]]] = defaultdict(dict)
    for members in readings(evidence).values():
        by_system[members[0].runs[0].system] |= {each.name + _value(each.runs[0]): each.runs for each in members}
    shades = {system: [*dict.fromkeys(map(_of_any_view, lines))] for system, lines in by_system.items()}
    swept = {system for system, lines in by_system.items() if all(r[0].sweep or r[0].swept for r in lines.values())}
    names = list(dict.fromkeys(name for system, own in shades.items() if system not in swept for name in own))
    figure, places = grid(len(by_system), 4.2, 3.4 + 0.17 * max(map(len, by_system.values())))
    for (system, lines), place in zip(by_system.items(), places, strict=True):
        panel = loss_panel(figure, evidence.title(system), loss := evidence.loss(system), legend="below", **place)
        for name, runs in lines.items():
            own, shade, joint = shades[system], _of_any_view(name), runs[0].view == "joint"
            ordered = len(names) > 9 or system in swept
            style = Style(
                own.index(shade) / max(len(own) - 1, 1) if ordered else f"model:{names.index(shade)}",
                "-" if joint else ":",
            )
            mean_curve(panel, name, evidence.curves(runs, loss), style, band=len(lines) <= 4 and joint)
            fitted(panel, name, evidence.curves(runs, loss), runs)
        compared = next((runs for runs in lines.values() if runs[0].baselines), [])
        if compared:
            _rivals(panel, evidence, compared, loss)
    return _annotated(figure, evidence)


def _annotated(figure: Figure, evidence: DynamicsEvidence) -> Figure:
    evidence.annotate(figure, evidence.all)
    if any(len({run.digits for run in evidence.runs(system)}) > 1 for system in evidence.systems()):
        words = "each number of digits is scored on its own bins"
        figure.note(
            words + ", and a baseline on the first's" * any(run.baselines for run in evidence.all),
            None,
            Trace("a definition"),
        )
    if any(run.scaling == "past" for run in evidence.all):
        figure.note("the past's scale is narrower and grows, so its bins differ too", None, Trace("a definition"))
    if any(run.view == "alone" for run in evidence.all):
        figure.remark(ALONE)
    return figure


def _rivals(panel: Panel, evidence: DynamicsEvidence, runs: list[Run], loss: str) -> None:
    """Draw the forecasters on these series. In a sweep of a parameter, those are the series of its first value."""
    lines = compared_forecasters(evidence, runs, loss)
    for name, (label, style) in lines.items():
        rival, series = evidence.curves(runs, loss, name), label + _value(runs[0])
        mean_curve(panel, series, rival, style, band=False)
        fitted(panel, series, rival, runs)
    explain_forecasters(panel.figure, lines)


@dataclass(frozen=True)
class Pair:
    a: Reading
    b: Reading
    late_ratio: Measured
    alpha_difference: Measured

    @property
    def differs(self) -> list[int]:
        """Places in ``FACTORS``."""
        return _differs(self.a, self.b)


def _differs(a: Reading, b: Reading) -> list[int]:
    return [place for place, (ours, theirs) in enumerate(zip(a.factors, b.factors, strict=True)) if ours != theirs]


def pair_of(evidence: DynamicsEvidence, a: Reading, b: Reading, start: int = 10) -> Pair:
    """Over the states that both have read. A seed is left out of both at once."""
    both, fit = a.runs + b.runs, LogLogFit(start)
    joint, seeds = evidence.curves(both, both[0].headline_loss), len(a.runs)
    top, bottom = joint.of_rows(slice(seeds)), joint.of_rows(slice(seeds, None))
    paired = np.stack([top.values, bottom.values], axis=1)
    difference = jackknife(lambda kept: fit(kept[:, 0]).alpha - fit(kept[:, 1]).alpha, paired)
    words = f"exponent of the mean {joint.quantity} of {a.name} less that of {b.name}, on log-log axes"
    trace = Trace(words, joint.sources(*fit.window(joint.states)), [fit(row[None]).alpha for row in joint.values])
    return Pair(a, b, loss_ratio(top, bottom, *late(both)), (difference, trace))


def _pairs(evidence: DynamicsEvidence) -> Iterator[Pair]:
    return (pair_of(evidence, a, b) for members in readings(evidence).values() for a, b in combinations(members, 2))


def comparisons(evidence: DynamicsEvidence, _: NoSettings) -> Table:
    columns = [
        "system",
        "a",
        "b",
        *(name + end for name in ("late_ratio", "alpha_difference") for end in ("", "_lo", "_hi")),
    ]
    table = Table(columns := [*columns, "differs", "loss", "seeds", "states", "swept", "swept_value"], "late_ratio")
    for pair in _pairs(evidence):
        run, differs = pair.a.runs[0], " and ".join(FACTORS[place] for place in pair.differs)
        cells: list[object] = [run.system, pair.a.name, pair.b.name, *pair.late_ratio[0], *pair.alpha_difference[0]]
        cells += [
            differs,
            run.headline_loss,
            len(pair.a.runs),
            late(pair.a.runs + pair.b.runs)[1],
            run.swept,
            run.swept_value,
        ]
        table.add(pair.late_ratio[1], **dict(zip(columns, cells, strict=True)))
    return table


def _remoteness(a: Reading, b: Reading) -> tuple[int, bool]:
    """A control goes with the same model's own reading."""
    return len(differs := _differs(a, b)), FACTORS[differs[0]] not in ("view", "scaling")


def paired(evidence: DynamicsEvidence, _: NoSettings) -> Figure:
    """Each reading against the first of those before it that differ from it least."""
    shown = [
        [
            pair_of(evidence, min(members[:place], key=lambda a: _remoteness(a, b)), b)
            for place, b in enumerate(members)
            if place
        ]
        for members in readings(evidence).values()
    ]
    shown = [pairs for pairs in shown if pairs]
    figure = Figure((10.5, 1.0 + len(shown) * (1.0 + 0.3 * max(map(len, shown), default=0))))
    for row, pairs in enumerate(shown):
        run, labels = pairs[0].a.runs[0], [_label(pair) for pair in pairs]
        title, options = evidence.title(run.system) + _value(run), {"row": row, "legend": "none", "categories": labels}
        ratios = figure.panel(f"{title}: late loss", "First over second", "", xlog=True, **options)
        slopes = figure.panel(f"{title}: exponent α", "First less second", "", column=1, **options)
        for panel, same in ((ratios, 1), (slopes, 0)):
            panel.rule("no difference", Trace("what two equal readings would give"), Style("context", ":", 0.7), x=same)
        for place, (label, pair) in enumerate(zip(labels, pairs, strict=True)):
            style = Style(f"model:{pair.differs[0]}", weight=1.4)
            for panel, (estimate, trace) in ((ratios, pair.late_ratio), (slopes, pair.alpha_difference)):
                panel.whiskers(label, place, over_seeds(estimate, len(pair.a.runs)), trace, style)
    figure.remark(ALPHA, kind="points")
    return _annotated(figure, evidence)


def _label(pair: Pair) -> str:
    """Such as ``paper vs told (SmolLM2-135M)``."""
    first, second = (", ".join(each.factors[place] for place in pair.differs) for each in (pair.a, pair.b))
    shared = [word for word in pair.a.name.split(", ") if word in pair.b.name.split(", ")]
    return f"{first} vs {second}" + f" ({', '.join(shared)})" * bool(shared)


_PAIRS = RunNeeds(
    ("losses",),
    scope="pairs",
    sweeps=True,
    swept=True,
    variants=True,
    hint="two checkpoints, a list of formats or digits, or several variables",
)

PRODUCTS = [
    Product(
        "curves",
        "In-context loss of each model and prompt",
        "Mean loss over seeds, in log-spaced bins of context.",
        RunNeeds(
            ("losses", "baseline_losses", "forecaster_losses"), scope="readings", sweeps=True, swept=True, variants=True
        ),
        curves,
    ),
    Product(
        "comparisons",
        "Paired comparisons",
        "One row per system and pair of readings of the same series. late_ratio is a's mean loss over the second half "
        "of the states, over b's. alpha_difference is a's exponent less b's. Intervals are 95%, paired by seed.",
        _PAIRS,
        comparisons,
        path="comparisons.csv",
    ),
    Product(
        "paired",
        "What each way of reading the same series changes",
        "Both of a pair read the same series. The late loss is the mean over the second half of the states.",
        _PAIRS,
        paired,
        comes_with="comparisons",
    ),
]
