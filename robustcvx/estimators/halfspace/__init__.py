"""Learning a halfspace from rows and labels of which a share may be anything."""

from robustcvx.estimators.halfspace.api import HALFSPACE_METHODS, robust_halfspace
from robustcvx.estimators.halfspace.labels import discounted, flip_rate, label_weights
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.result import DisagreementCertificate, HalfspaceEstimate

__all__ = [
    "HALFSPACE_METHODS",
    "DisagreementCertificate",
    "HalfspaceEstimate",
    "HalfspaceProblem",
    "discounted",
    "flip_rate",
    "label_weights",
    "robust_halfspace",
]
