"""How clean rows are corrupted. An attack is `attack(target, *, options) -> Corruption`.

The adversary is the strong one: it sees the sample and its law, and chooses which rows to take out
as well as which to put in.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import InputError
from robustcvx.datasets.laws import Inliers
from robustcvx.datasets.options import Length


@dataclass(frozen=True, eq=False)
class Target:
    """All that an attack knows.

    Attributes:
        inliers: The clean sample and its law.
        budget: ⌊eps·n⌋. It may add this many rows, and remove this many.
        rng: The only source of randomness.
    """

    inliers: Inliers
    budget: int
    rng: np.random.Generator

    def direction(self) -> Array:
        """A uniformly random unit vector."""
        vector = self.rng.standard_normal(len(self.inliers.mean))
        return np.asarray(vector / np.linalg.norm(vector))

    def noise(self) -> Array:
        """A standard Gaussian row for each outlier that the budget allows."""
        return self.rng.standard_normal((self.budget, len(self.inliers.mean)))

    def place(self, offsets: Array) -> Array:
        """Rows at these offsets from the true mean, in units of the inliers' scale."""
        return self.inliers.mean + self.inliers.scale * offsets


@dataclass(frozen=True, eq=False)
class Corruption:
    """What an attack does.

    Attributes:
        added: The outliers, shape (m, d).
        removed: Which clean rows to take out. By default the outliers replace random ones.
    """

    added: Array
    removed: Indices | None = None


def none(target: Target) -> Corruption:
    """No outliers. Methods are still told eps, so this shows what their caution costs."""
    return Corruption(target.inliers.rows[:0])


def cluster(target: Target, *, distance: Length = 3.0, spread: Length = 1.0) -> Corruption:
    """A Gaussian cluster at `distance` from the mean; a point mass if `spread` is 0."""
    return Corruption(target.place(distance * target.direction() + spread * target.noise()))


def shell(target: Target) -> Corruption:
    """A tight cluster at the inliers' own distance from the mean, √d, where pruning is blind."""
    radius = math.sqrt(len(target.inliers.mean))
    offsets = radius * target.direction() + 0.1 * target.noise()
    offsets *= radius / np.linalg.norm(offsets, axis=1, keepdims=True)
    return Corruption(target.place(offsets))


def other_class(target: Target, *, polluter: int | None = None) -> Corruption:
    """Real rows of the class `polluter`, or of a random other class. For labelled data."""
    classes = target.inliers.other_classes
    if not classes:
        raise InputError("The attack other_class needs labelled data, such as inliers = 'digits'.")
    if polluter is None:
        polluter = int(target.rng.choice(list(classes)))
    if polluter not in classes:
        raise InputError(f"polluter must be another class, one of {list(classes)}; got {polluter}.")
    return Corruption(target.rng.permutation(classes[polluter])[: target.budget])


ATTACKS: dict[str, Callable[..., Corruption]] = {
    "none": none,
    "cluster": cluster,
    "shell": shell,
    "other_class": other_class,
}
