"""What the supervised tasks share: checked responses and labels, and a linear model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples, as_stored_samples
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate


@dataclass(frozen=True, eq=False)
class LinearEstimate(Estimate):
    """An estimate whose `value` holds one coefficient a column.

    Attributes:
        intercept: The model is `X @ value + intercept`. A classifier predicts by its sign.
    """

    intercept: float = 0.0

    def predict(self, X: ArrayLike) -> Array:
        """`X @ value + intercept`, for dense or sparse rows."""
        rows = as_stored_samples(X)
        if rows.shape[1] != len(self.value):
            raise InputError(f"X must have {len(self.value)} columns; it has {rows.shape[1]}.")
        return np.asarray(rows @ self.value + self.intercept)


def as_responses(y: ArrayLike, n: int) -> Array:
    """One finite number for each of n rows. A single column counts as a vector."""
    return as_samples(_one_a_row(y, n), "y")[:, 0]


def as_signs(y: ArrayLike, n: int) -> Array:
    """Two classes as -1 and +1. The one that sorts last is +1, so 0 and 1 work, and so do names."""
    labels = _one_a_row(y, n)
    if labels.dtype.kind == "f":
        labels = as_responses(labels, n)
    try:
        if labels.dtype.kind in "OU" and _has_nan(y):
            raise TypeError
        classes, indices = np.unique(labels, return_inverse=True)
    except TypeError:
        raise InputError("y mixes kinds of label, or has missing ones.") from None
    if len(classes) != 2:
        shown = ", ".join(map(str, classes[:5])) + ", ..." * (len(classes) > 5)
        raise InputError(f"y must hold exactly two classes; it has {len(classes)}: {shown}.")
    return np.asarray(2.0 * indices - 1)


def in_step(y: Any, X: Any) -> Any:
    """y, unless its pandas index is X's in another order: pairing by position may then be wrong."""
    are_indexed = hasattr(y, "iloc") and hasattr(X, "iloc") and len(y) == len(X)
    if are_indexed and not y.index.equals(X.index) and y.index.isin(X.index).all():
        raise InputError(
            "y's index has X's labels in another order. Pass y.loc[X.index] to pair the rows by "
            "label, or y.to_numpy() to pair them by position."
        )
    return y


def _has_nan(y: ArrayLike) -> bool:
    """Read as objects, since NumPy turns a NaN in a list of strings into the string "nan"."""
    cells = np.asarray(y, dtype=object)
    return bool((cells != cells).any())


def _one_a_row(y: Any, n: int) -> Any:
    if np.ma.is_masked(y):
        raise InputError("y has masked cells. Drop those rows first.")
    try:
        values = np.asarray(y)
    except ValueError as error:
        raise InputError(f"y must have one entry for each row of X: {error}") from None
    if values.shape not in ((n,), (n, 1)):
        raise InputError(
            f"y must have one entry for each of X's {n} rows; its shape is {values.shape}."
        )
    return values.reshape(n)
