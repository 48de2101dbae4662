"""Experiments: config → trials → records → tables and plots."""

from importlib import import_module
from typing import TYPE_CHECKING

from robustcvx.harness.attack_search import WorstCase, worst_case
from robustcvx.harness.experiment import Experiment, load_experiment
from robustcvx.harness.storage.folder import ResultFolder
from robustcvx.harness.sweep import Watcher, run_sweep
from robustcvx.harness.tasks import TASKS, Task

if TYPE_CHECKING:
    from robustcvx.harness.reports.report import Report, write_report
    from robustcvx.harness.reports.spreadsheet import load_results
else:

    def __getattr__(name: str) -> object:
        """The reports, on first use: they import pandas, which a worker has no need of."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = "spreadsheet" if name == "load_results" else "report"
        return getattr(import_module(f"{__name__}.reports.{home}"), name)


__all__ = [
    "TASKS",
    "Experiment",
    "Report",
    "ResultFolder",
    "Task",
    "Watcher",
    "WorstCase",
    "load_experiment",
    "load_results",
    "run_sweep",
    "worst_case",
    "write_report",
]
