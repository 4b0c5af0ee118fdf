"""The second paper's eight claims, and four about its controls. Comparisons are paired by equation."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from icldyn.analysis.intervals import mean_interval, median_interval
from icldyn.analysis.ode.evidence import EULER, STEPS, Errors, OdeEvidence, slopes
from icldyn.analysis.ode.measures import Measured, exponential_misfit, order, over_equations, stable
from icldyn.analysis.product import Product, SolverNeeds
from icldyn.analysis.table import Table, Trace
from icldyn.analysis.verdicts import Claim, Test, itemise, judge, not_run
from icldyn.arrays import Floats

FEWEST_TRAINING_SEEDS = 3
LAST = len(STEPS) - 1


def _ratio(top: Errors, bottom: Errors, column: int, bottom_column: int | None = None) -> Measured:
    other = column if bottom_column is None else bottom_column
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.nan_to_num(top.pooled[:, column] / bottom.pooled[:, other], nan=1, posinf=np.inf)
        parts = np.median(top.values[:, :, column] / bottom.pooled[:, other], axis=1)
    sources = top.sources(f":,{column}") + bottom.sources(f":,{other}")
    return median_interval(ratios), Trace("median over equations of the ratio of sliced MSEs", sources, parts)


def _against(evidence: OdeEvidence, model: str, rival: str, suite: str, column: int = LAST, **bounds: Any) -> Test:
    measured = _ratio(evidence.errors(model, suite), evidence.errors(rival, suite), column)
    return Test(f"{suite}, {STEPS[column]} steps: error over that of {rival}", *measured, **bounds)


def beats_euler(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for steps in (5, 10, 20, 45):
        for rival in EULER:
            yield _against(evidence, model, rival, "held_out", int(np.searchsorted(STEPS, steps)), below=1)


def exponential(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    measured = exponential_misfit(evidence.errors(model, "held_out"))
    yield Test("misfit of an exponential over that of a power law", *measured, below=1)


def generalises(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    ours, sources = stable(evidence, model)
    for rival in EULER:
        theirs, more = stable(evidence, rival)
        trace = Trace("mean over equations of the difference in being within a tenth", sources + more)
        estimate = over_equations(lambda kept: float(kept.mean()), ours - theirs)
        yield Test(f"outside: stable share less that of {rival}", estimate, trace, above=0)


def depth(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    shallow, *deeper = evidence.trained()
    if not deeper:
        yield not_run("the deepest model's error over the shallowest's")
        return
    for suite, above, below in (("held_out", 0.5, np.inf), ("outside", -np.inf, 1.0)):
        top, bottom = evidence.errors(deeper[-1], suite), evidence.errors(shallow, suite)
        parts = np.median(top.values[..., LAST], axis=1) / np.median(bottom.values[..., LAST], axis=1)
        words = "geometric mean over training seeds of the ratio of median sliced MSEs"
        yield Test(
            f"{suite}, 45 steps: error of {deeper[-1]} over that of {shallow}",
            mean_interval(np.log(parts)).exp(),
            Trace(words, top.sources(f":,{LAST}") + bottom.sources(f":,{LAST}"), parts),
            lacking=f"fewer than {FEWEST_TRAINING_SEEDS} training seeds" * (len(parts) < FEWEST_TRAINING_SEEDS),
            above=above,
            below=below,
        )


def easy(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for rival in (*EULER, "rk4"):
        yield _against(evidence, model, rival, "easy", above=1)


def orders(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for method, claimed in zip(EULER, (1, 2), strict=True):
        measured = order(evidence.errors(method, "held_out"))
        yield Test(f"order of {method}", *measured, above=claimed - 0.25, below=claimed + 0.25)
    yield from exponential(evidence, model)


def hard(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for suite in ("stiff", "long"):
        for rival in EULER:
            yield _against(evidence, model, rival, suite, below=1)


def volatile(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    def log_ratio(pairs: Floats) -> float:
        lower, upper = np.nanquantile(pairs, (0.25, 0.75), axis=0)
        return float(np.log((upper[0] - lower[0]) / (upper[1] - lower[1])))

    for rival in EULER:
        both = [evidence.errors(method, "outside") for method in (model, rival)]
        estimate = over_equations(log_ratio, np.stack([slopes(errors.pooled) for errors in both], axis=1)).exp()
        trace = Trace(
            "ratio of the interquartile ranges of the equations' slopes", both[0].sources() + both[1].sources()
        )
        yield Test(f"outside: spread of slopes over that of {rival}", estimate, trace, above=1)


def _control(quantity: str, top: str, bottom: str, **bounds: Any) -> Callable[[OdeEvidence, str], Iterator[Test]]:
    def tests(evidence: OdeEvidence, model: str) -> Iterator[Test]:
        measured = _ratio(evidence.errors(model, "controls", top), evidence.errors(model, "controls", bottom), LAST)
        yield Test(quantity, *measured, **bounds)

    return tests


def longer_context(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    errors = evidence.errors(model, "controls", "fixed_grid")
    contexts = evidence.errors(model, "controls", "contexts").values[0].tolist()
    measured = _ratio(errors, errors, contexts.index(40), contexts.index(5))
    yield Test("45 steps: error after 40 examples over that after 5", *measured, below=1)


CLAIMS = [
    Claim(
        1,
        "GPT-2 matches or beats both Euler methods.",
        "On held-out equations at 5, 10, 20 and 45 steps, the median ratio of its error to each method's is below 1.",
        beats_euler,
        ("ode_held_out", "ode02"),
    ),
    Claim(
        2,
        "Error falls exponentially with context.",
        "An exponential leaves a smaller residual than a power law in the log of the median held-out error.",
        exponential,
        ("ode_held_out",),
    ),
    Claim(
        3,
        "It generalises outside the training ranges, with a stable region at least as large as Euler's.",
        "Of equations inside the maps' ranges but outside the training ranges, it solves a larger share than each "
        "Euler method to within a tenth of the solution's RMS, at 45 steps.",
        generalises,
        ("ode04", "ode03"),
    ),
    Claim(
        4,
        "Twice the depth gains little in range, and generalises better.",
        "At 45 steps the deepest model's median error is over half the shallowest's in range, and below it outside. "
        f"The interval is over training seeds, of which there must be {FEWEST_TRAINING_SEEDS}.",
        depth,
        ("ode_held_out", "ode04"),
    ),
    Claim(
        5,
        "It cannot reach classical precision on easy equations.",
        "With α1, α2, β1 and β2 in the middle tenth of their ranges, the median ratio of its error at 45 steps to "
        "each Euler method's and to RK4's is above 1.",
        easy,
        ("ode08",),
    ),
    Claim(
        6,
        "Table 1's orders of convergence.",
        "Explicit Euler's order is within 0.25 of 1, implicit Euler's within 0.25 of 2, and claim 2 holds.",
        orders,
        ("ode_held_out", "ode_table1"),
    ),
    Claim(
        7,
        "It copes better than Euler with stiff equations and long intervals.",
        "With α2 from 10 to 50, and with t_end from 2 to 4, the median ratio of its error at 45 steps to each Euler "
        "method's is below 1.",
        hard,
        (),
    ),
    Claim(
        8,
        "Its convergence slope varies more across parameters than Euler's.",
        "Over the equations of claim 3, the interquartile range of its slopes is larger than each Euler method's.",
        volatile,
        ("ode05", "ode09"),
    ),
]

CONTROLS = [
    Claim(
        9,
        "At a fixed grid, a longer context lowers the error.",
        "At 45 steps, the median ratio of the error after 40 random examples to that after 5 is below 1.",
        longer_context,
        ("ode_fixed_grid",),
    ),
    Claim(
        10,
        "The context matters: without it the error is much larger.",
        "At 45 steps, the median ratio of the error with no context to that with the paper's is above 2.",
        _control("45 steps: error with no context over that with its own", "none", "own", above=2),
        ("ode_controls",),
    ),
    Claim(
        11,
        "It solves the equation it is given, and does not copy the solutions in its context.",
        "At 45 steps, the median ratio of the error with another equation's solutions to that with its own is "
        "below 10.",
        _control("45 steps: error with another equation's solutions over that with its own", "other", "own", below=10),
        ("ode_controls",),
    ),
    Claim(
        12,
        "It does better than interpolating its context.",
        "At 45 steps, the median ratio of its error to a linear interpolation's of the previous example is below 1.",
        _control("45 steps: error over that of linear interpolation", "own", "linear", below=1),
        ("ode_controls",),
    ),
]


def _parts(evidence: OdeEvidence, _: object) -> Table:
    return itemise(CLAIMS + CONTROLS, evidence, evidence.trained())


_SUITES = ("held_out", "outside", "easy", "stiff", "long")
_RULE = (
    "A claim holds if the 95% interval of each of its parts meets the rule, and fails if one lies wholly outside it."
)

PRODUCTS = [
    Product(
        "ode_claims",
        "The second paper's claims",
        _RULE,
        SolverNeeds(_SUITES),
        lambda evidence, _: judge(CLAIMS, evidence, evidence.trained()),
        path="claims/ode.csv",
    ),
    Product(
        "ode_control_claims",
        "Claims about the controls",
        _RULE + " These are not the paper's.",
        SolverNeeds(("controls",)),
        lambda evidence, _: judge(CONTROLS, evidence, evidence.trained()),
        path="claims/ode_controls.csv",
    ),
    Product(
        "ode_claim_parts",
        "The second paper's claims, part by part",
        "Every quantity behind the verdicts.",
        SolverNeeds((*_SUITES, "controls")),
        _parts,
        path="claims/ode_parts.csv",
    ),
]
