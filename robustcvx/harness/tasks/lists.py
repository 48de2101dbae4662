"""The list decoding and mixture tasks."""

from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Estimate
from robustcvx.core.geometry import assigned
from robustcvx.core.scaling import distances_from
from robustcvx.datasets import INLIER_LAWS, Dataset
from robustcvx.estimators.engine.problem import Assume
from robustcvx.estimators.lists import LIST_METHODS, list_decode
from robustcvx.estimators.mixture import MIXTURE_METHODS, cluster_mixture
from robustcvx.harness.tasks.base import Task, with_outlier_weight
from robustcvx.harness.tasks.mean import inliers_mean


def measure_list(estimate: Estimate, data: Dataset) -> dict[str, float]:
    """The nearest candidate's error, and the list's length."""
    error = distances_from(estimate.value, data.mean).min()
    return {"error": float(error), "candidates": len(estimate.value)}


def measure_mixture(estimate: Estimate, data: Dataset) -> dict[str, float]:
    """With clusters best matched: the share of inliers in a wrong one, and the worst centre.

    An answer with no labels gives each row to its nearest centre.
    """
    from scipy.optimize import linear_sum_assignment

    centers, truth = _centers(data), np.asarray(data.law.labels)
    labels = getattr(estimate, "labels", None)
    labels = assigned(data.X, estimate.value)[0] if labels is None else labels
    counts = np.zeros((len(centers), len(centers)))
    np.add.at(counts, (truth, labels[data.is_inlier]), 1)
    true, found = linear_sum_assignment(counts, maximize=True)
    metrics = with_outlier_weight(1 - counts[true, found].sum() / len(truth), estimate, data)
    misses = np.hypot.reduce(estimate.value[found] - centers[true], axis=1, initial=0.0)
    return metrics | {"center_error": float(misses.max())}


def _decode(
    X: Array, eps: float, *, sigma: float | None = None, assume: Assume = "subgaussian", **rest: Any
) -> Estimate:
    return list_decode(X, 1 - eps, sigma=sigma, assume=assume, **rest)


def _cluster(
    X: Array,
    eps: float,
    *,
    n_clusters: int,
    sigma: float | None = None,
    assume: Assume = "subgaussian",
    **rest: Any,
) -> Estimate:
    return cluster_mixture(X, n_clusters, eps, sigma=sigma, assume=assume, **rest)


def _centers(data: Dataset) -> Array:
    return np.asarray(data.law.centers)


def _components_means(data: Dataset) -> Array:
    """A component that has no rows gets the mean of all."""
    rows, labels = data.X[data.is_inlier], data.law.labels
    groups = [rows[labels == j] for j in range(len(_centers(data)))]
    return np.array([(group if len(group) else rows).mean(axis=0) for group in groups])


LIST_DECODE = Task(
    estimate=_decode,
    methods=LIST_METHODS,
    laws=INLIER_LAWS,
    oracle=lambda data: inliers_mean(data)[None],
    truth=lambda data: data.mean,
    measure=measure_list,
    error_name="Error of the nearest candidate",
    is_list=True,
)
MIXTURE = Task(
    estimate=_cluster,
    methods=MIXTURE_METHODS,
    laws={
        name: INLIER_LAWS[name]
        for name in ("mixture", "pancakes", "hermite_pancakes", "concentric")
    },
    oracle=_components_means,
    truth=_centers,
    measure=measure_mixture,
    error_name="Share of inliers in a wrong cluster",
)
