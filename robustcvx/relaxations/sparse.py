"""The sparse relaxation: witnesses that stand in for v vᵀ, over k-sparse unit vectors v."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_count, as_positive, as_symmetric
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.core.moments import second_moment, squared_norms
from robustcvx.core.norms import UnitDirections
from robustcvx.core.univariate import NORMAL
from robustcvx.relaxations.answers import Maximum, MomentProof, Separation
from robustcvx.relaxations.base import Relaxation
from robustcvx.relaxations.spectral import Spectral
from robustcvx.solvers.column_generation import Oracle
from robustcvx.solvers.sparse_bracket import dual_bound
from robustcvx.solvers.sparse_sdp import leading_vectors, solve_sparse
from robustcvx.solvers.sparse_vectors import squared_width

if TYPE_CHECKING:
    import cvxpy as cp

MAX_SIDE = 4000
_ORACLE_TOL = 0.02  # below the threshold's own margin
_CLOSE_TOL = 2e-3  # below the reweighting's
ORACLE_STEPS = 300
_DISCOUNT = 0.6  # fitted: the best dual's k·max|Uᵢⱼ| is less than soft thresholding's
_MARGIN = 3.0  # in units of 1/√n


class Sparse(Relaxation):
    """The book's C(H): H ⪰ 0, tr H ≤ 1, ‖H‖_F ≤ 1, Σᵢ ‖Hᵢ‖₂ ≤ √k and ‖H‖₁ ≤ k (section 3.6).

    Its value is at least the variance in every k-sparse direction. The Frobenius and row bounds
    follow from the other three (docs/sparse.md), so the structured solver needs only those.

    `separate` takes at most `max_steps` of ADMM, after the closed-form bounds.

    Example:
        >>> found = Sparse(k=2).maximize(np.ones((5, 5)))
        >>> round(found.lower, 2), round(found.upper, 2)
        (2.0, 2.0)
    """

    def __init__(self, k: int, *, max_steps: int = ORACLE_STEPS) -> None:
        self.k, self.max_steps = as_count(k, "k"), max_steps

    def __repr__(self) -> str:
        return f"{type(self).__name__}(k={self.k})"

    def constraints(self, H: "cp.Variable") -> "list[cp.Constraint]":
        import cvxpy as cp

        return [
            H >> 0,
            cp.trace(H) <= 1,
            cp.norm(H, "fro") <= 1,
            cp.sum(cp.norm(H, 2, axis=1)) <= math.sqrt(self.k),
            cp.sum(cp.abs(H)) <= self.k,
        ]

    def maximize(self, S: ArrayLike, level: float | None = None, *, tol: float = 1e-3) -> Maximum:
        """max ⟨S, H⟩ to a relative gap of `tol`, or until its side of `level` is known."""
        matrix, tol = as_symmetric(S, "S"), as_positive(tol, "tol")
        if level is not None and math.isnan(level):
            raise InputError("level must be a number, not NaN.")
        self.require_small(len(matrix))
        unit = float(np.abs(matrix).max()) or 1.0
        found = solve_sparse(matrix / unit, self.k, tol, None if level is None else level / unit)
        upper, bound = max(found.lower, found.upper), SparseDualBound(self.k, unit * found.dual)
        return Maximum(found.witness(), unit * found.lower, unit * upper, bound)

    def separate(self, centered: Array, weights: Array, level: float | None) -> Separation:
        """Beside the worst witness, it cuts with every other violated k-sparse direction found."""
        self.require_small(centered.shape[1])
        S = second_moment(centered, weights)
        unit = float(S.max()) or 1.0
        S /= unit
        tol, limit = (_CLOSE_TOL, None) if level is None else (_ORACLE_TOL, level / unit)
        found = solve_sparse(S, self.k, tol, limit, self.max_steps)
        support, factor = found.support, found.factor()

        @cache
        def others() -> Array:
            values, vectors = leading_vectors(S, self.k)
            return np.asarray(vectors[1:][values[1:] > (limit or found.lower)])

        def cuts(rows: Array) -> Array:
            worst = squared_norms(rows.take(support, axis=1) @ factor)
            return np.vstack([worst, (others() @ rows.T) ** 2])

        def factors() -> list[Array]:
            worst = np.zeros((len(S), factor.shape[1]))
            worst[support] = factor
            return [worst, *others()[:, :, None]]

        found.dual *= unit
        proof = MomentProof(SparseDualBound(self.k, found.dual))
        return Separation(unit * found.upper, cuts, proof, factors)

    def _cut_oracle(self, centered: Array, level: float | None) -> Oracle:
        """Cuts from `separate`, which stops as soon as it has decided the level."""

        def oracle(weights: Array) -> tuple[float, Array]:
            found = self.separate(centered, weights, level)
            return found.value, found.cuts(centered)

        return oracle

    def norm(self, d: int) -> UnitDirections:
        """The book's ℓ2,k norm. A vector is ⌈d/k⌉ pieces of k entries."""
        name = f"ℓ2 on the {self.k} largest entries"
        return UnitDirections(name, squared_width(d, self.k), math.sqrt(math.ceil(d / self.k)))

    @staticmethod
    def require_small(d: int) -> None:
        """Refuse a size at which each of the solver's steps would take many seconds."""
        if d > MAX_SIDE:
            raise TooLargeError(
                f"The sparse relaxation takes up to {MAX_SIDE:,} columns; got {d:,}. Use "
                f"method='auto', which needs no d × d matrix."
            )

    def threshold(self, n: int, d: int) -> float:
        """What soft thresholding proves about a clean sample, at the best cut-off t.

        In units of 1/√n the cut-off costs about k·t. It leaves the largest diagonal entry, and a
        Wigner matrix of thresholded Gaussians. The constants are fitted to simulations.
        """

        def excess(t: float) -> float:
            variance = 2 * (1 + t * t) * NORMAL.cdf(-t) - 2 * t * NORMAL.pdf(t)
            left = 2 * math.sqrt(d * max(variance, 0) + math.log(d))
            return _DISCOUNT * (self.k - 1) * t + left

        least = min(excess(step / 20) for step in range(120)) + _MARGIN
        return min((1 + least / (2 * math.sqrt(n))) ** 2, Spectral().threshold(n, d))


@dataclass(frozen=True, eq=False)
class SparseDualBound:
    """A matrix U, which bounds any S's value by λmax(S - U) + k·max|Uᵢⱼ| with one eigenvalue."""

    k: int
    dual: Array = field(repr=False)

    def __call__(self, S: Array) -> float:
        return dual_bound(S, self.dual / 2 + self.dual.T / 2, self.k)
