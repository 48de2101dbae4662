"""Each column of a dense table on a robust scale of its own, as the linear models need it."""

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import row_blocks
from robustcvx.core.scaling import column_medians

_ROUNDING = 1e-13  # of the median: a few hundred units in its last place


def column_scales(
    X: Array, sample_size: int, *, is_centred: bool = True, by_least_step: bool = False
) -> tuple[Array, Array]:
    """Each column's median, and the median size of its non-zero deviations, or 0 if it has none.

    A deviation that is only rounding error counts as zero, so that ties stay ties.

    Args:
        X: Shape (n, d).
        sample_size: A table over twice as long is judged by this many of its rows.
        is_centred: If not, the deviations are from 0.
        by_least_step: Whether a column of mostly ties gets its least deviation instead, which no
            outlier can inflate.
    """
    few = some_rows(X, sample_size)
    origin = column_medians(few) if is_centred else np.zeros(X.shape[1])
    units, is_tied = _sizes(few, origin, by_least_step)
    for j in np.flatnonzero(is_tied & (len(few) < len(X))):  # the sample may miss a rare category
        units[j] = _sizes(X[:, j, None], origin[j, None], by_least_step)[0][0]
    return origin, np.minimum(units, 1e300)


def some_rows(X: Array, size: int) -> Array:
    """A fixed sample of the rows, or all of them if there are at most twice as many."""
    return X if len(X) <= 2 * size else X[np.random.default_rng(0).integers(len(X), size=size)]


def standardize(X: Array, origin: Array, units: Array, out: Array) -> None:
    """Write (X - origin) / units in the precision of `out`. Far cells may become infinite."""
    with np.errstate(over="ignore"):
        for block in row_blocks(len(X), 8 * X.shape[1]):
            np.divide(X[block] - origin, units, out=out[block], casting="same_kind")


def _sizes(rows: Array, origin: Array, by_least_step: bool) -> tuple[Array, Mask]:
    with np.errstate(over="ignore"):
        ordered = np.subtract(rows.T, origin[:, None], order="C")
    np.abs(ordered, out=ordered).sort(axis=1)
    n, filled = len(rows), np.count_nonzero(ordered > _ROUNDING * np.abs(origin)[:, None], axis=1)
    is_tied = 2 * filled <= n
    above = np.where(is_tied & by_least_step, np.maximum(filled - 1, 0), filled // 2)
    return ordered[np.arange(len(ordered)), n - 1 - above] * (filled > 0), is_tied
