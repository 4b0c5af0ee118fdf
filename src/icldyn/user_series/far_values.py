"""Find the values that cannot be taken for data: a total, or a code for a missing value such as −999.

A true extreme must still be read. So a value is suspect only if it lies far from the others, and something else gives
it away too. Its *gap* is its distance from the nearest of the others.

Here and in ``values``, a *code* is always such a sentinel, and never the digits that a language model reads.
"""

import re
from itertools import product

import numpy as np

from icldyn.arrays import Bools, Floats

MOST_CODES = 4  # different codes at each end of the range. More far values than this are a second regime
BEYOND_ANY_TAIL = 1e4  # a value this many times the largest of the others needs nothing else to give it away
MOST_SUMMARIES = 2  # rows such as a mean, which may stand beside the values that a total adds up
FEWEST_TERMS = 5  # of all the totals together, not counting zeros. Fewer may add up by chance
MOST_SETTINGS = 5  # different values of a series that is switched between a few, as a price is


def suspect_values(values: Floats, last_in_file: float, untimed: Bools) -> set[float]:
    """Find the values that may be codes or totals. ``untimed`` marks the rows that have no time."""
    return _codes(values, last_in_file) | _totals(values) | _far_and_untimed(values, untimed)


def _codes(values: Floats, last_in_file: float) -> set[float]:
    """Find the values that lie far from all the others, and that repeat, end the file, are round or are enormous."""
    levels, counts = np.unique(values, return_counts=True)
    repeated = levels[counts > 1]
    codes = set[float]()
    # Codes may hide each other: −999.9 is near −999. So a few of the lowest and highest values are set apart together.
    for lowest, highest in product(range(min(MOST_CODES + 1, len(levels))), repeat=2):
        below, others, above = np.split(levels, [lowest, len(levels) - highest])
        extremes = [*below, *above]
        if len(others) < len(extremes) or not all(_is_far(value, others, values) for value in extremes):
            continue
        for value in extremes:
            enormous = abs(value) > BEYOND_ANY_TAIL * np.abs(others).max() > 0
            if value in repeated or value == last_in_file or _is_round(value) or enormous:
                codes.add(value)
    return codes


def _totals(values: Floats) -> set[float]:
    """Find values that are far larger than the rest, and that are all sums of the rest.

    Each may add up the block of rows above it, the block below it, or all the rest: 3, 4, 5, *12*, 4, 5, 4, *13*.
    """
    sizes = np.unique(np.abs(values))
    # Try each size that is followed by a gap wider than the range of the sizes up to it.
    before_a_gap = np.diff(sizes) > sizes[:-1] - sizes[0]
    for limit in sizes[:-1][before_a_gap]:
        is_large = np.abs(values) > limit
        large, rest = values[is_large], values[~is_large]
        if len(rest) < len(large) or not _beyond_the_range(large, rest).all():
            continue
        if _continues_a_growth(np.abs(large).min(), np.unique(rest)):  # 64 is nearly the sum of 1, 2, 4, …, 32
            continue
        blocks = np.split(values, np.flatnonzero(is_large))
        blocks = [block[np.abs(block) <= limit] for block in blocks]
        neighbours = zip(large, blocks[:-1], blocks[1:], strict=True)
        terms = [_count_terms(value, [above, below, rest]) for value, above, below in neighbours]
        if all(terms) and sum(terms) >= FEWEST_TERMS:
            return set(large)
    return set()


def _count_terms(value: float, blocks: list[Floats]) -> int:
    """Count the terms of a block that adds up to the value, or return 0 if no block does.

    A few rows at one end of the block may be left out, since they may be other summaries.
    """
    parts = list(blocks)
    for block, summaries in product(blocks, range(1, MOST_SUMMARIES + 1)):
        parts += [block[summaries:], block[:-summaries]]
    matching = [part for part in parts if np.isclose(part.sum(), value, rtol=1e-3, atol=0)]
    return max((int(np.count_nonzero(part)) for part in matching), default=0)


