"""Which information-theoretic floor, if any, belongs beside a column of mean errors."""

import math
from typing import Any, NamedTuple

import numpy as np

from robustcvx.datasets import ADDITIVE_ATTACKS, SUBTRACTIVE_ATTACKS
from robustcvx.estimators.diagnostics import error_floor


class Floor(NamedTuple):
    """A floor, and in words the laws and the corruption that it is for."""

    value: float
    scope: str


def mean_floor(points: list[dict[str, Any]], is_worst_attack: bool) -> Floor | None:
    """The floor for a column that shows the worst of these settings.

    A floor bounds the worst case, so beside any single attack but the one that attains it, it
    would mislead. So would the floor of a stronger model than the attacks make use of.
    """
    attacks = {point["attack"] for point in points}
    if not (is_worst_attack or attacks == {"indistinguishable"}):
        return None
    if attacks <= ADDITIVE_ATTACKS.keys():
        contamination = "additive"
    elif attacks <= {"none", *SUBTRACTIVE_ATTACKS}:
        contamination = "subtractive"
    else:
        contamination = "strong"
    floors = [_floor(point, contamination) for point in points if point["eps"] < 0.5]
    return max((floor for floor in floors if floor and floor.value > 0), default=None)


def _floor(point: dict[str, Any], contamination: str) -> Floor | None:
    eps, under = point["eps"], f"under {contamination} contamination"
    if point["inliers"] == "gaussian":
        sigma = math.sqrt(np.linalg.eigvalsh(point.get("covariance", [[1]]))[-1])
        floor = sigma * error_floor(eps, contamination=contamination)
        return Floor(floor, f"Gaussians {under}")
    if point.get("assume") == "bounded" and "sigma" in point:
        floor = error_floor(eps, contamination=contamination, family="bounded")
        return Floor(point["sigma"] * floor, f"all laws of bounded covariance {under}")
    return None
