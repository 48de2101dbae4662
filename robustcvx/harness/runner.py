"""Running trials in worker processes, each of which can be killed on its own."""

import importlib
import multiprocessing
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future, as_completed
from typing import Any

from pebble import ProcessExpired, ProcessPool
from threadpoolctl import threadpool_limits

from robustcvx.core.checks import as_count
from robustcvx.harness.experiment import Experiment
from robustcvx.harness.records import Outcome, Record
from robustcvx.harness.trial import Trial
from robustcvx.harness.user_code import UserFunction

# Methods import these on first use, which would otherwise happen on some trial's clock.
SLOW_IMPORTS = ["robustcvx.harness.runner", "scipy.linalg", "cvxpy", "sklearn.datasets"]
MOST_DEFAULT_JOBS = 4  # a container may see far more cores than it may use


def run_trials(experiment: Experiment, jobs: int | None = None) -> Iterator[Record]:
    """Run the trials, `jobs` at a time, and yield each one's record as it ends.

    Workers import the main module, so a script calls this under `if __name__ == "__main__"`.
    """
    config, trials = experiment.config, experiment.trials
    if jobs is None:
        jobs = max(1, min((os.cpu_count() or 1) // config.threads, MOST_DEFAULT_JOBS))
    pool = ProcessPool(
        max_workers=min(as_count(jobs, "jobs"), len(trials)),
        initializer=_prepare_worker,
        initargs=[{own for trial in trials for own in trial.user_code}, config.threads],
        context=_process_context(),
    )
    try:
        futures: dict[Future[Outcome], Trial] = {
            pool.schedule(trial.run, timeout=config.timeout): trial for trial in trials
        }
        for future in as_completed(futures):
            yield futures[future].record(_outcome(future, config.timeout))
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()


def _process_context() -> Any:
    """A fork server pays for the imports once, however many workers are killed and replaced."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW_IMPORTS)
    return context


def _prepare_worker(functions: set[UserFunction], threads: int) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    for module in SLOW_IMPORTS:
        importlib.import_module(module)
    for function in functions:
        function.load()
    threadpool_limits(threads)  # last, since it reaches only the libraries already loaded


def _exit_with_parent() -> None:
    """A run that is killed outright can't stop its workers, so each one watches for that."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _outcome(future: Future[Outcome], timeout: float | None) -> Outcome:
    late = Outcome(status="timeout", reason=f"It ran past the timeout of {timeout} s.")
    try:
        outcome = future.result()
    except TimeoutError:
        return late
    except ProcessExpired as error:
        reason = f"Its process died with exit code {error.exitcode}: a crash, or out of memory."
        return Outcome(status="failed", reason=reason)
    # The pool looks at the clock only now and then, so a trial can slip past it.
    return late if timeout and (outcome.seconds or 0) > timeout else outcome
