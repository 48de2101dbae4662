"""A table as LaTeX that needs only the booktabs package."""

from collections.abc import Iterator
from dataclasses import replace

from robustcvx.harness.reports.latex_text import escape
from robustcvx.harness.reports.layout import Column, Grid, TextTable
from robustcvx.harness.reports.numbers import Entry

# As much as fits in the text of an article.
CHARACTERS = 84
LINES = 44
MOST_WAITING_FLOATS = 12


def as_latex(table: TextTable) -> str:
    """A `table` environment, continued in more of them if it is too long for a page."""
    sentences = filter(None, [table.caption.strip(), table.setting, table.note])
    caption = escape(" ".join(text + "." * (text[-1] not in ".?!") for text in sentences))
    heads = [rf"\caption{{{caption}}}\label{{tab:{table.name}}}"]
    pages: list[list[str]] = [[]]
    lines = len(caption) // CHARACTERS
    for grid in (piece for whole in table.grids for piece in _pieces(whole)):
        height = len(grid.rows) + len(grid.heading_rows()) + 3
        if pages[-1] and lines + height > LINES:
            heads.append(rf"\tablename~\ref{{tab:{table.name}}}, continued.\par")
            pages.append([])
            lines = 0
        pages[-1].append(_tabular(grid))
        lines += height
    floats = [
        _float(head, page) + "\\clearpage\n" * (number % MOST_WAITING_FLOATS == 0)
        for number, (head, page) in enumerate(zip(heads, pages, strict=True), start=1)
    ]
    return "".join(floats)


def _float(head: str, tabulars: list[str]) -> str:
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"{head}\smallskip",
        "\n\\par\\medskip\n".join(tabulars),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _pieces(grid: Grid) -> Iterator[Grid]:
    """The grid in pieces that each fit a page."""

    def width(column: Column) -> int:
        texts = [*column.heading, *(entry.value + entry.rest for entry in column.entries)]
        return max(map(len, texts)) + 2

    most = LINES - 8
    for part in grid.split(CHARACTERS - grid.label_width, width):
        for rows in (slice(start, start + most) for start in range(0, len(grid.rows), most)):
            columns = [Column(heading, entries[rows]) for heading, entries in part.columns]
            yield replace(part, rows=part.rows[rows], columns=columns)


def _tabular(grid: Grid) -> str:
    stub = len(grid.corner)
    lines = [rf"{escape(grid.title)}\par\smallskip"] * bool(grid.title)
    lines += [rf"\begin{{tabular}}{{{'l' * stub}{'r' * len(grid.columns)}}}", r"\toprule"]
    *spanning, last = grid.heading_rows()
    for spans in spanning:
        lines += _spanning(spans, stub)
    lines.append(_line([*map(escape, grid.corner), *(escape(text) for text, _ in last)]))
    for index, row in enumerate(grid.rows):
        lines += [r"\midrule"] * (index == 0 or row.is_ruled)
        entries = (_entry(column.entries[index]) for column in grid.columns)
        lines.append(_line([*map(escape, row.labels), *entries]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _spanning(spans: list[tuple[str, int]], stub: int) -> list[str]:
    cells, rules, end = [""] * stub, "", stub
    for text, count in spans:
        cells.append(rf"\multicolumn{{{count}}}{{{'c' if count > 1 else 'r'}}}{{{escape(text)}}}")
        rules += rf"\cmidrule(lr){{{end + 1}-{end + count}}}" * bool(text and count > 1)
        end += count
    return [_line(cells)] + [rules] * bool(rules)


def _entry(entry: Entry) -> str:
    value, rest = (escape(text.replace("-", "−")) for text in (entry.value, entry.rest))
    return " ".join(filter(None, [rf"\textbf{{{value}}}" if entry.best else value, rest]))


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
