"""Attacks whose outliers have the shape of real rows."""

import math

import numpy as np

from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks.base import NO_ROWS, Corruption, Direction, Target
from robustcvx.datasets.options import Length


def shifted(
    target: Target, *, distance: Length = 3.0, direction: Direction = "random"
) -> Corruption:
    """Draws from the inliers' own law, moved by `distance`."""
    shift = distance * target.inliers.scale * target.direction(direction)
    return Corruption(target.lookalikes() + shift)


def low_variance(target: Target, *, strength: Length = 1.0) -> Corruption:
    """Inliers moved along the axis of least variance, until its variance equals the largest.

    So the top eigenvalue is unchanged. `strength` multiplies that shift, which is zero if
    all the variances are equal.
    """
    if target.budget == 0:
        return Corruption(target.lookalikes())
    variances, axes = np.linalg.eigh(target.inliers.covariance())
    distance = math.sqrt((variances[-1] - variances[0]) / (target.eps * (1 - target.eps)))
    return Corruption(target.lookalikes() + strength * distance * axes[:, 0])


def other_class(target: Target, *, polluter: int | None = None) -> Corruption:
    """Real rows of the class `polluter`, or of a random other class. For labelled data."""
    classes = target.inliers.other_classes
    if not classes:
        raise InputError("It needs labelled data, such as inliers = 'digits'.")
    if polluter is None:
        polluter = int(target.rng.choice(list(classes)))
    if polluter not in classes:
        raise InputError(f"polluter must be another class, one of {list(classes)}; got {polluter}.")
    return Corruption(target.rng.permutation(classes[polluter])[: target.budget])


def real_outliers(target: Target) -> Corruption:
    """Keeps every clean row, and adds those of the other classes until they are an eps share."""
    classes = target.inliers.other_classes
    if not classes:
        raise InputError("It needs labelled data, such as inliers = 'odds'.")
    rows = target.rng.permutation(np.concatenate(list(classes.values())))
    return Corruption(rows[: target.room], NO_ROWS)
