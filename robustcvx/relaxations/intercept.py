"""A witness set for a linear model's gradients, whose last column is the intercept's."""

from typing import TYPE_CHECKING

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.norms import MeasuredEuclidean, Norm
from robustcvx.relaxations.answers import Separation
from robustcvx.relaxations.base import CleanRows, Relaxation
from robustcvx.relaxations.spectral import Spectral
from robustcvx.solvers.column_generation import Oracle

if TYPE_CHECKING:
    import cvxpy as cp


def beside_intercept(relaxation: Relaxation | None, has_intercept: bool) -> Relaxation | None:
    """The set to use on such gradients. The spectral set treats all columns alike already."""
    if relaxation is None or type(relaxation) is Spectral or not has_intercept:
        return relaxation
    return _WithIntercept(relaxation)


class _WithIntercept(Relaxation):
    """A set that is written for X's columns, and sees only that many.

    It tests the slopes' columns. If those pass, it tests them again with the intercept's in
    place of the first.
    """

    def __init__(self, slopes: Relaxation) -> None:
        self.slopes, self.degree, self.power = slopes, slopes.degree, slopes.power

    def constraints(self, H: "cp.Variable") -> "list[cp.Constraint]":
        return self.slopes.constraints(H)

    def separate(self, centered: Array, weights: Array, level: float) -> Separation:
        answers = []
        for columns in _choices(centered):
            answers.append((self.slopes.separate(centered[:, columns], weights, level), columns))
            if answers[-1][0].value > level:
                break
        found, columns = max(answers, key=lambda answer: answer[0].value)
        return found.embedded(columns, centered.shape[1], is_lifted=self.is_lifted)

    def threshold(self, n: int, d: int) -> float:
        return self.slopes.threshold(n, d - 1)

    def threshold_on(self, n: int, d: int, clean: CleanRows | None) -> float:
        return self.slopes.threshold_on(n, d - 1, clean)

    def norm(self, d: int) -> Norm:
        return MeasuredEuclidean() if self.is_lifted else self.slopes.norm(d - 1)

    @property
    def is_lifted(self) -> bool:
        return self.slopes.is_lifted

    def _cut_oracle(self, centered: Array, level: float | None) -> Oracle:
        oracles = [self.slopes._cut_oracle(centered[:, one], level) for one in _choices(centered)]

        def oracle(weights: Array) -> tuple[float, Array]:
            values, scores = zip(*(one(weights) for one in oracles), strict=True)
            return max(values), np.vstack(scores)

        return oracle


def _choices(rows: Array) -> list[Indices]:
    slopes = np.arange(rows.shape[1] - 1)
    return [slopes, np.append(len(slopes), slopes[1:])]
