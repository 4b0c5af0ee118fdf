"""Single predictions beside the true law: Figures 3, 8, 13, 16, 17, 21 and 22."""

import math
from dataclasses import dataclass

import numpy as np

from icldyn.analysis.dynamics.evidence import DynamicsEvidence, title
from icldyn.analysis.dynamics.settings import TEMPERATURE_REMARKS, Example, check_temperatures
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.table import Figure, Panel, Style, Trace, source
from icldyn.arrays import Ints
from icldyn.dynamics.laws import Binned, on_grid
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.serialisation import cell_width, grid_edges
from icldyn.errors import InputError

Window = tuple[float, float]  # the part of the scaled axis that a panel shows

AXIS = "Next value (scaled to 0–10)"
DENSITY = "Probability density"
WHOLE: Window = (0.0, 10.0)

PREDICTION = Style("model", opacity=0.8, legend="the model's prediction")
# The true law's lines are thin, since a bar can be under three pixels wide, and the tallest often lies right under one.
TRUE_DENSITY = Style("truth", weight=0.45, legend="true law")
TRUE_STATE = Style("truth", ":", 0.6, legend="true next value")
BAR_WIDTH = 0.7  # of a symbol's bar
CURVE_POINTS = 100  # a true density is drawn through this many points,
CURVE_SIGMAS = 5  # within this many standard deviations of its mean
COLUMNS = 3  # of the panels of temperatures


