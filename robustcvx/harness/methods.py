"""A config's methods: built in, the oracle, or the user's own."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from robustcvx.core.checks import as_eps, require_known
from robustcvx.core.errors import InputError, SolverError, TooLargeError
from robustcvx.datasets import Dataset, contaminated
from robustcvx.harness.tasks import ORACLE, Task
from robustcvx.harness.user_code import UserFunction

UNKNOWN_EPS = "unknown"  # TOML has no None


@dataclass(frozen=True)
class Method:
    """A method with one value for each of its options."""

    name: str
    options: dict[str, Any]
    own: UserFunction | None = None

    @classmethod
    def checked(cls, task: Task, name: object, options: dict[str, Any], folder: Path) -> Self:
        """A method from a config in this folder. Raises for a wrong name, option or value."""
        name = str(name)
        if ":" in name or name.endswith(".py"):
            own = UserFunction.find(name, folder)
            return cls(name, options, own)
        require_known("method", [name], [*task.methods, ORACLE])
        require_known(f"{name} option", options, task.options_of(name))
        return cls(name, options)

    def told(self, given: Mapping[str, Any]) -> Self:
        """This method with what all are told about some data. Its own options win."""
        taken = {
            key: value
            for key, value in given.items()
            if key == "eps" or not self.own or self.own.accepts(key)
        }
        return replace(self, options=taken | self.options)

    def rehearse(self, task: Task) -> None:
        """Raise for options that a call would refuse. Built-in methods check their own values."""
        data = contaminated(n=40, d=2, eps=0.1, attack="cluster", distance=10)
        self.eps_for(data)
        if self.own:
            self.own.check_call(self._keywords(np.random.default_rng(0)))
            return
        try:
            with suppress(SolverError, TooLargeError):  # these say nothing about the real data
                self.run(task, data, np.random.default_rng(0))
        except (TypeError, AttributeError) as error:
            raise InputError(
                f"{self.name} can't use the options {self.options}: {error}."
            ) from None

    def eps_for(self, data: Dataset) -> float | None:
        """The eps that it is told: the config's if there is one, or else the data's bound."""
        eps = self.options.get("eps", data.eps)
        return None if eps == UNKNOWN_EPS else as_eps(eps)

    def run(self, task: Task, data: Dataset, rng: np.random.Generator) -> object:
        """Call the method. Only the oracle gets more of the data set than X."""
        eps = self.eps_for(data)
        if self.own:
            return self.own.load()(data.X, eps, **self._keywords(rng))
        if self.name == ORACLE:
            return task.oracle(data)
        return task.estimate(data.X, eps, method=self.name, **self._keywords(rng))

    def _keywords(self, rng: np.random.Generator) -> dict[str, Any]:
        seed = {"rng": rng} if not self.own or self.own.declares("rng") else {}
        return seed | {key: value for key, value in self.options.items() if key != "eps"}
