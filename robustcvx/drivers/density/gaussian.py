"""For Gaussian inliers: along each variable that isn't Gaussian, remove what exceeds the curve."""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.moments import second_moment, squared_norms
from robustcvx.core.univariate import lower_quantile
from robustcvx.drivers.density.excess import Excess
from robustcvx.drivers.density.normality import (
    FIXED_DIRECTION,
    form_threshold,
    misfit,
    normal_forms,
    normal_lengths,
    pursued_threshold,
)
from robustcvx.drivers.density.pursuit import distinct, pursue
from robustcvx.drivers.density.sample import WeightedSample
from robustcvx.drivers.density.whitening import FEW_DIMENSIONS, WhiteRows

_COMPARED = 5
_COLUMN_ROWS, _COLUMNS = 4000, 3
_CUT = 2.0  # a cut at a gap counts this much more, as it takes no inliers
_FAR_ROWS = 0.03  # of eps
_STALE = 0.3  # of eps: once this much has gone, the whitening is out of date
_LEADING = 8  # axes that are also searched on their own, where chance finds less (`many columns`)
_SUSPECTS = 0.08  # the share of the rows from which a form is fitted
_BULK = 1.2  # times the half-width of the Marchenko-Pastur law
_NARROWEST = 0.05  # of the variances: one narrow direction must not hide the others
APPROXIMATION = 0.002  # misfit a row: the lengths' law is only nearly the one assumed


class Variable(NamedTuple):
    """A function of the rows that is Gaussian for the inliers.

    Attributes:
        surplus: How far its misfit is above `limit`, which is what chance gives.
        values: Computes it for every row.
        scale: The inliers' standard deviation, if known.
    """

    surplus: float
    limit: float
    values: Callable[[], Array]
    scale: Array | None = None
    is_linear: bool = False


MoreVariables: TypeAlias = Callable[[WhiteRows], list[Variable]]


def suspect_variables(white: WhiteRows, more: MoreVariables | None = None) -> list[Variable]:
    """The rows' lengths, the directions that pursuit finds and a task's own, if they misfit.

    The lengths show many clusters at once (`ten clusters`).
    """
    variables, weights, k = [], white.sample.weights, white.basis.shape[1]
    rank = len(white.variances) if white.metric is None else white.metric.shape[1]
    if rank > 1 and (white.metric is not None or rank >= FEW_DIMENSIONS):
        some = weights[white.subsample]
        lengths = normal_lengths(white.subsample_squares, some, rank)
        surplus = misfit(lengths[None], some)[0] - FIXED_DIRECTION - APPROXIMATION * some.sum()
        on_all = cache(lambda: normal_lengths(white.squared_lengths, weights, rank))
        variables.append(Variable(surplus, FIXED_DIRECTION + APPROXIMATION * weights.sum(), on_all))
    if k:
        variables += _pursued(white)
    if white.metric is not None:
        variables += suspect_columns(white.sample, white.subsample)
    if white.too_wide > 1:
        variables.append(_wide_lengths(white))
    if more and k:
        variables += more(white)
    return sorted((one for one in variables if one.surplus > 0), key=lambda one: -one.surplus)


