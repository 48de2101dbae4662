"""The lower bounds' instances: Gaussians whose marginal along a hidden direction is reshaped."""

import math
from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.polynomial import hermite_e, legendre
from pydantic import Field

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks.base import NO_ROWS, Corruption, Direction, Target
from robustcvx.datasets.attacks.marginal import Projection
from robustcvx.estimators.diagnostics import error_floor

GRID = np.linspace(-12, 12, 12_001)  # positions, in standard deviations from the true mean
STEP = GRID[1] - GRID[0]
HALF_WIDTHS = np.arange(1.0, 5.01, 0.1)  # the book's C, which it leaves to a constant
BISECTIONS = 30
RESPONSES = np.linspace(-5, 5, 51)  # values of y, in standard deviations from its mean


def indistinguishable(target: Target, *, direction: Direction = "random") -> Corruption:
    """Attains the additive floor b: the data is just as likely to have come from μ + 2b·v.

    Along v the rows have density (1 - eps)·max(φ(t), φ(t - 2b)), as in book Proposition 1.7.
    """
    marginal = _gaussian_marginal(target, direction)
    excess = _normal_density(GRID - 2 * error_floor(target.eps)) - _normal_density(GRID)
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
    marginal = _gaussian_marginal(target, direction)
    if target.budget == 0:
        return Corruption(marginal.rows[:0], NO_ROWS)
    change = matching_change(target.eps, moments)
    count = min(round(target.budget * _mass(change) / target.eps), target.budget)
    chances = np.interp(marginal.positions, GRID, np.maximum(-change, 0) / _normal_density(GRID))
    moved = _rows_to_move(chances, count, target.rng)
    return Corruption(marginal.moved(moved, _sample(change, count, target.rng)), moved)


def three_gaussians(
    target: Target,
    *,
    factor: Annotated[float, Field(ge=1, le=1e6)] = 5.0,
    direction: Direction = "random",
) -> Corruption:
    """Gives the data three moments of a Gaussian with `factor` times the variance along v.

    This is book exercise 8.12. In the inliers' deviations along v, the outliers are N(±a, factor)
    with a² = (factor - 1)(1 - eps)/eps. So only a fourth moment shows that the covariance is wrong.
    """
    marginal = _gaussian_marginal(target, direction)
    if target.budget == 0:
        return Corruption(marginal.rows[:0])
    which = np.arange(target.budget)
    center = math.sqrt((factor - 1) * (1 - target.eps) / target.eps)
    positions = center * (-1) ** which + math.sqrt(factor) * marginal.positions[which]
    return Corruption(marginal.moved(which, positions))


def hidden_slope(target: Target, *, moments: Annotated[int, Field(ge=1, le=10)] = 3) -> Corruption:
    """Given y, x has the first `moments` moments that it would have if β = 0 (book exercise 8.7).

    Given y, the position along Σβ is N(ρy, 1 - ρ²) in standard deviations, where ρ is its
    correlation with y. Some rows move along Σβ and keep their y, to give it the moments of N(0, 1).
    The change is found on a grid of y, and interpolated. It moves only the rows that it needs, and
    refuses a β too large for eps to hide.
    """
    inliers, model, rng = target.inliers, target.model(), target.rng
    cross_covariance = inliers.covariance() @ model.value
    signal = math.sqrt(model.value @ cross_covariance)
    if not (inliers.is_gaussian and inliers.noise and signal):
        raise InputError("It needs inliers = 'linear', with a norm and a noise above zero.")
    deviation = math.hypot(signal, inliers.noise)
    rho = signal / deviation
    changes, share = _conditional_changes(round(rho, 9), moments)
    if share > target.eps:
        raise InputError(f"Hiding this β takes eps = {share:.3g}. Lower norm, or raise noise.")
    marginal = Projection(
        inliers.rows,
        (inliers.rows - inliers.mean) @ model.value / signal,
        cross_covariance / signal,
    )
    y = (target.responses() - model.predict(inliers.mean[None])) / deviation
    # Rounding at random to a neighbour on the grid interpolates between their changes.
    levels = (np.interp(y, RESPONSES, np.arange(len(RESPONSES))) + rng.random(len(y))).astype(int)
    losses = -changes[levels, np.searchsorted(GRID[:-1], marginal.positions)]
    chances = np.maximum(losses, 0) / _conditional(marginal.positions, y, rho)
    moved = _rows_to_move(chances, min(round(share * len(y)), target.budget), rng)
    positions = np.empty(len(moved))
    for level in np.unique(levels[moved]):
        here = levels[moved] == level
        positions[here] = _sample(changes[level], here.sum(), rng)
    return Corruption(marginal.moved(moved, positions), moved, target.responses()[moved])


