"""The mixture that is hard to learn from its moments (book exercise 8.9)."""

import math
from functools import partial
from typing import Annotated

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from pydantic import Field

from robustcvx.datasets.laws.base import Inliers
from robustcvx.datasets.laws.normal import random_axes
from robustcvx.datasets.options import Count


def hermite_pancakes(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    components: Annotated[int, Field(ge=2, le=20)] = 3,
    thickness: Annotated[float, Field(gt=0, lt=1)] = 0.1,
) -> Inliers:
    """k parallel pancakes whose mixture has the first 2k - 1 moments of N(μ, I) (exercise 8.9).

    Along a random direction their places and shares are the nodes and weights of Gauss-Hermite
    quadrature, which is exact to that degree. Shrinking the nodes and adding Gaussian noise of the
    lost variance keeps those moments. In all other directions the rows are standard Gaussian.

    Args:
        components: k. The outer shares fall fast with it: 1/6 at k = 3, and 1/89 at k = 5.
        thickness: Each component's standard deviation along the direction.
    """
    nodes, weights = hermegauss(components)
    mean, v = rng.standard_normal(d), random_axes(rng, 1, d)[0]
    centers = mean + math.sqrt(1 - thickness**2) * np.outer(nodes, v)
    labels = rng.choice(components, n, p=weights / weights.sum())
    noise = rng.standard_normal((n, d))
    rows = centers[labels] + noise - (1 - thickness) * np.outer(noise @ v, v)
    return Inliers(rows, mean, 1.0, partial(np.eye, d), centers=centers, labels=labels)
