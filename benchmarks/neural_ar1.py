"""The neural AR1: all copies as one batch, against a loop that trains them one at a time with the same code."""

import argparse

import numpy as np
import torch
from common import report, timed

from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import NoisyLogisticMap
from icldyn.forecasters.baselines.neural import context_lengths
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.network_batch import initial_weights, pose, train
from icldyn.hardware import describe

CPU = torch.device("cpu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-decade", type=int, default=64)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--patience", type=int, default=200)
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # as in the workflow
    observed = Observed(serialise(NoisyLogisticMap().simulate(0), 2).codes, 2, 100)
    lengths = context_lengths(1000, arguments.per_decade)

    def losses(contexts: np.ndarray) -> torch.Tensor:
        return train(pose(observed, contexts), initial_weights(contexts), arguments.steps, arguments.patience)[1]

    losses(lengths[:2])
    batch, together = timed(lambda: losses(lengths), CPU)
    loop, apart = timed(lambda: torch.cat([losses(lengths[[index]]) for index in range(len(lengths))]), CPU)
    print(f"{len(lengths)} copies on 1,000 states of the noisy logistic map, {describe(CPU)}")
    report("loop, s", f"{loop:.1f}")
    report("batch, s", f"{batch:.2f}")
    report("speed-up", f"{loop / batch:.1f}")
    gap = float((together - apart).abs().max())
    report("largest difference in a copy's validation loss", f"{gap:.1e}")


if __name__ == "__main__":
    main()
