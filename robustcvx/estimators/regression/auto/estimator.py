"""The default regression's plan."""

import math
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.linear import LinearEstimate
from robustcvx.core.univariate import MAD_OF_NORMAL, lower_quantile
from robustcvx.estimators.regression.auto.agreement import agrees, discord, movement
from robustcvx.estimators.regression.auto.clusters import separate_groups
from robustcvx.estimators.regression.auto.subsets import best_subset
from robustcvx.estimators.regression.auto.trimming import Trimming
from robustcvx.estimators.regression.fit import Fit
from robustcvx.estimators.regression.problem import RegressionProblem

_MAX_ROUNDS = 8
_MAX_GROUPS = 12  # a round
_GROUP_SLACK = 1.25  # times eps: some inliers lie on the far side of a valley
_DISCORD = 2.0  # standard errors


def auto(problem: RegressionProblem) -> LinearEstimate:
    """Fit a core that leaves out every suspect, then take back those that agree with it."""
    n, near = len(problem.y), problem.design.near
    fit = problem.fit(near)
    least_kept = math.ceil(max((1 - problem.wide_budget) * n, (n + fit.parameters + 1) / 2) - 1e-9)
    if least_kept >= near.sum():
        return problem.estimate(fit)
    trimming = Trimming(problem, near, least_kept, fit.leverages)
    if (subset := best_subset(fit.design, trimming.trusted, problem.rng)) is not None:
        fit = trimming.settled(fit.reweighted(subset))[0]
    for _ in range(_MAX_ROUNDS):
        before, eligible = fit, trimming.eligible
        fit, trimming, scale = _round(fit, trimming)
        if (trimming.eligible == eligible).all() and movement(fit, before) < scale * math.sqrt(
            fit.parameters + 9
        ):
            break
    return problem.estimate(trimming.settled(fit)[0])


def _round(fit: Fit, trimming: Trimming) -> tuple[Fit, Trimming, float]:
    groups = _suspects(fit, trimming)
    core = trimming.eligible.copy()
    for group in groups:
        core &= ~group
    inner = replace(trimming, eligible=core, leverages=fit.leverages)
    fit, noise = inner.settled(inner.concentrated(fit.reweighted(core & (fit.weights > 0))))
    eligible = trimming.eligible.copy()
    plausible = inner.sizes(fit) <= noise.cut
    for group in reversed(groups):
        joined = fit.reweighted((fit.weights > 0) | (group & plausible))
        if agrees(fit, joined, noise):
            fit = joined
        else:
            eligible &= ~group
    return fit, replace(inner, eligible=eligible), noise.scale


def _suspects(fit: Fit, trimming: Trimming) -> list[Mask]:
    problem, free = trimming.problem, trimming.eligible.copy()
    n = len(free)
    scale = np.median(np.abs(fit.residuals[free])) / MAD_OF_NORMAL
    found = separate_groups(fit, free, problem.rng)
    scores = np.array([discord(fit, group) for group in found])
    clusters = [found[i] for i in np.argsort(-scores) if scores[i] > _DISCORD * scale]
    clusters = [g for g in clusters if g.sum() <= _GROUP_SLACK * problem.eps * n + 1]
    leverages = np.where(fit.weights > 0, fit.leverages, fit.leverages / (1 + fit.leverages))
    bands = [
        free & (leverages > lower_quantile(leverages[free], 1 - share))
        for share in (problem.eps / 4, problem.eps)
    ]
    groups = []
    for group in clusters[:_MAX_GROUPS] + bands:
        group = group & free
        if group.any() and np.sum(free & ~group & (fit.weights > 0)) >= trimming.least_kept:
            groups.append(group)
            free &= ~group
    return groups
