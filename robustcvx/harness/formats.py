"""A table for the terminal, Markdown and LaTeX. In each, the user's text stays text."""

import re
from collections.abc import Callable, Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from robustcvx.harness.tables import Figure, TextTable

LATEX_CHARACTERS = 78  # as many as fit across the text of an article
LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # \\ would take them as arguments
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "√": r"$\surd$",
        "–": "--",
        "ε": r"$\varepsilon$",
        "σ": r"$\sigma$",
        "ℓ": r"$\ell$",
    }
)
# An underscore inside a word means nothing to Markdown.
MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])")
HTML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def for_terminal(table: TextTable, console: Console) -> Iterator[RenderableType]:
    """The table between its title and its note, in as many parts as the console's width needs."""
    unlimited = console.options.update_width(10_000)

    def fits(part: TextTable) -> bool:
        return console.measure(_rich_table(part), options=unlimited).maximum <= console.width

    yield Text(table.title, style="bold")
    yield from map(_rich_table, table.split(fits))
    yield Text(table.note + "\n", style="dim")


def as_markdown(table: TextTable) -> str:
    """A GitHub-flavoured table between its title and its note."""

    def escape(text: str) -> str:
        return MARKDOWN_SPECIALS.sub(r"\\\g<0>", text).translate(HTML_ESCAPES)

    rows = [
        ["method", *(escape(" ".join(column.heading)) for column in table.columns)],
        [":--", *["--:"] * len(table.columns)],
        *_body(table, escape, bold="**{}**"),
    ]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"### {escape(table.title)}", "", *lines, "", escape(table.note), ""])


def as_latex(table: TextTable) -> str:
    """A `table` environment, which needs only the booktabs package."""
    tabulars = [_tabular(part) for part in table.split(_fits_page)]
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape_latex(f'{table.title}. {table.note}')}}}\smallskip",
        "\n\\par\\medskip\n".join(tabulars),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _fits_page(table: TextTable) -> bool:
    width = max(map(len, table.labels))
    for column in table.columns:
        texts = [*column.heading, *(one.value + _after_value(one) for one in column.figures)]
        width += max(map(len, texts)) + 2
    return width <= LATEX_CHARACTERS


def _escape_latex(text: str) -> str:
    return text.translate(LATEX_ESCAPES)


def _tabular(table: TextTable) -> str:
    depth = max(len(column.heading) for column in table.columns)
    headings = [["method"], *(column.heading for column in table.columns)]
    stacked = [[""] * (depth - len(heading)) + heading for heading in headings]
    lines = [rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}", r"\toprule"]
    lines += [" & ".join(map(_escape_latex, row)) + r" \\" for row in zip(*stacked, strict=True)]
    for index, row in enumerate(_body(table, _escape_latex, bold=r"\textbf{{{}}}")):
        if index == 0 or table.is_first_reference(index):
            lines.append(r"\midrule")
        lines.append(" & ".join(row) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _body(table: TextTable, escape: Callable[[str], str], bold: str) -> Iterator[list[str]]:
    def write(figure: Figure) -> str:
        value = escape(figure.value)
        return (bold.format(value) if figure.best else value) + escape(_after_value(figure))

    for index, label in enumerate(table.labels):
        yield [escape(label), *(write(column.figures[index]) for column in table.columns)]


def _after_value(figure: Figure) -> str:
    spread = f" ± {figure.spread}" if figure.spread else ""
    return spread + (f" ({figure.remark})" if figure.remark else "")


def _rich_table(table: TextTable) -> Table:
    def write(figure: Figure) -> Text:
        value = (figure.value, "bold green" if figure.best else "")
        rest = _after_value(figure).replace(" ± ", "±")  # a terminal is narrow
        return Text.assemble(value, (rest, "red" if figure.remark else "dim"))

    drawn = Table(box=box.HORIZONTALS, padding=(0, 0, 0, 1), pad_edge=False)
    drawn.add_column("method", overflow="fold")
    for column in table.columns:
        drawn.add_column(Text("\n".join(column.heading)), justify="right", overflow="fold")
    for index, label in enumerate(table.labels):
        figures = (write(column.figures[index]) for column in table.columns)
        drawn.add_row(Text(label), *figures, end_section=table.is_first_reference(index + 1))
    return drawn
