"""Experiments: config → trials → records → tables and plots."""

from robustcvx.harness.experiment import Experiment, load_experiment
from robustcvx.harness.folder import ResultFolder
from robustcvx.harness.report import Report, write_report
from robustcvx.harness.runner import run_trials
from robustcvx.harness.tasks import TASKS, Task

__all__ = [
    "TASKS",
    "Experiment",
    "Report",
    "ResultFolder",
    "Task",
    "load_experiment",
    "run_trials",
    "write_report",
]
