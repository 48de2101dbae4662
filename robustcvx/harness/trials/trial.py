"""One method on one data set."""

import random
import statistics
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, partial
from typing import Any

import numpy as np

from robustcvx.core.errors import RobustcvxError, TooLargeError
from robustcvx.core.estimate import Round
from robustcvx.datasets import Dataset, Recipe
from robustcvx.datasets.attacks.searched import SEARCH
from robustcvx.harness.attack_search.search import find_worst
from robustcvx.harness.config.grid import digest, merged
from robustcvx.harness.storage.environment import processor, versions
from robustcvx.harness.storage.records import Outcome, Record
from robustcvx.harness.tasks import TASKS
from robustcvx.harness.tasks.base import data_for_method
from robustcvx.harness.trials.meters import metered
from robustcvx.harness.trials.methods import Method
from robustcvx.harness.trials.metrics import Metric
from robustcvx.harness.user_code.functions import UserFunction, describe_failure, user_code_of

LONGEST_REASON = 800  # characters

# What this process keeps from one trial to the next.
_last_drawn: dict[str, Dataset] = {}
_warmed_up: set[str] = set()


class Stage(StrEnum):
    """What a trial is doing. The timeout is for the method alone."""

    DRAWING = "drawing the data"
    ESTIMATING = "running the method"
    CALIBRATING = "calibrating the threshold"
    MEASURING = "measuring the answer"


@dataclass(frozen=True)
class Trial:
    """All that a worker needs to run one method on one data set."""

    task: str
    recipe: Recipe
    method: Method
    seed: int
    number: int
    metrics: tuple[Metric, ...] = ()
    threads: int = 1
    warm_up: bool = False

    @property
    def user_code(self) -> list[UserFunction]:
        """All that it needs from the user's files."""
        of_metrics = [metric.own for metric in self.metrics]
        return self.method.user_code + user_code_of(self.recipe) + of_metrics

    @cached_property
    def data_seed(self) -> int:
        """The same for every method, so that comparisons are paired."""
        return _as_seed(self.seed, self.number, self.recipe.settings)

    @cached_property
    def key(self) -> str:
        """Names the trial by all that decides its result, never by its place in the config."""
        method = (self.method.name, self.method.settings)
        sources = [own.depends_on.digest for own in self.user_code]
        columns = [metric.column for metric in self.metrics]
        timing = (self.threads, self.warm_up)
        return digest(self.task, self.data_seed, method, sources, columns, timing, versions())

    def run(self, announce: Callable[[Stage], None] = lambda stage: None) -> Outcome:
        """Draw the data, time the method and measure its answer. Failure is an outcome too."""
        stages = [Stage.DRAWING]

        def begin(stage: Stage) -> None:
            stages.append(stage)
            announce(stage)

        try:
            return self._measure(begin)
        except TooLargeError as error:
            return Outcome(status="skipped", reason=_storable(str(error)))
        except (Exception, SystemExit) as error:
            return Outcome(status="failed", reason=self._reason(error, stages[-1]))

    def record(self, outcome: Outcome, timeout: float | None = None) -> Record:
        """The outcome with the settings that led to it."""
        return Record(
            key=self.key,
            method=self.method.name,
            options=self.method.settings,
            data=data_settings(self.recipe),
            trial=self.number,
            data_seed=self.data_seed,
            timeout=timeout,
            outcome=outcome,
        )

    def _reason(self, error: BaseException, stage: Stage) -> str:
        """A failed draw leaves a row for every method, so the reason says that it was the draw."""
        is_ours = isinstance(error, RobustcvxError)
        text = str(error) if is_ours else describe_failure(error, self.user_code)
        if isinstance(error, MemoryError):
            text = f"It ran out of memory. {text}"
        if stage == Stage.DRAWING:
            text = f"While {stage.value}: {text}"
        notes = getattr(error, "__notes__", [])[-1:]
        return " ".join(map(_storable, [text, *notes]))

    def _measure(self, announce: Callable[[Stage], None]) -> Outcome:
        for own in self.user_code:
            own.import_all()
        if self.recipe.attack == SEARCH:
            return self._search(announce)
        return self._outcome(self._data(), self.data_seed, announce)

    def _search(self, announce: Callable[[Stage], None]) -> Outcome:
        """Each call of the method announces itself, so the timeout is for one call."""

        def draw(recipe: Recipe, seed: int) -> Dataset:
            announce(Stage.DRAWING)
            self._seed_globally(seed)
            return recipe.draw(seed)

        run, rng = partial(self._outcome, announce=announce), np.random.default_rng(self.data_seed)
        worst, replays = find_worst(self.recipe, run, lambda outcome: outcome.metrics, draw, rng)
        return _averaged(replays).model_copy(update={"found_attack": str(worst)})

    def _outcome(self, data: Dataset, seed: int, announce: Callable[[Stage], None]) -> Outcome:
        task = TASKS[self.task]
        self._warm_up(data, announce)
        answer, costs = self._call(data, seed, announce)
        estimate = task.as_estimate(answer, data)
        metrics = task.measure(estimate, data)
        for metric in self.metrics:
            metrics |= metric.measure(estimate, data)
        return Outcome(
            status="ok",
            **costs,
            processor=processor(),
            shape=(len(data.is_inlier), len(data.mean)),
            told_eps=self.method.eps_for(data),
            metrics=metrics,
            estimate_status=str(estimate.status),
            error_bound=estimate.certificate.error_bound if estimate.certificate else None,
            rounds=len(estimate.history) or None,
            history=[_plotted(one) for one in estimate.history if self.number == 0],
            threshold=estimate.certificate.threshold if estimate.certificate else None,
            picture=task.picture(estimate, data) if task.picture and self.number == 0 else None,
        )

    def _data(self) -> Dataset:
        """Neighbouring trials differ in their method, so the last data set is kept."""
        name = digest(self.data_seed, repr(self.recipe))
        if name not in _last_drawn:
            _last_drawn.clear()
            self._seed_globally(self.data_seed)
            _last_drawn[name] = self.recipe.draw(self.data_seed)
        return deepcopy(_last_drawn[name]) if self.metrics else _last_drawn[name]

    def _warm_up(self, data: Dataset, announce: Callable[[Stage], None]) -> None:
        """Pay for imports and first calls once a process. The user's estimator runs if asked to."""
        settings = self.method.settings  # a name, such as a relaxation's, picks other code to run
        choices = {key: value if isinstance(value, str) else 0 for key, value in settings.items()}
        name = digest(self.task, self.method.name, choices, self.warm_up)
        if name in _warmed_up:
            return
        with suppress(RobustcvxError):  # the real call reports it
            self.method.try_options(TASKS[self.task])
        if self.warm_up:
            self._call(data, self.data_seed, announce)
        _warmed_up.add(name)

    def _call(
        self, data: Dataset, data_seed: int, announce: Callable[[Stage], None]
    ) -> tuple[object, Any]:
        copy = data_for_method(data)
        seed = _as_seed(data_seed, "method")
        rng = np.random.default_rng(seed)
        self._seed_globally(seed)
        announce(Stage.ESTIMATING)

        def on_calibration(is_running: bool) -> None:
            announce(Stage.CALIBRATING if is_running else Stage.ESTIMATING)

        with metered(on_calibration) as costs:
            answer = self.method.run(TASKS[self.task], copy, rng)
        announce(Stage.MEASURING)
        return answer, costs

    def _seed_globally(self, seed: int) -> None:
        """Users' code may draw from either global generator, or from one in its own file."""
        np.random.seed(seed % 2**32)  # noqa: NPY002
        random.seed(seed)
        for own in self.user_code:
            own.reseed(seed)


