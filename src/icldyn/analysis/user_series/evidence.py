"""What a figure or table of a user's series may read."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.analysis.table import Figure, Trace, source
from icldyn.dynamics.pdfs import HierarchyPDF
from icldyn.dynamics.prompts import named
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.stretches import read_stretches
from icldyn.store.runs import UserSeriesRun


class UserSeriesEvidence:
    """Of all its columns. ``columns`` gives each as a series by itself."""

    def __init__(self, outdir: Path, forecasts: dict[str, Any], looks: dict[str, list[str]] | None = None) -> None:
        self._outdir, self.files = outdir, UserSeriesRun(**forecasts)
        self.observations, self._origin = hdf5.read(outdir / self.files.observations, "observations")
        self.scores, self._scoring = hdf5.read(outdir / self.files.scores, "scores")
        self.values, self.column, self.window = (
            self.observations["values"],
            self._origin["column"],
            self._scoring["window"],
        )
        usual = dict.fromkeys(name.partition("/")[0] for name in self.scores if name.endswith("/crps"))
        names = [*(name for name in usual if name != "model"), *self.files.forecaster_scores]
        # Each one's label and colour, the language model's first.
        self.predictors = {"model": ["language model", "model"]} | {
            name: (looks or {}).get(name, [name, name])[:2] for name in names
        }
        self.alone = {name for name in names if self.files.variables > 1 and "joint" not in (looks or {})[name][2:]}
        self.index = 0  # of the column
        for path in self.files.forecaster_scores.values():
            self.scores |= hdf5.read(outdir / path, "scores")[0]
        self.stretches = read_stretches(outdir / self.files.stretches)

    @cached_property
    def pdfs(self) -> HierarchyPDF:
        return read_pdfs(self._outdir / self.files.pdfs).variable(self.index)

    def columns(self) -> list["UserSeriesEvidence"]:
        if self.files.variables == 1:
            return [self]
        parts = [copy(self) for _ in self.column]
        for index, part in enumerate(parts):
            part.index, part.column, part.values = index, self.column[index], self.values[:, index]
            part.scores = {name: array[:, index] for name, array in self.scores.items()}
            part.stretches = [replace(stretch, scale=stretch.scale.variable(index)) for stretch in self.stretches]
        return parts

    def title(self, text: str) -> str:
        """Of a panel. With several columns it names this one."""
        return f"{text} ({self.column})" if self.files.variables > 1 else text

    def label(self, predictor: str) -> str:
        return self.predictors[predictor][0] + ", alone" * (predictor in self.alone)

    def _at(self, index: object) -> str:
        return f"{index},{self.index}" if self.files.variables > 1 else str(index)

    def value_source(self, state: int) -> str:
        return source(self.files.observations, "values", self._at(state))

    def source(self, dataset: str, index: object | None = None) -> str:
        """Of a score: at some states, or at all that were predicted."""
        path = self.files.forecaster_scores.get(dataset.removeprefix("ahead/").partition("/")[0], self.files.scores)
        return source(path, dataset, self._at(f"{self.window}:" if index is None else index))

    def annotate(self, figure: Figure) -> Figure:
        """Name the file, the model and the scale behind a figure."""
        about = f"{self.files.model} (format {named(self._scoring['prompt_format'])}) on {self._origin['file']}"
        figure.note(about, None, Trace("the model and the file, by name"))
        scored, counted = (
            int(np.isfinite(self.scores["model/crps"]).sum()),
            "values" if self.values.ndim > 1 else "states",
        )
        sources = [part.source("model/crps") for part in self.columns()]
        figure.note(f"{{:g}} {counted} scored", scored, Trace("the number of scores", sources))
        figure.note("{:g}-digit bins", self.pdfs.digits, Trace("the number of digits", [source(self.files.pdfs, "*")]))
        figure.note("T = {:g}", self.files.temperature, Trace("the temperature", [self.source("*")]))
        return figure
