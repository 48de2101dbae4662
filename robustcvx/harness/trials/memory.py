"""Refusing data sets that can't be drawn in the memory at hand."""

import os
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from rich import filesize

from robustcvx.core.errors import TooLargeError

COPIES = 3  # the clean rows, those with the outliers, and those shuffled
LARGEST_MACHINE = 4 * 10**12  # stands in for a cluster's memory, which isn't known here
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def machine_memory() -> int:
    """The bytes that a process may have here: the least of the machine's and any cap on it."""
    import psutil

    limits = [psutil.virtual_memory().total]
    with suppress(AttributeError):  # only some systems have this cap
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    for file in _cgroup_limit_files():
        with suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(file.read_text()))
    return int(min(limit for limit in limits if limit > 0))


def _cgroup_limit_files() -> Iterator[Path]:
    """Of this process's control group and all above it.

    SLURM limits the job's group, a few levels up. A container sees its own group as the root.
    """
    with suppress(OSError):
        for line in os.fsdecode(OWN_CGROUPS.read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            own = Path(name.lstrip("/"))
            for group in (own, *own.parents):
                if not controllers:  # version 2
                    yield CGROUP_ROOT / group / "memory.max"
                elif "memory" in controllers.split(","):
                    yield CGROUP_ROOT / "memory" / group / "memory.limit_in_bytes"


def drawing_bytes(n: int, d: int) -> int:
    """The memory that drawing a dense data set takes."""
    return COPIES * 8 * n * d


def require_fits(n: int, d: int, memory: int) -> None:
    """Raise if an n × d data set can't be drawn in this many bytes."""
    if drawing_bytes(n, d) > memory:
        raise TooLargeError(
            f"Drawing {n:,} rows of {d:,} columns takes about {in_units(drawing_bytes(n, d))}, "
            f"and the limit is the {in_units(memory)} of memory at hand. Lower n or d."
        )


def in_units(count: int) -> str:
    """Bytes, as in "1.2 GB"."""
    return filesize.decimal(Decimal(count))  # type: ignore[arg-type]  # a float could overflow
