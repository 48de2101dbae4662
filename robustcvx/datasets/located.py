"""Saying where a mistake is."""

from collections.abc import Iterator
from contextlib import contextmanager

from robustcvx.core.errors import InputError


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put a file's name or a config's key in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None
