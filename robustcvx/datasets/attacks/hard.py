"""The lower bounds' instances: Gaussians whose marginal along a hidden direction is reshaped."""

import math
from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.polynomial import hermite_e, legendre
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks.base import Corruption, Direction, Target
from robustcvx.datasets.attacks.marginal import Marginal
from robustcvx.estimators.diagnostics import error_floor

GRID = np.linspace(-12, 12, 12_001)  # positions, in standard deviations from the true mean
HALF_WIDTHS = np.arange(1.0, 5.01, 0.1)  # the book's C, which it leaves to a constant
BISECTIONS = 30


def indistinguishable(target: Target, *, direction: Direction = "random") -> Corruption:
    """Attains the additive floor b: the data is just as likely to have come from μ + 2b·v.

    Along v the rows have density (1 - eps)·max(φ(t), φ(t - 2b)), as in book Proposition 1.7.
    """
    marginal = _gaussian_marginal(target, direction, "indistinguishable")
    excess = _bell(GRID - 2 * error_floor(target.eps)) - _bell(GRID)
    positions = _sample(excess, target.budget, target.rng)
    return Corruption(marginal.moved(np.arange(target.budget), positions))


def moment_matching(
    target: Target,
    *,
    moments: Annotated[int, Field(ge=1, le=10)] = 3,
    direction: Direction = "random",
) -> Corruption:
    """Gives the data the first `moments` moments of a Gaussian with a wrong mean (book 8.17).

    Along v it adds a polynomial to the density, on an interval: rows leave where that is negative
    and arrive where it is positive. The mean moves as far as eps and a density's sign allow, so
    with many moments part of the budget may go unspent.
    """
    marginal = _gaussian_marginal(target, direction, "moment_matching")
    if target.budget == 0:
        return Corruption(marginal.rows[:0], np.arange(0))
    change = matching_change(target.eps, moments)
    count = min(round(target.budget * _mass(change) / target.eps), target.budget)
    chances = np.interp(marginal.positions, GRID, np.maximum(-change, 0) / _bell(GRID))
    # Rejection sampling, with the bar set so that exactly `count` rows leave.
    leaving = np.argsort(-chances / (1 - target.rng.random(len(chances))), kind="stable")[:count]
    return Corruption(marginal.moved(leaving, _sample(change, count, target.rng)), leaving)


@lru_cache(maxsize=64)
def matching_change(eps: float, moments: int) -> Array:
    """The p on `GRID` that gives φ + p the moments of N(δ, 1), for the largest δ within eps."""
    shift, half_width = max((_largest_shift(eps, moments, width), width) for width in HALF_WIDTHS)
    return np.asarray(_moment_gaps(shift, moments) @ _dual_basis(moments, half_width))


def _largest_shift(eps: float, moments: int, half_width: float) -> float:
    basis, bell = _dual_basis(moments, half_width), _bell(GRID)
    low, high = 0.0, 4.0
    for _ in range(BISECTIONS):
        shift = (low + high) / 2
        change = _moment_gaps(shift, moments) @ basis
        is_allowed = _mass(change) <= eps and (bell + change >= 0).all()
        low, high = (shift, high) if is_allowed else (low, shift)
    return low


def _moment_gaps(shift: float, moments: int) -> Array:
    """E Heₖ(G + shift) - E Heₖ(G), which is shiftᵏ, and 0 for k = 0."""
    return np.append(0.0, shift ** np.arange(1, moments + 1))


def _dual_basis(moments: int, half_width: float) -> Array:
    """Polynomials qⱼ on ±half_width, zero outside, with ∫ qⱼ Heₖ = [j = k] (book Lemma 8.18)."""
    inside = np.abs(GRID) <= half_width
    polynomials = legendre.legvander(GRID / half_width, moments).T * inside
    products = polynomials @ hermite_e.hermevander(GRID, moments) * (GRID[1] - GRID[0])
    return np.asarray(np.linalg.inv(products) @ polynomials)


def _gaussian_marginal(target: Target, direction: Direction, attack: str) -> Marginal:
    if not target.inliers.is_gaussian:
        raise InputError(f"The attack {attack} is defined only for inliers = 'gaussian'.")
    return Marginal.along(target, direction)


def _bell(t: Array) -> Array:
    return np.asarray(np.exp(-t * t / 2) / math.sqrt(2 * math.pi))


def _mass(density: Array) -> float:
    """The integral of the positive part."""
    return float(np.maximum(density, 0).sum() * (GRID[1] - GRID[0]))


def _sample(density: Array, count: int, rng: np.random.Generator) -> Array:
    """Independent draws from the positive part of a density on `GRID`."""
    cumulative = np.cumsum(np.maximum(density, 0))
    cell_ends = GRID + (GRID[1] - GRID[0]) / 2
    return np.asarray(np.interp(rng.random(count) * cumulative[-1], cumulative, cell_ends))
