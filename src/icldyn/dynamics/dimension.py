"""The correlation dimension d of an attractor: for small r, the share of pairs of points closer than r grows as r^d."""

import numpy as np
import scipy

from icldyn.arrays import Floats

CLOSE_SHARE = 0.002  # the estimate uses this share of the pairs: the closest ones


def correlation_dimension(points: Floats, theiler: int = 0) -> float:
    """Estimate the correlation dimension by Takens' maximum-likelihood method.

    Args:
        points: (points, variables), in order of time. Each variable is divided by its standard deviation, and a
            constant variable is left out.
        theiler: the Theiler window. Pairs at most this many steps apart are left out, since they are close only
            because they lie on one stretch of the trajectory.
    """
    sigma = points.std(axis=0)
    standardised = points[:, sigma > 0] / sigma[sigma > 0]
    earlier, later = np.triu_indices(len(points), 1)  # the pairs, in the order that pdist gives them
    distances = scipy.spatial.distance.pdist(standardised)[later - earlier > theiler]
    distances = distances[distances > 0]

    count = int(CLOSE_SHARE * len(distances))
    partitioned = np.partition(distances, count)
    closest = partitioned[:count]
    radius = partitioned[count]
    return float(-1 / np.log(closest / radius).mean())