@lru_cache(maxsize=8)
def _conditional_changes(rho: float, moments: int) -> tuple[Array, float]:
    """For each y, a p that gives N(ρy, 1 - ρ²) + p the moments of N(0, 1); and the mass moved.

    p is the cheapest polynomial that keeps the density positive, or else the whole difference.
    """
    bases = np.array([_dual_basis(moments, width) for width in HALF_WIDTHS[::5]])
    hermite = hermite_e.hermevander(GRID, moments) * STEP
    changes = []
    for y in RESPONSES:
        clean = _conditional(GRID, y, rho)
        whole = _normal_density(GRID) - clean
        allowed = [p for p in whole @ hermite @ bases if (clean + p >= 0).all()]
        changes.append(min([whole, *allowed], key=_mass))
    share = np.average([_mass(change) for change in changes], weights=_normal_density(RESPONSES))
    return np.array(changes), float(share)


def _conditional(t: Array, y: Array | float, rho: float) -> Array:
    """The density of N(ρy, 1 - ρ²), which is kept above zero so that it can divide."""
    spread = math.sqrt(max(1 - rho**2, 1e-4))  # the grid can't resolve a narrower one
    return np.asarray(np.maximum(_normal_density((t - rho * y) / spread) / spread, 1e-100))


def _rows_to_move(chances: Array, count: int, rng: np.random.Generator) -> Indices:
    """Rejection sampling, with the threshold set so that exactly `count` rows are chosen."""
    return np.argsort(-chances / (1 - rng.random(len(chances))), kind="stable")[:count]


@lru_cache(maxsize=64)
def matching_change(eps: float, moments: int) -> Array:
    """The p on `GRID` that gives φ + p the moments of N(δ, 1), for the largest δ within eps."""
    shift, half_width = max((_largest_shift(eps, moments, width), width) for width in HALF_WIDTHS)
    return np.asarray(_moment_gaps(shift, moments) @ _dual_basis(moments, half_width))


def _largest_shift(eps: float, moments: int, half_width: float) -> float:
    basis, gaussian = _dual_basis(moments, half_width), _normal_density(GRID)
    low, high = 0.0, 4.0
    for _ in range(BISECTIONS):
        shift = (low + high) / 2
        change = _moment_gaps(shift, moments) @ basis
        is_allowed = _mass(change) <= eps and (gaussian + change >= 0).all()
        low, high = (shift, high) if is_allowed else (low, shift)
    return low


def _moment_gaps(shift: float, moments: int) -> Array:
    """E Heₖ(G + shift) - E Heₖ(G), which is shiftᵏ, and 0 for k = 0."""
    return np.append(0.0, shift ** np.arange(1, moments + 1))


def _dual_basis(moments: int, half_width: float) -> Array:
    """Polynomials qⱼ on ±half_width, zero outside, with ∫ qⱼ Heₖ = [j = k] (book Lemma 8.18)."""
    inside = np.abs(GRID) <= half_width
    polynomials = legendre.legvander(GRID / half_width, moments).T * inside
    products = polynomials @ hermite_e.hermevander(GRID, moments) * STEP
    return np.asarray(np.linalg.inv(products) @ polynomials)


def _gaussian_marginal(target: Target, direction: Direction) -> Projection:
    if not target.inliers.is_gaussian:
        raise InputError("It is defined only for inliers = 'gaussian'.")
    return Projection.along(target, direction)


def _normal_density(t: Array) -> Array:
    return np.asarray(np.exp(-t * t / 2) / math.sqrt(2 * math.pi))


def _mass(density: Array) -> float:
    """The integral of the positive part."""
    return float(np.maximum(density, 0).sum() * STEP)


def _sample(density: Array, count: int, rng: np.random.Generator) -> Array:
    """Independent draws from the positive part of a density on `GRID`."""
    cumulative = np.cumsum(np.maximum(density, 0))
    cell_ends = GRID + STEP / 2
    return np.asarray(np.interp(rng.random(count) * cumulative[-1], cumulative, cell_ends))
