"""The book's clustering methods that go through a list of candidates (5.4 and 6.6.1)."""

from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import require_known
from robustcvx.estimators.lists import LIST_METHODS
from robustcvx.estimators.lists.geometry import assigned, groups_of
from robustcvx.estimators.lists.modes import Group, modes
from robustcvx.estimators.lists.pairs import by_pairs, polynomial_scores, sos_scores
from robustcvx.estimators.mixture.auto import exactly_enough
from robustcvx.estimators.mixture.problem import MixtureEstimate, MixtureProblem

_SMALLEST = 2 / 3  # of an equal share, as in the book
_FAR = 3.0  # times the usual distance to the nearest candidate


def list_decoding(problem: MixtureProblem, *, decoder: str = "auto") -> MixtureEstimate:
    """Each component is an inlier set, so a list has a candidate near each (Proposition 5.31).

    It needs nearly equal shares, and a separation of several times the decoder's error.

    Args:
        decoder: A method of `list_decode`. The book's own need a far wider separation.
    """
    require_known("decoder", [decoder], LIST_METHODS)
    return by_nearest(problem, LIST_METHODS[decoder](_of_smallest(problem)))


def pair_filter(
    problem: MixtureProblem, *, sos: bool = False, degree: int = 4, rows: int | None = None
) -> MixtureEstimate:
    """Filter the differences of pairs by high-degree moments, and round the graph (Theorem 6.22).

    Nearly all the pairs that remain lie within a component, once the separation is well above
    sigma · n_clusters^(1/degree).

    Args:
        sos: Test with a sum of squares, and not by the variance of polynomials.
        degree: Of the moments tested.
        rows: The size of the random subsample whose pairs are formed.
    """
    oracle = sos_scores if sos else polynomial_scores
    return by_nearest(problem, by_pairs(_of_smallest(problem), "pair_filter", oracle, degree, rows))


def by_nearest(problem: MixtureProblem, candidates: Array) -> MixtureEstimate:
    """Give each row to its nearest candidate, join near candidates, and take robust means.

    The book joins candidates within a multiple of the known separation. We know the number of
    clusters instead, so we join those with no valley between them, and then the nearest.
    """
    X, k = problem.X, problem.n_clusters
    labels, reach = assigned(X, candidates)
    near = np.flatnonzero(reach / _FAR <= np.sort(reach)[max(len(X) // 2, k - 1)])
    cells = [Group.of(X, near[cell]) for cell in groups_of(labels[near])]
    return problem.clustered(exactly_enough(problem, modes(X, cells, k)))


def _of_smallest(problem: MixtureProblem) -> MixtureProblem:
    return replace(problem, alpha=_SMALLEST * problem.alpha)
