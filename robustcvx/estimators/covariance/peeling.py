"""Removal against a shape: along each suspect view, what exceeds the bell curve goes."""

from typing import Literal, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import squared_norms
from robustcvx.estimators.covariance.margins import normal_scores, own_variables
from robustcvx.estimators.covariance.views import (
    normal_lengths,
    toward_ripples,
    white_rows,
    with_gaussian_lengths,
    witness_views,
)
from robustcvx.estimators.mean.auto.excess import shares_to_keep
from robustcvx.estimators.mean.auto.normality import FIXED_DIRECTION, misfit, pursued_threshold
from robustcvx.estimators.mean.auto.pursuit import pursue
from robustcvx.relaxations.covariance import OuterProducts, worst_forms

Shape: TypeAlias = Literal["gaussian", "elliptical", "columns", "components"]

_ROUNDS = 12
_STALE = 0.25  # of eps: once this much has gone, the whitening is out of date
_SLIGHT = 0.01  # of eps
_RARELY = 1e-3


def peeled(
    rows: Array,
    start: Array,
    eps: float,
    relaxation: OuterProducts,
    *,
    shape: Shape = "gaussian",
) -> Array | None:
    """Weights, at most `start`, under which the rows look Gaussian. None if there are none.

    Args:
        shape: "elliptical" allows the rows' lengths any law, and tests only their directions.
            "columns" allows each column any law, and tests only how they go together.
            "components" does the same, if need be for independent components in their place.
    """
    weights, slight = start.copy(), _SLIGHT * eps * len(rows)
    budget, elliptical = min(1.5 * eps, (eps + 0.5) / 2), shape == "elliptical"
    for _ in range(_ROUNDS):
        alive = weights > 0
        before = weights[alive]
        Z = white_rows(rows[alive], before, relaxation.resolution)
        if Z.shape[1] == 0 or before.sum() <= Z.shape[1] + 2:
            return weights
        if shape in ("columns", "components"):
            variables = own_variables(
                rows[alive],
                before,
                relaxation.resolution,
                relaxation.seed,
                unmix=shape == "components",
            )
            if variables is None:
                return None
            Z = white_rows(normal_scores(variables, before, relaxation.seed), before, 0)
        if elliptical:
            Z = white_rows(with_gaussian_lengths(Z, before), before, relaxation.resolution)
        after = _one_round(Z, before, eps, relaxation, elliptical)
        if shape == "gaussian" and np.sum(before - after) <= slight:
            ripples = toward_ripples(Z, after, rows[alive]) @ Z.T
            limits = [pursued_threshold(Z.shape[1])] * len(ripples)
            after = _treated(list(ripples), limits, after, eps)
        weights[alive] = after
        if weights.mean() < 1 - budget:
            return None
        if np.sum(before - after) <= slight:
            break
    return weights


def _one_round(
    Z: Array, weights: Array, eps: float, relaxation: OuterProducts, elliptical: bool
) -> Array:
    """Treat the lengths, the pursued directions and the worst witness's subspaces."""
    total, d = float(weights.sum()), Z.shape[1]
    views = [] if elliptical else [normal_lengths(Z, weights)]
    limits = [2 * FIXED_DIRECTION] * len(views)
    views += list(pursue(Z, weights) @ Z.T)
    level = relaxation.threshold(round(total), d)
    value, forms = worst_forms(Z, weights / total, relaxation.seed, level)
    if value > level:
        views += [view for form in forms[:2] for view in witness_views(Z, weights, form)]
    limits += [pursued_threshold(d)] * (len(views) - len(limits))
    kept = _treated(views, limits, weights, eps)
    if elliptical or _is_stale(weights, kept, eps):
        return kept
    return np.asarray(kept * (squared_norms(Z) <= _longest(total, d)))


def _treated(views: list[Array], limits: list[float], weights: Array, eps: float) -> Array:
    """Treat the views that misfit, worst first."""
    if not views:
        return weights
    surplus = misfit(np.array(views), weights) - limits
    kept = weights
    for i in np.argsort(-surplus)[: np.count_nonzero(surplus > 0)]:
        if misfit(views[i][None], kept)[0] > limits[i]:
            kept = kept * shares_to_keep(views[i], kept, eps, None)
        if _is_stale(weights, kept, eps):
            break
    return kept


def _is_stale(before: Array, after: Array, eps: float) -> bool:
    return bool(after.sum() < (1 - _STALE * eps) * before.sum())


def _longest(n: float, d: int) -> float:
    """A squared length that n Gaussian rows, whitened by their own covariance, rarely reach."""
    from scipy.special import betainccinv

    return (n - 1) * float(betainccinv(d / 2, (n - d - 1) / 2, _RARELY / n))
