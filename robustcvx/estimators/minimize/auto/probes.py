"""What the gradients near a point reveal about each sample's curvature."""

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.estimators.minimize.objective import Fit, Objective
from robustcvx.estimators.minimize.rows import Rows, scale_columns, squared_lengths
from robustcvx.estimators.minimize.spread import Spread

_NUDGE = 1e-3
_PAIRS = 2


class Probes:
    """Finite differences of the kept samples' gradients, in random directions free of units."""

    def __init__(
        self, objective: Objective, x: Array, kept: Mask, rng: np.random.Generator
    ) -> None:
        self._objective, self._x, self._kept = objective, x, kept
        self.gradients = self._at(x)
        self._spread = Spread(self.gradients, np.ones(kept.sum()))
        with np.errstate(all="ignore"):
            size = _NUDGE * (np.abs(self.gradients @ x).mean() or 1.0) / np.sqrt(len(x))
            self._moves = [size * m for _ in range(_PAIRS) for m in self._spread.random_moves(rng)]
            self._changes = [self._at(x + move) - self.gradients for move in self._moves]

    def leverages(self) -> Array:
        """How fast each sample's gradient changes, up to one factor; 0 if it isn't kept."""
        squares = np.zeros(len(self._kept))
        with np.errstate(all="ignore"):
            for change in self._changes:
                rates = squared_lengths(scale_columns(change, self._spread.per_unit))
                # Each move counts alike: the longest are those that avoid a cluster's direction.
                if (rates > 0).any():
                    squares[self._kept] += rates / np.median(rates[rates > 0])
        return np.asarray(np.sqrt(np.fmin(squares, 1e100)))

    def is_location(self) -> bool:
        """Whether all the gradients change alike, as they do when a mean is sought."""
        change = self._changes[0]
        if not (isinstance(change, np.ndarray) and np.isfinite(change).all()):
            return False
        allowed = 1e-4 * np.abs(change[0]) + 1e-13 * np.abs(self.gradients).max(axis=0)
        return bool(change.any() and (np.ptp(change, axis=0) <= allowed).all())

    def typical_terms(self) -> tuple[Array, Array]:
        """Each kept sample's squared slope and its curvature, summed over the random directions."""
        pairs = zip(self._changes, self._moves, strict=True)
        squares = np.sum([(self.gradients @ move) ** 2 for move in self._moves], axis=0)
        return squares, np.sum([change @ move for change, move in pairs], axis=0)

    def radial_terms(self) -> tuple[Array, Array]:
        """Each kept sample's slope and its curvature, along x itself."""
        slopes = self.gradients @ self._x
        return slopes, (self._at(self._x * (1 + _NUDGE)) @ self._x - slopes) / _NUDGE

    def _at(self, x: Array) -> Rows:
        return self._objective.gradients(Fit(x))[self._kept]
