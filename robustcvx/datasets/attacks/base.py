"""What an attack knows, and what it returns."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.checks import is_sparse
from robustcvx.core.errors import InputError
from robustcvx.core.linear import LinearEstimate
from robustcvx.datasets.laws import Inliers

Direction: TypeAlias = Literal["random", "diagonal", "axis", "top_variance", "low_variance"]
NO_ROWS: Indices = np.arange(0)


@dataclass(frozen=True, eq=False)
class Target:
    """All that an attack knows.

    Attributes:
        inliers: The clean sample and its law.
        eps: The corrupted share that was asked for.
        budget: It may add this many rows, and remove this many. About eps·n.
        rng: The only source of randomness.
    """

    inliers: Inliers
    eps: float
    budget: int
    rng: np.random.Generator

    @property
    def d(self) -> int:
        return len(self.inliers.mean)

    @property
    def room(self) -> int:
        """The rows that it may add if it removes none, so that they are an eps share of all."""
        n: int = self.inliers.rows.shape[0]
        return math.floor(self.eps * n / (1 - self.eps) + 1e-9)

    def direction(self, kind: Direction = "random") -> Array:
        """A unit vector: at random, all ones, the first coordinate, or a principal axis."""
        if kind == "random":
            vector = self.rng.standard_normal(self.d)
        elif kind == "diagonal":
            vector = np.ones(self.d)
        elif kind == "axis":
            vector = np.eye(1, self.d)[0]
        else:
            _, axes = np.linalg.eigh(self.inliers.covariance())
            vector = axes[:, -1 if kind == "top_variance" else 0]
        return np.asarray(vector / np.linalg.norm(vector))

    def noise(self) -> Array:
        """A standard Gaussian row for each outlier that the budget allows."""
        return self.rng.standard_normal((self.budget, self.d))

    def lookalikes(self) -> Array:
        """Draws from the inliers' law: a dense copy of the rows that outliers would replace."""
        rows: Any = self.inliers.rows[: self.budget]
        return np.array(rows.toarray() if is_sparse(rows) else rows, dtype=float)

    def responses(self) -> Array:
        """The clean rows' y."""
        if self.inliers.y is None:
            raise InputError("It needs a law whose rows have a y, such as linear or halfspace.")
        return self.inliers.y

    def model(self) -> LinearEstimate:
        """The true linear model or halfspace."""
        if self.inliers.model is None:
            raise InputError("It needs a law with a true model, such as linear or halfspace.")
        return self.inliers.model

    def place(self, offsets: Array) -> Array:
        """Rows at these offsets from the true mean, in units of the inliers' scale."""
        return self.inliers.mean + self.inliers.scale * offsets


@dataclass(frozen=True, eq=False)
class Corruption:
    """What an attack does.

    Attributes:
        added: The outliers, shape (m, d).
        removed: Which clean rows to take out. By default the outliers replace random ones.
        y: The outliers' responses or labels. By default they get those of random rows.
    """

    added: Array
    removed: Indices | None = None
    y: Array | None = None
