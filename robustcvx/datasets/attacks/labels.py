"""Attacks on classifiers, whose labels are -1 and +1."""

from pathlib import Path
from typing import Literal

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.checks import as_stored_samples, is_sparse
from robustcvx.core.errors import InputError
from robustcvx.core.linear import as_responses
from robustcvx.datasets.attacks.base import NO_ROWS, Corruption, Target
from robustcvx.datasets.files.matlab import named_variables
from robustcvx.datasets.options import Length
from robustcvx.datasets.sources import data_file


def random_flips(target: Target) -> Corruption:
    """Flips the labels of random rows."""
    return Corruption(target.lookalikes(), y=-_labels(target)[: target.budget])


def chosen_flips(
    target: Target,
    *,
    where: Literal["boundary", "one_side", "wedge", "far", "tail"] = "wedge",
) -> Corruption:
    """Flips the labels of chosen rows.

    They are the nearest to the "boundary"; the nearest on "one_side" of it, which shifts it; a
    "wedge", which turns it; the "far" ones; or the positive rows in a "tail" along it.
    """
    margins, along = _boundary_coordinates(target)
    ranks = {
        "boundary": np.abs(margins),
        "one_side": np.where(margins > 0, margins, np.inf),
        "wedge": np.arctan2(margins, along) % np.pi,
        "far": -np.abs(margins),
        "tail": np.where(margins > 0, -along, np.inf),
    }
    return _flipped(target, np.argsort(ranks[where]))


def rival_halfspace(
    target: Target, *, apart: Length = 2.0, move: Literal["turn", "shift"] = "turn"
) -> Corruption:
    """Flips labels to agree with a halfspace that differs on `apart` times eps of the rows.

    Of those rows it takes the nearest to the rival's boundary, which then looks as sharp as the
    true one. At `apart` = 2 both get equally many labels wrong.
    """
    if move == "turn":
        ranks = np.arctan2(*_boundary_coordinates(target)) % np.pi
    else:
        margins = target.model().predict(target.inliers.rows)
        ranks = np.where(margins < 0, -margins, np.inf)
    disputed = np.argsort(ranks)[: int(apart * target.budget)]
    return _flipped(target, disputed[::-1])


def flipped_cluster(
    target: Target, *, distance: Length = 5.0, margin: Length = 1.0, spread: Length = 0.3
) -> Corruption:
    """A cluster labelled -1, `margin` into the positive side and `distance` along the boundary."""
    _labels(target)
    model, inliers = target.model(), target.inliers
    to_boundary = -(inliers.mean @ model.value + model.intercept) / inliers.scale
    center = (to_boundary + margin) * model.value + distance * _along_boundary(target)
    return Corruption(target.place(center + spread * target.noise()), y=-np.ones(target.budget))


def enron_spam(
    target: Target, *, number: Literal[8, 13, 36] = 8, folder: str | Path | None = None
) -> Corruption:
    """One of the Sever paper's stored attacks on `enron`: 41 added rows, for eps = 0.01."""
    refusal = InputError("It needs inliers = 'enron', and an eps of 0.01 or more.")
    if not is_sparse(target.inliers.rows):  # before the file is fetched
        raise refusal
    path = data_file(f"enron_attack_eps0.01_grad_{number}.mat", folder)
    X, y = named_variables(path, ["X_attack", "y_attack"])
    if X.shape[1] != target.d or X.shape[0] > target.budget:
        raise refusal
    return Corruption(as_stored_samples(X), NO_ROWS, as_responses(y, X.shape[0]))


def _flipped(target: Target, order: Indices) -> Corruption:
    """The first rows in this order, as many as the budget allows, with their labels flipped."""
    chosen = order[: target.budget]
    return Corruption(target.inliers.rows[chosen], chosen, -_labels(target)[chosen])


def _boundary_coordinates(target: Target) -> tuple[Array, Array]:
    """Each clean row's margin, and its position along a random direction in the boundary."""
    inliers = target.inliers
    margins = target.model().predict(inliers.rows)
    return margins, (inliers.rows - inliers.mean) @ _along_boundary(target)


def _labels(target: Target) -> Array:
    labels = target.responses()
    if not np.isin(labels, (-1, 1)).all():
        raise InputError("It changes labels, so it needs a law of two classes, such as halfspace.")
    return labels


def _along_boundary(target: Target) -> Array:
    """A random unit vector in the true boundary. In one dimension there is none, so zero."""
    normal, vector = target.model().value, target.direction()
    vector -= (vector @ normal) * normal
    return np.asarray(vector / (np.linalg.norm(vector) or 1.0))
