"""List decoding: a short list of means, one of which is near that of a minority of inliers.

Beside the user's names, it exports the steps that clustering is built from.
"""

from robustcvx.estimators.lists.api import LIST_METHODS, list_decode
from robustcvx.estimators.lists.auto import round_groups
from robustcvx.estimators.lists.mode_search import Group, along_line, joined, modes, ward_steps
from robustcvx.estimators.lists.pair_tests import (
    checked_side,
    orthonormal_lift,
    sos_test,
    variance_test,
)
from robustcvx.estimators.lists.pairs import by_pairs
from robustcvx.estimators.lists.problem import ListProblem, MeanMethod, MeanStep, require_few
from robustcvx.estimators.lists.reduction import reduce_list, support_problem
from robustcvx.estimators.lists.result import CoverCertificate, ListEstimate
from robustcvx.estimators.lists.spheres import upper_half

__all__ = [
    "LIST_METHODS",
    "CoverCertificate",
    "Group",
    "ListEstimate",
    "ListProblem",
    "MeanMethod",
    "MeanStep",
    "along_line",
    "by_pairs",
    "checked_side",
    "joined",
    "list_decode",
    "modes",
    "orthonormal_lift",
    "reduce_list",
    "require_few",
    "round_groups",
    "sos_test",
    "support_problem",
    "upper_half",
    "variance_test",
    "ward_steps",
]
