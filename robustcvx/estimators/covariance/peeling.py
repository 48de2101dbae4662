"""Removal against a shape: along each suspect view, what exceeds the bell curve goes."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import squared_norms
from robustcvx.drivers.density.excess import shares_to_keep
from robustcvx.drivers.density.normality import FIXED_DIRECTION, misfit, pursued_threshold
from robustcvx.drivers.density.pursuit import pursue
from robustcvx.estimators.covariance.margins import normal_scores, own_variables
from robustcvx.estimators.covariance.views import (
    normal_lengths,
    pilot_of,
    toward_ripples,
    white_rows,
    with_gaussian_lengths,
    witness_views,
)
from robustcvx.relaxations.covariance import OuterProducts
from robustcvx.relaxations.covariance_whitening import invariant_rows

Shape: TypeAlias = Literal["gaussian", "elliptical", "columns", "components"]

_ROUNDS = 12
_STALE = 0.25  # of eps: once this much has gone, the whitening is out of date
_SLIGHT = 0.01  # of eps
_RARELY = 1e-3
_FIXED_LIMIT = 2 * FIXED_DIRECTION
_PROMISING = 6
_PILOT_ROWS, _ROWS_PER_SQUARE = 20_000, 5  # pursuit gains little from more rows than both


class Fit(NamedTuple):
    """Weights and, if the search has proved one, a bound on the value there, and the rank."""

    weights: Array
    value: float | None = None
    rank: int = 0


def peeled(
    rows: Array,
    start: Array,
    eps: float,
    relaxation: OuterProducts,
    *,
    shape: Shape = "gaussian",
) -> Fit | None:
    """Weights, at most `start`, under which the rows look Gaussian. None if there are none.

    Proving that there is no witness is dear, so that comes last, and serves as the certificate.

    Args:
        shape: "elliptical" allows the rows' lengths any law, and tests only their directions.
            "columns" allows each column any law, and tests only how they go together.
            "components" does the same, if need be for independent components in their place.
    """
    weights, slight = start.copy(), _SLIGHT * eps * len(rows)
    budget, is_quiet = min(1.5 * eps, (eps + 0.5) / 2), False
    for _ in range(_ROUNDS):
        alive = weights > 0
        before = after = weights[alive]
        if (white := _as_gaussian(rows, weights, relaxation, shape)) is None:
            return None
        Z, basis = white
        if Z.shape[1] == 0 or before.sum() <= Z.shape[1] + 2:
            break
        if not is_quiet:
            after = _one_round(Z, before, eps, relaxation, has_lengths=shape != "elliptical")
            if shape == "gaussian" and np.sum(before - after) <= slight:
                after = _treated(list(toward_ripples(Z, after, basis) @ Z.T), after, eps, Z)
        if after is before:
            level = relaxation.threshold(round(max(before.sum(), (1 - eps) * len(rows))), len(Z.T))
            value, forms = relaxation.worst_forms(Z, before, level)
            if value <= level:
                return Fit(weights, value if shape == "gaussian" else None, Z.shape[1])
            after, is_quiet = _treated(witness_views(Z, before, forms), before, eps, Z), True
        weights[alive] = after
        if weights.mean() < 1 - budget:
            return None
        if (is_slight := bool(np.sum(before - after) <= slight)) and is_quiet:
            break
        is_quiet = is_slight
        del white, Z  # before the next round makes its own
    return Fit(weights)


def _as_gaussian(
    rows: Array, weights: Array, relaxation: OuterProducts, shape: Shape
) -> tuple[Array, Array] | None:
    """As `invariant_rows`, once what the shape leaves free has been made Gaussian."""
    resolution, seed, kept = relaxation.resolution, relaxation.seed, weights[weights > 0]
    if shape == "gaussian":
        return invariant_rows(rows, weights, resolution)
    if shape == "elliptical":
        Z = white_rows(rows, weights, resolution)
        return invariant_rows(with_gaussian_lengths(Z, kept), kept, resolution) if Z.size else None
    own = own_variables(rows[weights > 0], kept, resolution, seed, unmix=shape == "components")
    return None if own is None else invariant_rows(normal_scores(own, kept, seed), kept, 0)


def _one_round(
    Z: Array, weights: Array, eps: float, relaxation: OuterProducts, *, has_lengths: bool
) -> Array:
    """Treat the lengths and the pursued directions and, if any misfits, a rough witness too."""
    d, views = Z.shape[1], _pursued(Z, weights)
    lengths = normal_lengths(Z, weights) if has_lengths else None
    if views or (lengths is not None and misfit(lengths[None], weights) > _FIXED_LIMIT):
        value, forms = relaxation.worst_forms(Z, weights, 0.0)
        if value > relaxation.threshold(round(weights.sum()), d):
            views += witness_views(Z, weights, forms)
    kept = _treated(views, weights, eps, Z, lengths)
    if not has_lengths or _is_stale(weights, kept, eps):
        return kept
    is_long = squared_norms(Z) > _longest(float(weights.sum()), d)
    return kept * ~is_long if is_long.any() else kept


def _pursued(Z: Array, weights: Array) -> list[Array]:
    """The pursued views that misfit. A pilot says whether to pursue on all the rows."""
    n, d = Z.shape
    chosen = pilot_of(n, max(_PILOT_ROWS, _ROWS_PER_SQUARE * d * d))
    if 2 * len(chosen) <= n:
        V = pursue(pilot := Z[chosen], weights[chosen])
        V = V[np.argsort(-misfit(V @ pilot.T, weights[chosen]))[:_PROMISING]]
        if misfit(V @ Z.T, weights).max() <= _FIXED_LIMIT:
            return []
    T = pursue(Z, weights) @ Z.T
    return list(T[misfit(T, weights) > pursued_threshold(d)])


def _treated(
    views: list[Array], weights: Array, eps: float, Z: Array, lengths: Array | None = None
) -> Array:
    """Treat the views of Z that misfit, worst first. If there are none, `weights` comes back."""
    limits = [pursued_threshold(Z.shape[1])] * len(views)
    if lengths is not None:
        views, limits = [lengths, *views], [_FIXED_LIMIT, *limits]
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
