"""The stored results that a figure or table of a user's series may read."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from icldyn.analysis.table import Figure, Trace, source
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.prompts import named
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.stretches import read_stretches
from icldyn.store.runs import UserSeriesRun

ALONE = "A forecaster that is marked “alone” reads only the column that it predicts."


class Predictor(NamedTuple):
    label: str
    colour: str
    alone: bool = False  # the series has several columns, and this predictor reads each column by itself


class UserSeriesEvidence:
    """One model's results on one data file, with those of the forecasters.

    It covers all the columns that were read from the file. ``columns`` gives the evidence of each column by itself.

    Args:
        outdir: the results folder.
        forecasts: the fields of a ``UserSeriesRun``.
        looks: each forecaster's label and colour, and then "joint" if it reads several columns together.
    """

    def __init__(self, outdir: Path, forecasts: dict[str, Any], looks: dict[str, list[str]] | None = None) -> None:
        self._outdir = outdir
        self.files = UserSeriesRun(**forecasts)
        self.observations, self._origin = hdf5.read(outdir / self.files.observations, "observations")
        self.values = self.observations["values"]  # (states,) or (states, columns), in the user's units
        self.column = self._origin["column"]  # the column's name, or a list of the names of several
        self.index = 0  # of the column
        # A long series is cut into stretches, each of which is one prompt with its own scale.
        self.stretches = read_stretches(outdir / self.files.stretches)

        # Each array of scores has a name such as "model/crps", and the shape of ``values``. The main file has
        # the model's and the baselines' scores. Each forecaster that the user adds has a file of its own.
        self.scores, self._scoring = hdf5.read(outdir / self.files.scores, "scores")
        self.window = self._scoring["window"]  # the number of leading states, which are not predicted
        scored = [name.partition("/")[0] for name in self.scores if name.endswith("/crps")]
        for path in self.files.forecaster_scores.values():
            self.scores |= hdf5.read(outdir / path, "scores")[0]

        self.predictors = {"model": Predictor("language model", "model")}  # by name, with the model first
        for name in (*scored, *self.files.forecaster_scores):
            if name != "model":
                label, colour, *traits = (looks or {}).get(name, [name, name])
                self.predictors[name] = Predictor(label, colour, alone=self.has_several and "joint" not in traits)

    @property
    def has_several(self) -> bool:
        """Whether several columns of the file were read."""
        return self.files.variables > 1

    @cached_property
    def pdfs(self) -> HierarchyPDF:
        """The model's distribution of each predicted state of this column."""
        return read_pdfs(self._outdir / self.files.pdfs).variable(self.index)

    def columns(self) -> list["UserSeriesEvidence"]:
        """Split the evidence by column."""
        if not self.has_several:
            return [self]
        parts = []
        for index, name in enumerate(self.column):
            part = copy(self)
            part.index = index
            part.column = name
            part.values = self.values[:, index]
            part.scores = {dataset: array[:, index] for dataset, array in self.scores.items()}
            part.stretches = [replace(stretch, scale=stretch.scale.variable(index)) for stretch in self.stretches]
            parts.append(part)
        return parts

    def title(self, text: str) -> str:
        """Give a panel's title, which names this column if there are several."""
        return f"{text} ({self.column})" if self.has_several else text

    def label(self, name: str) -> str:
        """Give a predictor's name in a legend or a title."""
        predictor = self.predictors[name]
        return f"{predictor.label}, alone" if predictor.alone else predictor.label

    def _in_this_column(self, states: object) -> str:
        return f"{states},{self.index}" if self.has_several else str(states)

    def value_source(self, state: int) -> str:
        """Name an observed value, for a trace."""
        return source(self.files.observations, "values", self._in_this_column(state))

    def source(self, dataset: str, states: object | None = None) -> str:
        """Name some entries of an array of scores, for a trace. By default they are all the predicted states."""
        predictor = dataset.removeprefix("ahead/").partition("/")[0]
        path = self.files.forecaster_scores.get(predictor, self.files.scores)
        return source(path, dataset, self._in_this_column(f"{self.window}:" if states is None else states))

    def annotate(self, figure: Figure) -> Figure:
        """Name the model, the file and the scale in a figure's footer."""
        about = f"{self.files.model} (format {named(self._scoring['prompt_format'])}) on {self._origin['file']}"
        figure.note(about, None, Trace("the names of the model and the file"))
        scored = int(np.isfinite(self.scores["model/crps"]).sum())
        sources = [part.source("model/crps") for part in self.columns()]
        figure.note("{:g} values scored", scored, Trace("the number of values that have a score", sources))
        figure.note("{:g}-digit bins", self.pdfs.digits, Trace("the number of digits", [source(self.files.pdfs, "*")]))
        figure.note("temperature {:g}", self.files.temperature, Trace("the temperature", [self.source("*")]))
        return figure
