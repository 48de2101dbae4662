"""Weighted moments and their spectra."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustcvx.core.arrays import Array, Indices

BLOCK_CELLS = 2**18  # a block of this many cells stays in the cache between steps


def row_blocks(n: int, d: int) -> Iterator[slice]:
    """Slices that cover n rows in blocks small enough to copy, yet tall enough for BLAS-3."""
    height = max(BLOCK_CELLS // max(d, 1), min(d, 1024))
    return (slice(start, start + height) for start in range(0, n, height))


def subsample(n: int, size: int, rng: np.random.Generator | None = None) -> Indices:
    """At most `size` of n rows, in order. They are drawn at random, as files have patterns.

    Without a generator, the same n gives the same rows.
    """
    if n <= size:
        return np.arange(n)
    return np.sort((rng or np.random.default_rng(n)).choice(n, size, replace=False, shuffle=False))


def squared_norms(rows: Array) -> Array:
    """The squared length of each row."""
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def unit_rows(rows: Array) -> Array:
    """Each row scaled to length 1, in its own precision. A zero row stays zero."""
    return np.asarray(rows / (np.sqrt(squared_norms(rows))[:, None] + 1e-30))


def weighted_mean(X: Array, weights: Array) -> Array:
    """Σ wᵢ xᵢ, summed about a heavy row so that a large offset costs no precision."""
    origin = X[weights.argmax()]
    total = np.zeros(X.shape[1])
    # One buffer serves every block: fresh ones can cost more in page faults than the sum itself.
    buffer = np.empty_like(X[next(row_blocks(*X.shape))], dtype=float, order="C")
    for block in row_blocks(*X.shape):
        with np.errstate(over="ignore"):
            offsets = np.subtract(X[block], origin, out=buffer[: len(weights[block])])
        offsets[weights[block] <= 0] = 0  # they may have overflowed
        total += weights[block] @ offsets
    return np.asarray(origin + total)


def second_moment(rows: Array, weights: Array, center: Array | None = None) -> Array:
    """Σ wᵢ rᵢ rᵢᵀ for weights ≥ 0, in float64, multiplied in the rows' own precision.

    With a centre, rᵢ is the row less that centre.
    """
    total = np.zeros((rows.shape[1], rows.shape[1]))
    used = np.flatnonzero(weights)
    roots = np.sqrt(weights[used]).astype(rows.dtype)
    for block in row_blocks(len(used), rows.shape[1]):
        scaled = rows.take(used[block], axis=0)
        if center is not None:
            scaled -= center
        scaled *= roots[block, None]
        total += scaled.T @ scaled
    return total


def principal_axes(rows: Array, weights: Array, center: Array | None = None) -> tuple[Array, Array]:
    """Eigenvalues (largest first) and unit eigenvectors (columns) of `second_moment`.

    With more columns than rows it works on the n × n Gram matrix, and gives n pairs.
    """
    n, d = rows.shape
    if d <= n:
        values, vectors = np.linalg.eigh(second_moment(rows, weights, center))
    else:
        scaled = (rows if center is None else rows - center) * np.sqrt(weights)[:, None]
        values, mixtures = np.linalg.eigh(scaled @ scaled.T)
        vectors = scaled.T @ mixtures
        vectors /= np.maximum(np.linalg.norm(vectors, axis=0), np.finfo(float).tiny)
    return np.maximum(values[::-1], 0), vectors[:, ::-1]


def symmetric_factor(factor: Array) -> Array:
    """The symmetric S with S Sᵀ = F Fᵀ. As a whitener, it changes each column the least."""
    axes, lengths, _ = np.linalg.svd(factor, full_matrices=False)
    return np.asarray(axes * lengths @ axes.T)


def top_eigenvalue(rows: Array, weights: Array) -> float:
    """The largest eigenvalue of Σ wᵢ rᵢ rᵢᵀ."""
    if rows.shape[1] <= len(rows):
        gram = second_moment(rows, weights)
    else:
        scaled = rows * np.sqrt(weights)[:, None]
        gram = scaled @ scaled.T
    return max(0.0, float(np.linalg.eigvalsh(gram)[-1]))


@dataclass(frozen=True, eq=False)
class WeightedRows:
    """Rows (n, d) and weights that sum to 1. Each moment is computed once, on first use."""

    rows: Array
    weights: Array

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.weights @ self.rows)

    @cached_property
    def centered(self) -> Array:
        """A copy of the rows, less their mean."""
        return np.asarray(self.rows - self.mean)

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The `principal_axes` of their covariance."""
        return principal_axes(self.rows, self.weights, self.mean)