def data_settings(recipe: Recipe) -> dict[str, Any]:
    """A recipe as one flat table."""
    data = {"inliers": recipe.inliers, **recipe.inlier_options, "eps": recipe.eps}
    data |= {"contamination": recipe.contamination, "attack": recipe.attack}
    return merged(data, "attack", recipe.attack_options)


def _plotted(one: Round) -> tuple[float, float]:
    return (one.value if one.loss is None else one.loss), one.removed


def _averaged(replays: list[Outcome]) -> Outcome:
    """Mean metrics and times, the commonest status, and the first replay's other details."""

    def means(tables: list[dict[str, Any]]) -> dict[str, float]:
        keys = dict.fromkeys(key for table in tables for key in table)
        return {key: statistics.fmean(t[key] for t in tables if key in t) for key in keys}

    times = {"seconds", "calibration_seconds", "compile_seconds", "solve_seconds"}
    status = statistics.mode(one.estimate_status for one in replays)
    first = next(one for one in replays if one.estimate_status == status)
    update = means([one.model_dump(include=times, exclude_none=True) for one in replays])
    return first.model_copy(update={**update, "metrics": means([one.metrics for one in replays])})


def _storable(reason: str) -> str:
    """Short, and with the surrogates of a file name that isn't UTF-8 written as escapes."""
    half = LONGEST_REASON // 2
    short = reason if len(reason) <= LONGEST_REASON else f"{reason[:half]} ... {reason[-half:]}"
    return short.encode(errors="backslashreplace").decode()


def _as_seed(*parts: Any) -> int:
    return int(digest(*parts)[:12], 16)  # 48 bits survive spreadsheets and JSON readers
