"""Unit vectors with at most k non-zeros: truncation, and a local search for large variance."""

from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.univariate import NORMAL

STARTS = 16
_MAX_STEPS = 30
_SETTLED = 1e-4  # of the best value
_SAME_DIRECTION = 0.7  # cosine


def largest(values: Array, count: int) -> Indices:
    """Where the `count` largest values are along the last axis, in no order."""
    count = min(count, values.shape[-1])
    return np.argpartition(values, -count, axis=-1)[..., -count:]


def truncated(vectors: Array, k: int) -> Array:
    """Each vector with all but its k largest entries set to zero: the book's t_k."""
    support = largest(np.abs(vectors), k)
    result = np.zeros_like(vectors)
    np.put_along_axis(result, support, np.take_along_axis(vectors, support, -1), -1)
    return result


def squared_width(d: int, k: int) -> float:
    """A bound on the expected sum of the k largest squares of d standard Gaussians.

    It is about 2k·log(d/k), and stands where the dense theory has d.
    """
    if k >= d:
        return d
    edge = -NORMAL.inv_cdf(k / (2 * d))
    return k + 2 * d * edge * NORMAL.pdf(edge)


def promising_columns(S: Array, k: int) -> Indices:
    """The coordinates with the best Gershgorin bounds for k-sparse vectors."""
    sizes = np.abs(S)
    np.fill_diagonal(sizes, 0)
    rest = max(len(S) - k, 0)
    sizes.partition(rest, axis=1)
    others = sizes[:, rest + 1 :].sum(axis=1)
    return largest(np.diag(S) + others, STARTS)


def truncated_power(times: Callable[[Array], Array], starts: Array, k: int) -> tuple[Array, Array]:
    """Local maxima of vᵀSv over k-sparse unit vectors, by Yuan and Zhang's truncated power method.

    Args:
        times: Maps vectors (rows) to their products with S.
        starts: One vector a row.

    Returns:
        The values, largest first, and their vectors. Near copies are left out.
    """
    products, values = starts, np.full(len(starts), -np.inf)
    for _ in range(_MAX_STEPS):
        vectors = truncated(products, k)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
        products = times(vectors)
        values, previous = np.einsum("ij,ij->i", vectors, products), values
        if (values - previous).max() <= _SETTLED * abs(values.max()):
            break
    distinct: list[int] = []
    for index in np.argsort(-values):
        if (np.abs(vectors[distinct] @ vectors[index]) < _SAME_DIRECTION).all():
            distinct.append(index)
    return values[distinct], vectors[distinct]
