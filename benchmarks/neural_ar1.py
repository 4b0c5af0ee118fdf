"""Time the training of the neural AR1 baseline, which has one small network for each length of context.

Training all the networks as one batch is compared with training them one at a time, by the same code.
"""

import argparse

import numpy as np
import torch
from common import report, timed

from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import NoisyLogisticMap
from icldyn.forecasters.baselines.neural import context_lengths
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.network_batch import initial_weights, prepare_training_data, train
from icldyn.hardware import describe

CPU = torch.device("cpu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-decade", type=int, default=64)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--patience", type=int, default=200)
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # as in the workflow
    digits = 2
    observed = ObservedCodes(serialise(NoisyLogisticMap().simulate(0), digits).codes, digits, 10**digits)
    lengths = context_lengths(1000, arguments.per_decade)

    def train_as_batch(contexts: np.ndarray) -> torch.Tensor:
        """Train a network for each length of context, and return their validation losses."""
        return train(
            prepare_training_data(observed, contexts), initial_weights(contexts), arguments.steps, arguments.patience
        )[1]

    def train_one_by_one() -> torch.Tensor:
        return torch.cat([train_as_batch(lengths[[index]]) for index in range(len(lengths))])

    train_as_batch(lengths[:2])  # to warm up
    batch_seconds, batch_losses = timed(lambda: train_as_batch(lengths), CPU)
    loop_seconds, loop_losses = timed(train_one_by_one, CPU)
    print(f"{len(lengths)} networks on 1,000 states of the noisy logistic map, {describe(CPU)}")
    report("one at a time, s", f"{loop_seconds:.1f}")
    report("as one batch, s", f"{batch_seconds:.2f}")
    report("speed-up", f"{loop_seconds / batch_seconds:.1f}")
    difference = float((batch_losses - loop_losses).abs().max())
    report("largest difference in a network's validation loss", f"{difference:.1e}")


if __name__ == "__main__":
    main()
