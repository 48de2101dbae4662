"""The built-in losses of a linear classifier, as `gradients` callables."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_flag, as_nonnegative, as_stored_samples, as_vector, is_sparse
from robustcvx.core.linear import as_signs, in_step
from robustcvx.core.rows import Rows, as_rows, scale_rows, with_cells, with_ones
from robustcvx.estimators.minimize.design import Design
from robustcvx.estimators.minimize.problem import Parameters
from robustcvx.solvers.newton import largest_curvature, newton

_TOLERANCE = 1e-10  # of the loss, for each unit of weight
_HINGE_TOLERANCE = 1e-5  # the duality gap, as a share of the objective
_SLOW_TOLERANCE = 1e-3  # the same, once a round no longer halves it
_MULTIPLIER_ROUNDS = 60


class MarginLoss(ABC):
    """Σ loss(yᵢ (w·xᵢ + b)) + (ridge/2)‖w‖², as a function from (w, b) to one gradient a sample.

    The rows sum to the whole gradient. Each has an equal part of the penalty's; if X is sparse,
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
            rows = scale_rows(X, -self.signs * self.duals(self.signs * (X @ x)))
        penalty = self.design.unscaled_penalty_gradient(x)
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
    def duals(margins: Array) -> Array:
        """Minus the loss's derivative, which is the dual variable. It is between 0 and 1."""

    @abstractmethod
    def solve(self, rows: Rows, signs: Array, weights: Array, x: Array, duals: Array) -> Parameters:
        """The exact weighted fit on these rows of the design, from a point and its duals."""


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
    def duals(margins: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(np.minimum(margins, 700))))

    def solve(self, rows: Rows, signs: Array, weights: Array, x: Array, duals: Array) -> Parameters:
        def derivatives(predictions: Array) -> tuple[Array, Array]:
            duals = self.duals(signs * predictions)
            return -weights * signs * duals, weights * duals * (1 - duals)

        return Parameters(
            *newton(rows, self.design.penalty, derivatives, x, _TOLERANCE * weights.sum())
        )


class HingeLoss(MarginLoss):
    """max(0, 1 - margin): the support vector machine. See `MarginLoss` for the arguments."""

    @staticmethod
    def values(margins: Array) -> Array:
        return np.asarray(np.maximum(0, 1 - margins))

    @staticmethod
    def duals(margins: Array) -> Array:
        return np.asarray(margins < 1, dtype=float)

    def solve(self, rows: Rows, signs: Array, weights: Array, x: Array, duals: Array) -> Parameters:
        """The method of multipliers, with penalty rho. Each round smooths the kink."""

        def derivatives(duals: Array, rho: float, predictions: Array) -> tuple[Array, Array]:
            unclipped = duals + rho * (1 - signs * predictions)
            clipped = np.clip(unclipped, 0, 1)
            return -weights * signs * clipped, weights * rho * (clipped == unclipped)

        penalty, gap = self.design.penalty, float(weights.sum())
        max_rho = largest_curvature(rows, penalty)
        rho = min(1.0, max_rho / 10)
        for _ in range(_MULTIPLIER_ROUNDS):
            rounded = partial(derivatives, duals, rho)
            x, is_solved = newton(rows, penalty, rounded, x, 1e-3 * gap / rho)
            margins = signs * (rows @ x)
            duals = np.clip(duals + rho * (1 - margins), 0, 1)
            loss = weights @ self.values(margins)
            gap, last_gap = float(loss - weights @ (duals * (1 - margins))), gap
            is_slow = rho == max_rho and gap > last_gap / 2
            tolerance = _SLOW_TOLERANCE if is_slow else _HINGE_TOLERANCE
            if gap <= tolerance * (loss + penalty @ x**2 / 2) + 1e-12:
                return Parameters(x, is_solved, duals)
            rho = min(3 * rho, max_rho)
        return Parameters(x, False, duals)
