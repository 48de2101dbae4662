"""A config's own metrics."""

import math
import numbers
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.plugin import Plugin
from robustcvx.datasets import Dataset
from robustcvx.datasets.options import checked_options, name_and_options
from robustcvx.harness.config.grid import expand, spell
from robustcvx.harness.user_code.functions import UserFunction


@dataclass(frozen=True)
class Metric:
    """The user's `metric(estimate, data)`, with one value for each of its options."""

    own: UserFunction
    options: dict[str, Any]

    @property
    def column(self) -> str:
        """Its heading in results.csv, such as "top_error (k=5)"."""
        details = ", ".join(spell(*item) for item in self.options.items())
        return f"{self.own.name} ({details})" if details else self.own.name

    def measure(self, estimate: Estimate, data: Dataset) -> dict[str, float]:
        """Its value by its heading, or nothing if it returns None or NaN: it doesn't apply."""
        value = self.own(estimate, data, **self.options)
        if not isinstance(value, numbers.Real | np.bool_ | None):
            raise InputError(f"The metric {self.own} must return one number; got {value!r:.60}.")
        return {} if value is None or math.isnan(value) else {self.column: float(value)}


def read_metrics(written: list[Any], folder: Path) -> list[Metric]:
    """A metric for each point of the grids under a config's `metrics`."""
    metrics = []
    for point in expand({"metrics": written}) if written else []:
        name, options = name_and_options("metric", point["metrics"])
        own = UserFunction.find(str(name), folder)
        metrics.append(Metric(own, checked_options(str(own), Plugin("metric", own), options)))
    return metrics
