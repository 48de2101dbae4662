"""High-dimensional robust statistics: convex programs and spectral filters."""

from robustcvx import relaxations
from robustcvx.core.certificate import Certificate
from robustcvx.core.errors import InputError, RobustcvxError, SolverError, TooLargeError
from robustcvx.core.estimate import Estimate, Round, Status
from robustcvx.estimators.mean import robust_mean
from robustcvx.relaxations import Relaxation
from robustcvx.solvers.reweighting import ReweightingSDP, ReweightingSolution

__all__ = [
    "Certificate",
    "Estimate",
    "InputError",
    "Relaxation",
    "ReweightingSDP",
    "ReweightingSolution",
    "RobustcvxError",
    "Round",
    "SolverError",
    "Status",
    "TooLargeError",
    "relaxations",
    "robust_mean",
]
