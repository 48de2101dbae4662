"""The default clustering, and the step that brings any grouping to the number asked for."""

import math

import numpy as np

from robustcvx.core.arrays import Indices
from robustcvx.core.univariate import weighted_quantile
from robustcvx.estimators.lists.auto import round_pieces
from robustcvx.estimators.lists.modes import Group, joined, modes
from robustcvx.estimators.lists.spheres import upper_half
from robustcvx.estimators.mixture.problem import MixtureEstimate, MixtureProblem

_FINEST = 1 / 8  # of an equal component's share: smaller pieces stay whole
_STRAYS = 0.02  # the share that may be set aside beyond eps


def auto(problem: MixtureProblem) -> MixtureEstimate:
    """Cut the rows into round pieces, join those that make one hump, and set the outliers aside.

    A heuristic that needs no sigma, and allows components of unequal sizes and scales.
    """
    humps = modes(problem.X, round_pieces(problem, _FINEST * problem.alpha), problem.n_clusters)
    return problem.clustered(exactly_enough(problem, humps))


def exactly_enough(problem: MixtureProblem, groups: list[Group]) -> list[Indices]:
    """Drop the groups likeliest to be outliers while eps allows, then join or halve the others."""
    X, k = problem.X, problem.n_clusters
    budget = math.ceil((1.2 * problem.eps + min(_STRAYS, problem.alpha / 4)) * len(X))
    scales, sizes = np.array([[group.scale, len(group)] for group in groups]).T
    usual, left = weighted_quantile(scales, sizes, 0.5), list(groups)
    for group in sorted(groups, key=lambda group: _standing(group, usual)):
        if len(left) > k and len(group) <= budget:
            left.remove(group)
            budget -= len(group)
    left = joined(X, left, lambda first, second: True, k)
    while len(left) < k:
        widest = max(left, key=lambda group: (group.scale * math.sqrt(len(group)), len(group)))
        side = upper_half(X[widest.members], problem.rng)
        if side.all() or not side.any():  # its rows are equal
            side = np.arange(len(widest)) % 2 == 0
        left.remove(widest)
        left += [Group.of(X, widest.members[half]) for half in (side, ~side)]
    return [group.members for group in left]


def _standing(group: Group, usual_scale: float) -> tuple[float, int]:
    """A group's size, marked down as far as it is tighter or wider than most."""
    narrow, wide = sorted([group.scale, usual_scale])
    return len(group) * (narrow / wide if wide else 1.0) ** 2, len(group)
