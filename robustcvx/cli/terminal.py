"""How the commands talk to the user."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console

from robustcvx.core.errors import RobustcvxError


def escape_unencodable() -> None:
    """Print a character that the output's encoding lacks as an escape, as standard error does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def console(*, stderr: bool = False) -> Console:
    """A console that prints text as it is, with no markup read into it."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn an error that the user can mend into a message and exit status 2."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has gone, and Typer ends quietly
    except (RobustcvxError, OSError) as error:
        typer.secho(f"Error: {error}", fg="red", err=True)
        raise typer.Exit(2) from None
