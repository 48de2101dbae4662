"""`robust_pca` in the place of scikit-learn's `PCA`."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_flag
from robustcvx.estimators.adapters.base import Adapter
from robustcvx.estimators.covariance import robust_pca


@dataclass(eq=False, repr=False)
class RobustPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Adapter):
    """The inliers' leading axes, by `robust_pca`, which describes the other parameters.

    Args:
        n_components: How many axes. None is as many as there are rows or columns.
        whiten: Scale the output so that the inliers have variance 1 along each axis.

    Attributes:
        components_: Orthonormal rows, shape (n_components_, d).
        mean_: The inliers' mean.
        explained_variance_: The inliers' variance along each axis.
        explained_variance_ratio_: The same, as shares of their total variance.
        noise_variance_: Their mean variance along the other axes.
        weights_: One a training row, summing to 1. None if the method has none.
        result_: The whole `PrincipalAxes`.
    """

    n_components: int | None = None
    _: KW_ONLY
    eps: float = 0.1
    whiten: bool = False

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Estimate the axes. y is ignored."""
        rows = self._validated(X)
        count = min(rows.shape) if self.n_components is None else self.n_components
        result = robust_pca(rows, n_components=count, **self._keywords())
        self.components_, self.mean_ = result.value, result.location
        self.n_components_ = self._n_features_out = len(result.value)
        self.explained_variance_ = result.variances
        self.explained_variance_ratio_ = result.variances / (result.total_variance or 1.0)
        self.noise_variance_ = result.noise_variance
        self._units = np.sqrt(result.nonzero_variances) if as_flag(self.whiten, "whiten") else 1.0
        self._keep(result)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The rows' coordinates on the axes."""
        return np.asarray((self._new_rows(X) - self.mean_) @ self.components_.T / self._units)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The points that have these coordinates."""
        check_is_fitted(self, "result_")
        coordinates = self._transformed_rows(X, self.n_components_)
        return np.asarray(coordinates * self._units @ self.components_ + self.mean_)

    def score_samples(self, X: ArrayLike) -> Array:
        """Each row's log-likelihood under probabilistic PCA."""
        rows = self._new_rows(X)
        return np.asarray(self.result_.log_densities(rows))

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The rows' mean log-likelihood under probabilistic PCA."""
        return float(self.score_samples(X).mean())
