"""The report's files: text stays text, LaTeX compiles, and the user's files are safe."""

import csv
import json
import re
import shutil
import subprocess
import sys
import tomllib
from html.parser import HTMLParser

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

import robustcvx as rcx
from robustcvx.harness import write_report
from robustcvx.harness.reports.files import replace_files
from robustcvx.harness.reports.latex_text import escape
from robustcvx.harness.reports.page import as_toml
from robustcvx.harness.storage.records import Outcome

LABELS = ["<b>50% & x_1</b>", "=1+1", "$x$", "_hidden", "[red]a|b[/red] :smile:", r"\oops{ *a* `c`"]
LABELS += ["ε Ω é ř 中 🙂", "NA"]
CAPTION = "<script>alert(1)</script> 100% #1\n\n{{ 2 * 3 }}"
REASON = "=<img src=x>\x1b[2J"
HOSTILE = f"""
title = {json.dumps(LABELS[0])}
trials = 2
data = {{ label = "@<i>", n = 50, d = [2, 3, 4, 5, 6, 7, 8], eps = 0.1, attack = "shell" }}
tables = [{{ name = "main", caption = {json.dumps(CAPTION)} }}, {{ rows = ["d", "method"] }}]
figures = [{{ caption = {json.dumps(CAPTION)} }}]
""" + "".join(
    f"[[methods]]\nname = \"filter\"\nmax_rounds = {rounds}\nlabel = '{label}'\n"
    for rounds, label in enumerate(LABELS, start=1)
)
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())


def sometimes_fails(method, trial, d, max_rounds, **_):
    return Outcome(status="failed", reason=REASON) if (trial, d) == (1, 2) else d / max_rounds


def compiled(body, folder):
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "paper.tex").write_text(preamble + body + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    return subprocess.check_output(command, cwd=folder, encoding="latin-1")


@pytest.mark.filterwarnings("error")
def test_text_stays_text_everywhere(folder):
    made = folder(grid=HOSTILE, outcome=sometimes_fails)
    console = Console(width=70)
    with console.capture() as terminal:
        console.print(write_report(made))
    assert all(label in terminal.get() for label in LABELS)
    assert "\x1b" not in terminal.get()

    markdown = MarkdownIt().enable("table").render((made.path / "table.md").read_text("utf-8"))
    html = (made.path / "report.html").read_text("utf-8")
    for page in (Page(markdown), Page(html)):
        assert set(LABELS) <= set(page.texts)
        assert not page.tags & {"b", "i", "em", "code", "script", "link"}
    assert {CAPTION, REASON} <= set(page.texts)
    assert all(address.startswith(("#", "data:image/png")) for address in page.addresses)

    for path in [made.path / "results.csv", *made.path.glob("tables/*.csv")]:
        cells = {cell for row in csv.reader(path.read_text("utf-8").split("\n")) for cell in row}
        assert "'=1+1" in cells
        assert not any(cell.startswith(("=", "@")) for cell in cells)

    latex = (made.path / "tables" / "main.tex").read_text()
    assert r"\textless{}b\textgreater{}50\% \& x\_1\textless{}/b\textgreater{} &" in latex
    assert r"$\varepsilon$ $\Omega$ \'{e} \v{r} {[}U+4E2D{]} {[}U+1F642{]} &" in latex
    assert latex.count(r"$\pm$") == 8 * 6 + 1  # split across the page, with nothing lost
    if shutil.which("pdflatex"):
        log = compiled(r"\input{tables/main}\input{tables/table-2}", made.path)
        assert not re.search("Overfull|too large", log)


@needs_latex
def test_every_character_compiles(tmp_path):
    lines = ("".join(map(chr, range(start, start + 16))) for start in range(0, 0x3400, 16))
    assert "Output written" in compiled("\n\n".join(map(escape, lines)), tmp_path)


@pytest.mark.usefixtures("without_figures")
def test_load_results_has_the_columns_of_the_csv_in_their_types(folder):
    def outcome(method, trial, **_):
        if trial:
            return Outcome(status="timeout", reason="slow")
        return Outcome(status="ok", metrics={"error": 0.1}, seconds=1, rounds=2, peak_megabytes=3)

    made = folder(grid=HOSTILE, outcome=outcome, changes=["data.d=2"])
    write_report(made)
    frame, written = rcx.load_results(str(made.path)), pd.read_csv(made.path / "results.csv")
    assert list(frame.columns) == list(written.columns)
    assert list(frame.method) == LABELS * 2
    types = {"d": "int64", "rounds": "Int64", "error": "float64", "solve_seconds": "float64"}
    assert {name: str(frame[name].dtype) for name in types} == types
    for name in ("error", "peak_megabytes", "data_seed", "max_rounds"):
        assert frame[name].equals(written[name])


@pytest.mark.usefixtures("without_figures")
def test_the_page_lists_each_methods_worst_attack_as_a_line_of_a_config(folder):
    def line(method, trial, d):
        return f'attack = {{ name = "<b>{method}", position = {10 * d + trial} }}'

    def outcome(method, trial, d, **_):
        found = line(method, trial, d) if method != "oracle" else None
        return Outcome(status="ok", metrics={"error": [1, 3, 2][trial]}, found_attack=found)

    changes = ["data.eps=0.1", "data.attack=shell", "data.d=[2, 4]"]
    assert "found_attack" not in rcx.load_results(folder(changes=changes).path)
    made = folder(outcome=outcome, changes=changes)
    write_report(made)
    texts = Page((made.path / "report.html").read_text("utf-8")).texts
    listed = [text for text in texts if text.startswith("attack = {")]
    assert listed == [line(m, 1, d) for d in (2, 4) for m in ("sample_mean", "coordinate_median")]
    for frame in (rcx.load_results(made.path), pd.read_csv(made.path / "results.csv")):
        rows = frame.dropna(subset="found_attack")
        assert list(rows.found_attack) == list(map(line, rows.method, rows.trial, rows.d))
        assert len(rows) == 12


@pytest.mark.parametrize("has_maths", [False, True])
def test_dollar_signs_are_text_unless_maths_is_asked_for(folder, has_maths):
    keys = rf"""
    maths = {json.dumps(has_maths)}
    title = '$a<b$ <i>\input{{x}}'
    labels = {{ d = '$\delta_1$' }}
    where = {{ eps = 0.1, attack = "shell" }}
    """
    made = folder(f"[[tables]]{keys}[[figures]]{keys}")
    write_report(made)
    latex, page = (made.path / "table.tex").read_text(), (made.path / "report.html").read_text()
    assert ("$a < b$" in latex) == (r"$\delta_{1}$ = 2" in latex) == has_maths
    assert (r"\$a\textless{}b\$" in latex) != has_maths
    assert r"\input" not in latex
    assert ("math" in Page(page).tags) == has_maths
    assert "i" not in Page(page).tags
    if shutil.which("pdflatex"):
        assert "Output written" in compiled(r"\listoftables\input{table}", made.path)


@pytest.mark.parametrize("keys", ["", "caption = 'A'", "caption = 'A'\nsettings = true"])
@pytest.mark.usefixtures("without_figures")
def test_a_table_with_words_of_its_own_has_the_settings_only_if_asked(folder, keys):
    made = folder(f"[[tables]]\n{keys}", changes=["data.eps=0.1", "data.attack=shell"])
    write_report(made)
    for name in ("table.md", "table.tex"):
        assert ("n=50" in (made.path / name).read_text()) == (keys != "caption = 'A'")
    assert "n=50" in (made.path / "report.html").read_text()


def test_whole_numbers_stay_whole_where_some_methods_lack_the_option(folder):
    grid = """
    data = { n = 50, d = 2, eps = 0.1, attack = "shell" }
    methods = [{ name = "filter", max_rounds = 3 }, { name = "oracle" }]
    """
    rounds = rcx.load_results(folder(grid=grid, changes=["trials=1"]).path).max_rounds
    assert (str(rounds.dtype), rounds.tolist()) == ("Int64", [3, pd.NA])


def test_pandas_and_the_harness_load_only_on_first_use():
    code = "import sys, robustcvx; print('robustcvx.harness' in sys.modules)\n"
    code += "import robustcvx.harness; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False"] * 2


