"""`robust_regression` in the place of scikit-learn's `HuberRegressor` and `RANSACRegressor`."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from robustcvx.core.arrays import Array
from robustcvx.core.linear import in_step
from robustcvx.estimators.adapters.base import Adapter
from robustcvx.estimators.regression import robust_regression


@dataclass(eq=False, repr=False)
class RobustRegressor(MultiOutputMixin, RegressorMixin, Adapter):
    """A linear model, by `robust_regression`, which describes the parameters.

    Attributes:
        coef_: Shape (d,), or (k, d) for k responses.
        intercept_: A number, or shape (k,).
        weights_: One a training row, summing to 1. None if the method has none.
        result_: The whole `LinearEstimate`.
    """

    eps: float = 0.1
    _: KW_ONLY
    sigma: float | None = None
    ridge: float = 0.0
    fit_intercept: bool = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model to one response a row, or to several with one set of weights."""
        rows, responses = self._validated(X, in_step(y, X), y_numeric=True, multi_output=True)
        keywords = self._keywords("sigma", "ridge", "fit_intercept")
        result = robust_regression(rows, responses, **keywords)
        self.coef_, self.intercept_ = result.value.T, result.intercept
        self._keep(result)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """`X @ coef_.T + intercept_`."""
        return np.asarray(self._new_rows(X) @ self.coef_.T + self.intercept_)
