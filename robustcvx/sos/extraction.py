"""Points from a pseudo-expectation: candidates from its moments, polished and then checked."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.sos.candidates import candidates
from robustcvx.sos.polynomial import Polynomial
from robustcvx.sos.pseudo_expectation import Moments
from robustcvx.sos.statement import Statement

_FEASIBLE = 1e-7
_SAME_POINT = 1e-2
_MAX_DENSE = 50  # variables, for SLSQP, whose steps take cubic time
_PATIENCE = 3_000  # the search stops when the failed starts have this many coordinates in all


def points_below(statement: Statement, moments: Moments, level: float) -> Array:
    """Distinct feasible points with the target at most `level`, for a unit-scale statement."""
    rules, count = statement.rules, len(statement.names)
    objective = _Map([statement.target], statement)
    above, zero = _Inequalities(statement), _Map(statement.equalities, statement)
    polished = _by_slsqp if count <= _MAX_DENSE else _by_augmented_lagrangian

    def snapped(point: Array) -> Array:
        point = np.where(rules.sign, np.where(point < 0, -1, 1), point)
        return np.where(rules.binary, point > 0.5, point)

    def is_good(point: Array) -> bool:
        return bool(
            objective(point)[0] <= level
            and (above(point) >= -_FEASIBLE).all()
            and (np.abs(zero(point)) <= _FEASIBLE).all()
        )

    def is_new(point: Array, others: Sequence[Array]) -> bool:
        return all(np.abs(point - old).max() > _SAME_POINT for old in others)

    found: list[Array] = []
    failed: list[Array] = []
    with np.errstate(all="ignore"):  # the search from a poor candidate may diverge
        for start in map(snapped, candidates(moments, statement.cliques)):
            if (len(failed) - 2) * count > _PATIENCE:
                break
            if not is_new(start, found + failed):
                continue
            tries = [start]
            if not rules.discrete.all():
                tries.insert(0, snapped(polished(start, objective, above, zero)))
            point = next(filter(is_good, tries), None)
            if point is not None and is_new(point, found):
                found.append(point)
            else:
                failed.append(start)
    return np.array(sorted(found, key=lambda point: point.round(4).tolist())).reshape(-1, count)


class _Map:
    """Some polynomials and their derivatives, with each term held as its few factors."""

    def __init__(self, polynomials: Sequence[Polynomial], statement: Statement) -> None:
        self.shape = (len(polynomials), len(statement.names))
        width = max(
            [1, *(np.count_nonzero(p.terms.exponents, axis=1).max(initial=0) for p in polynomials)]
        )
        sizes = [len(p.terms.values) for p in polynomials]
        self._owners = np.repeat(np.arange(len(sizes)), sizes)
        self._values = np.concatenate([[], *(p.terms.values for p in polynomials)])
        self._columns, self._powers = np.zeros((2, sum(sizes), width), np.intp)
        for p, start in zip(polynomials, itertools.accumulate([0, *sizes]), strict=False):
            terms, variables = np.nonzero(p.terms.exponents)
            cells = (start + terms, np.arange(len(terms)) - np.searchsorted(terms, terms))
            self._columns[cells] = statement.columns(p)[variables]
            self._powers[cells] = p.terms.exponents[terms, variables]

    def __call__(self, point: Array) -> Array:
        terms = self._values * np.prod(point[self._columns] ** self._powers, axis=1)
        return np.bincount(self._owners, terms, self.shape[0]).astype(float)

    def jacobian(self, point: Array) -> Array:
        cells = self._owners[:, None] * self.shape[1] + self._columns
        flat = np.bincount(cells.ravel(), self._slopes(point).ravel(), math.prod(self.shape))
        return flat.reshape(self.shape).astype(float)

    def gradient(self, point: Array, weights: Array) -> Array:
        """That of a weighted sum of the values, in linear time."""
        slopes = weights[self._owners, None] * self._slopes(point)
        return np.bincount(self._columns.ravel(), slopes.ravel(), self.shape[1]).astype(float)

    def _slopes(self, point: Array) -> Array:
        at = point[self._columns]
        factors = at**self._powers
        slopes: Array = self._values[:, None] * self._powers * at ** np.maximum(self._powers - 1, 0)
        for k in range(1, at.shape[1]):
            slopes *= np.roll(factors, k, axis=1)
        return slopes


class _Inequalities(_Map):
    """The inequalities, and then the eigenvalues of each matrix constraint."""

    def __init__(self, statement: Statement) -> None:
        entries = [p for M in statement.psd for row in M.entries for p in row]
        super().__init__([*statement.inequalities, *entries], statement)
        self._sides = [len(M.entries) for M in statement.psd]
        self._starts = np.cumsum([len(statement.inequalities), *np.square(self._sides)], dtype=int)

    def __call__(self, point: Array) -> Array:
        scalars, matrices = self._split(point)
        return np.concatenate([scalars, *map(np.linalg.eigvalsh, matrices)])

    def jacobian(self, point: Array) -> Array:
        scalars, *entries = np.split(super().jacobian(point), self._starts[:-1])
        return np.concatenate([scalars, *map(np.matmul, self._chain(point), entries)])

    def gradient(self, point: Array, weights: Array) -> Array:
        scalars, *own = np.split(weights, np.cumsum([self._starts[0], *self._sides])[:-1])
        on_entries = map(np.matmul, own, self._chain(point))
        return super().gradient(point, np.concatenate([scalars, *on_entries]))

    def _chain(self, point: Array) -> list[Array]:
        """For each matrix, its eigenvalues' derivatives by its entries: vᵀ dM v."""
        axes = [np.linalg.eigh(M)[1].T for M in self._split(point)[1]]
        return [np.einsum("ki,kj->kij", v, v).reshape(len(v), -1) for v in axes]

    def _split(self, point: Array) -> tuple[Array, list[Array]]:
        scalars, *flat = np.split(super().__call__(point), self._starts[:-1])
        pairs = zip(flat, self._sides, strict=True)
        return scalars, [np.nan_to_num(own).reshape(side, side) for own, side in pairs]


