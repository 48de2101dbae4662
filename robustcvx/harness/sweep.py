"""An experiment in its result folder: what is done already, and running the rest."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from robustcvx.core.checks import as_count
from robustcvx.core.errors import InputError
from robustcvx.harness.experiment import Experiment
from robustcvx.harness.running.runner import run_trials
from robustcvx.harness.storage.environment import hardware
from robustcvx.harness.storage.folder import ResultFolder
from robustcvx.harness.storage.records import Record
from robustcvx.harness.trials.trial import Trial


class Watcher:
    """Callbacks for the progress of a sweep. These do nothing."""

    def began(self, experiment: Experiment, pending: int, archive: Path | None) -> None:
        """Before the first trial. `archive` is where the folder's earlier run went, if any."""

    def ended(self, record: Record) -> None:
        """After each trial, once its record is saved."""


def run_sweep(
    experiment: Experiment,
    out: str | Path,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    retry: bool = False,
    watcher: Watcher | None = None,
) -> ResultFolder:
    """Run the trials that the folder has no record of.

    Workers import the main module, so a script calls this under `if __name__ == "__main__"`.

    Args:
        experiment: From `load_experiment`.
        out: The result folder. It is made if need be.
        jobs: Trials at a time. By default the number of cores, up to 4.
        scheduler: The address of a Dask scheduler to run them on instead.
        retry: Whether to run again those that failed, timed out or were skipped.
        watcher: Gets a call as the sweep begins, and after each trial.
    """
    if jobs is not None and as_count(jobs, "jobs") and scheduler:
        raise InputError("With a scheduler, its workers' threads are the jobs. Leave out jobs.")
    folder, watcher = ResultFolder(Path(out)), watcher or Watcher()
    with folder.claimed():
        archive = folder.begin(experiment.manifest.model_copy(update={"hardware": hardware()}))
        pending = pending_trials(experiment, folder.records(), retry=retry)
        watcher.began(experiment, len(pending), archive)
        with closing(run_trials(pending, experiment.config, jobs, scheduler)) as records:
            for record in records:
                folder.save(record)
                watcher.ended(record)
    return folder


def pending_trials(
    experiment: Experiment, records: Mapping[str, Record], *, retry: bool = False
) -> list[Trial]:
    """The trials that have no record, or one that the present timeout would change."""

    def is_done(record: Record | None) -> bool:
        if record is None or (retry and record.outcome.status != "ok"):
            return False
        return record.holds_under(experiment.config.timeout)

    return [trial for trial in experiment.trials if not is_done(records.get(trial.key))]
