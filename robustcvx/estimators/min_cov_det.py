"""scikit-learn's minimum covariance determinant, as a baseline for the mean and the covariance."""

import math
import warnings

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.core.univariate import NORMAL, central_variance, tightest_window

MAX_MIN_COV_DET_WORK = 10**10  # n·d²


def check_min_cov_det(X: Array, support_fraction: float | None) -> None:
    """Raise unless `MinCovDet` can take this shape and option."""
    n, d = X.shape
    if (
        support_fraction is not None
        and not 0.5 <= as_positive(support_fraction, "support_fraction") <= 1
    ):
        raise InputError(f"support_fraction must be from 0.5 to 1; got {support_fraction}.")
    if n <= d:
        raise InputError(f"method='min_cov_det' needs more rows than columns; X is {n} by {d}.")
    if n * d * d > MAX_MIN_COV_DET_WORK:
        raise TooLargeError(
            f"method='min_cov_det' takes n·d² up to {MAX_MIN_COV_DET_WORK:.0e}; X is {n} by {d}. "
            f"Use method='auto'."
        )


def fit_min_cov_det(
    rows: Array, support_fraction: float | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The location and covariance of scikit-learn's `MinCovDet`, which can fail on one column."""
    if rows.shape[1] == 1:
        return _univariate_min_cov_det(rows[:, 0], support_fraction)
    from sklearn.covariance import MinCovDet

    seed = int(rng.integers(2**32))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about singular subsets, which it goes on to handle
        try:
            fit = MinCovDet(support_fraction=support_fraction, random_state=seed).fit(rows)
        except ValueError as error:
            raise InputError(
                f"method='min_cov_det' needs rows with fewer ties. scikit-learn says: {error}"
            ) from error
    return fit.location_, fit.covariance_


def _univariate_min_cov_det(values: Array, support_fraction: float | None) -> tuple[Array, Array]:
    """The exact optimum, then the usual reweighting to the central 97.5%."""
    share = support_fraction or (len(values) // 2 + 1) / len(values)
    center, variance = tightest_window(values, share)
    reach = NORMAL.inv_cdf(0.9875) * math.sqrt(variance / central_variance(share))
    kept = values[np.abs(values - center) <= reach + 1e-12]
    return np.array([kept.mean()]), np.array([[kept.var() / central_variance(0.975)]])
