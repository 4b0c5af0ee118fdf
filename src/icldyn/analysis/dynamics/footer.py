"""The line under a figure of the first study: how many seeds, states and digits are behind it."""

from collections import Counter, defaultdict
from collections.abc import Callable

from icldyn.analysis.table import Figure, Trace
from icldyn.store.runs import Run

MOST_EXCEPTIONS = 4

# With more of its probability than this on other tokens than digits, a model's losses come with a warning.
MUCH_OUTSIDE = 0.1


def note_scale(figure: Figure, runs: list[Run], title: Callable[[str], str], files: list[str]) -> None:
    several = len({run.model for run in runs}) > 1
    curves: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        name = f"{run.n_states} symbols" if run.other_size else title(run.system)
        curves[f"{run.model} on {name}" if several else name].append(run)
    counts = {
        "seed": {name: len({(run.seed, run.origin) for run in group}) for name, group in curves.items()},
        "state": {name: min(run.states for run in group) for name, group in curves.items()},
        "digit": {
            name: group[0].digits
            for name, group in curves.items()
            if len({run.digits for run in group}) == 1 and not group[0].n_states
        },
    }
    for unit, by_curve in counts.items():
        _note(figure, unit, by_curve, files, 0 if several else MOST_EXCEPTIONS)


def _note(figure: Figure, unit: str, counts: dict[str, int], files: list[str], most_exceptions: int) -> None:
    """The usual count and its exceptions, or the range if there are many."""
    if not counts:
        return
    ((usual, _),), trace = Counter(counts.values()).most_common(1), Trace(f"a number of {unit}s", files)
    others = {name: count for name, count in counts.items() if count != usual}
    if len(others) > most_exceptions:
        figure.note("{:,.0f}", min(counts.values()), trace)
        figure.note(f" to {{:,.0f}} {unit}s", max(counts.values()), trace)
        return
    figure.note(f"{{:,.0f}} {unit}{'s' * (usual > 1)}", usual, trace)
    for index, (name, count) in enumerate(others.items()):
        before, after = ", " if index else " (", ")" * (index == len(others) - 1)
        figure.note(f"{before}{name.replace('{', '{{').replace('}', '}}')}: {{:,.0f}}{after}", count, trace)
