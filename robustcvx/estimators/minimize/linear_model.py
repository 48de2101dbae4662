"""The density filter on the data behind a linear model's gradients, each a slope times a row.

A fit that passes through a leverage cluster makes its gradients short, and a product of two
Gaussians has a long tail to hide in. Features and residuals have neither fault. On the gradients
themselves, the filter fails `squared, random flips` and `logistic, 4`.
"""

from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import squared_norms, unit_rows
from robustcvx.core.rows import inverse_rms
from robustcvx.core.scaling import column_medians
from robustcvx.drivers.density.filter import DensityFilter
from robustcvx.drivers.density.table import ColumnSummary
from robustcvx.solvers.gradient_moment import GradientMoment

_ORIGIN = 1e-9  # times the start: 0 itself may be outside the loss's domain
_NEARBY = 0.01  # of the way from the origin to the fit
_TOLERANCE, _ROUNDING = 1e-5, 1e-9
_CONSTANT = 0.05  # the range of an intercept's column, over its size
_FEW_ROWS = 150  # too few for a histogram


class LinearModel:
    """The gradients read as a linear model's, plus a penalty's that all the samples share.

    Attributes:
        is_classifier: Whether the slopes are one falling function of the margins.
        features: For another linear model whose losses are curved at 0, up to one factor.
    """

    def __init__(self, gradients: Callable[[Array], Array], start: Array, fitted: Array) -> None:
        self._gradients, origin = gradients, gradients(_ORIGIN * start)
        self._per_unit = inverse_rms(origin, np.full(len(origin), 1 / len(origin)))
        self._origin = origin * self._per_unit
        self._directions = directions = np.nan_to_num(unit_rows(self._origin))
        self._is_known = known = np.asarray(directions.any(axis=1))
        across = known.sum() * np.eye(len(fitted)) - directions.T @ directions
        self._inverse = np.linalg.pinv(across, _ROUNDING, hermitian=True)
        half = self._at(fitted / 2)
        allowed = _TOLERANCE**2 * (squared_norms(self._origin) + squared_norms(half))
        is_linear = (squared_norms(self._sideways(half)) - allowed <= 0).all()
        slopes = _multiples(half, self._origin)[known]
        rises = np.diff(slopes[np.argsort(origin[known] @ fitted)])
        is_idle = squared_norms(half[~known]) <= _TOLERANCE**2
        self.is_classifier = bool(is_linear and (rises > -_TOLERANCE).all() and is_idle.all())
        self.features = self._features(_NEARBY * fitted) if is_linear else None

    def margin_weights(self, eps: float, rng: np.random.Generator) -> Array:
        """A classifier's, from each label times its features. Centring keeps a rare class."""
        column, is_intercept = _intercept(self._origin)
        rows = _tidied(self._origin[:, ~is_intercept])
        for sign in np.unique(np.sign(column)):
            mine = np.sign(column) == sign
            rows[mine] -= column_medians(rows[mine])
        density = DensityFilter.on_table(rows, eps, rng)
        density.as_unknown(with_core=False)
        return density.sample.weights

    def leverages(self) -> Array:
        """The rows' squared lengths, once whitened."""
        rows = self._origin
        return squared_norms(GradientMoment(rows, np.ones(len(rows))).whitened(rows))

    def error_probabilities(self, x: Array) -> Array:
        """A classifier's slopes, scaled to be 1/2 at 0."""
        return np.asarray(
            np.clip(_multiples(self._at(x), self._origin) / 2, _ROUNDING, 1 - _ROUNDING)
        )

    def residual_weights(
        self, features: Array, x: Array, eps: float, rng: np.random.Generator
    ) -> Array:
        """From the features beside the slopes at x. Only a squared loss's may be Gaussian."""
        responses, half, residuals = (
            _multiples(rows, features) for rows in (self._origin, self._at(x / 2), self._at(x))
        )
        size = np.median(np.abs(responses))
        is_squared = np.allclose(responses + residuals, 2 * half, _TOLERANCE, _TOLERANCE * size)
        rows = _tidied(np.column_stack([features[:, ~_intercept(features)[1]], responses]))
        table = ColumnSummary.of(rows, eps)
        rows[:, -1] = np.where(np.abs(residuals) > 100 * _ROUNDING * size, residuals, 0)
        density = DensityFilter.on_table(rows, eps, rng, 1.0 - table.is_gross, table.steps)
        if not (
            is_squared
            and len(rows) > _FEW_ROWS
            and density.could_be_gaussian()
            and density.as_gaussian()
        ):
            density.as_unknown(with_core=False)
        return density.sample.weights

    def _features(self, move: Array) -> Array | None:
        """A short move v changes a gradient by c (x·v) x, where c is the loss's curvature."""
        change = self._at(move) - self._origin
        bends = change @ (move / self._per_unit)
        is_curved = bends > _TOLERANCE**3 * np.abs(bends).max()
        if np.mean(~is_curved & self._is_known) > _NEARBY or not is_curved.any():
            return None
        rows = change / np.sqrt(np.where(is_curved, bends, np.inf))[:, None]
        column, is_intercept = _intercept(rows)
        if not is_intercept.any():  # nothing shows the signs; these keep a centred Gaussian one
            column = (-1.0) ** np.argsort(np.argsort(squared_norms(rows)))
        return np.asarray(rows / column[:, None])

    def _at(self, x: Array) -> Array:
        """The gradients less the penalty's, which is the vector that leaves them most parallel."""
        rows = self._gradients(x) * self._per_unit
        return np.asarray(rows - self._inverse @ self._sideways(rows).sum(axis=0))

    def _sideways(self, rows: Array) -> Array:
        along = np.vecdot(rows, self._directions)[:, None] * self._directions
        return np.asarray(rows * self._is_known[:, None] - along)


def _intercept(rows: Array) -> tuple[Array, Mask]:
    """The column whose cells have one size, and its place. Without one, it is a column of ones."""
    sizes = np.abs(rows)
    ranges = 1 - sizes.min(axis=0) / np.maximum(sizes.max(axis=0), 1e-300)
    is_intercept = (
        (np.arange(len(ranges)) == ranges.argmin()) & (ranges < _CONSTANT) & (len(ranges) > 1)
    )
    return np.prod(rows[:, is_intercept], axis=1), is_intercept


def _multiples(rows: Array, of: Array) -> Array:
    return np.asarray(np.vecdot(rows, of) / np.maximum(squared_norms(of), 1e-300))


def _tidied(rows: Array) -> Array:
    """Without the rounding errors, which would hide that a 0/1 column has ties."""
    floors = _ROUNDING * np.abs(rows).max(axis=1, keepdims=True)
    return np.where(np.abs(rows) > floors, rows, 0).astype(np.float32).astype(float)
