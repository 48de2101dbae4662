"""The built-in losses of a linear classifier, as `gradients` callables."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_flag, as_nonnegative, as_stored_samples, as_vector, is_sparse
from robustcvx.core.linear import as_signs, in_step
from robustcvx.estimators.minimize.design import Design
from robustcvx.estimators.minimize.newton import largest_curvature, newton
from robustcvx.estimators.minimize.objective import Fit
from robustcvx.estimators.minimize.rows import Rows, as_rows, scale_rows, with_cells, with_ones

_TOLERANCE = 1e-10  # of the loss, for each unit of weight
_HINGE_TOLERANCE = 1e-5  # the duality gap, as a share of the objective
_SLOW_TOLERANCE = 1e-3  # the same, once a round no longer halves it
_MULTIPLIER_ROUNDS = 60


class MarginLoss(ABC):
    """Σ loss(yᵢ (w·xᵢ + b)) + (ridge/2)‖w‖², as a function from (w, b) to one gradient a sample.

    The rows sum to the whole gradient. Each bears an equal part of the penalty's; if X is sparse,
    a column's part goes only to the rows that fill it, so that the result is as sparse as X.

    Args:
        X: Dense or sparse, shape (n, d). It is never changed or made dense.
        y: Two classes. The one that sorts last counts as +1.
        ridge: 1/C in scikit-learn's terms. The default suits any units: once each column is
            divided by the median size of its non-zero deviations, it is the square root of the
            number of those in a typical row.
        fit_intercept: Whether a point has a last entry, b, which is not penalised.

    Attributes:
        X: The features, as a float array or in CSR form.
        x0: A point of zeros, to start from.
    """

    def __init__(
        self, X: Any, y: ArrayLike, *, ridge: float | None = None, fit_intercept: bool = True
    ) -> None:
        self.X = as_rows(as_stored_samples(X))
        self.signs = as_signs(in_step(y, X), self.X.shape[0])
        ridge = None if ridge is None else as_nonnegative(ridge, "ridge")
        self.design = Design(self.X, ridge, as_flag(fit_intercept, "fit_intercept"))
        self.x0 = np.zeros(len(self.design.penalty))

    def __call__(self, x: ArrayLike) -> Rows:
        x = as_vector(x, len(self.x0), "x")
        X = with_ones(self.X) if self.design.has_intercept else self.X
        with np.errstate(over="ignore", invalid="ignore"):
            rows = scale_rows(X, -self.signs * self.pulls(self.signs * (X @ x)))
        penalty = self.design.plain_penalty_gradient(x)
        if not is_sparse(rows):
            return rows + penalty / len(rows)
        filled = np.bincount(rows.indices, minlength=len(x))
        rows = with_cells(rows, rows.data + penalty[rows.indices] / filled[rows.indices])
        empty = np.flatnonzero((filled == 0) & (penalty != 0))
        return rows + type(rows)((penalty[empty], (empty % rows.shape[0], empty)), shape=rows.shape)

    @staticmethod
    @abstractmethod
    def values(margins: Array) -> Array:
        """The loss at each margin."""

    @staticmethod
    @abstractmethod
    def pulls(margins: Array) -> Array:
        """Minus the loss's derivative, between 0 and 1."""

    @abstractmethod
    def solve(self, rows: Rows, signs: Array, weights: Array, x: Array, pulls: Array) -> Fit:
        """The exact weighted fit on these rows of the design, from a point and its pulls."""


class LogisticLoss(MarginLoss):
    """log(1 + exp(-margin)). See `MarginLoss` for the arguments.

    Example:
        >>> loss = LogisticLoss([[1.0], [-3.0]], [1, 0], fit_intercept=False)
        >>> loss(loss.x0).tolist()
        [[-0.5], [-1.5]]
    """

    @staticmethod
    def values(margins: Array) -> Array:
        return np.asarray(np.logaddexp(0, -margins))

    @staticmethod
    def pulls(margins: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(np.minimum(margins, 700))))

    def solve(self, rows: Rows, signs: Array, weights: Array, x: Array, pulls: Array) -> Fit:
        def derivatives(predictions: Array) -> tuple[Array, Array]:
            pulls = self.pulls(signs * predictions)
            return -weights * signs * pulls, weights * pulls * (1 - pulls)

        return Fit(*newton(rows, self.design.penalty, derivatives, x, _TOLERANCE * weights.sum()))


class HingeLoss(MarginLoss):
    """max(0, 1 - margin): the support vector machine. See `MarginLoss` for the arguments."""

    @staticmethod
    def values(margins: Array) -> Array:
        return np.asarray(np.maximum(0, 1 - margins))

    @staticmethod
    def pulls(margins: Array) -> Array:
        return np.asarray(margins < 1, dtype=float)

    def solve(self, rows: Rows, signs: Array, weights: Array, x: Array, pulls: Array) -> Fit:
        """The method of multipliers: each round rounds off the kink about the last pulls."""

        def derivatives(pulls: Array, sharpness: float, predictions: Array) -> tuple[Array, Array]:
            wanted = pulls + sharpness * (1 - signs * predictions)
            granted = np.clip(wanted, 0, 1)
            return -weights * signs * granted, weights * sharpness * (granted == wanted)

        penalty, gap = self.design.penalty, float(weights.sum())
        sharpest = largest_curvature(rows, penalty)
        sharpness = min(1.0, sharpest / 10)
        for _ in range(_MULTIPLIER_ROUNDS):
            rounded = partial(derivatives, pulls, sharpness)
            x, is_solved = newton(rows, penalty, rounded, x, 1e-3 * gap / sharpness)
            margins = signs * (rows @ x)
            pulls = np.clip(pulls + sharpness * (1 - margins), 0, 1)
            loss = weights @ self.values(margins)
            gap, last_gap = float(loss - weights @ (pulls * (1 - margins))), gap
            is_slow = sharpness == sharpest and gap > last_gap / 2
            tolerance = _SLOW_TOLERANCE if is_slow else _HINGE_TOLERANCE
            if gap <= tolerance * (loss + penalty @ x**2 / 2) + 1e-12:
                return Fit(x, is_solved, -signs * pulls)
            sharpness = min(3 * sharpness, sharpest)
        return Fit(x, False, -signs * pulls)
