"""Running trials side by side, in this machine's threads or a Dask cluster's.

A thread only supervises a `Worker` process, so results, time-outs and crashes are the same on both.
"""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import TypeAlias
from uuid import uuid4

from robustcvx.datasets.sources import DATA_VARIABLE
from robustcvx.harness.config.schema import Config
from robustcvx.harness.running.cluster import on_cluster, remote_outcome
from robustcvx.harness.running.worker import Conditions, Worker
from robustcvx.harness.storage.environment import usable_cores
from robustcvx.harness.storage.records import Outcome, Record
from robustcvx.harness.trials.trial import Trial
from robustcvx.relaxations.calibration import CACHE_VARIABLE

MOST_DEFAULT_JOBS = 4  # more would compete for memory and its bandwidth, and spoil the timing
QUEUED_ON_A_CLUSTER = 2_000
KILLS_DASK_WORKERS = Outcome(
    status="failed",
    reason="Dask lost one worker after another to it, even when it ran alone: out of memory, "
    "most likely.",
)

Submit: TypeAlias = Callable[[Trial], Future[Outcome]]


def run_trials(
    trials: Sequence[Trial], config: Config, jobs: int | None = None, scheduler: str | None = None
) -> Generator[Record, None, None]:
    """Yield each trial's record as it ends. Closing the generator kills those under way.

    No more than `jobs` trials have begun and not been yielded, so a kill loses no more.
    """
    if not trials:
        return
    variables = {
        name: os.environ[name] for name in [DATA_VARIABLE, CACHE_VARIABLE] if name in os.environ
    }
    conditions = Conditions(uuid4().hex, config.timeout, config.threads, str(Path.cwd()), variables)
    outcome_of = remote_outcome if scheduler else Future[Outcome].result
    if scheduler:
        executor, capacity = on_cluster(conditions, scheduler), QUEUED_ON_A_CLUSTER
    else:
        capacity = jobs or max(1, min(usable_cores() // config.threads, MOST_DEFAULT_JOBS))
        executor = _in_threads(conditions, capacity)
    # Dask blames a worker's death on every trial sent to it, even those that only waited there.
    # So lost trials run again in ever smaller batches, and only one that is lost alone has failed.
    batches = [trials]
    with executor as submit:
        while batches:
            batch, lost = batches.pop(), []
            for trial, future in _as_completed(batch, submit, capacity):
                outcome = outcome_of(future)
                if outcome is not None or len(batch) == 1:
                    yield trial.record(outcome or KILLS_DASK_WORKERS, config.timeout)
                else:
                    lost.append(trial)
            batches += filter(None, [lost[::2], lost[1::2]])


def _as_completed(
    trials: Sequence[Trial], submit: Submit, capacity: int
) -> Iterator[tuple[Trial, Future[Outcome]]]:
    """Each trial with its future as it ends, with at most `capacity` submitted at a time."""
    waiting = iter(trials)
    running: dict[Future[Outcome], Trial] = {}
    ended: SimpleQueue[Future[Outcome]] = SimpleQueue()
    while True:
        for trial in islice(waiting, capacity - len(running)):
            future = submit(trial)
            running[future] = trial
            future.add_done_callback(ended.put)
        if not running:
            return
        future = ended.get()
        yield running.pop(future), future


@contextmanager
def _in_threads(conditions: Conditions, jobs: int) -> Iterator[Submit]:
    workers = [Worker(conditions) for _ in range(jobs)]
    idle = workers.copy()

    def run(trial: Trial) -> Outcome:
        worker = idle.pop()
        try:
            return worker.run(trial)
        finally:
            idle.append(worker)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            yield lambda trial: pool.submit(run, trial)
        finally:
            for worker in workers:
                worker.close()
