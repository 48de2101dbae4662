"""A config's methods: built in, the oracle, or the user's own estimator or driver."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from robustcvx.core.checks import as_eps, option_names, require_known
from robustcvx.core.errors import InputError, SolverError, TooLargeError
from robustcvx.core.plugin import Plugin
from robustcvx.datasets import Dataset
from robustcvx.datasets.options import checked_options, name_and_options
from robustcvx.estimators.engine.own_driver import SHARED
from robustcvx.harness.config.grid import merged
from robustcvx.harness.config.option_types import EPS, Option, options_of
from robustcvx.harness.config.scope import UNKNOWN_EPS, WrittenSettings
from robustcvx.harness.tasks import ORACLE, Task
from robustcvx.harness.tasks.base import is_driver
from robustcvx.harness.trials.witness_sets import WitnessSet
from robustcvx.harness.user_code.functions import UserFunction, blamed_on, is_reference
from robustcvx.relaxations import Spectral

FUNCTION_OPTIONS = ("mean_method", "constraints", "objective")  # they may be "file.py:function"


def named_functions(options: Mapping[str, Any], folder: Path) -> dict[str, UserFunction]:
    """The user's functions that these options of a built-in method name."""
    keys = [key for key in FUNCTION_OPTIONS if is_reference(options.get(key))]
    return {key: UserFunction.find(options[key], folder) for key in keys}


