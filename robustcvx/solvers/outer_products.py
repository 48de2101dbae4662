"""The linear map w ↦ Σ wᵢ rᵢ rᵢᵀ and its adjoint: all that the structured solver needs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import row_blocks, squared_norms


@dataclass(frozen=True, eq=False)
class OuterProducts:
    """The PSD matrices Aᵢ = rᵢ rᵢᵀ, held as their rows and never formed.

    Attributes:
        rows: Shape (count, side).
        barred: Rows that stand in for farther ones. An answer must give them no weight.
    """

    rows: Array
    barred: Mask | bool = False

    @property
    def count(self) -> int:
        """How many matrices there are."""
        return len(self.traces)

    @property
    def side(self) -> int:
        """The side of each matrix."""
        return int(self.rows.shape[1])

    @cached_property
    def traces(self) -> Array:
        """tr Aᵢ for each i."""
        return squared_norms(self.rows).astype(np.float64)

    def moment(self, weights: Array) -> Array:
        """Σ wᵢ Aᵢ, for weights of either sign. Zero weights cost nothing."""
        total = np.zeros((self.side, self.side))
        used = weights.nonzero()[0]
        for block in row_blocks(len(used), self.side):
            rows = self.rows.take(used[block], axis=0)
            total += (rows.T * weights[used[block]].astype(rows.dtype)) @ rows
        return total

    def scores(self, factor: Array) -> Array:
        """⟨Aᵢ, F Fᵀ⟩ for each i."""
        factor = factor.astype(self.rows.dtype)
        scores = np.empty(len(self.rows))
        for block in row_blocks(len(self.rows), factor.shape[1] // 4):
            scores[block] = squared_norms(self.rows[block] @ factor)
        return scores

    def in_single_precision(self) -> Self:
        """The same matrices in float32, which halves the cost of both maps."""
        return replace(self, rows=self.rows.astype(np.float32))

    def flattened(self) -> Array:
        """Each Aᵢ as a row of side² entries, for a cvxpy statement."""
        return (self.rows[:, :, None] * self.rows[:, None, :]).reshape(len(self.rows), -1)
