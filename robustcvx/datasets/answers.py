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


def as_inliers(answer: object, rng: np.random.Generator) -> Inliers:
    """From (rows, true mean), or (rows, y, true coefficients) for a regression.

    The rows' own spread stands in for the law's.
    """
    if isinstance(answer, Inliers):
        return answer
    if not (isinstance(answer, tuple) and len(answer) in (2, 3)):
        raise InputError(
            f"It must return (rows, true mean) or (rows, y, true coefficients), "
            f"not a {type(answer).__name__}."
        )
    rows = as_samples(answer[0])
    order = rng.permutation(len(rows))  # outliers replace the first rows
    if len(answer) == 2:
        return empirical_law(rows[order], as_vector(answer[1], rows.shape[1], "The mean").copy())
    y = as_responses(answer[1], len(rows))
    model = LinearEstimate(as_vector(answer[2], rows.shape[1], "The coefficients"))
    noise = float(np.sqrt(np.mean((y - model.predict(rows)) ** 2)))
    return replace(empirical_law(rows[order]), y=y[order], model=model, noise=noise)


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