@dataclass(frozen=True)
class Method:
    """A method with one value for each of its options.

    Attributes:
        own: The user's estimator or driver, if it is not built in.
        declared: The options that it has, with what is known of their types.
        functions: The user's, by the options that name them.
    """

    name: str
    options: dict[str, Any]
    own: UserFunction | None = None
    relaxation: WitnessSet | None = None
    declared: dict[str, Option] = field(default_factory=dict, repr=False, compare=False)
    functions: dict[str, UserFunction] = field(default_factory=dict)

    @classmethod
    def named(cls, task: Task, name: str, folder: Path) -> Self:
        """The method that a config in this folder means, with no options yet."""
        if not is_reference(name):
            require_known("method", [name], [*task.methods, ORACLE])
        method = cls(name, {}, UserFunction.find(name, folder) if is_reference(name) else None)
        names = method._option_names(task)
        types = {} if method.own_estimator else options_of(task.estimate)
        if name != ORACLE:
            types = types | options_of(method.own or task.methods[name])
        declared = {key: types.get(key, Option()) for key in names}
        return replace(method, declared=declared | EPS)

    def checked(self, options: dict[str, Any], folder: Path) -> Self:
        """The method with these options. Raises for a wrong name."""
        method, valid = replace(self, options=options), list(self.declared)
        if "relaxation" in options and "relaxation" in valid:
            method = method._with_relaxation(valid, folder)
        if not method.own_estimator:
            parameters = method.relaxation.parameters if method.relaxation else []
            require_known(f"{self.name} option", method.options, valid + parameters)
            method = replace(method, functions=named_functions(method.options, folder))
        tables = method.tables
        return method.with_values({owner: table.typed() for owner, table in tables.items()})

    def takes(self, task: Task, offered: dict[str, Any], folder: Path) -> list[str]:
        """The names of the options that it would use, given those on offer."""
        if self.name == ORACLE and not task.is_supervised:
            return []
        names = list(self.declared)
        if own := self.own_estimator:
            names += [key for key in offered if key not in names and own.accepts(key)]
        if "relaxation" in offered and "relaxation" in names:
            name, _ = name_and_options("relaxation", offered["relaxation"])
            names = names + WitnessSet.find(str(name), folder).parameters
        return names

    @property
    def tables(self) -> dict[str, WrittenSettings]:
        """Its options and its relaxation's parameters, with what is known of their types."""
        tables = {"method": WrittenSettings(self.options, self.declared)}
        if self.relaxation:
            tables["relaxation"] = WrittenSettings(self.relaxation.values, self.relaxation.options)
        return tables

    def with_values(self, values: dict[str, dict[str, Any]]) -> Self:
        """The method with other values in each of its `tables`."""
        relaxation = self.relaxation and replace(self.relaxation, values=values["relaxation"])
        return replace(self, options=values["method"], relaxation=relaxation)

    @property
    def settings(self) -> dict[str, Any]:
        """Its options, its relaxation's name and that set's parameters, as one flat table."""
        if self.relaxation is None:
            return self.options
        named = self.options | {"relaxation": self.relaxation.name}
        return merged(named, "relaxation", self.relaxation.values)

    @property
    def user_code(self) -> list[UserFunction]:
        """What it needs from the user's files."""
        parts = (self.own, self.relaxation and self.relaxation.own, *self.functions.values())
        return [own for own in parts if own]

    def with_given(self, given: Mapping[str, Any]) -> Self:
        """The method with those of a data block's `given` that it takes. Its own options win."""
        own = self.own_estimator
        taken = {key: given[key] for key in given if key == "eps" or not own or own.accepts(key)}
        return replace(self, options=taken | self.options)

    def try_options(self, task: Task) -> None:
        """Raise for options that a call would refuse.

        A built-in method checks its own values, so it is run on toy data. The user's code is not.
        """
        data = task.toy_data()
        eps = self.eps_for(data)
        with blamed_on(self.user_code):
            keywords = self._keywords()
        if own := self.own_estimator:
            seed = ["rng"] if "rng" in own.parameters else []
            own.check_call([*task.inputs, "eps"], [*seed, *keywords])
            return
        if self.name == ORACLE:
            return
        keywords = {key: keywords[key] for key in keywords if key not in self.functions}
        method = self._idle_driver(self.own) if self.own else self.name
        try:
            with suppress(SolverError, TooLargeError):  # these say nothing about the real data
                task.call(method, data, eps, np.random.default_rng(0), _resized(keywords, data))
        except (TypeError, AttributeError) as error:
            raise InputError(
                f"{self.name} can't use the options {self.options}: {error}."
            ) from None

    def eps_for(self, data: Dataset) -> float | None:
        """The eps that it is told: the config's if there is one, or else the data's bound."""
        eps = self.options.get("eps", data.eps)
        return None if eps == UNKNOWN_EPS else as_eps(eps, below=1)

    def run(self, task: Task, data: Dataset, rng: np.random.Generator) -> object:
        """The method's answer on this data."""
        return task.call(self.own or self.name, data, self.eps_for(data), rng, self._keywords())

    @property
    def own_estimator(self) -> UserFunction | None:
        """The user's function, unless it is a driver."""
        return self.own if self.own and not is_driver(self.own) else None

    def _option_names(self, task: Task) -> list[str]:
        if self.own is None:
            return task.options_of(self.name)
        if self.own_estimator:
            return self.own.parameters[len(task.inputs) + 1 :]
        of_driver = option_names(Plugin("driver", self.own))
        return [*task.shared_options, *SHARED, *of_driver]

    def _with_relaxation(self, valid: list[str], folder: Path) -> Self:
        """The set's parameters stand in a table with its name, or beside the method's options."""
        options = dict(self.options)
        name, values = name_and_options("relaxation", options.pop("relaxation"))
        found = WitnessSet.find(str(name), folder)
        beside = [key for key in options if key in found.parameters and key not in valid]
        values = {key: options.pop(key) for key in beside} | values
        return replace(self, options=options, relaxation=found.bound(values))

    def _idle_driver(self, own: UserFunction) -> Any:
        """A stand-in with the driver's options, because the user's own loop might never end."""
        plugin = Plugin("driver", own)
        given = {key: self.options[key] for key in option_names(plugin) if key in self.options}
        checked_options(self.name, plugin, given)

        def idle(search: Any, **options: Any) -> object:
            return np.ones(len(search.rows))

        idle.__name__, vars(idle)["__signature__"] = self.name, plugin.__signature__
        return idle

    def _keywords(self) -> dict[str, Any]:
        keywords = {key: value for key, value in self.options.items() if key != "eps"}
        keywords |= self.functions
        if self.relaxation:
            keywords["relaxation"] = self.relaxation.build()
        return keywords


def _resized(keywords: dict[str, Any], toy: Dataset) -> dict[str, Any]:
    """The options, with stand-ins for those that fit only the real data's shape."""
    resized, d = dict(keywords), len(toy.mean)
    if "relaxation" in keywords:
        resized["relaxation"] = Spectral()
    if keywords.get("covariance") is not None:
        resized["covariance"] = np.ones(d)
    if isinstance(keywords.get("start"), list):
        del resized["start"]
    for key in ("buckets", "subset"):  # their ranges depend on n and eps
        if type(keywords.get(key)) is int and keywords[key] > 0:
            del resized[key]
    for key in ("n_components", "n_clusters"):
        if type(keywords.get(key)) is int:
            resized[key] = min(keywords[key], d)
    return resized
