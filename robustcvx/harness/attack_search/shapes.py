"""The families that vary an attack's shape: one to three groups, and a free-form profile.

Most of each range covers the lengths at which outliers are hard to see. Its ends reach far beyond,
for the methods that need no such care.
"""

import math
from typing import Any

import numpy as np

from robustcvx.datasets import MODELS, Dataset
from robustcvx.datasets.attacks.shapes import are_labels, signal_direction
from robustcvx.harness.attack_search.families import Family, around, between, one_of, whole

PROFILE_QUANTILES = 6
SIMPLE_WEIGHT, COMPLEX_WEIGHT = 0.66, 0.08  # one group has few options, so draws cover it best


def shape_families(clean: Dataset, eps: float, contamination: str) -> list[Family]:
    """The families for data like this. Options that could change nothing on it are left out."""
    model = MODELS[contamination]
    shared = _axis_options(clean)
    if model.removes:
        tilt = between(-10, -3, -1, 0, 0, 1, 3, 10)
        shared["removal"] = [between(-20, -8, -3, -1, 0, 1), tilt, tilt]
    if not model.adds:
        return [Family({"name": "groups", "adds": False}, shared, SIMPLE_WEIGHT)]

    # At this distance the outliers double the variance.
    reach = 1 / math.sqrt(max(eps, 1 / len(clean.is_inlier)))
    first = around(0.8 * reach)
    later = between(*reach * np.array([-4, -1.5, -0.7, 0, 0.4, 0.6, 0.8, 1, 1.3, 1.7, 2.5, 10]))
    narrow = between(0, 0, 0, *np.linspace(0, 1.3, 10), 2.5)
    shared["across"] = narrow
    each = {"spread": narrow}
    if clean.y is not None or signal_direction(clean.law) is not None:
        # A residual pulls as a position does. Other responses do harm near zero too.
        is_residual = clean.y is not None and not are_labels(clean.y)
        each["offset"] = around(reach) if is_residual else around(1.0, shift=-2)
        shared["slope"] = between(-1, *np.linspace(0, 1.5, 7), 2.5)
        shared["noise"] = narrow
        shared["mirrored"] = between(0, 0, 0.3, 0.45, 0.5, 0.5)  # so that no intercept absorbs them
    else:
        shared["mirrored"] = between(*[0] * 8, 0.5)

    def of_groups(count: int) -> Family:
        lists = {"position": [first] + [later] * (count - 1)}
        lists["size"] = [between(1, 5)] + [between(0.02, 0.3, 1)] * (count - 1)
        lists |= {key: [quantile] * count for key, quantile in each.items()}
        return Family({"name": "groups"}, lists | shared, COMPLEX_WEIGHT)

    profile = {"quantiles": [first] * (PROFILE_QUANTILES - 2) + [later] * 2} | each | shared
    del profile["spread"]
    return [
        Family({"name": "groups"}, {"position": first} | each | shared, SIMPLE_WEIGHT),
        of_groups(2),
        of_groups(3),
        Family({"name": "profile"}, profile, COMPLEX_WEIGHT),
    ]


def _axis_options(clean: Dataset) -> dict[str, Any]:
    d = len(clean.mean)
    if d == 1:
        return {}
    options = {
        "axes": whole(between(1, 1, 1, 1, 1, *(min(d, k) for k in (2, 3, 4, math.sqrt(d), d)))),
        "support": whole(between(1, clean.law.sparsity or math.sqrt(d), d, d)),
    }
    covariance = clean.law.covariance()
    if not np.allclose(covariance, covariance[0, 0] * np.eye(d), atol=1e-9 * covariance[0, 0]):
        options["direction"] = one_of("top_variance", "random", "low_variance")
        options["unit"] = one_of("deviation", "scale")
    return options
