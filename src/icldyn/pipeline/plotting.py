"""``icldyn.plot``, which draws the loss against the length of the context."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from icldyn.analysis.dynamics.curves import add_exponent, loss_panel, mean_curve
from icldyn.analysis.table import Figure, Style
from icldyn.errors import InputError
from icldyn.figures.draw import draw_panel
from icldyn.figures.palette import MODELS
from icldyn.pipeline.fitting import choose_loss, loss_curves
from icldyn.pipeline.pooling import Losses, frames_by_seed
from icldyn.store.formats.tables import from_csv
from icldyn.store.naming import unquoted


def plot(losses: Mapping[str, Losses], ax: Axes | None = None, loss: str | None = None) -> Axes:
    """Plot the mean loss against the length of the context, on log-log axes, with a line for each entry of ``losses``.

    The loss is averaged over seeds, and over log-spaced bins of context. The legend gives each line's fitted exponent.
    A line with three or more seeds has a band for its 95% confidence interval. Matplotlib's current settings apply.

    Args:
        losses: a mapping from each line's name to its losses. These are a frame from ``score`` for each seed, in a list
            or concatenated, as ``fit`` takes them.
        ax: the axes to draw on. What they already show is kept. By default a new pyplot figure is made.
        loss: the name of the column to plot. By default it is ``bhattacharyya``, or ``absolute_error`` for a system
            with no noise.

    Returns:
        The axes. To write a file, call ``savefig`` on their ``figure``.

    Raises:
        InputError: if the frames of one line are not replicates of one experiment.

    >>> chains = [icldyn.simulate("markov", seed) for seed in range(3)]
    >>> ax = icldyn.plot({"bigram": [icldyn.score(icldyn.predict("bigram", chain), chain) for chain in chains]})
    >>> ax.get_ylabel()
    'Loss (Bhattacharyya distance)'
    """
    if not isinstance(losses, Mapping) or not losses:
        raise InputError("losses must give each line a name, as {'mine': [frame, ...]}")
    if not isinstance(ax, Axes | None):
        raise InputError(f"ax must be one Matplotlib Axes, not a {type(ax).__name__}")
    lines = {str(name): frames_by_seed(frames) for name, frames in losses.items()}
    loss = choose_loss([frame for frames in lines.values() for frame in frames], loss)

    # The lines go into a figure's table, and are drawn from that, as in the workflow.
    figure = Figure()
    panel = loss_panel(figure, "loss", loss, titled=False)
    earlier_entries = _legend_entries(ax)
    line_count = len(earlier_entries) + len(lines)
    for index, (name, frames) in enumerate(lines.items(), start=len(earlier_entries)):
        curves = loss_curves(frames, loss)
        mean_curve(panel, name, curves, Style(_colour(index, line_count)))
        add_exponent(panel, name, curves, None)

    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    rows = [unquoted(row) for row in from_csv(figure.csv()) if row["panel"]]
    draw_panel(ax, figure.layout()["panels"][0], rows, dict(earlier_entries))
    return ax


def _legend_entries(ax: Axes | None) -> list[tuple[str, Any]]:
    """List the label and handle of each entry that the axes' legend already has."""
    legend = None if ax is None else ax.get_legend()
    if legend is None:
        return []
    labels = [text.get_text() for text in legend.get_texts()]
    return list(zip(labels, legend.legend_handles, strict=True))


def _colour(index: int, line_count: int) -> str | float:
    """Choose one of the palette's colours for models or, if those are too few, a position along a colour map."""
    return f"model:{index}" if line_count <= len(MODELS) else index / (line_count - 1)
