"""What a law or an attack of the user's own may return, checked and put in the built-in form."""

from dataclasses import replace
from typing import cast

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples, as_vector
from robustcvx.core.errors import InputError
from robustcvx.core.linear import LinearEstimate, as_responses
from robustcvx.datasets.attacks import Corruption, Target
from robustcvx.datasets.laws.base import Inliers, empirical_law

FORMS = (
    "(rows, true mean), (rows, true mean, true covariance), (rows, y, true coefficients) or "
    "(rows, y, (test rows, test y))"
)


def as_inliers(answer: object, rng: np.random.Generator) -> Inliers:
    """From one of the `FORMS`. Without a covariance, the rows' own stands in for the law's."""
    if isinstance(answer, Inliers):
        return answer
    if not (isinstance(answer, tuple) and len(answer) in (2, 3)):
        raise InputError(f"It must return {FORMS}; got a {type(answer).__name__}.")
    rows = as_samples(answer[0])
    (n, d), order = rows.shape, rng.permutation(len(rows))  # outliers replace the first rows
    match answer[1:]:
        case (mean,) if np.shape(mean) != (n,) or n == d:
            return empirical_law(rows[order], as_vector(mean, d, "The mean").copy())
        case (y, tuple((test_rows, test_y))) if np.ndim(test_rows) == 2:
            test_rows = as_samples(test_rows)
            if test_rows.shape[1] != d:
                raise InputError(f"Its test rows have {test_rows.shape[1]} columns, not {d}.")
            test = test_rows, as_responses(test_y, len(test_rows))
            return replace(empirical_law(rows[order]), y=as_responses(y, n)[order], test=test)
        case (mean, covariance) if np.ndim(covariance) == 2:
            return _with_covariance(rows[order], as_vector(mean, d, "The mean").copy(), covariance)
        case (y, coefficients):
            y = as_responses(y, n)
            model = LinearEstimate(as_vector(coefficients, d, "The coefficients"))
            noise = float(np.sqrt(np.mean((y - model.predict(rows)) ** 2)))
            return replace(empirical_law(rows[order]), y=y[order], model=model, noise=noise)
    raise InputError(f"It returned rows and y, but no truth. It must return {FORMS}.")


def _with_covariance(rows: Array, mean: Array, written: Array) -> Inliers:
    covariance, d = np.array(written, dtype=float), len(mean)
    if covariance.shape != (d, d) or not np.allclose(covariance, covariance.T):
        raise InputError(f"The covariance must be symmetric, of shape {(d, d)}.")
    return Inliers(rows, mean, float(np.sqrt(covariance.diagonal().mean())), covariance.copy)


def as_corruption(answer: object, target: Target) -> Corruption:
    """From an array of outliers, or a pair of that and their y. They replace random rows."""
    if isinstance(answer, tuple) and len(answer) == 2 and target.inliers.y is not None:
        answer = Corruption(answer[0], y=answer[1])
    corruption = answer if isinstance(answer, Corruption) else Corruption(cast(Array, answer))
    added, removed, y = corruption.added, corruption.removed, corruption.y
    outliers = np.asarray(added)
    if outliers.ndim != 2 or outliers.shape[1] != target.d or len(outliers) > target.budget:
        found = f"shape {outliers.shape}" if outliers.ndim else f"{added!r:.60}"
        raise InputError(
            f"It must return only its outliers, in an array of target.d = {target.d} columns and "
            f"up to target.budget = {target.budget} rows; got {found}."
        )
    if not len(outliers):
        return Corruption(outliers, removed)
    y = None if y is None else as_responses(y, len(outliers))
    return Corruption(as_samples(outliers), removed, y)
