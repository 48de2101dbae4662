"""From a config to its checked trials. Every mistake is found here, before anything runs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.datasets import Dataset, Recipe
from robustcvx.datasets.attacks.searched import SEARCH
from robustcvx.datasets.located import located
from robustcvx.harness.config.bundled import find_config
from robustcvx.harness.config.grid import grid_size, require_few_enough
from robustcvx.harness.config.schema import Config, read_config
from robustcvx.harness.garbage import without_collection
from robustcvx.harness.reports.checks import check_report
from robustcvx.harness.reports.columns import FIXED_COLUMNS
from robustcvx.harness.storage.environment import versions
from robustcvx.harness.storage.records import Manifest, Slot
from robustcvx.harness.tasks import TASKS, Task
from robustcvx.harness.trials.data_points import (
    DataPoint,
    DataReader,
    block_place,
    few_rows,
    grid_of,
)
from robustcvx.harness.trials.entries import Call, Entry, calls_of, read_entries
from robustcvx.harness.trials.memory import LARGEST_MACHINE, machine_memory
from robustcvx.harness.trials.metrics import Metric, read_metrics
from robustcvx.harness.trials.trial import Trial, data_settings
from robustcvx.harness.user_code.functions import blamed_on, user_code_of


@dataclass(frozen=True)
class Experiment:
    """A config, its distinct trials, and the manifest that says where each is reported.

    Attributes:
        name: Of its result folder, by default: the config's, and then the size's.
        shapes: The (n, d) of each data setting.
        notes: What was left out of the user's data files.
    """

    config: Config
    trials: list[Trial]
    manifest: Manifest
    name: str
    shapes: list[tuple[int, int]]
    notes: list[str]


@without_collection()
def load_experiment(
    path: str | Path,
    changes: Iterable[str] = (),
    *,
    size: str | None = None,
    runs_here: bool = True,
) -> Experiment:
    """Read and check a config.

    Args:
        path: A TOML file, or the name of a bundled config.
        changes: Strings such as "trials=2" or "data.n=500".
        size: One of the config's named sizes, such as "quick". It is applied before `changes`.
        runs_here: Whether data sets must fit in this machine's memory.

    Raises:
        InputError: It has a mistake. The message names the key, and the nearest valid one.
    """
    path = find_config(path)
    with located(str(path)):
        config = read_config(path, changes, size)
        task, folder = TASKS[config.task], path.parent
        blocks = {block_place(i, config.data): grid_of(one) for i, one in enumerate(config.data)}
        methods = {f"methods.{i}": table for i, table in enumerate(config.methods)}
        draws = config.trials * _total_size(blocks)
        require_few_enough(draws * _total_size(methods))  # shared options may add more
        entries = read_entries(task, config.methods, config.all_methods, folder)
        require_few_enough(draws * len(entries))
        memory = machine_memory() if runs_here else LARGEST_MACHINE
        points = DataReader(config.task, folder, memory).read(config.data)
        calls = calls_of(task, entries, points)
        with located("metrics"):
            metrics = tuple(read_metrics(config.metrics, folder))
            columns = _metric_columns(task, points, metrics)
        require_known("figure", [config.figure], columns)
        searches = [one.recipe.attack_options for one in points if one.recipe.attack == SEARCH]
        require_known("metric to search", {one.get("metric", "error") for one in searches}, columns)
    trials, slots = _trials(config, points, entries, calls, metrics)
    manifest = Manifest(config=config.model_dump(), versions=versions(), slots=slots)
    with located(str(path)):
        check_report(manifest, trials, columns, _is_reshaped(config, path))
    name = f"{path.stem}-{size}" if size else path.stem
    notes = list(dict.fromkeys(note for point in points for note in point.recipe.notes))
    return Experiment(config, trials, manifest, name, [point.shape for point in points], notes)


def _is_reshaped(config: Config, path: Path) -> bool:
    """Whether a size or a change has altered the grid that the file has."""
    grid = {"data", "methods", "all_methods"}
    try:
        return config.model_dump(include=grid) != read_config(path).model_dump(include=grid)
    except InputError:
        return False  # it is whole only with its changes


def _total_size(grids: dict[str, dict[str, Any]]) -> int:
    """The number of points in these grids, which are keyed by their places in the config."""
    total = 0
    for place, grid in grids.items():
        with located(place):
            total += grid_size(grid)
    return total


def _trials(
    config: Config,
    points: list[DataPoint],
    entries: list[Entry],
    calls: list[list[Call]],
    metrics: tuple[Metric, ...],
) -> tuple[list[Trial], list[Slot]]:
    trials, slots = {}, []
    shared = (metrics, config.threads, config.warm_up)
    for point, *of_point in zip(points, *calls, strict=True):
        place = {"block": point.block, "given": point.given, "formulas": point.formulas}
        for number in range(config.trials):
            for entry, (method, formulas) in zip(entries, of_point, strict=True):
                trial = Trial(config.task, point.recipe, method, config.seed, number, *shared)
                trials[trial.key] = trial
                slots.append(
                    Slot(key=trial.key, method=entry.label, option_formulas=formulas, **place)
                )
    return list(trials.values()), slots


def _metric_columns(task: Task, points: list[DataPoint], metrics: Iterable[Metric]) -> list[str]:
    """The names of all that a trial measures. Each metric is tried on the oracle's estimate."""
    widest = max(points, key=lambda point: point.shape[1]).recipe
    estimate, data, columns = _measured_oracle(task, widest)
    # The task's own metrics depend on the law: a file has more.
    for law, recipe in {point.recipe.inliers: point.recipe for point in points}.items():
        if law != widest.inliers:
            with suppress(InputError):  # its trials will report it
                columns += _measured_oracle(task, recipe)[2]
    taken = {*FIXED_COLUMNS, *(key for point in points for key in data_settings(point.recipe))}
    taken.add("error")  # the user's metric takes the place of any other of the task's
    for metric in metrics:
        if metric.column in taken:
            raise InputError(f"results.csv has a column {metric.column!r} already. Rename yours.")
        with blamed_on([metric.own]):
            metric.measure(estimate, data)
        taken.add(metric.column)
        columns.append(metric.column)
    return list(dict.fromkeys(columns))


def _measured_oracle(task: Task, recipe: Recipe) -> tuple[Estimate, Dataset, list[str]]:
    """The oracle's estimate on one draw, that draw, and the names of the task's metrics there."""

    def on(data: Dataset) -> tuple[Estimate, Dataset, list[str]]:
        estimate = task.as_estimate(task.oracle(data), data)
        estimate = replace(estimate, weights=data.is_inlier / data.is_inlier.sum())
        return estimate, data, list(task.measure(estimate, data))

    with suppress(InputError):  # a few rows may have no outlier, or none of a rare class
        return on(few_rows(recipe))
    with blamed_on(user_code_of(recipe)):
        data = (recipe.under("cluster") if recipe.attack == SEARCH else recipe).draw(0)
    return on(data)
