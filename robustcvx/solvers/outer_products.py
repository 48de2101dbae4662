"""The linear map w ↦ Σ wᵢ Aᵢ and its adjoint: all that the dense solver needs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.moments import row_blocks, second_moment, squared_norms


class RowGroups:
    """Rows that come in consecutive groups of these `ranks`, or else each on its own."""

    ranks: Indices | None

    def by_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each group's value, for each of its rows."""
        return values if self.ranks is None else np.repeat(values, self.ranks)

    def by_group(self, values: Array) -> Array:
        """The sum of each group's values."""
        if self.ranks is None:
            return values
        return np.add.reduceat(values, np.cumsum(self.ranks) - self.ranks)


@dataclass(frozen=True, eq=False)
class PSDTerms(RowGroups):
    """The PSD matrices Aᵢ = Σ r rᵀ over the i-th group of rows, which are never formed.

    Attributes:
        rows: One group after another, shape (rows, side).
        excluded: The matrices of far rows that were shortened. They must get no weight.
        ranks: How many rows each group has, at least 1. By default each row is a group.
    """

    rows: Array
    excluded: Mask | bool = False
    ranks: Indices | None = None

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
        return self.by_group(squared_norms(self.rows).astype(np.float64))

    def moment(self, weights: Array) -> Array:
        """Σ wᵢ Aᵢ, for weights of either sign. Zero weights cost nothing."""
        weights = self.by_row(weights)
        total = second_moment(self.rows, np.maximum(weights, 0))
        return total - second_moment(self.rows, np.maximum(-weights, 0))

    def scores(self, factor: Array) -> Array:
        """⟨Aᵢ, F Fᵀ⟩ for each i."""
        factor = factor.astype(self.rows.dtype)
        scores = np.empty(len(self.rows))
        for block in row_blocks(len(self.rows), factor.shape[1] // 4):
            scores[block] = squared_norms(self.rows[block] @ factor)
        return self.by_group(scores)

    def in_single_precision(self) -> Self:
        """The same matrices in float32, which halves the cost of both maps."""
        return replace(self, rows=self.rows.astype(np.float32))

    def flattened(self) -> Array:
        """Each Aᵢ as a row of side² entries, for a cvxpy statement."""
        if self.ranks is None:
            return (self.rows[:, :, None] * self.rows[:, None, :]).reshape(len(self.rows), -1)
        groups = np.split(self.rows, np.cumsum(self.ranks)[:-1])
        return np.array([(group.T @ group).ravel() for group in groups])
