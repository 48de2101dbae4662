"""Which information-theoretic floor, if any, belongs beside a column of mean errors."""

import math
from typing import Any, NamedTuple

import numpy as np

from robustcvx.datasets import ADDITIVE_ATTACKS, MODELS, SUBTRACTIVE_ATTACKS
from robustcvx.estimators.diagnostics import error_floor


class Floor(NamedTuple):
    """A floor, and in words the laws and the corruption that it is for."""

    value: float
    scope: str


def mean_floor(points: list[dict[str, Any]], is_worst_attack: bool) -> Floor | None:
    """The floor for a column that shows the worst of these settings.

    A floor bounds the worst case, so it would mislead beside a single attack, unless that is the
    search for the worst or the one that attains the floor.
    """
    attacks = {point["attack"] for point in points}
    if not (is_worst_attack or attacks <= {"search", "indistinguishable"}):
        return None
    floors = [
        _floor(point, _model_in_use(point["contamination"], attacks))
        for point in points
        if point["eps"] < 0.5
    ]
    return max((floor for floor in floors if floor and floor.value > 0), default=None)


def _model_in_use(contamination: str, attacks: set[str]) -> str:
    """The data's own model, or a weaker one if these attacks are known to keep to that."""
    if MODELS[contamination].adds and attacks <= ADDITIVE_ATTACKS.keys():
        return "additive"
    if MODELS[contamination].removes and attacks <= {"none", *SUBTRACTIVE_ATTACKS}:
        return "subtractive"
    return contamination


def _floor(point: dict[str, Any], contamination: str) -> Floor | None:
    eps, under = point["eps"], f"under {contamination.replace('_', ' ')} contamination"
    if point["inliers"] == "gaussian":
        sigma = math.sqrt(np.linalg.eigvalsh(point.get("covariance", [[1]]))[-1])
        floor = sigma * error_floor(eps, contamination=contamination)
        return Floor(floor, f"Gaussians {under}")
    if point.get("assume") == "bounded" and "sigma" in point:
        floor = error_floor(eps, contamination=contamination, family="bounded")
        return Floor(point["sigma"] * floor, f"all laws of bounded covariance {under}")
    return None
