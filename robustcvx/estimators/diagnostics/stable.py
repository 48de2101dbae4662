"""How stable a data set is (book Definition 2.1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.capped_simplex import lightest_weights, trimmed_score
from robustcvx.core.checks import as_eps, as_generator, as_positive, as_samples, as_vector
from robustcvx.core.errors import InputError
from robustcvx.core.moments import principal_axes, squared_norms, top_eigenvalue, weighted_mean
from robustcvx.core.univariate import count_at_most

STARTS = 2  # of each kind: top axes, bottom axes, far rows and random directions
MOST_STEPS = 15
LEAST_GAIN = 1e-3


class Bounds(NamedTuple):
    """The true value is at least `lower` and at most `upper`."""

    lower: float
    upper: float


@dataclass(frozen=True)
class Stability:
    """Bounds on the least δ, in units of sigma, over all subsets S' with a 1 - eps share of rows.

    Attributes:
        mean: For the first condition alone: ‖mean of S' - μ‖ ≤ δ.
        variance: For the second alone: ‖second moment of S' about μ - I‖ ≤ δ²/eps.
        delta: For (eps, δ)-stability, which asks for both, and for δ ≥ eps.
    """

    mean: Bounds
    variance: Bounds
    delta: Bounds


def stability(
    X: ArrayLike, eps: float, *, center: ArrayLike | None = None, sigma: float = 1.0, rng: Seed = 0
) -> Stability:
    """Bracket the least δ for which the rows are (eps, δ)-stable. Filters then err by O(δ).

    The exact value is a maximum over all subsets. Lower bounds come from a local search that
    alternates between a direction and its worst subset. Upper bounds are proved from the spectrum.

    Args:
        X: One row a sample, shape (n, d).
        eps: The share of rows that a subset may leave out, above 0 and below 0.5.
        center: μ. By default the sample mean.
        sigma: The standard deviation that every direction should have.
        rng: Seeds the search.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((20_000, 5))
        >>> lower, upper = stability(X, 0.1).delta
        >>> round(lower, 1), round(upper, 1)
        (0.2, 0.3)
    """
    X, eps, sigma = as_samples(X), as_eps(eps), as_positive(sigma, "sigma")
    if eps == 0:
        raise InputError("Stability divides by eps, so it needs eps above 0.")
    n, d = X.shape
    uniform = np.full(n, 1 / n)
    rows = X - (weighted_mean(X, uniform) if center is None else as_vector(center, d, "center"))
    unit = max(sigma, float(np.abs(rows).max()))  # in which no square overflows
    rows /= unit
    share = count_at_most(eps, n) / n  # the smallest subsets are the worst
    spectrum, axes = principal_axes(rows, uniform)
    far = rows[np.argsort(-squared_norms(rows))[:STARTS]]
    random = as_generator(rng).standard_normal((STARTS, d))
    starts = np.concatenate([axes.T[:STARTS], axes.T[-STARTS:], far, random])

    mean = _mean_shift(rows, share, starts)
    most = _most_variance(rows, share, starts, spectrum)
    least = _least_variance(rows, share, starts, spectrum)
    ideal = (sigma / unit) ** 2
    gaps = (
        max(most.lower - ideal, ideal - least.upper),
        max(most.upper - ideal, ideal - least.lower),
    )
    mean = Bounds(*(shift * unit / sigma for shift in mean))
    variance = Bounds(*(math.sqrt(eps * max(gap, 0)) * unit / sigma for gap in gaps))
    return Stability(mean, variance, Bounds(*map(max, mean, variance, (eps, eps))))


def _mean_shift(rows: Array, share: float, starts: Array) -> Bounds:
    def step(v: Array) -> tuple[float, Array]:
        mean = lightest_weights(-(rows @ v), share) @ rows
        return float(np.linalg.norm(mean)), mean

    # Cauchy-Schwarz, between the projections and a subset's indicator, limits its mean's move.
    mean = rows.mean(axis=0)
    variance = top_eigenvalue(rows - mean, np.full(len(rows), 1 / len(rows)))
    upper = float(np.linalg.norm(mean)) + math.sqrt(variance * share / (1 - share))
    return Bounds(_climb(step, np.concatenate([starts, -starts])), upper)


def _most_variance(rows: Array, share: float, starts: Array, spectrum: Array) -> Bounds:
    def step(v: Array) -> tuple[float, Array]:
        values, axes = principal_axes(rows, lightest_weights(-((rows @ v) ** 2), share))
        return float(values[0]), axes[:, 0]

    return Bounds(_climb(step, starts), float(spectrum[0]) / (1 - share))


def _least_variance(rows: Array, share: float, starts: Array, spectrum: Array) -> Bounds:
    def step(v: Array) -> tuple[float, Array]:
        values, axes = principal_axes(rows, lightest_weights((rows @ v) ** 2, share))
        return -float(values[-1]), axes[:, -1]

    if round((1 - share) * len(rows)) < rows.shape[1]:  # a subset misses some direction
        return Bounds(0.0, 0.0)
    # In any direction, the rows left out take away at most their squared lengths.
    lengths = squared_norms(rows)
    taken = lengths.mean() - (1 - share) * trimmed_score(lengths, share)
    return Bounds(max(0.0, float(spectrum[-1] - taken) / (1 - share)), -_climb(step, starts))


def _climb(step: Callable[[Array], tuple[float, Array]], starts: Array) -> float:
    """The highest value that repeated steps reach from any of the starting directions."""
    best = -math.inf
    for direction in starts:
        reached = -math.inf
        for _ in range(MOST_STEPS):
            value, direction = step(direction)
            best = max(best, value)
            if value - reached <= LEAST_GAIN * abs(value):
                break
            reached = value
    return best
