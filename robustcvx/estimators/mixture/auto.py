"""The default clustering, and the step that brings any grouping to the number asked for."""

import math
from dataclasses import replace

import numpy as np

from robustcvx.core.checks import as_flag
from robustcvx.core.univariate import weighted_quantile
from robustcvx.estimators.lists import Group, MeanMethod, MeanStep, joined, modes, round_groups
from robustcvx.estimators.mixture.overlap import halved, recut
from robustcvx.estimators.mixture.problem import MixtureEstimate, MixtureProblem
from robustcvx.estimators.mixture.unequal import unequal_covariances
from robustcvx.relaxations import Relaxation

_FINEST = 1 / 8  # of an equal component's share: smaller groups are not split
_NEGLIGIBLE = 0.03  # of an equal component's effective size
_BEYOND_EPS = 0.02  # the share that may be set aside beyond eps


def auto(
    problem: MixtureProblem,
    *,
    spherical: bool = False,
    mean_method: MeanMethod = "auto",
    relaxation: Relaxation | None = None,
) -> MixtureEstimate:
    """Fit many round Gaussians, join those that make one mode, and set the outliers aside.

    A heuristic that needs no sigma, and allows components of unequal sizes and scales. Components
    that overlap into one mode may be told apart by k-means on its rows. If the clusters then
    aren't round, it fits Gaussians with their own full covariances, for up to 20 clusters in 50
    columns. That finds parallel pancakes, and components that share a centre.

    Args:
        spherical: Stop at the round clusters, which is faster on data that aren't round.
        mean_method: The `method` of `robust_mean` for each cluster: a name, or a driver.
        relaxation: The witness set of that method.
    """
    step, is_spherical = MeanStep(mean_method, relaxation), as_flag(spherical, "spherical")
    parts = _without_small_modes(problem, round_groups(problem, _FINEST * problem.alpha))
    groups = exactly_enough(problem, modes(problem.X, parts, problem.n_clusters))
    found = problem.clustered(recut(problem.X, groups, problem.rng), step)
    return found if is_spherical else _with_covariances(problem, found, step)


def _with_covariances(
    problem: MixtureProblem, found: MixtureEstimate, step: MeanStep
) -> MixtureEstimate:
    """The clusters of Gaussians with full covariances, unless the round ones fit as well."""
    X, k, weights = problem.X, problem.n_clusters, np.asarray(found.weights)
    start = np.where(weights > weights.max() / 2, found.labels, -1)
    rule = unequal_covariances(X, start, k, _outlier_share(problem), problem.rng)
    if rule is None:
        return found
    labels, is_inlier = rule(X)
    members = [np.flatnonzero(is_inlier & (labels == j)) for j in range(k)]
    if not all(map(len, members)):
        return found
    order = np.argsort([-len(rows) for rows in members], kind="stable")
    found = problem.clustered([Group.of(X, members[j]) for j in order], step)
    return replace(found, labels=np.argsort(order)[labels], rule=rule.reordered(order))


def _outlier_share(problem: MixtureProblem) -> float:
    """The share of the rows that may be set aside."""
    return 1.2 * problem.eps + min(_BEYOND_EPS, problem.alpha / 4)


def exactly_enough(problem: MixtureProblem, groups: list[Group]) -> list[Group]:
    """Drop the groups likeliest to be outliers while eps allows, then join or halve the others."""
    X, k = problem.X, problem.n_clusters
    budget = math.ceil(_outlier_share(problem) * len(X))
    usual, left = _usual_scale(groups), list(groups)
    for group in sorted(groups, key=lambda group: _effective_size(group, usual)):
        if len(left) > k and len(group) <= budget:
            left.remove(group)
            budget -= len(group)
    left = joined(left, lambda first, second: True, k)
    return halved(X, left, k, problem.rng)


def _without_small_modes(problem: MixtureProblem, parts: list[Group]) -> list[Group]:
    """Drop negligible modes within eps, which could displace an overlapping component."""
    found, n = modes(problem.X, parts), len(problem.X)
    usual, is_dropped = _usual_scale(found), np.zeros(n, bool)
    for mode in sorted(found, key=lambda mode: _effective_size(mode, usual)):
        is_negligible = _effective_size(mode, usual)[0] < _NEGLIGIBLE * problem.inliers
        if is_negligible and is_dropped.sum() + len(mode) <= problem.eps * n:
            is_dropped[mode.members] = True
    left = [part for part in parts if not is_dropped[part.members[0]]]
    return left if len(left) >= problem.n_clusters else parts


def _usual_scale(groups: list[Group]) -> float:
    scales, sizes = np.array([[group.scale, len(group)] for group in groups]).T
    return weighted_quantile(scales, sizes, 0.5)


def _effective_size(group: Group, usual_scale: float) -> tuple[float, int]:
    """A group's size, marked down as far as it is tighter or wider than most."""
    narrow, wide = sorted([group.scale, usual_scale])
    return len(group) * (narrow / wide if wide else 1.0) ** 2, len(group)
