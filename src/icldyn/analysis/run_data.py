"""One model's stored arrays for one series."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from icldyn.analysis.setups import Setup, labelled
from icldyn.arrays import Floats, Ints
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.prompts import named
from icldyn.dynamics.series import Origin, Series
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.records import ResultsFolder, hash_of
from icldyn.store.runs import Run

# The losses and moments that need states with an order. They mean nothing for a Markov chain's symbols.
ORDERED = ("squared_error", "absolute_error", "crps", "mean", "sigma", "kurtosis")


def losses_frame(arrays: dict[str, Any], chain: bool, loss: str) -> pd.DataFrame:
    """Make a frame of losses, with a row for each state, or for each variable of each state.

    Each array is (states,) or (states, variables). ``loss`` names the system's main loss, which is noted in the
    frame's ``attrs`` for ``icldyn.fit`` and ``icldyn.plot``.
    """
    columns = dict(zip(("state", "variable"), np.indices(arrays[loss].shape), strict=False))
    columns |= {name: arrays[name] for name in sorted(arrays)}
    frame = pd.DataFrame({name: array.ravel() for name, array in columns.items()})
    if chain:
        frame = frame.assign(**dict.fromkeys(ORDERED, float("nan")))
    frame.attrs = {"loss": loss, "chain": chain}
    return frame


class RunData:
    """A run's series, predictions and losses. Each file is read when it is first used.

    In every array, index t is state t, which has t states before it.
    """

    def __init__(self, run: Run, locate: Callable[[str], Path]) -> None:
        self._run = run
        self._locate = locate  # gives the file of a path in the results folder

    def __repr__(self) -> str:
        run = self._run
        return f"RunData({run.model!r}, {run.system_and_size!r}, seed={run.seed}, states={run.states})"

    @cached_property
    def series(self) -> Series:
        return read_series(self._locate(self._run.series))

    @property
    def codes(self) -> Ints:
        """Each state as the integer that the model read, (states,) or (states, variables)."""
        return self.series.codes

    @cached_property
    def pdfs(self) -> HierarchyPDF:
        return read_pdfs(self._locate(self._run.pdfs))

    @cached_property
    def truth(self) -> Floats:
        """Each state's true probabilities on the finest bins, to compare with ``pdfs.probabilities()``."""
        return self.series.truth

    @cached_property
    def stored_losses(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arrays and the metadata of the file of losses."""
        return hdf5.read(self._locate(self._run.losses), "losses")

    @cached_property
    def losses(self) -> pd.DataFrame:
        """A row per state, with every loss and the prediction's moments."""
        return losses_frame(self.stored_losses[0], bool(self._run.n_states), self._run.headline_loss)


class OpenedRun(RunData):
    """A run that ``open_results`` gives to a user.

    Its series, predictions and losses are labelled with their system, seed and setup, like those that ``simulate``,
    ``predict`` and ``score`` return. So they can be passed to the same functions.
    """

    def __init__(self, run: Run, locate: Callable[[str], Path], folder: ResultsFolder) -> None:
        super().__init__(run, locate)
        self._folder = folder

    @cached_property
    def series(self) -> Series:
        return replace(read_series(self._locate(self._run.series)), origin=self._origin)

    @cached_property
    def pdfs(self) -> HierarchyPDF:
        pdfs = read_pdfs(self._locate(self._run.pdfs))
        codes = self.codes
        series_read = self._folder.record(self._run.pdfs)["inputs"].get(self._run.series)
        if series_read and series_read["sha256"] != hash_of(self._folder.record(self._run.series)):
            codes = codes[:0]  # the series that the model read has been replaced; empty codes match no series
        return replace(pdfs, codes=codes, view=self._run.view, predictor=self._predictor)

    @cached_property
    def losses(self) -> pd.DataFrame:
        """A row per state, with every loss and the prediction's moments."""
        run = self._run
        arrays, metadata = self.stored_losses
        setup = Setup(
            digits=run.digits,
            past_scaling=run.scaling == "past",
            view=run.view,
            predictor=self._predictor,
            prompt_format=str(named(metadata.get("prompt_format") or "paper")),
            temperature=float(run.temperature or 1),
            temperature_form=self._folder.record(run.losses)["params"].get("temperature_form", "digits"),
            stale=bool(self._folder.staleness(run.losses)),
        )
        return labelled(losses_frame(arrays, bool(run.n_states), run.headline_loss), self._origin, setup)

    @property
    def _predictor(self) -> str:
        """The checkpoint's id, as ``load_model`` takes it. The authors' models have only a name."""
        return str(self._folder.record(self._run.pdfs)["facts"].get("model", self._run.model))

    @property
    def _origin(self) -> Origin:
        """The system, parameters and seed of the series. This is not ``Run.origin``, which names an authors' file."""
        run = self._run
        record = self._folder.find(run.series)
        params = record["params"] if record else {}
        parameters = dict(params.get("parameters", {}))
        parameters |= {name: params[name] for name in ("horizon", "points_per_period") if name in params}
        if "definition" in params:  # the hash of the file that defines a user's system
            return Origin.of_file(params["definition"], parameters, run.seed)
        return Origin(params.get("system", run.system_and_size), parameters, run.seed)
