"""Features and responses in coordinates where no unit, shift or far row can spoil a product."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.columns import column_scales, standardize

RESOLUTION = 1e-10  # of the responses' spread: smaller residuals are rounding
_SCALING_ROWS = 511
_FAR = 1e5  # times the radius that holds all but an eps share of the rows
_HUGE = 1e100  # a squared length past which sums of products may overflow


@dataclass(frozen=True, eq=False)
class Design:
    """A standardised copy of the data.

    Attributes:
        table: One row a sample: the features, then 1 if there is an intercept, then the response.
            Rows that aren't `near` are zero.
        penalty: The ridge on each coefficient, in these coordinates.
        near: The rows that aren't so far out that they must be outliers.
        origin: What was subtracted from each column of X, and last from y.
        units: What they were then divided by.
        span: With more columns than rows, the features are coordinates in this basis of the rows.
    """

    table: Array
    penalty: Array
    near: Mask
    origin: Array
    units: Array
    span: Array | None

    @classmethod
    def of(cls, X: Array, y: Array, eps: float, ridge: float, fit_intercept: bool) -> Self:
        """Columns are centred only if an intercept can undo that."""
        n, d = X.shape
        scales = partial(
            column_scales, sample_size=_SCALING_ROWS, is_centred=fit_intercept, by_least_step=True
        )
        origin, units = map(np.append, scales(X), scales(y[:, None]))
        units[units == 0] = 1
        with np.errstate(over="ignore"):
            if d > n:
                units[:d] = np.median(units[:d])  # a rotation needs one unit for all
            table, lengths = _standardized(X, y, origin, units, fit_intercept)
            if lower_quantile(lengths, 1 - eps) > _HUGE:  # eps doesn't cover the far rows
                reach = np.abs(np.column_stack([X, y]) / 2 - origin / 2).max(axis=0)
                units = np.maximum(units, np.append(reach[:d].max(), reach[d])[[0] * d + [1]])
                table, lengths = _standardized(X, y, origin, units, fit_intercept)
            near = lengths <= _FAR**2 * max(lower_quantile(lengths, 1 - eps), 1)
            penalty = np.minimum(ridge / units[:d] / units[:d], _HUGE)
        table[~near] = 0
        span = None
        if d > n:
            span, triangle = np.linalg.qr(table[:, :d].T)
            table, penalty = np.column_stack([triangle.T, table[:, d:]]), penalty[:n]
        return cls(table, np.pad(penalty, (0, int(fit_intercept))), near, origin, units, span)

    @property
    def features(self) -> Array:
        """The columns that have a coefficient, the intercept's included."""
        return self.table[:, :-1]

    @property
    def has_intercept(self) -> bool:
        """Whether the last of the features is the constant."""
        return len(self.penalty) > min(len(self.table), len(self.units) - 1)

    @property
    def responses(self) -> Array:
        """The standardised y."""
        return self.table[:, -1]

    def residuals(self, coefficients: Array) -> Array:
        """Each row's response less its prediction."""
        return np.asarray(self.table @ np.append(-coefficients, 1))

    def restore(self, coefficients: Array) -> tuple[Array, float]:
        """Coefficients of `features`, as the slopes and the intercept in the data's units."""
        width = len(self.units) - 1 if self.span is None else self.span.shape[1]
        slopes = coefficients[:width] if self.span is None else self.span @ coefficients[:width]
        slopes = slopes * self.units[-1] / self.units[:-1]
        level = self.origin[-1] + self.units[-1] * coefficients[width:].sum()
        return slopes, float(level - self.origin[:-1] @ slopes)


def _standardized(
    X: Array, y: Array, origin: Array, units: Array, fit_intercept: bool
) -> tuple[Array, Array]:
    """The table, and the squared length of each of its rows."""
    n, d = X.shape
    table = np.empty((n, d + fit_intercept + 1))
    standardize(X, origin[:d], units[:d], table[:, :d])
    table[:, d:-1], table[:, -1] = 1, (y - origin[d]) / units[d]
    return table, squared_norms(table)
