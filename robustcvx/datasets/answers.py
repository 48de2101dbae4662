"""What a law or an attack of the user's own may return, checked and put in the built-in form."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples, as_vector
from robustcvx.core.errors import InputError
from robustcvx.core.moments import second_moment
from robustcvx.datasets.attacks import Corruption, Target
from robustcvx.datasets.laws import Inliers


def as_inliers(answer: object, rng: np.random.Generator) -> Inliers:
    """From (rows, true mean). The rows' own spread stands in for the law's."""
    if isinstance(answer, Inliers):
        return answer
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise InputError(f"It must return (rows, true mean), not a {type(answer).__name__}.")
    rows = rng.permutation(as_samples(answer[0]))  # outliers replace the first rows
    mean = as_vector(answer[1], rows.shape[1], "The mean")

    def covariance() -> Array:
        return second_moment(rows - mean, np.full(len(rows), 1 / len(rows)))

    return Inliers(rows, mean.copy(), math.sqrt(np.mean((rows - mean) ** 2)), covariance)


def as_corruption(answer: object, target: Target) -> Corruption:
    """From an array of outliers, which then replace random rows."""
    added, removed = (
        (answer.added, answer.removed) if isinstance(answer, Corruption) else (answer, None)
    )
    outliers = np.asarray(added)
    if outliers.ndim != 2 or outliers.shape[1] != target.d or len(outliers) > target.budget:
        found = f"shape {outliers.shape}" if outliers.ndim else f"{added!r:.60}"
        raise InputError(
            f"It must return only its outliers, in an array of target.d = {target.d} columns and "
            f"up to target.budget = {target.budget} rows; got {found}."
        )
    return Corruption(as_samples(outliers) if len(outliers) else outliers, removed)
