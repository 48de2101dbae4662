"""The design matrix and responses, standardised so that no unit or far row spoils a product."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.columns import column_scales, standardize

RESOLUTION = 1e-10  # of the responses' spread: smaller residuals are rounding
_SCALING_ROWS = 511
_ROUNDING = 1e-12  # of a row's length
_FAR = 1e5  # times the radius that holds all but an eps share of the rows
_HUGE = 1e100  # a squared length past which sums of products may overflow


@dataclass(frozen=True, eq=False)
class Design:
    """A standardised copy of the data.

    Attributes:
        table: One row a sample: the features, then 1 if there is an intercept, then the responses.
            Rows that aren't `near` are zero.
        penalty: The ridge on each coefficient, in these coordinates.
        near: The rows that aren't so far out that they must be outliers.
        origin: What was subtracted from each column of X, and last from y.
        units: What they were then divided by.
        span: With more columns than rows, the features are coordinates in this basis of the rows.
        has_intercept: Whether the last of the features is the constant 1.
    """

    table: Array
    penalty: Array
    near: Mask
    origin: Array
    units: Array
    span: Array | None
    has_intercept: bool

    @classmethod
    def of(cls, X: Array, y: Array, eps: float, ridge: float, fit_intercept: bool) -> Self:
        """Scale each column robustly, and centre it too if an intercept can undo that."""
        n, d = X.shape
        y = y.reshape(n, -1)
        scales = partial(
            column_scales, sample_size=_SCALING_ROWS, is_centred=fit_intercept, by_least_step=True
        )
        origin, units = map(np.append, scales(X), scales(y))
        units[units == 0] = 1
        with np.errstate(over="ignore"):
            if d > n:
                units[:d] = np.median(units[:d])  # a rotation needs one unit for all
            table, lengths = _standardized(X, y, origin, units, fit_intercept)
            if lower_quantile(lengths, 1 - eps) > _HUGE:  # eps doesn't cover the far rows
                ranges = np.abs(np.column_stack([X, y]) / 2 - origin / 2).max(axis=0)
                ranges[:d] = ranges[:d].max()
                units = np.maximum(units, ranges)
                table, lengths = _standardized(X, y, origin, units, fit_intercept)
            near = lengths <= _FAR**2 * max(lower_quantile(lengths, 1 - eps), 1)
            penalty = np.minimum(ridge / units[:d] / units[:d], _HUGE)
        table[~near] = 0
        span = None
        if d > n:
            span, triangle = np.linalg.qr(table[:, :d].T)
            # Where the rows are dependent, rounding would pass for a feature of tiny units.
            triangle[np.abs(triangle) < _ROUNDING * np.linalg.norm(triangle, axis=0)] = 0
            table, penalty = np.column_stack([triangle.T, table[:, d:]]), penalty[:n]
        penalty = np.pad(penalty, (0, int(fit_intercept)))
        return cls(table, penalty, near, origin, units, span, fit_intercept)

    @property
    def features(self) -> Array:
        """The columns that have a coefficient, the intercept's included."""
        return self.table[:, : len(self.penalty)]

    @property
    def outputs(self) -> int:
        """The number of responses. If there are several, coefficients have a column for each."""
        return int(self.table.shape[1] - len(self.penalty))

    @property
    def response_columns(self) -> int | slice:
        """Where the responses are in `table`, `origin` and `units`."""
        return -1 if self.outputs == 1 else slice(-self.outputs, None)

    @property
    def width(self) -> int:
        """The number of features, without the intercept's."""
        return len(self.penalty) - self.has_intercept

    @property
    def responses(self) -> Array:
        """The standardised y."""
        return self.table[:, self.response_columns]

    def residuals(self, coefficients: Array) -> Array:
        """Each row's response less its prediction."""
        identity = np.eye(self.outputs)[:, self.response_columns]
        return np.asarray(self.table @ np.concatenate([-coefficients, identity]))

    def restore(self, coefficients: Array) -> tuple[Array, Any]:
        """Coefficients of `features`, as the slopes and the intercept in the data's units."""
        d, y, width = len(self.units) - self.outputs, self.response_columns, self.width
        slopes = coefficients[:width] if self.span is None else self.span @ coefficients[:width]
        slopes = ((slopes * self.units[y]).T / self.units[:d]).T
        intercept = self.origin[y] + self.units[y] * coefficients[width:].sum(axis=0)
        intercept -= self.origin[:d] @ slopes
        return slopes, intercept if intercept.ndim else float(intercept)


def _standardized(
    X: Array, y: Array, origin: Array, units: Array, fit_intercept: bool
) -> tuple[Array, Array]:
    """The table, and the squared length of each of its rows."""
    (n, d), k = X.shape, y.shape[1]
    table = np.empty((n, d + fit_intercept + k))
    standardize(X, origin[:d], units[:d], table[:, :d])
    table[:, d:-k], table[:, -k:] = 1, (y - origin[d:]) / units[d:]
    return table, squared_norms(table)