def test_stale_files_go_and_the_users_stay(tmp_path):
    replace_files(tmp_path, {"stale.md": b"1", "edited.md": b"2", "fresh.md": b"3", "both": b"4"})
    for name in ("edited.md", "notes.md", "taken.md", "both"):
        (tmp_path / name).write_text("mine")
    for _ in range(2):
        replace_files(tmp_path, {"fresh.md": b"5", "taken.md": b"6", "both": b"7"})
    assert {path.name: path.read_text() for path in tmp_path.glob("[a-z]*")} == {
        **dict.fromkeys(["edited.md", "notes.md", "taken.md.kept", "both.kept"], "mine"),
        **{"fresh.md": "5", "taken.md": "6", "both": "7"},
    }


TEXT = st.text("a.=#[ '\"\\\n\t\0\x1b\x7fé中🙂", max_size=6)
VALUES = st.recursive(
    TEXT | st.integers() | st.booleans() | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(TEXT, VALUES, max_size=3))
def test_the_pages_config_reads_back(block):
    config = {"seed": 0, "data": [block]}
    assert tomllib.loads(as_toml(config)) == config


@pytest.mark.usefixtures("without_figures")
def test_a_setting_named_like_an_outcome_keeps_its_own_column(folder, tmp_path):
    (tmp_path / "own.py").write_text("def shift(target, error): return target.lookalikes() + error")
    grid = """
    methods = ["sample_mean"]
    data = { n = 50, d = 2, eps = 0.1, attack = { name = "own.py:shift", error = [3, 4] } }
    """
    made = folder(grid=grid, outcome=lambda *_, **__: 0.5, changes=["trials=1"])
    write_report(made)
    frame = rcx.load_results(made.path)
    assert list(frame["data.error"]) == [3, 4] and list(frame.error) == [0.5, 0.5]
