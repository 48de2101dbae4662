"""How hard to hold down the coefficient of each whitened axis."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.estimators.halfspace.features import Features

_AMPLE = 20  # rows for each coefficient; with more the penalty fades, and the boundary sharpens
_LONG = 100  # rows for each coefficient; with more the penalty's shape hardly matters


def ridges(features: Features) -> list[Array]:
    """The penalties worth trying.

    The first treats all axes alike, however the columns are mixed. But in real data thin axes
    are mostly noise, so while rows are scarce the usual ridge on scaled columns is tried too.
    """
    n, d = features.rows.shape
    even = np.full(d, min(_AMPLE * (d + 1) / n, 1.0))
    if n > _LONG * (d + 1) or d < 2 or np.ptp(features.variances) < 1e-6 * features.variances.max():
        return [even]
    return [even, even * features.variances.mean() / features.variances]
