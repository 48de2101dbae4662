"""`outlier_model` in the place of scikit-learn's `EllipticEnvelope` and `IsolationForest`."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.checks import as_nonnegative, require_known
from robustcvx.core.errors import InputError
from robustcvx.estimators.adapters.base import Adapter
from robustcvx.estimators.covariance import outlier_model


@dataclass(eq=False, repr=False)
class RobustOutlierDetector(OutlierMixin, Adapter):
    """Outlier scores and labels, by `outlier_model`, which describes the other parameters.

    Args:
        contamination: The share of the training rows that `predict` calls outliers, at most 0.5.
            None is `eps`. "auto" is the share that the fit removed and that scores above 1, so
            `eps` need only be an upper bound. It moves only `offset_`.

    Attributes:
        offset_: `decision_function` is `score_samples` minus this.
        location_: The inliers' mean.
        covariance_: Their covariance.
        weights_: One a training row, summing to 1.
        result_: The whole `CovarianceEstimate`.
    """

    eps: float = 0.1
    _: KW_ONLY
    contamination: float | Literal["auto"] | None = None
    shrinkage: float = 0.1

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the scores and the offset. y is ignored."""
        share = self.contamination
        if isinstance(share, str):
            require_known("contamination", [share], ["auto"])
        elif share is not None and as_nonnegative(share, "contamination") > 0.5:
            raise InputError(f"contamination may be at most 0.5; got {share!r}.")
        rows = self._validated(X)
        self._model = outlier_model(rows, **self._keywords("shrinkage"))
        scores = -self._model.scores(rows)
        if isinstance(share, str):
            self.offset_ = float(np.sort(scores)[self._model.outlier_count(-scores)])
        else:
            self.offset_ = float(np.quantile(scores, self.eps if share is None else share))
        result = self._model.estimate
        self.location_, self.covariance_ = result.location, result.value
        self._keep(result)
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        """The lower, the more suspect."""
        rows = self._new_rows(X)
        return -self._model.scores(rows)

    def decision_function(self, X: ArrayLike) -> Array:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Indices:
        """-1 for outliers, and +1 for inliers."""
        return np.where(self.decision_function(X) < 0, -1, 1)
