"""Points from a pseudo-expectation: candidates from its moments, polished and then checked."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.sos.monomials import list_monomials, products
from robustcvx.sos.polynomial import Polynomial
from robustcvx.sos.pseudo_expectation import Moments
from robustcvx.sos.statement import Statement

_RANK_CUTS = (1e-3, 1e-6)
_DRAWS = 30
_FEASIBLE = 1e-7
_SAME_POINT = 1e-2


def points_below(statement: Statement, moments: Moments, level: float) -> Array:
    """Distinct feasible points with the target at most `level`, for a unit-scale statement."""
    from scipy.optimize import minimize

    names, rules = statement.names, statement.rules
    objective, slope = _with_gradient(statement.target, statement)
    constraints: list[dict[str, Any]] = [
        dict(zip(("type", "fun", "jac"), (kind, *_with_gradient(p, statement)), strict=True))
        for kind, given in (("ineq", statement.inequalities), ("eq", statement.equalities))
        for p in given
    ]

    def snapped(point: Array) -> Array:
        point = np.where(rules.sign, np.where(point < 0, -1, 1), point)
        return np.where(rules.binary, point > 0.5, point)

    def is_good(point: Array) -> bool:
        return (
            objective(point) <= level
            and all(g(point, names) >= -_FEASIBLE for g in statement.inequalities)
            and all(abs(h(point, names)) <= _FEASIBLE for h in statement.equalities)
        )

    found: list[Array] = []
    settings = {"jac": slope, "constraints": constraints, "options": {"ftol": 1e-16}}
    with np.errstate(all="ignore"):  # a poor candidate may run away
        for start in map(snapped, _candidates(moments)):
            tries = [start]
            if not (rules.binary | rules.sign).all():
                tries.insert(0, snapped(minimize(objective, start, method="SLSQP", **settings).x))
            point = next(filter(is_good, tries), None)
            if point is not None and all(np.abs(point - old).max() > _SAME_POINT for old in found):
                found.append(point)
    return np.array(sorted(found, key=lambda point: point.round(4).tolist())).reshape(
        -1, len(names)
    )


def _candidates(moments: Moments) -> Iterator[Array]:
    """The atoms, if the moments are those of a few points; then draws that match two moments.

    Multiplying by each variable is a symmetric map on the range of the moment matrix. For atoms
    these maps commute, and their joint eigenvalues are the points (Henrion and Lasserre's method).
    """
    count, rng = len(moments.names), np.random.default_rng(0)
    steps = np.eye(count, dtype=np.int16)
    caps = np.where(moments.rules.binary | moments.rules.sign, 1, moments.degree).tolist()
    for order in range(moments.degree // 2):
        basis = list_monomials(caps, 0, order)
        pairs, shape = products(basis, basis), (len(basis), len(basis))
        values, axes = np.linalg.eigh(moments.of_monomials(pairs).reshape(shape))
        shifted = np.array([moments.of_monomials(pairs + step).reshape(shape) for step in steps])
        for rank in {int(np.sum(values > cut * values[-1])) for cut in _RANK_CUTS}:
            whiten = axes[:, -rank:] / np.sqrt(values[-rank:])
            maps = whiten.T @ shifted @ whiten
            joint = np.linalg.eigh(np.tensordot(rng.standard_normal(count), maps, 1))[1]
            yield from np.einsum("ia,kij,ja->ak", joint, maps, joint)
    mean = moments.of_monomials(steps)
    second = moments.of_monomials(products(steps, steps)).reshape(count, count)
    draws = rng.multivariate_normal(
        mean, second - np.outer(mean, mean), _DRAWS, check_valid="ignore"
    )
    yield from draws
    yield from 2 * mean - draws


def _with_gradient(p: Polynomial, statement: Statement) -> tuple[Callable[[Array], Any], ...]:
    exponents = p.terms.over(statement.names)
    lowered = np.maximum(exponents - np.eye(exponents.shape[1], dtype=np.int16)[:, None], 0)
    return (
        lambda point: np.prod(point**exponents, axis=1) @ p.terms.values,
        lambda point: (np.prod(point**lowered, axis=2) * exponents.T) @ p.terms.values,
    )
