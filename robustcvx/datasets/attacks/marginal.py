"""The inliers along one direction, for attacks that reshape that marginal and nothing else."""

import math
from dataclasses import dataclass
from typing import Self

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks.base import Direction, Target

NO_SPREAD = 1e-6  # as a share of the inliers' scale


@dataclass(frozen=True, eq=False)
class Projection:
    """Each clean row's position along a direction v.

    Attributes:
        rows: The clean rows.
        positions: v·(x - μ) in standard deviations.
        step: Σv/√(vᵀΣv). Adding it raises a position by 1, and leaves alone all that is
            uncorrelated with the position.
    """

    rows: Array
    positions: Array
    step: Array

    @classmethod
    def along(cls, target: Target, direction: Direction) -> Self:
        inliers, v = target.inliers, target.direction(direction)
        cross_covariance = inliers.covariance() @ v
        deviation = math.sqrt(max(float(v @ cross_covariance), 0))
        if deviation <= NO_SPREAD * inliers.scale:
            raise InputError(f"The inliers don't vary in the direction {direction!r}.")
        return cls(
            inliers.rows,
            (inliers.rows - inliers.mean) @ v / deviation,
            cross_covariance / deviation,
        )

    def moved(self, which: Indices, positions: Array | float) -> Array:
        """These rows, slid to new positions."""
        return self.rows[which] + (positions - self.positions[which])[:, None] * self.step
