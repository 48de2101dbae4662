"""The options of `attack = "search"`. The harness runs the search, since it needs the method."""

from typing import Annotated, Any, TypeAlias

from pydantic import Field

from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks.base import Corruption, Target

SEARCH = "search"
EVALUATIONS, REPLAYS = 200, 20

Calls: TypeAlias = Annotated[int, Field(ge=1, le=100_000)]


def search(
    target: Target,
    *,
    evaluations: Calls = EVALUATIONS,
    replays: Calls = REPLAYS,
    metric: str = "error",
    families: list[Any] | None = None,
) -> Corruption:
    """The worst attack that a search finds, for each method. In configs only."""
    raise InputError("It needs a method to attack. Call rcx.worst_case, and use what that finds.")
