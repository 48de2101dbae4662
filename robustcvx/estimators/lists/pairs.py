"""The difference-of-pairs filters and their rounding (book 6.3 and 6.4.3).

Two inliers differ by a vector whose law is known though their mean is not, so its higher moments
can be tested. The pairs that pass form a graph, in which the inliers are nearly a clique.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import as_count, as_even_degree
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.core.moments import squared_norms
from robustcvx.estimators.lists.islands import likely_an_inlier, on_islands, survivors
from robustcvx.estimators.lists.problem import ListProblem
from robustcvx.estimators.lists.reduction import thinned
from robustcvx.relaxations import Moments
from robustcvx.solvers.form_basis import form_basis

# From pairs, a degree and a level, each pair's score under the worst test. N(0, I) scores 1.
Oracle: TypeAlias = Callable[[Array, int, float], Array]

MAX_SIDE = 231  # 20 columns at degree 4, 9 at degree 6
MAX_CELLS = 50_000_000  # pairs times monomials
_LEVEL = 2.0  # the book's C
_INLIERS, _LEAST_ROWS = 40, 300


def pair_variance(problem: ListProblem, *, degree: int = 4, rows: int | None = None) -> Array:
    """Filter pairs by the variance of polynomials, then round the graph (Theorem 6.12).

    For Gaussian inliers the error is O(sigma √degree · alpha^(-6/degree)), plus the sampling error
    of the `rows` used.

    Args:
        degree: Of the moments tested, which is twice that of the polynomials.
        rows: The size of the random subsample whose pairs are formed. By default it holds 40
            inliers, and at least 300 rows.
    """
    return by_pairs(problem, "pair_variance", polynomial_scores, degree, rows)


def pair_sos(problem: ListProblem, *, degree: int = 4, rows: int | None = None) -> Array:
    """Filter pairs until a sum of squares bounds their moments, then round (Theorem 6.17).

    The inliers' moments need only be provably no larger than a Gaussian's. The options and the
    error are those of `pair_variance`.
    """
    return by_pairs(problem, "pair_sos", sos_scores, degree, rows)


def polynomial_scores(pairs: Array, degree: int, level: float) -> Array:
    """p(z)², for the polynomial p with E p(G)² = 1 whose square has the largest mean."""
    lifted = orthonormal_lift(pairs, degree // 2)
    return np.asarray((lifted @ np.linalg.eigh(lifted.T @ lifted)[1][:, -1]) ** 2)


def sos_scores(pairs: Array, degree: int, level: float) -> Array:
    """Ẽ (v·z)^degree over the Gaussian's moment, for the worst pseudo-expectation."""
    gaussian = math.prod(range(1, degree, 2))
    found = Moments(degree).separate(pairs, np.full(len(pairs), 1 / len(pairs)), level * gaussian)
    return np.asarray(found.cuts(pairs)[0] / gaussian)


def orthonormal_lift(rows: Array, k: int) -> Array:
    """The values of a basis of the polynomials of degree ≤ k that is orthonormal under N(0, I)."""
    basis = form_basis(rows.shape[1] + 1, k)
    powers = basis.exponents(basis.factors)[:, 1:]
    lifted = np.ones((basis.side, len(rows)))
    norms = np.sqrt([math.factorial(power) for power in range(k + 1)])
    for column, power in zip(rows.T, powers.T, strict=True):
        hermite = np.polynomial.hermite_e.hermevander(column, k) / norms
        lifted[power > 0] *= hermite.T[power[power > 0]]
    return lifted.T


def filtered_graph(X: Array, oracle: Oracle, degree: int, rng: np.random.Generator) -> Mask:
    """The adjacency matrix of the pairs that the filter keeps (Lemmas 6.3 and 6.16)."""
    first, second = np.triu_indices(len(X), 1)
    pairs, budget = (X[first] - X[second]) / math.sqrt(2), _LEVEL * len(first)
    kept = np.arange(len(pairs))
    while len(kept):
        scores = oracle(pairs[kept], degree, budget / len(kept))
        if scores.sum() <= budget:
            break
        kept = kept[survivors(scores, budget / 2, rng)]
    graph = np.eye(len(X), dtype=bool)
    graph[first[kept], second[kept]] = True
    return graph | graph.T


def rounded(X: Array, graph: Mask, alpha: float, rng: np.random.Generator) -> Array:
    """The means of random rows' neighbourhoods, made dense in the overlap graph (Proposition 6.11).

    The book joins two rows that have α³n/4608 neighbours in common, which at any size that can be
    run is a single one. We ask for αn/4. The tightest neighbourhood comes first.
    """
    least, edges = alpha * len(X) / 4, graph.astype(np.float32)
    overlap, found = edges @ edges >= least, []
    for seed in likely_an_inlier(len(X), alpha, rng):
        members = np.flatnonzero(graph[seed])
        while len(members) >= least:
            degrees = overlap[np.ix_(members, members)].mean(axis=1)
            if degrees.min() >= 2 / 3:
                found.append(X[members])
                break
            members = members[(degrees >= 2 / 3) | (degrees > np.quantile(degrees, 0.1))]
    found.sort(key=lambda rows: float(squared_norms(rows - rows.mean(axis=0)).mean()))
    return np.reshape([rows.mean(axis=0) for rows in found], (-1, X.shape[1]))


def checked_side(problem: ListProblem, method: str, degree: int, limit: int) -> int:
    """The number of monomials that a test of this degree needs, if the method can run it."""
    d, k = problem.X.shape[1], as_even_degree(degree) // 2
    problem.required_sigma(method)
    if problem.assume == "bounded":
        raise InputError(f"method={method!r} tests Gaussian moments, so leave out assume.")
    if (side := math.comb(d + k, k)) > limit or k > 5:
        raise TooLargeError(
            f"method={method!r} at degree {degree} in {d} columns needs {side:,} monomials. The "
            f"limits are {limit} and degree 10. Project the data first, or use method='auto'."
        )
    return side


def by_pairs(
    problem: ListProblem, method: str, oracle: Oracle, degree: int, rows: int | None
) -> Array:
    """The list from the filtered pairs of a subsample. Errors name the caller's `method`."""
    side, rng = checked_side(problem, method, degree, MAX_SIDE), problem.rng
    usual = max(_LEAST_ROWS, math.ceil(_INLIERS / problem.alpha))
    size = min(len(problem.X), usual if rows is None else as_count(rows, "rows"))
    most = math.isqrt(2 * MAX_CELLS // max(side, 25))
    if size > most:
        raise TooLargeError(
            f"method={method!r} would pair {size:,} rows; with {side} monomials the limit is "
            f"{most:,}. Lower rows, or use method='auto'."
        )

    def decode(X: Array, alpha: float) -> Array:
        sample = X[rng.permutation(len(X))[:size]]
        return rounded(sample, filtered_graph(sample, oracle, degree, rng), alpha, rng)

    found = on_islands(problem, method, decode)
    return thinned(found, problem.required_sigma(method) / 2, problem.longest_list)
