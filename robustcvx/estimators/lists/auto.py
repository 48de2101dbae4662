"""The default list decoder."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.scaling import distances_from
from robustcvx.estimators.lists.mode_search import Group, modes
from robustcvx.estimators.lists.problem import ListProblem, MeanMethod, MeanStep
from robustcvx.estimators.lists.spheres import round_partition
from robustcvx.relaxations import Relaxation

_NARROWEST = 0.5  # of sigma: narrower groups could only be parts of a cluster, or decoys
_LEAST_EPS, _MOST_EPS = 0.2, 0.45
_GROUP_ROWS = 250  # sampled for the smallest group
_ROWS_PER_COLUMN = 10  # sampled for the inliers
_USUAL_PAIRS, _MOST_PAIRS = 4e6, 5e7  # of a sampled row and a cluster


def auto(
    problem: ListProblem, *, mean_method: MeanMethod = "auto", relaxation: Relaxation | None = None
) -> Array:
    """Fit a mixture of round Gaussians, join those that make one mode, and take robust means.

    A mode with more rows than the inliers may hide them anywhere, so its round parts are listed
    too, the most outlying first. This is a heuristic that needs no sigma. The certificate depends
    only on the list.

    Args:
        mean_method: The `method` of `robust_mean` for each candidate: a name, or a driver.
        relaxation: The witness set of that method.
    """
    X, step = problem.X, MeanStep(mean_method, relaxation)
    parts = round_groups(problem, problem.alpha / 2)
    joined = sorted(modes(X, parts), key=len, reverse=True)
    chosen = [mode for mode in joined if len(mode) >= problem.inliers / 2] or joined
    chosen = chosen[: problem.longest_list]
    is_settled = np.zeros(len(X), bool)
    for mode in chosen:
        is_settled[mode.members] = len(mode) < 1.25 * problem.inliers
    others = [part for part in parts if not is_settled[part.members[0]] and part not in chosen]
    others = [part for part in others if len(part) >= problem.inliers / 5]
    centers = np.reshape([part.center for part in others], (-1, X.shape[1]))
    gaps = np.min([distances_from(centers, group.center) for group in chosen], axis=0)
    left = list(range(len(others)))
    while left and len(chosen) < problem.longest_list:
        best = max(left, key=lambda j: _standard_errors(others[j], float(gaps[j])))
        left.remove(best)
        chosen.append(others[best])
        gaps = np.minimum(gaps, distances_from(centers, centers[best]))
    return np.array([_refined(problem, group, step) for group in chosen])


def round_groups(problem: ListProblem, share: float) -> list[Group]:
    """The rows in round groups. A group with less than this share of them is not split further."""
    is_spherical = problem.sigma is not None and problem.assume == "subgaussian"
    floor = _NARROWEST * problem.sigma if problem.sigma and is_spherical else 0.0
    X, alpha = problem.X, problem.alpha
    least = _ROWS_PER_COLUMN * max(X.shape[1], 5) / alpha
    size = min(max(min(_GROUP_ROWS / share, _USUAL_PAIRS * alpha), least), len(X))
    size = min(size, _MOST_PAIRS * max(alpha, 1 / len(X)))
    return [
        Group.of(X, rows) for rows in round_partition(X, share, math.ceil(size), floor, problem.rng)
    ]


def _standard_errors(group: Group, gap: float) -> float:
    """A distance from a group's mean, in that mean's standard errors."""
    return math.sqrt(len(group)) * gap / group.scale if group.scale else math.inf


def _refined(problem: ListProblem, group: Group, step: MeanStep) -> Array:
    eps = min(max(1 - problem.inliers / len(group), _LEAST_EPS), _MOST_EPS)
    return problem.refined(group.members, eps, step).value
