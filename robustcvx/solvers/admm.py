"""ADMM between an affine set and a convex set, with Anderson acceleration.

This is Douglas and Rachford's form of ADMM, which iterates on one state: a point of the affine set,
plus a multiplier that is orthogonal to the set and divided by the penalty.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from robustcvx.core.arrays import Array

_RELAXATION = 1.6


def admm(
    onto_affine: Callable[[Array], Array],
    onto_convex: Callable[[Array], Array],
    objective: Array,
    state: Array,
    memory: int,
) -> Iterator[tuple[Array, Array, Array]]:
    """Iterates for the maximum of ⟨objective, x⟩ over both sets.

    Each is the state and its two projections, which agree at an optimum. The caller divides
    `objective` by the penalty.
    """
    accelerate = _Anderson(memory, state.size)
    while True:
        affine = onto_affine(state)
        convex = onto_convex(2 * affine - state + objective)
        yield state, affine, convex
        state = accelerate(state, _RELAXATION * (convex - affine))


class _Anderson:
    """Extrapolates a fixed-point iteration from its last few steps."""

    def __init__(self, memory: int, size: int) -> None:
        self._results, self._steps = np.empty((2, memory, size))
        self._products = np.empty((memory, memory))
        self._count, self._length = 0, math.inf

    def __call__(self, state: Array, step: Array) -> Array:
        length, memory = float(np.linalg.norm(step)), len(self._steps)
        if length > 2 * self._length and self._count > 1:  # it overshot: take the plain step
            plain, self._count = self._results[(self._count - 1) % memory], 0
            return np.array(plain).reshape(state.shape)
        slot, used = self._count % memory, min(self._count + 1, memory)
        self._count, self._length = self._count + 1, length
        self._results[slot], self._steps[slot] = (state + step).ravel(), step.ravel()
        products = self._products[:used, :used]
        products[slot] = products[:, slot] = self._steps[:used] @ self._steps[slot]
        products = products + (1e-9 * np.trace(products) + 1e-300) * np.eye(used)
        mixture = np.linalg.solve(products / products.max(), np.ones(used))
        return np.asarray(mixture / mixture.sum() @ self._results[:used]).reshape(state.shape)
