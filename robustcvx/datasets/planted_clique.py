"""The reduction from bipartite planted clique to robust sparse mean estimation (book 8.3.1)."""

import numpy as np

from robustcvx.core.arrays import Array, Mask, Seed
from robustcvx.core.checks import as_count, as_eps, as_generator, as_positive
from robustcvx.core.errors import InputError
from robustcvx.core.univariate import count_at_most
from robustcvx.datasets.dataset import Dataset
from robustcvx.datasets.laws import Inliers
from robustcvx.datasets.laws.sparse import random_indicator


def planted_clique(
    *,
    n: int,
    d: int,
    k: int,
    eps: float,
    parts: int,
    planted: bool = True,
    eta: float = 0.25,
    rng: Seed = 0,
) -> Dataset:
    """Draw a random bipartite graph, and turn it into rows with a k-sparse mean (Theorem 8.29).

    The graph has d left vertices and n right ones in `parts` equal parts. The clique joins k left
    vertices to one of each part. Without it the rows are exactly N(0, I). With it, all but an eps
    share are close to N(μ, I), so whoever estimates μ well can tell whether it is there.

    The book fixes ‖μ‖ and asks for a large enough k. We make μ as long as the mixing allows. Each
    mixing column has a fixed number of outliers and sums to zero, where the book's does so on
    average.

    Args:
        planted: Whether the graph has the clique.
        eta: The shift that an edge of the clique becomes. Each such edge departs from N(eta, 1)
            by about 1e-4 in total variation at the default, and by exp(-Ω(1/eta²)) in general.

    Example:
        >>> data = planted_clique(n=400, d=50, k=10, eps=0.1, parts=20)
        >>> int(np.count_nonzero(data.mean)), int(data.is_inlier.sum())
        (10, 360)
    """
    n, d, k, parts = map(as_count, (n, d, k, parts), ("n", "d", "k", "parts"))
    eps, eta, generator = as_eps(eps), as_positive(eta, "eta"), as_generator(rng)
    size = n // parts
    outliers = count_at_most(eps, size)
    if n % parts or outliers == 0:
        raise InputError(
            f"parts must divide n, and leave at least 1/eps rows in each; got n={n}, "
            f"parts={parts} and eps={eps:g}."
        )
    left = random_indicator(generator, d, k) * planted
    right = generator.integers(size, size=parts)
    graph = generator.random((parts, size, d)) < 0.5
    graph[np.arange(parts), right] |= left > 0

    is_low = generator.permuted(np.tile(np.arange(size) < outliers, (size, 1)), axis=1).T
    mixing = np.where(is_low, 1 - size / outliers, 1.0)
    height = 1 / float(np.linalg.norm(mixing, 2))
    rows = _mixed(height * mixing, _gaussianized(graph, eta, generator), generator)
    is_inlier = ~(is_low.T[right].ravel() & planted)
    order = generator.permutation(n)
    law = Inliers(np.empty((0, d)), eta * height * left, 1.0, lambda: np.eye(d), is_gaussian=True)
    return Dataset(rows.reshape(n, d)[order], law.mean, is_inlier[order], eps, law)


def _gaussianized(edges: Mask, eta: float, rng: np.random.Generator) -> Array:
    """Lemma 8.27: a fair coin becomes N(0, 1), and a sure edge nearly N(eta, 1).

    Think of a Gaussian x that shows an edge with chance min(exp(eta·x - eta²/2)/2, 1). We draw x
    given the edge, by rejection. A small lift makes that chance exactly a half on average.
    """
    grid = np.linspace(-12, 12, 24_001)
    density = np.exp(-(grid**2) / 2)

    def chance(x: Array) -> Array:
        return np.asarray(np.minimum(np.exp(eta * x - eta**2 / 2) / 2, 1))

    average = float(np.average(chance(grid), weights=density))
    lift = (0.5 - average) / (1 - average)
    values, pending = np.empty(edges.size), np.arange(edges.size)
    while pending.size:
        values[pending] = rng.standard_normal(pending.size)
        shows_edge = rng.random(pending.size) < lift + (1 - lift) * chance(values[pending])
        pending = pending[shows_edge != edges.ravel()[pending]]
    return values.reshape(edges.shape)


def _mixed(A: Array, blocks: Array, rng: np.random.Generator) -> Array:
    """Lemma 8.28: A x + N(0, I - A Aᵀ) for each column x of each block."""
    values, axes = np.linalg.eigh(np.eye(len(A)) - A @ A.T)
    root = axes * np.sqrt(np.maximum(values, 0))
    return np.asarray(A @ blocks + root @ rng.standard_normal(blocks.shape))
