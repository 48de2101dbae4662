"""Finding a cluster of planted rows among those that pull at the boundary.

Labels only suggest where to look. The evidence is that the features are denser there than a
Gaussian's, so flipping labels can't get clean rows thrown out.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import principal_axes, squared_norms
from robustcvx.drivers.density.normality import misfit
from robustcvx.drivers.density.pursuit import pursue
from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic, Fit, sigmoid

_TRIAL_STEPS = 3
_MAX_STEPS = 20
_LEAST_VARIANCE = 1e-4
_LEAST_ROWS = 5
_PLAIN = 20  # a gain of this much for each column needs no second seed
_TWINS = 0.1  # rows of the other label, for each member
_MAX_BOOST = 3  # around wrong labels few clean rows share them, so EM undercounts the members


@dataclass(frozen=True, eq=False)
class Cluster:
    """Rows of one label that are denser than a Gaussian's.

    Attributes:
        shares: The weight to take from each row.
        gain: The log-likelihood that it explains.
        is_pure: Whether the other label is rare there, unlike in a natural clump or category.
    """

    shares: Array
    gain: float
    is_pure: bool


@dataclass(frozen=True, eq=False)
class _Class:
    """The whitened rows that have one label, split along and across the boundary's normal."""

    rows: Array
    normal: Array
    along: Array
    across: Array  # squared lengths

    @classmethod
    def of(cls, rows: Array, fit: Fit) -> Self:
        normal = (fit.coefficients / (np.linalg.norm(fit.coefficients) or 1)).astype(np.float32)
        along = rows @ normal
        return cls(rows, normal, along, squared_norms(rows) - along**2)

    def log_ratios(self, members: Array, judged: Self) -> Array:
        """Each judged row's log density under the members' Gaussian, less that under N(0, I).

        That Gaussian has one variance along the normal, and another in all directions across it.
        """
        shares = members / members.sum()
        height = shares @ self.along
        center = shares @ self.rows - height * self.normal
        along, across = self._squares(height, center)
        others = len(center) - 1
        thickness = max(float(shares @ along), _LEAST_VARIANCE)
        width = max(float(shares @ across) / max(others, 1), _LEAST_VARIANCE)
        volume = math.log(thickness) + others * math.log(width)
        if judged is not self:
            along, across = judged._squares(height, center)
        return np.asarray(
            (judged.along**2 - along / thickness + judged.across - across / width - volume) / 2
        )

    def _squares(self, height: float, center: Array) -> tuple[Array, Array]:
        return (self.along - height) ** 2, self.across - 2 * (self.rows @ center) + center @ center


def planted_clusters(model: CappedLogistic, fit: Fit, weights: Array, eps: float) -> list[Cluster]:
    """At most one cluster of each label."""
    n, d = model.rows.shape
    pulls = weights * model.pulls(fit)
    classes = [np.flatnonzero((model.signs == sign) & (weights > 0)) for sign in (-1, 1)]
    if min(map(len, classes)) < _LEAST_ROWS:
        return []
    groups = [_Class.of(model.rows.take(chosen, axis=0), fit) for chosen in classes]
    axes = [_axes(group.rows, pulls[chosen]) for group, chosen in zip(groups, classes, strict=True)]

    def pulling_seeds(label: int) -> Iterator[Array]:
        chosen = classes[label]
        right = weights[chosen] * (fit.margins[chosen] > 0)
        if right.sum() <= 1.5 * eps * n:  # the fit may have taken the cluster for the class
            yield right
        yield pulls[chosen]
        # A far cluster widens its own class. Whitening hides that, but then flattens the other.
        for axis in (axes[label][0], axes[1 - label][-1]):
            yield _longer_tail(groups[label].rows @ axis, pulls[chosen])

    def best_from(label: int, seeds: Iterable[Array]) -> list[Cluster]:
        chosen, group = classes[label], groups[label]
        best, members = 1.2 * d + 20, None  # fitting d + 3 parameters to noise gains half of this
        for seed in seeds:
            gain, grown = _grow(group, weights[chosen], seed, n, eps)
            if gain > best and _LEAST_ROWS <= grown.sum() <= 1.5 * eps * n:
                best, members = gain, grown
            if best > _PLAIN * d:
                break
        if members is None:
            return []
        shares, size = np.zeros_like(weights), float(members.sum())
        shares[chosen] = _boosted(members, weights[chosen], eps * n)
        twins = sigmoid(group.log_ratios(members, groups[1 - label]) + math.log(size / n)).sum()
        return [Cluster(shares, best, bool(twins < _TWINS * size))]

    found = best_from(0, pulling_seeds(0)) + best_from(1, pulling_seeds(1))
    if not found:  # a cluster that the fit has turned to suit no longer pulls
        tail = _oddest_tail(model.rows, weights)
        found = best_from(0, [tail[classes[0]]]) + best_from(1, [tail[classes[1]]])
    # A strong cluster spoils the whitening, and the other class may look dense for that alone.
    return [one for one in found if 3 * one.gain >= max(other.gain for other in found)]


def regrown(model: CappedLogistic, fit: Fit, weights: Array, seed: Array, eps: float) -> Array:
    """The weight to take from each row, for a cluster of which the seed holds some members."""
    n, own = len(weights), weights * (model.signs == model.signs[seed.argmax()])
    members = _grow(_Class.of(model.rows, fit), own, seed, n, eps)[1]
    return _boosted(members, own, eps * n) if 0 < members.sum() <= 2 * eps * n else 0 * own


def _boosted(members: Array, weights: Array, most: float) -> Array:
    return np.asarray(np.minimum(np.clip(most / members.sum(), 1, _MAX_BOOST) * members, weights))


def _axes(rows: Array, pulls: Array) -> Array:
    """The principal axes of the rows that pull hard, one a row, the widest first."""
    strong = np.where(pulls > 0.05 * pulls.max(), pulls, 0)
    return principal_axes(rows, strong.astype(float))[1].T.astype(np.float32)


def _oddest_tail(rows: Array, weights: Array) -> Array:
    """Weights on the rows far out along the features' least Gaussian direction."""
    heights = pursue(rows, weights) @ rows.T
    if not len(heights):
        return np.zeros_like(weights)
    return _longer_tail(heights[misfit(heights, weights).argmax()], weights)


def _longer_tail(heights: Array, pulls: Array) -> Array:
    """Weights on the pulling rows far out on the side to which the heights are skewed."""
    cubes = heights * heights * heights
    return np.asarray(pulls * np.maximum(cubes * np.sign(pulls @ cubes), 0))


def _grow(group: _Class, weights: Array, members: Array, n: int, eps: float) -> tuple[float, Array]:
    """EM for a Gaussian among n standard normal rows: the gain in log-likelihood, and members."""
    gain, share = -math.inf, eps
    for step in range(_MAX_STEPS):
        if not members.sum() > 1e-6:
            return -math.inf, members
        log_odds = group.log_ratios(members, group) + math.log(share)
        odds = np.exp(np.clip(log_odds, -30, 30))
        members = weights * (odds / (1 + odds))
        before, gain = gain, float(weights @ np.maximum(np.log1p(odds), log_odds)) - n * share
        share = min(float(members.sum()) / n, eps)
        is_hopeless = gain + 5 * (gain - before) < len(group.normal)
        if step >= _TRIAL_STEPS - 1 and (is_hopeless or gain - before < 0.01 * abs(gain)):
            break
    return gain, members
