"""A table for the terminal and for Markdown. In both, the user's text stays text."""

import html
import re
from collections.abc import Iterator
from functools import partial

from rich import box
from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from robustcvx.harness.reports.grids import Grid, Heading, TextTable
from robustcvx.harness.reports.maths import as_plain, typeset
from robustcvx.harness.reports.numbers import Entry

MOST_ENTRIES_ON_SCREEN = 1500
# An underscore inside a word means nothing to Markdown.
MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def one_line(text: str) -> str:
    """Without line breaks, or codes that a terminal would obey."""
    return CONTROL_CHARACTERS.sub(" ", text).strip()


def for_terminal(table: TextTable, width: int) -> Iterator[RenderableType]:
    """The table between its title and its note, in as many parts as the width needs."""

    def plain(text: str) -> str:
        return as_plain(one_line(text), table.spec.maths)

    for title in filter(None, [table.spec.title, table.spec.caption, table.setting]):
        yield Text(plain(title), style="bold")
    entries = sum(grid.entries.size for grid in table.grids)
    if entries > MOST_ENTRIES_ON_SCREEN:
        yield Text(f"Its {entries:,} cells are in tables/{table.name}.md and report.html.\n")
        return
    for grid in (grid.reworded(plain) for grid in table.grids):
        if grid.title:
            yield Text(grid.title)
        yield from map(_rich_table, grid.split(width - 1, _width))
    yield Text(plain(table.note) + "\n", style="dim")


def as_markdown(table: TextTable) -> str:
    """GitHub-flavoured tables between their title and their note."""
    escape = partial(_escape, has_maths=table.spec.maths)
    title, *more = map(escape, table.headings)
    blocks = [f"### {title}", *more]
    for grid in (grid.reworded(escape) for grid in table.grids):
        blocks += [f"#### {grid.title}"] * bool(grid.title) + [_markdown_grid(grid)]
    return "\n\n".join([*blocks, escape(table.note)]) + "\n"


def _escape(text: str, has_maths: bool) -> str:
    escaped = typeset(
        one_line(text),
        has_maths,
        lambda words: html.escape(MARKDOWN_SPECIALS.sub(r"\\\g<0>", words), quote=False),
        lambda formula: f"${formula.tex.replace('_', ' _ ')}$",  # spaced, it starts no emphasis
    )
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # which would start a list


def _markdown_grid(grid: Grid) -> str:
    def write(entry: Entry) -> str:
        return (f"**{entry.value}**" if entry.best else entry.value) + entry.rest

    headings = [" ".join(heading) for heading in grid.entries.columns]
    rows = [[*grid.corner, *headings], [":--"] * len(grid.corner) + ["--:"] * len(headings)]
    rows += [[*labels, *map(write, entries)] for _, labels, entries in grid.body()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _styled(entry: Entry) -> Text:
    rest = entry.rest.replace(" ± ", "±")  # a terminal is narrow
    value = (entry.value, "bold green" if entry.best else "")
    return Text.assemble(value, (rest, "red" if entry.remark else "dim"))


def _width(heading: Heading, entries: list[Entry]) -> int:
    return 2 + max(map(cell_len, [*heading, *(_styled(entry).plain for entry in entries)]))


def _rich_table(grid: Grid) -> Table:
    drawn = Table(box=box.HORIZONTALS, padding=(0, 0, 0, 1), pad_edge=False)
    for name in grid.corner:
        drawn.add_column(Text(name), overflow="fold")
    for heading in grid.entries.columns:
        drawn.add_column(Text("\n".join(heading)), justify="right", overflow="fold")
    for is_ruled, labels, entries in grid.body():
        if is_ruled:
            drawn.add_section()
        drawn.add_row(*map(Text, labels), *map(_styled, entries))
    return drawn
