"""The density filter: remove only the weight that the inliers' density can't account for.

1. Rows with a gross error in any column go first (`table`).
2. The inliers are taken to be Gaussian, unless no eps share of outliers could explain the data
   that way. So outliers among Gaussian rows can't force the weaker model.
3. For Gaussian inliers it whitens the rows, and removes what exceeds the bell curve among their
   lengths and along each direction that isn't Gaussian (`gaussian`). This refines book 3.4, which
   takes a median there.
4. For any other inliers it removes only the groups that lie apart (`fallback`).

It is a heuristic. An error bound comes afterwards, from the final weights alone.
"""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.moments import subsample
from robustcvx.core.scaling import FAR
from robustcvx.core.univariate import chi_square_quantile
from robustcvx.drivers.density.concentration import far_from_the_core
from robustcvx.drivers.density.fallback import RIDGE, farthest_group, variance_floor
from robustcvx.drivers.density.gaussian import (
    MoreVariables,
    suspect_columns,
    suspect_variables,
    without_excess,
)
from robustcvx.drivers.density.models import refutes_chi, refutes_gaussian
from robustcvx.drivers.density.sample import WeightedSample
from robustcvx.drivers.density.small_samples import shifted_group
from robustcvx.drivers.density.table import ColumnSummary, gross
from robustcvx.drivers.density.whitening import WhiteRows
from robustcvx.drivers.search import Search

ROWS_PER_COLUMN = 10  # with fewer, the columns keep their units: scaling digits' pixels hurts
RESOLUTION = 1e-15  # of the unit: float32 squares of anything smaller may vanish
_BUDGET = 1.6  # times eps: where outliers overlap the inliers, some of both go
_GROUPS_BUDGET = 1.1  # times eps: a heavy tail's gross values mustn't leave part of a group in
_ROUNDS = 8
_RARELY = 1e-3  # the chance that a clean Gaussian sample loses its longest row
_SLIGHT = 0.02  # of eps
_SUBSAMPLE, _SUBSAMPLE_PER_COLUMN = 20_000, 100
_TESTED = 3  # the test of the model takes so many of the least Gaussian variables


