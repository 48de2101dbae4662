"""The covariance and PCA tasks."""

from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Estimate
from robustcvx.core.psd import inverse_factor
from robustcvx.datasets import INLIER_LAWS, Dataset
from robustcvx.datasets.laws.axes import procrustes_rotation
from robustcvx.datasets.laws.own_file import FileInliers
from robustcvx.estimators.covariance import (
    COVARIANCE_METHODS,
    PCA_METHODS,
    robust_covariance,
    robust_pca,
)
from robustcvx.harness.tasks.base import Task, with_outlier_weight

_NULL = 1e-14  # of the top eigenvalue of the correlations


def relative_errors(found: Array, truth: Array) -> tuple[float, float]:
    """The Frobenius and spectral norms of Σ^(-1/2) Σ̂ Σ^(-1/2) - I, on the range of Σ."""
    units = np.sqrt(np.where(truth.diagonal() > 0, truth.diagonal(), 1))
    basis = inverse_factor(truth / units / units[:, None], _NULL) / units[:, None]
    gaps = np.linalg.svd(basis.T @ (found - truth) @ basis, compute_uv=False)
    return float(np.hypot.reduce(gaps, initial=0.0)), float(gaps.max(initial=0.0))


def largest_angle(found: Array, truth: Array) -> float:
    """Between the spans of two sets of rows, in degrees. `truth`'s are orthonormal."""
    _, lengths, basis = np.linalg.svd(found, full_matrices=False)
    cosines = np.linalg.svd(basis * (lengths > 0)[:, None] @ truth.T, compute_uv=False)
    return float(np.degrees(np.arccos(min(cosines[-1], 1))))


def _inliers_covariance(data: Dataset) -> Array:
    return robust_covariance(data.X[data.is_inlier], 0, method="sample_covariance").value


def _measure_covariance(estimate: Estimate, data: Dataset) -> dict[str, float]:
    law, found, truth = data.law, estimate.value, data.law.covariance()
    frobenius, spectral = relative_errors(found, truth)
    metrics = with_outlier_weight(frobenius, estimate, data) | {
        "spectral_error": spectral,
        "from_inliers": relative_errors(found, _inliers_covariance(data))[0],
    }
    if isinstance(law, FileInliers):
        deviations = np.sqrt(found.diagonal().clip(min=0))
        metrics |= law.column_errors(deviations - law.deviations)
        metrics["worst_entry"] = float(law.in_deviations(found - truth).max(initial=0.0))
    return metrics


def _axes(data: Dataset) -> Array:
    return np.asarray(data.law.axes)


def _inliers_axes(data: Dataset) -> Array:
    return robust_pca(data.X[data.is_inlier], 0, len(_axes(data)), method="sample_pca").value


def _measure_axes(estimate: Estimate, data: Dataset) -> dict[str, float]:
    return with_outlier_weight(largest_angle(estimate.value, _axes(data)), estimate, data)


def _map(estimate: Estimate, data: Dataset) -> dict[str, Any] | None:
    """The inliers in the estimate's plane, turned within it to lie nearest the clean map."""
    atlas, labels = data.law.atlas, data.law.labels
    if atlas is None or labels is None:
        return None
    rows = (data.X[data.is_inlier] - data.mean) / data.law.scale
    _, lengths, basis = np.linalg.svd(estimate.value, full_matrices=False)
    points = rows @ basis.T * (lengths > 0)
    turned = points @ procrustes_rotation(points, rows @ atlas.compass.T)
    return {"points": turned.round(3).tolist(), "countries": [atlas.countries[i] for i in labels]}


COVARIANCE = Task(
    estimate=robust_covariance,
    methods=COVARIANCE_METHODS,
    laws=INLIER_LAWS,
    oracle=_inliers_covariance,
    truth=lambda data: data.law.covariance(),
    measure=_measure_covariance,
    error_name="Relative Frobenius error",
)
PCA = Task(
    estimate=robust_pca,
    methods=PCA_METHODS,
    laws={name: INLIER_LAWS[name] for name in ("wide_axes", "europe")},
    oracle=_inliers_axes,
    truth=_axes,
    measure=_measure_axes,
    error_name="Largest angle, degrees",
    picture=_map,
)
