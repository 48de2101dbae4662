"""From a list of candidates to the number of clusters asked for."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import require_known
from robustcvx.core.geometry import assigned, groups_of
from robustcvx.estimators.lists import Group, modes, ward_steps
from robustcvx.estimators.mixture.auto import exactly_enough
from robustcvx.estimators.mixture.problem import MixtureProblem

_FAR = 3.0  # times the usual distance to the nearest candidate


def nearest(problem: MixtureProblem, candidates: Array) -> list[Group]:
    """Give each row to its nearest candidate, and join near candidates (Proposition 5.31).

    The book joins those within a multiple of the known separation. We know the number of clusters
    instead, so we join the nearest until that many groups hold all but an eps share of the rows.
    Only the candidates' positions and their counts of rows are used, so a bad list stays bad.
    """
    k, outliers = problem.n_clusters, math.ceil(problem.eps * len(problem.X))
    for groups in ward_steps(_cells(problem, candidates), lambda first, second: True):
        groups.sort(key=len, reverse=True)
        if sum(map(len, groups[k:])) <= outliers:
            break
    while len(groups) < k:  # too short a list: halve the largest group at random
        groups.remove(largest := max(groups, key=len))
        halves = np.array_split(problem.rng.permutation(largest.members), 2)
        groups += [replace(largest, members=half) for half in halves]
    return groups[:k]


def by_modes(problem: MixtureProblem, candidates: Array) -> list[Group]:
    """The default method's last steps, which join and cut the cells by their rows' density."""
    cells = [Group.of(problem.X, cell.members) for cell in _cells(problem, candidates)]
    return exactly_enough(problem, modes(problem.X, cells, problem.n_clusters))


def chosen_rounding(name: str) -> Callable[[MixtureProblem, Array], list[Group]]:
    """The function that the option `rounding` names."""
    roundings = {"nearest": nearest, "auto": by_modes}
    require_known("rounding", [name], roundings)
    return roundings[name]


def _cells(problem: MixtureProblem, candidates: Array) -> list[Group]:
    """Each candidate with the rows nearest to it, less those far from all."""
    labels, lengths = assigned(problem.X, candidates)
    usual = np.sort(lengths)[max(len(lengths) // 2, problem.n_clusters - 1)]
    near = np.flatnonzero(lengths / _FAR <= usual)
    cells = (near[cell] for cell in groups_of(labels[near]))
    return [Group(cell, candidates[labels[cell[0]]], 0.0) for cell in cells]
