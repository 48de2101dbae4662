"""Bounds on the reweighting SDP, recomputed from the points that any solver returns."""

from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.capped_simplex import make_feasible, trimmed_score
from robustcvx.solvers.outer_products import PSDTerms


@dataclass(frozen=True, eq=False)
class Bracket:
    """Feasible points of both problems, and the values between which the optimum lies.

    Attributes:
        weights: Feasible weights. λmax(Σ wᵢ Aᵢ) is `upper`.
        factor: F, largest column last. The witness F Fᵀ has the trimmed mean score `lower`.
        failure_probability: The chance that `upper` is too low, if it is a Lanczos bound.
    """

    weights: Array
    factor: Array
    lower: float
    upper: float
    failure_probability: float = 0.0

    @classmethod
    def of(cls, terms: PSDTerms, eps: float, weights: Array, witness: Array) -> "Bracket":
        """Repair nearly feasible points, and compute their values."""
        factor = density_factor(witness)
        scores = terms.scores(factor)
        weights = feasible_weights(weights, eps, scores, terms.excluded)
        upper = max(float(np.linalg.eigvalsh(terms.moment(weights))[-1]), 0.0)
        return cls(weights, factor, min(trimmed_score(scores, eps), upper), upper)

    @property
    def gap(self) -> float:
        """(upper - lower) / upper."""
        return relative_gap(self.lower, self.upper)

    def tightened(self, other: "Bracket") -> "Bracket":
        """The better of the two on each side."""
        primal = min(self, other, key=lambda bracket: bracket.upper)
        dual = max(self, other, key=lambda bracket: bracket.lower)
        return Bracket(primal.weights, dual.factor, min(dual.lower, primal.upper), primal.upper)


def feasible_weights(weights: Array, eps: float, scores: Array, excluded: Mask | bool) -> Array:
    """Nearly feasible weights, repaired, with none on the excluded matrices."""
    weights = make_feasible(np.where(excluded, 0, weights), eps, np.where(excluded, np.inf, scores))
    return np.where(excluded, 0, weights)  # rounding can leave a tiny weight


def relative_gap(lower: float, upper: float) -> float:
    """(upper - lower) / upper, and 0 for an exact fit."""
    return 1 - lower / upper if upper > 0 else 0.0


def density_factor(matrix: Array) -> Array:
    """F such that F Fᵀ is the matrix made PSD and scaled to trace 1, largest column last."""
    values, axes = np.linalg.eigh((matrix + matrix.T) / 2)
    values = np.maximum(values, 0) if values[-1] > 0 else np.ones_like(values)
    return np.asarray(axes * np.sqrt(values / values.sum()))
