"""Cuts through a hump, for components that no valley separates."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.estimators.lists.geometry import Cloud, groups_of, shrunk
from robustcvx.estimators.lists.modes import Group, joined, modes
from robustcvx.estimators.lists.spheres import upper_half

_STEPS = 30
_FRAGMENT, _TAIL = 1 / 15, 3.5  # of a hump's rows, and its deviations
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


def recut(X: Array, clusters: list[Indices], rng: np.random.Generator) -> list[Indices]:
    """Where several clusters make one hump, cut it by k-means if that is clearly tighter."""
    groups, cut = [Group.of(X, cluster) for cluster in clusters], []
    for hump in joined(X, modes(X, groups), lambda first, second: _is_a_tail(X, first, second)):
        parts = [group for group in groups if group.members[0] in hump.members]
        if len(parts) > 1:
            fresh = _lloyd(X, hump.members, halved(X, [hump], len(parts), rng))
            parts = fresh if _spread(fresh) < _CLEARLY * _spread(parts) else parts
        cut += [part.members for part in parts]
    return cut


def _is_a_tail(X: Array, first: Group, second: Group) -> bool:
    """Whether one group is a fragment within the other's reach, on the line between them."""
    small, large = sorted([first, second], key=len)
    offsets, _ = shrunk(np.vstack([small.center, X[large.members]]), large.center)
    step = offsets[0]
    is_within = step @ step < _TAIL * (offsets[1:] @ step).std()
    return bool(len(small) < _FRAGMENT * len(large) and is_within)


def _lloyd(X: Array, members: Indices, parts: list[Group]) -> list[Group]:
    cloud, labels = Cloud(X[members]), None
    for _ in range(_STEPS):
        labels, previous = cloud.nearest(np.array([part.center for part in parts])), labels
        cells = groups_of(labels)
        if len(cells) < len(parts) or (labels == previous).all():
            break
        parts = [Group.of(X, members[cell]) for cell in cells]
    return parts


def _spread(parts: list[Group]) -> float:
    total = sum(map(len, parts))
    return math.hypot(*(part.scale * math.sqrt(len(part) / total) for part in parts))