def _by_slsqp(start: Array, objective: _Map, above: _Map, zero: _Map) -> Any:
    from scipy.optimize import minimize

    constraints = [
        {"type": kind, "fun": given, "jac": given.jacobian}
        for kind, given in (("ineq", above), ("eq", zero))
        if given.shape[0]
    ]
    return minimize(
        lambda point: objective(point)[0],
        start,
        method="SLSQP",
        jac=lambda point: objective.jacobian(point)[0],
        constraints=constraints,
        options={"ftol": 1e-16},
    ).x


def _by_augmented_lagrangian(point: Array, objective: _Map, above: _Map, zero: _Map) -> Array:
    """A local minimum by the augmented Lagrangian, whose steps take linear time."""
    from scipy.optimize import minimize

    def updated(at: Array) -> list[Array]:
        a, b = multipliers
        return [np.maximum(a - penalty * above(at), 0), b - penalty * zero(at)]

    def lagrangian(at: Array) -> tuple[float, Array]:
        a, b = updated(at)
        slope = objective.jacobian(at)[0] - above.gradient(at, a) - zero.gradient(at, b)
        return objective(at)[0] + (a @ a + b @ b) / (2 * penalty), slope

    multipliers: list[Array] = [np.zeros_like(above(point)), np.zeros_like(zero(point))]
    penalty = 100.0
    options = {"ftol": 1e-15, "gtol": 1e-8, "maxfun": 300}
    for _ in range(8):
        point = minimize(lagrangian, point, method="L-BFGS-B", jac=True, options=options).x
        if np.concatenate([-above(point), np.abs(zero(point))]).max(initial=0) < _FEASIBLE / 10:
            break
        multipliers, penalty = updated(point), 4 * penalty
    return point
