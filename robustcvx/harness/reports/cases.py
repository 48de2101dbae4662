"""A run as cases: one method at one data setting, with the outcomes of its trials."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

from robustcvx.harness.config.grid import merged, varying
from robustcvx.harness.storage.records import Outcome, Record, Slot
from robustcvx.harness.tasks import ORACLE, TASKS, Task

Item = TypeVar("Item")


class Result(NamedTuple):
    """A record, in its place in the report."""

    slot: Slot
    record: Record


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
    is_oracle: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    details: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """What a table or a figure may call it."""
        return [self.label, self.family]


@dataclass(frozen=True, eq=False)
class Case:
    """`outcomes` are by trial, and lack those that have no record."""

    setting: Setting
    method: Method
    outcomes: dict[int, Outcome]


@dataclass(frozen=True)
class Run:
    """What tables and figures are made from.

    Attributes:
        config: As the manifest has it.
        blocks: Each data block's name: its label, or else its number in words.
        cases: In the order of the grid.
        unplaced: By block, the trials at settings that have no record at all.
    """

    config: dict[str, Any]
    blocks: list[str]
    cases: list[Case]
    unplaced: Counter[int]

    @classmethod
    def of(cls, config: dict[str, Any], slots: list[Slot], records: Mapping[str, Record]) -> Self:
        """The cases of the slots, as far as the records tell their settings."""
        results = results_of(slots, records)
        blocks = _block_names(config["data"])
        points = grouped(results, lambda r: repr((r.slot.block, r.slot.given, r.record.data)))
        settings = [_setting(point[0], blocks) for point in points]
        methods = _methods(slots, results, {key for s in settings for key in s.axes})
        labels: dict[int, dict[str, None]] = defaultdict(dict)
        for slot in slots:
            labels[slot.block][slot.method] = None
        cases, unplaced = [], Counter(slot.block for slot in slots)
        for setting, point in zip(settings, points, strict=True):
            outcomes: dict[str, dict[int, Outcome]] = {one: {} for one in labels[setting.block]}
            for slot, record in point:
                outcomes[slot.method][record.trial] = record.outcome
            cases += [Case(setting, methods[label], found) for label, found in outcomes.items()]
            unplaced[setting.block] -= len(outcomes) * config["trials"]
        return cls(config, blocks, cases, +unplaced)

    @property
    def task(self) -> Task:
        return TASKS[self.config["task"]]

    @property
    def trials(self) -> int:
        return int(self.config["trials"])

    def peers(self, case: Case) -> list[Case]:
        """Every method's case on the same data sets."""
        return self._by_setting[case.setting]

    @cached_property
    def _by_setting(self) -> dict[Setting, list[Case]]:
        return {cases[0].setting: cases for cases in grouped(self.cases, lambda one: one.setting)}

    def is_labelled(self, block: str | None) -> bool:
        return block is not None and bool(
            self.config["data"][self.blocks.index(block)].get("label")
        )


def results_of(slots: list[Slot], records: Mapping[str, Record]) -> list[Result]:
    """The slots that have a record."""
    return [Result(slot, records[slot.key]) for slot in slots if slot.key in records]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """The items that share a key, in order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def hashable(value: Any) -> Any:
    """A setting's value on an axis."""
    return str(value) if isinstance(value, list | dict) else value


def _block_names(blocks: list[dict[str, Any]]) -> list[str]:
    labels = [block.get("label", "") for block in blocks]
    return [
        label if label and labels.count(label) == 1 else f"{label or 'block'} {index}"
        for index, label in enumerate(labels)
    ]


def _setting(result: Result, blocks: list[str]) -> Setting:
    slot, keys = result.slot, list(result.record.data)
    written = merged(result.record.data, "given", slot.given)
    axes = merged(dict.fromkeys(("block", "method", "metric")), "data", written)
    axes = {key: hashable(value) for key, value in axes.items() if value is not None}
    options = keys[keys.index("attack") + 1 :] if "attack" in keys else []
    return Setting(
        slot.block, written, {"block": blocks[slot.block]} | axes, options, slot.formulas
    )


def _methods(slots: list[Slot], results: list[Result], taken: set[str]) -> dict[str, Method]:
    names: dict[str, str] = {}
    own: dict[str, dict[str, Any]] = defaultdict(dict)
    for slot, record in results:
        names[slot.method] = record.method
        for key, value in (record.options | slot.option_formulas).items():
            if slot.given.get(key) != value:
                own[slot.method][key] = hashable(value)

    def family(label: str) -> str:
        return min((label.partition(f" ({key}=")[0] for key in ["name", *own[label]]), key=len)

    methods, axes = {}, taken | {"method", "metric"}
    for labels in grouped(dict.fromkeys(slot.method for slot in slots), family):
        known = {label: {"name": names[label], **own[label]} for label in labels if label in names}
        options = {
            label: {f"method.{key}" if key in axes else key: one[key] for key in one}
            for label, one in known.items()
        }
        details = varying(list(options.values()))
        for label in labels:
            is_oracle = names.get(label, label) == ORACLE
            methods[label] = Method(
                label, family(label), is_oracle, options.get(label, {}), details
            )
    return methods
