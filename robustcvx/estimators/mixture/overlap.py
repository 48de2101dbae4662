"""k-means within one mode, for components that no dip in density separates."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.geometry import assigned, groups_of
from robustcvx.core.moments import subsample
from robustcvx.estimators.lists import Group, along_line, joined, modes, upper_half

_STEPS = 30
_SAMPLED_ROWS = 20_000
_FRAGMENT, _TAIL = 1 / 15, 3.5  # of a mode's rows, and its deviations
_CLEARLY = 0.98  # of the scale: a smaller gain is what least squares wins over any good fit


def halved(X: Array, groups: list[Group], count: int, rng: np.random.Generator) -> list[Group]:
    """Halve the widest group until there are `count`."""
    left = list(groups)
    while len(left) < count:
        widest = max(left, key=lambda group: (group.scale * math.sqrt(len(group)), len(group)))
        side = upper_half(X[widest.members], rng)
        if side.all() or not side.any():  # its rows are equal
            side = np.arange(len(widest)) % 2 == 0
        left.remove(widest)
        left += [Group.of(X, widest.members[half]) for half in (side, ~side)]
    return left


def recut(X: Array, groups: list[Group], rng: np.random.Generator) -> list[Group]:
    """Where several clusters make one mode, cut it by k-means if that is clearly tighter."""
    firsts, cut = [group.members[0] for group in groups], []
    for mode in joined(modes(X, groups), lambda first, second: _is_a_tail(X, first, second)):
        parts = [groups[j] for j in np.flatnonzero(np.isin(firsts, mode.members))]
        if len(parts) > 1:
            fresh = lloyd(X, mode.members, len(parts), rng)
            is_tighter = len(fresh) == len(parts) and _spread(fresh) < _CLEARLY * _spread(parts)
            parts = fresh if is_tighter else parts
        cut += parts
    return cut


def _is_a_tail(X: Array, first: Group, second: Group) -> bool:
    """Whether one group is a fragment within the other's tail, on the line between them."""
    small, large = sorted([first, second], key=len)
    if len(small) >= _FRAGMENT * len(large):
        return False
    return bool(_TAIL * along_line(X, large.members, large.center, small.center).std() > 1)


def lloyd(X: Array, members: Indices, count: int, rng: np.random.Generator) -> list[Group]:
    """k-means on a sample of the members, and then the cells of them all."""
    sample = X[members[subsample(len(members), _SAMPLED_ROWS)]]
    parts = halved(sample, [Group.of(sample, np.arange(len(sample)))], count, rng)
    centers = np.array([part.center for part in parts])
    for _ in range(_STEPS):
        cells, previous = groups_of(assigned(sample, centers)[0]), centers
        centers = np.array([Group.of(sample, cell).center for cell in cells])
        if len(cells) < count or (centers == previous).all():
            break
    return [Group.of(X, members[cell]) for cell in groups_of(assigned(X, centers)[0][members])]


def _spread(parts: list[Group]) -> float:
    total = sum(map(len, parts))
    return math.hypot(*(part.scale * math.sqrt(len(part) / total) for part in parts))
