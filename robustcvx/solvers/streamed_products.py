"""The matrices Aᵢ of a large SDP, known only through products of their rows with thin matrices."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.checks import is_sparse
from robustcvx.core.moments import squared_norms
from robustcvx.core.streamed import StreamedRows
from robustcvx.solvers import conic
from robustcvx.solvers.outer_products import PSDTerms, RowGroups

_LARGEST = np.finfo(float).max


@dataclass(frozen=True, eq=False)
class StreamedProducts(RowGroups):
    """`PSDTerms` of the rows (rᵢ - shift) / divisorᵢ, where the rᵢ stay as they are stored.

    Attributes:
        rows: The rᵢ.
        divisors: One a row.
        shift: What can't be subtracted from sparse rows without filling them. None for dense rows.
        dtype: The precision of the products.
        cached_blocks: The blocks of rᵢ / divisorᵢ, if they are kept between passes.
    """

    rows: StreamedRows
    divisors: Array
    shift: Array | None = None
    excluded: Mask | bool = False
    ranks: Indices | None = None
    dtype: type = np.float64
    cached_blocks: tuple[tuple[slice, Any], ...] = ()

    @property
    def side(self) -> int:
        """The side of each matrix."""
        return int(self.rows.X.shape[1])

    @property
    def count(self) -> int:
        """How many matrices there are."""
        return len(self.divisors if self.ranks is None else self.ranks)

    def for_many_passes(self, dtype: type) -> Self:
        """The same matrices in this precision, copied once unless the rows are memory-mapped."""
        terms = replace(self, dtype=dtype)
        if isinstance(self.rows.X, np.memmap):
            return terms
        return replace(terms, cached_blocks=tuple(terms._blocks()))

    def selected(self, chosen: Mask) -> Self:
        """Only the chosen matrices, none of them excluded."""
        kept = self.by_row(chosen)
        rows = replace(self.rows, indices=self.rows.indices[kept])
        ranks = None if self.ranks is None else self.ranks[chosen]
        return type(self)(rows, self.divisors[kept], self.shift, ranks=ranks)

    def dense(self) -> PSDTerms:
        """The same matrices, with all their rows in one array."""
        if is_sparse(self.rows.X):
            conic.require_compilable(
                len(self.divisors) * self.side, "Only solve() keeps it sparse."
            )
        rows = np.empty((len(self.divisors), self.side))
        for span, block in self._blocks():
            rows[span] = block.toarray() if is_sparse(block) else block
        if self.shift is not None:
            rows -= np.outer(*self._offsets)
        return PSDTerms(rows, self.excluded, self.ranks)

    def project(self, vectors: Array) -> Array:
        """The rows times `vectors`, of shape (side, k)."""
        vectors = np.ascontiguousarray(vectors, self.dtype)
        projections: Array = np.empty((len(self.divisors), vectors.shape[1]), self.dtype)
        for span, block in self._blocks():
            projections[span] = block @ vectors
        if self.shift is not None:
            shares, offset = self._offsets
            projections -= np.outer(shares, offset @ vectors)
        return projections

    def combine(self, projections: Array) -> Array:
        """The adjoint of `project`."""
        projections = projections.astype(self.dtype, copy=False)
        transposed: Array = np.zeros((projections.shape[1], self.side), self.dtype)
        for span, block in self._blocks():
            transposed += projections[span].T @ block
        total = np.ascontiguousarray(transposed.T)
        if self.shift is not None:
            shares, offset = self._offsets
            total -= np.outer(offset, shares @ projections)
        return total

    def scores(self, factor: Array) -> Array:
        """⟨Aᵢ, F Fᵀ⟩ for each i."""
        return self.by_group(squared_norms(self.project(factor)))

    def moment(self, weights: Array) -> Array:
        """Σ wᵢ Aᵢ, for weights ≥ 0."""
        weights = self.by_row(weights)
        total = np.zeros((self.side, self.side))
        for _, block in replace(self, cached_blocks=())._blocks(np.sqrt(weights)):
            total += (block.T @ block).toarray() if is_sparse(block) else block.T @ block
        if self.shift is not None:
            shares, offset = self._offsets
            mean = self.combine((weights * shares)[:, None])[:, 0]
            cross = np.outer(mean + weights @ shares**2 / 2 * offset, offset)
            total -= cross + cross.T
        return total

    @cached_property
    def _offsets(self) -> tuple[Array, Array]:
        """Two vectors of moderate size whose outer product has the rows shift / divisorᵢ."""
        least = self.divisors.min()
        return (least / self.divisors).astype(self.dtype), (self.shift / least).astype(self.dtype)

    def _blocks(self, multipliers: Array | float = 1.0) -> Iterator[tuple[slice, Any]]:
        if self.cached_blocks:
            yield from self.cached_blocks
            return
        with np.errstate(divide="ignore", over="ignore"):
            divisors = self.divisors * self.rows.unit / multipliers
        for span, block in self.rows.blocks(least_height=min(self.side, 256)):
            cells = block.data if is_sparse(block) else block
            if np.any(self.excluded):  # their distance from the origin may have overflowed
                cells.clip(-_LARGEST, _LARGEST, out=cells)
            if is_sparse(block):
                cells /= np.repeat(divisors[span], np.diff(block.indptr))
            else:
                cells /= divisors[span, None]
            yield span, block.astype(self.dtype, copy=False)
