"""Finding a cluster of planted rows among those that pull at the boundary.

Labels only suggest where to look. The evidence is that the features are denser there than a
Gaussian's, so flipping labels can't get clean rows thrown out.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import principal_axes, squared_norms
from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic, Fit

_TRIAL_STEPS = 3
_MAX_STEPS = 20
_LEAST_VARIANCE = 1e-4
_LEAST_ROWS = 5
_PLAIN = 20  # a gain of this much for each column needs no second seed
_MAX_BOOST = 3  # around wrong labels few clean rows share them, so EM undercounts the members


@dataclass(frozen=True, eq=False)
class _Class:
    """The whitened rows that have one label, split along and across the boundary's normal."""

    rows: Array
    normal: Array
    along: Array
    across: Array  # squared lengths

    @classmethod
    def of(cls, rows: Array, normal: Array) -> Self:
        along = rows @ normal
        return cls(rows, normal, along, squared_norms(rows) - along**2)

    def log_ratios(self, members: Array) -> Array:
        """Each row's log density under the members' Gaussian, less that under N(0, I).

        That Gaussian has one variance along the normal, and another in all directions across it.
        """
        shares = members / members.sum()
        height = shares @ self.along
        center = shares @ self.rows - height * self.normal
        along = (self.along - height) ** 2
        across = self.across - 2 * (self.rows @ center) + center @ center
        others = len(center) - 1
        thickness = max(float(shares @ along), _LEAST_VARIANCE)
        width = max(float(shares @ across) / max(others, 1), _LEAST_VARIANCE)
        volume = math.log(thickness) + others * math.log(width)
        return np.asarray(
            (self.along**2 - along / thickness + self.across - across / width - volume) / 2
        )


def planted_rows(model: CappedLogistic, fit: Fit, weights: Array, eps: float) -> Array:
    """The weight to take from each row, for at most one cluster of each label."""
    n, d = model.rows.shape
    found = np.zeros(n, np.float32)
    normal = (fit.coefficients / np.linalg.norm(fit.coefficients)).astype(np.float32)
    pulls = weights * model.pulls(fit)
    classes = [np.flatnonzero((model.signs == sign) & (weights > 0)) for sign in (-1, 1)]
    if min(map(len, classes)) < _LEAST_ROWS:
        return found
    groups = [_Class.of(model.rows.take(chosen, axis=0), normal) for chosen in classes]
    axes = [_axes(group.rows, pulls[chosen]) for group, chosen in zip(groups, classes, strict=True)]
    gains = np.zeros(n)
    for chosen, group, own, other in zip(classes, groups, axes, axes[::-1], strict=True):
        # A far cluster widens its own class. Whitening hides that, but then flattens the other.
        tails = [_longer_tail(group.rows @ axis, pulls[chosen]) for axis in (own[0], other[-1])]
        seeds = [pulls[chosen], *tails]
        right = weights[chosen] * (fit.margins[chosen] > 0)
        if right.sum() <= 1.5 * eps * n:  # the fit may have taken the cluster for the class
            seeds.insert(0, right)
        best = 1.2 * d + 20  # fitting d + 3 parameters to noise gains about half of this
        for seed in seeds:
            gain, members = _grow(group, weights[chosen], seed, n, eps)
            if gain > best and _LEAST_ROWS <= members.sum() <= 1.5 * eps * n:
                boost = np.clip(eps * n / members.sum(), 1, _MAX_BOOST)
                best, found[chosen] = gain, np.minimum(boost * members, weights[chosen])
                gains[chosen] = gain
            if best > _PLAIN * d:
                break
    # A strong cluster spoils the whitening, and the other class may look dense for that alone.
    return np.asarray(found * (gains >= gains.max() / 3))


def _axes(rows: Array, pulls: Array) -> Array:
    """The principal axes of the rows that pull hard, one a row, the widest first."""
    strong = np.where(pulls > 0.05 * pulls.max(), pulls, 0)
    return principal_axes(rows, strong)[1].T.astype(np.float32)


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
        log_odds = group.log_ratios(members) + math.log(share)
        odds = np.exp(np.clip(log_odds, -30, 30))
        members = weights * (odds / (1 + odds))
        before, gain = gain, float(weights @ np.maximum(np.log1p(odds), log_odds)) - n * share
        share = min(float(members.sum()) / n, eps)
        is_hopeless = gain + 5 * (gain - before) < len(group.normal)
        if step >= _TRIAL_STEPS - 1 and (is_hopeless or gain - before < 0.01 * abs(gain)):
            break
    return gain, members
