"""Where the values have been, whatever their order: the rival on white noise."""

from typing import Any

import numpy as np
import scipy

from icldyn.forecasters.analogues import silverman
from icldyn.forecasters.forecast import Observed, Prediction
from icldyn.forecasters.tuned import Tuned


class Histogram(Tuned):
    """With a multiple of Silverman's bandwidth, and perhaps reflected at the ends of the range so far.

    A uniform law has the weight of one state.
    """

    name, label, colour = "smoothed_histogram", "histogram of values", "#999933"
    runs_on = ("values",)
    settings = ((1, False), (0.3, False), (1, True), (4, True))

    def predict_with(self, past: Observed, *setting: Any) -> Prediction:
        (factor, bounded), counts = setting, np.bincount(past.codes, minlength=past.symbols).astype(float)
        inside = slice(past.codes.min(), past.codes.max() + 1) if bounded else slice(None)
        bandwidth, ends = max(factor * silverman(past.codes), 0.3), "reflect" if bounded else "constant"
        counts[inside] = scipy.ndimage.gaussian_filter1d(counts[inside], bandwidth, mode=ends)
        return counts + 1 / past.symbols
