"""A checked request with a sparsity, and the units in which its columns are compared."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.checks import (
    as_count,
    as_eps,
    as_generator,
    as_samples,
)
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import MAD_OF_NORMAL
from robustcvx.estimators.mean.problem import Assume, MeanProblem, checked_sigma

_FARTHEST = 1e30  # scales; a cell beyond it is pulled in, so that nothing overflows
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
        return cls(
            X=samples,
            eps=as_eps(eps),
            sigma=checked_sigma(sigma, assume),
            assume=assume,
            rng=as_generator(rng),
            k=min(as_count(k, "k"), samples.shape[1]),
        )

    @cached_property
    def medians(self) -> Array:
        """The median of each column."""
        return column_medians(self.X)

    @cached_property
    def scales(self) -> Array:
        """Each column's unit: sigma if it is known, or else a robust standard deviation."""
        if self.sigma is not None:
            return np.full(self.X.shape[1], self.sigma)
        with np.errstate(over="ignore"):
            deviations = self.X - self.medians
            scales = column_medians(np.abs(deviations, out=deviations)) / MAD_OF_NORMAL
        # A column with a sharp peak is wider than its MAD. No Gaussian inlier is this far out.
        n = len(deviations)
        rank = math.ceil((1 - self.eps) * n - 1e-9) - 1
        deviations.partition(rank, axis=0)
        reach = deviations[rank]
        scales = np.where(scales > 0, np.maximum(scales, reach / _gaussian_reach(n)), reach)
        tied = scales == 0
        scales[tied] = _tied_scales(deviations[:, tied], np.abs(self.medians[tied]), self.eps)
        return np.where(scales > 0, scales, scales[scales > 0].min() if scales.any() else 1.0)

    def standardized(self) -> MeanProblem:
        """The dense problem on a copy of the columns, each about its median and in its unit."""
        with np.errstate(over="ignore"):
            rows = self.X - self.medians
            rows /= self.scales
        np.clip(rows, -_FARTHEST, _FARTHEST, out=rows)
        return replace(self.dense(), X=rows, sigma=self.sigma and 1.0)

    def dense(self) -> MeanProblem:
        """The same request with no sparsity."""
        return MeanProblem(self.X, self.eps, self.sigma, self.assume, self.rng)


def _gaussian_reach(n: int) -> float:
    return 1 + math.sqrt(2 * math.log(n))


def _tied_scales(deviations: Array, sizes: Array, eps: float) -> Array:
    """For columns that are constant, at these sizes, in all but an eps share of the rows.

    If the other rows could bring a column's mean near zero, they may be a rare category, and the
    constant is no sign of a non-zero mean. Such a column gets the spread that this would take.
    """
    with np.errstate(over="ignore"):
        could_vanish = (deviations.mean(axis=0) > sizes / 2) & (eps > 0)
    return np.asarray(sizes * np.where(could_vanish, 1 / math.sqrt(eps or 1), _CONSTANT))
