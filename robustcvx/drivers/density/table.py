"""A table's columns: each one's unit and step, and the rows that have a gross error in any."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import subsample
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import MAD_OF_NORMAL, count_at_most

# By Chebyshev's bound no law has 1% of its rows this far out, and they hold under 0.1 of a
# deviation of its mean.
GROSS = 10.0  # standard deviations of the nearer cells
_BEYOND_OTHER_VALUES = 4.0  # in a column of mostly ties: times the size of the cells that differ
_FEW = 10  # cells, which say little about that size
_MEDIAN_ROWS = 2047
_TAIL = 4.0  # robust deviations; only the cells beyond are sorted
_ROUNDING = 1e-12  # of a column's values
_HUGE = 1e100


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """What the columns show, one at a time.

    Attributes:
        units: Each column's standard deviation without its gross errors, or 0 if it is constant.
        steps: For a column of mostly ties, the usual size of a move away from them, or else 0.
            Such a move is a category, however rare it is.
        is_gross: The rows that have a gross error, an eps share at most.
    """

    units: Array
    steps: Array
    is_gross: Mask

    @classmethod
    def of(cls, X: Array, eps: float, is_far: Mask | None = None) -> Self:
        """Rows that are known to be far count as gross, and take their part of the budget."""
        n, d = X.shape
        max_outliers = count_at_most(eps, n)
        some = X if n <= 2 * _MEDIAN_ROWS else X[subsample(n, _MEDIAN_ROWS)]
        medians = column_medians(some)
        halves = np.abs(some / 2 - medians / 2)
        units = column_medians(halves) * (2 / MAD_OF_NORMAL)
        reach = np.maximum(X.max(axis=0) / 2 - medians / 2, medians / 2 - X.min(axis=0) / 2)
        steps, excess = np.zeros(d), np.zeros(n) if is_far is None else np.where(is_far, np.inf, 0)
        rounding = _ROUNDING * np.maximum(np.abs(medians), np.minimum(reach, np.abs(some).max(0)))
        is_plain = (reach / GROSS < units / 3) & (units > rounding)
        units[is_plain] *= 2 * np.sqrt(
            np.mean((halves[:, is_plain] / units[is_plain]) ** 2, axis=0)
        )
        for j in np.flatnonzero(~is_plain):
            sizes = np.abs(X[:, j] / 2 - medians[j] / 2)
            half_unit, half_step, fence = _column(sizes, abs(medians[j]) * 1e-15, max_outliers)
            units[j], steps[j] = 2 * half_unit, 2 * half_step
            if fence < math.inf:
                with np.errstate(over="ignore"):
                    np.maximum(excess, sizes / fence, out=excess)
        return cls(
            np.minimum(units, 1e300),
            np.minimum(steps, 1e300),
            _largest(excess, max_outliers) | (False if is_far is None else is_far),
        )

    @property
    def scales(self) -> Array:
        """What to divide each column by, so that no category lies far out."""
        scales = np.maximum(self.units, self.steps / 2)
        return np.where(scales > 0, scales, 1)


def gross(values: Array, max_outliers: int) -> Mask:
    """At most `max_outliers` values, each over `GROSS` deviations from the nearer ones."""
    sizes = np.abs(values - np.median(values))
    return np.asarray(sizes > _column(sizes, 0.0, max_outliers)[2])


def _column(sizes: Array, rounding: float, max_outliers: int) -> tuple[float, float, float]:
    """From distances to the median: the unit, the step, and the size that a gross error exceeds.

    The gross errors are the most cells that all lie `GROSS` deviations from the rest, so that they
    can't mask each other.
    """
    n, differing = len(sizes), sizes[sizes > rounding]
    if not differing.size:
        return 0.0, 0.0, math.inf
    is_tied = 2 * len(differing) <= n
    scale = float(differing.min() if is_tied else np.median(sizes))
    with np.errstate(over="ignore"):
        differing = np.minimum(differing / scale, _HUGE)
    near = differing[differing <= _TAIL]
    tail = np.sort(differing[differing > _TAIL])
    # For each cell of the tail, the sum of squares and the count of the nearer cells that differ.
    squares = near @ near + np.concatenate([[0], np.cumsum(tail**2)])
    counts = len(near) + np.arange(len(squares))
    deviations, steps = np.sqrt(squares / (n - len(differing) + counts)), np.sqrt(squares / counts)
    fences = GROSS * deviations
    if is_tied:
        fences = np.maximum(fences, _BEYOND_OTHER_VALUES * (1 + _FEW / counts) * steps)
    farther = len(tail) - np.arange(len(tail))
    # Any tail with a mean has more cells between x/2 and x than beyond x.
    just_nearer = np.arange(len(tail)) - np.searchsorted(tail, tail / 2)
    is_gross = (tail > fences[:-1]) & (just_nearer <= farther) & (farther <= max_outliers)
    first = int(np.argmax(np.append(is_gross, True)))
    fence = scale * max(fences[first], tail[first] * (1 - 1e-6)) if first < len(tail) else math.inf
    return scale * float(deviations[first]), scale * float(steps[first]) * is_tied, fence


def _largest(excess: Array, max_outliers: int) -> Mask:
    rank = len(excess) - max_outliers - 1
    return np.asarray(excess > max(1, np.partition(excess, rank)[rank]))
