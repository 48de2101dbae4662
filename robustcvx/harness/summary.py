"""Records summed up over trials: what every table and plot shows."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from robustcvx.harness.grid import digest, spell, varying
from robustcvx.harness.records import Manifest, Outcome, Record, Slot
from robustcvx.harness.tasks import ORACLE, TASKS
from robustcvx.harness.trial import merged


class Result(NamedTuple):
    """A record, in its place in the report."""

    slot: Slot
    record: Record


@dataclass(frozen=True)
class Cell:
    """One method's trials at one data setting."""

    outcomes: list[Outcome]

    @property
    def errors(self) -> list[float]:
        return [outcome.metrics["error"] for outcome in self.outcomes if outcome.status == "ok"]

    @property
    def mean(self) -> float:
        """The mean error of the trials that ended well, or NaN if none did."""
        return sum(self.errors) / len(self.errors) if self.errors else math.nan

    @property
    def standard_error(self) -> float:
        """NaN unless two trials ended well."""
        errors, mean = self.errors, self.mean
        if len(errors) < 2:
            return math.nan
        deviation = math.hypot(*(error - mean for error in errors))
        return deviation / math.sqrt(len(errors) * (len(errors) - 1))

    @property
    def setbacks(self) -> Counter[str]:
        """How many trials failed, timed out or were skipped."""
        return Counter(outcome.status for outcome in self.outcomes if outcome.status != "ok")


@dataclass(frozen=True)
class Series:
    """One method's cells, one for each of a panel's settings."""

    label: str
    is_oracle: bool
    cells: list[Cell]

    @property
    def seconds(self) -> float:
        """The median time of a trial, or NaN if none ended well."""
        times = [o.seconds for cell in self.cells for o in cell.outcomes if o.seconds is not None]
        return float(np.median(times)) if times else math.nan


@dataclass(frozen=True)
class Panel:
    """One data block's results.

    Attributes:
        label: The block's label, which may be empty.
        shared: The settings that don't vary, in words.
        settings: The ones that do, for each column.
        series: One a method, the oracle last.
        error_name: What the cells measure.
        trials: How many a cell should have.
    """

    label: str
    shared: str
    settings: list[dict[str, Any]]
    series: list[Series]
    error_name: str
    trials: int


def summarize(manifest: Manifest, results: list[Result]) -> list[Panel]:
    """A panel for each data block that has results."""
    blocks = dict.fromkeys(result.slot.block for result in results)
    return [_panel(manifest, [r for r in results if r.slot.block == block]) for block in blocks]


def _panel(manifest: Manifest, results: list[Result]) -> Panel:
    columns, is_oracle = {}, {}
    outcomes = defaultdict(list)
    for slot, record in results:
        settings = merged(record.data, "given", slot.given)
        column = digest(settings)
        columns[column] = settings
        is_oracle[slot.method] = record.method == ORACLE
        outcomes[slot.method, column].append(record.outcome)
    points = list(columns.values())
    axes = varying(points) or ["attack"]  # a lone column needs a heading too
    first = results[0].slot
    shared = [
        ("given " if key in first.given else "") + spell(key, value)
        for key, value in points[0].items()
        if key not in axes
    ]
    return Panel(
        label=manifest.config["data"][first.block].get("label", ""),
        shared=", ".join(shared),
        settings=[{key: point[key] for key in axes if key in point} for point in points],
        series=[
            Series(label, oracle, [Cell(outcomes[label, column]) for column in columns])
            for label, oracle in sorted(is_oracle.items(), key=lambda item: item[1])
        ],
        error_name=TASKS[manifest.config["task"]].error_name,
        trials=manifest.config["trials"],
    )
