"""The parts that the first paper's claims, and our harder versions, are made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from icldyn.analysis.dynamics import measures
from icldyn.analysis.dynamics.comparisons.labels import system_title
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

# With fewer series or states than these, a part is not tested. Each seed gives one series.
FEWEST_SEEDS = 5
FEWEST_STATES = 300

# The contexts, in states, from which the exponent and the late slope are fitted.
EXPONENT_START = 10
LATE_SLOPE_START = 100

# A curve is called level if its log-log slope is above this. Ten times the context then removes under 21% of the loss.
LEVEL_SLOPE = -0.1
# A curve is roughly a power law if it typically differs from its fitted line by less than this factor.
GREATEST_SCATTER = 1.5
# A Gaussian's kurtosis is 3.
GAUSSIAN_KURTOSIS = {"above": 2, "below": 4}
# A prediction with more of its probability than this in one bin has no shape to measure.
MOST_IN_ONE_BIN = 0.5
# The temperature that the paper says gives the best σ.
BEST_TEMPERATURE = 0.7

NETWORKS = {"authors_network": "the authors' network", "neural_ar1": "our network"}
SCORINGS = {"closed_form": "by the closed form", "bhattacharyya": "on bins"}

# Measures something of the loss curves of several series.
CurveMeasure = Callable[[Curves], Measured]


@dataclass(frozen=True)
class SystemRuns:
    """One model's runs of one system. Its methods measure them, and return parts of claims.

    A method's ``criterion`` holds further fields of ``Test``, such as ``below=0`` or ``decides=False``.
    """

    evidence: DynamicsEvidence
    system: str
    title: str  # of the system. It starts the quantity of each part
    runs: list[Run]  # one for each series, and perhaps none
    deterministic_loss: str = "absolute_error"  # the loss to use if the system has no noise
    fewest_states: int = FEWEST_STATES
    why_no_runs: str = "not run"

    @classmethod
    def of(cls, evidence: DynamicsEvidence, model: str, system: str, **options: Any) -> "SystemRuns":
        runs = evidence.runs(system, model)
        title = system_title(evidence, runs) if runs else evidence.title(system)
        return cls(evidence, system, title, runs, **options)

    @classmethod
    def of_chain(cls, evidence: DynamicsEvidence, model: str, symbols: int) -> "SystemRuns":
        """Select the Markov chains of so many symbols.

        A run's ``departs`` says how its parameters differ from the paper's, and normally leaves a part not tested. It
        is cleared here, since the number of symbols is what the claim is about.
        """
        runs = [replace(run, departs="") for run in evidence.chains(model).get(symbols, [])]
        return cls(evidence, "markov", f"Markov chain of {symbols} symbols", runs)

    @property
    def loss(self) -> str:
        return self.deterministic_loss if SYSTEMS[self.system].deterministic else "bhattacharyya"

    @property
    def loss_name(self) -> str:
        return "Bhattacharyya distance" if self.loss == "bhattacharyya" else LOSS_NAMES[self.loss]

    def test(self, quantity: str, measure: Callable[[], Measured], uses_losses: bool = True, **criterion: Any) -> Test:
        """Make a part of a claim. ``measure`` is called only if there are runs.

        Turn ``uses_losses`` off if ``measure`` reads only the predictions. The temperature of the stored losses then
        does not matter.
        """
        quantity = f"{self.title}: {quantity}"
        if not self.runs:
            return replace(not_run(quantity, self.why_no_runs), **criterion)
        estimate, trace = measure()
        return Test(quantity, estimate, trace, why_not_tested=self._why_not_tested(uses_losses), **criterion)

    def _why_not_tested(self, uses_losses: bool) -> str:
        first = self.runs[0]
        states = min(run.states for run in self.runs)
        reasons = []
        if len(self.runs) < FEWEST_SEEDS:
            reasons.append(f"{len(self.runs)} series, where {FEWEST_SEEDS} are needed")
        if states < self.fewest_states:
            reasons.append(f"{states} states, where {self.fewest_states} are needed")
        if first.departs:
            reasons.append(f"run with {first.departs}, unlike the paper")
        if uses_losses and first.temperature not in (None, 1):
            reasons.append(f"losses at T = {first.temperature}, where the paper's are at 1")
        return ", and ".join(reasons)

    def test_curves(self, quantity: str, measure: CurveMeasure, **criterion: Any) -> Test:
        """Make a part that measures the model's loss against context."""
        return self.test(quantity, lambda: measure(self.evidence.curves(self.runs, self.loss)), **criterion)

    def loss_falls(self) -> Test:
        """Test that the exponent is negative."""
        quantity = f"{self._slope_name(EXPONENT_START)} (below 0: the loss falls)"
        return self.test_curves(quantity, self._slope_from(EXPONENT_START), below=0)

    def levels_off(self, expected: bool, start: int = LATE_SLOPE_START) -> Test:
        """Test that the loss is level from a context of ``start`` on or, if that is not ``expected``, that it falls."""
        meaning, bound = _levelling_criterion(expected)
        return self.test_curves(f"{self._slope_name(start)} ({meaning})", self._slope_from(start), **bound)

    def _slope_name(self, start: int) -> str:
        return f"log-log slope of the {self.loss_name} from {start} states on"

    def _slope_from(self, start: int) -> CurveMeasure:
        return lambda curves: exponent(curves, LogLogFit(start), self.runs)

    def near_power_law(self, **criterion: Any) -> Test:
        """Test that the mean loss stays near the power law that is fitted to it."""
        quantity = f"typical factor between the {self.loss_name} and its fitted power law (1 is a perfect fit)"
        return self.test_curves(quantity, measures.straightness, below=GREATEST_SCATTER, **criterion)

    def _with_oracle(self) -> "SystemRuns":
        return replace(self, runs=with_baseline(self.runs, "oracle"))

    def _quantisation_error(self) -> Curves:
        return self.evidence.curves(self.runs, self.loss, "oracle")

    def test_without_quantisation(self, quantity: str, measure: CurveMeasure, **criterion: Any) -> Test:
        """Make a part that measures the model's loss minus the quantisation error. It is only for comparison."""
        scored = self._with_oracle()
        return scored.test_curves(
            f"with the quantisation error subtracted, {quantity}",
            lambda curves: measure(curves.above(scored._quantisation_error())),
            decides=False,
            **criterion,
        )

    def role_of_quantisation(self, levels_off: bool) -> Iterator[Test]:
        """Show, for comparison, how much of the late loss and of the late slope comes from rounding to digits."""
        scored = self._with_oracle()

        def share(curves: Curves) -> Measured:
            return measures.loss_ratio(scored._quantisation_error(), curves, *late(scored.runs))

        quantity = "quantisation error ÷ the model's late loss (below 0.5: most of the loss is not from rounding)"
        yield scored.test_curves(quantity, share, below=0.5, decides=False)

        meaning, bound = _levelling_criterion(levels_off)
        quantity = f"{self._slope_name(LATE_SLOPE_START)} ({meaning})"
        yield self.test_without_quantisation(quantity, scored._slope_from(LATE_SLOPE_START), **bound)

    def gaussian_kurtosis(self, temperature: float, form: TemperatureForm, **criterion: Any) -> Test:
        """Test that the predictions in the second half of a series have about a Gaussian's kurtosis."""

        def kurtosis() -> Measured:
            return measures.kurtoses(self.evidence, self.runs, temperature, form, [late(self.runs)])[0]

        setting = f"temperature {temperature:g}"
        if temperature != 1:  # at 1 the two forms are the same
            setting += f" {FORM_NAMES[form]}"
        quantity = f"kurtosis of the predictions at {setting} (a Gaussian has 3)"
        test = self.test(quantity, kurtosis, uses_losses=False, **GAUSSIAN_KURTOSIS, **criterion)
        if test.why_not_tested:
            return test
        in_one_bin = measures.peak_share(self.evidence, self.runs, temperature, form)
        if in_one_bin > MOST_IN_ONE_BIN:
            return replace(test, why_not_tested=f"a typical prediction has {in_one_bin:.0%} of its mass in one bin")
        return test

    def best_temperature(self, form: TemperatureForm, **criterion: Any) -> Iterator[Test]:
        """Test, against each other temperature, that ``BEST_TEMPERATURE`` gives the σ that is nearer the truth."""
        errors = measures.sigma_errors(self.evidence, self.runs, form) if self.runs else {}

        def against(other: float) -> Test:
            temperatures = f"at temperature {BEST_TEMPERATURE} minus the error at {other:g}"

            def difference() -> Measured:
                differences = errors[BEST_TEMPERATURE] - errors[other]
                words = f"mean over series of the error {temperatures}; the error is the mean |log(σ ÷ true σ)|"
                sources = measures.predictions(self.runs, *late(self.runs))
                return mean_interval(differences), Trace(words, sources, differences)

            quantity = (
                f"error of the predicted σ {temperatures}, both {FORM_NAMES[form]} "
                f"(below 0: {BEST_TEMPERATURE} is better)"
            )
            return self.test(quantity, difference, uses_losses=False, below=0, **criterion)

        return (against(other) for other in TEMPERATURES if other != BEST_TEMPERATURE)

    def beats_network(self, network: str, scoring: str, last_share: float, **criterion: Any) -> Test:
        """Test that the model's loss is below a neural network's, on the ``last_share`` of each series' states.

        ``network`` is a key of ``NETWORKS``. ``scoring``, a key of ``SCORINGS``, names the network's loss.
        """
        scored = replace(self, runs=with_baseline(self.runs, network))
        if self.runs:
            setting = "authors_network" if network == "authors_network" else "neural_systems"
            scored = replace(scored, why_no_runs=f"{NETWORKS[network]} was not run; see dynamics.baselines.{setting}")

        def ratio() -> Measured:
            of_model = self.evidence.curves(scored.runs, "bhattacharyya")
            of_network = self.evidence.curves(scored.runs, scoring, network)
            return measures.loss_ratio(of_model, of_network, *late(scored.runs, last_share))

        quantity = (
            f"the model's loss ÷ the loss of {NETWORKS[network]} scored {SCORINGS[scoring]}, in the last "
            f"{last_share:.0%} of the states (below 1: the model is better)"
        )
        return scored.test(quantity, ratio, below=1, tie=TIE, **criterion)

    def error_is_steadier(self, yardstick: str, **criterion: Any) -> Test:
        """Test that the error of the predicted mean fluctuates less than the Bhattacharyya distance.

        ``yardstick``, a key of ``measures.FLUCTUATION_SCALES``, says what each standard deviation is divided by.
        For example, "its curve's height" is the highest point of that loss's smoothed curve.
        """

        def ratio(errors: Curves) -> Measured:
            return measures.fluctuation_ratio(errors, self.evidence.curves(self.runs, "bhattacharyya"), yardstick)

        units = "each in its own units" if yardstick == "nothing" else f"each as a share of {yardstick}"
        quantity = (
            f"standard deviation of the {self.loss_name} ÷ standard deviation of the Bhattacharyya distance, {units} "
            f"(below 1: the {self.loss_name} is steadier)"
        )
        return self.test_curves(quantity, ratio, below=1, **criterion)


def _levelling_criterion(levels_off: bool) -> tuple[str, dict[str, Any]]:
    """Give the bound on the slope of a loss that should level off, or should not: in words, and as a field of Test."""
    if levels_off:
        return f"above {LEVEL_SLOPE}: the loss is level", {"above": LEVEL_SLOPE}
    return f"below {LEVEL_SLOPE}: the loss still falls", {"below": LEVEL_SLOPE}
