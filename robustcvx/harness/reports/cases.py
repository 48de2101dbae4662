"""A run as one DataFrame of trials. A case is one method at one data setting."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd

from robustcvx.harness.config.grid import merged, varying
from robustcvx.harness.reports.columns import OUTCOME_METRICS
from robustcvx.harness.reports.frames import as_frame, firsts, groups_of
from robustcvx.harness.storage.records import Outcome, Record, Slot
from robustcvx.harness.tasks import ORACLE, TASKS, Task


@dataclass(frozen=True, eq=False)
class Setting:
    """A point of the data grid.

    Attributes:
        block: Its block's number.
        written: The data's settings and what is `given`.
        axes: The same with the block's name, and with lists as text, so that all can be hashed.
        attack_options: The axes that go with the attack.
        derived: The formula of each axis that has one.
    """

    block: int
    written: dict[str, Any]
    axes: dict[str, Any]
    attack_options: list[str]
    derived: dict[str, str]


@dataclass(frozen=True, eq=False)
class Method:
    """A method with one value for each option.

    Attributes:
        label: Its label, with the options that set it apart from the rest of its `family`.
        family: The label as it was written.
        options: Its own, by their names as axes.
        details: Those that vary in its family.
    """

    label: str
    family: str
    is_oracle: bool
    options: dict[str, Any]
    details: list[str]

    @property
    def names(self) -> list[str]:
        """What a table or a figure may call it."""
        return [self.label, self.family]


@dataclass(frozen=True)
class Run:
    """What tables and figures are made from.

    Attributes:
        config: As the manifest has it.
        blocks: Each data block's name: its label, or else its number in words.
        records: The `record_frame`, in the order of the slots.
        cases: A row a case, in the order of the grid: its `block`, its `setting` and that one's
            number, `point`, and its `method` and that one's `label`.
        trials: A row for each trial of each case: `case`, `trial`, and the columns of
            `record_frame`. One that has no record has the status "missing".
        unplaced: By block, the trials at settings that have no record at all.
    """

    config: dict[str, Any]
    blocks: list[str]
    records: pd.DataFrame
    cases: pd.DataFrame
    trials: pd.DataFrame
    unplaced: "pd.Series[int]"

    @classmethod
    def of(cls, config: dict[str, Any], slots: list[Slot], records: Mapping[str, Record]) -> Self:
        """The cases of the slots, as far as the records tell their settings."""
        blocks, found = _block_names(config["data"]), record_frame(slots, records)
        written = [
            repr((one.given, data)) for one, data in zip(found.slot, found.data, strict=True)
        ]
        found["point"] = groups_of(found.assign(written=written), ["block", "written"])
        points = found.iloc[firsts(found.point.to_numpy())]
        settings = [_setting(*one, blocks) for one in zip(points.slot, points.data, strict=True)]
        planned = pd.DataFrame([(s.block, s.method) for s in slots], columns=["block", "label"])
        methods = _methods(planned, found, {key for one in settings for key in one.axes})

        cases = points[["point", "block"]].assign(setting=pd.Series(settings, points.index))
        cases = cases.merge(planned.drop_duplicates(), how="left")
        cases["method"] = cases.label.map(methods)
        numbers = pd.DataFrame({"trial": range(config["trials"])})
        trials = cases[["point", "label"]].reset_index(names="case").merge(numbers, how="cross")
        keys = ["point", "label", "trial"]
        trials = trials.merge(found.drop_duplicates(keys), how="left", on=keys)
        trials["status"] = trials.status.where(trials.status.notna(), "missing")
        placed = config["trials"] * cases.block.value_counts()
        unplaced = planned.block.value_counts().sub(placed, fill_value=0).clip(lower=0)
        return cls(config, blocks, found, cases, trials, unplaced.astype(int))

    @property
    def task(self) -> Task:
        return TASKS[self.config["task"]]

    @cached_property
    def settings(self) -> pd.DataFrame:
        """Each case's value on each axis of the data."""
        return as_frame(setting.axes for setting in self.cases.setting)

    @cached_property
    def options(self) -> pd.DataFrame:
        """Each case's value of each method option."""
        return as_frame(method.options for method in self.cases.method)

    @property
    def axes(self) -> list[str]:
        """Every name that a table or a figure can use as an axis."""
        return ["method", "metric", *self.settings.columns, *self.options.columns]

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row a trial and a column a metric, with NaN unless the trial ended well."""
        ended = self.trials[self.trials.status == "ok"]
        measured = pd.DataFrame(list(ended.metrics), ended.index)
        return (
            measured.assign(**ended[list(OUTCOME_METRICS)]).astype(float).reindex(self.trials.index)
        )

    @cached_property
    def first_trials(self) -> pd.DataFrame:
        """By case, the trial that stores a history and a picture."""
        return self.trials[self.trials.trial == 0].set_index("case")

    def is_labelled(self, block: str | None) -> bool:
        return block is not None and bool(
            self.config["data"][self.blocks.index(block)].get("label")
        )


def record_frame(slots: list[Slot], records: Mapping[str, Record]) -> pd.DataFrame:
    """A row for each slot that has a record.

    The columns are the `slot`, its `block` and `label`, and the record's and the outcome's fields.
    """
    rows = [
        (slot, slot.block, slot.method, *vars(record).values(), *vars(record.outcome).values())
        for slot in slots
        if (record := records.get(slot.key))
    ]
    columns = ["slot", "block", "label", *Record.model_fields, *Outcome.model_fields]
    return pd.DataFrame(rows, columns=columns, dtype=object).astype({"block": int, "trial": int})


def hashable(value: Any) -> Any:
    """A setting's value on an axis."""
    return str(value) if isinstance(value, list | dict) else value


def _block_names(blocks: list[dict[str, Any]]) -> list[str]:
    labels = [block.get("label", "") for block in blocks]
    return [
        label if label and labels.count(label) == 1 else f"{label or 'block'} {index}"
        for index, label in enumerate(labels)
    ]


def _setting(slot: Slot, data: dict[str, Any], blocks: list[str]) -> Setting:
    keys, written = list(data), merged(data, "given", slot.given)
    axes = merged(dict.fromkeys(("block", "method", "metric")), "data", written)
    axes = {key: hashable(value) for key, value in axes.items() if value is not None}
    options = keys[keys.index("attack") + 1 :] if "attack" in keys else []
    return Setting(
        slot.block, written, {"block": blocks[slot.block]} | axes, options, slot.formulas
    )


def _methods(planned: pd.DataFrame, found: pd.DataFrame, taken: set[str]) -> dict[str, Method]:
    """By label. A method with no record has no options that we know of."""
    own: dict[str, dict[str, Any]] = defaultdict(dict)
    for slot, name, written in zip(found.slot, found.method, found.options, strict=True):
        own[slot.method]["name"] = name
        for key, value in (written | slot.option_formulas).items():
            if slot.given.get(key) != value:
                own[slot.method][key] = hashable(value)

    def family_of(label: str) -> str:
        return min((label.partition(f" ({key}=")[0] for key in ["name", *own[label]]), key=len)

    methods, axes = {}, taken | {"method", "metric"}
    labels = planned.label.drop_duplicates()
    for family, members in labels.groupby(labels.map(family_of)):
        options = {
            label: {f"method.{key}" if key in axes else key: one for key, one in own[label].items()}
            for label in members
        }
        details = varying([one for one in options.values() if one])
        for label in members:
            is_oracle = own[label].get("name", label) == ORACLE
            methods[label] = Method(label, str(family), is_oracle, options[label], details)
    return methods
