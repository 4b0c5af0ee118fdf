"""The second paper's eight claims, each within its own ranges. Comparisons are paired by equation."""

from collections.abc import Iterator

import numpy as np

from icldyn.analysis.intervals import mean_interval
from icldyn.analysis.ode.control_claims import CONTROL_SUITES, CONTROLS
from icldyn.analysis.ode.evidence import EULER, NO_MODEL, SLOPES_FROM, STEPS, TITLES, OdeEvidence, slopes
from icldyn.analysis.ode.heat import AXES, RANGES, level
from icldyn.analysis.ode.measures import LAST, exponential_misfit, hardness, order, over_equations, ratio
from icldyn.analysis.ode.model_free import FINDINGS
from icldyn.analysis.ode.verdicts import RULE, against, at_its_scale
from icldyn.analysis.product import Product, SolverNeeds
from icldyn.analysis.table import Table, Trace
from icldyn.analysis.verdicts import Claim, Test, itemise, judge, not_run
from icldyn.arrays import Floats

FEWEST_TRAINING_SEEDS = 3
COMPARABLE = 2  # times the MSE
COMPARABLE_SHARE = 0.1  # of a map
NEEDS_NO_MODEL = 6


def matches_euler(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for steps in (5, 10, 20, 45):
        for rival in EULER:
            yield against(evidence, model, rival, "held_out", steps, below=COMPARABLE)


def exponential(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    errors = evidence.errors(model, "held_out")
    yield Test("MSE at 45 steps over that at 5", *ratio(errors, errors, LAST, 0), below=1)
    yield Test("RMS misfit of an exponential over that of a power law", *exponential_misfit(errors), below=1)


def generalises(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for suite, axes in AXES.items():
        ours = evidence.errors(model, suite)
        for rival in EULER:
            theirs = evidence.errors(rival, suite)
            inside = [1.0 * (mse <= level(mse, 0.5, log=True)) for mse in (ours.pooled[:, -1], theirs.pooled[:, -1])]
            words = "mean over a map's cells of the difference in lying within its own 50% contour"
            yield Test(
                f"{suite}: share within the 50% contour, less that of {TITLES[rival]}",
                over_equations(lambda kept: float(kept.mean()), inside[0] - inside[1]),
                Trace(words, ours.sources(f":,{LAST}") + theirs.sources(f":,{LAST}")),
                above=-COMPARABLE_SHARE,
            )
        beyond = np.flatnonzero(np.any([np.abs(evidence.parameter(suite, a)) > RANGES[a][1] + 1e-9 for a in axes], 0))
        measured = ratio(ours, ours, LAST, 0, beyond)
        yield Test(f"{suite}, beyond the training range: MSE at 45 steps over that at 5", *measured, below=1)


def depth(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    shallow, *deeper = evidence.trained()
    if not deeper:
        yield not_run("the deepest model's MSE over the shallowest's")
        return
    for suite, above, below in (("held_out", 1 / COMPARABLE, np.inf), ("outside", -np.inf, 1.0)):
        top, bottom = evidence.errors(deeper[-1], suite), evidence.errors(shallow, suite)
        parts = np.median(top.values[..., LAST], axis=1) / np.median(bottom.values[..., LAST], axis=1)
        words = "geometric mean over training seeds of the ratio of median sliced MSEs"
        yield Test(
            f"{suite}, 45 steps: MSE of {deeper[-1]} over that of {shallow}",
            mean_interval(np.log(parts)).exp(),
            Trace(words, top.sources(f":,{LAST}") + bottom.sources(f":,{LAST}"), parts),
            lacking=f"fewer than {FEWEST_TRAINING_SEEDS} training seeds" * (len(parts) < FEWEST_TRAINING_SEEDS),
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
    for name, values in hardness(evidence).items():
        rows = np.flatnonzero(values >= np.quantile(values, 0.75))
        for rival in EULER:
            measured = ratio(evidence.errors(model, "held_out"), evidence.errors(rival, "held_out"), LAST, rows=rows)
            yield Test(f"the {name} quarter, 45 steps: MSE over that of {TITLES[rival]}", *measured, below=1)


def volatile(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    def log_ratio(pairs: Floats) -> float:
        lower, upper = np.nanquantile(pairs, (0.25, 0.75), axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.log((upper[0] - lower[0]) / (upper[1] - lower[1])))

    for first in (SLOPES_FROM, int(STEPS[0])):
        for suite in AXES:
            for rival in EULER:
                both = [evidence.errors(method, suite) for method in (model, rival)]
                yield Test(
                    f"{suite}, from {first} steps: spread of slopes over that of {TITLES[rival]}",
                    over_equations(log_ratio, np.stack([slopes(e.pooled, first) for e in both], axis=1)).exp(),
                    Trace("ratio of the interquartile ranges of a map's slopes", both[0].sources() + both[1].sources()),
                    above=1,
                    decides=first == SLOPES_FROM,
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
        "law in the log of its median.",
        exponential,
        ("ode_held_out",),
    ),
    Claim(
        3,
        "It generalises outside the training ranges, with a stable region comparable to Euler's or larger.",
        "On each of the paper's two maps, the share that lies within the panel's own 50% contour is no more than "
        f"{COMPARABLE_SHARE} below each Euler method's; and beyond the training range the MSE falls from 5 steps "
        "to 45.",
        generalises,
        ("ode04", "ode09", "ode03"),
    ),
    Claim(
        4,
        "Twice the depth gains little in range, and generalises better.",
        "At 45 steps the deepest model's median MSE is over half the shallowest's in range, and below it in the rest "
        f"of the maps' ranges. The interval is over training seeds, of which there must be {FEWEST_TRAINING_SEEDS}.",
        depth,
        ("ode_held_out", "ode04"),
    ),
    Claim(
        5,
        "It cannot reach classical precision on easy equations.",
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
        ("ode_held_out", "ode_table1"),
    ),
    Claim(
        7,
        "It copes better than Euler with stiff equations and long intervals.",
        "On the quarter of held-out equations with the largest |α1·t + α2|, and on the quarter with the largest t_end, "
        "the median ratio of its MSE at 45 steps to each Euler method's is below 1.",
        hard,
        ("ode_hardness",),
    ),
    Claim(
        8,
        "Its convergence slope varies more across parameters than Euler's.",
        f"On each of the paper's two maps, the interquartile range of its slopes from {SLOPES_FROM} steps on is larger "
        "than each Euler method's.",
        volatile,
        ("ode05", "ode09"),
    ),
]


def _verdicts(evidence: OdeEvidence, _: object) -> Table:
    solvers = evidence.solvers()
    table = judge(CLAIMS, evidence, evidence.trained(), lambda model, verdict: at_its_scale(solvers[model], verdict))
    for row in table.rows:
        if row["claim"] == NEEDS_NO_MODEL:
            row["reading"] = f"{row['verdict']}, whatever the model"
    return table


def _parts(evidence: OdeEvidence, _: object) -> Table:
    table = itemise(CLAIMS + CONTROLS, evidence, evidence.trained())
    controls = [model for model, solver in evidence.solvers().items() if solver.control]
    for claims, models in ((CONTROLS, controls), (FINDINGS, [NO_MODEL])):
        table.rows += [row | {"row": row["row"] + len(table.rows)} for row in itemise(claims, evidence, models).rows]
    return table


_SUITES = ("held_out", "outside", "easy", *AXES)

PRODUCTS = [
    Product(
        "ode_claims",
        "The second paper's claims",
        RULE + " Each is judged within the paper's own ranges.",
        SolverNeeds(_SUITES),
        _verdicts,
        path="claims/ode.csv",
    ),
    Product(
        "ode_claim_parts",
        "The second paper's claims and our controls, part by part",
        "Every quantity behind the verdicts.",
        SolverNeeds((*_SUITES, *CONTROL_SUITES), controls=True),
        _parts,
        path="claims/ode_parts.csv",
    ),
]
