"""Where clean rows come from. A law is `law(rng, *, options) -> Inliers`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array, Indices
from robustcvx.datasets.options import Count

Digit: TypeAlias = Annotated[int, Field(ge=0, le=9)]


@dataclass(frozen=True, eq=False)
class Inliers:
    """A clean sample, and the truth about its law.

    Attributes:
        rows: Shape (n, d), in random order.
        mean: The true mean.
        scale: The root of the average variance of a column. Attacks measure lengths in it.
        covariance: Builds the true covariance, which takes d² cells, for whoever needs it.
        other_classes: For labelled data, the rows of each class that was not chosen.
    """

    rows: Array
    mean: Array
    scale: float
    covariance: Callable[[], Array]
    other_classes: Mapping[int, Array] = field(default_factory=dict)


def gaussian(rng: np.random.Generator, *, n: Count, d: Count) -> Inliers:
    """N(μ, I), with μ drawn from N(0, I) so that guessing zero earns nothing."""
    mean = rng.standard_normal(d)
    rows = rng.standard_normal((n, d))
    rows += mean
    return Inliers(rows, mean, scale=1.0, covariance=lambda: np.eye(d))


def digits(rng: np.random.Generator, *, digit: Digit = 0) -> Inliers:
    """One class of scikit-learn's handwritten digits: about 180 rows of 64 pixels.

    The truth is the mean of the whole class.
    """
    images, labels = _load_digits()
    rows = images[labels == digit]
    return Inliers(
        rows=rng.permutation(rows),
        mean=rows.mean(axis=0),
        scale=float(np.sqrt(rows.var(axis=0).mean())),
        covariance=lambda: np.cov(rows, rowvar=False, bias=True),
        other_classes={other: images[labels == other] for other in range(10) if other != digit},
    )


@cache
def _load_digits() -> tuple[Array, Indices]:
    from sklearn.datasets import load_digits

    images, labels = load_digits(return_X_y=True)
    return images, labels


INLIER_LAWS: dict[str, Callable[..., Inliers]] = {"gaussian": gaussian, "digits": digits}
