"""The information-theoretic floor under a mean estimator's worst error (book 1.3)."""

import math
from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

from robustcvx.core.checks import as_eps, as_positive, require_known
from robustcvx.core.univariate import NORMAL

Family: TypeAlias = Literal["gaussian", "bounded"]

# Two laws this close in total variation can be corrupted into the same one (Proposition 1.7).
CONFUSABLE_DISTANCE: dict[str, Callable[[float], float]] = {
    "additive": lambda eps: eps / (1 - eps),
    "huber": lambda eps: eps / (1 - eps),
    "majority": lambda eps: eps / (1 - eps),
    "subtractive": lambda eps: eps,
    "total_variation": lambda eps: 2 * eps,
    "strong": lambda eps: 2 * eps,
}


def error_floor(
    eps: float, *, contamination: str = "additive", family: Family = "gaussian", sigma: float = 1.0
) -> float:
    """The error that every estimator makes on some law and attack, however many rows it has.

    It is half the distance between the means of two laws that corruption can make identical.
    With τ their total variation distance, that is σ·Φ⁻¹((1 + τ)/2) for two Gaussians, and
    σ·√(τ/(1 - τ)) for two laws that put mass τ at opposite points and the rest at zero.
    It bounds the worst case only: against any one attack a method may do better.

    Args:
        eps: The corrupted share, below 0.5.
        contamination: A model's name, such as "additive", "subtractive" or "strong".
        family: "gaussian", or "bounded" for all laws with covariance ⪯ sigma² I.
        sigma: The standard deviation in the direction where it is largest.

    Example:
        >>> round(error_floor(0.1), 3), round(error_floor(0.1, contamination="strong"), 3)
        (0.14, 0.253)
    """
    require_known("contamination", [contamination], CONFUSABLE_DISTANCE)
    require_known("family", [family], get_args(Family))
    distance = CONFUSABLE_DISTANCE[contamination](as_eps(eps))
    if family == "gaussian":
        floor = abs(NORMAL.inv_cdf((1 - distance) / 2))
    else:
        floor = math.sqrt(distance / (1 - distance))
    return as_positive(sigma, "sigma") * floor
