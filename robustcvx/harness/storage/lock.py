"""Keeping a second run out of a result folder."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from robustcvx.core.errors import InputError

LOCK = ".lock"
MARKER = ".lock-marker"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the system's lock, which is freed however this process ends.

    Some Lustre and NFS mounts have no locks. There a marker file stands in, which a kill leaves.
    """
    has_locks = _can_lock(folder / LOCK)
    lock = FileLock(folder / LOCK) if has_locks else SoftFileLock(folder / MARKER)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        if has_locks:
            raise InputError(f"Another run is writing to {folder}.") from None
        raise InputError(
            f"Another run is writing to {folder}, or one was killed: this file system has no "
            f"locks to tell which. If none is running, delete {folder / MARKER}."
        ) from None
    with held:
        yield


def _can_lock(path: Path) -> bool:
    """We ask first, since versions of filelock differ in what they do where there are no locks."""
    if sys.platform != "win32":
        import fcntl

        with path.open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                return error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
    return True
