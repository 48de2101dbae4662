"""`robust_mean` as a scikit-learn transformer."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from robustcvx.core.arrays import Array
from robustcvx.core.scaling import distances_from
from robustcvx.estimators.adapters.base import Adapter
from robustcvx.estimators.engine.problem import Assume
from robustcvx.estimators.mean import robust_mean


@dataclass(eq=False, repr=False)
class RobustLocation(OneToOneFeatureMixin, TransformerMixin, Adapter):
    """The inliers' mean, by `robust_mean`, which describes the parameters. It centres new rows.

    Attributes:
        location_: Shape (d,).
        weights_: One a training row, summing to 1. None if the method has none.
        result_: The whole `Estimate`.
    """

    eps: float = 0.1
    _: KW_ONLY
    sigma: float | None = None
    assume: Assume = "subgaussian"

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Estimate the mean. y is ignored."""
        result = robust_mean(self._validated(X), **self._keywords("sigma", "assume"))
        self.location_ = result.value
        self._keep(result)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The rows minus the location."""
        return np.asarray(self._new_rows(X) - self.location_)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The rows plus the location."""
        check_is_fitted(self, "result_")
        return np.asarray(self._transformed_rows(X, len(self.location_)) + self.location_)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the rows' mean distance from the location."""
        return -float(distances_from(self._new_rows(X), self.location_).mean())
