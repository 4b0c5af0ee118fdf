"""The second paper's claims, each within its own ranges. Comparisons are paired by equation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from icldyn.analysis.intervals import Estimate, mean_interval
from icldyn.analysis.ode.control_claims import CONTROL_SUITES, CONTROLS, longer_context
from icldyn.analysis.ode.evidence import EULER, NO_MODEL, SLOPES_FROM, STEPS, TITLES, Errors, OdeEvidence, slopes
from icldyn.analysis.ode.heat import AXES, level
from icldyn.analysis.ode.measures import (
    FEWEST_TRAINING_SEEDS,
    LAST,
    beyond_training,
    exponential_misfit,
    order,
    over_equations,
    ratio,
    stiffness,
    top_quarter,
    whole_slope,
    with_training,
)
from icldyn.analysis.ode.model_free import FINDINGS
from icldyn.analysis.ode.verdicts import RULE, against, at_its_scale
from icldyn.analysis.product import Product, SolverNeeds
from icldyn.analysis.table import Table, Trace
from icldyn.analysis.verdicts import TIE, Claim, Test, itemise, judge, not_run
from icldyn.arrays import Bools, Floats

COMPARABLE = 2  # times the MSE
COMPARABLE_SHARE = 0.1  # of a map
NEEDS_NO_MODEL = 6
PRINTED_SLOPE = -0.92  # in the paper's Figure 7


def matches_euler(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for steps in (5, 10, 20, 45):
        for rival in EULER:
            yield against(evidence, model, rival, "held_out", steps, below=COMPARABLE)


def _exponential_form(errors: Errors) -> Iterator[Test]:
    """Test whether an exponential in the steps fits the error better than a power law does, with floors and without.

    One interval covers both comparisons, so that the part is inconclusive if they disagree.
    """
    quantity = "RMS misfit of an exponential over that of a power law"
    plain, plain_trace = exponential_misfit(errors)
    floored, trace = exponential_misfit(errors, floor=True)
    either = Estimate(floored.value, np.minimum(plain.lo, floored.lo), np.maximum(plain.hi, floored.hi))
    widened = replace(trace, reduction=f"{trace.reduction}; its interval also covers that of the fits with no floor")
    yield Test(f"with floors, in an interval that covers the fits without: {quantity}", either, widened, below=1)
    yield Test(f"without floors: {quantity}", plain, plain_trace, below=1, decides=False)
    yield Test(f"with floors: {quantity}", floored, trace, below=1, decides=False)


def exponential(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    errors = evidence.errors(model, "held_out")
    yield Test("MSE at 45 steps over that at 5", *ratio(errors, errors, LAST, 0), below=1)
    yield from _exponential_form(errors)
    yield from (replace(test, decides=False) for test in longer_context(evidence, model))


def generalises(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for suite, axes in AXES.items():
        ours, beyond = evidence.errors(model, suite), np.flatnonzero(beyond_training(evidence, suite, axes))
        for rival in EULER:
            theirs, quantity = evidence.errors(rival, suite), f"{suite}, beyond the training range: MSE over that of"
            yield Test(f"{quantity} {TITLES[rival]}", *ratio(ours, theirs, LAST, rows=beyond), below=COMPARABLE)
            inside = [1.0 * (mse <= level(mse, 0.5, log=True)) for mse in (ours.pooled[:, -1], theirs.pooled[:, -1])]
            words = "mean over a map's cells of the difference in lying within its own 50% contour"
            yield Test(
                f"{suite}: share within the 50% contour, less that of {TITLES[rival]}",
                over_equations(lambda kept: float(kept.mean()), inside[0] - inside[1]),
                Trace(words, ours.sources(f":,{LAST}") + theirs.sources(f":,{LAST}")),
                above=-COMPARABLE_SHARE,
                decides=False,
            )
        measured = ratio(ours, ours, LAST, 0, beyond)
        yield Test(f"{suite}, beyond the training range: MSE at 45 steps over that at 5", *measured, below=1)


def _few_seeds(parts: Floats) -> str:
    return f"fewer than {FEWEST_TRAINING_SEEDS} training seeds" * (len(parts) < FEWEST_TRAINING_SEEDS)


def depth(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    shallow, *deeper = evidence.trained()
    if not deeper:
        yield not_run("the deepest model's MSE over the shallowest's")
        return
    for suite, above, below, tie in (("held_out", 1 / COMPARABLE, np.inf, 1), ("outside", -np.inf, 1.0, TIE)):
        top, bottom = evidence.errors(deeper[-1], suite), evidence.errors(shallow, suite)
        parts = np.median(top.values[..., LAST], axis=1) / np.median(bottom.values[..., LAST], axis=1)
        words = "geometric mean over training seeds of the ratio of median sliced MSEs"
        yield Test(
            f"{suite}, 45 steps: MSE of {deeper[-1]} over that of {shallow}",
            mean_interval(np.log(parts)).exp(),
            Trace(words, top.sources(f":,{LAST}") + bottom.sources(f":,{LAST}"), parts),
            lacking=_few_seeds(parts),
            tie=tie,
            above=above,
            below=below,
        )


def easy(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for rival in EULER:
        yield against(evidence, model, rival, "easy", above=1)


def orders(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    for method, claimed in zip(EULER, (1, 2), strict=True):
        measured = order(evidence.errors(method, "held_out"))
        yield Test(f"order of {TITLES[method]}", *measured, above=claimed - 0.25, below=claimed + 0.25)


def hard(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    def beats_euler(suite: str, name: str, chosen: Bools, decides: bool = True) -> Iterator[Test]:
        for rival in EULER:
            ours, theirs = evidence.errors(model, suite), evidence.errors(rival, suite)
            quantity = f"{suite}, {name}, 45 steps: MSE over that of {TITLES[rival]}"
            yield Test(quantity, *ratio(ours, theirs, LAST, rows=np.flatnonzero(chosen)), below=1, decides=decides)

    yield from beats_euler("held_out", "the stiffest quarter", top_quarter(stiffness(evidence, "held_out")))
    yield from beats_euler("held_out", "the longest quarter", top_quarter(evidence.parameter("held_out", "t_end")))
    on_map = stiffness(evidence, "alpha_map")
    yield from beats_euler("alpha_map", "the stiffest quarter", top_quarter(on_map))
    yield from beats_euler("alpha_map", "the quarter that grows fastest", top_quarter(-on_map), decides=False)


def volatile(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    def log_ratio(pairs: Floats) -> float:
        lower, upper = np.nanquantile(pairs, (0.25, 0.75), axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.log((upper[0] - lower[0]) / (upper[1] - lower[1])))

    for first in (SLOPES_FROM, int(STEPS[0])):
        for suite in AXES:
            for rival in EULER:
                both = [evidence.errors(method, suite) for method in (model, rival)]
                pooled, *seeds = (
                    np.c_[slopes(mse, first), slopes(both[1].pooled, first)]
                    for mse in (both[0].pooled, *both[0].values)
                )
                yield Test(
                    f"{suite}, from {first} steps: spread of slopes over that of {TITLES[rival]}",
                    with_training(over_equations(log_ratio, pooled), [*map(log_ratio, seeds)]).exp(),
                    Trace("ratio of the interquartile ranges of a map's slopes", both[0].sources() + both[1].sources()),
                    above=1,
                    decides=first == SLOPES_FROM,
                )


def printed_slope(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    quantity = "the equation of Figure 7: log-log slope of the MSE from 5 steps to 45"
    if not evidence.find(model, "example", "simple"):
        yield not_run(quantity, "no model of this depth was trained on the equation simple")
        return
    errors = evidence.errors(model, "example", equation="simple")
    yield Test(quantity, *whole_slope(errors, 0), below=PRINTED_SLOPE, lacking=_few_seeds(errors.values))


def rate_outside(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    def share(cells: Floats) -> float:
        slope, beyond = cells[:, 0], cells[:, 1] > 0
        return float(np.nanmedian(slope[beyond]) / np.nanmedian(slope[~beyond])) if 0 < beyond.mean() < 1 else np.nan

    for suite, axes in AXES.items():
        errors, beyond = evidence.errors(model, suite), beyond_training(evidence, suite, axes)
        pooled, *seeds = (np.c_[slopes(mse, int(STEPS[0])), beyond] for mse in (errors.pooled, *errors.values))
        trace = Trace("ratio of the median log-log slopes from 5 steps to 45", errors.sources(), [*map(share, seeds)])
        estimate = with_training(over_equations(share, pooled), trace.parts)
        yield Test(
            f"{suite}: slope beyond the training range over that within it", estimate, trace, above=1 / COMPARABLE
        )


CLAIMS = [
    Claim(
        1,
        "GPT-2 matches or beats both Euler methods.",
        "On held-out equations at 5, 10, 20 and 45 steps, the median ratio of its MSE to each method's is below "
        f"{COMPARABLE}.",
        matches_euler,
        ("ode_held_out", "ode02"),
    ),
    Claim(
        2,
        "Error falls exponentially with context.",
        "The held-out MSE is lower at 45 steps than at 5, and an exponential leaves a smaller residual than a power "
        "law in the log of its median. The two are compared with a fitted floor added to each, and without. If those "
        "comparisons disagree, the form is undecided. As in the paper the grid grows with the context, so the curve "
        "is one of both.",
        exponential,
        ("ode01", "ode_fixed_grid"),
    ),
    Claim(
        3,
        "It generalises outside the training ranges, with a stable region comparable to Euler's or larger.",
        "In the cells of each of the paper's two maps that lie beyond the training range, the median ratio of its MSE "
        f"at 45 steps to each Euler method's is below {COMPARABLE}, and its MSE falls from 5 steps to 45. The paper's "
        "own measure, the share within a panel's 50% contour, does not decide: it ignores how large the errors are.",
        generalises,
        ("ode04", "ode09", "ode03"),
    ),
    Claim(
        4,
        "Twice the depth gains little in range, and generalises better.",
        "At 45 steps the deepest model's median MSE is over half the shallowest's in range, and in the rest "
        f"of the maps' ranges it is lower by more than a factor of {TIE}, within which two are called equal. "
        f"The interval is over training seeds, of which there must be {FEWEST_TRAINING_SEEDS}.",
        depth,
        ("ode_held_out", "ode04"),
    ),
    Claim(
        5,
        "A weakness that the paper admits: it cannot reach classical precision on easy equations.",
        "With α1, α2, β1 and β2 in the middle tenth of their ranges, the median ratio of its MSE at 45 steps to "
        "each Euler method's is above 1.",
        easy,
        ("ode08",),
    ),
    Claim(
        NEEDS_NO_MODEL,
        "Table 1's orders of convergence: 1 for explicit Euler, and 2 for implicit.",
        "Each order is within 0.25 of the table's. What the table says of GPT-2 is claim 2.",
        orders,
        ("ode01", "ode_table1"),
    ),
    Claim(
        7,
        "It copes better than Euler with stiff equations and long intervals.",
        "The median ratio of its MSE at 45 steps to each Euler method's is below 1 on each of three sets: the quarter "
        "of held-out equations that decay fastest, by α1·t + α2; the quarter with the largest t_end; and the quarter "
        "of the paper's map over α1 and α2 that decays fastest. Fast growth is not stiffness, and does not decide.",
        hard,
        ("ode_hardness", "ode04"),
    ),
    Claim(
        8,
        "A weakness that the paper admits: its convergence slope varies more across parameters than Euler's.",
        f"On each of the paper's two maps, the interquartile range of its slopes from {SLOPES_FROM} steps on is larger "
        "than each Euler method's.",
        volatile,
        ("ode05", "ode09"),
    ),
    Claim(
        9,
        "Outside the training ranges its error falls at over half the rate that it has inside them.",
        "On each map, the median log-log slope of its MSE beyond the training range is over half of that within it. "
        "The paper says that the rate is preserved, and gives no number.",
        rate_outside,
        ("ode05", "ode09"),
    ),
    Claim(
        10,
        f"On the equation of Figure 7, the error falls at least as steeply as the paper's slope of {PRINTED_SLOPE}.",
        f"The log-log slope of the MSE from 5 steps to 45, averaged over training seeds, is below {PRINTED_SLOPE}.",
        printed_slope,
        ("ode07",),
    ),
]


def _subjects(evidence: OdeEvidence) -> tuple[list[Claim], list[str]]:
    """Only the last claim is about the equation simple."""
    return (CLAIMS, evidence.trained()) if evidence.trained() else (CLAIMS[-1:], evidence.trained("simple"))


def _verdicts(evidence: OdeEvidence, _: object) -> Table:
    solvers, (claims, models) = evidence.solvers("simple") | evidence.solvers(), _subjects(evidence)
    table = judge(claims, evidence, models, lambda model, verdict: at_its_scale(solvers[model], verdict))
    for row in table.rows:
        if row["claim"] == NEEDS_NO_MODEL:
            row["reading"] = f"{row['verdict']}, whatever the model"
    return table


def _parts(evidence: OdeEvidence, _: object) -> Table:
    claims, models = _subjects(evidence)
    if not evidence.trained():
        return itemise(claims, evidence, models)
    table = itemise(CLAIMS + CONTROLS, evidence, models)
    controls = [model for model, solver in evidence.solvers().items() if solver.control]
    for claims, models in ((CONTROLS, controls), (FINDINGS, [NO_MODEL])):
        table.rows += [row | {"row": row["row"] + len(table.rows)} for row in itemise(claims, evidence, models).rows]
    return table


_SUITES = ("held_out", "outside", "easy", "controls", "example", *AXES)

PRODUCTS = [
    Product(
        "ode_claims",
        "The second paper's claims",
        RULE + " Each is judged within the paper's own ranges.",
        SolverNeeds(_SUITES, ("linear", "simple")),
        _verdicts,
        path="claims/ode.csv",
    ),
    Product(
        "ode_claim_parts",
        "The second paper's claims and our controls, part by part",
        "Every quantity behind the verdicts.",
        SolverNeeds((*_SUITES, *CONTROL_SUITES), ("linear", "simple"), controls=True),
        _parts,
        path="claims/ode_parts.csv",
    ),
]
