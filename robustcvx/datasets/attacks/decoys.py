"""Attacks for when the outliers may outnumber the inliers (book chapter 5)."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks.base import Corruption, Target
from robustcvx.datasets.laws.mixture import separated_points
from robustcvx.datasets.options import Count, Length

_GRID = np.linspace(-8, 8, 4001)


def decoys(
    target: Target,
    *,
    count: Count | None = None,
    distance: Length = 10.0,
    spread: Length = 1.0,
    noise: Annotated[float, Field(ge=0, lt=1)] = 0.0,
    noise_spread: Length = 5.0,
) -> Corruption:
    """Gaussian clusters at least `distance` from the mean and each other, and a share of `noise`.

    By default each has as many rows as the inliers. One decoy is Example 2 of book 5.3.1.
    """
    clustered = target.budget - round(noise * target.budget)
    inliers = max(1, target.inliers.rows.shape[0] - target.budget)
    count = count or max(1, round(clustered / inliers))
    centers = distance * separated_points(target.rng, count + 1, target.d)
    offsets = target.noise()
    offsets[:clustered] = centers[1 + np.arange(clustered) % count] + spread * offsets[:clustered]
    offsets[clustered:] = centers.mean(axis=0) + noise_spread * offsets[clustered:]
    return Corruption(target.place(offsets))


def background(target: Target, *, spread: Length = 5.0, distance: Length = 5.0) -> Corruption:
    """Uniform noise of this standard deviation, in a cube centred at `distance` from the mean."""
    cube = target.rng.uniform(-math.sqrt(3), math.sqrt(3), (target.budget, target.d))
    return Corruption(target.place(distance * target.direction() + spread * cube))


def smear(target: Target, *, width: Length = 2.5) -> Corruption:
    """Copies of the inliers spread evenly along a line, `width`/alpha long (book 5.3.1, Example 1).

    They leave a gap of `width` at a random place for the inliers, so the density has no bump there.
    """
    length = width * target.eps / (1 - target.eps)
    along = length * (target.rng.random(target.budget) - target.rng.random())
    along += np.copysign(width / 2, along)
    return Corruption(target.place(np.outer(along, target.direction()) + target.noise()))


def hidden_bump(target: Target, *, distance: Length = 1.0, moments: Count = 2) -> Corruption:
    """With the inliers, they match the first `moments` of a Gaussian `distance` away (Lemma 8.21).

    The book corrects the outliers' density along a hidden direction by adding a polynomial. We
    multiply it by the exponential of one, which keeps it positive at any distance that a density
    allows: up to about alpha^(-1/moments). Beyond that this raises.
    """
    direction, offsets = target.direction(), target.noise()
    if target.budget:
        density = _matching_density(1 - target.eps, distance, moments)
        along = target.rng.choice(_GRID, target.budget, p=density) - distance
        offsets += np.outer(along - offsets @ direction, direction)
    return Corruption(target.place(offsets))


def _matching_density(alpha: float, distance: float, moments: int) -> Array:
    """The tilt of the Gaussian that has the missing moments, from the dual of maximum entropy."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    logs, hermite = -(_GRID**2) / 2, np.polynomial.hermite_e.hermevander(_GRID, moments)[:, 1:]
    wanted = -alpha / (1 - alpha) * distance ** np.arange(1, moments + 1)  # E Heₜ(G + μ) = μᵗ
    excess = (hermite - wanted) / np.sqrt(softmax(logs) @ hermite**2)

    def dual(tilt: Array) -> tuple[float, Array]:
        return float(logsumexp(logs + excess @ tilt)), softmax(logs + excess @ tilt) @ excess

    def curvature(tilt: Array) -> Array:
        density = softmax(logs + excess @ tilt)
        centered = excess - density @ excess
        return np.asarray(centered.T * density @ centered)

    def stop_if_infeasible(tilt: Array) -> None:
        if dual(tilt)[0] < logs.min():  # by weak duality, no density has these moments
            raise StopIteration

    with np.errstate(all="ignore"):
        newton = {"jac": True, "hess": curvature, "method": "trust-exact", "tol": 1e-8}
        tilt = minimize(dual, np.zeros(moments), callback=stop_if_infeasible, **newton).x
        if not np.abs(dual(tilt)[1]).max() < 1e-5:
            raise InputError(
                f"It can't match {moments} moments at distance {distance:g} with inliers' "
                f"share {alpha:.3g}. Lower the distance or the moments, or raise eps."
            )
    return np.asarray(softmax(logs + excess @ tilt))
