"""Coordinates for the affine-equivariant methods: the flat that the bulk of the data spans."""

import math
from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import lightest_weights
from robustcvx.core.estimate import Estimate
from robustcvx.core.moments import principal_axes
from robustcvx.core.scaling import Frame
from robustcvx.estimators.engine.problem import MeanProblem

_VERY_FAR = 1e6  # so far out, only a row's direction counts
_FLAT = 1e-13  # of the top variance


def clipped_rows(problem: MeanProblem) -> tuple[Frame, Array]:
    """The data's frame and all its rows in that frame, with none far enough out to overflow."""
    frame = Frame.around(problem.X, problem.eps)
    return frame, frame.clipped(problem.X, _VERY_FAR * math.sqrt(problem.X.shape[1]))


def wide_axes(centered: Array, weights: Array) -> tuple[Array, Array]:
    """`principal_axes`, without those along which the weighted rows don't vary."""
    variances, axes = principal_axes(centered, weights)
    wide = variances > _FLAT * variances[0]
    return variances[wide], axes[:, wide]


def in_hull(problem: MeanProblem, locate: Callable[[Array], Array]) -> Estimate:
    """Locate the centre of rows whitened by the covariance of their nearest 1-eps share.

    If those rows lie on a flat, so does the answer. Directions drawn at random in these coordinates
    test narrow and wide axes alike.
    """
    frame, rows = clipped_rows(problem)
    weights = lightest_weights(frame.distances, problem.eps)
    center = weights @ rows
    rows -= center
    variances, axes = wide_axes(rows, weights)
    if variances.size:
        white = rows @ (axes / np.sqrt(variances))
        signs = np.where(weights @ white**3 < 0, -1, 1)  # an eigenvector's own sign is arbitrary
        center += axes @ (np.sqrt(variances) * signs * locate(white * signs))
    return Estimate(frame.restore(center))
