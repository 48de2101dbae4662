"""Ending the processes that the user's code forks, before they return into ours."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def ending_forks() -> Iterator[None]:
    """A child forked in the block exits where the block ends, with the status a script would have.

    Otherwise it would go on with its parent's work, and every later step would be done twice.
    """
    parent, ending = os.getpid(), None
    try:
        yield
    except BaseException as error:
        ending = error
        raise
    finally:
        if os.getpid() != parent:
            _exit(ending)


def _exit(error: BaseException | None) -> None:
    """Without the exit handlers, which are the parent's."""
    code = error.code if isinstance(error, SystemExit) else error
    status = 0 if code is None else code if isinstance(code, int) else 1
    try:
        if error and not isinstance(code, int | None):
            traceback.print_exception(error)
        sys.stdout.flush()
    finally:
        os._exit(status)
