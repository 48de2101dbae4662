"""Balls of group norms, Σ_g ‖s_g‖₂ ≤ r. An ℓ1 ball has groups of one, and an ℓ2 ball one group."""

from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class GroupBalls:
    """A product of such balls, over disjoint parts of one vector.

    Attributes:
        groups: Each entry's group, in ascending order.
        owners: Each group's ball.
        radii: Each ball's r.
    """

    groups: Indices
    owners: Indices
    radii: Array

    def excess(self, s: Array) -> Array:
        """Each ball's norm of s, less its radius."""
        return np.bincount(self.owners, self._lengths(s), len(self.radii)) - self.radii

    def support(self, y: Array) -> float:
        """The largest y·s over the balls."""
        longest = np.zeros(len(self.radii))
        np.maximum.at(longest, self.owners, self._lengths(y))
        return float(self.radii @ longest)

    def less_projection(self, s: Array, scale: float) -> Array:
        """s less its projection on the balls times `scale`, by Michelot's (1986) iteration."""
        lengths = self._lengths(s)
        above, owners, count = lengths, self.owners, len(self.radii)
        while True:
            if count == 1:
                cutoffs = np.maximum(above.sum() - scale * self.radii, 0) / max(len(above), 1)
                stays = np.flatnonzero(above > cutoffs)
            else:
                cutoffs = np.maximum(np.bincount(owners, above, count) - scale * self.radii, 0)
                cutoffs /= np.maximum(np.bincount(owners, minlength=count), 1)
                stays = np.flatnonzero(above > cutoffs[owners])
            if len(stays) in (0, len(above)):
                break
            above, owners = above[stays], owners[stays]
        limits = cutoffs.astype(s.dtype)[self.owners if count > 1 else 0]
        if len(lengths) == len(s):
            return np.asarray(np.clip(s, -limits, limits))
        shares = np.minimum(lengths, limits) / np.maximum(lengths, 1e-30)
        return np.asarray(s * shares.astype(s.dtype)[self.groups])

    def _lengths(self, s: Array) -> Array:
        if len(self.owners) == len(s):
            return np.abs(s)
        return np.sqrt(np.bincount(self.groups, s * s))
