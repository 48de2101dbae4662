"""The classical estimators that the robust ones are compared with. None gives a certificate."""

import numpy as np

from robustcvx.core.capped_simplex import lightest_weights
from robustcvx.core.checks import as_count, as_positive
from robustcvx.core.estimate import Estimate
from robustcvx.core.moments import squared_norms, weighted_mean
from robustcvx.core.scaling import Frame, column_medians
from robustcvx.estimators.engine.problem import MeanProblem


def sample_mean(problem: MeanProblem) -> Estimate:
    """The plain mean. One outlier can move it anywhere."""
    weights = np.full(len(problem.X), 1 / len(problem.X))
    return Estimate(weights @ problem.X, weights)


def coordinate_median(problem: MeanProblem) -> Estimate:
    """The median of each column. Its worst error grows as eps·√d."""
    return Estimate(column_medians(problem.X))


def geometric_median(problem: MeanProblem, *, tol: float = 1e-8, max_rounds: int = 500) -> Estimate:
    """The point of least total distance to the rows. Its worst error grows as eps·√d.

    Weiszfeld's iteration, which stops when a step is below `tol` times the typical distance.
    """
    tol = as_positive(tol, "tol")
    frame = Frame.around(problem.X, problem.eps)
    offsets = frame.clipped(problem.X, radius=1e12)  # so far out, only a row's direction counts
    center = np.zeros(offsets.shape[1])
    for _ in range(as_count(max_rounds, "max_rounds")):
        distances = np.sqrt(squared_norms(offsets))
        apart = distances > 0
        if not apart.any():
            break
        pulls = np.divide(1, distances, out=np.zeros_like(distances), where=apart)
        force = pulls @ offsets
        # Rows that sit on the centre hold it back, each with a force of up to 1.
        slack = 1 - np.count_nonzero(~apart) / max(float(np.linalg.norm(force)), 1e-12)
        step = max(slack, 0) * force / pulls.sum()
        center += step
        offsets -= step
        if np.linalg.norm(step) <= tol * np.median(distances):
            break
    return Estimate(frame.restore(center))


def pruning(problem: MeanProblem) -> Estimate:
    """The mean without the eps share of rows farthest from the coordinate median.

    Outliers among the inliers' norms get through, so its worst error grows as eps·√d.
    """
    frame = Frame.around(problem.X, problem.eps)
    weights = lightest_weights(frame.distances, problem.eps)
    return Estimate(weighted_mean(problem.X, weights), weights)
