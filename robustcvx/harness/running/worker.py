"""A process that runs trials one after another, and can be killed in the middle of any.

A pool library would start the clock before the data is drawn, and would leave alive the processes
that a method starts. So a trial says when its method begins, and a worker leads a process group.
"""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any

import psutil
from threadpoolctl import ThreadpoolController

from robustcvx.harness.storage.records import Outcome
from robustcvx.harness.trials.meters import meter_cvxpy
from robustcvx.harness.trials.trial import Stage, Trial

PRELOAD = "robustcvx.harness.running.preload"
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",  # Apple's Accelerate
    "RAYON_NUM_THREADS",  # Clarabel
)
# Accelerate takes its limit only from the environment, so on macOS each worker loads it afresh.
START_METHOD = "spawn" if sys.platform in ("win32", "darwin") else "forkserver"
LEAST_SETUP_SECONDS = 60  # to draw the data or measure an answer, however short the timeout
LONGEST_WAIT = 2_000_000  # seconds: the system counts milliseconds in 32 bits

_starting = threading.Lock()  # held while this process has a worker's environment


@dataclass(frozen=True)
class Conditions:
    """What all of a sweep's trials run under, on any machine.

    Attributes:
        sweep: A unique name for this run of the sweep.
        timeout: Seconds for a method's call.
        threads: For BLAS, OpenMP and the solvers.
        directory: The working directory, where the machine has it.
        variables: Environment variables to set.
    """

    sweep: str
    timeout: float | None
    threads: int
    directory: str
    variables: dict[str, str]

    @property
    def environment(self) -> dict[str, str]:
        """All the variables that a worker sets."""
        return self.variables | dict.fromkeys(THREAD_VARIABLES, str(self.threads))


class Worker:
    """The parent's handle on a worker. The process starts on first use, and again after a kill."""

    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self._process: Any = None
        self._is_closed = False

    def run(self, trial: Trial) -> Outcome:
        """Run a trial to its end, its timeout or its crash."""
        if not (self._process and self._process.is_alive()):
            self._start()
        timeout, stage = self.conditions.timeout, Stage.DRAWING
        setup_limit = timeout and max(10 * timeout, LEAST_SETUP_SECONDS)
        limits = {Stage.ESTIMATING: timeout, Stage.CALIBRATING: None}
        try:
            self._connection.send(trial)
            while not self._is_closed:
                limit = limits.get(stage, setup_limit)
                if not wait([self._connection, self._process.sentinel], _waitable(limit)):
                    self._kill()
                    return _timed_out(stage, limit)
                if not self._connection.poll():
                    break
                message = self._connection.recv()
                if isinstance(message, Outcome):
                    is_late = timeout and (message.seconds or 0) > timeout
                    return _timed_out(Stage.ESTIMATING, timeout) if is_late else message
                stage = message
        except (EOFError, OSError):
            self._process.join(1)  # for its own exit code
        self._kill()
        return Outcome(status="failed", reason=_cause_of_death(self._process.exitcode, stage))

    def close(self) -> None:
        """Stop for good. Any thread may call this, and a trial under way ends at once."""
        self._is_closed = True
        self._kill()

    def _start(self) -> None:
        context = _process_context()
        self._connection, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self.conditions), daemon=True)
        # A spawned process loads NumPy before it reaches `_serve`, which would be too late.
        with theirs, _inherited(self.conditions.environment if START_METHOD == "spawn" else {}):
            process.start()
        self._process = process

    def _kill(self) -> None:
        if process := self._process:
            # They are listed while it lives, and killed once it can start no others.
            descendants = _descendants(process.pid) if process.is_alive() else []
            if sys.platform != "win32":  # the group also has those whose parents have ended
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            _kill_all(descendants)
            process.join()


def _descendants(pid: int) -> list[psutil.Process]:
    """Windows has no process groups, and elsewhere a child may leave its own."""
    with suppress(psutil.Error):
        return list(psutil.Process(pid).children(recursive=True))
    return []


def _kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


@contextmanager
def _inherited(variables: dict[str, str]) -> Iterator[None]:
    """Set environment variables for the processes that the block starts."""
    with _starting:
        before = {name: os.environ[name] for name in variables if name in os.environ}
        os.environ.update(variables)
        try:
            yield
        finally:
            for name in variables.keys() - before.keys():
                del os.environ[name]
            os.environ.update(before)


def _waitable(limit: float | None) -> float | None:
    return None if limit is None or limit > LONGEST_WAIT else limit


def _timed_out(stage: Stage, limit: float | None) -> Outcome:
    if stage == Stage.ESTIMATING:
        return Outcome(status="timeout", reason=f"It ran past the timeout of {limit:g} s.")
    return Outcome(status="timeout", reason=f"{stage.value.capitalize()} took over {limit:g} s.")


def _cause_of_death(code: int, stage: Stage) -> str:
    if code >= 0:
        return f"Its process died while {stage.value}, with exit code {code}."
    name = {one.value: one.name for one in signal.Signals}.get(-code, f"signal {-code}")
    cause = "out of memory, most likely" if name == "SIGKILL" else "a crash"
    return f"Its process died while {stage.value}, of {name}: {cause}."


def _process_context() -> Any:
    if sys.platform != "win32":
        # A new process inherits this thread's mask, so a Ctrl-C can't break into its imports.
        resource_tracker.ensure_running()  # first, since it clears the mask
        if threading.current_thread() is not threading.main_thread():
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        # Checking a config has tried its laws and methods, so it shows if they use scikit-learn.
        extra = ["sklearn"] if "sklearn" in sys.modules else []
        multiprocessing.set_forkserver_preload([__name__, *extra, PRELOAD])
    return multiprocessing.get_context(START_METHOD)


def _serve(connection: Connection, conditions: Conditions) -> None:
    """The worker process's main function: receive trials, and send stages and outcomes."""
    _die_with_parent()
    if sys.platform != "win32":  # a second reply would be taken for the next trial's outcome
        os.register_at_fork(after_in_child=connection.close)
    with suppress(OSError):
        os.chdir(conditions.directory)
    os.environ.update(conditions.environment)
    importlib.import_module(PRELOAD)
    # It is a daemon only so that no parent waits for it. A method's pools start as in a script.
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)
    pools = ThreadpoolController()  # the variables reach only libraries yet to be loaded
    meter_cvxpy()
    _limit_highs(conditions.threads)
    with suppress(EOFError, ConnectionError):
        while True:
            trial = connection.recv()
            pools.limit(limits=conditions.threads)  # each time, since a method may change it
            outcome = trial.run(connection.send)
            sys.stdout.flush()  # a kill would lose what the method printed
            connection.send(outcome)


def _limit_highs(threads: int) -> None:
    """HiGHS reads no variable, so each instance starts with the option set."""
    import highspy

    initialize = highspy.Highs.__init__

    def limited(solver: Any) -> None:
        initialize(solver)
        solver.setOptionValue("threads", threads)

    highspy.Highs.__init__ = limited


def _die_with_parent() -> None:
    """A run that is killed outright can't stop its workers, so each arranges its own end."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform != "win32":
        os.setsid()
    if sys.platform == "linux":
        import fcntl

        # The kernel kills the group when the parent's pipe closes, even if a solver holds the GIL.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    else:

        def follow() -> None:
            parent.join()
            _kill_all(_descendants(os.getpid()))
            os._exit(1)

        threading.Thread(target=follow, daemon=True).start()
