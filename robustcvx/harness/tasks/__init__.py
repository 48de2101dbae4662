"""The estimation problems that a config can name, one file a family."""

from robustcvx.harness.tasks.base import ORACLE, Task
from robustcvx.harness.tasks.covariance import COVARIANCE, PCA
from robustcvx.harness.tasks.lists import LIST_DECODE, MIXTURE
from robustcvx.harness.tasks.mean import MEAN
from robustcvx.harness.tasks.scores import OUTLIER_SCORES
from robustcvx.harness.tasks.sparse import SPARSE_MEAN, SPARSE_PCA
from robustcvx.harness.tasks.supervised import CLASSIFICATION, HALFSPACE, REGRESSION

__all__ = ["ORACLE", "TASKS", "Task"]

TASKS: dict[str, Task] = {
    "mean": MEAN,
    "outlier_scores": OUTLIER_SCORES,
    "sparse_mean": SPARSE_MEAN,
    "sparse_pca": SPARSE_PCA,
    "covariance": COVARIANCE,
    "pca": PCA,
    "list_decode": LIST_DECODE,
    "mixture": MIXTURE,
    "regression": REGRESSION,
    "halfspace": HALFSPACE,
    "classification": CLASSIFICATION,
}
