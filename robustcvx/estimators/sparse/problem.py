"""A checked request with a sparsity, and the units in which its columns are compared."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.checks import as_count, as_eps, as_generator, as_samples
from robustcvx.core.moments import row_blocks
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import MAD_OF_NORMAL, count_at_least
from robustcvx.estimators.engine.problem import Assume, MeanProblem, checked_sigma

_FARTHEST = 1e9  # scales; a cell beyond it is pulled in, so that nothing overflows a float32
_CONSTANT = 1e-6  # a constant column's scale, against its value


@dataclass(frozen=True, eq=False)
class SparseProblem(MeanProblem):
    """A `MeanProblem` whose answer has at most k non-zeros, with k ≤ d."""

    k: int

    @classmethod
    def checked(
        cls, X: ArrayLike, eps: float, k: int, sigma: float | None, assume: Assume, rng: Seed
    ) -> Self:
        """The problem from a caller's arguments. A k above d restricts nothing."""
        samples = as_samples(X)
        knowledge = (as_eps(eps), checked_sigma(sigma, assume), assume)
        return cls(samples, *knowledge, as_generator(rng), min(as_count(k, "k"), samples.shape[1]))

    @cached_property
    def medians(self) -> Array:
        """The median of each column."""
        return column_medians(self.X)

    @cached_property
    def scales(self) -> Array:
        """Each column's unit: sigma if it is known, or else a robust standard deviation."""
        if self.sigma is not None:
            return np.full(self.X.shape[1], self.sigma)
        width = max(2**18 // len(self.X), 8)
        blocks = (slice(j, j + width) for j in range(0, self.X.shape[1], width))
        scales = np.concatenate([_scales(self.X[:, j], self.medians[j], self.eps) for j in blocks])
        return np.where(scales > 0, scales, scales[scales > 0].min() if scales.any() else 1.0)

    def standardized(self, dtype: type = np.float64, center: Array | None = None) -> MeanProblem:
        """The dense problem on a copy of the columns, in their units about a centre or median."""
        center, scales = self.medians if center is None else center, self.scales
        rows: Array = np.empty(self.X.shape, dtype)
        with np.errstate(over="ignore"):
            for block in row_blocks(*rows.shape):
                np.divide(self.X[block] - center, scales, out=rows[block], casting="same_kind")
                np.clip(rows[block], -_FARTHEST, _FARTHEST, out=rows[block])
        return replace(self.dense(), X=rows, sigma=self.sigma and 1.0)

    def dense(self) -> MeanProblem:
        """The same request with no sparsity."""
        return MeanProblem(self.X, self.eps, self.sigma, self.assume, self.rng)


def _scales(columns: Array, medians: Array, eps: float) -> Array:
    n = len(columns)
    with np.errstate(over="ignore"):
        deviations = np.subtract(columns.T, medians[:, None], order="C")
        np.abs(deviations, out=deviations).sort()
        scales = (deviations[:, (n - 1) // 2] / 2 + deviations[:, n // 2] / 2) / MAD_OF_NORMAL
    # A column with a sharp peak is wider than its MAD. No Gaussian inlier is this far out.
    reach = deviations[:, count_at_least(1 - eps, n) - 1]
    scales = np.where(scales > 0, np.maximum(scales, reach / gaussian_reach(n)), reach)
    tied = scales == 0
    scales[tied] = _tied_scales(deviations[tied], np.abs(medians[tied]), eps)
    return scales


def gaussian_reach(n: int) -> float:
    """The standard deviations within which n Gaussian values lie."""
    return 1 + math.sqrt(2 * math.log(n))


def _tied_scales(deviations: Array, sizes: Array, eps: float) -> Array:
    """For columns that are constant, at these sizes, in all but an eps share of the rows.

    If the other rows could bring a column's mean near zero, they may be a rare category, and the
    constant is no sign of a non-zero mean. Such a column gets the spread that this would take.
    """
    with np.errstate(over="ignore"):
        could_vanish = (deviations.mean(axis=1) > sizes / 2) & (eps > 0)
    return np.asarray(sizes * np.where(could_vanish, 1 / math.sqrt(eps or 1), _CONSTANT))
