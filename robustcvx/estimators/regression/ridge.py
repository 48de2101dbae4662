"""Weighted ridge regression that follows a change of weights cheaply."""

from functools import cached_property
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import second_moment, squared_norms
from robustcvx.estimators.regression.design import Design

_CANCELLATION = 1e3  # subtracting more than this many times what remains costs too many digits
_NULL = 1e-14  # of the top eigenvalue of a correlation matrix; rounding leaves this much
_WELL_POSED = 1e8  # a bound on the inverse's entries, below which Cholesky's factor will do


class RidgeFit:
    """The minimiser of Σ weightᵢ·residualᵢ² plus the design's penalty, for weights in [0, 1].

    Attributes:
        products: The weighted Gram matrix of the design's table.
        hessian: Its features' part, plus the penalty.
        whitener: W with W Wᵀ the Hessian's inverse, on the directions that the rows determine.
        coefficients: Shape (p,) for the design's p features, or (p, k) for k responses.
    """

    def __init__(
        self, design: Design, weights: Array | Mask, products: Array | None = None
    ) -> None:
        self.design, self.weights = design, np.where(design.near, weights, 0.0)
        self.products = _products(design, self.weights) if products is None else products
        size = len(design.penalty)
        self.hessian = self.products[:size, :size] + np.diag(design.penalty)
        self.whitener, self._undetermined = inverse_root(self.hessian)
        if design.span is not None and self._undetermined.size:
            # Removed rows leave directions free. Move along them to the slopes of least norm.
            free, width = np.linalg.qr(self._undetermined)[0], design.width
            self.whitener -= free @ np.linalg.lstsq(free[:width], self.whitener[:width])[0]
        self.coefficients = self.solve(self.products[:size, design.response_columns])

    def reweighted(self, weights: Array | Mask) -> Self:
        """The fit under other weights, at the cost of a product over the changed rows."""
        changes = np.where(self.design.near, weights, 0.0) - self.weights
        if not changes.any():
            return self
        products = self.products + second_moment(self.design.table, np.maximum(changes, 0))
        products -= second_moment(self.design.table, np.maximum(-changes, 0))
        is_accurate = (self.products.diagonal() <= _CANCELLATION * products.diagonal()).all()
        return type(self)(self.design, weights, products if is_accurate else None)

    def solve(self, vector: Array) -> Array:
        """The Hessian's inverse times a vector, or times each column of a matrix."""
        return np.asarray(self.whitener @ (self.whitener.T @ vector))

    def refined(self) -> Array:
        """The coefficients after a Newton step, which wins back what the normal equations lose."""
        table, penalty = self.design.table, self.design.penalty
        correlations = ((self.weights * self.residuals.T) @ table)[..., : len(penalty)]
        return self.coefficients + self.solve((correlations - penalty * self.coefficients.T).T)

    @cached_property
    def residuals(self) -> Array:
        """Every row's, whatever its weight."""
        return self.design.residuals(self.coefficients)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """The trace of the hat matrix."""
        return float(self.whitener.shape[1] - self.design.penalty @ squared_norms(self.whitener))

    @cached_property
    def leverages(self) -> Array:
        """The variance of each row's prediction over the noise's. Huge where it is undetermined."""
        return squared_norms(self.design.features @ np.hstack([self.whitener, self._undetermined]))


def inverse_root(matrix: Array) -> tuple[Array, Array]:
    """W with W Wᵀ a pseudo-inverse of a PSD matrix, and a basis of its null space.

    The null vectors are whitened as if their eigenvalue were rounding error, so they are very long.
    Rank is judged on the correlations, so it doesn't depend on the columns' units.
    """
    spreads = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1.0))[:, None]
    correlations = matrix / spreads / spreads.T
    try:
        root = _lower_inverse(np.linalg.cholesky(correlations)).T
        if squared_norms(root).max() < _WELL_POSED:
            return root / spreads, root[:, :0]
    except np.linalg.LinAlgError:
        pass
    values, axes = np.linalg.eigh(correlations)
    least = _NULL * max(values[-1], 1.0)
    root = axes / np.sqrt(np.maximum(values, least)) / spreads
    is_used = matrix.diagonal()[:, None] > 0  # rounding mustn't give an empty column a coefficient
    return root[:, values > least] * is_used, root[:, values <= least]


def _lower_inverse(lower: Array) -> Array:
    """By halves, as NumPy's inverse doesn't know a triangle and SciPy is slow to import."""
    half = len(lower) // 2
    if half < 24:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    inverse[:half, :half] = top = _lower_inverse(lower[:half, :half])
    inverse[half:, half:] = bottom = _lower_inverse(lower[half:, half:])
    inverse[half:, :half] = -bottom @ lower[half:, :half] @ top
    return inverse


def _products(design: Design, weights: Array) -> Array:
    if np.array_equal(weights, design.near):
        return np.asarray(design.table.T @ design.table)
    return second_moment(design.table, weights)
