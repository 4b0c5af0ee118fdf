"""The neural AR1 as the first paper's code trains it, which is not how its text describes it.

It is one network, trained further after each new state, on unrounded values in the system's own units. Each round
starts a new Adam and keeps its last weights, not its best. A series takes some 100,000 small steps, which are several
times faster written out in NumPy than through torch.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.series import Series
from icldyn.forecasters.forecast import VAGUE, Forecast, Observed
from icldyn.forecasters.forecaster import Baseline

WIDTHS = (1, 64, 32, 16, 2)
LEAK = np.float32(0.01)
LEARNING_RATE, MOST_STEPS, PATIENCE = 1e-3, 1000, 30
BETAS, EPSILON = (0.9, 0.999), 1e-8  # torch's defaults


class Network:
    """From a value to the mean and log σ of the next. Each of ``layers`` is (outputs, inputs + 1), with the bias last.

    They are views of ``weights``, which start as torch's do.
    """

    def __init__(self, seed: int | list[int], dtype: type = np.float32) -> None:
        rng = np.random.default_rng(seed)
        drawn = [rng.uniform(-1, 1, (outputs, inputs + 1)) / inputs**0.5 for inputs, outputs in pairwise(WIDTHS)]
        self.weights: Floats = np.concatenate([layer.ravel() for layer in drawn]).astype(dtype)
        parts = np.split(self.weights, np.cumsum([layer.size for layer in drawn[:-1]]))
        self.layers = [part.reshape(layer.shape) for part, layer in zip(parts, drawn, strict=True)]

    def _blank(self, values: Floats) -> list[Floats]:
        """Room for each layer's input, (inputs + 1, values), whose last row stays 1 for the bias."""
        inputs = [np.ones((layer.shape[1], len(values)), self.weights.dtype) for layer in self.layers]
        inputs[0][0] = values
        return inputs

    def _forward(self, inputs: list[Floats]) -> tuple[Floats, list[Floats]]:
        """Fill ``inputs``. Returns the outputs, (2, values), and the slope of each hidden unit."""
        slopes = []
        for layer, below, above in zip(self.layers, inputs, inputs[1:], strict=False):
            hidden = np.matmul(layer, below, out=above[:-1])
            slope = (hidden > 0).astype(hidden.dtype)
            hidden *= np.maximum(slope, LEAK, out=slope)
            slopes.append(slope)
        return self.layers[-1] @ inputs[-1], slopes

    def predict(self, value: float) -> Floats:
        return self._forward(self._blank(np.array([value])))[0][:, 0].astype(float)

    def _loss_and_gradient(self, inputs: list[Floats], targets: Floats) -> tuple[float, Floats]:
        """Of the mean Gaussian NLL."""
        (mean, log_sigma), slopes = self._forward(inputs)
        precision = np.exp(-log_sigma)
        z = (targets - mean) * precision
        error = np.stack([-z * precision, 1 - z * z]) / len(z)
        gradients = [error @ inputs[-1].T]
        for above, slope, below in zip(self.layers[:0:-1], slopes[::-1], inputs[-2::-1], strict=True):
            error = above[:, :-1].T @ error
            error *= slope
            gradients.append(error @ below.T)
        return float(np.mean(log_sigma + z * z / 2)), np.concatenate([part.ravel() for part in gradients[::-1]])

    def train_further(self, past: Floats, most_steps: int = MOST_STEPS) -> int:
        """Full-batch Adam on the pairs in ``past``, until their loss stops improving. Returns the steps taken."""
        inputs, targets = self._blank(past[:-1]), past[1:].astype(self.weights.dtype)
        first, second, best, best_step = np.zeros_like(self.weights), np.zeros_like(self.weights), np.inf, 0
        for step in range(1, most_steps + 1):
            loss, gradient = self._loss_and_gradient(inputs, targets)
            first += (1 - BETAS[0]) * (gradient - first)
            second += (1 - BETAS[1]) * (gradient * gradient - second)
            spread = np.sqrt(second / (1 - BETAS[1] ** step)) + EPSILON
            self.weights -= LEARNING_RATE / (1 - BETAS[0] ** step) * first / spread
            if loss < best:
                best, best_step = loss, step
            elif step - best_step == PATIENCE:
                break
        return step


@dataclass
class AuthorsNetwork(Baseline):
    name, label, colour = "authors_network", "the authors' neural AR1", "#D55E00"
    runs_on, privileged, looks_ahead = (), True, False

    series: Series
    seed: int
    starts: int = 1

    def each_state(self, observed: Observed, first: int = 0) -> Forecast:
        """That of the first random start. The extras hold every start's, and the number of steps in each round."""
        states, values, scale = len(observed), self.series.values, self.series.scale
        mean, sigma, steps = (np.full((self.starts, states), blank) for blank in (*VAGUE, 0))
        for start in range(self.starts):
            network = Network([self.seed, start] if start else self.seed)
            for state in range(2, states):
                steps[start, state] = network.train_further(values[:state])
                centre, log_sigma = network.predict(values[state - 1])
                mean[start, state], sigma[start, state] = scale.apply(centre), np.exp(log_sigma) * scale.slope
                if self.progress:
                    self.progress((start * states + state + 1) // self.starts)
        extras = {"steps": steps[0], "starts/mean": mean[:, first:], "starts/sigma": sigma[:, first:]}
        return Forecast(Gaussian(mean[0, first:], sigma[0, first:]), extras)
