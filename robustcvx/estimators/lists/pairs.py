"""The difference-of-pairs filters and their rounding (book 6.3 and 6.4.3).

Two inliers differ by a vector whose law is known though their mean is not, so its higher moments
can be tested. The pairs that pass form a graph, in which the inliers are nearly a clique.
"""

import math

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import as_count
from robustcvx.core.errors import TooLargeError
from robustcvx.core.moments import squared_norms
from robustcvx.estimators.lists.known_sigma import in_each_ball, likely_an_inlier, survivors
from robustcvx.estimators.lists.pair_tests import (
    DEGREE,
    PairTest,
    checked_side,
    sos_test,
    variance_test,
)
from robustcvx.estimators.lists.problem import ListProblem
from robustcvx.estimators.lists.reduction import thinned
from robustcvx.relaxations import Relaxation

MAX_SIDE = 231  # 20 columns at degree 4, 9 at degree 6
MAX_CELLS = 50_000_000  # pairs times monomials
MAX_QUADRATIC_SIDE = 20_301  # 200 columns
MAX_PRODUCT = 400_000_000  # rows² × columns, for quadratics
_LEVEL = 2.0  # the book's C
_INLIERS, _LEAST_ROWS = 40, 300


def pair_variance(
    problem: ListProblem,
    *,
    degree: int = DEGREE,
    rows: int | None = None,
    relaxation: Relaxation | None = None,
) -> Array:
    """Filter pairs by the variance of polynomials, then round the graph (Theorem 6.12).

    For Gaussian inliers the error is O(sigma √degree · alpha^(-6/degree)), plus the sampling error
    of the `rows` used. At degree 4 with the spectral set no pair is lifted, which allows 200
    columns, or 4,000 rows in 25.

    Args:
        degree: Of the moments tested, which is twice that of the polynomials.
        rows: The size of the random subsample whose pairs are formed. By default it holds 40
            inliers, and at least 300 rows.
        relaxation: The witness set, spectral by default. It acts on a polynomial's coefficients in
            the Hermite basis, so its side is the number of monomials of up to half the degree.
    """
    return by_pairs(problem, "pair_variance", variance_test(degree, relaxation), rows)


def pair_sos(
    problem: ListProblem,
    *,
    degree: int = DEGREE,
    rows: int | None = None,
    relaxation: Relaxation | None = None,
) -> Array:
    """Filter pairs until a sum of squares bounds their moments, then round (Theorem 6.17).

    The inliers' moments need only be provably no larger than a Gaussian's. The error, `degree` and
    `rows` are those of `pair_variance`.

    Args:
        relaxation: The witness set that tests the pairs, in place of `Moments(degree)`.
    """
    return by_pairs(problem, "pair_sos", sos_test(degree, relaxation), rows)


def filtered_graph(X: Array, alpha: float, test: PairTest, rng: np.random.Generator) -> Mask:
    """The adjacency matrix of the pairs that the filter keeps (Lemmas 6.3 and 6.16).

    The lemmas need the inliers' pairs to score about as the Gaussian law does, which takes about d²
    rows. So the budget is never less than twice the score of as many simulated inliers' pairs.
    """
    (n, d), (first, second) = X.shape, np.triu_indices(len(X), 1)
    expected = len(first) * test.gaussian_value(n**2, d)
    if (inliers := math.ceil(alpha * n)) > 1:
        simulator = np.random.default_rng(0)
        clean = test.oracle(simulator.standard_normal((inliers, d)), simulator)
        expected = max(expected, clean(np.arange(math.comb(inliers, 2)), expected).sum())
    worst_scores, budget, kept = test.oracle(X, rng), _LEVEL * expected, np.arange(len(first))
    while len(kept) and (scores := worst_scores(kept, budget)).sum() > budget:
        kept = kept[survivors(scores, budget / 2, rng)]
    graph = np.eye(n, dtype=bool)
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


def by_pairs(problem: ListProblem, method: str, test: PairTest, rows: int | None) -> Array:
    """The list from the filtered pairs of a subsample. Errors name the caller's `method`."""
    rng, d = problem.rng, problem.X.shape[1]
    side = checked_side(
        problem, method, test.degree, MAX_QUADRATIC_SIDE if test.is_quadratic else MAX_SIDE
    )
    usual = max(_LEAST_ROWS, math.ceil(_INLIERS / problem.alpha))
    size = min(len(problem.X), usual if rows is None else as_count(rows, "rows"))
    most = math.isqrt(
        MAX_PRODUCT // max(d, 25) if test.is_quadratic else 2 * MAX_CELLS // max(side, 25)
    )
    if size > most:
        raise TooLargeError(
            f"method={method!r} would pair {size:,} rows; in {d} columns the limit is "
            f"{most:,}. Lower rows, or use method='auto'."
        )

    def decode(X: Array, alpha: float) -> Array:
        sample = X[rng.permutation(len(X))[:size]]
        return rounded(sample, filtered_graph(sample, alpha, test, rng), alpha, rng)

    found = in_each_ball(problem, method, decode)
    return thinned(found, problem.required_sigma(method) / 2, problem.longest_list)
