"""Tables in which every number says where it came from.

A figure is such a table too. Each of its rows is a mark, such as one point of a line, or a phrase of its footer. Its
layout places and labels the panels, and holds no data. ``icldyn.figures`` draws the picture from those two.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from icldyn.analysis.intervals import Estimate
from icldyn.store.formats.frames import cells, frame_csv
from icldyn.store.formats.tables import cell

TRACE_COLUMNS = ("reduction", "sources", "parts")
FIGURE_COLUMNS = ("row", "panel", "series", "x", "y", "value", "kind", "width", "text")
CONFIDENCE = "95% interval"
CONFIDENCE_NOTE = "95% confidence intervals"  # what the footer says of all such intervals, however they are drawn


def source(path: str, dataset: str, index: object = ":") -> str:
    """Name some entries of a stored array, as ``file#dataset[index]`` in NumPy's notation."""
    return f"{path}#{dataset}[{index}]"


@dataclass(frozen=True)
class Trace:
    """Where a number came from. ``icldyn why`` and the report show this.

    Attributes:
        reduction: how the number was computed, in words, such as "the mean over these states and seeds".
        sources: the stored entries that it was computed from, as ``source`` names them.
        parts: for each source, the number that this source gives by itself. Often that is one seed's value.
            These are unrelated to the parts of a claim.
        ends: the traces of the lower and upper end of its interval. They are needed only if the ends do not follow
            from the same sources and parts.
    """

    reduction: str
    sources: Sequence[str] = ()
    parts: Iterable[float] = ()
    ends: Sequence["Trace"] = ()

    def about(self, quantity: str) -> "Trace":
        """Give the trace of a quantity that is derived from the same sources."""
        ends = [end.about(quantity) for end in self.ends]
        return Trace(f"{quantity}: {self.reduction}", self.sources, self.parts, ends)

    def bounds(self, interval: str) -> Sequence["Trace"]:
        """Give the traces of the lower and upper end of an interval, whose name is such as "95% interval"."""
        if self.ends:
            return self.ends
        return [self.about(f"{end} end of the {interval}") for end in ("lower", "upper")]


Traces = Trace | Sequence[Trace]  # one for all the marks of a series, or one for each
Numbers = Sequence[float] | np.ndarray


class Table:
    """Rows with named columns, each with its trace.

    ``value`` names the column of a row's main number, which is the one that the trace explains. The row's index and
    its trace are added as the last columns.
    """

    def __init__(self, columns: Sequence[str], value: str) -> None:
        self.columns = list(columns)
        if "row" not in columns:
            self.columns.append("row")
        self.columns += TRACE_COLUMNS
        self.value = value
        self.rows: list[dict[str, Any]] = []

    def add(self, trace: Trace, **values: Any) -> None:
        """Add a row. A column that is not given is left blank."""
        if unknown := values.keys() - set(self.columns):
            raise KeyError(f"no such columns: {sorted(unknown)}")
        parts = ";".join("nan" if np.isnan(float(part)) else cell(float(part)) for part in trace.parts)
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()}
        traced = {
            "reduction": trace.reduction,
            "sources": ";".join(trace.sources),
            "parts": f"[{parts}]" if parts else "",
        }
        self.rows.append({"row": len(self.rows), **plain, **traced})

    def frame(self) -> pd.DataFrame:
        """Give the rows as a frame of Python objects, so that integers stay integers in a column with blanks."""
        return pd.DataFrame(self.rows, columns=self.columns, dtype=object)

    def text_frame(self) -> pd.DataFrame:
        """Give the rows with each cell as the text that the CSV file has."""
        return cells(self.frame())

    def csv(self) -> str:
        return frame_csv(self.text_frame())


class FrameTable(Table):
    """A table of stored values that is too long to build row by row. ``frame`` must have the column ``sources``."""

    def __init__(self, frame: pd.DataFrame, value: str) -> None:
        super().__init__(list(frame.columns.drop("sources")), value)
        self._frame = frame.assign(row=range(len(frame)), reduction="as stored", parts="")[self.columns]

    def frame(self) -> pd.DataFrame:
        return self._frame


@dataclass(frozen=True)
class Style:
    """How a series is drawn."""

    colour: str | float = "model"  # a name, a code or a number, as ``icldyn.figures.palette.colour`` takes them
    dash: str = "-"  # a line style of Matplotlib's
    weight: float = 1.0  # a factor on the usual width of a line, or the usual size of a dot
    opacity: float = 1.0
    legend: bool | str = True  # whether the legend lists the series, or a text to list in place of its name


