"""The default list decoder."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.scaling import distances_from
from robustcvx.estimators.lists.mode_search import Group, modes
from robustcvx.estimators.lists.problem import ListProblem, MeanMethod, MeanStep
from robustcvx.estimators.lists.spheres import pieces
from robustcvx.relaxations import Relaxation

_NARROWEST = 0.5  # of sigma: narrower pieces could only be parts of a cluster, or decoys
_LEAST_EPS, _MOST_EPS = 0.2, 0.45
_PIECE_ROWS = 250  # sampled for the smallest piece
_ROWS_PER_COLUMN = 10  # sampled for the inliers
_USUAL_PAIRS, _MOST_PAIRS = 4e6, 5e7  # of a sampled row and a cluster


def auto(
    problem: ListProblem, *, mean_method: MeanMethod = "auto", relaxation: Relaxation | None = None
) -> Array:
    """Cut the rows into round pieces, join those that make one hump, and refine each on its rows.

    A hump with room for more than the inliers may hide them anywhere, so its pieces are listed
    too, the most outlying first. This is a heuristic that needs no sigma. The certificate depends
    only on the list.

    Args:
        mean_method: The `method` of `robust_mean` for each candidate: a name, or a driver.
        relaxation: The witness set of that method.
    """
    X, step = problem.X, MeanStep(mean_method, relaxation)
    small = round_pieces(problem, problem.alpha / 2)
    humps = sorted(modes(X, small), key=len, reverse=True)
    chosen = [hump for hump in humps if len(hump) >= problem.inliers / 2] or humps
    chosen = chosen[: problem.longest_list]
    is_settled = np.zeros(len(X), bool)
    for hump in chosen:
        is_settled[hump.members] = len(hump) < 1.25 * problem.inliers
    spare = [piece for piece in small if not is_settled[piece.members[0]] and piece not in chosen]
    spare = [piece for piece in spare if len(piece) >= problem.inliers / 5]
    centers = np.reshape([piece.center for piece in spare], (-1, X.shape[1]))
    gaps = np.min([distances_from(centers, group.center) for group in chosen], axis=0)
    left = list(range(len(spare)))
    while left and len(chosen) < problem.longest_list:
        left.remove(best := max(left, key=lambda j: _novelty(spare[j], float(gaps[j]))))
        chosen.append(spare[best])
        gaps = np.minimum(gaps, distances_from(centers, centers[best]))
    return np.array([_refined(problem, group, step) for group in chosen])


def round_pieces(problem: ListProblem, share: float) -> list[Group]:
    """The rows in round pieces. Those with less than this share of the rows are not cut further."""
    is_spherical = problem.sigma is not None and problem.assume == "subgaussian"
    floor = _NARROWEST * problem.sigma if problem.sigma and is_spherical else 0.0
    X, alpha = problem.X, problem.alpha
    least = _ROWS_PER_COLUMN * max(X.shape[1], 5) / alpha
    size = min(max(min(_PIECE_ROWS / share, _USUAL_PAIRS * alpha), least), len(X))
    size = min(size, _MOST_PAIRS * max(alpha, 1 / len(X)))
    return [Group.of(X, rows) for rows in pieces(X, share, math.ceil(size), floor, problem.rng)]


def _novelty(piece: Group, gap: float) -> float:
    """How badly the list serves a piece, in the piece's own scale."""
    return math.sqrt(len(piece)) * gap / piece.scale if piece.scale else math.inf


def _refined(problem: ListProblem, group: Group, step: MeanStep) -> Array:
    eps = min(max(1 - problem.inliers / len(group), _LEAST_EPS), _MOST_EPS)
    return problem.refined(group.members, eps, step).value
