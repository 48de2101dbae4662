"""Trials on a Dask cluster. Each of its threads supervises one `Worker` process."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import current_process
from typing import Any
from uuid import uuid4

from robustcvx.core.errors import InputError, RobustcvxError
from robustcvx.harness.running.worker import Conditions, Worker
from robustcvx.harness.storage.environment import versions
from robustcvx.harness.storage.records import Outcome
from robustcvx.harness.trials.trial import Trial

CONNECT_SECONDS = 10

# These live in each of Dask's worker processes.
_workers: dict[int, Worker] = {}  # by the thread that supervises each
_ended_sweeps: set[str] = set()


@contextmanager
def on_cluster(conditions: Conditions, address: str) -> Iterator[Callable[[Trial], Any]]:
    """A function that submits a trial, and returns a future for `remote_outcome`.

    A fault of the cluster is no trial's outcome, so it stops the sweep.
    """
    with _without_dasks_log(), _connect(address) as client:

        def submit(trial: Trial) -> Any:
            task = partial(_run, trial, conditions, versions())  # opaque, so Dask won't search it
            return client.submit(task, key=f"trial-{uuid4().hex}")  # new, also on a second try

        try:
            yield submit
        except RobustcvxError:
            raise
        except Exception as error:
            raise RobustcvxError(
                f"The cluster failed, or its scheduler has gone ({error!r:.200}). "
                f"The same command resumes the sweep."
            ) from None
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_end_sweep, conditions.sweep, on_error="ignore")


def remote_outcome(future: Any) -> Outcome | None:
    """None if Dask gave up on the trial, having lost the workers that it was sent to.

    Not for Dask's callback thread, which would wait for ever on a client that has closed.
    """
    from distributed import KilledWorker

    try:
        outcome: Outcome = future.result()
    except KilledWorker:
        return None
    return outcome


@contextmanager
def _without_dasks_log() -> Iterator[None]:
    """Its client logs a traceback for a lost scheduler, which `on_cluster` puts in words."""
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. Install robustcvx with its extra [dask]."
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Can't reach a Dask scheduler at {address}: {error}") from None


def _run(trial: Trial, conditions: Conditions, wanted: dict[str, str]) -> Outcome:
    for package, version in versions().items():
        if version != wanted[package]:
            raise InputError(
                f"A Dask worker has {package} {version}, and this command has {wanted[package]}. "
                f"Start the workers again from the same environment."
            )
    current_process().daemon = False  # Dask's workers are daemons, which may have no children
    thread = threading.get_ident()
    worker = _workers.get(thread)
    if worker is None or worker.conditions != conditions:
        if worker:
            worker.close()
        worker = _workers[thread] = Worker(conditions)
    if conditions.sweep in _ended_sweeps:
        raise CancelledError
    return worker.run(trial)


def _end_sweep(sweep: str) -> None:
    _ended_sweeps.add(sweep)
    for worker in list(_workers.values()):
        if worker.conditions.sweep == sweep:
            worker.close()
