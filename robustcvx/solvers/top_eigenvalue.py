"""An upper bound on λmax(Σ wᵢ Aᵢ): exact where that is affordable, and otherwise by Lanczos."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import is_sparse
from robustcvx.core.lanczos import BLOCK, FAILURE_PROBABILITY, RitzPairs, lanczos, seed_from
from robustcvx.solvers.streamed_products import StreamedProducts

_LANCZOS_SHARE = 0.4  # of the gap, which goes to Lanczos's possible shortfall
_LEAST_SHORTFALL = 4e-5  # with less, Lanczos's basis would outgrow the memory
_EXACT_SIDE = 100  # over √tol: up to this side, forming the matrix costs less than Lanczos
_LARGEST_EXACT_SIDE = 10_000
_SPARSE_BLOCK = 4  # a sparse product gains little from more columns


class EigenvalueBounds:
    """Bounds the top eigenvalue under any weights, closely enough to certify a gap of `tol`.

    Attributes:
        fast: The terms in the precision that Lanczos may use.
        shortfall: The share by which a bound may exceed the eigenvalue.
        failure_probability: The chance that one bound is too low.
    """

    def __init__(self, terms: StreamedProducts, fast: StreamedProducts, tol: float) -> None:
        self.terms, self.fast = terms, fast
        affordable = min(_EXACT_SIDE / math.sqrt(min(tol, 1e-2)), _LARGEST_EXACT_SIDE)
        self.is_exact = terms.side <= min(affordable, max(len(terms.divisors), 1000))
        self.shortfall = 0 if self.is_exact else max(_LANCZOS_SHARE * tol, _LEAST_SHORTFALL)
        self.failure_probability = 0.0 if self.is_exact else FAILURE_PROBABILITY
        # Rows can be made orthogonal to any start that is known before the data.
        self._seed = 0 if self.is_exact else seed_from(terms.rows.X)

    def at(self, weights: Array, enough: float = math.inf) -> RitzPairs:
        """The bound is `slack * values[0]`. It may be infinite if it would exceed `enough`."""
        if not self.is_exact:
            return self._by_lanczos(weights, enough)
        from scipy.linalg import eigh

        side = self.terms.side
        leading = (max(side - 2 * BLOCK, 0), side - 1)
        values, axes = eigh(self.terms.moment(weights), subset_by_index=leading)
        return RitzPairs(np.maximum(values[::-1], 0), axes[:, ::-1], slack=1.0)

    def _by_lanczos(self, weights: Array, enough: float) -> RitzPairs:
        """With B the weighted rows, it runs on BᵀB or on BBᵀ, whichever is smaller."""
        fast = self.fast
        roots = np.sqrt(fast.by_row(weights)).astype(fast.dtype)[:, None]
        size = min(len(roots), fast.side)

        def times(vectors: Array) -> Array:
            if size < fast.side:
                return np.asarray(roots * fast.project(fast.combine(roots * vectors)), float)
            return np.asarray(fast.combine(roots**2 * fast.project(vectors)), float)

        self._seed += 1
        width = _SPARSE_BLOCK if is_sparse(fast.rows.X) else BLOCK
        # Rounding B's entries moves its norm by at most eps ‖B‖_F ≤ eps √size ‖B‖.
        rounding = 1 + 4 * float(np.finfo(fast.dtype).eps) * math.sqrt(size)
        limit = enough * (1 - self.shortfall) / rounding
        pairs = lanczos(times, size, self._seed, limit, width, self.shortfall)
        axes = pairs.axes
        if size < fast.side:
            axes = fast.combine(roots * axes) / np.sqrt(pairs.values + np.finfo(float).tiny)
        return RitzPairs(pairs.values, axes, rounding * pairs.slack)
