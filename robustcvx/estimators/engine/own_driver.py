"""A driver of the user's own: its weights are checked, and it sees the rows numbered as in X."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_vector, option_names
from robustcvx.core.errors import InputError
from robustcvx.core.plugin import Plugin
from robustcvx.drivers import Search, Violation

SHARED = ("relaxation", "max_rounds", "start")
TAKEN = ("eps", "sigma", "assume", "method", "rng", "relaxation", "max_rounds")


def own_driver(function: Callable[..., Any], given: Iterable[str]) -> Callable[..., None]:
    """The driver for a function that proposes weights to `search.check`, or returns them.

    `given` names the options that it will be called with.
    """
    plugin = Plugin("driver", function)
    for name in option_names(plugin):
        if name in TAKEN:
            raise InputError(
                f"The driver {plugin} can't have a parameter named {name!r}. It is called as "
                f"driver(search, option=value, ...), and can read search.eps and search.rng."
            )
    plugin.require_options(n for n in given if n not in SHARED or n in option_names(plugin))

    def driver(search: Search, **options: Any) -> None:
        shown = _with_far_rows(search)
        returned = plugin(shown, **options)
        if returned is not None:
            shown.check(returned)
        if not search.attempts:
            raise InputError(f"{plugin} neither called search.check(weights) nor returned weights.")

    vars(driver)["__signature__"] = plugin.__signature__
    return driver


def _with_far_rows(search: Search) -> Search:
    """The search with a row of zeros in each far row's place. Their weights count for nothing."""
    indices = np.union1d(search.indices, np.flatnonzero(search.is_far))
    near = ~search.is_far[indices]

    def spread(values: Array) -> Array:
        if near.all():
            return values
        full = np.zeros((len(near), *values.shape[1:]))
        full[near] = values
        return full

    def check(proposed: ArrayLike, **details: float) -> Violation | None:
        weights = as_vector(proposed, len(near), "The driver's weights")
        found = _check_within_budget(search, weights[near], **details)
        if search.attempts:
            shown.best = replace(search.best, weights=spread(search.best.weights))
        return found and replace(found, rows=shown.rows, weights=spread(found.weights))

    start = None if search.start is None else spread(search.start)
    budget = search.budget * float(near.mean())
    shown = replace(search, rows=spread(search.rows), budget=budget, start=start, indices=indices)
    vars(shown).update(check=check, attempts=search.attempts)
    return shown


def _check_within_budget(search: Search, weights: Array, **details: float) -> Violation | None:
    """`search.check` for unvetted weights. Those past the budget end the search, unrecorded."""
    if weights.min() < 0:
        raise InputError("The driver's weights must be at least 0.")
    removed = removed_share(weights) if weights.any() else 1.0
    if removed <= search.budget + 1e-9:
        return search.check(weights, **details)
    if not search.attempts:
        raise InputError(
            f"The driver's weights remove a share {removed:.3g}, and search.budget is "
            f"{search.budget:.3g}. The share removed is 1 - mean(weights) / max(weights)."
        )
    return None
