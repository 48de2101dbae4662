"""A sum of losses, one a sample, as every method sees it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.errors import InputError
from robustcvx.core.rows import Rows


@dataclass(frozen=True, eq=False)
class Parameters:
    """A point, in the objective's own coordinates.

    Attributes:
        duals: For the hinge loss, each sample's dual variable, in [0, 1]. At the kink it picks the
            subgradient that makes the sum vanish.
    """

    x: Array
    is_converged: bool = True
    duals: Array | None = None


class Objective(ABC):
    """Σ weightᵢ lossᵢ(x), plus a penalty that no sample can corrupt.

    Attributes:
        n: The number of samples.
        start: The point to begin from.
    """

    n: int
    start: Array

    @abstractmethod
    def fit(self, weights: Array, previous: Parameters | None = None) -> Parameters:
        """A minimiser under weights between 0 and 1, sought from the previous one."""

    @abstractmethod
    def gradients(self, fit: Parameters) -> Rows:
        """The gradient of each sample's loss. Those of far rows may not be finite."""

    @abstractmethod
    def far(self, eps: float) -> Mask:
        """The samples, an eps share at most, that are too large to compute with."""

    def mean_gradient(self, x: Array, weights: Array) -> Array:
        """Σ weightᵢ ∇lossᵢ(x)."""
        used = np.flatnonzero(weights)
        return np.asarray(weights[used] @ self.gradients(Parameters(x))[used])

    def penalty_gradient(self, x: Array) -> Array:
        """The gradient of the penalty."""
        return np.zeros_like(x)

    def restore(self, x: Array) -> Array:
        """A point in the caller's coordinates."""
        return x

    def classes(self) -> list[Mask]:
        """The sets of samples whose gradients are alike enough to be compared."""
        return [np.ones(self.n, dtype=bool)]

    def misclassified(self, fit: Parameters) -> Mask:
        """The samples that a classifier gets wrong. From gradients alone, it may be any."""
        return np.ones(self.n, dtype=bool)

    def unscaled_gradients(self, fit: Parameters) -> Rows:
        """The gradients in the caller's units, up to one factor."""
        return self.gradients(fit)

    def unscaled_features(self) -> Rows:
        """The samples' features in the caller's units, up to a shift and one factor."""
        raise _needs_a_model("features")

    def losses(self, fit: Parameters) -> Array:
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
