"""The two players of the reweighting game, each in its entropic geometry.

The weights live on the capped simplex with the Fermi-Dirac entropy, and the witness on the density
matrices with the von Neumann entropy. A step adds a gradient to the logarithms and renormalises.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array

_FLOOR = 1e-6  # no restart begins closer than this to the boundary, where steps have no effect


@dataclass(frozen=True, eq=False)
class Fill:
    """Weights as shares of their cap, in (0, 1).

    Attributes:
        shares: They sum to `total`, to within a share `accuracy` of it.
        logits: The shares' logits.
        mobility: Each row's step length, as a share of the common one.
        price: The score at which the last step left a logit unchanged.
    """

    shares: Array
    logits: Array
    mobility: Array
    total: float
    accuracy: float
    price: float = 0.0

    @classmethod
    def near(cls, shares: Array, mobility: Array, total: float, accuracy: float) -> Self:
        """An interior point close to these shares, which needn't sum to `total`."""
        inside = np.clip(shares, _FLOOR**2, 1 - min(_FLOOR, accuracy))
        logits = np.log(inside / (1 - inside))
        level = cls(inside, logits, np.ones_like(logits), total, accuracy).stepped(0 * logits, 1)
        return replace(level, mobility=mobility, price=0.0)

    def stepped(self, scores: Array, step: float) -> Self:
        """Move away from high scores. Guarded Newton steps find the price that keeps the sum."""
        rates = step / 2 * self.mobility
        halves = self.logits / 2 - rates * scores
        goal = 2 * self.total - len(scores)
        price, low, high, reach = self.price, -np.inf, np.inf, 5 / step
        for _ in range(200):
            moved = halves + price * rates
            signs = np.tanh(moved)  # twice the share, less 1
            excess = float(signs.sum()) - goal
            if abs(excess) <= self.accuracy * self.total:
                break
            low, high = (low, price) if excess > 0 else (price, high)
            newton = price - excess / max(float(rates @ (1 - signs * signs)), abs(excess) / reach)
            price = newton if low < newton < high else (low + high) / 2
            reach *= 2
        shares = 0.5 + 0.5 * signs
        return type(self)(shares, 2 * moved, self.mobility, self.total, self.accuracy, price)

    def divergence(self, other: Self) -> float:
        """The symmetrised Bregman divergence, in shares."""
        return float((self.shares - other.shares) @ ((self.logits - other.logits) / self.mobility))


@dataclass(frozen=True, eq=False)
class Density:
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
