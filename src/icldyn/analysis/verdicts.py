"""From measured intervals to verdicts."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from icldyn.analysis.digits import rounded
from icldyn.analysis.intervals import Estimate
from icldyn.analysis.table import Table, Trace

# A claim takes the first of these that one of its parts has.
PRECEDENCE = ("fails", "inconclusive", "not tested", "holds")

TIE = 1.25  # about what another processor's rounding does to a trained network's error

# Puts a verdict on a model into words.
Reading = Callable[[str, str], str]


@dataclass(frozen=True)
class Test:
    """One part of a claim: that a quantity lies between ``above`` and ``below``.

    It holds if the whole 95% interval does, fails if none of it does, and is otherwise inconclusive. A ratio of two
    trained networks' errors must clear its bound by the factor ``tie`` to do either, and is called equal within it.
    """

    quantity: str
    estimate: Estimate
    trace: Trace
    above: float = -math.inf
    below: float = math.inf
    lacking: str = ""  # why the data cannot decide, whatever was measured
    decides: bool = True  # or it only shows how much depends on a setting
    tie: float = 1.0

    @property
    def verdict(self) -> str:
        _, lo, hi = self.estimate
        if self.lacking:
            return "not tested"
        if self.above * self.tie < lo and hi < self.below / self.tie:
            return "holds"
        return "fails" if hi < self.above / self.tie or lo > self.below * self.tie else "inconclusive"

    @property
    def note(self) -> str:
        equal = 1 / self.tie < self.estimate.lo and self.estimate.hi < self.tie
        return self.lacking or f"equal, within a factor of {self.tie:g}" * bool(equal)

    @property
    def margin(self) -> float:
        """How far inside its bounds the value is. Negative outside, and infinite where nothing was measured."""
        value = self.estimate.value
        return math.inf if math.isnan(value) else min(value - self.above, self.below - value)

    def standing(self) -> tuple[int, float]:
        """The least is the worst: by verdict, and then by margin."""
        return PRECEDENCE.index(self.verdict), self.margin

    @property
    def required(self) -> str:
        bounds = (("above", self.above * self.tie), ("below", self.below / self.tie))
        return " and ".join(f"{word} {bound:g}" for word, bound in bounds if math.isfinite(bound))


def not_run(quantity: str, reason: str = "not run") -> Test:
    return Test(quantity, Estimate(math.nan), Trace("nothing was measured"), lacking=reason)


@dataclass(frozen=True)
class Claim:
    """``tests(evidence, model)`` gives the parts. The claim holds if all that decide do, and fails if any does.

    ``figures`` names the products that show the evidence.
    """

    number: int
    statement: str
    rule: str
    tests: Callable[[Any, str], Iterable[Test]]
    figures: tuple[str, ...]


def _cells(test: Test) -> dict[str, Any]:
    value, lo, hi = test.estimate
    measured = {"measured": value, "lo": lo, "hi": hi, "quantity": test.quantity}
    return measured | {"required": test.required, "verdict": test.verdict, "note": test.note}


def _phrase(test: Test) -> str:
    return f"{test.quantity} = {rounded(str(test.estimate.value), test.required)} ({test.verdict})"


def _as_it_is(_model: str, verdict: str) -> str:
    return verdict


def judge(claims: list[Claim], evidence: Any, models: list[str], reading: Reading = _as_it_is) -> Table:
    """A row per claim and model, showing its worst part."""
    columns = "claim model measured verdict rule statement lo hi quantity required parts_held parts_in_all note"
    table = Table([*columns.split(), "reading", "depends", "figures"], "measured")
    for model in models:
        for claim in claims:
            tests = list(claim.tests(evidence, model))
            deciding = [test for test in tests if test.decides]
            worst = min(deciding, key=Test.standing)
            others = [test for test in tests if not test.decides and not test.lacking]
            reasons = (f"{test.quantity.partition(':')[0]}: {test.lacking}" for test in deciding if test.lacking)
            alike = len({test.lacking for test in deciding}) == 1
            table.add(
                worst.trace,
                **{"claim": claim.number, "model": model, "rule": claim.rule, "statement": claim.statement},
                **_cells(worst) | ({} if alike else {"note": "; ".join(dict.fromkeys(reasons))}),
                parts_held=sum(test.verdict == "holds" for test in deciding),
                parts_in_all=len(deciding),
                reading=reading(model, worst.verdict),
                depends="; ".join(map(_phrase, others)),
                figures=" ".join(claim.figures),
            )
    return table


def itemise(claims: list[Claim], evidence: Any, models: list[str]) -> Table:
    """A row per part."""
    columns = "claim model quantity measured lo hi required verdict note decides"
    table = Table(columns.split(), "measured")
    for model in models:
        for claim in claims:
            for test in claim.tests(evidence, model):
                table.add(test.trace, claim=claim.number, model=model, decides=int(test.decides), **_cells(test))
    return table
