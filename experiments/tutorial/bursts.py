"""The tutorial's idea: if faults hit neighbouring columns, test only neighbouring columns."""

import cvxpy as cp
import numpy as np

import robustcvx as rcx
from robustcvx.datasets import Dataset, Target


@rcx.Relaxation
def banded(H: cp.Variable, *, width: int = 1) -> list[cp.Constraint]:
    """Witnesses that couple only columns at most `width` apart."""
    beyond_band = np.tri(*H.shape, -width - 1)
    return [H >> 0, cp.trace(H) <= 1, cp.multiply(beyond_band, H) == 0]


def burst(target: Target, *, distance: float, length: int = 2) -> np.ndarray:
    """Rows like the inliers, moved `distance` along `length` neighbouring columns."""
    start = target.rng.integers(target.d - length + 1)
    offsets = target.noise()
    offsets[:, start : start + length] += distance / np.sqrt(length)
    return target.place(offsets)


def worst_column(estimate: rcx.Estimate, data: Dataset) -> float:
    """The largest error in any one column."""
    return float(np.abs(estimate.value - data.mean).max())
