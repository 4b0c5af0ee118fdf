"""Tables of traced numbers. A figure is a table whose rows are marks, and a layout that holds no data."""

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
    """Some entries of a stored array, as ``file#dataset[index]`` in NumPy's notation."""
    return f"{path}#{dataset}[{index}]"


@dataclass(frozen=True)
class Trace:
    """Where a number came from. ``parts`` holds, for each source, what that source gives by itself.

    The ends of an interval over the sources follow from the same parts. Other bounds need ``ends`` of their own.
    """

    reduction: str
    sources: Sequence[str] = ()
    parts: Iterable[float] = ()
    ends: Sequence["Trace"] = ()

    def about(self, quantity: str) -> "Trace":
        """The trace of a quantity derived from the same sources."""
        ends = [end.about(quantity) for end in self.ends]
        return Trace(f"{quantity}: {self.reduction}", self.sources, self.parts, ends)

    def bounds(self, interval: str) -> Sequence["Trace"]:
        """The traces of its lower and upper bound."""
        return self.ends or [self.about(f"{end} end of the {interval}") for end in ("lower", "upper")]


Traces = Trace | Sequence[Trace]
Numbers = Sequence[float] | np.ndarray


class Table:
    """Rows with named columns. ``value`` names the column that a row is chiefly about."""

    def __init__(self, columns: Sequence[str], value: str) -> None:
        self.columns, self.value = [*columns, *([] if "row" in columns else ["row"]), *TRACE_COLUMNS], value
        self.rows: list[dict[str, Any]] = []

    def add(self, trace: Trace, **values: Any) -> None:
        if unknown := values.keys() - set(self.columns):
            raise KeyError(f"no such columns: {sorted(unknown)}")
        parts = ";".join(cell(float(part)) or "nan" for part in trace.parts)
        plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()}
        traced = {"reduction": trace.reduction, "sources": ";".join(trace.sources), "parts": parts and f"[{parts}]"}
        self.rows.append({"row": len(self.rows), **plain, **traced})

    def frame(self) -> pd.DataFrame:
        """Of Python objects, so that a column of whole numbers with a blank in it stays whole."""
        return pd.DataFrame(self.rows, columns=self.columns, dtype=object)

    def text_frame(self) -> pd.DataFrame:
        return cells(self.frame())

    def csv(self) -> str:
        return frame_csv(self.text_frame())


class FrameTable(Table):
    """A table that is built whole, and whose rows are stored values. ``frame`` has the column ``sources``."""

    def __init__(self, frame: pd.DataFrame, value: str) -> None:
        super().__init__(list(frame.columns.drop("sources")), value)
        self._frame = frame.assign(row=range(len(frame)), reduction="as stored", parts="")[self.columns]

    def frame(self) -> pd.DataFrame:
        return self._frame


@dataclass(frozen=True)
class Style:
    """``colour`` is a name in ``palette``, a code such as #117733, or a number from 0 to 1 on its ordered scale."""

    colour: str | float = "model"
    dash: str = "-"
    weight: float = 1.0
    opacity: float = 1.0
    legend: bool | str = True  # or the entry's text, in place of the series' name


@dataclass
class Axes:
    """A panel's place and labels. Its name is its title, unless ``titled`` is off."""

    name: str
    xlabel: str
    ylabel: str
    row: int = 0
    column: int = 0
    span: int = 1
    xlog: bool = False
    ylog: bool = False
    ytop: float | None = None  # where a linear y axis ends, if marks above it would flatten the others
    titled: bool = True
    legend: str = "best"  # a matplotlib location, "below" the panel, "figure" for one shared legend, or "none"
    share: str = ""  # panels with the same word have the same y range, or the same colour scale if they are maps
    colourbar: str = ""
    colour_log: bool = False
    colour_root: bool = False  # colours go by the square root, which shows a density's tails
    colour_trim: float = 0  # the share of cells at each end that the colour scale leaves out
    downward: bool = False  # a map's rows run down the page, as a matrix's do
    integer_ticks: str = ""  # "x", "y" or "xy"
    xticks: Sequence[tuple[float, str]] = ()  # places and their names, instead of numbers
    categories: Sequence[str] = ()  # the names of y = 0, 1 and so on, from the top; marks are then about x
    styles: dict[str, Style] = field(default_factory=dict)


class Figure(Table):
    """``size`` is in inches."""

    def __init__(self, size: tuple[float, float] = (6.4, 4.4)) -> None:
        super().__init__(FIGURE_COLUMNS, "value")
        self.size = size
        self._axes: list[Axes] = []
        self._remarks: list[str] = []
        self._defined: set[str] = set()

    def panel(self, name: str, xlabel: str, ylabel: str, **options: Any) -> "Panel":
        self._axes.append(Axes(name, xlabel, ylabel, **options))
        return Panel(self, self._axes[-1])

    def note(self, text: str, value: float | None, trace: Trace) -> None:
        """A phrase in the line under the figure. ``text`` is a format string for ``value``.

        One that starts with a space or a comma goes on with the phrase before it.
        """
        self.add(trace, kind="note", text=text, value=value)

    def shows(self, **mark: str) -> bool:
        """Whether a row so far has these cells, such as ``kind="contour"``."""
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
        """Add to the caption what is not true of every run, if the figure ``shows`` the mark that it is about."""
        if sentence not in self._remarks and self.shows(**mark):
            self._remarks.append(sentence)

    def layout(self) -> dict[str, Any]:
        return {"size": self.size, "panels": [asdict(axes) for axes in self._axes], "remarks": self._remarks}


