"""The usual estimators of a covariance. Neither gives a certificate."""

import numpy as np

from robustcvx.estimators.covariance.problem import CovarianceProblem
from robustcvx.estimators.covariance.result import CovarianceEstimate
from robustcvx.estimators.min_cov_det import check_min_cov_det, fit_min_cov_det
from robustcvx.relaxations.covariance_whitening import whitener


def sample_covariance(problem: CovarianceProblem) -> CovarianceEstimate:
    """The covariance of all the rows, with Bessel's correction."""
    n = len(problem.rows)
    mean, covariance = problem.moments(np.ones(n))
    return CovarianceEstimate(covariance * (n / max(n - 1, 1)), np.full(n, 1 / n), location=mean)


def min_cov_det(
    problem: CovarianceProblem, *, support_fraction: float | None = None
) -> CovarianceEstimate:
    """scikit-learn's `MinCovDet` on the whitened rows, for n > d and n·d² ≤ 10¹⁰.

    Whitening changes nothing in exact arithmetic, and spares it its absolute tolerances.

    Args:
        support_fraction: The share of rows whose covariance's determinant is minimised.
    """
    check_min_cov_det(problem.rows, support_fraction)
    n = len(problem.rows)
    center = problem.rows.mean(axis=0)
    basis = whitener(problem.rows, np.full(n, 1 / n), problem.resolution)
    if basis.shape[1] == 0:
        return CovarianceEstimate(
            np.zeros((len(center),) * 2), location=problem.moments(np.ones(n))[0]
        )
    middle, spread = fit_min_cov_det((problem.rows - center) @ basis, support_fraction, problem.rng)
    back = np.linalg.pinv(basis)
    location = problem.origin + problem.units * (center + middle @ back)
    return CovarianceEstimate(problem.restored(back.T @ spread @ back), location=location)
