"""A table as LaTeX that needs only the booktabs package."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import pandas as pd

from robustcvx.harness.reports.grids import Grid, Heading, TextTable
from robustcvx.harness.reports.latex_text import escape, finished, prepared
from robustcvx.harness.reports.maths import as_plain
from robustcvx.harness.reports.numbers import Entry

CHARACTERS_AN_INCH = 16.6
LINES_A_PAGE = 46
MOST_WAITING_FLOATS = 12
SPANNED = "\1"  # a cell that its left neighbour covers; a Styler spans only headings


def as_latex(table: TextTable) -> str:
    """A `table` environment, continued in more of them if it is too long for a page."""
    room = int(CHARACTERS_AN_INCH * table.spec.width)
    write = partial(escape, has_maths=table.spec.maths)
    caption = " ".join(text + "." * (text[-1] not in ".?!") for text in table.headings)
    short = f"[{{{write(table.spec.title)}}}]" * bool(table.spec.title)  # for the list of tables
    pages = [[rf"\caption{short}{{{write(caption)}}}\label{{tab:{table.name}}}"]]
    lines = (len(caption) + len(table.note)) // room + 2
    for index, grid in enumerate(piece for whole in table.grids for piece in _pieces(whole, room)):
        tabular = _tabular(grid, table.spec.maths)
        height = tabular.count(r"\\") + 3
        if index and lines + height > LINES_A_PAGE:
            pages.append([r"\tablename~\thetable, continued."])
            lines = 0
        pages[-1].append(tabular)
        lines += height
    note = write(re.sub("(?<=[†‡]) ", "\N{NO-BREAK SPACE}", table.note))
    pages[0].append(rf"\parbox{{\linewidth}}{{\scriptsize {note}}}")
    return "".join(
        _float(page) + "\\clearpage\n" * (number % MOST_WAITING_FLOATS == 0)
        for number, page in enumerate(pages, start=1)
    )


def _float(blocks: list[str]) -> str:
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        "\n\\par\\medskip\n".join(blocks),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _pieces(grid: Grid, room: int) -> Iterator[Grid]:
    """The grid in pieces that each fit a page."""

    def width(heading: Heading, entries: list[Entry]) -> int:
        figures = max(_length(one.value) for one in entries) + 1
        figures += max(_length(one.spread) for one in entries)
        lines = (_length(text) / spans[heading[: at + 1]] for at, text in enumerate(heading))
        return round(2 + max(figures, *lines, *(_length(one.aside) for one in entries)))

    spans = Counter(one[: at + 1] for one in grid.headings for at in range(len(one)))
    has_asides = any(entry.aside for entry in grid.entries.to_numpy().flat)
    most = (LINES_A_PAGE - 12) // (1 + has_asides)
    for part in grid.split(room, width):
        for start in range(0, len(part.entries), most):
            yield replace(part, entries=part.entries.iloc[start : start + most])


def _length(text: str) -> float:
    """In digits' widths."""
    text = as_plain(text, has_maths=True)  # dollar signs that are text make little difference
    return len(text) - 0.4 * sum(map(text.count, " .,[]()il")) + 0.5 * sum(map(text.count, "±=-mw"))


def _tabular(grid: Grid, has_maths: bool) -> str:
    """A column is two of LaTeX's, so that values line up whatever follows them."""
    stacks, corner = grid.stacks(), [escape(name, has_maths) for name in grid.corner]
    have_spreads = [any(entry.spread for entry in entries) for _, entries in grid.columns()]
    rows: list[list[str]] = []
    labels, rules = [], {}
    for is_ruled, own, entries in grid.body():
        rules[len(rows)] = [r"\midrule"] * is_ruled
        rows.append([half for cell in map(_entry, entries, have_spreads) for half in cell])
        labels.append(tuple(prepared(text, has_maths) for text in own))
        if any(entry.aside for entry in entries):
            asides = (_across(rf"\scriptsize {_signed(entry.aside)}") for entry in entries)
            rows.append([half for cell in asides for half in cell])
            labels.append(("",) * len(own))
    halves = [(*(prepared(t, has_maths) for t in one), half) for one in stacks for half in "lr"]
    depth, levels = len(stacks[0]), pd.MultiIndex.from_tuples
    latex = (
        pd.DataFrame(rows, levels(labels), levels(halves), dtype=object)
        .style.format_index(finished, escape="latex")
        .format_index(finished, axis="columns", escape="latex")
        .hide(axis="columns", level=depth)
        .to_latex(
            column_format="l" * len(corner) + " r@{}l" * len(stacks),
            hrules=True,
            multicol_align="c",
            sparse_index=False,
            sparse_columns=True,
        )
    )
    # A Styler has no rules under headings or between rows, and gives the corner a line of its own.
    lines = [[line] for line in latex.replace(f" & {SPANNED}", "").splitlines()]
    for index, spans in enumerate(grid.heading_rows()):
        lines[2 + index] += _underlines(spans, len(corner))
    lines[1 + depth] = [" & ".join([*corner, lines[1 + depth][0].split(" & ", len(corner))[-1]])]
    for index, rule in rules.items():
        lines[3 + depth + index][:0] = rule
    title = [rf"{escape(grid.title, has_maths)}\par\smallskip"] * bool(grid.title)
    return "\n".join(chain(title, *lines))


def _underlines(spans: list[tuple[str, int]], end: int) -> list[str]:
    rules = []
    for text, count in spans:
        rules += [rf"\cmidrule(lr){{{end + 1}-{end + 2 * count}}}"] * bool(text and count > 1)
        end += 2 * count
    return rules


def _entry(entry: Entry, has_spreads: bool) -> tuple[str, str]:
    if not entry.value:
        return _across(entry.remark)
    value = rf"\textbf{{{_signed(entry.value)}}}" if entry.best else _signed(entry.value)
    if not has_spreads:
        return _across(value, "r")
    return value, f"~{_signed(entry.spread)}" * bool(entry.spread)


def _signed(numbers: str) -> str:
    return finished(numbers.replace("-", "−"))


def _across(text: str, side: str = "c") -> tuple[str, str]:
    return rf"\multicolumn{{2}}{{{side}}}{{{text}}}", SPANNED
