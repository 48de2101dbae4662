"""High-dimensional robust statistics: convex programs and spectral filters."""

from robustcvx.core.certificate import Certificate
from robustcvx.core.errors import InputError, RobustcvxError, SolverError, TooLargeError
from robustcvx.core.estimate import Estimate, Round, Status
from robustcvx.estimators.mean import robust_mean

__all__ = [
    "Certificate",
    "Estimate",
    "InputError",
    "RobustcvxError",
    "Round",
    "SolverError",
    "Status",
    "TooLargeError",
    "robust_mean",
]