def suspect_columns(sample: WeightedSample, subsample: Indices) -> list[Variable]:
    """The few columns that misfit most.

    With few rows, pursuit may miss them (`test_other_attacks_cost_little`).
    """
    chosen = subsample[:: len(subsample) // _COLUMN_ROWS + 1]
    axes = np.eye(sample.shape[1])[sample.covariance.diagonal() > 1e-12]
    limit = FIXED_DIRECTION + 2 * math.log(len(axes) or 1)
    surplus = misfit(sample.project(axes.T, chosen).T, sample.weights[chosen]) - limit
    worst = np.argsort(-surplus)[: min(np.sum(surplus > 0), _COLUMNS)]
    return [
        Variable(surplus[j], limit, cache(partial(sample.project, axes[j])), None, True)
        for j in worst
    ]


def along(white: WhiteRows, direction: Array, *, is_searched: bool = True) -> Variable:
    """The coordinate along a unit direction. Chance does more along one that a search has found."""
    limit = pursued_threshold(len(direction)) if is_searched else FIXED_DIRECTION
    return _variable(white, direction, lambda values: values, limit)._replace(is_linear=True)


def discriminant(white: WhiteRows, form: Array) -> Variable:
    """The quadratic form that best tells the rows of large zᵀAz from the others.

    It is their Gaussian log-likelihood ratio, and shows a group that is wide in one direction and
    narrow in the others. Variances that differ only by chance are pooled, or it would overfit
    (`narrow across`).
    """
    Z, weights, k = white.Z, white.sample.weights[white.subsample], len(form)
    values = np.vecdot(Z @ form.astype(Z.dtype), Z)
    suspects = weights * (values > lower_quantile(values[weights > 0], 1 - _SUSPECTS))
    count = max(float(suspects.sum()), 1)
    variances, axes = np.linalg.eigh(second_moment(Z, suspects / count))
    variances = variances.clip(_NARROWEST)
    middle = np.median(variances)
    is_chance = np.abs(np.sqrt(variances / middle) - 1) <= _BULK * math.sqrt(k / count)
    eigenvalues = (1 - 1 / np.where(is_chance, middle, variances)).astype(Z.dtype)
    return _variable(
        white,
        axes,
        lambda part: normal_forms(part**2 @ eigenvalues, eigenvalues),
        form_threshold(k),
    )


def _variable(
    white: WhiteRows, axes: Array, score: Callable[[Array], Array], limit: float
) -> Variable:
    """A score of the coordinates on these axes, judged on the subsample."""
    some = score(white.Z @ axes.astype(np.float32))
    on_all = cache(lambda: some if white.is_whole else score(white.along(axes)))
    surplus = misfit(some[None], white.sample.weights[white.subsample])[0] - limit
    return Variable(surplus, limit, on_all)


def _wide_lengths(white: WhiteRows) -> Variable:
    """With sigma known, the length within the axes that have too much variance (`known sigma`)."""
    weights, k = white.sample.weights, white.basis.shape[1]
    squares = squared_norms(white.along(np.eye(k)[:, : white.too_wide]))
    lengths, limit = normal_lengths(squares, weights, white.too_wide), pursued_threshold(k)
    return Variable(misfit(lengths[None], weights)[0] - limit, limit, lengths.view)


def without_excess(
    variables: Iterable[Variable], weights: Array, eps: float, budget: float
) -> Array:
    """The weights after treating each variable in turn, while the whitening stays valid.

    The one that isolates the most outliers goes first. The others then have less to remove, and
    so take fewer inliers with it. If no curve fits along some direction, the inliers are skewed or
    some were deleted. The other curves then mean little, so only what lies beyond a gap goes.
    Rows beyond a curve's reach get the budget first: while there are some, an excess that is mostly
    inliers waits for the next whitening (`far and near`).
    """

    def excess(one: Variable, kept: Array) -> Excess:
        sigma = None if one.scale is None else one.scale[0]
        return Excess(one.values(), kept, eps, sigma, one.limit)

    def shares(found: Excess) -> Array:
        keep = found.shares_to_keep() if curves_fit else 1.0 - found.apart
        is_costly = weights @ (1 - keep) ** 2 < weights @ (1 - keep) / 2
        return np.asarray(keep > 0, float) if has_far_rows and is_costly else keep

    # Lengths are always compared: they show many clusters at once, where a direction shows few.
    worst = sorted(variables, key=lambda one: (one.is_linear, -one.surplus))
    compared = [(excess(one, weights), one) for one in worst[:_COMPARED]]
    curves_fit = all(found.core for found, one in compared if one.is_linear)
    has_far_rows = any(
        np.mean(weights * (found.shares_to_keep() == 0)) > _FAR_ROWS * eps for found, _ in compared
    )
    planned = [(shares(found), one) for found, one in compared]
    planned.sort(key=lambda plan: -weights @ ((1 - plan[0]) ** 2 * _CUT ** _is_cut(plan[0])))
    kept = weights
    for keep, one in planned + [(None, one) for one in worst[_COMPARED:]]:
        has_changed, limit = kept is not weights, max(one.limit, FIXED_DIRECTION)
        if has_changed and misfit(one.values()[None], kept, one.scale)[0] <= limit:
            continue
        fewer = kept * (shares(excess(one, kept)) if keep is None or has_changed else keep)
        if fewer.mean() >= (1 - budget) * fewer.max() > 0 and (fewer < kept).any():
            kept = fewer
        if np.mean(weights - kept) > _STALE * eps:
            break
    return kept


def _is_cut(keep: Array) -> bool:
    return bool(np.isin(keep, (0, 1)).all())


def _pursued(white: WhiteRows) -> list[Variable]:
    k, weights = white.basis.shape[1], white.sample.weights[white.subsample]
    ranks = np.union1d(np.arange(k)[:_LEADING], np.arange(k)[-2:])
    found = [np.eye(k, dtype=np.float32)[ranks]]
    limits = [np.where(ranks < white.too_wide, 0, FIXED_DIRECTION)]
    for span in sorted({min(_LEADING, k), k} - {1}):
        ends = pursue(np.ascontiguousarray(white.Z[:, :span]), weights)
        found.append(np.pad(ends, ((0, 0), (0, k - span))))
        limits.append(np.full(len(ends), pursued_threshold(span)))
    directions, limit = np.vstack(found), np.concatenate(limits)
    surplus = misfit(directions @ white.Z.T, weights, white.scales_along(directions)) - limit
    return [
        Variable(
            surplus[i],
            limit[i],
            cache(partial(white.along, directions[i])),
            white.scales_along(directions[[i]]),
            True,
        )
        for i in distinct(directions, surplus)
    ]
