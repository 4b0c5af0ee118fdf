"""Single predictions beside the truth: Figures 3, 8, 13, 16, 17, 21 and 22."""

from dataclasses import dataclass

import numpy as np

from icldyn.analysis.dynamics.evidence import DynamicsEvidence, title
from icldyn.analysis.dynamics.settings import FORM_NAMES, Example, check_temperatures
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.arrays import Ints
from icldyn.dynamics.laws import Binned, on_grid
from icldyn.dynamics.serialisation import grid_edges
from icldyn.errors import InputError

AXIS = "Next value (scaled)"
# Thin, since a bar can be under three pixels wide, and the tallest often lies right under the truth.
TRUTH, TRUE_STATE = Style("truth", weight=0.45), Style("truth", ":", 0.6)
WHOLE = (0.0, 10.0)
CURVE_POINTS = 100


class Shown:
    """One run's series and predictions, and the marks that can be made of them.

    Of several variables the last is shown, since its prediction follows all the others.
    """

    def __init__(self, evidence: DynamicsEvidence, system: str, example: Example) -> None:
        self.run, self._form = evidence.example(system, example.series), evidence.temperature_form
        self.series, self.pdfs = evidence.series(self.run), evidence.pdfs(self.run)
        self.state = example.state_in(self.run.states)
        self._last = f",{self.run.variables - 1}" * (self.run.variables > 1)

    def _number(self, state: int) -> int:
        """Its place in the stream."""
        return (state + 1) * self.run.variables - 1

    def fully_refined(self) -> Ints:
        return np.flatnonzero(np.bincount(self.pdfs.bins.state) == 10**self.pdfs.digits)

    def history(self, figure: Figure, states: range, span: int, length: int) -> None:
        """The series up to some states, which are marked."""
        name = "The series, with dots on what is predicted below"
        axis, ticks = ("Symbol", "xy") if self.run.n_states else ("Value (scaled)", "x")
        panel = figure.panel(name, "Time step", axis, span=span, legend="none", integer_ticks=ticks)
        values = (self.series.values if self.run.n_states else self.series.scaled).reshape(len(self.series), -1)
        past = range(max(states.stop - length, 0), states.stop)
        others = [
            (f"variable {index}", past, index, panel.line, Style(index / self.run.variables, weight=0.5, opacity=0.5))
            for index in range(self.run.variables - 1)
        ]
        for name, shown, index, mark, style in (
            *others,
            ("series", past, len(others), panel.line, Style("truth" if others else "context", weight=0.6)),
            ("to be predicted", states, len(others), panel.points, Style("highlight", weight=1.3)),
        ):
            places = (f"{state},{index}" if others else state for state in shown)
            traces = [Trace("the state, scaled", [source(self.run.series, "values", place)]) for place in places]
            mark(name, shown, values[shown.start : shown.stop, index], traces, style)
        if others:
            figure.remark("The black line is the last variable, and the coloured ones are the others.")

    def symbols(self, panel: Panel, state: int) -> None:
        """The predicted probability of each, and the true one."""
        symbols = np.arange(self.run.n_states or 0)
        trace = Trace(
            "the softmax over the allowed symbols",
            [source(self.run.pdfs, "log_probs/*", f"states {state}:{state + 1}")],
        )
        learned, widths = self.pdfs.probabilities()[state, symbols], np.full(len(symbols), 0.7)
        panel.bars("prediction", symbols, learned, widths, trace, Style("model", opacity=0.8))
        traces = [
            Trace("the true probability", [source(self.run.series, "truth/probabilities", f"{state},{k}")])
            for k in symbols
        ]
        panel.points("truth", symbols, self.series.truth[state, symbols], traces, Style("truth", weight=1.5))

    def density(
        self, panel: Panel, state: int, temperature: float, window: tuple[float, float], by_depth: bool
    ) -> None:
        bins, digits = self.pdfs.bins, self.pdfs.digits
        height = self.pdfs.mass(temperature, self._form) / bins.width
        inside = (
            (bins.state == self._number(state))
            & (bins.centre + bins.width / 2 > window[0])
            & (bins.centre - bins.width / 2 < window[1])
        )
        for depth in range(digits):
            at_depth = np.flatnonzero(inside & (bins.size == 10 ** (digits - 1 - depth)))
            words = f"product of the digits' probabilities at temperature {temperature:g}, over the bin's width"
            traces = [Trace(words, self._path(int(start), depth)) for start in bins.start[at_depth]]
            name = f"refined to digit {depth + 1}" if by_depth else "prediction"
            style = Style(depth / max(digits - 1, 1)) if by_depth else Style("model", opacity=0.8)
            panel.bars(name, bins.centre[at_depth], height[at_depth], bins.width[at_depth], traces, style)

    def _path(self, start: int, depth: int) -> list[str]:
        """The stored log-probability of each digit of a bin."""
        entries = []
        for level in range(depth + 1):
            node, digit = divmod(start // 10 ** (self.pdfs.digits - 1 - level), 10)
            row = np.searchsorted(self.pdfs.nodes[level], node)
            entries.append(source(self.run.pdfs, f"log_probs/{level}", f"{row},{digit}"))
        return entries

    def truth(self, panel: Panel, state: int, window: tuple[float, float]) -> None:
        truth, row = self.series.law, self._number(state)
        sources = [source(self.run.series, f"truth/{name}", f"{state}{self._last}") for name in ("mean", "sigma")]
        if truth.sigma[row] == 0:
            panel.rule("truth", Trace("the true next state", sources[:1]), TRUE_STATE, x=truth.mean[row])
            return
        if isinstance(truth, Binned):  # known only on the finest bins
            edges = grid_edges(self.series.digits)
            x, density = np.repeat(edges, 2)[1:-1], np.repeat(on_grid(truth, edges)[row] / np.diff(edges), 2)
        else:
            near = np.linspace(*self.near_truth(state, 5, 0), CURVE_POINTS)
            x, density = (near[1:] + near[:-1]) / 2, truth.between(near)[row] / np.diff(near)
        inside = (x >= window[0]) & (x <= window[1])
        panel.line("truth", x[inside], density[inside], Trace("the true law's density here", sources), TRUTH)

    def near_truth(self, state: int, sigmas: float, least: float) -> tuple[float, float]:
        law, row = self.series.law, self._number(state)
        reach = max(sigmas * law.sigma[row], least)
        return law.mean[row] - reach, law.mean[row] + reach


def hierarchy(evidence: DynamicsEvidence, example: Example) -> Figure:
    shown, figure = Shown(evidence, "gbm", example), Figure()
    state = shown.state
    mixed = np.setdiff1d(np.arange(len(shown.series)), shown.fully_refined())
    if example.state is None and len(mixed):
        state = int(mixed[-1])
    panel = figure.panel(f"{title('gbm')}, step {state}", AXIS, "Probability density", ylog=True)
    shown.density(panel, state, 1.0, WHOLE, by_depth=True)
    return evidence.annotate(figure, [shown.run])


def _states(name: str, system: str, count: int) -> Product:
    def build(evidence: DynamicsEvidence, example: Example) -> Figure:
        shown, figure = Shown(evidence, system, example), Figure((6.4 if count == 1 else 9.6, 5.2))
        states = range(max(shown.state + 1 - count, 0), shown.state + 1)
        shown.history(figure, states, len(states), 1000 if system == "brownian" else 100 // min(count, 2))
        share = "" if shown.series.law.sigma[states].any() else "pdf"  # a narrow truth would flatten its neighbours
        for column, state in enumerate(states):
            first = column == 0
            options = {"row": 1, "column": column, "share": share, "legend": "best" if first else "none"}
            panel = figure.panel(f"Step {state}", AXIS, "Probability density" * first, **options)
            window = shown.near_truth(state, 8, 1.0) if system == "brownian" else WHOLE
            shown.density(panel, state, 1.0, window, by_depth=False)
            shown.truth(panel, state, window)
        return evidence.annotate(figure, [shown.run])

    what = "one prediction" if count == 1 else "consecutive predictions"
    caption = "Above, the latest part of one series. Below, the model's density at each marked step, and the true law."
    return Product(name, f"{title(system)}: {what}", caption, RunNeeds(("series", "pdfs"), (system,)), build, Example())


@dataclass(frozen=True)
class Tempered(Example):
    temperatures: tuple[float, ...] = (0.3, 0.5, 0.7, 1.0, 2.0, 3.0)

    def __post_init__(self) -> None:
        check_temperatures(self.temperatures, highest=None)


def _temperatures(name: str, system: str) -> Product:
    def build(evidence: DynamicsEvidence, settings: Tempered) -> Figure:
        shown, rows = Shown(evidence, system, settings), (len(settings.temperatures) + 2) // 3
        figure, state, full = Figure((9.6, 2.6 + 2.2 * rows)), shown.state, shown.fully_refined()
        evidence.annotate(figure, [shown.run])
        if settings.state is None and len(full):
            state = int(full[-1])
        elif state not in full and max(settings.temperatures) > 1:
            if len(full):
                raise InputError(
                    f"figure_settings.{name}.state: a temperature above 1 needs a fully refined state, such as "
                    f"{full[-5:].tolist()}, not {state}. See dynamics.full_every."
                )
            figure.note("not fully refined, so coarse bins stay flat", None, Trace("no state has all its bins"))
        shown.history(
            figure, range(state, state + 1), min(len(settings.temperatures), 3), 300 if system == "gbm" else 60
        )
        figure.note("step {:g}", state, Trace("the state shown"))
        window = shown.near_truth(state, 10, 0.3) if system == "gbm" else WHOLE
        for index, temperature in enumerate(settings.temperatures):
            options = {"row": 1 + index // 3, "column": index % 3, "legend": "none" if index else "best"}
            panel = figure.panel(f"T = {temperature:g}", AXIS, "Probability density" * (index % 3 == 0), **options)
            shown.density(panel, state, temperature, window, by_depth=False)
            shown.truth(panel, state, window)
        figure.note(f"T {FORM_NAMES[evidence.temperature_form]}", None, Trace("dynamics.temperature_form"))
        return figure

    caption = "One state's predicted density with the temperature applied afterwards, and the true law."
    needs = RunNeeds(("series", "pdfs"), (system,), repeats=system == "gbm")
    return Product(name, f"{title(system)}: one prediction at several temperatures", caption, needs, build, Tempered())


PRODUCTS = [
    Product(
        "dyn03",
        "A hierarchical PDF",
        "The density of one state on a log scale, coloured by the digit to which each bin was refined.",
        RunNeeds(("series", "pdfs"), ("gbm",), repeats=True),
        hierarchy,
        Example(),
    ),
    _states("dyn08", "brownian", 1),
    _states("dyn13", "logistic", 1),
    _states("dyn16", "noisy_logistic", 4),
    _states("dyn17", "lorenz", 4),
    _temperatures("dyn21", "gbm"),
    _temperatures("dyn22", "noisy_logistic"),
]
