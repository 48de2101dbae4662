"""Attacks on sparse estimators.

All but `mean_cancelling` are from Diakonikolas, Kane, Karmalkar, Price and Stewart's experiments on
sparse estimation by iterative filtering.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.datasets.attacks.base import Corruption, Target
from robustcvx.datasets.laws.sparse import random_indicator
from robustcvx.datasets.options import Count, Length


def constant_bias(target: Target, *, bias: Length = 2.0) -> Corruption:
    """Inliers with `bias` added to every coordinate."""
    return Corruption(target.lookalikes() + bias * target.inliers.scale)


def linear_hiding(target: Target, *, k: Count | None = None, shift: Length = 1.0) -> Corruption:
    """Half are shifted on k coordinates, and half have twice the variance on all the others.

    The second half draws a filter's attention away from the first. By default the coordinates are
    those of the mean's non-zeros.
    """
    support, half = _support(target, k), target.budget // 2
    offsets = target.noise()
    offsets[:half] += shift * support
    offsets[half:] *= np.sqrt(2 - support)
    return Corruption(target.place(offsets))


def tail_flipping(target: Target, *, k: Count | None = None) -> Corruption:
    """The lowest rows along a k-sparse direction are mirrored in the mean."""
    offsets = target.inliers.rows - target.inliers.mean
    lowest = np.argsort(offsets @ _support(target, k))[: target.budget]
    return Corruption(target.inliers.mean - offsets[lowest], lowest)


def mean_cancelling(target: Target) -> Corruption:
    """Book Theorem 8.22: inliers moved to -μ(1-eps)/eps, so that the mixture's mean is zero.

    On `sparse_gaussian` inliers with height 3δ/√k, statistical queries can't reach the error δ
    with far fewer than k² rows.
    """
    return Corruption(target.lookalikes() - target.inliers.mean / (target.eps or 1.0))


def decoy_spike(
    target: Target,
    *,
    k: Count | None = None,
    excess: Length = 20.0,
    overlap: Annotated[float, Field(ge=0, le=1)] = 0.0,
) -> Corruption:
    """N(μ, I + excess·uuᵀ) for a k-sparse unit vector u.

    An `overlap` share of u's coordinates are among the k of largest variance. By default k is the
    number of coordinates whose variance is above the least.
    """
    variances = np.diag(target.inliers.covariance())
    k = min(k or max(int(np.count_nonzero(variances > variances.min())), 1), target.d)
    order = np.lexsort((target.rng.random(target.d), -variances))
    first = min(round((1 - overlap) * k), target.d - k)
    offsets = target.noise()
    lengths = target.rng.standard_normal((target.budget, 1))
    offsets[:, order[first : first + k]] += math.sqrt(excess / k) * lengths
    return Corruption(target.place(offsets))


def _support(target: Target, k: int | None) -> Array:
    """Ones on k coordinates: the spike's or the mean's non-zeros, as far as they go."""
    signal = target.inliers.mean if target.inliers.spike is None else target.inliers.spike
    k = k or target.inliers.sparsity or int(np.count_nonzero(signal)) or 1
    preference = random_indicator(target.rng, target.d, k) + 2 * (signal != 0)
    return np.isin(np.arange(target.d), np.argsort(-preference)[:k]).astype(float)
