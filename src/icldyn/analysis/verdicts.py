"""From measured intervals to verdicts."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from icldyn.analysis.intervals import Estimate
from icldyn.analysis.table import Table, Trace

# From the verdict that settles a claim to the one that settles it least.
PRECEDENCE = ("fails", "inconclusive", "holds")


@dataclass(frozen=True)
class Test:
    """One part of a claim: that a quantity lies between ``above`` and ``below``.

    It holds if the whole 95% interval does, fails if none of it does, and is otherwise inconclusive.
    """

    quantity: str
    estimate: Estimate
    trace: Trace
    above: float = -math.inf
    below: float = math.inf
    lacking: str = ""  # why the data cannot decide, whatever was measured

    @property
    def verdict(self) -> str:
        _, lo, hi = self.estimate
        if not self.lacking and self.above < lo and hi < self.below:
            return "holds"
        return "fails" if not self.lacking and (hi < self.above or lo > self.below) else "inconclusive"

    @property
    def margin(self) -> float:
        """How far inside its bounds the value is. Negative outside, and infinite where nothing was measured."""
        value = self.estimate.value
        return math.inf if math.isnan(value) else min(value - self.above, self.below - value)

    @property
    def required(self) -> str:
        bounds = (("above", self.above), ("below", self.below))
        return " and ".join(f"{word} {bound:g}" for word, bound in bounds if math.isfinite(bound))


def not_run(quantity: str) -> Test:
    return Test(quantity, Estimate(math.nan), Trace("nothing was measured"), lacking="not run")


@dataclass(frozen=True)
class Claim:
    """``tests(evidence, model)`` gives the parts. The claim holds if all do, and fails if any does."""

    number: int
    statement: str
    rule: str
    tests: Callable[[Any, str], Iterable[Test]]


def _cells(test: Test) -> dict[str, Any]:
    value, lo, hi = test.estimate
    return {"measured": value, "lo": lo, "hi": hi, "quantity": test.quantity, "required": test.required}


def judge(claims: list[Claim], evidence: Any, models: list[str]) -> Table:
    """A row per claim and model, showing the part that decides it: the worst, by verdict and then by margin."""
    columns = "claim model measured verdict rule statement lo hi quantity required parts_held parts_in_all note"
    table = Table(columns.split(), "measured")
    for model in models:
        for claim in claims:
            tests = list(claim.tests(evidence, model))
            worst = min(tests, key=lambda test: (PRECEDENCE.index(test.verdict), test.margin))
            table.add(
                worst.trace,
                **{"claim": claim.number, "model": model, "rule": claim.rule, "statement": claim.statement},
                verdict="not tested" if all(test.lacking == "not run" for test in tests) else worst.verdict,
                parts_held=sum(test.verdict == "holds" for test in tests),
                parts_in_all=len(tests),
                note=worst.lacking,
                **_cells(worst),
            )
    return table


def itemise(claims: list[Claim], evidence: Any, models: list[str]) -> Table:
    """A row per part."""
    table = Table(["claim", "model", "quantity", "measured", "lo", "hi", "required", "verdict", "note"], "measured")
    for model in models:
        for claim in claims:
            for test in claim.tests(evidence, model):
                verdict = "not tested" if test.lacking == "not run" else test.verdict
                table.add(
                    test.trace, claim=claim.number, model=model, verdict=verdict, note=test.lacking, **_cells(test)
                )
    return table
