"""Everything that a config can name, described by its own signature and docstring."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from robustcvx.core.checks import option_names
from robustcvx.datasets import LAWS, MODELS
from robustcvx.datasets.dataset import NAMED_ATTACKS
from robustcvx.harness.config.bundled import bundled_configs, summary_of
from robustcvx.harness.tasks import ORACLE, TASKS
from robustcvx.harness.trials.witness_sets import built_in_relaxations, constructor_options


class Item(NamedTuple):
    name: str
    options: list[str]
    summary: str


def catalogue() -> dict[str, list[Item]]:
    """The methods of each task, and the relaxations, laws, attacks, models and configs."""
    oracle = Item(ORACLE, [], "Knows which rows are inliers. In configs only.")
    sections = {}
    for name, task in TASKS.items():
        heading = f"Methods for the task {name} (all take {', '.join(task.shared_options)})"
        sections[heading] = [*_items(task.methods), oracle]
    sections["Relaxations"] = _items(built_in_relaxations())
    sections |= {"Inliers": _items(LAWS), "Attacks": _items(NAMED_ATTACKS)}
    models = [Item(name, [], model.summary) for name, model in MODELS.items()]
    configs = [Item(name, [], summary_of(path)) for name, path in bundled_configs().items()]
    return sections | {
        "Contamination models": models,
        "Bundled configs (run or copy them)": configs,
    }


def _items(registry: Mapping[str, Callable[..., Any]]) -> list[Item]:
    return [
        Item(name, _options(function), (inspect.getdoc(function) or "").partition("\n")[0])
        for name, function in registry.items()
    ]


def _options(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters
    names = constructor_options(function) if isinstance(function, type) else option_names(function)
    defaults = {name: parameters[name].default for name in names}
    return [
        f"{name}={default}" if isinstance(default, int | float | str) else name
        for name, default in defaults.items()
    ]
