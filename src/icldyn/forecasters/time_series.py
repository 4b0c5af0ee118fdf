"""Pretrained time-series models that predict quantiles: Chronos-Bolt, and Chronos-2 and later."""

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
from icldyn.forecasters.forecast import Forecast, ObservedCodes
from icldyn.forecasters.forecaster import Forecaster
from icldyn.forecasters.quantiles import from_quantiles
from icldyn.hardware import choose_device

BATCH_SIZE = 32  # pasts in one forward pass; each is padded to the longest


class Chronos(Forecaster):
    """A Chronos checkpoint in a local folder. It reads the centres of the cells, and runs in float32."""

    batch_tolerance = 2e-3  # a batch of another shape adds its floats in another order

    def __init__(self, folder: str, device: str = "auto") -> None:
        logging.disable_progress_bar()
        self.device = choose_device(device)
        self._pipeline: Any = BaseChronosPipeline.from_pretrained(folder, device_map=self.device, dtype=torch.float32)
        self.levels = np.array(self._pipeline.quantiles)
        # Some versions can share information among the series of a batch. Ours are all prefixes of one series, so a
        # shorter past would see its own future in a longer one.
        can_cross_learn = "cross_learning" in inspect.signature(self._pipeline.predict).parameters
        self._predict_options = {"cross_learning": False} if can_cross_learn else {}

    def quantiles(self, pasts: list[Floats], steps: int) -> Floats:
        """Predict the quantiles of the next ``steps`` states after each past: (pasts, steps, levels)."""
        tensors = [torch.tensor(past, dtype=torch.float32) for past in pasts]
        outputs = self._pipeline.predict(tensors, steps, **self._predict_options)
        quantiles = np.array([output.reshape(len(self.levels), steps).T.numpy() for output in outputs])
        is_finite = np.isfinite(quantiles).all(axis=(1, 2))
        if not is_finite.all():
            state = len(pasts[is_finite.argmin()])
            raise InputError(f"state {state}: the model's quantiles are not finite")
        return quantiles

    def each_state(self, observed: ObservedCodes, first: int = 0) -> Forecast:
        """Predict every state from ``first`` on. The extras hold the model's own quantiles, which leave out state 0."""
        pasts = [observed.before(state).centres for state in range(max(first, 1), len(observed))]
        batches = [pasts[start : start + BATCH_SIZE] for start in range(0, len(pasts), BATCH_SIZE)]
        quantiles = np.concatenate([self.quantiles(batch, steps=1)[:, 0] for batch in batches])
        weights = from_quantiles(self.levels, quantiles, grid_edges(observed.digits))
        if first == 0:
            weights = np.vstack([np.ones(observed.symbols), weights])
        return Forecast(weights, {"levels": self.levels, "quantiles": quantiles})

    def ahead(self, past: ObservedCodes, steps: int, paths: int, rng: Generator) -> Ahead:
        """Predict each of the next ``steps`` states directly, without sampling any paths."""
        (quantiles,) = self.quantiles([past.centres], steps)
        return Ahead(from_quantiles(self.levels, quantiles, grid_edges(past.digits)))
