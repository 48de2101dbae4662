"""The two players of the reweighting game, each in its entropic geometry.

The weights live on the capped simplex with the Fermi-Dirac entropy, and the witness on the density
matrices with the von Neumann entropy. A step adds a gradient to the logarithms and renormalises.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array

_FLOOR = 1e-6  # no restart begins closer than this to the boundary, where steps have no effect


@dataclass(frozen=True, eq=False)
class Fill:
    """Weights as shares of their cap, in (0, 1), with their logits."""

    shares: Array
    logits: Array

    @classmethod
    def from_logits(cls, logits: Array, total: float, guess: float = 0.0) -> Self:
        """Shift the logits so that the shares sum to `total`, by safeguarded Newton steps."""
        shift, low, high, reach = guess, -np.inf, np.inf, 5.0
        for _ in range(200):
            shares = 0.5 + 0.5 * np.tanh(0.5 * (logits + shift))
            excess = shares.sum() - total
            if abs(excess) <= 1e-10 * total:
                break
            low, high = (low, shift) if excess > 0 else (shift, high)
            slope = max(float(shares @ (1 - shares)), abs(excess) / reach)
            newton = shift - excess / slope
            shift = newton if low < newton < high else (low + high) / 2
            reach *= 2
        return cls(shares, logits + shift)

    @classmethod
    def near(cls, shares: Array) -> Self:
        """An interior point close to these shares."""
        inside = np.clip(shares, _FLOOR**2, 1 - _FLOOR)
        return cls.from_logits(np.log(inside / (1 - inside)), float(shares.sum()))

    def divergence(self, other: Self) -> float:
        """The symmetrised Bregman divergence, in shares."""
        return float((self.shares - other.shares) @ (self.logits - other.logits))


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
