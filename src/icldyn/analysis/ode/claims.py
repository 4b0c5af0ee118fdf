"""The second paper's claims, 1 to 10. Each is judged within the ranges of parameters that the paper uses for it.

Two methods are always compared equation by equation. Each function that yields tests gives the parts of one claim.
``icldyn.analysis.verdicts.Test`` says how a part is judged. A part with ``decides=False`` is shown only for comparison.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from icldyn.analysis.intervals import Estimate, mean_interval
from icldyn.analysis.ode.control_claims import CONTROL_SUITES, CONTROLS, longer_context_helps
from icldyn.analysis.ode.evidence import EULER, FINEST_COLUMN, NO_MODEL, TITLES, Errors, OdeEvidence
from icldyn.analysis.ode.heat import MAP_PARAMETERS, contour_level
from icldyn.analysis.ode.measures import (
    FEWEST_TRAINING_SEEDS,
    Measurement,
    beyond_training,
    convergence_order,
    exponential_misfit,
    mean_all_grid_slope,
    median_ratio,
    over_equations,
    stiffness,
    top_quarter,
    widen_by_seeds,
)
from icldyn.analysis.ode.model_free import FINDINGS
from icldyn.analysis.ode.slopes import ALL_GRID_SLOPE, FINE_GRID_SLOPE, Slope
from icldyn.analysis.ode.verdicts import (
    MISFIT_RATIO,
    PARTS_CAPTION,
    SUITE_TITLES,
    VERDICT_CAPTION,
    compare_with_rival,
    mse_ratio_words,
    verdict_label,
)
from icldyn.analysis.product import NoSettings, Product, SolverNeeds
from icldyn.analysis.table import Table, Trace
from icldyn.analysis.verdicts import TIE, Claim, Test, itemise, judge, not_run
from icldyn.arrays import Bools, Floats

COMPARABLE = 2  # two errors, or two slopes, are comparable if they are within this factor
COMPARABLE_SHARE = 0.1  # two regions of a map are comparable if they differ by less than this share of its cells
ORDER_TOLERANCE = 0.25
CLAIM_ON_ORDERS = 6  # the only claim that is about no model
PAPERS_SLOPE = -0.92  # printed in its Figure 7

_FALL = "GPT-2's MSE at 45 grid points ÷ its MSE at 5 (below 1: the error falls)"
_AT_FINEST = f":,{FINEST_COLUMN}"  # a source's index for every equation on the finest grid


def matches_euler(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for steps in (5, 10, 20, 45):
        for rival in EULER:
            yield compare_with_rival(evidence, model, rival, "held_out", steps, below=COMPARABLE)


def _exponential_fits_better(errors: Errors) -> Iterator[Test]:
    """Test whether an exponential in the grid points fits the error better than a power law, with floors and without.

    One interval covers both comparisons, so that the part is inconclusive if they disagree.
    """
    plain, plain_trace = exponential_misfit(errors)
    floored, trace = exponential_misfit(errors, floor=True)
    either = Estimate(floored.value, np.minimum(plain.lo, floored.lo), np.maximum(plain.hi, floored.hi))
    widened = replace(trace, reduction=f"{trace.reduction}; the interval is widened to cover the fits with no floor")
    yield Test(
        f"with floors, in an interval that also covers the fits without: {MISFIT_RATIO}", either, widened, below=1
    )
    yield Test(f"without floors: {MISFIT_RATIO}", plain, plain_trace, below=1, decides=False)
    yield Test(f"with floors: {MISFIT_RATIO}", floored, trace, below=1, decides=False)


def falls_exponentially(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    errors = evidence.errors(model, "held_out")
    yield Test(f"held-out equations: {_FALL}", *median_ratio(errors, errors, FINEST_COLUMN, 0), below=1)
    yield from _exponential_fits_better(errors)
    for test in longer_context_helps(evidence, model):
        yield replace(test, decides=False)


def _in_stable_region(errors: Errors) -> Floats:
    """Mark with 1 each cell of a map that lies on the low side of the map's own 50% contour.

    That contour is at the geometric mean of the map's least and greatest error. It is not the median error.
    """
    mse = errors.pooled[:, FINEST_COLUMN]
    return (mse <= contour_level(mse, 0.5, log=True)).astype(float)


def _stable_region_gain(model_errors: Errors, rival_errors: Errors) -> Measurement:
    """Subtract the share of a map in the rival's stable region from the share in the model's."""
    difference = _in_stable_region(model_errors) - _in_stable_region(rival_errors)
    words = "share of the map's cells below the model's 50% contour, minus the share below the rival's"
    trace = Trace(words, model_errors.sources(_AT_FINEST) + rival_errors.sources(_AT_FINEST))
    return over_equations(lambda cells: float(cells.mean()), difference), trace


def generalises(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for suite in MAP_PARAMETERS:
        errors = evidence.errors(model, suite)
        outside = np.flatnonzero(beyond_training(evidence, suite))
        where = f"{SUITE_TITLES[suite]}, outside the training range"
        for rival in EULER:
            rival_errors = evidence.errors(rival, suite)
            ratio = median_ratio(errors, rival_errors, FINEST_COLUMN, rows=outside)
            yield Test(f"{where}, 45 grid points: {mse_ratio_words(rival)}", *ratio, below=COMPARABLE)
            yield Test(
                f"{SUITE_TITLES[suite]}: share of cells below GPT-2's 50% contour minus the share below "
                f"{TITLES[rival]}'s (above 0: GPT-2's stable region is larger)",
                *_stable_region_gain(errors, rival_errors),
                above=-COMPARABLE_SHARE,
                decides=False,
            )
        yield Test(f"{where}: {_FALL}", *median_ratio(errors, errors, FINEST_COLUMN, 0, outside), below=1)


def _too_few_seeds(by_seed: Floats) -> str:
    """Give the reason that a part cannot be tested with so few training seeds, or nothing if there are enough."""
    return f"fewer than {FEWEST_TRAINING_SEEDS} training seeds" if len(by_seed) < FEWEST_TRAINING_SEEDS else ""


def depth_helps_only_outside(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    shallowest, *deeper = evidence.trained()
    winner = "(below 1: the deeper model is better)"
    if not deeper:
        yield not_run(f"the deepest model's median MSE ÷ the shallowest's {winner}")
        return
    deepest = deeper[-1]
    solvers = evidence.solvers()
    ratio_words = f"median MSE with {solvers[deepest].layers} layers ÷ median MSE with {solvers[shallowest].layers}"

    def compare_depths(suite: str, above: float = -np.inf, below: float = np.inf, tie: float = 1) -> Test:
        deep, shallow = evidence.errors(deepest, suite), evidence.errors(shallowest, suite)
        deep_medians = np.median(deep.values[..., FINEST_COLUMN], axis=1)
        by_seed = deep_medians / np.median(shallow.values[..., FINEST_COLUMN], axis=1)
        words = "geometric mean over training seeds of the deepest model's median MSE ÷ the shallowest's"
        return Test(
            f"{SUITE_TITLES[suite]}, 45 grid points: {ratio_words} {winner}",
            mean_interval(np.log(by_seed)).exp(),
            Trace(words, deep.sources(_AT_FINEST) + shallow.sources(_AT_FINEST), by_seed),
            why_not_tested=_too_few_seeds(by_seed),
            tie=tie,
            above=above,
            below=below,
        )

    yield compare_depths("held_out", above=1 / COMPARABLE)
    yield compare_depths("outside", below=1.0, tie=TIE)


def loses_on_easy_equations(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for rival in EULER:
        yield compare_with_rival(evidence, model, rival, "easy", above=1)


def orders_match_table1(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    for method, claimed in zip(EULER, (1, 2), strict=True):
        yield Test(
            f"order of convergence of {TITLES[method]}",
            *convergence_order(evidence.errors(method, "held_out")),
            above=claimed - ORDER_TOLERANCE,
            below=claimed + ORDER_TOLERANCE,
        )


def wins_on_hard_equations(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    def beats_euler(suite: str, subset: str, chosen: Bools, decides: bool = True) -> Iterator[Test]:
        errors, rows = evidence.errors(model, suite), np.flatnonzero(chosen)
        for rival in EULER:
            ratio = median_ratio(errors, evidence.errors(rival, suite), FINEST_COLUMN, rows=rows)
            quantity = f"{SUITE_TITLES[suite]}, {subset}, 45 grid points: {mse_ratio_words(rival)}"
            yield Test(quantity, *ratio, below=1, decides=decides)

    yield from beats_euler("held_out", "the stiffest quarter", top_quarter(stiffness(evidence, "held_out")))
    t_end = evidence.parameter("held_out", "t_end")
    yield from beats_euler("held_out", "the quarter with the longest intervals", top_quarter(t_end))
    map_stiffness = stiffness(evidence, "alpha_map")
    yield from beats_euler("alpha_map", "the stiffest quarter", top_quarter(map_stiffness))
    yield from beats_euler("alpha_map", "the fastest-growing quarter", top_quarter(-map_stiffness), decides=False)


def _slope_spread_ratio(model_errors: Errors, rival_errors: Errors, slope: Slope) -> Measurement:
    """Divide the interquartile range of a model's slopes over a map by that of a rival's slopes."""
    rival_slopes = slope.fit(rival_errors.pooled)

    def beside_rival(mse: Floats) -> Floats:
        return np.c_[slope.fit(mse), rival_slopes]  # (cells, 2)

    def log_ratio(slopes: Floats) -> float:
        lower, upper = np.nanquantile(slopes, (0.25, 0.75), axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.log((upper[0] - lower[0]) / (upper[1] - lower[1])))

    by_seed = [log_ratio(beside_rival(mse)) for mse in model_errors.values]
    estimate = widen_by_seeds(over_equations(log_ratio, beside_rival(model_errors.pooled)), by_seed).exp()
    words = f"interquartile range over the map's cells of the model's {slope.with_range} ÷ that of the rival's"
    return estimate, Trace(words, model_errors.sources() + rival_errors.sources())


def slope_varies_more(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for slope in (FINE_GRID_SLOPE, ALL_GRID_SLOPE):
        for suite in MAP_PARAMETERS:
            for rival in EULER:
                yield Test(
                    f"{SUITE_TITLES[suite]}: interquartile range of GPT-2's {slope.with_range} ÷ that of "
                    f"{TITLES[rival]}'s (above 1: GPT-2's slope varies more)",
                    *_slope_spread_ratio(evidence.errors(model, suite), evidence.errors(rival, suite), slope),
                    above=1,
                    decides=slope == FINE_GRID_SLOPE,
                )


def _outside_to_inside(cells: Floats) -> float:
    """Divide the median slope outside the training range by the median inside it.

    ``cells`` is (cells, 2): each cell's slope, and 1 if the cell lies outside the range.
    """
    slopes, outside = cells[:, 0], cells[:, 1] > 0
    if outside.all() or not outside.any():
        return np.nan
    return float(np.nanmedian(slopes[outside]) / np.nanmedian(slopes[~outside]))


def keeps_its_slope_outside(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    words = f"median {ALL_GRID_SLOPE.with_range} outside the training range ÷ the median inside it"
    for suite in MAP_PARAMETERS:
        errors = evidence.errors(model, suite)
        outside = beyond_training(evidence, suite)
        by_seed = [_outside_to_inside(np.c_[ALL_GRID_SLOPE.fit(mse), outside]) for mse in errors.values]
        pooled = over_equations(_outside_to_inside, np.c_[ALL_GRID_SLOPE.fit(errors.pooled), outside])
        yield Test(
            f"{SUITE_TITLES[suite]}: GPT-2's {words} (below 1: the error falls more slowly outside)",
            widen_by_seeds(pooled, by_seed),
            Trace(words, errors.sources(), by_seed),
            above=1 / COMPARABLE,
        )


def as_steep_as_figure7(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    quantity = (
        f"the equation of Figure 7: GPT-2's {ALL_GRID_SLOPE.with_range}, which is lower if the error falls faster"
    )
    if not evidence.find(model, "example", "simple"):
        yield not_run(quantity, "no model of this depth was trained on the simple equation")
        return
    errors = evidence.errors(model, "example", equation="simple")
    yield Test(
        quantity, *mean_all_grid_slope(errors, 0), below=PAPERS_SLOPE, why_not_tested=_too_few_seeds(errors.values)
    )


_PAPERS_SLOPE_TEXT = str(PAPERS_SLOPE).replace("-", "−")

CLAIMS = [
    Claim(
        1,
        "GPT-2 matches or beats both Euler methods.",
        "On each held-out equation, GPT-2's MSE is divided by each Euler method's. The median ratio is below "
        f"{COMPARABLE} at 5, 10, 20 and 45 grid points.",
        matches_euler,
        ("ode_held_out", "ode02"),
    ),
    Claim(
        2,
        "GPT-2's error falls exponentially with the number of examples in its context.",
        "On held-out equations, the MSE is lower at 45 grid points than at 5, and an exponential fits the log of the "
        "median MSE with a smaller residual than a power law does. The two forms are compared twice: with a fitted "
        "floor added to each, and without. If those comparisons disagree, the verdict is inconclusive. As in the "
        "paper, the grid grows with the context, so the curve shows the effect of both.",
        falls_exponentially,
        ("ode01", "ode_fixed_grid"),
    ),
    Claim(
        3,
        "GPT-2 generalises outside its training ranges: its region of low error is comparable to Euler's, or larger.",
        "The paper has two maps of the error, over α1 and α2 and over β1 and β2. In the cells of each map that lie "
        "outside the training range, the median ratio of GPT-2's MSE to each Euler method's is below "
        f"{COMPARABLE} at 45 grid points, and GPT-2's MSE is lower at 45 points than at 5. The paper's own measure is "
        "the share of a map below that map's 50% contour. It does not decide, since it ignores how large the errors "
        "are.",
        generalises,
        ("ode04", "ode09", "ode03"),
    ),
    Claim(
        4,
        "A GPT-2 of twice the depth gains little inside the training ranges, and is better outside them.",
        "At 45 grid points, the deepest model's median MSE is divided by the shallowest's. Inside the training ranges "
        f"the ratio is above {1 / COMPARABLE:g}. In the rest of the maps' ranges it is below {1 / TIE:g}, since two "
        f"models within a factor of {TIE} count as equal. The confidence interval is over training seeds, of which "
        f"there must be at least {FEWEST_TRAINING_SEEDS}.",
        depth_helps_only_outside,
        ("ode_held_out", "ode04"),
    ),
    Claim(
        5,
        "A weakness that the paper admits: on easy equations, GPT-2 is less precise than Euler's methods.",
        "An easy equation has α1, α2, β1 and β2 in the middle 10% of their training ranges. On such equations, the "
        "median ratio of GPT-2's MSE to each Euler method's is above 1 at 45 grid points.",
        loses_on_easy_equations,
        ("ode08",),
    ),
    Claim(
        CLAIM_ON_ORDERS,
        "Explicit Euler converges with order 1, and implicit Euler with order 2, as the paper's Table 1 says.",
        f"On held-out equations, each method's measured order is within {ORDER_TOLERANCE} of the table's. What the "
        "table says of GPT-2 is claim 2.",
        orders_match_table1,
        ("ode01", "ode_table1"),
    ),
    Claim(
        7,
        "GPT-2 beats Euler's methods on stiff equations and on long intervals.",
        "At 45 grid points, the median ratio of GPT-2's MSE to each Euler method's is below 1 on three sets: the "
        "stiffest quarter of the held-out equations, the quarter of them with the largest t_end, and the stiffest "
        "quarter of the paper's map of α1 and α2. Stiffness is the fastest rate of decay, the greatest α1·t + α2. "
        "Fast growth is not stiffness, so the fastest-growing quarter of the map does not decide.",
        wins_on_hard_equations,
        ("ode_hardness", "ode04"),
    ),
    Claim(
        8,
        "A weakness that the paper admits: GPT-2's rate of convergence varies more between equations than Euler's.",
        "On each of the paper's two maps, GPT-2's fine-grid slopes have a larger interquartile range than each Euler "
        f"method's. The fine-grid slope is {FINE_GRID_SLOPE.definition}. The {ALL_GRID_SLOPE.with_range} does not "
        "decide, since implicit Euler is nearly singular on the coarsest grids.",
        slope_varies_more,
        ("ode05", "ode09"),
    ),
    Claim(
        9,
        "Outside the training ranges, GPT-2's error falls more than half as steeply as it does inside them.",
        "On each of the paper's two maps, the median all-grid slope outside the training range is divided by the "
        f"median inside it. The ratio is above {1 / COMPARABLE:g}. The paper says that the rate is preserved, and "
        f"gives no number. The all-grid slope is {ALL_GRID_SLOPE.definition}. The figures show other numbers: they "
        f"map the {FINE_GRID_SLOPE.with_range}.",
        keeps_its_slope_outside,
        ("ode05", "ode09"),
    ),
    Claim(
        10,
        "On the equation of the paper's Figure 7, GPT-2's error falls at least as steeply as the paper's log-log "
        f"slope of {_PAPERS_SLOPE_TEXT}.",
        f"The all-grid slope, averaged over the training seeds, is below {_PAPERS_SLOPE_TEXT}. The all-grid slope is "
        f"{ALL_GRID_SLOPE.definition}. The figure prints the same number.",
        as_steep_as_figure7,
        ("ode07",),
    ),
]


def _claims_and_models(evidence: OdeEvidence) -> tuple[list[Claim], list[str]]:
    """Choose the claims to judge, and the models to judge them on.

    If no model was trained on the equation ``linear``, only the last claim remains, which is about ``simple``.
    """
    if evidence.trained():
        return CLAIMS, evidence.trained()
    return CLAIMS[-1:], evidence.trained("simple")


def verdicts_table(evidence: OdeEvidence, _: NoSettings) -> Table:
    solvers = evidence.solvers("simple") | evidence.solvers()
    claims, models = _claims_and_models(evidence)
    table = judge(claims, evidence, models, lambda model, verdict: verdict_label(solvers[model], verdict))
    for row in table.rows:
        if row["claim"] == CLAIM_ON_ORDERS:
            row["reading"] = f"{row['verdict']}, whatever the model"
    return table


def parts_table(evidence: OdeEvidence, _: NoSettings) -> Table:
    """Tabulate the parts of the paper's claims, of our controls, and of the findings that need no model."""
    claims, models = _claims_and_models(evidence)
    if not evidence.trained():
        return itemise(claims, evidence, models)
    table = itemise(CLAIMS + CONTROLS, evidence, models)
    control_models = [model for model, solver in evidence.solvers().items() if solver.control]
    for further in (itemise(CONTROLS, evidence, control_models), itemise(FINDINGS, evidence, [NO_MODEL])):
        first_row = len(table.rows)
        table.rows += [row | {"row": first_row + row["row"]} for row in further.rows]
    return table


_SUITES = ("held_out", "outside", "easy", "controls", "example", *MAP_PARAMETERS)

PRODUCTS = [
    Product(
        "ode_claims",
        "The second paper's claims",
        f"{VERDICT_CAPTION} Each claim is judged within the paper's own ranges of parameters.",
        SolverNeeds(_SUITES, ("linear", "simple")),
        verdicts_table,
        path="claims/ode.csv",
    ),
    Product(
        "ode_claim_parts",
        "The second paper's claims and our controls, part by part",
        PARTS_CAPTION,
        SolverNeeds((*_SUITES, *CONTROL_SUITES), ("linear", "simple"), controls=True),
        parts_table,
        path="claims/ode_parts.csv",
    ),
]
