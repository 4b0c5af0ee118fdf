"""Judging claims: from the confidence intervals of a claim's parts to its verdict."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from icldyn.analysis.digits import rounded
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.table import Table, Trace

# The verdicts, from worst to best. A claim takes the worst verdict of its deciding parts.
PRECEDENCE = ("fails", "inconclusive", "not tested", "holds")

# Two trained networks' errors are called equal within this factor. Training on another processor, which rounds
# differently, changes an error by about as much.
TIE = 1.25

# From a model's name and a verdict to the words that a reader sees, such as "reproduced" for "holds".
VerdictLabel = Callable[[str, str], str]


@dataclass(frozen=True)
class Test:
    """One part of a claim: that a measured quantity is above ``above`` and below ``below``.

    The part holds if the whole 95% confidence interval is in that range, and fails if the whole interval is outside
    it. Otherwise the part is inconclusive.
    """

    quantity: str  # in words. What comes before the first colon says where it was measured, such as on which system
    estimate: Estimate
    trace: Trace
    above: float = -math.inf
    below: float = math.inf
    why_not_tested: str = (
        ""  # why the data cannot decide. If there is a reason, the part is not tested, whatever was measured
    )
    decides: bool = True  # False for a control or another setting, which is shown but does not count
    tie: float = 1.0  # for a ratio: the factor by which the interval must clear a bound, either to hold or to fail

    @property
    def verdict(self) -> str:
        if self.why_not_tested:
            return "not tested"
        _, lo, hi = self.estimate
        if self.above * self.tie < lo and hi < self.below / self.tie:
            return "holds"
        if hi < self.above / self.tie or lo > self.below * self.tie:
            return "fails"
        return "inconclusive"

    @property
    def note(self) -> str:
        """Say why the part is not tested, or that the two sides of its ratio are equal. Usually it is empty."""
        if self.why_not_tested:
            return self.why_not_tested
        if 1 / self.tie < self.estimate.lo and self.estimate.hi < self.tie:
            return f"equal, within a factor of {self.tie:g}"
        return ""

    @property
    def margin(self) -> float:
        """Give the value's distance from its nearer bound: negative outside the range, infinite if not measured."""
        value = self.estimate.value
        return math.inf if math.isnan(value) else min(value - self.above, self.below - value)

    def worst_first(self) -> tuple[int, float]:
        """Give a key that sorts the worst part first: by verdict, and then by margin."""
        return PRECEDENCE.index(self.verdict), self.margin

    @property
    def required(self) -> str:
        """Say where the interval must lie for the part to hold, such as ``above 2 and below 4``."""
        bounds = (("above", self.above * self.tie), ("below", self.below / self.tie))
        return " and ".join(f"{word} {bound:g}" for word, bound in bounds if math.isfinite(bound))


def not_run(quantity: str, reason: str = "not run") -> Test:
    """Make a part that is not tested, because nothing was measured."""
    return Test(quantity, Estimate(math.nan), Trace("nothing was measured"), why_not_tested=reason)


@dataclass(frozen=True)
class Claim:
    """A numbered statement, and how it is judged. It holds if all its deciding parts hold, and fails if any fails."""

    number: int
    statement: str
    criterion: str  # in words, for the column ``rule``
    tests: Callable[[Any, str], Iterable[Test]]  # from the evidence and a model's name to the claim's parts
    figures: tuple[str, ...]  # the names of the products that show the evidence


def _plain_verdict(_model: str, verdict: str) -> str:
    return verdict


def judge(claims: list[Claim], evidence: Any, models: list[str], verdict_label: VerdictLabel = _plain_verdict) -> Table:
    """Tabulate the verdicts: a row for each model and claim, with the numbers of the claim's worst deciding part."""
    columns = "claim model measured verdict rule statement lo hi quantity required parts_held parts_in_all note"
    table = Table([*columns.split(), "reading", "depends", "figures"], "measured")
    for model in models:
        for claim in claims:
            tests = list(claim.tests(evidence, model))
            deciding = [test for test in tests if test.decides]
            for_comparison = [test for test in tests if not test.decides and not test.why_not_tested]
            worst = min(deciding, key=Test.worst_first)
            cells = _cells(worst)
            if (
                len({test.why_not_tested for test in deciding}) > 1
            ):  # then the worst part's note is not true of every part
                cells["note"] = _why_not_tested(deciding)
            table.add(
                worst.trace,
                claim=claim.number,
                model=model,
                rule=claim.criterion,
                statement=claim.statement,
                parts_held=sum(test.verdict == "holds" for test in deciding),
                parts_in_all=len(deciding),
                reading=verdict_label(model, worst.verdict),
                depends="; ".join(map(_summary, for_comparison)),
                figures=" ".join(claim.figures),
                **cells,
            )
    return table


def itemise(claims: list[Claim], evidence: Any, models: list[str]) -> Table:
    """Tabulate every part of every claim, for each model, including the parts that do not decide."""
    columns = "claim model quantity measured lo hi required verdict note decides"
    table = Table(columns.split(), "measured")
    for model in models:
        for claim in claims:
            for test in claim.tests(evidence, model):
                table.add(test.trace, claim=claim.number, model=model, decides=int(test.decides), **_cells(test))
    return table


def _cells(test: Test) -> dict[str, Any]:
    """Give the cells that describe one part, which both tables have."""
    return {
        "quantity": test.quantity,
        "measured": test.estimate.value,
        "lo": test.estimate.lo,
        "hi": test.estimate.hi,
        "required": test.required,
        "verdict": test.verdict,
        "note": test.note,
    }


def _why_not_tested(tests: list[Test]) -> str:
    """List each distinct reason after the place that it applies to, as in ``Lorenz system: not run``."""
    reasons = []
    for test in tests:
        if test.why_not_tested:
            place, _, _ = test.quantity.partition(":")
            reasons.append(f"{place}: {test.why_not_tested}")
    return "; ".join(dict.fromkeys(reasons))


def _summary(test: Test) -> str:
    return f"{test.quantity} = {rounded(str(test.estimate.value), test.required)} ({test.verdict})"
