"""A mixture of round Gaussians, each with its own scale, grown by splitting one at a time.

Own scales let it tell inliers from tight decoys and wide noise with no sigma. Splitting along a
principal axis finds clusters whose distance is far below the √d between two rows.
"""

import math
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.geometry import PointSet, assigned, groups_of, scaled_offsets
from robustcvx.core.moments import subsample

_ROUNDS = 25
_STEPS = 12
_SETTLED = 1e-3  # nats a row
_NEGLIGIBLE = -18.0  # nats; a smaller membership must not move a centre, however far off its row is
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

    def log_densities(self, distances: Array) -> Array:
        """Each component's weighted log density at each row, up to a constant."""
        with np.errstate(over="ignore"):
            logs = distances / (self.scales[:, None] * math.sqrt(2))
        np.square(np.minimum(logs, 1e100, out=logs), out=logs)
        heights = np.log(self.shares) - self.centers.shape[1] * np.log(self.scales)
        return np.asarray(np.subtract(heights[:, None], logs, out=logs))


@dataclass(frozen=True, eq=False)
class SphereFit:
    """A mixture, its log-likelihood, and each row's likeliest component."""

    spheres: Spheres
    likelihood: float
    labels: Indices


def fitted(points: PointSet, start: Indices | Mask, floor: float, steps: int = _STEPS) -> SphereFit:
    """Expectation-maximisation from a label for each row, with scales of at least `floor`."""
    n, d = points.X.shape
    memberships, likelihood = (
        (start == np.arange(start.max() + 1)[:, None]).astype(float),
        -math.inf,
    )
    for _ in range(steps):
        masses = memberships.sum(axis=1)
        if masses.min() <= 0.5:
            memberships, masses = memberships[masses > 0.5], masses[masses > 0.5]
        memberships /= masses[:, None]
        centers = memberships @ points.X
        distances = points.distances(centers)
        terms = np.multiply(np.sqrt(memberships, out=memberships), distances, out=memberships)
        units = np.maximum(terms.max(axis=1), np.finfo(float).tiny)
        terms /= units[:, None]
        scales = units * np.sqrt(np.vecdot(terms, terms) / d)
        spheres = Spheres(centers, _resolvable(scales, centers, floor), masses / n)

        memberships = spheres.log_densities(distances)
        peaks = memberships.max(axis=0)
        memberships -= peaks
        counts = memberships > _NEGLIGIBLE
        np.exp(np.maximum(memberships, _NEGLIGIBLE, out=memberships), out=memberships)
        memberships *= counts
        totals = memberships.sum(axis=0)
        memberships /= totals
        likelihood, previous = float((peaks + np.log(totals)).sum()), likelihood
        if likelihood - previous < _SETTLED * n:
            break
    return SphereFit(spheres, likelihood, memberships.argmax(axis=0))


def round_partition(
    X: Array, share: float, size: int, floor: float, rng: np.random.Generator
) -> list[Indices]:
    """The rows of each component, fitted on `size` rows. None below `share` is split further."""
    sample = X[subsample(len(X), size, rng)]
    points, labels = PointSet(sample), np.zeros(len(sample), np.intp)
    fit, most, whole = fitted(points, labels, floor, 1), 0, set()
    for _ in range(_ROUNDS):
        groups, count = groups_of(fit.labels), 0
        for group in groups:
            labels[group] = count
            if len(group) >= share * len(sample) and (key := group.tobytes()) not in whole:
                parts = _split(sample[group], floor, rng)
                labels[group] += parts
                if not parts.any():
                    whole.add(key)
            count = labels[group].max() + 1
        if count == len(groups) or count <= most:  # no split, or EM undid the last ones
            break
        fit, most = fitted(points, labels, floor), count
    if sample is X:
        return groups_of(fit.labels)
    labels, lengths = assigned(X, fit.spheres.centers, fit.spheres.log_densities)
    for group in groups_of(labels):  # set apart far rows that the sample missed
        labels[group] = 2 * labels[group] + (lengths[group] / 10 > np.quantile(lengths[group], 0.9))
    return groups_of(labels)


def upper_half(rows: Array, rng: np.random.Generator) -> Mask:
    """Which rows lie above the mean along the top principal axis, found by power iteration."""
    offsets = scaled_offsets(rows, rows[0])[0].astype(np.float32)
    offsets -= offsets.mean(axis=0)
    along = rng.standard_normal(len(rows), np.float32)
    for _ in range(_POWER_STEPS):
        along = offsets @ (along @ offsets)
        along /= np.abs(along).max() or 1.0
    return np.asarray(along > 0)


def _split(rows: Array, floor: float, rng: np.random.Generator) -> Indices:
    """Labels for parts, side by side or one inside the other, if those fit better than chance."""
    points, (n, d) = PointSet(rows), rows.shape
    whole = fitted(points, np.zeros(n, np.intp), floor, 1)
    penalty = 1.5 * d + 2 * math.log(n) + 3  # nats that one more sphere must gain

    def gain(start: Indices | Mask) -> tuple[float, Indices]:
        fit = fitted(points, start, floor)
        added = max(1, len(fit.spheres.shares) - 1)
        return fit.likelihood - whole.likelihood - penalty * added, fit.labels

    radii = points.distances(points.origin[None])[0]
    sides = [upper_half(rows, rng), radii > np.median(radii), radii > radii.max() / 2]
    best, labels = max(map(gain, sides), key=itemgetter(0))
    cells = sides[0].astype(np.intp)
    for _ in range(_HALVINGS if d <= _FEW_COLUMNS else 0):
        if best > 0 or n < _ROWS_PER_CELL * 2 * (cells.max() + 1):
            break
        for cell in groups_of(cells):
            cells[cell] = 2 * cells[cell] + upper_half(rows[cell], rng)
        best, labels = gain(cells)
    return np.unique(labels, return_inverse=True)[1] if best > 0 else whole.labels


def _resolvable(scales: Array, centers: Array, floor: float) -> Array:
    """Equal rows get the scale of their rounding error, since no density is infinite."""
    rounding = 64 * np.spacing(np.abs(centers).max(axis=1))
    return np.asarray(np.maximum(scales, np.maximum(rounding, max(floor, 1e-300))))
