"""Attacks on regression. Residuals are measured from the true model, in deviations of the noise."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks.base import NO_ROWS, Corruption, Direction, Target
from robustcvx.datasets.attacks.clusters import cluster
from robustcvx.datasets.options import Finite, Length


def leverage(
    target: Target,
    *,
    distance: Length = 10.0,
    residual: Finite = 5.0,
    spread: Length = 1.0,
    direction: Direction = "random",
) -> Corruption:
    """A cluster of leverage points at `distance` from the mean, all with the same residual."""
    rows = cluster(target, distance=distance, spread=spread, direction=direction).added
    return _with_residuals(target, rows, np.full(len(rows), residual))


def vertical(target: Target, *, residual: Finite = 5.0) -> Corruption:
    """Ordinary rows whose responses are all moved by `residual`."""
    residuals = residual + target.rng.standard_normal(target.budget)
    return _with_residuals(target, target.lookalikes(), residuals)


def rival_model(
    target: Target, *, slope: Length = 3.0, direction: Direction = "random"
) -> Corruption:
    """Ordinary rows that follow another linear model, whose residuals rise by `slope` a unit."""
    rows, inliers = target.lookalikes(), target.inliers
    along = (rows - inliers.mean) @ target.direction(direction) / inliers.scale
    return _with_residuals(target, rows, slope * along + target.rng.standard_normal(len(rows)))


def sever_ridge(
    target: Target, *, s: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 3.0
) -> Corruption:
    """Sever's attack on ridge regression: added rows with y = -s that cancel the sum of y·x."""
    moment = target.inliers.rows.T @ target.responses() / max(target.budget, 1)
    jitter = np.linalg.norm(moment) / (10 * math.sqrt(target.d))
    return Corruption((moment + jitter * target.noise()) / s, NO_ROWS, np.full(target.budget, -s))


def _with_residuals(target: Target, rows: Array, residuals: Array) -> Corruption:
    model, noise = target.model(), target.inliers.noise
    if noise is None:
        raise InputError("It changes responses, so it needs a regression law, such as linear.")
    unit = noise or 1.0  # without noise, residuals are in the response's own units
    return Corruption(rows, y=rows @ model.value + model.intercept + unit * residuals)
