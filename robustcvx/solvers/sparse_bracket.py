"""Bounds on max ⟨S, H⟩ over {H ⪰ 0, tr H ≤ 1, ‖H‖₁ ≤ k}, recomputed from points.

For any symmetric U, ⟨S, H⟩ = ⟨S - U, H⟩ + ⟨U, H⟩ ≤ max(λmax(S - U), 0) + k·max|Uᵢⱼ|. The least such
bound is the optimum.
"""

from dataclasses import dataclass, field

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.solvers.bracket import relative_gap


@dataclass(eq=False)
class SparseBracket:
    """The best feasible points seen so far, and the values between which the optimum lies.

    Attributes:
        support: The coordinates outside which the witness is zero.
        block: The witness on them. It attains `lower`.
        dual: The U that proves `upper`.
    """

    S: Array = field(repr=False)
    k: float
    lower: float = 0.0
    upper: float = np.inf
    support: Indices = field(default_factory=lambda: np.zeros(1, np.intp), repr=False)
    block: Array = field(default_factory=lambda: np.zeros((1, 1)), repr=False)
    dual: Array = field(default_factory=lambda: np.zeros((1, 1)), repr=False)

    def offer_witness(self, support: Indices, block: Array) -> None:
        """Make a PSD block feasible, by scaling it or its off-diagonal part, and keep the best."""
        block = block / max(np.trace(block), 1.0)
        trace, norm = np.trace(block), np.abs(block).sum()
        repairs = [block]
        if norm > max(self.k, trace):
            share = max(self.k - trace, 0) / (norm - trace)
            diagonal = np.diag(np.diag(block))
            repairs = [block * (self.k / norm), diagonal + share * (block - diagonal)]
        part = self.S[np.ix_(support, support)]
        for repaired in repairs:
            if (value := float(np.vdot(part, repaired))) > self.lower:
                self.lower, self.support, self.block = value, support, repaired

    def offer_vector(self, vector: Array) -> None:
        """Offer the witness v vᵀ."""
        support = np.flatnonzero(vector)
        self.offer_witness(support, np.outer(vector[support], vector[support]))

    def offer_dual(self, dual: Array, top: float | None = None) -> float:
        """The bound that U proves, which is kept if it is the best. `top` is λmax(S - U)."""
        bound = dual_bound(self.S, dual, self.k, top)
        if bound < self.upper:
            self.upper, self.dual = bound, dual
        return bound

    @property
    def gap(self) -> float:
        """(upper - lower) / upper."""
        return relative_gap(self.lower, self.upper)

    def is_settled(self, tol: float, level: float | None) -> bool:
        """Whether the gap is within `tol`, or the optimum's side of the level is known.

        Above the level, the witness must also show half of the excess that is possible.
        """
        if level is not None and (self.upper <= level or 2 * self.lower > self.upper + level):
            return True
        return self.upper - self.lower <= tol * self.upper + 1e-12

    def factor(self) -> Array:
        """F with F Fᵀ = `block`, and as few columns as that takes."""
        values, axes = np.linalg.eigh(self.block)
        used = values >= 1e-12 * values[-1]
        return np.asarray(axes[:, used] * np.sqrt(values[used]))

    def witness(self) -> Array:
        """The whole matrix H."""
        H = np.zeros_like(self.S)
        H[np.ix_(self.support, self.support)] = self.block
        return H


def dual_bound(S: Array, dual: Array, k: float, top: float | None = None) -> float:
    """The upper bound that U proves. `top` is λmax(S - U), if it is known."""
    top = top_eigenvalue_of(S - dual) if top is None else top
    return max(top, 0.0) + k * float(max(dual.max(), -dual.min()))


def top_eigenvalue_of(matrix: Array) -> float:
    """λmax of a symmetric matrix. Coordinates that are coupled to no other cost nothing."""
    diagonal = np.diag(matrix)
    coupled = np.flatnonzero(np.count_nonzero(matrix, axis=1) > (diagonal != 0))
    values = np.linalg.eigvalsh(matrix[np.ix_(coupled, coupled)])
    return float(values.max(initial=diagonal.max()))


def clipped_dual(S: Array, threshold: float) -> Array:
    """The U with entries up to `threshold` that leaves the soft-thresholded S."""
    dual = np.clip(S, -threshold, threshold)
    np.fill_diagonal(dual, threshold)
    return np.asarray(dual)
