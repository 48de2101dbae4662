"""`robust_covariance` in the place of scikit-learn's `MinCovDet`."""

from dataclasses import dataclass
from typing import Self

from numpy.typing import ArrayLike
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils.validation import check_is_fitted

from robustcvx.core.arrays import Array, Mask
from robustcvx.estimators.adapters.base import Adapter
from robustcvx.estimators.covariance import Mahalanobis, robust_covariance


@dataclass(eq=False, repr=False)
class RobustCovariance(Adapter, EmpiricalCovariance):
    """The inliers' covariance, by `robust_covariance`, which describes the parameters.

    Attributes:
        location_: Shape (d,).
        covariance_: Shape (d, d).
        precision_: Its inverse, or a generalised inverse if it is singular.
        dist_: The training rows' squared Mahalanobis distances. A row outside the range of a
            singular covariance is very far.
        support_: Which training rows kept at least half of their weight.
        weights_: One a training row, summing to 1.
        result_: The whole `CovarianceEstimate`.
    """

    eps: float = 0.1

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Estimate the mean and the covariance. y is ignored."""
        rows = self._validated(X)
        result = robust_covariance(rows, **self._keywords())
        self._metric = Mahalanobis.of(result.location, result.value, rows)
        self.location_, self.covariance_ = result.location, result.value
        self.precision_ = self._metric.precision
        self.dist_ = self._metric.squared_distances(rows)
        weights = result.weights
        self.support_: Mask | None = None if weights is None else weights >= weights.max() / 2
        self._keep(result)
        return self

    def get_precision(self) -> Array:
        """`precision_`."""
        check_is_fitted(self, "result_")
        return self.precision_

    def mahalanobis(self, X: ArrayLike) -> Array:
        """The rows' squared Mahalanobis distances from the location."""
        rows = self._new_rows(X)
        return self._metric.squared_distances(rows)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The rows' mean Gaussian log-likelihood."""
        rows = self._new_rows(X)
        return float(self._metric.log_densities(rows).mean())
