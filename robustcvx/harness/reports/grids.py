"""A table as text, ready for any of the formats."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, Self

import pandas as pd

from robustcvx.harness.reports.numbers import Entry
from robustcvx.harness.reports.specs import TableSpec

Heading = tuple[str, ...]  # from the outermost axis to the innermost


@dataclass(frozen=True)
class Grid:
    """One part of a table.

    Attributes:
        entries: An Entry a cell. Each column's name is a Heading. The index has the row's section,
            which a rule parts from the next, and then its labels, under their axes' names.
    """

    title: str
    entries: pd.DataFrame

    @property
    def corner(self) -> list[Any]:
        return list(self.entries.index.names[1:])

    @property
    def headings(self) -> list[Any]:
        return list(self.entries.columns)

    def columns(self) -> Iterator[tuple[Heading, list[Entry]]]:
        return zip(self.headings, self.entries.to_numpy().T.tolist(), strict=True)

    def body(self) -> Iterator[tuple[bool, list[str], list[Entry]]]:
        """For each row: whether a rule is above it, its labels, and its entries.

        Outer labels that repeat those above them are blank.
        """
        section, above = self.entries.index[0][0], list[str]()
        for (own, *labels), entries in zip(
            self.entries.index, self.entries.to_numpy(), strict=True
        ):
            same = next((at for at, text in enumerate(above) if text != labels[at]), 0)
            yield bool(own != section), [""] * same + labels[same:], list(entries)
            section, above = own, labels

    def stacks(self) -> list[Heading]:
        """The headings at one length, with blanks above the last line of the shorter ones."""
        depth = max(map(len, self.entries.columns))
        return [(*one[:-1], *[""] * (depth - len(one)), one[-1]) for one in self.entries.columns]

    def heading_rows(self) -> list[list[tuple[str, int]]]:
        """Each line of the headings, as texts with the number of columns that they span."""
        stacks = self.stacks()
        spanning = [
            [(start[-1], len(list(run))) for start, run in groupby(s[:level] for s in stacks)]
            for level in range(1, len(stacks[0]))
        ]
        return [*spanning, [(stack[-1], 1) for stack in stacks]]

    def reworded(self, write: Callable[[str], str]) -> Self:
        """With its title, headings and labels written another way."""
        rows = [(section, *map(write, labels)) for section, *labels in self.entries.index]
        index = pd.MultiIndex.from_tuples(rows, names=[None, *map(write, self.corner)])
        headings = [tuple(map(write, heading)) for heading in self.entries.columns]
        columns = pd.Index(headings, tupleize_cols=False)
        return type(self)(write(self.title), pd.DataFrame(self.entries.to_numpy(), index, columns))

    def split(self, room: int, width: Callable[[Heading, list[Entry]], int]) -> list[Self]:
        """As few grids as keep their labels and columns within the room, evenly filled.

        Columns under one heading stay together if they fit.
        """
        labels = zip(self.corner, *(row[1:] for row in self.entries.index), strict=True)
        room -= sum(max(map(len, texts)) + 2 for texts in labels)
        units: list[list[int]] = []  # the widths of columns that stay together
        for _, run in groupby(self.columns(), lambda column: column[0][0]):
            widths = [width(*column) for column in run]
            units += [widths] if sum(widths) <= room else [[one] for one in widths]
        count = len(_starts(units, room))
        least = bisect_left(range(room), True, key=lambda less: len(_starts(units, less)) <= count)
        bounds = pairwise([*_starts(units, least), None])
        return [replace(self, entries=self.entries.iloc[:, start:end]) for start, end in bounds]


@dataclass(frozen=True)
class TextTable:
    """`setting` has what all the grids share, and `note` how to read them."""

    spec: TableSpec
    setting: str
    note: str
    grids: list[Grid]

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def headings(self) -> list[str]:
        """What stands above it in a paper. With no words of its own, its settings name it."""
        texts = [self.spec.title, self.spec.caption, self.setting * self.spec.settings]
        return [text.strip() for text in texts if text.strip()] or [self.setting or self.name]


def _starts(units: list[list[int]], room: int) -> list[int]:
    """The first column of each part, if each takes as many units as it has room for."""
    starts, column, left = [], 0, 0
    for widths in units:
        if sum(widths) > left:
            starts.append(column)
            left = room
        column, left = column + len(widths), left - sum(widths)
    return starts
