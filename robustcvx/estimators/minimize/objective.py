"""A sum of losses, one a sample, as every method sees it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.errors import InputError
from robustcvx.estimators.minimize.rows import Rows


@dataclass(frozen=True, eq=False)
class Fit:
    """A point, in the objective's own coordinates.

    Attributes:
        slopes: For a linear model, each loss's derivative in its prediction. At a kink it is the
            one that balances the other rows.
    """

    x: Array
    is_converged: bool = True
    slopes: Array | None = None


class Objective(ABC):
    """Σ weightᵢ lossᵢ(x), plus a penalty that no sample can corrupt.

    Attributes:
        n: The number of samples.
        start: The point to begin from.
    """

    n: int
    start: Array

    @abstractmethod
    def fit(self, weights: Array, previous: Fit | None = None) -> Fit:
        """A minimiser under weights between 0 and 1, sought from the previous one."""

    @abstractmethod
    def gradients(self, fit: Fit) -> Rows:
        """The gradient of each sample's loss. Those of far rows may not be finite."""

    @abstractmethod
    def far(self, eps: float) -> Mask:
        """The samples, an eps share at most, that are too large to compute with."""

    def penalty_gradient(self, x: Array) -> Array:
        """The gradient of the penalty."""
        return np.zeros_like(x)

    def restore(self, x: Array) -> Array:
        """A point in the caller's coordinates."""
        return x

    def classes(self) -> list[Mask]:
        """The sets of samples whose gradients are alike enough to be compared."""
        return [np.ones(self.n, dtype=bool)]

    def disputed(self, fit: Fit) -> Mask:
        """The samples that a fit may be said to contradict. From gradients alone, any may be."""
        return np.ones(self.n, dtype=bool)

    def plain_gradients(self, fit: Fit) -> Rows:
        """The gradients in the caller's geometry, up to one factor."""
        return self.gradients(fit)

    def features(self) -> Rows:
        """The samples' features in the caller's geometry, up to a shift and one factor."""
        raise _needs_a_model("features")

    def losses(self, fit: Fit) -> Array:
        """Each sample's loss."""
        raise _needs_a_model("losses")


@dataclass(frozen=True, eq=False)
class MinimizeProblem:
    """An objective, an upper bound on its corrupted share, and the only source of randomness."""

    objective: Objective
    eps: float
    rng: np.random.Generator

    @property
    def n(self) -> int:
        return self.objective.n


def _needs_a_model(what: str) -> InputError:
    return InputError(
        f"This method ranks the samples by their {what}, which gradients don't reveal. Pass a "
        f"LogisticLoss or a HingeLoss, or use method='auto'."
    )
