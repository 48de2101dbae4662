"""Clustering Gaussians with unknown, unequal covariances: a heuristic for Theorem 6.25's goal.

A mixture is grown from one Gaussian by splitting a component at a time, with EM after each split.
It competes, by penalised likelihood, with EM from the round clusters and from k-means.
"""

import math
from dataclasses import astuple, dataclass, replace
from operator import itemgetter
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.geometry import groups_of, scaled_offsets
from robustcvx.core.moments import row_blocks, squared_norms
from robustcvx.estimators.mixture.bisection import bisections
from robustcvx.estimators.mixture.coordinates import Coordinates, dequantized
from robustcvx.estimators.mixture.ellipsoids import EllipsoidFit, Ellipsoids, fitted, penalty
from robustcvx.estimators.mixture.overlap import lloyd
from robustcvx.estimators.scatter import Whitening, log_student

MAX_COLUMNS, MAX_CLUSTERS = 50, 20
_SAMPLED_ROWS = 5000
_SUSPECT = 0.1  # of an equal share: a smaller round cluster may be outliers
_OVERLAP = 0.04  # about that of two equal Gaussians 3.9 deviations apart
_OUTLYING_CLUSTERS = 4  # the most that get a Gaussian; the Cauchy law takes any others


@dataclass(frozen=True, eq=False)
class QuadraticRule:
    """Gives each row to its likeliest Gaussian."""

    coordinates: Coordinates
    model: Ellipsoids
    log_outlier_share: float

    def __call__(self, X: Array) -> tuple[Indices, Mask]:
        """Each row's component, and whether that is likelier than its being an outlier."""
        labels, is_inlier = np.empty(len(X), np.intp), np.empty(len(X), bool)
        for block in row_blocks(*X.shape):
            rows = self.coordinates(X[block])
            logs = self.model.log_densities(rows)
            outlying = log_student(rows, degrees=1) + self.log_outlier_share
            labels[block], is_inlier[block] = logs.argmax(axis=0), logs.max(axis=0) > outlying
        return labels, is_inlier

    def reordered(self, order: Indices) -> Self:
        """The same rule, in which component j is the old order[j]."""
        return replace(self, model=Ellipsoids(*(part[order] for part in astuple(self.model))))


def unequal_covariances(
    X: Array, start: Indices, k: int, eps: float, rng: np.random.Generator
) -> QuadraticRule | None:
    """The best k Gaussians found, or None if the clusters in `start` are round or past a limit.

    Args:
        start: Each row's round cluster, or -1 for an outlier.
        eps: The share of the rows that may be set aside, above 0.
    """
    n, d = X.shape
    if d > MAX_COLUMNS or not 1 < k <= MAX_CLUSTERS or n < 2 * k * (d + 2):
        return None
    chosen = rng.permutation(n)[:_SAMPLED_ROWS]
    sample, start = X[chosen], start[chosen]
    smallest = np.bincount(start + 1, minlength=k + 1)[1:].min() / len(start)
    if smallest > min(eps, _SUSPECT / k) and _are_round(sample[start >= 0], start[start >= 0]):
        return None
    sample = dequantized(sample, [start == j for j in range(k)], rng)
    coordinates = Coordinates.of(sample, eps)
    rows = coordinates(sample)
    if not rows.size:
        return None
    grown = _grown(rows, k, eps, rng)
    largest = np.argsort(-grown.model.shares)[:k]
    ranks = np.full(len(grown) + 1, -1)
    ranks[largest] = np.arange(len(largest))
    split = ranks[grown.labels]
    kept = np.ones(len(rows), bool)
    # A tight cluster of outliers would win on likelihood. So k Gaussians that barely overlap may
    # rule a small round cluster out. Those that do overlap may be parts of one skewed component.
    if len(grown) >= k and grown.overlaps[largest].max() < _OVERLAP:
        for group in groups_of(start + 1):
            kept[group] = len(group) > eps * len(rows) or (split[group] >= 0).mean() > 0.5
    starts = [start, split, _by_k_means(coordinates.scaled(sample), split >= 0, k, rng)]
    best = _best_fit(rows[kept], [labels[kept] for labels in starts], k, eps, most=eps)
    return None if best is None else QuadraticRule(coordinates, best.model, best.log_outlier_share)


def _are_round(X: Array, labels: Indices) -> bool:
    """Whether full covariances gain less likelihood over multiples of I than they cost."""
    d, gain = X.shape[1], 0.0
    for group in groups_of(labels):
        offsets = scaled_offsets(X[group], X[group[0]])[0]
        if len(group) > d + 2 and offsets.any():
            offsets -= offsets.mean(axis=0)
            variances = np.linalg.eigvalsh(offsets.T @ offsets)
            ratios = np.maximum(variances / variances.mean(), 1e-16)
            gain -= len(group) / 2 * np.log(ratios).sum() + penalty(len(group), d)
    return gain <= 0


def _by_k_means(X: Array, used: Mask, k: int, rng: np.random.Generator) -> Indices:
    """Labels from k-means on the rows used. It needs fewer rows than the splits do."""
    labels = np.full(len(X), -1)
    for label, group in enumerate(lloyd(X, np.flatnonzero(used), k, rng) if used.sum() > k else []):
        labels[group.members] = label
    return labels


def _grown(rows: Array, k: int, eps: float, rng: np.random.Generator) -> EllipsoidFit:
    """Split up to k Gaussians, and on while that gains and the extra ones hold at most eps."""
    radii = squared_norms(rows)
    fit, splits = fitted(rows, np.where(radii <= np.quantile(radii, 1 - eps), 0, -1), eps), {}
    for _ in range(k + _OUTLYING_CLUSTERS):
        shares = np.sort(fit.model.shares)
        if (np.cumsum(shares) > eps).sum() >= k:
            break
        options = []
        for group in groups_of(fit.labels + 1):
            if fit.labels[group[0]] >= 0:
                if (key := group.tobytes()) not in splits:
                    splits[key] = _best_split(rows[group], eps, rng)
                options.append((*splits[key], group))
            elif len(group) > eps * len(rows):  # too many to be outliers, so they come first
                options.append((math.inf, np.ones(len(group), np.intp), group))
        gain, halves, group = max(options, key=itemgetter(0))
        if gain <= (0 if len(fit) >= k else -math.inf):
            break
        labels = fit.labels.copy()
        labels[group] = np.choose(halves + 1, [-1, labels[group[0]], len(fit)])
        fit = fitted(rows, labels, eps)
    return fit


def _best_split(rows: Array, eps: float, rng: np.random.Generator) -> tuple[float, Indices]:
    """The gain in score from the best two Gaussians in place of one, and their labels."""
    (n, d), whole = rows.shape, np.zeros(len(rows), np.intp)
    if n < 2 * (d + 2) or (rows == rows[0]).all():
        return -math.inf, whole
    cuts = bisections(Whitening.of(rows, np.ones(n))(rows), rng)
    best = _best_fit(rows, [cut.astype(np.intp) for cut in cuts], 2, eps)
    if best is None:
        return -math.inf, whole
    return best.score - fitted(rows, whole, eps).score, best.labels


def _best_fit(
    rows: Array, starts: list[Indices], k: int, eps: float, most: float = 0.5
) -> EllipsoidFit | None:
    """The best of EM's fits from these starts, among those that keep k Gaussians."""
    fits = (fitted(rows, start, eps, most) for start in starts if start.max(initial=-1) >= k - 1)
    return max((fit for fit in fits if len(fit) == k), key=lambda fit: fit.score, default=None)
