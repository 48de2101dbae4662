"""The spectral relaxation on whitened, flattened outer products, which tests a covariance."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.lanczos import lanczos
from robustcvx.core.moments import row_blocks
from robustcvx.core.univariate import chi_square_quantile
from robustcvx.relaxations.answers import Separation
from robustcvx.relaxations.base import Relaxation
from robustcvx.relaxations.covariance_whitening import invariant_rows
from robustcvx.relaxations.spectral import Spectral

if TYPE_CHECKING:
    import cvxpy as cp

_WIDTH = 2  # of the Lanczos block: a product is BLAS-3 already, so more would only cost more
_SLACK = 1 / 0.9  # what a finished Lanczos iteration may fall short by
_MAX_CUTS = 4
_RARELY = 0.01


class OuterProducts(Relaxation):
    """{H ⪰ 0, tr H ≤ 1} on the flattened (zzᵀ - I)/√2, for whitened rows z (book 4.2).

    An extreme witness is a symmetric A with ‖A‖_F = 1, and its score is (zᵀAz - tr A)²/2. That has
    mean 1 on any Gaussian, and is large both where outliers inflate the covariance and where they
    shrink it. The book's flattening gives the Gaussian a covariance of 4I; this one gives I.

    The oracle runs Lanczos on d × d matrices, at O(n d²) a step, and never lifts a row. Its value
    is an upper bound except with probability 1e-9 over `seed`. Once it is known to be above the
    level asked about, it is only an estimate.

    Args:
        seed: For the start of the iteration.
        resolution: A direction with a smaller standard deviation holds only rounding errors.
    """

    degree = 0

    def __init__(self, seed: int = 0, resolution: float = 0.0) -> None:
        self.seed, self.resolution = seed, resolution

    def constraints(self, H: "cp.Variable") -> "list[cp.Constraint]":
        return Spectral().constraints(H)

    def lift(self, centered: Array) -> Array:
        """The features of rows that are white already. They specify what the oracle computes."""
        products = centered[:, :, None] * centered[:, None, :] - np.eye(centered.shape[1])
        return _flattened(products) / math.sqrt(2)

    def separate(self, centered: Array, weights: Array, level: float) -> Separation:
        """A witness includes its centre, the mean under these weights, so cuts ignore any shift."""
        Z, basis = invariant_rows(centered, weights, self.resolution)
        value, forms = worst_forms(Z, weights, self.seed, level)

        def cuts(rows: Array) -> Array:
            scores = _deviations((rows - weights @ rows) @ basis, forms) ** 2 / 2
            # A row that is out already may score so high that an LP would see nothing else.
            return np.asarray(np.minimum(scores, scores[:, weights > 0].max()))

        return Separation(value, cuts, _Proof(self, level))

    def threshold(self, n: int, d: int) -> float:
        """The Marchenko-Pastur edge of the features, plus what the longest rows add to it.

        The constants come from simulating clean data.
        """
        if d == 0:
            return 0.0
        features = d * (d + 1) / 2
        longest = min(chi_square_quantile(1 - _RARELY / n, d), n)
        edge = (1 + math.sqrt((features + 4 * d + 8) / n)) ** 2
        return _SLACK * (edge + 0.4 * longest**2 / n)


def worst_forms(Z: Array, weights: Array, seed: int, level: float) -> tuple[float, Array]:
    """The value for white rows, and the worst witness A with any others above `level`.

    They are scaled by the same allowance as the value, so that a filter sees the same excess.
    """
    d = Z.shape[1]
    if d == 0:
        return 0.0, np.zeros((1, 0, 0))
    shares = weights.astype(Z.dtype)

    def times(vectors: Array) -> Array:
        forms = _unflattened(vectors.T, d)
        images = np.zeros_like(forms)
        for block in row_blocks(len(Z), 4 * d):
            pulls = _deviations(Z[block], forms) * shares[block]
            for image, pull in zip(images, pulls, strict=True):
                image += (Z[block].T * pull) @ Z[block] - pull.sum() * np.eye(d)
        return _flattened(images).T / 2

    pairs = lanczos(times, d * (d + 1) // 2, seed, level, _WIDTH)
    count = np.clip(np.count_nonzero(pairs.values > level), 1, _MAX_CUTS)
    slack = min(pairs.slack, _SLACK)
    return slack * float(pairs.values[0]), math.sqrt(slack) * _unflattened(
        pairs.axes[:, :count].T, d
    )


@dataclass(frozen=True, eq=False)
class _Proof:
    relaxation: OuterProducts
    level: float

    def __call__(self, centered: Array, weights: Array, /) -> float:
        return self.relaxation.separate(centered, weights, self.level).value


def _deviations(Z: Array, forms: Array) -> Array:
    """zᵀAz - tr A, for each form A and each row z."""
    return np.array([np.einsum("ij,ij->i", Z @ A, Z) - np.trace(A) for A in forms.astype(Z.dtype)])


def _flattened(matrices: Array) -> Array:
    """Symmetric matrices as vectors with the same inner products."""
    i, j = np.triu_indices(matrices.shape[-1])
    return np.asarray(matrices[:, i, j] * np.where(i == j, 1, math.sqrt(2)))


def _unflattened(vectors: Array, d: int) -> Array:
    i, j = np.triu_indices(d)
    matrices = np.empty((len(vectors), d, d))
    matrices[:, i, j] = matrices[:, j, i] = vectors / np.where(i == j, 1, math.sqrt(2))
    return matrices
