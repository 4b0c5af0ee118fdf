"""The correlation dimension of an attractor: the power of r by which the share of pairs closer than r grows."""

import numpy as np
import scipy

from icldyn.arrays import Floats

CLOSE_SHARE = 0.002


def correlation_dimension(points: Floats, theiler: int = 0) -> float:
    """Takens' maximum-likelihood estimate from the closest pairs of (points, variables), each variable standardised.

    Pairs at most ``theiler`` apart in time are left out: they are close because they lie on one stretch of the path.
    """
    spread = points.std(axis=0)
    first, second = np.triu_indices(len(points), 1)
    distances = scipy.spatial.distance.pdist(points[:, spread > 0] / spread[spread > 0])[second - first > theiler]
    distances = distances[distances > 0]
    count = int(CLOSE_SHARE * len(distances))
    closest = np.partition(distances, count)
    return float(-1 / np.log(closest[:count] / closest[count]).mean())
