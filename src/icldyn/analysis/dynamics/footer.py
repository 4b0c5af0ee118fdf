"""The part of a figure's footer that says how many series, states and digits are behind the figure.

The footer must fit on one line. So where the curves differ, it gives a range, and the caption names the exceptions.
"""

from collections import Counter, defaultdict
from collections.abc import Callable

from icldyn.analysis.dynamics.settings import model_label
from icldyn.analysis.table import Figure, Trace
from icldyn.store.runs import Run

MOST_EXCEPTIONS = 4  # a caption names at most this many curves that differ from the rest

# If a model gives more probability than this to tokens that are not digits, its losses come with a warning.
MUCH_OUTSIDE = 0.1

_SINGULAR = {"series": "series", "states": "state", "digits": "digit"}


def note_scale(figure: Figure, runs: list[Run], title: Callable[[str], str], files: list[str]) -> None:
    """Add the scale to the footer, as in "5 series · 300 to 1,000 states · 2 digits".

    ``title`` gives a system's title, and ``files`` are the sources that the counts are traced to.
    """
    counts: dict[str, dict[str, int]] = {unit: {} for unit in _SINGULAR}
    for curve, curve_runs in _runs_by_curve(runs, title).items():
        counts["series"][curve] = len({(run.seed, run.origin) for run in curve_runs})
        counts["states"][curve] = min(run.states for run in curve_runs)
        has_symbols = bool(curve_runs[0].n_states)
        if len({run.digits for run in curve_runs}) == 1 and not has_symbols:
            counts["digits"][curve] = curve_runs[0].digits
    for unit, count_by_curve in counts.items():
        if count_by_curve:
            _note_range(figure, unit, list(count_by_curve.values()), files)
            _remark_on_exceptions(figure, unit, count_by_curve)


def _runs_by_curve(runs: list[Run], title: Callable[[str], str]) -> dict[str, list[Run]]:
    """Group the runs by model and system, under the names that a caption gives those groups."""
    has_several_models = len({run.model for run in runs}) > 1
    groups = defaultdict(list)
    for run in runs:
        name = f"the chain of {run.n_states} symbols" if run.other_size else title(run.system)
        if has_several_models:
            name = f"{model_label(run.model)} on {name}"
        groups[name].append(run)
    return groups


def _note_range(figure: Figure, unit: str, counts: list[int], files: list[str]) -> None:
    least, most = min(counts), max(counts)
    if least == most:
        noun = _SINGULAR[unit] if least == 1 else unit
        figure.note(f"{{:,.0f}} {noun}", least, Trace(f"the number of {unit} behind each curve", files))
    else:
        figure.note("{:,.0f}", least, Trace(f"the smallest number of {unit} behind a curve", files))
        figure.note(f" to {{:,.0f}} {unit}", most, Trace(f"the largest number of {unit} behind a curve", files))


def _remark_on_exceptions(figure: Figure, unit: str, count_by_curve: dict[str, int]) -> None:
    """Name in the caption the few curves whose count is not the usual one."""
    usual, _ = Counter(count_by_curve.values()).most_common(1)[0]
    exceptions = [f"{count:,} for {curve}" for curve, count in count_by_curve.items() if count != usual]
    if 0 < len(exceptions) <= MOST_EXCEPTIONS:
        figure.remark(f"The number of {unit} is {', '.join(exceptions)}, and otherwise {usual:,}.")
