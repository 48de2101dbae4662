"""Tests of an assumption on the inliers. If it holds, they pass despite an eps share of outliers.

Every task's status goes through them. docs/guarantees.md has the details.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.lanczos import covariance_pairs, mean_about_heaviest
from robustcvx.core.moments import subsample
from robustcvx.core.univariate import tightest_window
from robustcvx.estimators.engine.assumptions import InlierModel, KnownCovariance, UnknownCovariance
from robustcvx.estimators.engine.goodness_of_fit import FALSE_ALARM, first_not_gaussian

_TESTED_ROWS = 10_000
_MOST_COLUMNS = 63
_HUGE = 1e150


def refutation(
    X: Any, weights: Array, unit: float, model: InlierModel, columns: Iterable[int] = ()
) -> str | None:
    """How the rows contradict a mean's model and what to do about it, or None if they don't."""
    if isinstance(model, UnknownCovariance):
        reason = gaussian_refutation(X, weights, unit, model.eps, columns)
        return reason and (
            f"{reason} If the inliers aren't Gaussian, give sigma with assume='bounded'. As it is, "
            f"there is no error bound."
        )
    if not isinstance(model, KnownCovariance):
        return None
    tested, outliers = _tested_rows(len(weights), model.eps)
    # The best of m fixed directions has a squared Gaussian width of at most 2 ln m.
    share, width = outliers / len(tested), 2 * math.log(min(X.shape[1], _MOST_COLUMNS) + 1)
    least = replace(model, n=len(tested), dimension=width, eps=share).least_deviation()
    if least == 0:
        return None
    names, projections = _projections(X, tested, weights, unit, columns)
    variances = [tightest_window(row, 1 - share)[1] for row in projections]
    if unit * math.sqrt(min(variances)) >= least:
        return None
    return (
        f"Along {names[np.argmin(variances)]} the rows spread too little for the sigma or "
        f"covariance given. The error bound takes it as an upper limit only, as "
        f"assume='bounded' does. If it is one, pass that; otherwise lower it or leave it out."
    )


def gaussian_refutation(
    X: Any,
    weights: Array,
    unit: float,
    eps: float,
    columns: Iterable[int] = (),
    variables: Mapping[str, Array] | None = None,
) -> str | None:
    """How the rows contradict Gaussian inliers of any mean and covariance, or None if they don't.

    It looks along the kept rows' widest axis and widest columns, on a subsample of all the rows.

    Args:
        X: It may be sparse or mapped.
        unit: A typical length.
        columns: Those to take before the widest.
        variables: More values that must be Gaussian, one a row, by name.
    """
    tested, outliers = _tested_rows(len(weights), eps)
    names, projections = _projections(X, tested, weights, unit, columns)
    if variables:
        names += variables
        more = _finite(np.array([values[tested] for values in variables.values()]))
        projections = np.vstack([projections, more])
    if (misfit := first_not_gaussian(projections, outliers)) is None:
        return None
    return (
        f"Along {names[misfit]} no Gaussian fits all but a share {eps:g} of the rows. If there may "
        f"be more outliers than that, raise eps."
    )


def _tested_rows(n: int, eps: float) -> tuple[Indices, int]:
    """The rows to test, and the most outliers among them (by Bernstein's inequality)."""
    if n <= _TESTED_ROWS:
        return np.arange(n), math.floor(eps * n + 0.5)
    expected, level = eps * _TESTED_ROWS, -math.log(FALSE_ALARM)
    most = min(expected + math.sqrt(2 * level * expected * (1 - eps)) + 2 * level / 3, eps * n)
    return subsample(n, _TESTED_ROWS), math.ceil(most)


def _projections(
    X: Any, tested: Indices, weights: Array, unit: float, first: Iterable[int]
) -> tuple[list[str], Array]:
    """The directions' names, and the tested rows' projections on each, in `unit`."""
    shares: Array = np.zeros(len(weights))
    shares[tested] = weights[tested]
    shares = shares / shares.sum() if shares.any() else weights
    kept = mean_about_heaviest(X, shares, unit)[0]
    pairs = covariance_pairs(kept, shares[shares > 0], seed=0, enough=0.0)
    variances = pairs.axes**2 @ pairs.values
    variances[list(first)] = np.inf
    columns = np.sort(np.argsort(-variances)[:_MOST_COLUMNS])
    directions = np.zeros((X.shape[1], len(columns) + 1))
    directions[columns, np.arange(len(columns))], directions[:, -1] = 1, pairs.axes[:, 0]
    with np.errstate(over="ignore", invalid="ignore"):
        projections = replace(kept, indices=tested).project(directions)
    return [*(f"column {j}" for j in columns), "the widest axis"], _finite(projections).T


def _finite(values: Array) -> Array:
    return np.asarray(np.nan_to_num(values, copy=False, nan=_HUGE).clip(-_HUGE, _HUGE, out=values))
