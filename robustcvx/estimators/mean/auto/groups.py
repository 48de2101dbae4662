"""Of the groups that lie apart along some directions, the one that looks most like outliers."""

from collections.abc import Iterable

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.moments import top_eigenvalue
from robustcvx.drivers.density.gaps import beyond_a_dip, beyond_a_gap
from robustcvx.drivers.density.marginal import Marginal

# Some inliers lie on the far side of a gap, and more on the far side of a dip.
_GAP_SLACK, _DIP_SLACK = 1.07, 1.2
_DIP_HARM = 1.5
_LUMPY_HARM = 1.5  # among categories, one more gap is no sign of outliers
_HARM_PER_SHARE = 2.3  # a large group that adds no spread is a category of the inliers
_LEADING_AXES = 24


def most_harmful_group(
    marginals: Iterable[Marginal], rows: Array, chosen: Indices, share: float, eps: float
) -> Mask | None:
    """The group, of about `share` of the weight at the most, that adds the most spread.

    Args:
        marginals: All rows' values along each direction to search.
        rows: The `chosen` rows in principal coordinates, on which groups are compared.
    """
    best, most_harm = None, 0.0
    for marginal in marginals:
        for find, slack, least_harm in (
            (beyond_a_gap, _GAP_SLACK, 0.0),
            (beyond_a_dip, _DIP_SLACK, _DIP_HARM),
        ):
            group = find(marginal, share * min(slack, 0.5 / max(eps, 1e-9)))
            inside = group[chosen]
            if not inside.any() or inside.all():
                continue
            harm = _harm(rows, inside)
            is_lumpy = _is_lumpy(marginal.values[chosen][~inside])
            needed = max(least_harm, _HARM_PER_SHARE * inside.mean(), _LUMPY_HARM * is_lumpy)
            if harm > max(most_harm, needed):
                best, most_harm = group, harm
    return best


def _harm(rows: Array, inside: Mask) -> float:
    """The variance toward a group, over the top variance of the other rows."""
    rest = rows[~inside]
    center = rest.mean(axis=0)
    offset = rows[inside].mean(axis=0) - center
    top = top_eigenvalue((rest - center)[:, :_LEADING_AXES], np.full(len(rest), 1 / len(rest)))
    return float(np.var(rows @ offset) / (offset @ offset * top + 1e-100))


def _is_lumpy(values: Array) -> bool:
    """Whether the central values are all tied, or have an empty stretch of their own."""
    central = np.sort(values)[len(values) // 10 : len(values) - len(values) // 10]
    width = central[-1] - central[0]
    return bool(np.diff(central).max(initial=0) >= max(0.1, 10 / len(central)) * width)
