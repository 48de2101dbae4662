"""`cluster_mixture` in the place of scikit-learn's `KMeans`."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.geometry import PointSet
from robustcvx.estimators.adapters.base import Adapter
from robustcvx.estimators.engine.problem import Assume
from robustcvx.estimators.mixture import cluster_mixture


@dataclass(eq=False, repr=False)
class RobustClustering(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, Adapter):
    """A mixture's components, by `cluster_mixture`, which describes the parameters.

    Attributes:
        cluster_centers_: Shape (n_clusters, d), the largest cluster first.
        labels_: The cluster of each training row. Outliers get the nearest one.
        weights_: One a training row, summing to 1. Outliers have none.
        result_: The whole `MixtureEstimate`.
    """

    n_clusters: int = 2
    _: KW_ONLY
    eps: float = 0.05
    sigma: float | None = None
    assume: Assume = "subgaussian"

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the clusters. y is ignored."""
        rows = self._validated(X)
        result = cluster_mixture(rows, self.n_clusters, **self._keywords("sigma", "assume"))
        self.cluster_centers_, self.labels_ = result.value, result.labels
        self._n_features_out, self._rule = len(result.value), result.rule
        self._keep(result)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The rows' distances to the centres, shape (n, n_clusters)."""
        return self._distances(X)

    def predict(self, X: ArrayLike) -> Indices:
        """Each row's likeliest Gaussian if full covariances were fitted, else its nearest centre.

        Between round clusters of unequal width, `labels_` may differ.
        """
        rows = self._new_rows(X)
        if self._rule is not None:
            return self._rule(rows)[0]
        return np.asarray(self._distances(X).argmin(axis=1))

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the sum of the rows' squared distances to their nearest centres."""
        nearest = self._distances(X).min(axis=1)
        with np.errstate(over="ignore"):
            return -float(nearest @ nearest)

    def _distances(self, X: ArrayLike) -> Array:
        """`transform`, but an array whatever `set_output` says."""
        return PointSet(self._new_rows(X)).distances(self.cluster_centers_).T
