"""The default list decoder."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.scaling import distances_from
from robustcvx.estimators.lists.modes import Group, modes
from robustcvx.estimators.lists.problem import ListProblem
from robustcvx.estimators.lists.spheres import pieces

_NARROWEST = 0.5  # of sigma: narrower pieces could only be parts of a cluster, or decoys
_LEAST_EPS, _MOST_EPS = 0.2, 0.45


def auto(problem: ListProblem) -> Array:
    """Cut the rows into round pieces, join those that make one hump, and refine each on its rows.

    A hump with room for more than the inliers may hide them anywhere, so its pieces are listed
    too, the most outlying first. This is a heuristic that needs no sigma. The certificate depends
    only on the list.
    """
    X = problem.X
    small = round_pieces(problem, problem.alpha / 2)
    humps = sorted(modes(X, small), key=len, reverse=True)
    chosen = [hump for hump in humps if len(hump) >= problem.inliers / 2] or humps
    chosen = chosen[: problem.longest_list]
    is_settled = np.zeros(len(X), bool)
    for hump in chosen:
        is_settled[hump.members] = len(hump) < 1.25 * problem.inliers
    spare = [piece for piece in small if not is_settled[piece.members[0]] and piece not in chosen]
    spare = [piece for piece in spare if len(piece) >= problem.inliers / 5]
    while spare and len(chosen) < problem.longest_list:
        centers = np.array([group.center for group in chosen])
        chosen.append(max(spare, key=lambda piece: _novelty(piece, centers)))
        spare.remove(chosen[-1])
    return np.array([_refined(problem, group) for group in chosen])


def round_pieces(problem: ListProblem, share: float) -> list[Group]:
    """The rows in round pieces. Those with less than this share of the rows are not cut further."""
    is_spherical = problem.sigma is not None and problem.assume == "subgaussian"
    floor = _NARROWEST * problem.sigma if problem.sigma and is_spherical else 0.0
    return [Group.of(problem.X, rows) for rows in pieces(problem.X, share, floor, problem.rng)]


def _novelty(piece: Group, centers: Array) -> float:
    """How badly the list serves a piece, in the piece's own scale."""
    gap = float(distances_from(centers, piece.center).min())
    return math.sqrt(len(piece)) * gap / piece.scale if piece.scale else math.inf


def _refined(problem: ListProblem, group: Group) -> Array:
    eps = min(max(1 - problem.inliers / len(group), _LEAST_EPS), _MOST_EPS)
    return problem.refined(group.members, eps).value
