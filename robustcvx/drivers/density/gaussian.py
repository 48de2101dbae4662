"""For Gaussian inliers: along each variable that isn't Gaussian, remove what exceeds the curve."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.moments import squared_norms
from robustcvx.drivers.density.excess import shares_to_keep
from robustcvx.drivers.density.normality import (
    FIXED_DIRECTION,
    misfit,
    normal_lengths,
    pursued_threshold,
)
from robustcvx.drivers.density.pursuit import distinct, pursue
from robustcvx.drivers.density.sample import WeightedSample
from robustcvx.drivers.density.whitening import FEW_DIMENSIONS, WhiteRows

# From white rows to subspaces worth testing, each with orthonormal columns.
Subspaces: TypeAlias = Callable[[WhiteRows], list[Array]]

_COMPARED = 5
_COLUMN_ROWS, _COLUMNS = 4000, 3
_CUT = 2.0  # a cut at a gap counts this much more, as it takes no inliers
_STALE = 0.3  # of eps: once this much has gone, the whitening is out of date
_LEADING = 8  # axes that are also searched on their own, where chance finds less
_APPROXIMATION = 0.002  # misfit a row: the lengths' law is only nearly the one assumed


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


def suspect_variables(white: WhiteRows) -> list[Variable]:
    """The rows' lengths, and the directions that pursuit finds, as far as they misfit."""
    variables, weights, k = [], white.sample.weights, white.basis.shape[1]
    rank = len(white.variances) if white.metric is None else white.metric.shape[1]
    if rank > 1 and (white.metric is not None or rank >= FEW_DIMENSIONS):
        some = weights[white.subsample]
        lengths = normal_lengths(white.subsample_squares, some, rank)
        surplus = misfit(lengths[None], some)[0] - FIXED_DIRECTION - _APPROXIMATION * some.sum()
        on_all = cache(lambda: normal_lengths(white.squared_lengths, weights, rank))
        variables.append(
            Variable(surplus, FIXED_DIRECTION + _APPROXIMATION * weights.sum(), on_all)
        )
    if k:
        variables += _pursued(white)
    if white.metric is not None:
        variables += suspect_columns(white.sample, white.subsample)
    if white.too_wide > 1:
        variables += in_subspaces(white, [np.eye(k)[:, : white.too_wide]])
    return sorted((one for one in variables if one.surplus > 0), key=lambda one: -one.surplus)


def suspect_columns(sample: WeightedSample, subsample: Indices) -> list[Variable]:
    """The few columns that misfit most. With few rows, pursuit may not reach them."""
    chosen = subsample[:: len(subsample) // _COLUMN_ROWS + 1]
    axes = np.eye(sample.shape[1])[sample.covariance.diagonal() > 1e-12]
    limit = FIXED_DIRECTION + 2 * math.log(len(axes) or 1)
    surplus = misfit(sample.project(axes.T, chosen).T, sample.weights[chosen]) - limit
    worst = np.argsort(-surplus)[: min(np.sum(surplus > 0), _COLUMNS)]
    return [
        Variable(surplus[j], limit, cache(partial(sample.project, axes[j])), None, True)
        for j in worst
    ]


def in_subspaces(white: WhiteRows, subspaces: list[Array]) -> Iterator[Variable]:
    """The coordinate along each line, and the length within each wider subspace, if it misfits."""
    weights, limit = white.sample.weights, pursued_threshold(white.basis.shape[1])
    for axes in subspaces:
        part = white.along(axes)
        is_line = axes.shape[1] == 1
        values = (
            part[:, 0] if is_line else normal_lengths(squared_norms(part), weights, len(axes.T))
        )
        if (surplus := misfit(values[None], weights)[0] - limit) > 0:
            yield Variable(surplus, limit, values.view, None, is_line)


def without_excess(
    variables: Iterable[Variable], weights: Array, eps: float, budget: float
) -> Array:
    """The weights after treating each variable in turn, while the whitening stays valid.

    The one that isolates the most outliers goes first. The others then have less to remove, and
    so take fewer inliers with it.
    """

    def shares(one: Variable, kept: Array) -> Array:
        return shares_to_keep(one.values(), kept, eps, None if one.scale is None else one.scale[0])

    # Lengths are always compared: they show many clusters at once, where a direction shows few.
    worst = sorted(variables, key=lambda one: (one.is_linear, -one.surplus))
    planned = [(shares(one, weights), one) for one in worst[:_COMPARED]]
    planned.sort(key=lambda plan: -weights @ ((1 - plan[0]) ** 2 * _CUT ** _is_cut(plan[0])))
    kept = weights
    for keep, one in planned + [(None, one) for one in worst[_COMPARED:]]:
        if kept is not weights and misfit(one.values()[None], kept, one.scale)[0] <= max(
            one.limit, FIXED_DIRECTION
        ):
            continue
        fewer = kept * (shares(one, kept) if keep is None or kept is not weights else keep)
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
