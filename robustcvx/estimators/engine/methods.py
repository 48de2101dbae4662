"""Makes a task's method of any driver, named or the user's own."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from robustcvx import drivers
from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_count, as_vector, chosen_method, option_names, require_known
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.estimators.engine.own_driver import own_driver
from robustcvx.estimators.engine.run import Engine
from robustcvx.relaxations import Relaxation, Spectral

Result = TypeVar("Result", bound=Estimate)
Method: TypeAlias = str | Callable[..., Any]  # a name, or the user's driver

DRIVERS: dict[str, Callable[..., None]] = {
    "filter": drivers.universal_filter,
    "cutting_plane": drivers.cutting_plane,
    "primal_dual": drivers.primal_dual,
    "descent": drivers.descent,
}
_KEEP_INLIERS = (drivers.cutting_plane, drivers.primal_dual, drivers.descent)


@dataclass(frozen=True)
class Driven(Generic[Result]):
    """A task's methods that run a driver.

    Attributes:
        run: Solves one of the task's problems with an `Engine`. A problem has `n` rows.
        default: The task's `auto`, if it has one.
    """

    run: Callable[[Any, Engine], Result]
    default: Callable[[Any], Result] | None = None

    def methods(self) -> dict[str, Callable[..., Result]]:
        """`auto` and the four drivers, by name."""
        named = {name: self.by(driver) for name, driver in DRIVERS.items()}
        return ({"auto": self._auto(self.default)} if self.default else {}) | named

    def chosen(
        self, table: Mapping[str, Callable[..., Result]], method: Method, options: Iterable[str]
    ) -> Callable[..., Result]:
        """The method of this name or driver, which must take every one of these options."""
        if not callable(method):
            return chosen_method(table, method, options)
        found = self.by(own_driver(method, options))
        require_known("driver option", options, option_names(found))
        return found

    def by(self, driver: Callable[..., object]) -> Callable[..., Result]:
        """The method that runs a driver. It takes the driver's options, and three more.

        Those are `relaxation` (the witness set), `max_rounds`, and `start`: weights to begin
        from, one a row of X, or "auto" for those of the task's default.
        """

        def method(
            problem: Any,
            *,
            relaxation: Relaxation | None = None,
            max_rounds: int | None = None,
            start: ArrayLike | Literal["auto"] | str | None = None,
            **options: Any,
        ) -> Result:
            engine = Engine(
                partial(driver, **options),
                loses_inliers=driver not in _KEEP_INLIERS,
                relaxation=checked_relaxation(relaxation),
                max_rounds=None if max_rounds is None else as_count(max_rounds, "max_rounds"),
                start=self._start(problem, start),
            )
            found = self.run(problem, engine)
            return replace(found, **engine.last) if engine.last else found

        own = list(inspect.signature(driver).parameters.values())[1:]
        shared = list(inspect.signature(method).parameters.values())[:-1]
        shared = [one for one in shared if one.name not in option_names(driver)]
        vars(method)["__signature__"] = inspect.Signature(shared + own)
        method.__doc__ = driver.__doc__
        return method

    def _auto(self, default: Callable[[Any], Result]) -> Callable[..., Result]:
        def auto(problem: Any, *, relaxation: Relaxation | None = None) -> Result:
            if relaxation is None or type(relaxation) is Spectral:
                return default(problem)
            return self.by(drivers.universal_filter)(problem, relaxation=relaxation, start="auto")

        auto.__doc__ = default.__doc__
        return auto

    def _start(self, problem: Any, start: Any) -> Array | None:
        if start is None:
            return None
        if isinstance(start, str):
            if self.default is None:
                raise InputError("For this task, start must be weights, one a sample.")
            require_known("start", [start], ["auto"])
            return self.default(problem).weights
        weights = as_vector(start, problem.n, "start")
        if weights.min() < 0 or not np.any(weights):
            raise InputError("start must be weights: none below 0, and some above.")
        return weights


def checked_relaxation(relaxation: object) -> Relaxation | None:
    """A relaxation, or None."""
    if not isinstance(relaxation, Relaxation | None):
        raise InputError(
            f"relaxation must be a robustcvx Relaxation; got {relaxation!r}. Put "
            f"@robustcvx.Relaxation on a function, and pass a subclass's instance."
        )
    return relaxation
