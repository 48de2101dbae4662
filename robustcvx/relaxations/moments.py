"""The moment relaxation: pseudo-expectations over directions, which test higher moments."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_count, as_even_degree, as_symmetric
from robustcvx.core.errors import InputError
from robustcvx.core.moments import second_moment
from robustcvx.core.norms import MomentNorm
from robustcvx.core.psd import SOLVER_NOISE, positive_eigenpairs, psd_factor
from robustcvx.relaxations.answers import Maximum, Reweighting, Separation
from robustcvx.relaxations.base import Relaxation
from robustcvx.relaxations.calibration import calibrated
from robustcvx.solvers.form_basis import FormBasis, form_basis
from robustcvx.solvers.sphere_sdp import maximize_on_sphere

if TYPE_CHECKING:
    import cvxpy as cp

_ORACLE_TOL = 5e-3  # below the threshold's own margin
_CALIBRATION_TOL = 2e-2
_WHITENINGS = 3


class Moments(Relaxation):
    """Pseudo-expectations Ẽ with Ẽ|v|ᵖ ≤ 1, and the score Ẽ (v·y)ᵖ (book 6.4 and 6.5).

    The value is the least B for which B|v|ᵖ - Σ wᵢ (v·yᵢ)ᵖ is a sum of squares, or more simply a
    provable bound on the p-th moment in every direction. Under `method="filter"` this is the book's
    SoS-Filter, with one SDP a round and no binary search. Under `method="cutting_plane"` it is the
    separation loop. Outliers can then pull the mean by O(B^(1/p) eps^(1-1/p)), and not O(√eps).

    Args:
        degree: p, an even number.
        whiten: Test the rows after whitening by their weighted covariance, so that each direction
            is held to its own variance and no sigma is needed. This departs from the book, and has
            no guarantee of progress: it is blind to a cluster of about a fifth of the rows, which
            has the Gaussian's kurtosis. The error bound still holds.

    Example:
        >>> import robustcvx as rcx
        >>> X = np.random.default_rng(0).standard_normal((4000, 4)) * [1, 1, 1, 0.1]
        >>> X[:200, 3] += 1  # adds too little variance for any second moment to show
        >>> result = rcx.robust_mean(X, 0.05, method="filter", relaxation=Moments(whiten=True))
        >>> bool(abs(result.value[3]) < 0.01 < 0.04 < X[:, 3].mean())
        True
    """

    def __init__(self, degree: int = 4, whiten: bool = False) -> None:
        if not isinstance(whiten, bool):
            raise InputError(f"whiten must be true or false; got {whiten!r}.")
        self.power, self.whiten = as_even_degree(degree), whiten
        self.degree = 0 if whiten else self.power

    def __repr__(self) -> str:
        return f"{type(self).__name__}(degree={self.power}, whiten={self.whiten})"

    def constraints(self, H: "cp.Variable") -> "list[cp.Constraint]":
        """H is Ẽ z(v) z(v)ᵀ, so the entries that stand for one monomial must agree."""
        import cvxpy as cp

        from robustcvx.solvers.sphere_statement import moment_variable

        return [H >> 0, cp.trace(H) <= 1, moment_variable(self._basis_of_side(H.shape[0])) == H]

    def lift(self, centered: Array) -> Array:
        """The monomials of degree p/2, scaled so that z(u)·z(v) = (u·v)^(p/2)."""
        return form_basis(centered.shape[1], self.power // 2).lift(centered)

    def maximize(self, S: ArrayLike, level: float | None = None, *, tol: float = 1e-3) -> Maximum:
        """max ⟨S, H⟩ to a relative gap of `tol`, or until its side of `level` is known."""
        matrix = as_symmetric(S, "S")
        unit = float(np.abs(matrix).max()) or 1.0
        basis = self._basis_of_side(len(matrix))
        found = maximize_on_sphere(matrix / unit, basis, tol, level and level / unit)
        bound = _Bound(basis.d, basis.k, unit * found.zero_form)
        lower, upper = unit * max(found.lower, 0), unit * max(found.upper, 0)
        return Maximum(found.witness * (lower > 0), lower, upper, bound)

    def separate(self, centered: Array, weights: Array, level: float | None) -> Separation:
        """Beside the worst pseudo-expectation, it cuts with each violated direction found."""
        basis = form_basis(centered.shape[1], self.power // 2)
        whitener = _whitener(centered, weights, self.whiten)
        G = basis.moment_matrix(centered @ whitener, weights)
        unit = float(np.abs(G).max()) or 1.0
        found = maximize_on_sphere(G / unit, basis, _ORACLE_TOL, level and level / unit)
        directions = found.peaks @ whitener
        moments = (directions @ centered.T) ** self.power @ weights
        is_peak = moments[0] >= unit * found.lower * (1 - 1e-9)
        directions = directions[moments >= min(level or math.inf, moments[0])]

        def cuts(rows: Array) -> Array:
            along = (directions @ rows.T) ** self.power
            if is_peak:
                return np.asarray(along)
            lifted = basis.lift(rows @ whitener)
            return np.vstack([np.vecdot(lifted @ found.witness, lifted).clip(0), along])

        def factors() -> list[Array]:
            peaks = basis.lift(directions @ np.linalg.pinv(whitener))[:, :, None]
            return [*([] if is_peak else [psd_factor(found.witness, SOLVER_NOISE)]), *peaks]

        proof = _Proof(_Bound(basis.d, basis.k, unit * found.zero_form), self.whiten)
        return Separation(unit * max(found.upper, 0), cuts, proof, factors)

    def reweight(self, centered: Array, eps: float, level: float | None = None) -> Reweighting:
        """To whiten, it solves the SDP again in the frame of the last solve's weights."""
        if not self.whiten:
            return super().reweight(centered, eps, level)
        weights: Array = np.full(len(centered), 1 / len(centered))
        for _ in range(_WHITENINGS):
            whitener = _whitener(centered, weights, self.whiten)
            found = super().reweight(centered @ whitener, eps)
            weights = found.weights
        direction = np.linalg.pinv(whitener) @ found.direction
        return replace(found, direction=direction / (np.linalg.norm(direction) or 1))

    def threshold(self, n: int, d: int) -> float:
        return _threshold(as_count(n, "n"), as_count(d, "d"), self.power, self.whiten)

    def norm(self, d: int) -> MomentNorm:
        return MomentNorm(self.power, self.whiten)

    def _basis_of_side(self, side: int) -> FormBasis:
        k = self.power // 2
        d = next(d for d in range(1, side + 1) if math.comb(d + k - 1, k) >= side)
        if math.comb(d + k - 1, k) != side:
            raise InputError(
                f"{self!r} acts on the monomials of degree {k}, and no number of variables has "
                f"{side} of them. Build the matrix from `lift(rows)`."
            )
        return form_basis(d, k)


