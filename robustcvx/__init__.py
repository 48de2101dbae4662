"""High-dimensional robust statistics: convex programs and spectral filters."""

from importlib import import_module
from typing import TYPE_CHECKING

from robustcvx import relaxations, sos
from robustcvx.core.certificate import Certificate
from robustcvx.core.errors import InputError, RobustcvxError, SolverError, TooLargeError
from robustcvx.core.estimate import Estimate, Round, Status
from robustcvx.core.linear import LinearEstimate
from robustcvx.core.robust_scale import robust_scale
from robustcvx.drivers import Search, Violation
from robustcvx.estimators.covariance import (
    CovarianceEstimate,
    OutlierModel,
    PrincipalAxes,
    outlier_model,
    robust_covariance,
    robust_pca,
)
from robustcvx.estimators.diagnostics import error_floor, stability
from robustcvx.estimators.halfspace import robust_halfspace
from robustcvx.estimators.lists import list_decode
from robustcvx.estimators.mean import outlier_scores, robust_mean
from robustcvx.estimators.minimize import (
    HingeLoss,
    LogisticLoss,
    robust_classification,
    robust_minimize,
)
from robustcvx.estimators.mixture import cluster_mixture
from robustcvx.estimators.moment_bounds import MomentCertificate, certify_moments
from robustcvx.estimators.regression import robust_regression
from robustcvx.estimators.sparse import sparse_mean, sparse_pca
from robustcvx.relaxations import Relaxation, check_relaxation
from robustcvx.solvers.packing import PackingSDP, PackingSolution
from robustcvx.solvers.reweighting import ReweightingSDP, ReweightingSolution

if TYPE_CHECKING:
    from robustcvx.estimators.adapters import (
        RobustClassifier,
        RobustClustering,
        RobustCovariance,
        RobustLocation,
        RobustOutlierDetector,
        RobustPCA,
        RobustRegressor,
    )
    from robustcvx.harness import WorstCase, load_results, worst_case
else:

    def __getattr__(name: str) -> object:
        """The scikit-learn classes and the harness, which are slow to import, on first use."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "estimators.adapters" if name.startswith("Robust") else "harness"
        return getattr(import_module(f"{__name__}.{home}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Certificate",
    "CovarianceEstimate",
    "Estimate",
    "HingeLoss",
    "InputError",
    "LinearEstimate",
    "LogisticLoss",
    "MomentCertificate",
    "OutlierModel",
    "PackingSDP",
    "PackingSolution",
    "PrincipalAxes",
    "Relaxation",
    "ReweightingSDP",
    "ReweightingSolution",
    "RobustClassifier",
    "RobustClustering",
    "RobustCovariance",
    "RobustLocation",
    "RobustOutlierDetector",
    "RobustPCA",
    "RobustRegressor",
    "RobustcvxError",
    "Round",
    "Search",
    "SolverError",
    "Status",
    "TooLargeError",
    "Violation",
    "WorstCase",
    "certify_moments",
    "check_relaxation",
    "cluster_mixture",
    "error_floor",
    "list_decode",
    "load_results",
    "outlier_model",
    "outlier_scores",
    "relaxations",
    "robust_classification",
    "robust_covariance",
    "robust_halfspace",
    "robust_mean",
    "robust_minimize",
    "robust_pca",
    "robust_regression",
    "robust_scale",
    "sos",
    "sparse_mean",
    "sparse_pca",
    "stability",
    "worst_case",
]