class ExampleRun:
    """The run that a figure takes as its example, with methods that draw its series and its predictions.

    If a state has several variables, the last variable is drawn, because the model predicts it after all the others.
    """

    def __init__(self, evidence: DynamicsEvidence, system: str, example: Example) -> None:
        self.run = evidence.example(system, example.series)
        self.series = evidence.series(self.run)
        self.pdfs = evidence.pdfs(self.run)
        self.state = example.state_in(self.run.states)
        self._temperature_form = evidence.temperature_form

    def fully_refined(self) -> Ints:
        """List the states whose prediction has every bin refined to the last digit."""
        return np.flatnonzero(np.bincount(self.pdfs.bins.state) == 10**self.pdfs.digits)

    def near_truth(self, state: int, sigmas: float, least: float) -> Window:
        """Give a window around the true mean. It reaches ``sigmas`` standard deviations each way, or ``least``."""
        law = self.series.law
        position = self._position(state)
        reach = max(sigmas * law.sigma[position], least)
        return law.mean[position] - reach, law.mean[position] + reach

    def history(self, figure: Figure, states: range, span: int, length: int) -> None:
        """Add a top panel, ``span`` columns wide, of the ``length`` states that end with these marked ``states``."""
        past = range(max(states.stop - length, 0), states.stop)
        part = "Part of the series" if past.start else "The series"
        if len(states) == 1:
            name = f"{part}; the dot marks step {states[0]}, which is predicted below"
        else:
            name = f"{part}; the dots mark the steps that are predicted below"
        ylabel = "Symbol" if self.run.n_states else "Value (scaled to 0–10)"
        integer_ticks = "xy" if self.run.n_states else "x"
        panel = figure.panel(name, "Time step", ylabel, span=span, legend="none", integer_ticks=integer_ticks)

        last = self.run.variables - 1
        for variable in range(last):
            style = Style(variable / self.run.variables, weight=0.5, opacity=0.5)
            panel.line(f"variable {variable}", past, *self._values(past, variable), style)
        colour = "truth" if self.run.variables > 1 else "context"
        panel.line("series", past, *self._values(past, last), Style(colour, weight=0.6))
        panel.points("to be predicted", states, *self._values(states, last), Style("highlight", weight=1.3))
        if self.run.variables > 1:
            figure.remark("The black line is the last variable, and the coloured lines are the other variables.")

    def symbols(self, panel: Panel, state: int) -> None:
        """Draw each symbol's predicted probability as a bar, and its true probability as a dot."""
        assert self.run.n_states
        symbols = np.arange(self.run.n_states)
        stored = source(self.run.pdfs, "log_probs/*", f"states {state}:{state + 1}")
        trace = Trace("the softmax over the allowed symbols", [stored])
        predicted = self.pdfs.probabilities()[state, symbols]
        panel.bars("prediction", symbols, predicted, np.full(len(symbols), BAR_WIDTH), trace, PREDICTION)
        traces = [
            Trace("the true probability", [source(self.run.series, "truth/probabilities", f"{state},{symbol}")])
            for symbol in symbols
        ]
        style = Style("truth", weight=1.5, legend="true law")
        panel.points("truth", symbols, self.series.truth[state, symbols], traces, style)

    def density(self, panel: Panel, state: int, temperature: float, window: Window, by_depth: bool) -> None:
        """Draw a state's predicted density as a bar for each bin. ``by_depth`` colours the bins by their width."""
        bins = self.pdfs.bins
        digits = self.pdfs.digits
        heights = self.pdfs.mass(temperature, self._temperature_form) / bins.width
        in_window = (bins.centre + bins.width / 2 > window[0]) & (bins.centre - bins.width / 2 < window[1])
        is_shown = (bins.state == self._position(state)) & in_window
        words = f"product of the digits' probabilities at temperature {temperature:g}, divided by the bin's width"
        for depth in range(digits):  # a bin at depth 0 is fixed by its first digit
            # A bin's size is the number of finest bins that it covers.
            at_depth = np.flatnonzero(is_shown & (bins.size == 10 ** (digits - 1 - depth)))
            traces = [Trace(words, self._digit_sources(int(start), depth)) for start in bins.start[at_depth]]
            if by_depth:
                name = f"bins of width {cell_width(depth + 1):g} (read to digit {depth + 1})"
                style = Style(depth / max(digits - 1, 1))
            else:
                name = "prediction"
                style = PREDICTION
            panel.bars(name, bins.centre[at_depth], heights[at_depth], bins.width[at_depth], traces, style)

    def truth(self, panel: Panel, state: int, window: Window) -> None:
        """Draw a state's true density or, if the law has no noise, a vertical line at the true value."""
        law = self.series.law
        position = self._position(state)
        index = self._stored_index(state, self.run.variables - 1)
        sources = [source(self.run.series, dataset, index) for dataset in ("truth/mean", "truth/sigma")]
        if law.sigma[position] == 0:
            panel.reference_line("truth", Trace("the true next state", sources[:1]), TRUE_STATE, x=law.mean[position])
            return
        if isinstance(law, Binned):  # such a law is known only on the finest bins, so it is drawn as steps
            edges = grid_edges(self.series.digits)
            x = np.repeat(edges, 2)[1:-1]
            density = np.repeat(on_grid(law, edges)[position] / np.diff(edges), 2)
        else:
            edges = np.linspace(*self.near_truth(state, CURVE_SIGMAS, 0), CURVE_POINTS)
            x = (edges[1:] + edges[:-1]) / 2
            density = law.between(edges)[position] / np.diff(edges)
        inside = (x >= window[0]) & (x <= window[1])
        panel.line("truth", x[inside], density[inside], Trace("the true law's density here", sources), TRUE_DENSITY)

    def _position(self, state: int) -> int:
        """Give the position of a state's last variable among all the numbers in the prompt."""
        return (state + 1) * self.run.variables - 1

    def _stored_index(self, state: int, variable: int) -> str:
        """Give the index of one value in the series' file, which has an axis of variables only if there are several."""
        return f"{state},{variable}" if self.run.variables > 1 else f"{state}"

    def _values(self, states: range, variable: int) -> tuple[np.ndarray, list[Trace]]:
        """Give one variable's values at these states, scaled unless they are symbols, and their traces."""
        values = self.series.values if self.run.n_states else self.series.scaled
        by_variable = values.reshape(len(self.series), -1)
        sources = [source(self.run.series, "values", self._stored_index(state, variable)) for state in states]
        traces = [Trace("the state, scaled", [stored]) for stored in sources]
        return by_variable[states.start : states.stop, variable], traces

    def _digit_sources(self, start: int, depth: int) -> list[str]:
        """List the stored log-probability of each digit of a bin. ``start`` is as in ``pdfs.bins.start``."""
        sources = []
        for level in range(depth + 1):
            node, digit = divmod(start // 10 ** (self.pdfs.digits - 1 - level), 10)
            row = np.searchsorted(self.pdfs.nodes[level], node)
            sources.append(source(self.run.pdfs, f"log_probs/{level}", f"{row},{digit}"))
        return sources


def hierarchy(evidence: DynamicsEvidence, example: Example) -> Figure:
    """Draw one prediction, with its bins coloured by width. By default it is the last whose bins differ in width."""
    shown = ExampleRun(evidence, "gbm", example)
    state = shown.state
    partly_refined = np.setdiff1d(np.arange(len(shown.series)), shown.fully_refined())
    if example.state is None and len(partly_refined):
        state = int(partly_refined[-1])
    figure = Figure()
    panel = figure.panel(f"{title('gbm')}, prediction for step {state}", AXIS, DENSITY, ylog=True)
    shown.density(panel, state, 1.0, WHOLE, by_depth=True)
    return evidence.annotate(figure, [shown.run])


def _prediction_figure(name: str, system: str, *, count: int, history: int) -> Product:
    """Declare a figure of ``count`` consecutive predictions, under the last ``history`` states of their series."""

    def build(evidence: DynamicsEvidence, example: Example) -> Figure:
        shown = ExampleRun(evidence, system, example)
        states = range(max(shown.state + 1 - count, 0), shown.state + 1)
        figure = Figure((6.4 if count == 1 else 9.6, 5.4))
        shown.history(figure, states, len(states), history)
        # Panels with true densities do not share a y axis, because one narrow density would flatten the others.
        share = "" if shown.series.law.sigma[states].any() else "density"
        for column, state in enumerate(states):
            ylabel = DENSITY if column == 0 else ""
            options = {"row": 1, "column": column, "share": share, "legend": "figure"}
            panel = figure.panel(f"Prediction for step {state}", AXIS, ylabel, **options)
            # A step of Brownian motion is small beside the series' range.
            window = shown.near_truth(state, sigmas=8, least=1.0) if system == "brownian" else WHOLE
            shown.density(panel, state, 1.0, window, by_depth=False)
            shown.truth(panel, state, window)
        return evidence.annotate(figure, [shown.run])

    what = "one prediction" if count == 1 else "consecutive predictions"
    return Product(
        name,
        f"{title(system)}: {what} of the next value",
        "The top panel shows the end of one series. Below it is the distribution that the model predicts for each "
        "marked step, having read all the earlier steps, together with the true law.",
        RunNeeds(("series", "pdfs"), (system,)),
        build,
        Example(),
    )


@dataclass(frozen=True)
class TemperedExample(Example):
    """Which state to show, and at which temperatures."""

    temperatures: tuple[float, ...] = (0.3, 0.5, 0.7, 1.0, 2.0, 3.0)

    def __post_init__(self) -> None:
        check_temperatures(self.temperatures, highest=None)


def temperature_title(temperature: float, form: TemperatureForm) -> str:
    """Give a panel's title, which says what the temperature is applied to."""
    target = "each digit" if form == "digits" else "the density"
    return f"Temperature {temperature:g} on {target}"


def _state_to_temper(name: str, shown: ExampleRun, settings: TemperedExample) -> int:
    """Choose the state that the figure ``name`` shows: by default the last state that is fully refined.

    A temperature above 1 moves probability into the unlikely bins, which are the ones that are left coarse.
    """
    fully_refined = shown.fully_refined()
    if len(fully_refined) == 0:
        return shown.state
    if settings.state is None:
        return int(fully_refined[-1])
    if shown.state not in fully_refined and max(settings.temperatures) > 1:
        raise InputError(
            f"figure_settings.{name}.state: a temperature above 1 needs a fully refined state, such as "
            f"{fully_refined[-5:].tolist()}, not {shown.state}. See dynamics.full_every."
        )
    return shown.state


def _temperature_figure(name: str, system: str, *, history: int) -> Product:
    """Declare a figure of one prediction at several temperatures, under the last ``history`` states of its series."""

    def build(evidence: DynamicsEvidence, settings: TemperedExample) -> Figure:
        shown = ExampleRun(evidence, system, settings)
        state = _state_to_temper(name, shown, settings)
        temperatures = settings.temperatures
        figure = Figure((9.6, 2.8 + 2.2 * math.ceil(len(temperatures) / COLUMNS)))
        shown.history(figure, range(state, state + 1), min(len(temperatures), COLUMNS), history)
        # A step of geometric Brownian motion is usually tiny beside the series' range.
        window = shown.near_truth(state, sigmas=10, least=0.2) if system == "gbm" else WHOLE
        for index, temperature in enumerate(temperatures):
            row, column = divmod(index, COLUMNS)
            ylabel = DENSITY if column == 0 else ""
            options = {"row": 1 + row, "column": column, "share": "density", "legend": "figure"}
            panel = figure.panel(temperature_title(temperature, evidence.temperature_form), AXIS, ylabel, **options)
            shown.density(panel, state, temperature, window, by_depth=False)
            shown.truth(panel, state, window)
        figure.remark(TEMPERATURE_REMARKS[evidence.temperature_form])
        if state not in shown.fully_refined() and max(temperatures) > 1:
            figure.remark("No prediction of this series is fully refined, so the density is flat within wide bins.")
        return evidence.annotate(figure, [shown.run])

    return Product(
        name,
        f"{title(system)}: one prediction of the next value, at several temperatures",
        "The lower panels all show the same prediction and the same true law. A temperature below 1 sharpens the "
        "prediction, and a temperature above 1 flattens it.",
        RunNeeds(("series", "pdfs"), (system,), repeats=system == "gbm"),
        build,
        TemperedExample(),
    )


PRODUCTS = [
    Product(
        "dyn03",
        "A predicted density, with finer bins where it is high",
        "The model predicts a value one digit at a time. Its first digit gives ten wide bins, and each further digit "
        "divides a bin into ten. Reading a digit takes computation, so some bins are left wide. The paper calls the "
        "result a hierarchical PDF.",
        # The repeats include the authors' files at other numbers of digits. The figure takes a run with the most.
        RunNeeds(("series", "pdfs"), ("gbm",), repeats=True),
        hierarchy,
        Example(),
    ),
    _prediction_figure("dyn08", "brownian", count=1, history=1000),
    _prediction_figure("dyn13", "logistic", count=1, history=100),
    _prediction_figure("dyn16", "noisy_logistic", count=4, history=50),
    _prediction_figure("dyn17", "lorenz", count=4, history=50),
    _temperature_figure("dyn21", "gbm", history=300),
    _temperature_figure("dyn22", "noisy_logistic", history=60),
]
