import shutil
import subprocess
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from robustcvx.harness.floors import Floor
from robustcvx.harness.formats import as_latex, as_markdown, for_terminal
from robustcvx.harness.plots import save_plot
from robustcvx.harness.records import Outcome
from robustcvx.harness.summary import Cell, Panel, Series
from robustcvx.harness.tables import Figure, lay_out

LABELS = ["<b>50% & x_1</b>", "[red]a|b[/red] :smile:", r"$\oops{$", "_a_ *b* `c`"]


def cell(*errors):
    return Cell(
        [
            Outcome(status=error)
            if isinstance(error, str)
            else Outcome(status="ok", metrics={"error": error}, seconds=0.002)
            for error in errors
        ]
    )


def panel(cells, columns=1):
    series = [Series(label, label == "oracle", [one] * columns) for label, one in cells.items()]
    return Panel("", "n=5", [{"d": d + 1} for d in range(columns)], series, "Error", trials=2)


def in_terminal(table, width):
    console = Console(width=width)
    with console.capture() as captured:
        console.print(*for_terminal(table, console))
    return captured.get()


def test_the_best_is_neither_the_oracle_nor_a_method_that_failed():
    cells = {
        "good": cell(0.2, 0.4),
        "poor": cell(0.5, 0.5),
        "flaky": cell(0.1, "failed"),
        "slow": cell("timeout", "timeout"),
        "oracle": cell(0.01, 0.01),
    }
    assert lay_out(panel(cells)).columns[0].figures == [
        Figure("0.300", "0.100", best=True),
        Figure("0.500", "0.000"),
        Figure("0.100", remark="1 failed"),
        Figure("timeout"),
        Figure("0.010", "0.000"),
    ]


def test_labels_stay_text():
    table = lay_out(panel(dict.fromkeys(LABELS, cell(1.0))))
    tokens = MarkdownIt().enable("table").parse(as_markdown(table))
    cells = [token.children for token in tokens if token.children]
    plain = [parts[0].content for parts in cells if [part.type for part in parts] == ["text"]]
    assert set(LABELS) <= set(plain)
    assert all(label in in_terminal(table, 100) for label in LABELS)
    assert r"\textless{}b\textgreater{}50\% \& x\_1\textless{}/b\textgreater{} &" in as_latex(table)
    assert r"\$\textbackslash{}oops\{\$ &" in as_latex(table)


def test_a_wide_table_is_split_and_loses_nothing():
    table = lay_out(panel({"method": cell(0.2, 0.4)}, columns=12))
    assert in_terminal(table, 50).count("0.300±0.100") == 12
    assert as_latex(table).count(r"\textbf{0.300} $\pm$ 0.100") == 12


def test_a_failure_at_a_milder_setting_is_not_hidden_by_the_worst_case():
    worst = Cell.worst([cell(0.1, 0.1), cell(0.2, 0.4), cell("timeout", "timeout"), cell(0.0, 0.5)])
    figures = lay_out(panel({"flaky": worst, "steady": cell(0.9, 0.9)})).columns[0].figures
    assert figures == [Figure("0.300", "0.100", "2 timeout"), Figure("0.900", "0.000", best=True)]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    cells = dict.fromkeys([*LABELS, "a long name (with=an option)", "oracle"], cell(0.2, 0.4))
    table = lay_out(replace(panel(cells, columns=7), floors={0: Floor(0.14, "Gaussians")}))
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "page.tex").write_text(preamble + as_latex(table) + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    assert "Overfull" not in subprocess.check_output(command, cwd=tmp_path, text=True)


@pytest.mark.parametrize("errors", [(0.0, 0.0), (1e-9, 1e300), ("failed", "failed"), (1e-3, 50.0)])
def test_any_labels_and_errors_can_be_plotted(errors, tmp_path):
    cells = {label: cell(error) for label, error in zip(LABELS[2:], errors, strict=True)}
    save_plot([panel(cells, columns=2)], [tmp_path / "plot.pdf"])
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
