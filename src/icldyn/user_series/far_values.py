"""Values that cannot be taken for data: a total, or a code for a missing value."""

import re
from itertools import product

import numpy as np

from icldyn.arrays import Bools, Floats

MOST_CODES = 4  # different ones at each end of the range; more are a second regime
BEYOND_ANY_TAIL = 1e4  # times the largest of the other values
MOST_SUMMARIES = 2  # rows such as a mean, that may stand beside the values that a total adds up
FEWEST_TERMS = 5  # of the totals together, not counting zeros; fewer may add up by chance
MOST_SETTINGS = 5  # of a series that is switched between a few values, as a price is


def suspects(values: Floats, last: float, undated: Bools) -> set[float]:
    """Find the values that may be codes or totals. ``undated`` marks the rows that have no time."""
    return _codes(values, last) | _totals(values) | _far_and_undated(values, undated)


def _codes(values: Floats, last: float) -> set[float]:
    """Find the values that lie far from all the others, and that repeat, are round, or end the file."""
    levels, counts = np.unique(values, return_counts=True)
    repeated = levels[counts > 1]
    found = set[float]()
    # Codes may hide each other, so a few of the lowest and the highest values are set apart together.
    for lowest, highest in product(range(min(MOST_CODES + 1, len(levels))), repeat=2):
        below, others, above = np.split(levels, [lowest, len(levels) - highest])
        extremes = [*below, *above]
        if len(others) < len(extremes) or not all(_is_far(value, others, values) for value in extremes):
            continue
        for value in extremes:
            enormous = abs(value) > BEYOND_ANY_TAIL * np.abs(others).max() > 0
            if value in repeated or value == last or _is_round(value) or enormous:
                found.add(value)
    return found


def _totals(values: Floats) -> set[float]:
    """Find values that are far larger than the rest, and that are all sums of the rest."""
    sizes = np.unique(np.abs(values))
    before_a_gap = np.diff(sizes) > sizes[:-1] - sizes[0]
    for limit in sizes[:-1][before_a_gap]:
        is_large = np.abs(values) > limit
        large, rest = values[is_large], values[~is_large]
        if len(rest) < len(large) or not _beyond_the_range(large, rest).all():
            continue
        if _continues_a_growth(np.abs(large).min(), np.unique(rest)):
            continue
        blocks = np.split(values, np.flatnonzero(is_large))
        blocks = [block[np.abs(block) <= limit] for block in blocks]
        neighbours = zip(large, blocks[:-1], blocks[1:], strict=True)
        terms = [_count_terms(value, [above, below, rest]) for value, above, below in neighbours]
        if all(terms) and sum(terms) >= FEWEST_TERMS:
            return set(large)
    return set()


def _count_terms(value: float, blocks: list[Floats]) -> int:
    """Count the terms of a block that adds up to the value, perhaps without a few rows at one end; 0 if none does."""
    parts = list(blocks)
    for block, summaries in product(blocks, range(1, MOST_SUMMARIES + 1)):
        parts += [block[summaries:], block[:-summaries]]
    matching = [part for part in parts if np.isclose(part.sum(), value, rtol=1e-3, atol=0)]
    return max((int(np.count_nonzero(part)) for part in matching), default=0)


def _far_and_undated(values: Floats, undated: Bools) -> set[float]:
    """Find the values with no time that lie beyond those with one, by more than their range."""
    dated = values[~undated]
    if len(dated) < 2:
        return set()
    return set(values[_beyond_the_range(values, dated)])


def _beyond_the_range(values: Floats, others: Floats) -> Bools:
    """Mark the values that lie further from the others than those lie from each other."""
    gaps: Floats = np.maximum(values - others.max(), others.min() - values)
    return gaps > np.ptp(others)


def _is_far(value: float, others: Floats, values: Floats) -> bool:
    """Compare the value's gap from the others, which are sorted and distinct, with their range."""
    gap = np.abs(others - value).min()
    spread = np.ptp(others) or abs(others[0])
    only_negative = value < 0 <= others[0]
    if not only_negative and (_continues_a_growth(value, others) or _is_a_setting(value, others, values)):
        return False
    if _fills_a_field(value):
        return bool(only_negative or gap > spread)
    if only_negative:  # a long upper tail says nothing of the lower end
        lowest_tenth = others[: max(len(others) // 10, 5)]
        spread = np.ptp(lowest_tenth) or spread
    elif np.mean(values == 0) > 0.25:  # as with rain, a few wet days say little of the next
        return bool(value and gap > 100 * max(spread, 1))
    ranges = 4 + 30 / len(others)  # the range of a few values is too short
    return bool(gap > ranges * spread > 0)


def _continues_a_growth(value: float, others: Floats) -> bool:
    """Tell whether it is the next term of an exponential growth or decay."""
    sizes = np.unique(np.abs(others[others != 0]))
    larger_half = np.log(sizes[len(others) // 2 - 1 :])
    if not value or len(larger_half) < 3:
        return False
    rate = np.diff(larger_half).min()
    return bool(rate > 0.5 and np.log(abs(value)) - larger_half[-1] < 2 * rate)


def _is_a_setting(value: float, others: Floats, values: Floats) -> bool:
    """Tell whether it is one of a few values of like size, which each fill many rows.

    The range of two or three prices says nothing of the next one, so their size takes its place.
    """
    rows_of_others = np.isin(values, others).sum()
    switched = len(others) <= MOST_SETTINGS and rows_of_others >= 5 * len(others)
    common = np.sum(values == value) >= max(len(values) / 10, 3)
    return bool(switched and common and abs(value) <= 5 * np.abs(others).max())


def _is_round(value: float) -> bool:
    """Tell whether it is like −1, 500 and 1e20, or fills a field. A small count, such as 7, is not round."""
    one_digit = re.fullmatch(r"(\d)\.\1*0*e.*", f"{abs(value):.9e}")
    return bool(one_digit and not 0 < value < 100) or _fills_a_field(value)


def _fills_a_field(value: float) -> bool:
    """Tell whether it is like 99, −999.9 and 8888 in decimal, or like 255 and −32768 in binary."""
    size = abs(value)
    in_binary = size >= 127 and (np.log2(size).is_integer() or np.log2(size + 1).is_integer())
    in_decimal = re.fullmatch(r"99|9\.?9\.?9.*|(\d)\1\1+", f"{size:.15g}")
    return bool(in_binary or in_decimal)
