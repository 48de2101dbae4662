"""Two more ways to measure a mean's error, for convex_or_filter.toml."""

import numpy as np

import robustcvx as rcx
from robustcvx.datasets import Dataset


def mahalanobis(estimate: rcx.Estimate, data: Dataset) -> float:
    """The largest error along any axis, in the inliers' deviations along it."""
    gap = estimate.value - data.mean
    return float(np.sqrt(gap @ np.linalg.solve(data.law.covariance(), gap)))


def largest_entry(estimate: rcx.Estimate, data: Dataset) -> float:
    """The largest error in any one column."""
    return float(np.abs(estimate.value - data.mean).max())
