"""A histogram of the values so far, which ignores their order. It is the baseline that suits white noise."""

import numpy as np
import scipy

from icldyn.forecasters.analogues import LEAST_BANDWIDTH, silverman_bandwidth
from icldyn.forecasters.forecast import ObservedCodes, Prediction
from icldyn.forecasters.tuned import Tuned


class Histogram(Tuned):
    """A Gaussian kernel density of the past, plus a uniform distribution with the weight of one state.

    It chooses a multiple of Silverman's bandwidth, and whether the density is *bounded*. A bounded density is reflected
    at the smallest and the largest value so far, which suits a law with sharp ends.
    """

    name = "smoothed_histogram"
    label = "histogram of values"
    colour = "#999933"
    runs_on = ("values",)
    candidates = ((1, False), (0.3, False), (1, True), (4, True))

    def predict_with(self, past: ObservedCodes, bandwidth_factor: float, bounded: bool) -> Prediction:
        counts = np.bincount(past.codes, minlength=past.symbols).astype(float)
        bandwidth = max(bandwidth_factor * silverman_bandwidth(past.codes), LEAST_BANDWIDTH)
        if bounded:
            visited = slice(past.codes.min(), past.codes.max() + 1)
            counts[visited] = scipy.ndimage.gaussian_filter1d(counts[visited], bandwidth, mode="reflect")
        else:
            counts = scipy.ndimage.gaussian_filter1d(counts, bandwidth, mode="constant")
        return counts + 1 / past.symbols
