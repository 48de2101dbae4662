"""An objective known only through the caller's gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import as_samples, is_sparse
from robustcvx.core.errors import InputError
from robustcvx.core.rows import Rows, as_rows, far_rows
from robustcvx.estimators.minimize.problem import Objective, Parameters
from robustcvx.solvers.quasi_newton import quasi_newton


class GivenGradients(Objective):
    """The caller's function, checked at every call. Points are flat here, and shaped there."""

    def __init__(self, function: Callable[[Array], Any], x0: Array) -> None:
        self._function, self._shape = function, x0.shape
        self.start, self.n = x0.ravel().copy(), 0
        self._first = self._rows_at(self.start).copy()  # the function may reuse its array
        self.n = self._first.shape[0]
        # Overflow makes NaN beside infinity, and marks a far row. Any other NaN is a fault.
        overflows = (abs(self._first) == np.inf).sum(axis=1) > 0
        self._refuse_nonfinite(~overflows)

    def fit(self, weights: Array, previous: Parameters | None = None) -> Parameters:
        used = slice(None) if weights.all() else np.flatnonzero(weights)
        self._refuse_nonfinite(weights > 0)
        x = self.start if previous is None else previous.x
        shares = weights[used] / weights.sum()
        return Parameters(*quasi_newton(lambda point: self._rows_at(point)[used], shares, x))

    def gradients(self, fit: Parameters) -> Rows:
        return self._rows_at(fit.x).copy()

    def far(self, eps: float) -> Mask:
        """A far row's gradient may happen to vanish at the start, so look beside it too."""
        far = far_rows(self._first, eps)
        self._refuse_nonfinite(~far)
        nudge = 1e-8 * np.where(self.start, self.start, 1.0) * np.cos(np.arange(self.start.size))
        for x in (self.start + nudge, self.start - nudge):
            more = far | far_rows(self._rows_at(x), eps)
            far = more if more.mean() <= eps else far
        return far

    def restore(self, x: Array) -> Array:
        return x.reshape(self._shape)

    def _rows_at(self, x: Array) -> Rows:
        with np.errstate(all="ignore"):  # trial steps and far rows may overflow
            given = self._function(x.reshape(self._shape).copy())
        try:
            if np.iscomplexobj(given):
                raise TypeError("they are complex")
            rows = as_rows(given)
        except (TypeError, ValueError) as error:
            raise InputError(f"gradients(x) must return real numbers: {error}.") from error
        n = self.n or (rows.shape[0] if rows.ndim else 0)
        is_column = x.size == 1 and rows.shape == (n,)
        if n == 0 or not (is_column or rows.shape in ((n, x.size), (n, *self._shape))):
            wanted = ", ".join(map(str, (self.n or "n", *(self._shape or (1,)))))
            raise InputError(
                f"gradients(x) must return one row for each sample, not their sum or mean: "
                f"shape ({wanted}), with the same n every time. It returned shape {rows.shape}."
            )
        return rows if is_sparse(rows) and rows.ndim == 2 else rows.reshape((n, x.size))

    def _refuse_nonfinite(self, among: Mask) -> None:
        with np.errstate(all="ignore"):
            zeros = self._first @ np.zeros(self.start.size)  # NaN for a row that isn't finite
        as_samples(np.where(among, zeros, 0.0), "gradients(x0)")
