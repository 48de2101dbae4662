"""The default regression's plan."""

import math
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.estimate import Round
from robustcvx.core.linear import LinearEstimate
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.engine.problem import wide_budget
from robustcvx.estimators.regression.auto.agreement import agrees, movement, readmitted
from robustcvx.estimators.regression.auto.clusters import separate_groups
from robustcvx.estimators.regression.auto.noise import Noise
from robustcvx.estimators.regression.auto.rival import without_rival
from robustcvx.estimators.regression.auto.skew import with_long_tail
from robustcvx.estimators.regression.auto.subsets import best_subset, plain_responses
from robustcvx.estimators.regression.auto.suspects import suspects
from robustcvx.estimators.regression.auto.trimming import Trimming
from robustcvx.estimators.regression.fit import Fit
from robustcvx.estimators.regression.problem import RegressionProblem

_MAX_ROUNDS = 6
_FEW_ROWS = 8  # a parameter
_EMPTIED = 0.05  # of a column's variance
_DEEPER = 1.3  # times eps
_SPENT = 0.95  # of eps
_TRACE = 1e-12
_ROOM = 1.5  # a sloping fit leaves some residuals longer than the step between two responses
_STRAY = 4.0  # times a row's former leverage


def auto(problem: RegressionProblem) -> LinearEstimate:
    """Fit a core that leaves out every suspect, then take back those that agree with it.

    1. Find suspects: groups beyond a valley in the whitened features and residuals, and the rows of
       highest leverage. Residuals alone miss a cluster that the fit passes through.
    2. Fit the other rows by least trimmed squares, and widen the trimming to what the noise allows.
    3. Take back each group that moves this fit no more than inliers would. Repeat from 1 until the
       fit stays put.
    4. If the trimmed rows lie on a plane of their own, remove that plane's share of the rest.
       If they are the long tail of skewed noise, take them back.

    Small data starts from the best of many random subsets. All this is a heuristic, and removes at
    most 2·eps of the rows. A round's loss is the noise level that it found.
    """
    result = _trimmed(problem, least_cut=0.0)
    step = _step_from_constant(problem, result)
    return _trimmed(problem, least_cut=_ROOM * step) if step else result


def _step_from_constant(problem: RegressionProblem, result: LinearEstimate) -> float:
    """If the kept responses are all equal but too many others differ, how far inliers' must go.

    Counts and indicators are often mostly one value, which a constant fits with no noise at all.
    """
    assert result.weights is not None
    kept = problem.design.responses[result.weights > 0.5 * result.weights.max()]
    if np.ptp(kept):
        return 0.0
    distances = np.abs(problem.design.responses - kept[0])[problem.design.near]
    return float(lower_quantile(distances, min(1, (1 - problem.eps) / problem.design.near.mean())))


def _trimmed(problem: RegressionProblem, least_cut: float) -> LinearEstimate:
    """Steps 1 to 4."""
    n, near = len(problem.y), problem.design.near
    fit = problem.fit(near)
    least_kept = math.ceil(
        max((1 - wide_budget(problem.eps)) * n, (n + fit.parameters + 1) / 2) - 1e-9
    )
    if least_kept >= near.sum():
        return problem.estimate(fit)
    trimming = Trimming(problem, near, least_kept, problem.eps, fit.leverages, least_cut)
    if n < _FEW_ROWS * fit.parameters:
        fit = fit.reweighted(plain_responses(fit.design, trimming.trusted))
    subset = best_subset(fit.design, trimming.trusted, problem.rng)
    start = None if subset is None else trimming.settled(trimming.widened(fit.reweighted(subset)))
    fit, trimming, history = _without_groups(start[0] if start else fit, trimming)
    if start and agrees(start[0].reweighted(start[0].weights * trimming.eligible), *start):
        fit, noise = start  # it saw more rows than the core did
    else:
        fit, noise = trimming.settled(fit)
    mixed = without_rival(fit, trimming.eligible, problem.eps)
    fit = with_long_tail(fit, trimming.eligible) if mixed is fit else mixed
    return replace(problem.estimate(fit), weights=_ranked(fit, noise), history=tuple(history))


def _without_groups(fit: Fit, trimming: Trimming) -> tuple[Fit, Trimming, list[Round]]:
    """Steps 1 to 3. Each round tries the rejected groups again, beside those that it finds."""
    problem, near = trimming.problem, fit.design.near
    rejected: list[Mask] = []
    history, is_plain = [], False
    for _ in range(_MAX_ROUNDS):
        found = separate_groups(fit, trimming.eligible, problem.eps, problem.rng)
        if is_plain and not found:
            break
        groups, is_plain = suspects(fit, rejected + found, problem.eps, trimming.least_kept)
        before, trimming = fit, replace(trimming, leverages=fit.leverages)
        core, noise = _core(fit, replace(trimming, eligible=_without(near, groups)), is_plain)
        fit, rejected = readmitted(core, groups, noise)
        trimming = replace(trimming, eligible=_without(near, rejected))
        scale = noise.scale * float(fit.design.units[-1])
        history.append(Round(math.nan, removed_share(fit.weights), scale))
        is_spent = is_plain and np.mean(~trimming.eligible) >= _SPENT * problem.eps
        if is_spent or movement(fit, before) < noise.scale * math.sqrt(fit.parameters + 9):
            break
    return fit, trimming, history


def _core(fit: Fit, trimming: Trimming, is_plain: bool) -> tuple[Fit, Noise]:
    """Step 2."""
    core = fit.reweighted(trimming.eligible & (fit.weights > 0))
    if not is_plain and (core.column_moments[1] < _EMPTIED * fit.column_moments[1])[:-1].any():
        # A whole category may be out, and a few strays would then decide its coefficient.
        is_steady = core.leverages <= _STRAY * fit.leverages
        if np.sum(is_steady & trimming.eligible) >= 0.9 * trimming.least_kept:
            trimming = replace(trimming, eligible=trimming.eligible & is_steady)
            core = core.reweighted(core.weights * is_steady)
    # A few outliers left in would widen the noise until it took in the rest, so cut deeper.
    majority = math.ceil((trimming.eligible.sum() + core.parameters + 1) / 2)
    trimming = replace(trimming, least_kept=majority, doubt=_DEEPER * trimming.doubt)
    return trimming.settled(trimming.concentrated(core))


def _ranked(fit: Fit, noise: Noise) -> Array:
    """The weights, with a trace on each row left out that falls as its residual grows."""
    traces = fit.design.near * _TRACE / (1 + np.abs(fit.residuals) / noise.scale) ** 4
    weights = np.maximum(fit.weights, traces)
    return np.asarray(weights / weights.sum())


def _without(rows: Mask, groups: list[Mask]) -> Mask:
    return np.asarray(rows & ~np.any([np.zeros_like(rows), *groups], axis=0))
