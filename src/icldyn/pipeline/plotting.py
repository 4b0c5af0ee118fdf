"""``icldyn.plot``."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from icldyn.analysis.dynamics.curves import fitted, loss_panel, mean_curve
from icldyn.analysis.table import Figure, Style
from icldyn.errors import InputError
from icldyn.figures.draw import draw_panel
from icldyn.figures.palette import MODELS
from icldyn.pipeline.fitting import chosen_loss, curves_of
from icldyn.pipeline.pooling import Losses, frames_in
from icldyn.store.formats.tables import from_csv
from icldyn.store.naming import unquoted


def plot(losses: Mapping[str, Losses], ax: Axes | None = None, loss: str | None = None) -> Axes:
    """Mean loss against context, in log-spaced bins on log-log axes, with each line's exponent in the legend.

    From three seeds on, a band shows the 95% interval. Matplotlib's present settings apply.

    Args:
        losses: for each line's name, a frame from ``score`` for each seed, as ``fit`` takes them.
        ax: where to draw, beside what is there. By default a new figure of pyplot's.
        loss: a column. By default the system's own.

    >>> chains = [icldyn.simulate("markov", seed) for seed in range(3)]
    >>> ax = icldyn.plot({"bigram": [icldyn.score(icldyn.predict("bigram", chain), chain) for chain in chains]})
    >>> ax.get_ylabel()
    'Bhattacharyya distance'
    """
    if not isinstance(losses, Mapping) or not losses:
        raise InputError("losses must give each line a name, as {'mine': [frame, ...]}")
    if not isinstance(ax, Axes | None):
        raise InputError(f"ax must be one Matplotlib Axes, not a {type(ax).__name__}")
    lines = {str(name): frames_in(frames) for name, frames in losses.items()}
    loss = chosen_loss([frame for frames in lines.values() for frame in frames], loss)
    figure = Figure()
    panel = loss_panel(figure, "loss", loss, titled=False)
    legend = ax and ax.get_legend()
    earlier = list(zip(legend.legend_handles, legend.get_texts(), strict=True)) if legend else []
    count = len(earlier) + len(lines)
    for index, (name, frames) in enumerate(lines.items(), len(earlier)):
        colour = f"model:{index}" if count <= len(MODELS) else index / (count - 1)
        curves = curves_of(frames, loss)
        mean_curve(panel, name, curves, Style(colour))
        fitted(panel, name, curves, None)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    rows = [unquoted(row) for row in from_csv(figure.csv()) if row["panel"]]
    draw_panel(ax, figure.layout()["panels"][0], rows, {text.get_text(): handle for handle, text in earlier})
    return ax
