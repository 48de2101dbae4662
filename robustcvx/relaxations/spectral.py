"""The spectral relaxation, whose value is the top eigenvalue of the weighted covariance."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_symmetric
from robustcvx.core.moments import WeightedRows, principal_axes, top_eigenvalue
from robustcvx.core.norms import EUCLIDEAN, Norm
from robustcvx.relaxations.answers import Maximum, Reweighting, Separation
from robustcvx.relaxations.base import Relaxation
from robustcvx.solvers.reweighting import ReweightingSDP, ReweightingSolution

if TYPE_CHECKING:
    import cvxpy as cp

MAX_CUTS = 64
_TRACY_WIDOM_QUANTILE = 3.27  # of 99.9%, for real matrices
_ROUGH_TOL = 0.04  # mostly enough to tell which side of a level the optimum is on
_REWEIGHTING_TOL = 5e-3  # well below the threshold's own margin


class Spectral(Relaxation):
    """{H ⪰ 0, tr H ≤ 1}, with the score yᵀ H y (book 2.2.2). The set is exact, not relaxed.

    Example:
        >>> Spectral().maximize([[2, 0], [0, 5]]).upper
        5.0
    """

    def constraints(self, H: "cp.Variable") -> "list[cp.Constraint]":
        import cvxpy as cp

        return [H >> 0, cp.trace(H) <= 1]

    def maximize(self, S: ArrayLike, level: float | None = None, *, tol: float = 0.0) -> Maximum:
        values, axes = np.linalg.eigh(as_symmetric(S, "S"))
        value = max(float(values[-1]), 0.0)
        return Maximum(np.outer(axes[:, -1], axes[:, -1]) * (value > 0), value, value)

    def separate(self, centered: Array, weights: Array, level: float) -> Separation:
        return self.separate_spectrum(*principal_axes(centered, weights), level)

    def separate_weighted(self, rows: WeightedRows, level: float) -> Separation:
        if type(self).separate is not Spectral.separate:
            return super().separate_weighted(rows, level)
        return self.separate_spectrum(*rows.spectrum, level)

    def separate_spectrum(self, values: Array, axes: Array, level: float) -> Separation:
        """The oracle, from the covariance's eigenvalues (largest first) and eigenvectors."""
        violated = axes[:, : np.clip(np.count_nonzero(values > level), 1, MAX_CUTS)].T.copy()
        return Separation.along(float(values[0]), violated, top_eigenvalue)

    def reweight(self, centered: Array, eps: float, level: float | None = None) -> Reweighting:
        sdp = ReweightingSDP(centered, np.zeros(centered.shape[1]), eps)
        return reweight_from(None, sdp, level)[0]

    def norm(self, d: int) -> Norm:
        return EUCLIDEAN

    def threshold(self, n: int, d: int) -> float:
        """The Marchenko-Pastur edge (1 + √(d/n))², plus the Tracy-Widom fluctuation about it."""
        edge = math.sqrt(n) + math.sqrt(d)
        fluctuation = edge * math.cbrt(1 / math.sqrt(n) + 1 / math.sqrt(d))
        return (edge * edge + _TRACY_WIDOM_QUANTILE * fluctuation) / n


def reweight_from(
    start: ReweightingSolution | None, sdp: ReweightingSDP, level: float | None
) -> tuple[Reweighting, ReweightingSolution]:
    """`Spectral.reweight` from an earlier solution, and the solution for the next call."""
    solution = sdp.solve(_REWEIGHTING_TOL if level is None else _ROUGH_TOL, start=start)
    if level is not None and solution.lower <= level < solution.upper:
        solution = sdp.solve(_REWEIGHTING_TOL, start=solution)
    top = solution.factor[:, -1]
    direction = top / np.linalg.norm(top)
    return Reweighting(solution.weights, direction, solution.lower, solution.upper), solution