def _far_and_untimed(values: Floats, untimed: Bools) -> set[float]:
    """Find the values with no time whose gap from the values with a time is wider than the range of those."""
    timed = values[~untimed]
    if len(timed) < 2:
        return set()
    return set(values[_beyond_the_range(values, timed)])


def _beyond_the_range(values: Floats, others: Floats) -> Bools:
    """Mark the values whose gap from the others is wider than the others' range."""
    gaps: Floats = np.maximum(values - others.max(), others.min() - values)
    return gaps > np.ptp(others)


def _is_far(value: float, others: Floats, values: Floats) -> bool:
    """Tell whether a value's gap is too wide for the others' range.

    ``others`` are sorted and distinct. ``values`` is the whole column.
    """
    gap = np.abs(others - value).min()
    spread = np.ptp(others) if len(others) > 1 else abs(others[0])
    is_only_negative = value < 0 <= others[0]
    if not is_only_negative and (_continues_a_growth(value, others) or _is_a_setting(value, others, values)):
        return False
    if _fills_a_field(value):
        return bool(is_only_negative or gap > spread)

    is_often_zero = np.mean(values == 0) > 0.25
    if is_only_negative:  # a long upper tail says nothing of the lower end
        lowest_tenth = others[: max(len(others) // 10, 5)]
        if len(lowest_tenth) > 1:
            spread = np.ptp(lowest_tenth)
    elif is_often_zero:  # as with rain, where a few wet days say little of the next
        return bool(value != 0 and gap > 100 * max(spread, 1))
    ranges = 4 + 30 / len(others)  # the range of only a few values understates their spread
    return bool(gap > ranges * spread > 0)


def _continues_a_growth(value: float, others: Floats) -> bool:
    """Tell whether a value is the next term of an exponential growth or decay, as 1000 is after 0.1, 1, 10 and 100."""
    sizes = np.unique(np.abs(others[others != 0]))
    larger_logs = np.log(sizes[len(others) // 2 - 1 :])
    if value == 0 or len(larger_logs) < 3:
        return False
    rate = np.diff(larger_logs).min()
    grows_fast = rate > 0.5  # by a factor of over 1.6 at every step
    is_within_two_steps = np.log(abs(value)) - larger_logs[-1] < 2 * rate
    return bool(grows_fast and is_within_two_steps)


def _is_a_setting(value: float, others: Floats, values: Floats) -> bool:
    """Tell whether a value is one of a few of like size that each fill many rows, as the prices 49, 59 and 99 do.

    The range of two or three prices says nothing of the next one, so their size takes its place.
    """
    rows_of_others = np.isin(values, others).sum()
    others_are_settings = len(others) <= MOST_SETTINGS and rows_of_others >= 5 * len(others)
    is_common = np.sum(values == value) >= max(len(values) / 10, 3)
    is_of_like_size = abs(value) <= 5 * np.abs(others).max()
    return bool(others_are_settings and is_common and is_of_like_size)


def _is_round(value: float) -> bool:
    """Tell whether a value is like −1, 500, 7700 and 1e20, or fills a field. A small count, such as 7, is not round."""
    is_one_digit_then_zeros = bool(re.fullmatch(r"(\d)\.\1*0*e.*", f"{abs(value):.9e}"))  # the digit may repeat
    is_small = 0 < value < 100
    return (is_one_digit_then_zeros and not is_small) or _fills_a_field(value)


def _fills_a_field(value: float) -> bool:
    """Tell whether a value is like 99, −999.9 and 8888 in decimal, or like 255 and −32768 in binary.

    Such a value fills a field of fixed width, which is a common way to mark a missing value.
    """
    size = abs(value)
    in_binary = size >= 127 and (np.log2(size).is_integer() or np.log2(size + 1).is_integer())
    in_decimal = re.fullmatch(r"99|9\.?9\.?9.*|(\d)\1\1+", f"{size:.15g}")
    return bool(in_binary or in_decimal)
