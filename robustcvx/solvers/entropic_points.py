"""Entropic mirror-descent steps for both sides of min_w max_M Σ wᵢ ⟨Aᵢ, M⟩.

The weights live on the capped simplex with the Fermi-Dirac entropy, and the witness on the density
matrices with the von Neumann entropy. A step adds a gradient to the logarithms and renormalises.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array

_FLOOR = 1e-6  # no restart begins closer than this to the boundary, where steps have no effect


@dataclass(frozen=True, eq=False)
class CappedWeights:
    """Weights as shares of their cap, in (0, 1).

    Attributes:
        shares: They sum to `total`, to within a share `accuracy` of it.
        logits: The shares' logits.
        step_scales: Each row's step length, as a multiple of the common one.
        multiplier: That of the constraint on the sum, in the last step. A row with this score
            kept its logit.
    """

    shares: Array
    logits: Array
    step_scales: Array
    total: float
    accuracy: float
    multiplier: float = 0.0

    @classmethod
    def near(cls, shares: Array, step_scales: Array, total: float, accuracy: float) -> Self:
        """An interior point close to these shares, which needn't sum to `total`."""
        inside = np.clip(shares, _FLOOR**2, 1 - min(_FLOOR, accuracy))
        logits = np.log(inside / (1 - inside))
        level = cls(inside, logits, np.ones_like(logits), total, accuracy).stepped(0 * logits, 1)
        return replace(level, step_scales=step_scales, multiplier=0.0)

    def stepped(self, scores: Array, step: float) -> Self:
        """A step away from high scores. Safeguarded Newton steps find the sum's multiplier."""
        rates = step / 2 * self.step_scales
        halves = self.logits / 2 - rates * scores
        goal = 2 * self.total - len(scores)
        multiplier, low, high, trust_radius = self.multiplier, -np.inf, np.inf, 5 / step
        for _ in range(200):
            moved = halves + multiplier * rates
            signs = np.tanh(moved)  # twice the share, less 1
            excess = float(signs.sum()) - goal
            if abs(excess) <= self.accuracy * self.total:
                break
            low, high = (low, multiplier) if excess > 0 else (multiplier, high)
            slope = max(float(rates @ (1 - signs * signs)), abs(excess) / trust_radius)
            newton = multiplier - excess / slope
            multiplier = newton if low < newton < high else (low + high) / 2
            trust_radius *= 2
        shares = 0.5 + 0.5 * signs
        return type(self)(
            shares, 2 * moved, self.step_scales, self.total, self.accuracy, multiplier
        )

    def divergence(self, other: Self) -> float:
        """The symmetrised Bregman divergence, in shares."""
        changes = (self.logits - other.logits) / self.step_scales
        return float((self.shares - other.shares) @ changes)


@dataclass(frozen=True, eq=False)
class DensityMatrix:
    """A PSD matrix of trace 1, with its logarithm and a factor F such that it is F Fᵀ."""

    matrix: Array
    log: Array
    factor: Array

    @classmethod
    def from_log(cls, log: Array) -> Self:
        """exp(log), scaled to trace 1."""
        exponents, axes = np.linalg.eigh(log)
        exponents -= np.logaddexp.reduce(exponents)
        factor = axes * np.exp(np.maximum(exponents, -60) / 2)  # denormal numbers are slow
        return cls(factor @ factor.T, (axes * exponents) @ axes.T, factor)

    @classmethod
    def near(cls, matrix: Array) -> Self:
        """An interior point close to this density matrix."""
        values, axes = np.linalg.eigh(matrix)
        return cls.from_log((axes * np.log(np.maximum(values, _FLOOR / len(values)))) @ axes.T)

    def divergence(self, other: Self) -> float:
        """The symmetrised quantum relative entropy."""
        return float(np.vdot(self.matrix - other.matrix, self.log - other.log))
