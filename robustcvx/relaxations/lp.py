"""The ℓp relaxation, for an error measured in a norm between ℓ1 and ℓ2."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive, as_symmetric
from robustcvx.core.errors import InputError
from robustcvx.core.moments import squared_norms
from robustcvx.core.norms import WitnessNorm
from robustcvx.relaxations.answers import Maximum
from robustcvx.relaxations.base import Relaxation

if TYPE_CHECKING:
    import cvxpy as cp

_DECIDED = 0.02  # the gap that will do once both bounds are on one side of the level
_MAX_CHECKS = 500
_STEPS_PER_CHECK = 10


class Lp(Relaxation):
    """{H ⪰ 0, ‖diag H‖_{q/2} ≤ 1} with 1/p + 1/q = 1, for 1 ≤ p ≤ 2 (book exercise 2.7).

    Its value is within π/2 of the largest variance along any v with ‖v‖_q ≤ 1 (Nesterov), and a
    certificate's `norm_bound` is on the ℓp error. For a PSD matrix, which is all that drivers pass,
    `maximize` climbs on a low-rank factor of H. For any other it solves the cvxpy statement.

    Example:
        >>> round(Lp(p=1).maximize(np.ones((3, 3))).upper, 2)
        9.0
    """

    def __init__(self, p: float = 1.0) -> None:
        self.p = as_positive(p, "p")
        if not 1 <= self.p <= 2:
            raise InputError(f"p must be between 1 and 2; got {p!r}.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p={self.p:g})"

    def constraints(self, H: "cp.Variable") -> "list[cp.Constraint]":
        import cvxpy as cp

        if self.p == 1:
            return [H >> 0, cp.diag(H) <= 1]
        return [H >> 0, cp.pnorm(cp.vec(cp.diag(H), order="C"), self._q / 2) <= 1]

    def maximize(self, S: ArrayLike, level: float | None = None, *, tol: float = 1e-3) -> Maximum:
        matrix, tol = as_symmetric(S, "S"), as_positive(tol, "tol")
        unit = float(np.abs(matrix).max()) or 1.0
        scaled, side = matrix / unit, len(matrix)
        least = float(np.linalg.eigvalsh(scaled)[0])
        if least < -1e-9:
            return super().maximize(matrix, level, tol=tol)
        # At p = 1 the diagonal of H is fixed, so a shift changes nothing but the speed.
        climbed = scaled - 0.9 * least * (self.p == 1) * np.eye(side)
        factor: Array = np.random.default_rng(0).standard_normal((side, math.isqrt(2 * side) + 1))
        for _ in range(_MAX_CHECKS):
            for _ in range(_STEPS_PER_CHECK):
                factor = self._best_response(climbed @ factor)
            pulls = np.vecdot(scaled @ factor, factor)
            multipliers = pulls / np.maximum(squared_norms(factor), 1e-300)
            bound = _DiagonalBound(self.p, unit * multipliers)
            lower, upper = unit * float(pulls.sum()), bound(matrix)
            is_decided = level is not None and not lower <= level < upper
            if upper - lower <= max(tol, _DECIDED * is_decided) * upper:
                break
        return Maximum(factor @ factor.T, min(lower, upper), upper, bound)

    def norm(self, d: int) -> WitnessNorm:
        return WitnessNorm(reach=d ** (1 / self.p - 1 / 2), name=f"ℓ{self.p:g}")

    @property
    def _q(self) -> float:
        return math.inf if self.p == 1 else self.p / (self.p - 1)

    def _best_response(self, slopes: Array) -> Array:
        """The factor V, its row lengths in the ℓq ball, that maximises ⟨slopes, V⟩."""
        sizes = np.sqrt(squared_norms(slopes))
        if not sizes.any():
            return slopes
        lengths = (sizes / sizes.max()) ** (self.p - 1)
        lengths /= np.linalg.norm(lengths, self._q)
        return np.asarray(slopes * (lengths / np.maximum(sizes, 1e-300))[:, None])


@dataclass(frozen=True, eq=False)
class _DiagonalBound:
    """If S ⪯ diag y with y ≥ 0, then ⟨S, H⟩ ≤ ‖y‖ in the norm dual to ℓ_{q/2}."""

    p: float
    multipliers: Array = field(repr=False)

    def __call__(self, S: Array) -> float:
        y = np.maximum(self.multipliers + np.linalg.eigvalsh(S - np.diag(self.multipliers))[-1], 0)
        top = float(y.max())
        order = math.inf if self.p == 2 else self.p / (2 - self.p)
        return top and top * float(np.linalg.norm(y / top, order))
