"""Experiments: config → trials → records → tables and plots."""

from robustcvx.harness.attack_search import WorstCase, worst_case
from robustcvx.harness.experiment import Experiment, load_experiment
from robustcvx.harness.reports.report import Report, write_report
from robustcvx.harness.reports.spreadsheet import load_results
from robustcvx.harness.storage.folder import ResultFolder
from robustcvx.harness.sweep import Watcher, run_sweep
from robustcvx.harness.tasks import TASKS, Task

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
