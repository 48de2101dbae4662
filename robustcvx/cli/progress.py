"""What `run` shows while a sweep goes on."""

from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress

from robustcvx.cli.terminal import console
from robustcvx.harness import Experiment, ResultFolder, Watcher
from robustcvx.harness.config.grid import spell
from robustcvx.harness.storage.records import Record

REASONS_SHOWN = 5  # for each method; the report lists them all


class ProgressBar(Watcher):
    """A bar on standard error, with each new kind of failure above it as soon as it happens."""

    def __init__(self) -> None:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        self.bar = Progress(*columns, console=console(stderr=True), transient=True)
        self._labels: dict[str, str] = {}
        self._shown: dict[str, set[str]] = {}

    def began(self, experiment: Experiment, pending: int, archive: Path | None) -> None:
        self._labels = {slot.key: slot.method for slot in experiment.manifest.slots}
        total = len(experiment.trials)
        if archive:
            changes = ResultFolder(archive).changes_to(experiment.manifest)
            self._say(f"{changes} The earlier run is now in {archive}.")
        if pending < total:
            self._say(f"Resuming: {total - pending:,} of {total:,} trials are done already.")
        self._trials = self.bar.add_task("Trials", total=total, completed=total - pending)

    def ended(self, record: Record) -> None:
        self.bar.advance(self._trials)
        label, outcome = self._labels[record.key], record.outcome
        shown = self._shown.setdefault(label, set())
        if outcome.reason and outcome.reason not in shown and len(shown) < REASONS_SHOWN:
            shown.add(outcome.reason)
            data = ", ".join(spell(*item) for item in record.data.items())
            self._say(f"{label}: {outcome.status}. {outcome.reason}", style="red")
            self._say(f"  First in trial {record.trial} of {data:.200}.", style="dim")

    def _say(self, text: str, style: str = "") -> None:
        self.bar.console.print(text, style=style, soft_wrap=True)
