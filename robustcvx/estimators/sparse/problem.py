"""A checked request with a sparsity, and the units in which its columns are compared."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.checks import (
    as_count,
    as_eps,
    as_generator,
    as_positive,
    as_samples,
    require_known,
)
from robustcvx.core.errors import InputError
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import MAD_OF_NORMAL
from robustcvx.estimators.mean.problem import Assume, MeanProblem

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
        require_known("assumption", [assume], get_args(Assume))
        if assume == "bounded" and sigma is None:
            raise InputError("assume='bounded' needs sigma. If it is unknown, leave out both.")
        samples = as_samples(X)
        return cls(
            X=samples,
            eps=as_eps(eps),
            sigma=None if sigma is None else as_positive(sigma, "sigma"),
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
        tied = scales == 0
        scales[tied] = np.quantile(deviations[:, tied], 1 - self.eps, axis=0, method="lower")
        scales = np.where(scales > 0, scales, _CONSTANT * np.abs(self.medians))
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