class Panel:
    """The only ways to put a mark on a figure. Each adds rows; what an axis cannot show is left out."""

    def __init__(self, figure: Figure, axes: Axes) -> None:
        self.figure, self._axes = figure, axes

    def line(self, series: str, x: Numbers, y: Numbers, traces: Traces, style: Style) -> None:
        self._marks("line", series, x, y, traces, style)

    def points(self, series: str, x: Numbers, y: Numbers, traces: Traces, style: Style) -> None:
        self._marks("points", series, x, y, traces, style)

    def bars(self, series: str, x: Numbers, y: Numbers, width: Numbers, traces: Traces, style: Style) -> None:
        self._marks("bars", series, x, y, traces, style, width)

    def band(
        self, series: str, x: Numbers, estimates: Sequence[Estimate], traces: Sequence[Trace], style: Style, name: str
    ) -> None:
        """A line through the estimates, in a band between their bounds. ``name`` says what the band is."""
        value, lo, hi = np.array(estimates, dtype=float).reshape(-1, 3).T
        self.line(series, x, value, traces, style)
        shown = np.array([self._fits(None, a) and self._fits(None, b) for a, b in zip(lo, hi, strict=True)], bool)
        if shown.any():
            self.figure.define("bands", name)
        bounds = [trace.bounds(name) for trace in traces]
        for end, (kind, edge) in enumerate({"band_lo": lo, "band_hi": hi}.items()):
            self._marks(kind, series, x, np.where(shown, edge, np.nan), [pair[end] for pair in bounds], style)

    def whiskers(self, series: str, category: int, estimate: Estimate, trace: Trace, style: Style) -> None:
        """In a panel of categories: a dot at an estimate, on a line through its interval."""
        self.points(series, [estimate.value], [category], trace, style)
        self.interval(f"{series}: interval", estimate, category, trace, style)

    def interval(self, series: str, estimate: Estimate, at: float, trace: Trace, style: Style) -> None:
        """Along the axis that the panel's numbers lie on."""
        ends = [estimate.lo, estimate.hi]
        x, y = (ends, [at, at]) if self._axes.categories else ([at, at], ends)
        if all(map(self._fits, x, y)):
            thin = Style(style.colour, weight=0.7, opacity=style.opacity, legend=False)
            self.line(series, x, y, trace.bounds(CONFIDENCE), thin)
            self.figure.define("lines through dots", CONFIDENCE)

    def rule(self, series: str, trace: Trace, style: Style, *, x: float | None = None, y: float | None = None) -> None:
        """A vertical line at ``x``, or a horizontal one at ``y``."""
        self._axes.styles[series] = style
        if self._fits(x, y):
            self._add("hline" if x is None else "vline", series, trace, x=x, y=y)

    def cell(self, x: float, y: float, value: float, trace: Trace) -> None:
        """One cell of the panel's heat map, by its centre."""
        self._add("cell", "map", trace, x=x, y=y, value=value)

    def contour(self, series: str, level: float, trace: Trace, style: Style) -> None:
        """A level line of the panel's heat map."""
        self._axes.styles[series] = style
        self._add("contour", series, trace, value=level)

    def label(self, x: float, y: float, text: str, value: float, trace: Trace) -> None:
        self._add("label", "label", trace, x=x, y=y, text=text, value=value)

    def legend(self, series: str, text: str, value: float, trace: Trace) -> None:
        """Append a number to a series' legend entry."""
        if np.isfinite(value):
            self._add("legend", series, trace, text=text, value=value)

    def legend_estimate(self, series: str, symbol: str, estimate: Estimate, trace: Trace) -> None:
        self.legend(series, f", {symbol} = {{:.2f}}", estimate.value, trace)
        if np.isfinite(estimate).all():
            lower, upper = trace.bounds(CONFIDENCE)
            self.legend(series, " [{:.2f}", estimate.lo, lower)
            self.legend(series, ", {:.2f}]", estimate.hi, upper)
            self.figure.define("brackets", CONFIDENCE)

    def _fits(self, x: float | None, y: float | None) -> bool:
        pairs = ((x, self._axes.xlog), (y, self._axes.ylog))
        return all(value is None or (np.isfinite(value) and (value > 0 or not log)) for value, log in pairs)

    def _marks(
        self, kind: str, series: str, x: Numbers, y: Numbers, traces: Traces, style: Style, width: Numbers | None = None
    ) -> None:
        self._axes.styles[series] = style
        for index, (across, up) in enumerate(zip(x, y, strict=True)):
            if self._fits(across, up):
                trace = traces if isinstance(traces, Trace) else traces[index]
                self._add(kind, series, trace, x=across, y=up, width=None if width is None else width[index])

    def _add(self, kind: str, series: str, trace: Trace, **values: Any) -> None:
        self.figure.add(trace, panel=self._axes.name, series=series, kind=kind, **values)
