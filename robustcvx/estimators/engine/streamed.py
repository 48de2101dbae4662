"""Runs a driver on rows that stay as they are stored, and certifies the weights by Lanczos."""

import math

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.estimate import Estimate
from robustcvx.core.lanczos import (
    LanczosCertificate,
    covariance_pairs,
    lanczos_bound,
    mean_about_heaviest,
    seed_from,
)
from robustcvx.core.moments import subsample
from robustcvx.core.scaling import FAR, Frame
from robustcvx.core.streamed import StreamedRows, median_row
from robustcvx.drivers.search import Attempt
from robustcvx.drivers.sketched import SketchedSearch
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import MAX_ROUNDS, Engine, budget_left, certify_search
from robustcvx.estimators.engine.targets import inlier_target
from robustcvx.relaxations import Spectral


def streamed_mean(problem: MeanProblem, engine: Engine) -> Estimate:
    """`Engine.mean` for the spectral relaxation, and a driver that takes a `SketchedSearch`."""
    data, near = _near_rows(problem)
    data_seed, start = seed_from(problem.X), engine.among(near).start

    def within(budget: float) -> Estimate:
        search = SketchedSearch(
            rows=np.empty((len(data.indices), 0)),
            relaxation=Spectral(),
            target=inlier_target(problem, Spectral(), data.unit),
            eps=problem.eps,
            budget=budget_left(budget, near),
            rng=problem.rng,
            max_rounds=engine.max_rounds or MAX_ROUNDS,
            start=None if start is None else start / start.max(),
            data=data,
            data_seed=data_seed,
        )
        engine.driver(search)
        best = search.best
        if best.value > best.target:  # its Lanczos run may have been cut short
            pairs = covariance_pairs(data, best.weights, search.unforeseen_seed())
            value, target = pairs.slack * float(pairs.values[0]), pairs.slack * best.target
            search.best = Attempt(best.weights, value, target, lanczos_bound)

        weights = np.zeros(len(near))
        weights[near] = best.weights
        _, mean = mean_about_heaviest(problem.X, weights, data.unit)
        details = {"unit": data.unit, "budget": budget, "kind": LanczosCertificate}
        return certify_search(problem, search, near, mean=mean, **details)

    return engine.within_budget(within, problem.eps, has_light_tails=problem.is_spherical)


def _near_rows(problem: MeanProblem) -> tuple[StreamedRows, Mask]:
    """The rows that aren't very far out, centred and scaled, and which of X's rows they are."""
    n, d = problem.X.shape
    # Outliers would have to be six standard deviations over their share to be half this sample.
    size = max(math.ceil((3 / (0.5 - problem.eps)) ** 2), 101)
    origin = median_row(problem.X, subsample(n, size, problem.rng))
    distances = StreamedRows(problem.X, np.arange(n), origin).lengths()
    typical = (problem.sigma or 0.0) * math.sqrt(d)
    frame = Frame.around(distances[:, None], problem.eps, origin=np.zeros(1), least_unit=typical)
    near = frame.distances <= FAR * (1 if problem.sigma else frame.radius)
    return StreamedRows(problem.X, np.flatnonzero(near), origin, frame.unit), near
