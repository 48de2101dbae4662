"""The standard deviation from order statistics."""

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples, require_known
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import MAD_OF_NORMAL


def robust_scale(X: ArrayLike, *, method: str = "iqr") -> float | Array:
    """A Gaussian's standard deviation, to within a factor 1 + O(eps) (book Corollary 1.16).

    The book's corollary multiplies the interquartile range by its value for the standard Gaussian,
    where it should divide. For laws other than the Gaussian the result is a scale, but not the
    standard deviation. It is 0 if the central half of the values are equal.

    Args:
        X: A vector, which gives a number, or shape (n, d), which gives one for each column.
        method: "iqr", the interquartile range, stands corruption of up to a quarter of the values.
            "mad", the median absolute deviation, stands up to half.

    Example:
        >>> round(robust_scale([1, 2, 3, 4, 1e300]), 3)
        1.483
    """
    require_known("scale method", [method], ["iqr", "mad"])
    halves = as_samples(X) / 2  # their differences can't overflow
    if method == "iqr":
        half_width = np.ptp(np.quantile(halves, [0.25, 0.75], axis=0), axis=0)
    else:
        half_width = 2 * column_medians(np.abs(halves - column_medians(halves)))
    scales = np.asarray(half_width / MAD_OF_NORMAL)
    return float(scales[0]) if np.ndim(X) == 1 else scales