@dataclass(frozen=True, eq=False)
class _Bound:
    """A zero form N, which bounds any S's value by λmax(S - N)."""

    d: int
    k: int
    zero_form: Array = field(repr=False)

    def __call__(self, S: Array) -> float:
        gram = form_basis(self.d, self.k).with_form_of(S, self.zero_form)
        return max(0.0, float(np.linalg.eigvalsh(gram)[-1]))


@dataclass(frozen=True, eq=False)
class _Proof:
    bound: _Bound
    whiten: bool

    def __call__(self, centered: Array, weights: Array, /) -> float:
        rows = centered @ _whitener(centered, weights, self.whiten)
        return self.bound(form_basis(self.bound.d, self.bound.k).moment_matrix(rows, weights))


def _whitener(centered: Array, weights: Array, whiten: bool) -> Array:
    """The identity or, to whiten, the covariance's inverse square root on its range."""
    if not whiten:
        return np.eye(centered.shape[1])
    variances, axes = positive_eigenpairs(second_moment(centered, weights), 1e-10)
    return np.asarray(axes / np.sqrt(variances) @ axes.T)


@lru_cache(maxsize=256)
def _threshold(n: int, d: int, power: int, whiten: bool) -> float:
    basis, weights = form_basis(d, power // 2), np.full(n, 1 / n)

    def clean_value(rng: np.random.Generator) -> float:
        rows = rng.standard_normal((n, d))
        rows -= rows.mean(axis=0)
        G = basis.moment_matrix(rows @ _whitener(rows, weights, whiten), weights)
        return maximize_on_sphere(G, basis, _CALIBRATION_TOL).upper

    name = f"Moments(degree={power}) for {n:,} × {d}"
    return calibrated(clean_value, basis.side, name, (n, d, power, whiten, _CALIBRATION_TOL))
