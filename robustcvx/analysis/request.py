"""A task and its options, checked before any data is read."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.datasets import Dialect, Samples, read_samples
from robustcvx.datasets.located import located
from robustcvx.estimators.covariance import robust_covariance, robust_pca
from robustcvx.estimators.halfspace import robust_halfspace
from robustcvx.estimators.lists import list_decode
from robustcvx.estimators.mean import outlier_scores, robust_mean
from robustcvx.estimators.minimize import robust_classification
from robustcvx.estimators.mixture import cluster_mixture
from robustcvx.estimators.regression import robust_regression
from robustcvx.estimators.sparse import sparse_mean, sparse_pca

Guard: TypeAlias = Callable[[], AbstractContextManager[None]]


class Scores(Estimate):
    """One outlier score a row."""

    @property
    def message(self) -> str:
        return "Not certified: the scores only rank the rows. Higher is more suspect."


def _scores(X: Any, *, alpha: float | None = None) -> Scores:
    return Scores(outlier_scores(X, alpha=alpha))


ESTIMATORS: dict[str, Callable[..., Estimate]] = {
    "mean": robust_mean,
    "outlier_scores": _scores,
    "sparse_mean": sparse_mean,
    "sparse_pca": sparse_pca,
    "covariance": robust_covariance,
    "pca": robust_pca,
    "list_decode": list_decode,
    "mixture": cluster_mixture,
    "regression": robust_regression,
    "halfspace": robust_halfspace,
    "classification": robust_classification,
}
CLASSIFIERS = ("halfspace", "classification")
FLAGS = {
    **{name: f"--{name}" for name in ("eps", "sigma", "assume", "method", "k", "alpha", "ridge")},
    "loss": "--loss",
    "n_components": "--components",
    "n_clusters": "--clusters",
    "y": "--target",
    "rng": "--seed",
}
MEANINGS = {
    "eps": "the largest share of rows that may be corrupted",
    "k": "the largest number of non-zero entries",
    "alpha": "the least share of rows that are inliers",
    "n_components": "the number of axes",
    "n_clusters": "the number of clusters",
    "y": "the column or array to predict",
}


@dataclass(frozen=True)
class Request:
    """A task, the name of its target if it has one, and the keywords for its function.

    Attributes:
        guard: Entered for the call, to turn an exception in the user's files into a message.
    """

    task: str
    target: str | None
    keywords: dict[str, Any]
    guard: Guard = nullcontext

    @classmethod
    def of(cls, task: str, flags: Mapping[str, Any], options: Sequence[str]) -> "Request":
        """From each of `FLAGS` (None if not given), and the method's options as KEY=VALUE."""
        require_known("task", [task], ESTIMATORS)
        given = {name: value for name, value in flags.items() if value is not None}
        _refuse_inapplicable(task, given)
        _refuse_missing(task, given)
        target = given.pop("y", None)
        keywords = given | dict(_parsed(option, task) for option in options)
        return cls(task, target, *_with_own_code(keywords))

    def read(self, path: Path, dialect: Dialect) -> Samples:
        return read_samples(path, dialect, target=self.target, labels=self.task in CLASSIFIERS)

    def answer(self, samples: Samples) -> Estimate:
        inputs = [samples.X] if self.target is None else [samples.X, samples.y]
        try:
            with self.guard():
                return ESTIMATORS[self.task](*inputs, **self.keywords)
        except InputError as error:
            raise type(error)(_in_flags(str(error))) from None


def _parameters(task: str) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(ESTIMATORS[task]).parameters


def _refuse_inapplicable(task: str, given: Mapping[str, Any]) -> None:
    for name in given:
        if name not in _parameters(task):
            takers = ", ".join(other for other in ESTIMATORS if name in _parameters(other))
            raise InputError(f"{FLAGS[name]} doesn't apply to --task {task}. It is for: {takers}.")


def _refuse_missing(task: str, given: Mapping[str, Any]) -> None:
    needed = [name for name, found in _parameters(task).items() if found.default is found.empty]
    if task == "mean" and given.get("method") != "adaptive_filter":
        needed.append("eps")
    missing = [f"{FLAGS[n]} ({MEANINGS[n]})" for n in needed if n in MEANINGS and n not in given]
    if missing:
        raise InputError(f"--task {task} needs {' and '.join(missing)}.")


def _parsed(option: str, task: str) -> tuple[str, Any]:
    """Values are written as for `run --set`."""
    from robustcvx.harness.config.changes import parse_change

    name, _, text = (part.strip() for part in option.partition("="))
    with located(f"--option {option}"):
        if not (name and text):
            raise InputError("Write it as KEY=VALUE, such as max_rounds=50.")
        if name in FLAGS:
            raise InputError(f"Give it as {FLAGS[name]}.")
        parameters = _parameters(task)
        is_open = any(found.kind == found.VAR_KEYWORD for found in parameters.values())
        if name == "X" or not (is_open or name in parameters):
            raise InputError(f"--task {task} has no such option.")
        if text.lower() in ("true", "false"):  # or else False would be text, which is true
            return name, text.lower() == "true"
        return parse_change(option)


def _with_own_code(keywords: dict[str, Any]) -> tuple[dict[str, Any], Guard]:
    """A relaxation or a function is named as in a config, with files in the working folder."""
    if "relaxation" not in keywords and not any(".py" in str(one) for one in keywords.values()):
        return keywords, nullcontext  # the harness is slow to import
    from robustcvx.datasets.options import name_and_options
    from robustcvx.harness.trials.methods import named_functions
    from robustcvx.harness.trials.witness_sets import WitnessSet
    from robustcvx.harness.user_code.functions import UserFunction, blamed_on, is_reference

    found: dict[str, Any] = named_functions(keywords, Path.cwd())
    if is_reference(keywords.get("method")):
        found["method"] = UserFunction.find(keywords["method"], Path.cwd())
    own = list(found.values())
    if "relaxation" in keywords:
        name, values = name_and_options("relaxation", keywords["relaxation"])
        witnesses = WitnessSet.find(str(name), Path.cwd()).bound(values)
        own += [witnesses.own] if witnesses.own else []
        with blamed_on(own):
            found["relaxation"] = witnesses.build()
    return keywords | found, partial(blamed_on, own)


def _in_flags(message: str) -> str:
    """A function's message, with the names that differ on the command line replaced."""
    message = re.sub(
        r"(?<!\.)\b(n_components|n_clusters|rng)\b|^y\b", lambda at: FLAGS[at[0]], message
    )
    return re.sub(r"\bmethod='(\w+)'", r"--method \1", message)
