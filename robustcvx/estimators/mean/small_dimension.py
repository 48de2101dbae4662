"""Estimators with error O(eps) whose cost is exponential in d (book 1.5). None has a certificate.

Their guarantees need a net of 2^O(d) directions or candidates. We sample a fixed number, and
refuse a d at which that many no longer stand in for a net.
"""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_count
from robustcvx.core.errors import TooLargeError
from robustcvx.core.estimate import Estimate
from robustcvx.core.moments import unit_rows
from robustcvx.core.scaling import column_medians
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.mean.hull import in_hull
from robustcvx.estimators.mean.projections import (
    center_of_medians,
    checked_solver,
    medians_along,
    of_projections,
    sample_directions,
    slab_center,
)

MAX_DIMENSION = 10
MAX_TOURNAMENT_DIMENSION = 6
MAX_EXACT_PLANAR_ROWS = 100
MAX_DIRECTIONS = 100_000
MAX_CANDIDATES = 500
_DEPTH_LEVELS = 512
_RADII = np.geomspace(1, 0.01, 12)  # of each stage's candidates, in standard deviations


def tukey_median(
    problem: MeanProblem, *, directions: int | None = None, solver: str | None = None
) -> Estimate:
    """A point of greatest halfspace depth, for d ≤ 10. It errs by O(σ eps) for symmetric inliers.

    The points of a given depth form a polytope, so we bisect on the depth with one LP a step.
    Depth is exact for d = 1, and for d = 2 with n ≤ 100, where we take the normal of every line
    through two rows. Elsewhere it is the least over sampled directions, which can only overstate
    it, and beyond 1,000 rows it is resolved to about n/1,000.

    Args:
        directions: How many to sample. By default 150·d.
        solver: Any installed cvxpy solver. By default, Clarabel.
    """
    count, solver = _checked_directions(directions), checked_solver(solver)
    _require_dimension(problem, MAX_DIMENSION, "tukey_median")

    def locate(rows: Array) -> Array:
        n, d = rows.shape
        if d == 1:
            return column_medians(rows)
        normals = sample_directions(d, count, problem.rng)
        if d == 2 and n <= MAX_EXACT_PLANAR_ROWS:
            edges = _differences(np.unique(rows, axis=0))
            normals = np.vstack([normals, unit_rows(edges[:, ::-1] * [1, -1])])
        return _deepest_point(rows, normals, solver)

    return in_hull(problem, locate)


def directional_median(
    problem: MeanProblem, *, directions: int | None = None, solver: str | None = None
) -> Estimate:
    """The point nearest to the medians of all projections, for d ≤ 10 (book Proposition 1.20).

    It solves min t subject to |v·μ - median(v·x)| ≤ t over sampled directions v. Along each of them
    it errs by at most twice the worst median's error, which is O(σ eps) for symmetric inliers.

    Args:
        directions: How many to sample. By default 150·d.
        solver: Any installed cvxpy solver. By default, Clarabel.
    """
    count, solver = _checked_directions(directions), checked_solver(solver)
    _require_dimension(problem, MAX_DIMENSION, "directional_median")

    def locate(rows: Array) -> Array:
        return center_of_medians(rows, sample_directions(rows.shape[1], count, problem.rng), solver)

    return in_hull(problem, locate)


def tournament(problem: MeanProblem, *, candidates: int = 24) -> Estimate:
    """The candidate that loses least badly to any other, for d ≤ 6.

    Two candidates meet on the line through them, and each loses by how far the projections' median
    lies beyond it toward the other. The winner errs by at most three times the best candidate's
    error, plus O(σ eps) for symmetric inliers. In place of one exponential net we play twelve
    stages, each among random candidates ever closer to the last winner.

    Args:
        candidates: How many challengers each stage draws.
    """
    count = _at_most(MAX_CANDIDATES, candidates, "candidates")
    _require_dimension(problem, MAX_TOURNAMENT_DIMENSION, "tournament")

    def locate(rows: Array) -> Array:
        winner = column_medians(rows)
        for radius in _RADII:
            moves = unit_rows(problem.rng.standard_normal((count, len(winner))))
            moves *= radius * problem.rng.uniform(0.25, 1, (count, 1))
            entrants = np.vstack([winner, winner + moves])
            winner = entrants[worst_defeats(rows, entrants).argmin()]
        return winner

    return in_hull(problem, locate)


def worst_defeats(rows: Array, entrants: Array) -> Array:
    """For each candidate, the most by which the median lies beyond it toward another."""
    first, second = np.triu_indices(len(entrants), 1)
    lines = unit_rows(_differences(entrants))
    medians = medians_along(rows, lines)
    defeats = np.zeros((len(entrants), len(entrants)))
    defeats[first, second] = medians - (lines * entrants[first]).sum(axis=1)
    defeats[second, first] = (lines * entrants[second]).sum(axis=1) - medians
    return np.asarray(defeats.max(axis=1))


def _deepest_point(rows: Array, normals: Array, solver: str | None) -> Array:
    n = len(rows)
    ranks = np.unique(
        np.linspace(0, n - 1 if n <= _DEPTH_LEVELS else n // 2, _DEPTH_LEVELS).round()
    )
    both_ends = np.stack([ranks, n - 1 - ranks]).astype(int)
    slabs = of_projections(
        rows, normals, lambda projected: np.sort(projected, axis=1)[:, both_ends]
    )
    best, reached, missed = column_medians(rows), -1, len(ranks)
    while missed - reached > 1:
        level = (reached + missed) // 2
        center, overstep = slab_center(normals, slabs[:, 0, level], slabs[:, 1, level], solver)
        if overstep <= 1e-6:
            best, reached = center, level
        else:
            missed = level
    return best


def _differences(points: Array) -> Array:
    first, second = np.triu_indices(len(points), 1)
    return np.asarray(points[second] - points[first])


def _checked_directions(directions: int | None) -> int | None:
    return None if directions is None else _at_most(MAX_DIRECTIONS, directions, "directions")


def _at_most(limit: int, value: object, name: str) -> int:
    count = as_count(value, name)
    if count > limit:
        raise TooLargeError(f"{name} may be at most {limit:,}; got {count:,}.")
    return count


def _require_dimension(problem: MeanProblem, limit: int, method: str) -> None:
    if problem.X.shape[1] > limit:
        raise TooLargeError(
            f"method={method!r} needs time exponential in the dimension, and takes at most {limit} "
            f"columns; X has {problem.X.shape[1]}. Use method='auto'."
        )
