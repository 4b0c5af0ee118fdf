"""Pretrained time-series models that give quantiles: Chronos-Bolt, and Chronos-2 and later."""

import inspect
from typing import Any

import numpy as np
import torch
from chronos import BaseChronosPipeline
from numpy.random import Generator
from transformers.utils import logging

from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.serialisation import grid_edges
from icldyn.errors import InputError
from icldyn.forecasters.forecast import Forecast, Observed
from icldyn.forecasters.forecaster import Forecaster
from icldyn.forecasters.quantiles import from_quantiles
from icldyn.hardware import choose_device

PASTS_PER_PASS = 32  # each is padded to the longest, and none sees another


class Chronos(Forecaster):
    rounding = 2e-3  # in float32, a batch of another shape sums in another order

    def __init__(self, folder: str, device: str = "auto") -> None:
        logging.disable_progress_bar()
        self.device = choose_device(device)
        self._pipeline: Any = BaseChronosPipeline.from_pretrained(folder, device_map=self.device, dtype=torch.float32)
        self.levels = np.array(self._pipeline.quantiles)
        # Or the pasts in one pass, which are prefixes of one series, would see each other's future.
        joins = "cross_learning" in inspect.signature(self._pipeline.predict).parameters
        self._apart = {"cross_learning": False} if joins else {}

    def quantiles(self, pasts: list[Floats], steps: int) -> Floats:
        """(pasts, steps, levels)."""
        tensors = [torch.tensor(past, dtype=torch.float32) for past in pasts]
        found = self._pipeline.predict(tensors, steps, **self._apart)
        quantiles = np.array([each.reshape(len(self.levels), steps).T.numpy() for each in found])
        if not (finite := np.isfinite(quantiles).all(axis=(1, 2))).all():
            raise InputError(f"state {len(pasts[finite.argmin()])}: its quantiles are not finite")
        return quantiles

    def each_state(self, observed: Observed, first: int = 0) -> Forecast:
        """The extras hold the model's own quantiles, from state 1 or ``first`` on."""
        pasts = [observed.before(state).centres for state in range(max(first, 1), len(observed))]
        passes = (pasts[start : start + PASTS_PER_PASS] for start in range(0, len(pasts), PASTS_PER_PASS))
        quantiles = np.concatenate([self.quantiles(batch, 1)[:, 0] for batch in passes])
        weights = from_quantiles(self.levels, quantiles, grid_edges(observed.digits))
        weights = np.vstack([np.ones((int(first == 0), observed.symbols)), weights])
        return Forecast(weights, {"levels": self.levels, "quantiles": quantiles})

    def ahead(self, past: Observed, steps: int, paths: int, rng: Generator) -> Ahead:
        """It predicts each step directly, and draws no paths."""
        return Ahead(from_quantiles(self.levels, self.quantiles([past.centres], steps)[0], grid_edges(past.digits)))
