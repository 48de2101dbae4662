"""List decoding: a short list of means, one of which is near that of a minority of inliers."""

from robustcvx.estimators.lists.api import LIST_METHODS, list_decode
from robustcvx.estimators.lists.reduction import reduce_list, support_problem
from robustcvx.estimators.lists.result import CoverCertificate, ListEstimate

__all__ = [
    "LIST_METHODS",
    "CoverCertificate",
    "ListEstimate",
    "list_decode",
    "reduce_list",
    "support_problem",
]
