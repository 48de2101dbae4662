"""The default method's plan."""

import numpy as np

from robustcvx.estimators.mean import robust_mean
from robustcvx.estimators.minimize.auto.flips import discount_flips
from robustcvx.estimators.minimize.auto.trial import Trial
from robustcvx.estimators.minimize.objective import MinimizeProblem
from robustcvx.estimators.minimize.result import Minimum, minimum

_HEARINGS = 2
_STEPS = 2


def auto(problem: MinimizeProblem) -> Minimum:
    """Set suspects aside, fit without them, and keep out only those that the new fit convicts.

    Sever looks at the gradients of a fit that the outliers have already pulled their way, where
    they can look ordinary. At a fit without them they can't, so we suspect freely and judge there.

    1. Set aside groups whose gradients point the same way, long gradients, and samples of high
       curvature, and fit again.
    2. Let back in all but the groups that a gap separates from the rest, and fit again.
    3. If a smooth likelihood still shows labels flipped at random, discount them (see `flips`).

    If all the losses have the same curvature, x only shifts their gradients, so the weights are
    those of one `robust_mean` of them. The steps are heuristics, and give no guarantee.
    """
    objective, trial = problem.objective, Trial(problem)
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


def _judge(trial: Trial) -> None:
    """Steps 1 and 2. A conviction earns another hearing, since one group can mask another."""
    for _ in range(_HEARINGS):
        before = trial.kept
        trial.set_suspects_aside()
        for step in (trial.narrow_suspects, trial.readmit):
            for _ in range(_STEPS):
                if trial.kept.all() or not step():
                    break
        if np.sum(before & ~trial.kept) <= 0.1 * trial.most:
            break
