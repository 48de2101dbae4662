"""An answer as plain data, fit for strict JSON."""

from typing import Any

import numpy as np

from robustcvx.analysis.request import CLASSIFIERS, Request
from robustcvx.analysis.weights import kept_rows, least_weight, on_file_rows
from robustcvx.core.estimate import Estimate
from robustcvx.datasets import Samples

EXTRAS = ("intercept", "location", "variances", "total_variance", "shares")
MEANS = ("mean", "sparse_mean")


def summarize(request: Request, samples: Samples, result: Estimate) -> dict[str, Any]:
    """The estimate, its task's extras, its evidence, and what became of the file's rows."""
    weights, certificate = result.weights, result.certificate
    assumption = getattr(certificate, "assumption", None)
    center = result.value if request.task in MEANS else getattr(result, "location", None)
    is_scores = request.task == "outlier_scores"
    return {
        "task": request.task,
        "value": _plain(on_file_rows(result.value, samples, np.nan) if is_scores else result.value),
        "columns": samples.columns,
        **_extras(request, samples, result),
        "status": str(result.status),
        "message": result.message,
        "error_bound": certificate and _plain(certificate.error_bound),
        "assumption": assumption and str(assumption),
        "rows": samples.X.shape[0],
        "kept": None if weights is None else int(kept_rows(weights).sum()),
        "least_weight": [] if weights is None else least_weight(weights, samples, center),
        "notes": samples.notes,
    }


def _extras(request: Request, samples: Samples, result: Any) -> dict[str, Any]:
    extras = {name: _plain(getattr(result, name)) for name in EXTRAS if hasattr(result, name)}
    if request.target is not None:
        extras["target"] = request.target
    if request.task in CLASSIFIERS:
        classes = np.unique(samples.y).tolist()
        extras["classes"] = [int(c) if type(c) is float and c.is_integer() else c for c in classes]
    if request.task == "mixture":
        extras["sizes"] = np.bincount(result.labels, minlength=len(result.value)).tolist()
        extras["labels"] = on_file_rows(result.labels.tolist(), samples, None).tolist()
    return extras


def _plain(numbers: Any) -> Any:
    """Lists of floats, with None for what JSON can't hold."""
    cells = np.asarray(numbers, dtype=float).astype(object)
    cells[~np.isfinite(numbers)] = None
    return cells.tolist()