@dataclass
class PanelLayout:
    """A panel's place and labels. Its name is its title, unless ``titled`` is off."""

    name: str
    xlabel: str
    ylabel: str
    row: int = 0
    column: int = 0
    span: int = 1  # the number of columns that it covers
    xlog: bool = False
    ylog: bool = False
    ytop: float | None = None  # where a linear y axis ends, if marks above it would flatten the others
    titled: bool = True
    legend: str = "best"  # a matplotlib location, "below" the panel, "figure" for one shared legend, or "none"
    share: str = ""  # panels with the same word have the same y range, or the same colour scale if they are maps
    colourbar: str = ""  # the label of the colour bar; a panel that has one is a heat map
    colour_log: bool = False
    colour_root: bool = False  # colours go by the square root, which shows a density's tails
    colour_trim: float = 0  # the share of cells at each end that the colour scale leaves out
    downward: bool = False  # a map's rows run down the page, as a matrix's do
    integer_ticks: str = ""  # "x", "y" or "xy"
    xticks: Sequence[tuple[float, str]] = ()  # places and their names, instead of numbers
    categories: Sequence[str] = ()  # the names of y = 0, 1 and so on, from the top; a mark's number is then its x
    styles: dict[str, Style] = field(default_factory=dict)


class Figure(Table):
    """A figure's table and layout. ``size`` is its width and height in inches."""

    def __init__(self, size: tuple[float, float] = (6.4, 4.4)) -> None:
        super().__init__(FIGURE_COLUMNS, "value")
        self.size = size
        self._panels: list[PanelLayout] = []
        self._remarks: list[str] = []
        self._defined: set[str] = set()

    def panel(self, name: str, xlabel: str, ylabel: str, **options: Any) -> "Panel":
        """Add a panel. The ``options`` are fields of ``PanelLayout``."""
        layout = PanelLayout(name, xlabel, ylabel, **options)
        self._panels.append(layout)
        return Panel(self, layout)

    def note(self, text: str, value: float | None, trace: Trace) -> None:
        """Add a phrase to the footer. ``text`` is a format string for ``value``, such as ``"{:g} seeds"``.

        A phrase that starts with a space or a comma continues the phrase before it.
        """
        self.add(trace, kind="note", text=text, value=value)

    def shows(self, **mark: str) -> bool:
        """Say whether any row so far has these cells, such as ``kind="contour"``."""
        return any(mark.items() <= row.items() for row in reversed(self.rows))

    def define(self, marks: str, meaning: str) -> None:
        """Say once, at the end of the footer, what some marks are, as in "bands: interquartile range".

        All 95% confidence intervals share one phrase, whether they are bands, brackets or lines through dots.
        """
        text = f"{marks}: {meaning}"
        if meaning.startswith((CONFIDENCE, "95% confidence interval")):
            marks = "intervals"
            text = CONFIDENCE_NOTE
        if text not in self._defined:
            self._defined.add(text)
            self.add(Trace(f"what the {marks} are"), kind="note", series=marks, text=text)

    def remark(self, sentence: str, **mark: str) -> None:
        """Add a sentence to this figure's caption, once.

        Given the cells of a ``mark``, the sentence is added only if the figure ``shows`` such a mark.
        """
        if sentence not in self._remarks and self.shows(**mark):
            self._remarks.append(sentence)

    def layout(self) -> dict[str, Any]:
        """Give all that is needed to draw the figure besides its rows, as JSON values."""
        return {"size": self.size, "panels": [asdict(panel) for panel in self._panels], "remarks": self._remarks}


