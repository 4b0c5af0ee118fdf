"""Values that cannot be taken for data: a total, or a code for a missing value."""

import re
from itertools import product

import numpy as np

from icldyn.arrays import Floats

MOST_CODES = 4  # different ones at each end of the range; more are a second regime
BEYOND_ANY_TAIL = 1e4  # times the largest of the other values


def suspects(values: Floats, last: float) -> set[float]:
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


def _is_far(value: float, others: Floats, values: Floats) -> bool:
    """Compare the value's gap from the others, which are sorted and distinct, with their range."""
    gap = np.abs(others - value).min()
    spread = np.ptp(others) or abs(others[0])
    only_negative = value < 0 <= others[0]
    if not only_negative and _continues_a_growth(value, others):
        return False
    if _is_total(value, values) or _fills_a_field(value):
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


def _is_total(value: float, values: Floats) -> bool:
    """Tell whether it is the sum of all the other values."""
    return bool(np.count_nonzero(values) > 5 and np.isclose(2 * value, values.sum(), rtol=1e-3, atol=0))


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
