"""The neural AR1 as the first paper's code trains it, which is not how the paper's text describes it.

There is one network for the whole series. After each new state it gets another *round* of training, on the unrounded
values in the system's own units. Each round starts a new Adam optimiser, and keeps its last weights, not its best.

A series takes some 100,000 small steps, which are several times faster written out in NumPy than through torch.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.series import Series
from icldyn.forecasters.forecast import VAGUE, Forecast, ObservedCodes
from icldyn.forecasters.forecaster import Baseline

WIDTHS = (1, 64, 32, 16, 2)  # from the value, through three hidden layers, to the mean and log σ
LEAK = np.float32(0.01)  # the slope of the leaky ReLU below 0
LEARNING_RATE = 1e-3
MOST_STEPS = 1000  # in one round
PATIENCE = 30  # a round ends this many steps after its lowest loss
# Adam's constants are torch's defaults.
BETA_1 = 0.9
BETA_2 = 0.999
EPSILON = 1e-8


class Network:
    """A multilayer perceptron from a value to the mean and log σ of the next value.

    Attributes:
        weights: all the parameters, as one vector. They start with the distribution that torch gives a linear layer.
        layers: views of ``weights``. Each is (outputs, inputs + 1), with the biases in its last column.
    """

    def __init__(self, seed: int | list[int], dtype: type = np.float32) -> None:
        rng = np.random.default_rng(seed)
        initial = [rng.uniform(-1, 1, (outputs, inputs + 1)) / inputs**0.5 for inputs, outputs in pairwise(WIDTHS)]
        self.weights: Floats = np.concatenate([layer.ravel() for layer in initial]).astype(dtype)
        views = np.split(self.weights, np.cumsum([layer.size for layer in initial[:-1]]))
        self.layers = [view.reshape(layer.shape) for view, layer in zip(views, initial, strict=True)]

    def _allocate_inputs(self, values: Floats) -> list[Floats]:
        """Make a buffer for each layer's input, (inputs + 1, len(values)), and put ``values`` in the first buffer.

        A buffer's last row stays 1, and multiplies the biases.
        """
        inputs = [np.ones((layer.shape[1], len(values)), self.weights.dtype) for layer in self.layers]
        inputs[0][0] = values
        return inputs

    def _forward(self, inputs: list[Floats]) -> tuple[Floats, list[Floats]]:
        """Run the network, and write each hidden layer's activations into the next buffer of ``inputs``.

        Give the outputs, (2, values), and the slope of the activation function at each unit of each hidden layer.
        """
        slopes = []
        for layer, layer_input, next_input in zip(self.layers, inputs, inputs[1:], strict=False):
            hidden = np.matmul(layer, layer_input, out=next_input[:-1])
            slope = (hidden > 0).astype(hidden.dtype)
            np.maximum(slope, LEAK, out=slope)  # 1 above 0, and LEAK below
            hidden *= slope
            slopes.append(slope)
        return self.layers[-1] @ inputs[-1], slopes

    def predict(self, value: float) -> Floats:
        """Give the mean and log σ of the value after this one."""
        outputs, _ = self._forward(self._allocate_inputs(np.array([value])))
        return outputs[:, 0].astype(float)

    def _loss_and_gradient(self, inputs: list[Floats], targets: Floats) -> tuple[float, Floats]:
        """Give the targets' mean Gaussian negative log-likelihood, and its gradient in the shape of ``weights``."""
        (mean, log_sigma), slopes = self._forward(inputs)
        inverse_sigma = np.exp(-log_sigma)
        z = (targets - mean) * inverse_sigma
        loss = float(np.mean(log_sigma + z * z / 2))

        # Backpropagation. ``delta`` is the gradient with respect to a layer's outputs, before its activation function.
        delta = np.stack([-z * inverse_sigma, 1 - z * z]) / len(z)
        gradients = [delta @ inputs[-1].T]
        for layer in reversed(range(len(slopes))):
            delta = self.layers[layer + 1][:, :-1].T @ delta
            delta *= slopes[layer]
            gradients.append(delta @ inputs[layer].T)
        return loss, np.concatenate([gradient.ravel() for gradient in reversed(gradients)])

    def train_further(self, past: Floats, most_steps: int = MOST_STEPS) -> int:
        """Train for one round, by full-batch Adam on the consecutive pairs in ``past``. Give the number of steps."""
        inputs = self._allocate_inputs(past[:-1])
        targets = past[1:].astype(self.weights.dtype)
        first_moment = np.zeros_like(self.weights)
        second_moment = np.zeros_like(self.weights)
        best_loss = np.inf
        best_step = 0
        for step in range(1, most_steps + 1):
            loss, gradient = self._loss_and_gradient(inputs, targets)
            first_moment += (1 - BETA_1) * (gradient - first_moment)
            second_moment += (1 - BETA_2) * (gradient * gradient - second_moment)
            denominator = np.sqrt(second_moment / (1 - BETA_2**step)) + EPSILON
            self.weights -= LEARNING_RATE / (1 - BETA_1**step) * first_moment / denominator
            if loss < best_loss:
                best_loss = loss
                best_step = step
            elif step - best_step == PATIENCE:
                break
        return step


@dataclass
class AuthorsNetwork(Baseline):
    """The authors' neural AR1, trained from each of several random ``starts``. It reads the unrounded values."""

    name = "authors_network"
    label = "the authors' neural AR1"
    colour = "#D55E00"
    runs_on = ()
    privileged = True
    looks_ahead = False

    series: Series
    seed: int
    starts: int = 1

    def each_state(self, observed: ObservedCodes, first: int = 0) -> Forecast:
        """Give the forecast of the first random start.

        The extras hold every start's means and σ, and the number of steps in each round of the first start.
        """
        states = len(observed)
        values = self.series.values
        scale = self.series.scale
        # States 0 and 1 have no pair before them to train on, so they keep the vague prediction.
        means = np.full((self.starts, states), VAGUE.mean)
        sigmas = np.full((self.starts, states), VAGUE.sigma)
        steps = np.full((self.starts, states), 0)
        for start in range(self.starts):
            network = Network(self.seed if start == 0 else [self.seed, start])
            for state in range(2, states):
                steps[start, state] = network.train_further(values[:state])
                mean, log_sigma = network.predict(values[state - 1])
                means[start, state] = scale.apply(mean)
                sigmas[start, state] = np.exp(log_sigma) * scale.slope
                if self.progress:
                    done_in_all_starts = start * states + state + 1
                    self.progress(done_in_all_starts // self.starts)
        extras = {"steps": steps[0], "starts/mean": means[:, first:], "starts/sigma": sigmas[:, first:]}
        return Forecast(Gaussian(means[0, first:], sigmas[0, first:]), extras)
