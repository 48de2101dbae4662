"""Gradients in a geometry that has no units, and the groups that stand out in it."""

from functools import cached_property

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.univariate import weighted_quantile
from robustcvx.estimators.minimize.auto.excess import excess
from robustcvx.estimators.minimize.rows import FULL, Rows, dense, scale_rows, squared_lengths
from robustcvx.estimators.minimize.spread import Spread

_LONGEST = 1e12  # times the typical length
_MOST_CATEGORIES, _POWER_STEPS = 4, 6
_TESTED = 8  # directions from each search
_LIVELY = 0.5  # Gaussian residuals give 0.6
_PURSUIT_STEPS = 8  # over the number of squarings
_FEWEST_SEEDS, _MOST_SEEDS, _SEED_CELLS = 16, 192, 4e6


class View:
    """Gradients whitened by the trusted ones. A mostly empty table is only rescaled as a whole.

    Args:
        considered: The samples that may be put in a group. The others count as zero.
        most: The size of the largest group.
    """

    def __init__(self, gradients: Rows, trusted: Mask, considered: Mask, most: int) -> None:
        self._trusted, self._most = trusted, most
        filled = np.asarray((gradients != 0).sum(axis=1))
        self.is_full = bool(filled.sum() >= FULL * np.count_nonzero(filled) * gradients.shape[1])
        with np.errstate(all="ignore"):
            if self.is_full:
                gradients = dense(gradients)
                rows = Spread(gradients[trusted], np.ones(trusted.sum())).whitened(gradients)
            else:  # whitening would inflate the rare columns
                from scipy.sparse import csr_array

                rows = csr_array(gradients) / (abs(gradients[trusted]).max() or 1.0)
                rows.eliminate_zeros()
        cells = rows if self.is_full else rows.data
        np.fmax(np.fmin(cells, _LONGEST, out=cells), -_LONGEST, out=cells)
        self._rows, self._lengths = rows, np.sqrt(squared_lengths(rows)) * considered

    def long_rows(self) -> list[Indices]:
        """The samples whose gradients are far longer than the others', as one group or none."""
        # A classifier's misclassified rows are all a few times the typical length.
        reach, lengths = 2.5 if self.is_lively else 4.0, self._lengths[None]
        return excess(
            lengths, self._trusted, self._most, needs_gap=not self.is_full, slack=0.5, reach=reach
        )

    def longest(self) -> Indices:
        """The samples of longest gradient, as many as a group may hold."""
        return np.argsort(-self._lengths)[: self._most]

    def aligned_groups(
        self, seeds: Mask, rng: np.random.Generator, *, needs_gap: bool, or_heaviest: bool = False
    ) -> list[Indices]:
        """Groups whose gradients point the same way, the worst first.

        Args:
            seeds: The samples to search from.
            needs_gap: Whether a group must stand apart, and not merely make a heavy tail.
            or_heaviest: Whether to offer the heaviest tail, if the table is full and has no group.
        """
        live = np.flatnonzero(self._lengths > 1e-3 * self._typical(0.5))
        if len(live) < 8 or not seeds[live].any():
            return []
        most = min(self._most, len(live) // 2)
        angles, sizes = self._pursue(live, seeds[live], rng, cap=0.1, squarings=2)
        # Lengths in sparse data, such as texts, vary so much that only angles can be trusted.
        views = [angles]
        if self.is_full:  # a gentler search that heeds the lengths finds looser groups
            views = [sizes, self._pursue(live, seeds[live], rng, cap=0.95, squarings=1)[1]]
            views += [] if needs_gap else [angles]
            views = [_most_skewed(view) for view in views]
        scores = np.vstack(views)
        found = excess(scores, self._trusted[live], most, needs_gap=needs_gap, slack=2.5)
        if or_heaviest and self.is_full and not found:
            found = [np.argsort(-views[1][0])[:most]]
        groups = [live[group] for group in found]
        if self.is_full and not needs_gap:
            return groups
        return sorted(groups, key=lambda group: -np.linalg.norm(self._rows[group].sum(axis=0)))

    def without_twins(self, group: Indices, among: Mask) -> Indices:
        """The group less those with twins `among` the others, like one label of a category."""
        per_length = (self._lengths > 0) / np.maximum(self._lengths, 1e-100)
        for _ in range(_MOST_CATEGORIES):
            if not len(group):
                break
            units = scale_rows(self._rows[group], per_length[group])
            mixture = np.cos(np.arange(len(group)))
            for _ in range(_POWER_STEPS):  # an axis, since the signs differ within a cluster
                mixture = units @ (mixture @ units) / len(group)
            along = np.abs(self._rows @ (mixture @ units)) * per_length
            level = np.quantile(along[group], 0.85)
            if level <= 2.5 * np.median(along):
                break
            is_core = along[group] > 2 / 3 * level
            along[group] = 0
            between, twins = np.histogram(along[among], level * np.array([1 / 3, 2 / 3, 3 / 2]))[0]
            if 4 * twins < is_core.sum() or 2 * between >= twins:
                break
            group = group[~is_core]
        return group

    @cached_property
    def is_lively(self) -> bool:
        """Whether most ordinary samples pull, as under a squared loss but not a classifier's."""
        lengths = np.sort(self._lengths[self._trusted])[: -self._most]
        return self.is_full and _active(lengths) >= _LIVELY * len(lengths)

    def is_starved_by(self, group: Indices) -> bool:
        """Whether few samples pull beside the group, as when the rest have become separable."""
        is_few = _active(self._lengths[self._trusted]) < 3 * len(group)
        return self.is_full and is_few and not self.is_lively

    def is_off_centre(self, group: Indices) -> bool:
        """Whether the group's mean is more than a standard deviation out, beyond chance."""
        mean = self._rows[group].mean(axis=0)
        return bool(mean @ mean > 1 + np.mean(self._lengths[group] ** 2) / len(group))

    def _pursue(
        self, live: Indices, seeds: Mask, rng: np.random.Generator, cap: float, squarings: int
    ) -> tuple[Array, Array]:
        """From each of some seeds, and from their sum, turn towards the rows that point that way.

        Lengths are capped at a quantile, or long rows would lead every search. Gives each distinct
        direction's projections, of the capped rows and of the whole ones.
        """
        lengths = self._lengths[live]
        capped = np.minimum(lengths / self._typical(cap), 1)
        rows = scale_rows(self._rows[live], capped / lengths).astype(np.float32)
        drawn = _draw(capped * seeds, self._most, rng)
        members = np.column_stack([np.arange(len(live))[:, None] == drawn, seeds]).astype(
            np.float32
        )
        own = (capped**2).astype(np.float32)[:, None]
        for _ in range(_PURSUIT_STEPS // squarings):
            # A row's own part is left out, or in high dimension each seed would find only itself.
            sums = rows.T @ members
            along = rows @ sums - own * members
            members = np.maximum(along, 0) / np.maximum(along.max(axis=0), 1e-5)
            members += 1e-4  # subnormal powers are slow
            for _ in range(squarings):
                members *= members
        along /= np.maximum(np.linalg.norm(sums, axis=0), 1e-10)
        units = along / np.maximum(np.linalg.norm(along, axis=0), 1e-10)
        is_repeat = np.tril(units.T @ units > 0.98, -1).any(axis=1)
        distinct = np.ascontiguousarray(along.T[~is_repeat], dtype=float)
        return distinct, distinct * (lengths / capped)

    def _typical(self, share: float) -> float:
        """A quantile of the trusted lengths, in which short rows count for little."""
        lengths = self._lengths[self._trusted]
        return weighted_quantile(lengths, np.sqrt(lengths), share) or 1.0


def _active(lengths: Array) -> float:
    """How many of these gradients pull, in effect."""
    return float(lengths.sum() ** 2 / max(lengths @ lengths, 1e-300))


def _most_skewed(projections: Array) -> Array:
    """The few directions worth testing, the most skewed first."""
    squares = projections * projections
    skews = np.einsum("ij,ij->i", squares, projections) / (squares.sum(axis=1) ** 1.5 + 1e-100)
    return np.asarray(projections[np.argsort(-skews)[:_TESTED]])


def _draw(odds: Array, most: int, rng: np.random.Generator) -> Indices:
    """Enough seeds that one is likely to fall in a group an eighth the size of the largest."""
    affordable = np.clip(_SEED_CELLS / len(odds), _FEWEST_SEEDS, _MOST_SEEDS)
    count = int(np.clip(8 * odds.sum() / most, _FEWEST_SEEDS, affordable))
    count = min(count, int(np.count_nonzero(odds)))
    return rng.choice(len(odds), count, replace=False, p=odds / odds.sum())
