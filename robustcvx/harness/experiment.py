"""From a config to its checked trials. Every mistake is found here, before anything runs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from robustcvx.core.checks import option_names, require_known
from robustcvx.core.errors import InputError, SolverError, TooLargeError
from robustcvx.datasets import DEFAULT_MODEL, Dataset, Recipe
from robustcvx.datasets.dataset import Choice, find_law
from robustcvx.datasets.located import located
from robustcvx.datasets.options import name_and_options
from robustcvx.harness.config import Config, read_config, require_keys, worst_over
from robustcvx.harness.grid import digest, expand, merged, require_few_enough, spell, varying
from robustcvx.harness.methods import Method
from robustcvx.harness.metrics import Metric, read_metrics
from robustcvx.harness.records import Manifest, Slot
from robustcvx.harness.spreadsheet import FIXED_COLUMNS
from robustcvx.harness.tasks import ORACLE, TASKS, Task
from robustcvx.harness.trial import Trial, data_settings, versions
from robustcvx.harness.user_code import UserFunction, blamed_on, is_reference, user_code_of

DATA_KEYS = ("inliers", "eps", "contamination", "attack", "given", "label", "worst_over")


@dataclass(frozen=True)
class Experiment:
    """A config, its distinct trials, and the manifest that says where each is reported."""

    config: Config
    trials: list[Trial]
    manifest: Manifest


class DataPoint(NamedTuple):
    block: int
    recipe: Recipe
    given: dict[str, Any]
    d: int


class Entry(NamedTuple):
    place: str
    label: str
    method: Method


def load_experiment(path: str | Path, changes: Iterable[str] = ()) -> Experiment:
    """Read and check a config. `changes` are strings such as "trials=2" or "data.n=500".

    Raises:
        InputError: It has a mistake. The message names the key, and the nearest valid one.
    """
    with located(str(path)):
        config = read_config(Path(path), changes)
        task, folder = TASKS[config.task], Path(path).parent
        points = _data_points(task, config.data, folder)
        entries = _entries(task, config.methods, folder)
        require_few_enough(len(points) * config.trials * len(entries))
        _rehearse(task, points, entries)
        with located("metrics"):
            metrics = tuple(read_metrics(config.metrics, folder))
            columns = _rehearse_metrics(task, points, metrics)
        require_known("figure", [config.figure], columns)
    trials, slots = {}, []
    for point, number, entry in product(points, range(config.trials), entries):
        method = entry.method.told(point.given)
        trial = Trial(config.task, point.recipe, method, config.seed, number, metrics)
        key = trial.key
        trials[key] = trial
        slots.append(Slot(key=key, method=entry.label, block=point.block, given=point.given))
    manifest = Manifest(config=config.model_dump(), versions=versions(), slots=slots)
    return Experiment(config, list(trials.values()), manifest)


def _data_points(task: Task, blocks: list[dict[str, Any]], folder: Path) -> list[DataPoint]:
    points = {}
    for index, block in enumerate(blocks):
        with located(f"data.{index}" if len(blocks) > 1 else "data"):
            _label(block)
            axes: dict[str, Any] = {}
            for settings in expand({key: block[key] for key in block if key != "worst_over"}):
                point = _data_point(task, index, settings, folder)
                points[digest(index, point.recipe.settings, point.given)] = point
                axes |= merged(data_settings(point.recipe), "given", point.given)
            require_known("axis in worst_over", worst_over(block), axes)
    return list(points.values())


def _data_point(task: Task, block: int, settings: dict[str, Any], folder: Path) -> DataPoint:
    inliers = settings.get("inliers", next(iter(task.laws)))
    if not is_reference(inliers):
        require_known("inliers", [inliers], task.laws)
    law = _choice(inliers, folder)
    require_known(f"{inliers} key", settings, [*DATA_KEYS, *option_names(find_law(law))])
    require_keys(settings, ["eps", "attack"])
    options = {key: value for key, value in settings.items() if key not in DATA_KEYS}
    model = settings.get("contamination", DEFAULT_MODEL)
    name, attack = name_and_options("attack", settings["attack"])
    attack["name"] = _choice(name, folder)
    recipe = Recipe.checked(law, settings["eps"], attack, options, model)
    d = len(_few_rows(recipe).mean)
    given = settings.get("given", {})
    if not isinstance(given, dict):
        raise InputError(f"given should be a table, such as {{ sigma = 1.0 }}; got {given!r}.")
    require_known("key in given", given, task.shared_options)
    return DataPoint(block, recipe, given, d)


def _choice(name: str, folder: Path) -> Choice:
    return UserFunction.find(name, folder) if is_reference(name) else name


def _few_rows(recipe: Recipe) -> Dataset:
    with blamed_on(user_code_of(recipe)):
        return recipe.rehearse()


def _entries(task: Task, tables: list[dict[str, Any]], folder: Path) -> list[Entry]:
    entries = {}
    for index, table in enumerate(tables):
        place = f"methods.{index}"
        with located(place):
            require_keys(table, ["name"])
            label = _label(table)
            for options in expand({key: table[key] for key in table if key != "label"}):
                method = Method.checked(task, options.pop("name"), options, folder)
                entry = Entry(place, label or method.name, method)
                entries[digest(entry.label, method.name, method.settings)] = entry
    return [_told_apart(entry, list(entries.values())) for entry in entries.values()]


def _told_apart(entry: Entry, entries: list[Entry]) -> Entry:
    """The entry, labelled with whatever sets it apart from others of the same label."""

    def settings(method: Method) -> dict[str, Any]:
        return {"name": method.name, **method.settings}

    own = settings(entry.method)
    namesakes = [settings(other.method) for other in entries if other.label == entry.label]
    details = ", ".join(spell(key, own[key]) for key in varying(namesakes) if key in own)
    return entry._replace(label=f"{entry.label} ({details})") if details else entry


def _label(table: dict[str, Any]) -> str:
    label = table.get("label", "")
    if not isinstance(label, str) or any(character < " " for character in label):
        raise InputError(f"label should be one line of text; got {label!r}.")
    return label


def _rehearse(task: Task, points: list[DataPoint], entries: list[Entry]) -> None:
    labels = [entry.label for entry in entries]
    givens = {digest(point.given): point.given for point in points}.values()
    for entry, given in product(entries, givens):
        told = ", ".join(spell(*item) for item in given.items())
        with located(f"{entry.place} (given {told})" if given else entry.place):
            if labels.count(entry.label) > 1 or entry.label == ORACLE != entry.method.name:
                raise InputError(f"The label {entry.label!r} is taken. Choose another.")
            entry.method.told(given).rehearse(task)
    for entry in entries:
        if relaxation := entry.method.relaxation:
            refusals = suppress(SolverError, TooLargeError)  # each trial reports its own
            with located(entry.place), blamed_on(entry.method.user_code), refusals:
                relaxation.rehearse(min(point.d for point in points))


def _rehearse_metrics(task: Task, points: list[DataPoint], metrics: Iterable[Metric]) -> list[str]:
    """Try each metric on the oracle's estimate, and name all that a trial measures."""
    data = _few_rows(max(points, key=lambda point: point.d).recipe)
    estimate = task.as_estimate(task.oracle(data), data)
    estimate = replace(estimate, weights=data.is_inlier / data.is_inlier.sum())
    columns = list(task.measure(estimate, data))
    taken = {*FIXED_COLUMNS, *(key for point in points for key in data_settings(point.recipe))}
    for metric in metrics:
        if metric.column in taken or metric.column in columns:
            raise InputError(f"results.csv has a column {metric.column!r} already. Rename yours.")
        with blamed_on([metric.own]):
            metric.measure(estimate, data)
        columns.append(metric.column)
    return columns
