"""What every adapter shares: validation, seeding and the fitted result."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.checks import as_samples
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate


@dataclass(eq=False, repr=False, kw_only=True)
class Adapter(BaseEstimator):
    """An estimator whose parameters are its fields, and whose `fit` calls a robustcvx function."""

    method: str = "auto"
    method_options: dict[str, Any] | None = None
    random_state: Seed | np.random.RandomState = 0

    def _keywords(self, *names: str) -> dict[str, Any]:
        """The keywords that every function takes, and the named parameters."""
        rng: Any = self.random_state
        if not isinstance(rng, numbers.Integral | np.random.Generator):
            rng = check_random_state(rng).randint(2**31 - 1)
        options = self.method_options or {}
        if not isinstance(options, Mapping):
            raise InputError(f"method_options must be a dict or None; got {options!r}.")
        for name in options:
            parameter = "random_state" if name == "rng" else name
            if parameter in self.get_params(deep=False):
                raise InputError(f"Give {parameter} to the class itself, not in method_options.")
        parameters = {name: getattr(self, name) for name in ("eps", "method", *names)}
        return {**parameters, "rng": rng, **options}

    def _validated(self, X: Any, *y: Any, **checks: Any) -> Any:
        if hasattr(X, "__arrow_c_stream__") and not hasattr(X, "iloc"):
            as_samples(X[:1])  # scikit-learn refuses pandas' dates, but takes polars' as numbers
        return validate_data(self, X, *y, dtype=np.float64, **checks)

    def _new_rows(self, X: ArrayLike, **checks: Any) -> Any:
        check_is_fitted(self, "result_")
        return self._validated(X, reset=False, **checks)

    def _transformed_rows(self, X: ArrayLike, width: int) -> Array:
        """What `inverse_transform` was given."""
        rows = np.asarray(check_array(X))
        if rows.shape[1] != width:
            raise InputError(f"X must have {width} columns; it has {rows.shape[1]}.")
        return rows

    def _keep(self, result: Estimate) -> None:
        self.weights_ = result.weights
        self.result_: Any = result
