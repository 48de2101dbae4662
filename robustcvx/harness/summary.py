"""Records summed up over trials: what every table and plot shows."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from robustcvx.datasets import DEFAULT_MODEL
from robustcvx.harness.config import worst_over
from robustcvx.harness.floors import Floor
from robustcvx.harness.grid import digest, merged, spell, varying
from robustcvx.harness.records import Manifest, Outcome, Record, Slot
from robustcvx.harness.tasks import ORACLE, TASKS


class Result(NamedTuple):
    """A record, in its place in the report."""

    slot: Slot
    record: Record


@dataclass(frozen=True)
class Cell:
    """One method's trials at one data setting.

    Attributes:
        outcomes: The trials that the error is taken from.
        milder: If the setting is the worst of several, the trials at the others.
        figure: The metric that stands as the error.
    """

    outcomes: list[Outcome]
    milder: list[Outcome] = field(default_factory=list)
    figure: str = "error"

    @classmethod
    def worst(cls, cells: list[Self]) -> Self:
        """The cell of largest mean error. The others' failures and times still count."""
        worst = max(cells, key=lambda cell: cell.mean if cell.errors else -math.inf)
        milder = [o for cell in cells if cell is not worst for o in cell.outcomes]
        return cls(worst.outcomes, milder, worst.figure)

    @property
    def everything(self) -> list[Outcome]:
        return self.outcomes + self.milder

    @property
    def errors(self) -> list[float]:
        return [o.metrics[self.figure] for o in self.outcomes if self.figure in o.metrics]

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
        return Counter(outcome.status for outcome in self.everything if outcome.status != "ok")


@dataclass(frozen=True)
class Series:
    """One method's cells, one for each of a panel's settings."""

    label: str
    is_oracle: bool
    cells: list[Cell]

    @property
    def seconds(self) -> float:
        """The median time of a trial, or NaN if none ended well."""
        times = [o.seconds for cell in self.cells for o in cell.everything if o.seconds is not None]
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
        floors: The information-theoretic floor, by column, for those to which one applies.
    """

    label: str
    shared: str
    settings: list[dict[str, Any]]
    series: list[Series]
    error_name: str
    trials: int
    floors: dict[int, Floor] = field(default_factory=dict)


def summarize(manifest: Manifest, results: list[Result]) -> list[Panel]:
    """A panel for each data block that has results."""
    blocks = dict.fromkeys(result.slot.block for result in results)
    return [_panel(manifest, [r for r in results if r.slot.block == block]) for block in blocks]


def _panel(manifest: Manifest, results: list[Result]) -> Panel:
    task, first = TASKS[manifest.config["task"]], results[0].slot
    block = manifest.config["data"][first.block]
    hidden, figure = worst_over(block), manifest.config.get("figure", "error")
    name, floor_of = (task.error_name, task.floor) if figure == "error" else (figure, None)
    columns, is_oracle = {}, {}
    cases: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)  # the settings under a column
    outcomes = defaultdict(list)
    for slot, record in results:
        settings = merged(record.data, "given", slot.given)
        shown = _without(settings, hidden, list(record.data))
        column, case = digest(shown), digest(settings)
        columns[column], cases[column][case] = shown, settings
        is_oracle[slot.method] = record.method == ORACLE
        outcomes[slot.method, case].append(record.outcome)

    def cell(label: str, column: str) -> Cell:
        return Cell.worst([Cell(outcomes[label, case], figure=figure) for case in cases[column]])

    points = list(columns.values())
    # A lone column needs a heading too.
    axes = varying(points) or [key for key in ("attack", "eps", "inliers") if key in points[0]][:1]
    shared = [
        "given " * (key in first.given and key not in results[0].record.data) + spell(key, value)
        for key, value in points[0].items()
        if key not in axes and (key, value) != ("contamination", DEFAULT_MODEL)
    ]
    floors = {
        index: floor_of and floor_of(list(cases[column].values()), "attack" in hidden)
        for index, column in enumerate(columns)
    }
    return Panel(
        label=block.get("label", ""),
        shared=", ".join(shared),
        settings=[{key: point[key] for key in axes if key in point} for point in points],
        series=[
            Series(label, oracle, [cell(label, column) for column in columns])
            for label, oracle in sorted(is_oracle.items(), key=lambda item: item[1])
        ],
        error_name=name + (f", worst over {' and '.join(hidden)}" if hidden else ""),
        trials=manifest.config["trials"],
        floors={index: floor for index, floor in floors.items() if floor},
    )


def _without(settings: dict[str, Any], hidden: list[str], data_keys: list[str]) -> dict[str, Any]:
    """The settings that head a column. A hidden attack takes its options with it."""
    if "attack" in hidden:
        hidden = hidden + data_keys[data_keys.index("attack") :]  # its options follow it
    return {key: value for key, value in settings.items() if key not in hidden}
