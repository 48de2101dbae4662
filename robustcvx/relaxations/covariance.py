"""The spectral relaxation on whitened, flattened outer products, which tests a covariance."""

import math
import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.lanczos import FAILURE_PROBABILITY, seed_from
from robustcvx.core.moments import row_blocks
from robustcvx.core.univariate import chi_square_quantile
from robustcvx.relaxations.answers import Separation
from robustcvx.relaxations.base import Relaxation
from robustcvx.relaxations.covariance_lanczos import SLACK, top_pairs
from robustcvx.relaxations.covariance_whitening import gram, invariant_rows
from robustcvx.relaxations.spectral import Spectral

if TYPE_CHECKING:
    import cvxpy as cp

_MOST_LIFTED = 12  # columns; up to here the features cost less than the iteration
_PANEL = 50  # columns
_MAX_CUTS = 4
_RARELY = 0.01  # the chance that a clean sample has a longer row than the threshold allows for
_ROUNDING = 1.0005
_HASHED = 1e-4  # of the start; so little that affine images of the data take the same steps
_CONFIRMING_SLACK = 1.03


class OuterProducts(Relaxation):
    """{H ⪰ 0, tr H ≤ 1} on the flattened (zzᵀ - I)/√2, for whitened rows z (book 4.2).

    An extreme witness is a symmetric A with ‖A‖_F = 1, and its score is (zᵀAz - tr A)²/2. That has
    mean 1 on any Gaussian, and is large both where outliers inflate the covariance and where they
    shrink it. The book's flattening gives the Gaussian a covariance of 4I; this one gives I.

    Up to 12 dimensions the oracle is exact. Beyond, it runs Lanczos on d × d matrices, at O(n d²) a
    step, and never lifts a row. Its value is then an upper bound except with probability 1e-9 over
    `seed`. A small part of the start comes from a hash of the rows, so rows chosen with the seed in
    view raise that only to 1e-5. Once the value is known to be above the level asked about, it is
    only an estimate.

    Args:
        seed: For the start of the iteration.
        resolution: A direction with a smaller standard deviation holds only rounding errors.
    """

    degree, power = 0, 4
    slack = SLACK

    def __init__(self, seed: int = 0, resolution: float = 0.0) -> None:
        self.seed, self.resolution = seed, resolution

    def constraints(self, H: "cp.Variable") -> "list[cp.Constraint]":
        return Spectral().constraints(H)

    def lift(self, centered: Array) -> Array:
        """The features of rows that are white already. They specify what the oracle computes."""
        i, j = np.triu_indices(centered.shape[1])
        products = centered.T[i]
        products *= centered.T[j]
        products[i == j] = (products[i == j] - 1) / math.sqrt(2)
        return products.T

    def separate(self, centered: Array, weights: Array, level: float) -> Separation:
        """Each cut keeps the whitening of these weights."""
        Z, basis = invariant_rows(centered, weights, self.resolution)
        value, forms = self.worst_forms(Z, weights[weights > 0], level)
        # A row that is out already may score so high that an LP would see nothing else.
        cap = max(float(np.abs(_deviations(Z, form)).max()) for form in forms)

        def cuts(rows: Array) -> Array:
            white = rows @ basis
            return np.array([_deviations(white, A).clip(-cap, cap) ** 2 / 2 for A in forms])

        def factors() -> list[Array]:
            i, j = np.triu_indices(forms.shape[1])
            return list((forms[:, i, j] * np.where(i == j, 1, math.sqrt(2)))[:, :, None])

        return Separation(value, cuts, BoundAgain(self, value), factors)

    def threshold(self, n: int, d: int) -> float:
        """The Marchenko-Pastur edge of the features, plus what the longest rows add to it.

        The constants come from simulating clean data.
        """
        if d == 0:
            return 0.0
        features = d * (d + 1) / 2
        longest = min(chi_square_quantile(1 - _RARELY / n, d), n)
        edge = (1 + math.sqrt((features + 4 * d + 8) / n)) ** 2
        return SLACK * (edge + 0.4 * longest**2 / n)

    def upper_bound(self, Z: Array, weights: Array, level: float) -> float:
        """The value alone, for white rows in any axes, in a third fewer steps.

        All of the start comes from the hash. So it fails with probability 1e-5 for any rows.
        """
        return self.worst_forms(Z, weights, level, is_seeded=False)[0]

    def worst_forms(
        self, Z: Array, weights: Array, level: float, *, is_seeded: bool = True
    ) -> tuple[float, Array]:
        """The value for white rows, and the worst witness A with any others above `level`.

        They are scaled by the same allowance as the value, so that a filter sees the same excess.
        """
        (n, d), shares = Z.shape, (weights / weights.sum()).astype(np.float32)
        if d == 0:
            return 0.0, np.zeros((1, 0, 0))
        i, j = np.triu_indices(d)
        lengths = np.where(i == j, 1, math.sqrt(2))

        def form(vector: Array) -> Array:
            matrix = np.empty((d, d))
            matrix[i, j] = matrix[j, i] = vector / lengths
            return matrix

        def times(vector: Array) -> Array:
            deviations = _deviations(Z, form(vector))
            # With no negative weight the product is symmetric, at half the cost.
            least = deviations.min()
            image = gram(Z, (deviations - least) * shares) + least * white
            return np.asarray((image - deviations @ shares * np.eye(d))[i, j] * lengths / 2)

        if d <= _MOST_LIFTED:
            moments = sum(gram(self.lift(Z[b]), shares[b]) for b in row_blocks(n, 2 * len(i)))
            values, vectors = np.linalg.eigh(moments)
            value, values, vectors = float(values[-1]), values[::-1], vectors.T[::-1]
        else:
            white = gram(Z, shares)
            start = np.random.default_rng(seed_from(Z.T)).standard_normal(len(i))
            failure = FAILURE_PROBABILITY / _HASHED
            if is_seeded:
                seeded = np.random.default_rng(self.seed).standard_normal(len(i))
                start, failure = seeded + _HASHED * start, FAILURE_PROBABILITY
            value, values, vectors = top_pairs(times, start, level, failure, self.slack)
        count = np.clip(np.count_nonzero(values > level), 1, _MAX_CUTS)
        allowance = math.sqrt(value / values[0]) if values[0] > 0 else 1.0
        return value, allowance * np.array([form(vector) for vector in vectors[:count]])


@dataclass(frozen=True, eq=False)
class BoundAgain:
    """A proof that runs the oracle from a fresh start, until it confirms the value or can't."""

    relaxation: OuterProducts
    value: float

    def __call__(self, centered: Array, weights: Array, /) -> float:
        fresh = OuterProducts(secrets.randbits(64), self.relaxation.resolution)
        fresh.slack = _CONFIRMING_SLACK
        return fresh.separate(centered, weights, self.value * _ROUNDING).value


def _deviations(Z: Array, form: Array) -> Array:
    """zᵀAz - tr A for each row z. Only the panels of A's upper triangle are multiplied."""
    upper = (np.triu(form) + np.triu(form, 1)).astype(Z.dtype)
    deviations = np.full(len(Z), -np.trace(form), Z.dtype)
    for block in row_blocks(*Z.shape):
        for j in range(0, len(form), _PANEL):
            panel, columns = slice(j, j + _PANEL), Z[block].T
            images = upper[panel, j:] @ columns[j:]
            deviations[block] += np.einsum("ij,ij->j", images, columns[panel])
    return deviations
