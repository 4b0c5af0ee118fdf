"""The parts that the first paper's claims, and our harder versions, are made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from icldyn.analysis.dynamics import measures
from icldyn.analysis.dynamics.curves import LOSS_NAMES, exponent, with_baseline
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import TEMPERATURES, Measured, late
from icldyn.analysis.dynamics.settings import FORM_NAMES
from icldyn.analysis.intervals import mean_interval
from icldyn.analysis.table import Trace
from icldyn.analysis.verdicts import TIE, Test, not_run
from icldyn.dynamics.fits import LogLogFit
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.systems import SYSTEMS
from icldyn.store.runs import Run

FEWEST_SEEDS, FEWEST_STATES = 5, 300
# A slope above this loses less than 21% of the loss in a decade of context.
LEVEL = -0.1
STRAIGHT = 1.5
GAUSSIAN_KURTOSIS = {"above": 2, "below": 4}
NETWORKS = {"authors_network": "the authors' network", "neural_ar1": "our network"}
SCORINGS = {"closed_form": "by the closed form", "bhattacharyya": "on bins"}


@dataclass(frozen=True)
class Subject:
    """One model's runs of one system. Each method gives a test of them, or several."""

    evidence: DynamicsEvidence
    name: str
    runs: list[Run]
    sdm: str = "absolute_error"  # the loss, if the system is deterministic
    fewest_states: int = FEWEST_STATES
    absent: str = "not run"

    @classmethod
    def of(cls, evidence: DynamicsEvidence, model: str, system: str, **options: Any) -> "Subject":
        return cls(evidence, system, evidence.runs(system, model), **options)

    @classmethod
    def chain(cls, evidence: DynamicsEvidence, model: str, size: int) -> "Subject":
        runs = [replace(run, departs="") for run in evidence.chains(model).get(size, [])]
        return cls(evidence, f"chain of {size} symbols", runs)

    @property
    def _loss(self) -> str:
        return self.sdm if self.name in SYSTEMS and SYSTEMS[self.name].deterministic else "bhattacharyya"

    def _lacking(self, uses_losses: bool) -> str:
        first, states = self.runs[0], min(run.states for run in self.runs)
        reasons = {
            f"{len(self.runs)} series, where {FEWEST_SEEDS} are needed": len(self.runs) < FEWEST_SEEDS,
            f"{states} states, where {self.fewest_states} are needed": states < self.fewest_states,
            f"run with {first.departs}, unlike the paper": bool(first.departs),
            f"losses at T = {first.temperature}, where the paper's are at 1": uses_losses
            and first.temperature not in (None, 1),
        }
        return ", and ".join(reason for reason, applies in reasons.items() if applies)

    def test(self, quantity: str, measure: Callable[[], Measured], uses_losses: bool = True, **rule: Any) -> Test:
        quantity = f"{self.name}: {quantity}"
        if not self.runs:
            return replace(not_run(quantity, self.absent), **rule)
        return Test(quantity, *measure(), lacking=self._lacking(uses_losses), **rule)

    def of_curves(self, quantity: str, measure: Callable[[Curves], Measured], **rule: Any) -> Test:
        named = f"{quantity} ({LOSS_NAMES[self._loss]})" if self._loss != "bhattacharyya" else quantity
        return self.test(named, lambda: measure(self.evidence.curves(self.runs, self._loss)), **rule)

    def slope(self, quantity: str, start: int, **rule: Any) -> Test:
        return self.of_curves(quantity, lambda curves: exponent(curves, LogLogFit(start), self.runs), **rule)

    def straightness(self, **rule: Any) -> Test:
        return self.of_curves("typical factor from its power law", measures.straightness, below=STRAIGHT, **rule)

    def levels_off(self, expected: bool) -> Test:
        return self.slope("slope past 100 states", 100, **{"above" if expected else "below": LEVEL})

    def _floor(self) -> Curves:
        return self.evidence.curves(self.runs, self._loss, "oracle")

    def above_floor(self, quantity: str, measure: Callable[[Curves], Measured], **rule: Any) -> Test:
        """With the oracle's loss, which is what rounding costs, taken off. It decides nothing."""
        known = replace(self, runs=with_baseline(self.runs, "oracle"))
        quantity += ", with rounding's floor taken off"
        return known.of_curves(quantity, lambda curves: measure(curves.above(known._floor())), decides=False, **rule)

    def floor(self, levels: bool) -> Iterator[Test]:
        """How much of a late loss, and of its levelling off, is rounding."""
        known = replace(self, runs=with_baseline(self.runs, "oracle"))

        def share(curves: Curves) -> Measured:
            return measures.loss_ratio(known._floor(), curves, *late(known.runs))

        yield known.of_curves("rounding's floor, as a share of the late loss", share, below=0.5, decides=False)
        rule = {"above" if levels else "below": LEVEL}
        yield self.above_floor(
            "slope past 100 states", lambda curves: exponent(curves, LogLogFit(100), known.runs), **rule
        )

    def kurtosis(self, temperature: float, form: TemperatureForm, **rule: Any) -> Test:
        """A prediction that is mostly in one bin has no shape to test."""
        test = self.test(
            f"kurtosis at T = {temperature:g}" + f" {FORM_NAMES[form]}" * (temperature != 1),
            lambda: measures.kurtoses(self.evidence, self.runs, temperature, form, [late(self.runs)])[0],
            uses_losses=False,
            **GAUSSIAN_KURTOSIS | rule,
        )
        if not test.lacking and (share := measures.peak_share(self.evidence, self.runs, temperature, form)) > 0.5:
            return replace(test, lacking=f"a typical prediction has {share:.0%} of its mass in one bin")
        return test

    def best_temperature(self, form: TemperatureForm, **rule: Any) -> Iterator[Test]:
        errors = measures.sigma_errors(self.evidence, self.runs, form) if self.runs else {}

        def against(other: float) -> Test:
            def gap() -> Measured:
                gaps, sources = errors[0.7] - errors[other], measures.predictions(self.runs, *late(self.runs))
                words = f"mean over series of the mean |log(σ / true σ)| at T = 0.7 less that at T = {other:g}"
                return mean_interval(gaps), Trace(words, sources, gaps)

            quantity = f"error of σ at T = 0.7 less that at {other:g}, {FORM_NAMES[form]}"
            return self.test(quantity, gap, uses_losses=False, below=0, **rule)

        return (against(other) for other in TEMPERATURES if other != 0.7)

    def against(self, network: str, scoring: str, share: float, **rule: Any) -> Test:
        """The model's loss over a network's, in the last so much of each series."""
        setting = "authors_network" if network == "authors_network" else "neural_systems"
        absent = f"{NETWORKS[network]} was not run; see dynamics.baselines.{setting}" if self.runs else self.absent
        runs = with_baseline(self.runs, network)

        def ratio() -> Measured:
            rival = self.evidence.curves(runs, scoring, network)
            return measures.loss_ratio(self.evidence.curves(runs, "bhattacharyya"), rival, *late(runs, share))

        quantity = f"loss over that of {NETWORKS[network]} {SCORINGS[scoring]}, in the last {share:.0%} of states"
        return replace(self, runs=runs, absent=absent).test(quantity, ratio, below=1, tie=TIE, **rule)

    def steadier(self, yardstick: str, **rule: Any) -> Test:
        def ratio(curves: Curves) -> Measured:
            return measures.fluctuation_ratio(curves, self.evidence.curves(self.runs, "bhattacharyya"), yardstick)

        unit = "in their own units" if yardstick == "nothing" else f"each against {yardstick}"
        return self.of_curves(f"fluctuation of SDM over that of Bhattacharyya, {unit}", ratio, below=1, **rule)
