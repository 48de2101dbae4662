"""One method on one data set."""

import time
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from robustcvx.core.errors import RobustcvxError, TooLargeError
from robustcvx.datasets import Recipe
from robustcvx.harness.grid import digest, merged
from robustcvx.harness.methods import Method
from robustcvx.harness.metrics import Metric
from robustcvx.harness.records import Outcome, Record
from robustcvx.harness.tasks import TASKS
from robustcvx.harness.user_code import UserFunction, describe_failure, user_code_of

PACKAGES = ("robustcvx", "numpy", "scipy", "cvxpy", "scs", "clarabel", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    """The versions of the packages that results depend on."""
    return {package: version(package) for package in PACKAGES}


@dataclass(frozen=True)
class Trial:
    """All that a worker needs. It draws its own data, so no method can spoil another's."""

    task: str
    recipe: Recipe
    method: Method
    seed: int
    number: int
    metrics: tuple[Metric, ...] = ()

    @property
    def user_code(self) -> list[UserFunction]:
        """All that it needs from the user's files."""
        of_metrics = [metric.own for metric in self.metrics]
        return self.method.user_code + user_code_of(self.recipe) + of_metrics

    @property
    def data_seed(self) -> int:
        """The same for every method, so that comparisons are paired."""
        return _as_seed(self.seed, self.number, self.recipe.settings)

    @property
    def key(self) -> str:
        """Names the trial by all that decides its result, never by its place in the config."""
        method = (self.method.name, self.method.settings)
        sources = [own.source_hash for own in self.user_code]
        columns = [metric.column for metric in self.metrics]
        return digest(self.task, self.data_seed, method, sources, columns, versions())

    def run(self) -> Outcome:
        """Draw the data, time the method and measure its answer. Failure is an outcome too."""
        try:
            return self._measure()
        except TooLargeError as error:
            return Outcome(status="skipped", reason=str(error))
        except RobustcvxError as error:
            return Outcome(status="failed", reason=str(error))
        except (Exception, SystemExit) as error:
            return Outcome(status="failed", reason=describe_failure(error, self.user_code))

    def record(self, outcome: Outcome) -> Record:
        """The outcome with the settings that led to it."""
        return Record(
            key=self.key,
            method=self.method.name,
            options=self.method.settings,
            data=data_settings(self.recipe),
            trial=self.number,
            data_seed=self.data_seed,
            outcome=outcome,
        )

    def _measure(self) -> Outcome:
        task = TASKS[self.task]
        np.random.seed(self.data_seed % 2**32)  # noqa: NPY002  (users' code may draw from it)
        data = self.recipe.draw(self.data_seed)
        method_seed = _as_seed(self.data_seed, "method")
        rng = np.random.default_rng(method_seed)
        np.random.seed(method_seed % 2**32)  # noqa: NPY002
        start = time.perf_counter()
        answer = self.method.run(task, data, rng)
        seconds = time.perf_counter() - start
        estimate = task.as_estimate(answer, data)
        metrics = task.measure(estimate, data)
        for metric in self.metrics:
            metrics |= metric.measure(estimate, data)
        return Outcome(
            status="ok",
            seconds=seconds,
            shape=(len(data.is_inlier), len(data.mean)),
            told_eps=self.method.eps_for(data),
            metrics=metrics,
            estimate_status=str(estimate.status),
            error_bound=estimate.certificate.error_bound if estimate.certificate else None,
            rounds=len(estimate.history) or None,
            history=[(one.value, one.removed) for one in estimate.history if self.number == 0],
            threshold=estimate.certificate.threshold if estimate.certificate else None,
            picture=task.picture(estimate, data) if task.picture and self.number == 0 else None,
        )


def data_settings(recipe: Recipe) -> dict[str, Any]:
    """A recipe as one flat table."""
    data = {"inliers": recipe.inliers, **recipe.inlier_options, "eps": recipe.eps}
    data |= {"contamination": recipe.contamination, "attack": recipe.attack}
    return merged(data, "attack", recipe.attack_options)


def _as_seed(*parts: Any) -> int:
    return int(digest(*parts)[:12], 16)  # 48 bits survive spreadsheets and JSON readers
