"""One model's stored arrays for one series."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import on_grid
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.serialisation import grid_edges
from icldyn.dynamics.series import Series
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.runs import Run

# A chain's symbols have no order, so these mean nothing for it.
ORDERED = ("squared_error", "absolute_error", "crps", "mean", "sigma", "kurtosis")


class RunData:
    """Each file is read on first use. Index t is state t, which has t states before it."""

    def __init__(self, run: Run, locate: Callable[[str], Path]) -> None:
        self._run, self._locate = run, locate

    def __repr__(self) -> str:
        run = self._run
        return f"RunData({run.model!r}, {run.system_and_size!r}, seed={run.seed}, states={run.states})"

    @cached_property
    def series(self) -> Series:
        return read_series(self._locate(self._run.series))

    @property
    def codes(self) -> Ints:
        """(states,): each state as the model read it."""
        return self.series.codes

    @cached_property
    def pdfs(self) -> HierarchyPDF:
        return read_pdfs(self._locate(self._run.pdfs))

    @cached_property
    def truth(self) -> Floats:
        """(states, 10**digits): the true law on the finest bins, as ``pdfs.probabilities()`` is the model's."""
        return on_grid(self.series.truth, grid_edges(self.series.digits))

    @cached_property
    def stored_losses(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arrays, and the metadata."""
        return hdf5.read(self._locate(self._run.losses), "losses")

    @cached_property
    def losses(self) -> pd.DataFrame:
        """A row per state, with every loss and the prediction's moments."""
        frame = pd.DataFrame({"state": range(self._run.states), **self.stored_losses[0]})
        return frame.assign(**dict.fromkeys(ORDERED if self._run.n_states else (), float("nan")))
