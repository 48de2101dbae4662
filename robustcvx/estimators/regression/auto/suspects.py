"""Which groups of rows to leave out of the core, and in which order to try them."""

import math

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.regression.auto.noise import looks_gaussian
from robustcvx.estimators.regression.fit import Fit

_MAX_CLUSTERS = 12
_SLACK = 1.25  # times eps: some inliers lie on the far side of a valley
_NEW = 0.1  # of a group; a smaller remainder is the fringe of one that is taken already
_BROAD = 3.0  # squared standard deviations
_IDLE = 1e-3  # of the median residual: a group with its own coefficient shows only rounding


def suspects(
    fit: Fit, clusters: list[Mask], eps: float, least_kept: int
) -> tuple[list[Mask], bool]:
    """Disjoint groups, the likeliest inliers first: clusters, and two bands of high leverage.

    A cluster that sits between a dummy's two values conflicts with that category, and the residuals
    can't say which is wrong. The category differs from the rest in one column only, so it is first.

    Returns:
        The groups, and whether the other rows' leverages were too plain to need the bands.
    """
    free, is_kept = fit.design.near.copy(), fit.weights > 0
    room = _SLACK * eps * len(free) + 1

    def claim(group: Mask) -> list[Mask]:
        group = group & free
        if not group.any() or np.sum(free & ~group & is_kept) < least_kept:
            return []
        free[group] = False
        return [group]

    idle = _IDLE * np.median(np.abs(fit.residuals))
    # A group that is too large to be outliers is one of the inliers' own classes.
    measured = [(*_measure(fit, group), group) for group in clusters if group.sum() <= room]
    measured.sort(key=lambda each: -each[0] * min(0.1 + each[1], 3 * _BROAD))
    narrow: list[Mask] = []
    broad: list[Mask] = []
    for discord, breadth, group in measured[:_MAX_CLUSTERS]:
        size, is_broad = np.sum(group & free), breadth > _BROAD
        fits = size <= room or (is_broad and not broad)  # even if categories took the room
        if discord > idle and size > _NEW * group.sum() and fits and (claimed := claim(group)):
            room -= size
            (broad if is_broad else narrow).extend(claimed)

    leverages = np.where(is_kept, fit.leverages, fit.leverages / (1 + fit.leverages))
    if looks_gaussian(np.cbrt(leverages[free])):  # as for Gaussian features: no row stands out
        return narrow[::-1] + broad[::-1], True
    edges = [lower_quantile(leverages[free], 1 - share) for share in (eps / 4, eps)]
    bands = [band for edge in edges for band in claim(leverages > edge)]
    return narrow[::-1] + bands[::-1] + broad[::-1], False


def _measure(fit: Fit, group: Mask) -> tuple[float, float]:
    """A group's discord and its breadth.

    The discord is the residual length that an intercept of the group's own would explain. The
    breadth is its squared distance in standardised columns, less the largest column's part.
    """
    discord, total = 0.0, np.zeros(len(fit.products))
    for sign, part in ((-1, group & (fit.weights > 0)), (1, group & (fit.weights == 0))):
        if count := int(part.sum()):
            sums = fit.design.table.take(np.flatnonzero(part), axis=0).sum(axis=0)
            explained = sums[:-1] @ fit.whitener
            variance = max(count + sign * explained @ explained, 1e-9 * count)
            discord += abs(fit.residuals[part].sum()) / math.sqrt(variance)
            total += sums
    center, variances = fit.column_moments
    squares = ((total / group.sum() - center) ** 2 / (variances + 1e-12))[:-1]
    return discord, float(np.sum(np.sort(squares)[:-1]))
