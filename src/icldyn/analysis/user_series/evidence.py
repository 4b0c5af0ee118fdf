"""What a figure or table of a user's series may read."""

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
            name: (looks or {}).get(name, [name, name]) for name in names
        }
        for path in self.files.forecaster_scores.values():
            self.scores |= hdf5.read(outdir / path, "scores")[0]
        self.stretches = read_stretches(outdir / self.files.stretches)

    @cached_property
    def pdfs(self) -> HierarchyPDF:
        return read_pdfs(self._outdir / self.files.pdfs)

    def source(self, dataset: str, index: object | None = None) -> str:
        """Of a score: at some states, or at all that were predicted."""
        path = self.files.forecaster_scores.get(dataset.removeprefix("ahead/").partition("/")[0], self.files.scores)
        return source(path, dataset, f"{self.window}:" if index is None else index)

    def annotate(self, figure: Figure) -> Figure:
        """Name the file, the model and the scale behind a figure."""
        about = f"{self.files.model} (format {named(self._scoring['prompt_format'])}) on {self._origin['file']}"
        figure.note(about, None, Trace("the model and the file, by name"))
        scored = int(np.isfinite(self.scores["model/crps"]).sum())
        figure.note("{:g} states scored", scored, Trace("the number of scores", [self.source("model/crps")]))
        figure.note("{:g}-digit bins", self.pdfs.digits, Trace("the number of digits", [source(self.files.pdfs, "*")]))
        figure.note("T = {:g}", self.files.temperature, Trace("the temperature", [self.source("*")]))
        return figure
