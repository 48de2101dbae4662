"""What a method's call costs: its time, cvxpy's part of that, and its peak memory."""

import ctypes
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

from robustcvx.relaxations.calibration import around_calibration

_PROCESS = Path("/proc/self")
_spent: dict[str, float] = defaultdict(float)


@contextmanager
def metered(on_calibration: Callable[[bool], None]) -> Iterator[dict[str, float]]:
    """Measure the block. The dict holds the figures, as `Outcome` names them, once it has ended.

    A calibration's time counts on its own. `on_calibration` gets True and False as one starts and
    ends.
    """

    @contextmanager
    def calibrating() -> Iterator[None]:
        on_calibration(True)
        before, start = _spent.copy(), time.perf_counter()
        try:
            yield
        finally:
            _spent.clear()
            _spent.update(before)
            _spent["calibration_seconds"] += time.perf_counter() - start
            on_calibration(False)

    costs: dict[str, float] = {}
    resident = _restart_peak()
    _spent.clear()
    token, start = around_calibration.set(calibrating), time.perf_counter()
    try:
        yield costs
    finally:
        around_calibration.reset(token)
    costs["seconds"] = time.perf_counter() - start - _spent.get("calibration_seconds", 0)
    costs |= _spent
    if resident is not None:
        costs["peak_megabytes"] = max(_peak_megabytes() - resident, 0)


def meter_cvxpy() -> None:
    """Time every compilation and solve in this process, including those in the user's own code."""
    import cvxpy as cp
    import scs
    from cvxpy.reductions.solvers.solving_chain import SolvingChain

    running: list[str] = []  # cvxpy calls SCS, and that time must count once

    def timed(function: Callable[..., Any], cost: str) -> Callable[..., Any]:
        @wraps(function)
        def call(*args: Any, **keywords: Any) -> Any:
            running.append(cost)
            start = time.perf_counter()
            try:
                return function(*args, **keywords)
            finally:
                running.pop()
                if not running:
                    _spent[cost] += time.perf_counter() - start

        return call

    cp.Problem.get_problem_data = timed(cp.Problem.get_problem_data, "compile_seconds")
    SolvingChain.solve_via_data = timed(SolvingChain.solve_via_data, "solve_seconds")
    scs.SCS.__init__ = timed(scs.SCS.__init__, "solve_seconds")
    scs.SCS.solve = timed(scs.SCS.solve, "solve_seconds")


def _restart_peak() -> float | None:
    """Reset the process's peak memory to its present one, and return that. Only Linux can."""
    with suppress(OSError):
        (_PROCESS / "clear_refs").stat()
        _release_freed_memory()(0)  # or what an earlier trial freed would be reused unseen
        (_PROCESS / "clear_refs").write_bytes(b"5")
        return _peak_megabytes()
    return None


@cache
def _release_freed_memory() -> Callable[[int], object]:
    return getattr(ctypes.CDLL(None), "malloc_trim", int)  # only glibc has it


def _peak_megabytes() -> float:
    kibibytes = re.findall(rb"VmHWM:\s*(\d+)", (_PROCESS / "status").read_bytes())[0]
    return int(kibibytes) * 1024 / 1e6
