"""Drop the rows whose residuals the noise can't account for."""

import math
from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.univariate import central_variance, lower_quantile, tightest_window
from robustcvx.estimators.regression.auto.noise import Noise, looks_gaussian
from robustcvx.estimators.regression.fit import Fit
from robustcvx.estimators.regression.problem import RegressionProblem

_MAX_STEPS = 30
_PROGRESS = 0.97  # a concentration step must shrink the trimmed squares by this factor
_SETTLED = 5e-4  # of the rows may still change sides
_WIDE = 2.5  # standard deviations
_CHEAP = 2e6  # multiplications: below this, leverages are always recomputed


@dataclass(frozen=True, eq=False)
class Trimming:
    """Trimming among some of the rows.

    Attributes:
        eligible: The rows that may be kept.
        least_kept: How many rows must be.
        doubt: The share of the eligible rows that may be outliers.
        leverages: Those of a recent fit. For kept rows, they stand in for the current ones.
        least_cut: A residual of this size is ordinary, however small most of them are.
    """

    problem: RegressionProblem
    eligible: Mask
    least_kept: int
    doubt: float
    leverages: Array
    least_cut: float

    @property
    def trusted(self) -> int:
        """How many of the eligible rows are surely inliers."""
        count = int(self.eligible.sum())
        return min(max(math.ceil((1 - self.doubt) * count - 1e-9), self.least_kept), count)

    def concentrated(self, fit: Fit) -> Fit:
        """Least trimmed squares' concentration steps: refit to the rows that fit best."""
        if looks_gaussian(fit.residuals[self.eligible]):
            return fit
        share, least = self.trusted / self.eligible.sum(), math.inf
        for _ in range(_MAX_STEPS):
            residuals = fit.residuals
            if self.problem.fit_intercept:
                residuals = residuals - tightest_window(residuals[self.eligible], share)[0]
            sizes = np.abs(residuals)
            kept = self.eligible & (sizes <= lower_quantile(sizes[self.eligible], share))
            squares = float(np.sum(sizes[kept] ** 2))
            if squares >= _PROGRESS * least:
                break
            fit, least = fit.reweighted(kept), squares
        return fit

    def settled(self, fit: Fit) -> tuple[Fit, Noise]:
        """Refit to the rows within the noise's cut, until they stay the same."""
        counts = []
        for _ in range(_MAX_STEPS):
            sizes = self.sizes(fit)
            noise = self.noise(fit, sizes)
            share = min(self.least_kept / self.eligible.sum(), 1)
            cut = max(noise.cut, lower_quantile(sizes[self.eligible], share))
            kept = self.eligible & (sizes <= cut)
            fit, changed = fit.reweighted(kept), np.sum(kept != fit.weights)
            counts.append(int(kept.sum()))
            is_cycling = len(counts) > 2 and counts[-3] == counts[-1] >= counts[-2]
            if changed <= _SETTLED * len(kept) or is_cycling:
                break
        return fit, noise

    def widened(self, fit: Fit) -> Fit:
        """Undo the narrowness of a best subset, as if all rows were inliers."""
        sizes, is_kept = self.sizes(fit), fit.weights > 0
        variance = np.mean(sizes[is_kept] ** 2) / central_variance(float(is_kept.mean()))
        return fit.reweighted(is_kept | (sizes <= _WIDE * math.sqrt(variance)))

    def sizes(self, fit: Fit) -> Array:
        """|residual|, corrected for each row's pull on the fit or its distance from it."""
        is_cheap = fit.design.table.size * len(fit.hessian) <= _CHEAP
        leverages = fit.leverages if is_cheap else np.minimum(self.leverages, 0.9)
        sizes = np.abs(fit.residuals) / np.sqrt(np.maximum(1 - leverages, 1e-9))
        left_out = np.flatnonzero(self.eligible & (fit.weights == 0))
        sizes[left_out] = fit.surprises(left_out)
        return np.asarray(sizes)

    def noise(self, fit: Fit, sizes: Array) -> Noise:
        """A ridge's bias adds to the residuals, so with one a known sigma says too little."""
        sigma = None if self.problem.ridge else self.problem.noise
        noise = Noise.of(sizes[self.eligible], self.trusted, fit.parameters, sigma)
        if noise.cut >= self.least_cut:
            return noise
        return Noise(self.least_cut / _WIDE, self.least_cut, noise.freedom)
