"""What the user's own law, attack or data file must supply for each task to be judged."""

from collections.abc import Callable

import numpy as np

from robustcvx.core.errors import InputError
from robustcvx.datasets import Dataset, Inliers, Recipe

LABELLED_TASKS = ("halfspace", "classification")
TASKS_WITHOUT_FILES = ("sparse_pca",)  # real data has no true spike
# The key that a data file's block needs for a task to have a truth. Other tasks need none.
FILE_KEYS = {"pca": "k", "mixture": "classes"} | dict.fromkeys(
    ["regression", *LABELLED_TASKS], "response"
)
# By task, whether a law has the truth that it needs, and what to return if not.
NEEDS: dict[str, tuple[Callable[[Inliers], bool], str]] = {
    "covariance": (lambda law: not law.is_empirical, "(rows, true mean, true covariance)"),
    "pca": (lambda law: law.axes is not None, "an Inliers with axes"),
    "sparse_pca": (lambda law: law.spike is not None, "an Inliers with a spike"),
    "mixture": (
        lambda law: law.centers is not None and law.labels is not None,
        "an Inliers with centers and labels",
    ),
    "regression": (
        lambda law: law.model is not None or law.test is not None,
        "(rows, y, true coefficients) or (rows, y, (test rows, test y))",
    ),
} | dict.fromkeys(
    LABELLED_TASKS,
    (
        lambda law: law.test is not None or (law.is_gaussian and law.model is not None),
        "(rows, y, (test rows, test y))",
    ),
)


def require_truth(task: str, recipe: Recipe, data: Dataset) -> None:
    """Raise unless an estimate for this task can be judged on data drawn from this recipe."""
    if "law" in recipe.own and task in NEEDS:
        has_truth, form = NEEDS[task]
        if not has_truth(data.law):
            raise InputError(f"For the task {task}, the law {recipe.inliers} must return {form}.")
    if recipe.own and task in LABELLED_TASKS and data.y is not None:
        for label in np.setdiff1d(data.y, [-1, 1]):
            raise InputError(
                f"Labels must be -1 or +1, but the law {recipe.inliers} and the attack "
                f"{recipe.attack} gave {label:g}."
            )
