"""A mixture of round Gaussians, each with its own scale, grown by splitting one at a time.

Own scales let it tell inliers from tight decoys and wide noise with no sigma. Splitting along a
principal axis finds clusters whose distance is far below the √d between two rows.
"""

import math
from dataclasses import dataclass
from operator import itemgetter
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.scaling import column_medians, distances_from
from robustcvx.estimators.lists.geometry import Cloud, groups_of, mean_of, scale_of, shrunk

_ROUNDS = 25
_STEPS = 12
_SETTLED = 1e-3  # nats a row
_NEGLIGIBLE = 1e-8  # a row with less of a claim must not move a centre, however far off it is
_POWER_STEPS = 12
_HALVINGS = 3
_FEW_COLUMNS = 16  # with so few, two spheres may fit a grid of clusters no better than one does
_ROWS_PER_CELL = 10


@dataclass(frozen=True, eq=False)
class Spheres:
    """The mixture Σ sharesⱼ N(centersⱼ, scalesⱼ² I)."""

    centers: Array
    scales: Array
    shares: Array

    @classmethod
    def of_groups(cls, X: Array, groups: list[Indices], floor: float) -> Self:
        """One Gaussian for each group of rows, with a scale of at least `floor`."""
        centers = np.array([mean_of(X[group]) for group in groups])
        scales = np.array([scale_of(X[g], c) for g, c in zip(groups, centers, strict=True)])
        shares = np.array([len(group) for group in groups]) / len(X)
        return cls(centers, _resolvable(scales, centers, floor), shares)

    def log_densities(self, distances: Array) -> Array:
        """Each component's weighted log density at each row, up to a constant."""
        with np.errstate(over="ignore"):
            squares = np.minimum(distances / self.scales[:, None], 1e100) ** 2
        heights = np.log(self.shares) - self.centers.shape[1] * np.log(self.scales)
        return np.asarray(heights[:, None] - squares / 2)

    def labels(self, cloud: Cloud) -> Indices:
        """Each row's likeliest component."""
        return np.asarray(self.log_densities(cloud.distances(self.centers)).argmax(axis=0))


def fitted(cloud: Cloud, spheres: Spheres, floor: float, steps: int) -> tuple[Spheres, float]:
    """Expectation-maximisation from a start. Also gives the log-likelihood before the last step."""
    n, d = cloud.X.shape
    distances, likelihood = cloud.distances(spheres.centers), -math.inf
    for _ in range(steps):
        logs = spheres.log_densities(distances)
        peaks = logs.max(axis=0)
        claims = np.exp(np.maximum(logs - peaks, -50))
        claims[claims < _NEGLIGIBLE] = 0
        totals = claims.sum(axis=0)
        likelihood, previous = float((peaks + np.log(totals)).sum()), likelihood
        if likelihood - previous < _SETTLED * n:
            break
        claims /= totals
        claims = claims[claims.sum(axis=1) > 0.5]
        masses = claims.sum(axis=1)
        claims /= masses[:, None]
        centers = claims @ cloud.X
        distances = cloud.distances(centers)
        terms = distances * np.sqrt(claims / d)
        units = np.maximum(terms.max(axis=1), np.finfo(float).tiny)
        scales = units * np.linalg.norm(terms / units[:, None], axis=1)
        spheres = Spheres(centers, _resolvable(scales, centers, floor), masses / n)
    return spheres, likelihood


def pieces(X: Array, share: float, floor: float, rng: np.random.Generator) -> list[Indices]:
    """Cut the rows into round pieces. A piece with less than this share of them stays whole."""
    n, d = X.shape
    size = math.ceil(max(250, 5 * d) / share)
    sample = X if n <= size else X[rng.choice(n, size, replace=False)]
    cloud, groups = Cloud(sample), [np.arange(len(sample))]
    spheres, most = Spheres.of_groups(sample, groups, floor), 0
    for _ in range(_ROUNDS):
        parts = [
            part
            for group in groups
            for part in (
                _split(sample, group, floor, rng) if len(group) >= share * len(sample) else [group]
            )
        ]
        if len(parts) == len(groups) or len(parts) <= most:
            break
        most = len(parts) - 1 if len(parts) > most + 1 else len(parts)  # one retry at a size
        spheres, _ = fitted(cloud, Spheres.of_groups(sample, parts, floor), floor, _STEPS)
        groups = groups_of(spheres.labels(cloud))
    if sample is X:
        return groups
    groups = groups_of(spheres.labels(Cloud(X)))
    return [part for group in groups for part in _without_strays(X, group)]


def upper_half(rows: Array, rng: np.random.Generator) -> Mask:
    """Which rows lie above the mean along the top principal axis, found by power iteration."""
    offsets, _ = shrunk(rows, mean_of(rows))
    along = rng.standard_normal(len(rows))
    for _ in range(_POWER_STEPS):
        along = offsets @ (along @ offsets)
        along /= np.abs(along).max() or 1.0
    return np.asarray(along > 0)


def _without_strays(X: Array, group: Indices) -> list[Indices]:
    """Set apart far rows that the sample missed."""
    radii = distances_from(X[group], column_medians(X[group]))
    return [
        group[part] for part in groups_of((radii / 10 > np.quantile(radii, 0.9)).astype(np.intp))
    ]


def _split(X: Array, group: Indices, floor: float, rng: np.random.Generator) -> list[Indices]:
    """The group in parts, side by side or one inside the other, if that fits better than chance."""
    rows = X[group]
    cloud, (n, d) = Cloud(rows), rows.shape
    _, whole = fitted(cloud, Spheres.of_groups(rows, [np.arange(n)], floor), floor, 1)
    price = 1.5 * d + 2 * math.log(n) + 3  # nats that one more sphere must gain

    def gain(start: Indices) -> tuple[float, Spheres]:
        spheres = Spheres.of_groups(rows, groups_of(start), floor)
        spheres, likelihood = fitted(cloud, spheres, floor, _STEPS)
        return likelihood - whole - price * max(1, len(spheres.shares) - 1), spheres

    radii = distances_from(rows, cloud.origin)
    sides = [upper_half(rows, rng), radii > np.median(radii), radii > radii.max() / 2]
    best, spheres = max((gain(side.astype(np.intp)) for side in sides), key=itemgetter(0))
    cells = sides[0].astype(np.intp)
    for _ in range(_HALVINGS if d <= _FEW_COLUMNS else 0):
        if best > 0 or n < _ROWS_PER_CELL * 2 * (cells.max() + 1):
            break
        for cell in groups_of(cells):
            cells[cell] = 2 * cells[cell] + upper_half(rows[cell], rng)
        best, spheres = gain(cells)
    return [group[part] for part in groups_of(spheres.labels(cloud))] if best > 0 else [group]


def _resolvable(scales: Array, centers: Array, floor: float) -> Array:
    """Equal rows get the scale of their rounding error, since no density is infinite."""
    rounding = 64 * np.spacing(np.abs(centers).max(axis=1))
    return np.asarray(np.maximum(scales, np.maximum(rounding, max(floor, 1e-300))))
