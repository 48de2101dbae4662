"""The errors that robustcvx raises on purpose."""

import difflib
from collections.abc import Iterable


class RobustcvxError(Exception):
    """Base of every error whose message is written for the user."""


class InputError(RobustcvxError, ValueError):
    """The data or an option is invalid. The message names the cause."""


class TooLargeError(InputError):
    """The request is past a stated limit, and was refused before any work."""


class InfeasibleError(InputError):
    """The constraints that were given can't all be met."""


class SolverError(RobustcvxError, RuntimeError):
    """A conic solver gave no usable answer."""


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest valid one."""
    choices = sorted(valid)
    folded = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(name).lower(), folded, n=1, cutoff=0.4)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Valid: {', '.join(choices) or 'none'}.")