class Panel:
    """One panel of a figure. Its methods are the only ways to draw a mark, and each adds rows to the figure's table.

    A *series* here is a set of marks with one name and one style. A point that the axes cannot show, such as a NaN or
    a zero on a logarithmic axis, is left out.
    """

    def __init__(self, figure: Figure, layout: PanelLayout) -> None:
        self.figure = figure
        self._layout = layout

    def line(self, series: str, x: Numbers, y: Numbers, traces: Traces, style: Style) -> None:
        self._marks("line", series, x, y, traces, style)

    def points(self, series: str, x: Numbers, y: Numbers, traces: Traces, style: Style) -> None:
        self._marks("points", series, x, y, traces, style)

    def bars(self, series: str, x: Numbers, y: Numbers, width: Numbers, traces: Traces, style: Style) -> None:
        self._marks("bars", series, x, y, traces, style, width)

    def band(
        self, series: str, x: Numbers, estimates: Sequence[Estimate], traces: Sequence[Trace], style: Style, name: str
    ) -> None:
        """Draw a line through the estimates, and a band between their ends. ``name`` says what the band is."""
        value, lo, hi = np.array(estimates, dtype=float).reshape(-1, 3).T
        self.line(series, x, value, traces, style)
        ends = zip(lo, hi, strict=True)
        shown = np.array([self._fits(None, low) and self._fits(None, high) for low, high in ends], dtype=bool)
        if shown.any():
            self.figure.define("bands", name)
        bounds = [trace.bounds(name) for trace in traces]
        self._marks("band_lo", series, x, np.where(shown, lo, np.nan), [lower for lower, _ in bounds], style)
        self._marks("band_hi", series, x, np.where(shown, hi, np.nan), [upper for _, upper in bounds], style)

    def whiskers(self, series: str, category: int, estimate: Estimate, trace: Trace, style: Style) -> None:
        """In a panel of categories, draw an estimate as a dot, with a line through it for its interval."""
        self.points(series, [estimate.value], [category], trace, style)
        self.interval(f"{series}: interval", estimate, category, trace, style)

    def interval(self, series: str, estimate: Estimate, at: float, trace: Trace, style: Style) -> None:
        """Draw an interval as a thin vertical line at x = ``at``. Among categories it is horizontal, at y = ``at``."""
        ends = [estimate.lo, estimate.hi]
        x, y = (ends, [at, at]) if self._layout.categories else ([at, at], ends)
        if all(map(self._fits, x, y)):
            thin = Style(style.colour, weight=0.7, opacity=style.opacity, legend=False)
            self.line(series, x, y, trace.bounds(CONFIDENCE), thin)
            self.figure.define("lines through dots", CONFIDENCE)

    def reference_line(
        self, series: str, trace: Trace, style: Style, *, x: float | None = None, y: float | None = None
    ) -> None:
        """Draw a line across the whole panel: a vertical one at ``x``, or a horizontal one at ``y``."""
        self._layout.styles[series] = style
        if self._fits(x, y):
            self._add("hline" if x is None else "vline", series, trace, x=x, y=y)

    def cell(self, x: float, y: float, value: float, trace: Trace) -> None:
        """Add the cell of the panel's heat map whose centre is (x, y)."""
        self._add("cell", "map", trace, x=x, y=y, value=value)

    def contour(self, series: str, level: float, trace: Trace, style: Style) -> None:
        """Draw the contour along which the panel's heat map has the value ``level``."""
        self._layout.styles[series] = style
        self._add("contour", series, trace, value=level)

    def label(self, x: float, y: float, text: str, value: float, trace: Trace) -> None:
        """Write a number at (x, y). ``text`` is a format string for ``value``."""
        self._add("label", "label", trace, x=x, y=y, text=text, value=value)

    def legend(self, series: str, text: str, value: float, trace: Trace) -> None:
        """Append a number to a series' legend entry, unless it is not finite. ``text`` is its format string."""
        if np.isfinite(value):
            self._add("legend", series, trace, text=text, value=value)

    def legend_estimate(self, series: str, symbol: str, estimate: Estimate, trace: Trace) -> None:
        """Append an estimate and its interval to a series' legend entry, as in ", α = −0.48 [−0.52, −0.44]"."""
        self.legend(series, f", {symbol} = {{:.2f}}", estimate.value, trace)
        if np.isfinite(estimate).all():
            lower, upper = trace.bounds(CONFIDENCE)
            self.legend(series, " [{:.2f}", estimate.lo, lower)
            self.legend(series, ", {:.2f}]", estimate.hi, upper)
            self.figure.define("brackets", CONFIDENCE)

    def _fits(self, x: float | None, y: float | None) -> bool:
        """Say whether the axes can show a point. A coordinate that is None is not checked."""
        for value, is_log in ((x, self._layout.xlog), (y, self._layout.ylog)):
            if value is None:
                continue
            if not np.isfinite(value) or (is_log and value <= 0):
                return False
        return True

    def _marks(
        self, kind: str, series: str, x: Numbers, y: Numbers, traces: Traces, style: Style, width: Numbers | None = None
    ) -> None:
        self._layout.styles[series] = style
        for index, (x_value, y_value) in enumerate(zip(x, y, strict=True)):
            if self._fits(x_value, y_value):
                trace = traces if isinstance(traces, Trace) else traces[index]
                self._add(kind, series, trace, x=x_value, y=y_value, width=None if width is None else width[index])

    def _add(self, kind: str, series: str, trace: Trace, **values: Any) -> None:
        self.figure.add(trace, panel=self._layout.name, series=series, kind=kind, **values)
