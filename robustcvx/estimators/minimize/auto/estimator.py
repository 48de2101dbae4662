"""The default method's plan."""

from collections.abc import Callable

import numpy as np

from robustcvx.estimators.halfspace import HalfspaceProblem, label_weights
from robustcvx.estimators.mean import robust_mean
from robustcvx.estimators.minimize.auto.flips import discount_flips
from robustcvx.estimators.minimize.auto.trial import Trial
from robustcvx.estimators.minimize.losses import MarginLoss
from robustcvx.estimators.minimize.margins import MarginObjective
from robustcvx.estimators.minimize.objective import MinimizeProblem
from robustcvx.estimators.minimize.result import Minimum, minimum
from robustcvx.estimators.minimize.rows import dense

_HEARINGS = 2
_MAX_SIDE = 1500


def auto(problem: MinimizeProblem) -> Minimum:
    """Set suspects aside, fit without them, and keep out only those that the new fit convicts.

    Sever looks at the gradients of a fit that the outliers have already pulled their way, where
    they can look ordinary. At a fit without them they can't, so we suspect freely and judge there.

    1. Set aside the samples of very high curvature, fit again, and drop very long gradients.
    2. Set aside groups whose gradients point the same way, and fit again.
    3. Let back in all but the groups that a gap separates from the rest, and fit again.
    4. If a smooth likelihood still shows labels flipped at random, discount them (see `flips`).

    If all the losses have the same curvature, x only shifts their gradients, so the weights are
    those of one `robust_mean` of them. A built-in classifier with full features shows more
    than gradients, so its weights come from `robust_halfspace`'s search for clusters and from the
    likeliest rate of flips. All this is heuristic, and gives no guarantee.
    """
    objective = problem.objective
    if isinstance(objective, MarginObjective) and problem.eps and _is_searchable(objective.loss):
        loss, eps, rng = objective.loss, problem.eps, problem.rng
        labelled = HalfspaceProblem(
            dense(loss.X), loss.signs, eps, None, loss.design.has_intercept, rng
        )
        weights, history = label_weights(labelled)
        fit = objective.fit(weights)
        return minimum(objective.restore(fit.x), weights, fit.is_converged, history)
    trial = Trial(problem)
    if trial.most == 0:
        fit, weights = trial.fit, trial.kept.astype(float)
    elif trial.probes.is_location():
        weights = np.zeros(objective.n)
        weights[trial.near] = robust_mean(
            trial.probes.gradients, problem.eps, rng=problem.rng
        ).weights
        fit = objective.fit(weights / weights.max(), trial.fit)
    else:
        _judge(trial)
        fit, weights = discount_flips(problem, trial.fit, trial.kept)
    return minimum(objective.restore(fit.x), weights, fit.is_converged, trial.history)


def _is_searchable(loss: MarginLoss) -> bool:
    """Whether the features are full, and their rows or columns few enough to factor."""
    return loss.design.is_full and min(loss.X.shape) <= _MAX_SIDE


def _judge(trial: Trial) -> None:
    """Steps 1 to 3. A conviction earns another hearing, since one group can mask another."""
    for _ in range(_HEARINGS):
        before = trial.kept
        if trial.start.is_full:
            _repeat(trial.set_levers_aside, 3)
        if trial.keep_exact_fits():  # with no noise, nothing gives the later steps a scale
            return
        if trial.drop_long_rows(before):
            _repeat(lambda: trial.drop_long_rows(trial.kept), 4)
        trial.set_suspects_aside()
        _repeat(trial.narrow_suspects, 2)
        if trial.keep_exact_fits():
            return
        _repeat(trial.readmit, 4)
        if np.sum(before & ~trial.kept) <= 0.1 * trial.most:
            break


def _repeat(step: Callable[[], bool], most: int) -> None:
    for _ in range(most):
        if not step():
            break
