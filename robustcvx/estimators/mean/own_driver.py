"""The mean method that runs a driver of the user's own."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_vector, option_names
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.plugin import Plugin
from robustcvx.drivers import Search, Violation
from robustcvx.estimators.mean.driven import driven_by

TAKEN = ("eps", "sigma", "assume", "method", "rng", "relaxation", "max_rounds")


def driven_by_own(function: Callable[..., Any], given: Iterable[str]) -> Callable[..., Estimate]:
    """The method for a function that proposes weights to `search.check`, or returns them.

    Like the filter, it may remove 2·eps. `given` names the options that it will be called with.
    """
    plugin = Plugin("driver", function)
    for name in option_names(plugin):
        if name in TAKEN:
            raise InputError(
                f"The driver {plugin} can't have a parameter named {name!r}. It is called as "
                f"driver(search, **options), and the search holds rows, eps, rng and relaxation."
            )
    plugin.require_options(name for name in given if name not in TAKEN)

    def driver(search: Search, **options: Any) -> None:
        vars(search)["check"] = partial(_check_within_budget, search)
        returned = plugin(search, **options)
        if returned is not None:
            search.check(returned)
        if not search.attempts:
            raise InputError(f"{plugin} neither called search.check(weights) nor returned weights.")

    vars(driver)["__signature__"] = plugin.__signature__
    return driven_by(driver, loses_inliers=True)


def _check_within_budget(search: Search, proposed: ArrayLike, **details: float) -> Violation | None:
    """`search.check` for unvetted weights. Those past the budget end the search, unrecorded."""
    weights = as_vector(proposed, len(search.rows), "The driver's weights")
    if weights.min() < 0:
        raise InputError("The driver's weights must be at least 0.")
    removed = removed_share(weights) if weights.any() else 1.0
    if removed <= search.budget + 1e-9:
        return Search.check(search, weights, **details)
    if not search.attempts:
        raise InputError(
            f"The driver's weights remove a share {removed:.3g}, and search.budget is "
            f"{search.budget:.3g}. The share removed is 1 - mean(weights) / max(weights)."
        )
    return None