@dataclass(eq=False)
class DensityFilter:
    """One run of the filter, which leaves its weights in the sample.

    Attributes:
        steps: For each column of the sample, the size of its categories, or 0.
        sigma: In the sample's units, if the inliers are N(μ, sigma² I) in `dimension` dimensions.
        more_variables: Where else the task wants to look for an excess.
        most: The largest share that may go, whatever eps is.
        rounds: The sample's top variance and removed share, at first and after each removal.
        subsample: The rows on which directions are searched for.
    """

    sample: WeightedSample
    eps: float
    rng: np.random.Generator
    steps: Array | float = 0.0
    sigma: float | None = None
    dimension: int = 0
    more_variables: MoreVariables | None = None
    most: float = 0.5
    rounds: list[tuple[float, float]] = field(default_factory=list, init=False)
    subsample: Indices = field(init=False)

    def __post_init__(self) -> None:
        n, d = self.sample.shape
        size = max(_SUBSAMPLE, _SUBSAMPLE_PER_COLUMN * d)
        self.subsample = subsample(n, size if n > 1.5 * size else n, self.rng)
        self._record()

    @classmethod
    def on_table(
        cls,
        X: Array,
        eps: float,
        rng: np.random.Generator,
        start: Array | None = None,
        steps: Array | float = 0.0,
    ) -> Self:
        """For columns in any units, with step 1 done.

        Args:
            start: Weights that leave some rows out already.
            steps: The size of categories that the columns themselves don't show.
        """
        table = ColumnSummary.of(X, eps, None if start is None else start == 0)
        scales = table.scales if len(X) >= ROWS_PER_COLUMN * X.shape[1] else None
        sample = WeightedSample(X, eps, 0.0, FAR, rng, scales, 1.0 - table.is_gross)
        with np.errstate(over="ignore"):
            steps = np.maximum(table.steps, steps) / sample.scales / sample.unit
        return cls(sample, eps, rng, np.minimum(steps, 1e6))

    def run(self) -> Array:
        """Steps 2 to 4. It returns the weights, each at most 1."""
        if not (self.could_be_gaussian() and self.as_gaussian()):
            self.as_unknown()
        return self.sample.weights

    def could_be_gaussian(self) -> bool:
        """Step 2, as far as the columns can tell."""
        if self.sigma or not self.eps:
            return True
        columns = suspect_columns(self.sample, self.subsample)
        return not any(
            refutes_gaussian(one.values(), self.sample.weights, self.eps) for one in columns
        )

    def as_gaussian(self) -> bool:
        """Step 3. False, with the weights as they were, if some direction refutes the model."""
        start, budget = self.sample.weights, min(_BUDGET * self.eps, self.most)
        for _ in range(_ROUNDS if self.eps else 0):
            white, weights = self._whitened(), self.sample.weights
            variables = suspect_variables(white, self.more_variables)
            tested = [one for one in variables if one.is_linear and not self.sigma][:_TESTED]
            if any(refutes_gaussian(one.values(), start, self.eps) for one in tested):
                self.reweight(start)
                return False
            kept = without_excess(variables, weights, self.eps, budget)
            if self._is_slight(kept):
                kept = kept * ~self._too_few_to_show(white, kept)
            is_last = self._is_slight(kept)
            self.reweight(kept)
            if is_last:
                break
        if self.sigma or np.mean(start - self.sample.weights) < self.eps / 4:
            return True
        if is_refuted := self._lengths_refute(start):
            self.reweight(start)
        return not is_refuted

    def as_unknown(self, *, with_core: bool = True) -> None:
        """Step 4. With few rows a column, those far from the most concentrated subset go too."""
        sample, (n, d) = self.sample, self.sample.shape
        has_few_rows = n < ROWS_PER_COLUMN * d
        steps, ridge = np.full(d, self.steps), 0 if has_few_rows else RIDGE
        for _ in range(_ROUNDS):
            floor = variance_floor(sample.covariance, steps, ridge)
            white, weights = WhiteRows.of(sample, self.subsample, floor), sample.weights
            max_outliers = self._outliers_left(weights, _GROUPS_BUDGET)
            if max_outliers < 1 or not white.basis.size:
                return
            if not (group := farthest_group(white, floor, max_outliers)).any():
                group[weights > 0] = gross(
                    np.sqrt(white.squared_lengths[weights > 0]), max_outliers
                )
            if not group.any():
                break
            self.reweight(weights * ~group)
        if with_core and has_few_rows:
            far = far_from_the_core(sample, self.subsample, self._outliers_left(sample.weights))
            self.reweight(sample.weights * ~far)

    def _lengths_refute(self, start: Array) -> bool:
        """Under the final whitening, Gaussian rows' lengths follow the chi law (`student`)."""
        white, chosen = self._whitened(), self.subsample
        squares = self.sample.squared_lengths(white.basis, self.sample.mean, chosen, start)
        rank = white.basis.shape[1]
        return rank == len(white.variances) and refutes_chi(squares, start[chosen], rank, self.eps)

    def _too_few_to_show(self, white: WhiteRows, weights: Array) -> Mask:
        """Rows that no histogram can judge.

        They are too long for any Gaussian row (`few long rows`), far longer than the others (`more
        columns than rows`), or a group among few (`group among few`).
        """
        alive, squares = weights > 0, white.squared_lengths
        max_outliers = self._outliers_left(weights)
        far = np.zeros(len(weights), bool)
        if white.metric is not None and white.metric.size:
            far = alive & (
                squares > chi_square_quantile(1 - _RARELY / len(far), len(white.metric.T))
            )
        if far.any() and far.sum() <= self._outliers_left(weights, _BUDGET):
            return far
        far[alive] = max_outliers >= 1 and gross(np.sqrt(squares[alive]), max_outliers)
        if not (far.any() or self.sigma):
            far[alive] = shifted_group(self.sample, alive, max_outliers)
        return far

    def _outliers_left(self, weights: Array, allowance: float = 1.0) -> int:
        """How many more rows may be outliers."""
        share = min(allowance * self.eps, self.most)
        return math.floor(share * len(weights) - np.sum(1 - weights) + 1e-6)

    def _is_slight(self, kept: Array) -> bool:
        return bool(np.mean(self.sample.weights - kept) <= _SLIGHT * self.eps)

    def _whitened(self) -> WhiteRows:
        if self.sigma:
            return WhiteRows.given(self.sample, self.subsample, self.sigma, self.dimension)
        return WhiteRows.of(self.sample, self.subsample)

    def reweight(self, weights: Array) -> None:
        """Give the sample new weights, and record the round."""
        if not np.array_equal(weights, self.sample.weights):
            self.sample.reweight(weights)
            self._record()

    def _record(self) -> None:
        self.rounds.append((self.sample.top_variance, removed_share(self.sample.weights)))


def density_filter(search: Search) -> None:
    """Remove only the weight that the inliers' density can't account for, as `auto` does."""
    eps = min(search.eps, search.budget / _BUDGET)
    search.check(DensityFilter.on_table(search.rows, eps, search.rng).run())
