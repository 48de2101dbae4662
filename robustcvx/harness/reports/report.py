"""Everything that is rebuilt from a folder's records."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.harness.garbage import without_collection
from robustcvx.harness.reports.cases import Run
from robustcvx.harness.reports.figures import Chart, automatic_charts, make_chart
from robustcvx.harness.reports.files import replace_files
from robustcvx.harness.reports.formats import as_markdown, for_terminal, one_line
from robustcvx.harness.reports.frames import common
from robustcvx.harness.reports.grids import TextTable
from robustcvx.harness.reports.latex import as_latex
from robustcvx.harness.reports.layout import lay_out
from robustcvx.harness.reports.notes import figure_note
from robustcvx.harness.reports.page import Picture, as_html
from robustcvx.harness.reports.panels import in_words
from robustcvx.harness.reports.specs import AnySpec, FigureSpec, Spec, TableSpec, read_specs
from robustcvx.harness.reports.spreadsheet import as_csv, result_frame, table_frame
from robustcvx.harness.reports.tables import Table, automatic_tables, make_table
from robustcvx.harness.storage.folder import REPORT_FILES, ResultFolder
from robustcvx.harness.tasks import TASKS

Made = TypeVar("Made", Table, Chart)


@dataclass(frozen=True)
class Report:
    """A run's tables and what went wrong in it. A Rich console can print it.

    Attributes:
        setbacks: A row for each `method`, `status` and `reason` of trials that didn't end well,
            with the number of those `trials`, and `where`, the settings that they share.
    """

    folder: ResultFolder
    any_succeeded: bool
    tables: list[TextTable]
    setbacks: pd.DataFrame
    notices: list[str]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in self.tables:
            yield from for_terminal(table, console.width)
        for _, alike in self.setbacks.groupby(["method", "status"], sort=False):
            first, count = alike.iloc[0], alike.trials.sum()
            others = f" [1 of {len(alike)} reasons; report.html has all]" * (len(alike) > 1)
            line = f"{first.method}: {count} {first.status}. {first.reason}{others}"
            yield Text(one_line(line), "red")
        if len(self.setbacks):
            yield Text("A resumed run keeps these, unless it has --retry.", "dim")
        yield from (Text(one_line(notice), "yellow") for notice in self.notices)
        yield Text(f"In {self.folder.path}: {', '.join(REPORT_FILES)}")


@without_collection()
def write_report(folder: ResultFolder) -> Report:
    """Write results.csv, the tables, the figures and the page from the folder's records."""
    manifest, records = folder.present_run()
    require_known("task", [manifest.config["task"]], TASKS)
    if not any(slot.key in records for slot in manifest.slots):
        raise InputError(f"{folder.path} has no records: no trial ended.")
    run = Run.of(manifest.config, manifest.slots, records)
    (folder.path / "results.csv").write_bytes(_encoded(as_csv(result_frame(run.records))))
    missing = len(manifest.slots) - len(run.records)
    notices = [f"The run is unfinished: {missing} trials have no record."] * bool(missing)
    tables = _write_tables(folder, run, notices)
    pictures = _write_figures(folder, run, notices)
    statuses = run.records.status.value_counts(sort=False)
    report = Report(folder, "ok" in statuses, tables, _setbacks(run), notices)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    page = as_html(
        manifest.config,
        title=manifest.config.get("title") or folder.path.resolve().name,
        summary=f"A robustcvx experiment on the task {manifest.config['task']}. Trials: {counts}.",
        environment={"Versions": manifest.versions, "Hardware": manifest.hardware},
        pictures=pictures,
        attacks=_worst_attacks(run),
        tables=tables,
        setbacks=list(report.setbacks.itertuples()),
        notices=notices,
    )
    (folder.path / "report.html").write_bytes(_encoded(page))
    return report


def _write_tables(folder: ResultFolder, run: Run, notices: list[str]) -> list[TextTable]:
    specs = read_specs(TableSpec, "tables", run.config.get("tables", [])) or automatic_tables(run)
    tables = _those_that_fit(run, specs, make_table, notices)
    tables = tables or [make_table(run, spec) for spec in automatic_tables(run)]
    texts = [lay_out(run, table) for table in tables]
    files: dict[str, bytes] = {}
    for table, text in zip(tables, texts, strict=True):
        files[f"{text.name}.md"] = _encoded(as_markdown(text))
        files[f"{text.name}.tex"] = _encoded(as_latex(text))
        files[f"{text.name}.csv"] = _encoded(as_csv(table_frame(table)))
    for suffix in ("md", "tex"):
        together = b"\n".join(files[f"{text.name}.{suffix}"] for text in texts)
        (folder.path / f"table.{suffix}").write_bytes(together)
    _replace(folder, "tables", files, notices)
    return texts


def _write_figures(folder: ResultFolder, run: Run, notices: list[str]) -> list[Picture]:
    from robustcvx.harness.reports.drawing.canvas import render
    from robustcvx.harness.reports.drawing.styles import Palette

    specs = read_specs(FigureSpec, "figures", run.config.get("figures", []))
    charts = _those_that_fit(run, specs, make_chart, notices) or automatic_charts(run)
    pictures, palette = [], Palette.of(run)
    files: dict[str, bytes] = {}
    for chart in charts:
        name, (png, pdf, inches) = chart.spec.name, render(chart, palette)
        files |= {f"{name}.png": png, f"{name}.pdf": pdf}
        setting = in_words(run, chart.spec, chart.shared)
        pictures.append(Picture(chart.spec, setting, figure_note(chart), png, inches))
    _replace(folder, "figures", files, notices)
    return pictures


def _those_that_fit(
    run: Run, specs: list[AnySpec], make: Callable[[Run, AnySpec], Made], notices: list[str]
) -> list[Made]:
    """A spec that was checked may still not fit a run that is unfinished or was resized."""
    fitting = []
    for spec in specs:
        try:
            made = make(run, spec)
            if not made.panels:
                raise InputError("No record has anything for it to draw.")
        except InputError as error:
            notices.append(f"Left out {spec.name}: {error}")
            continue
        fitting.append(made)
        if count := len(made.unmatched):
            notices.append(
                f"Left out of {spec.name}: {count} reference figures for other settings."
            )
    return fitting


def _replace(folder: ResultFolder, name: str, files: dict[str, bytes], notices: list[str]) -> None:
    for kept in replace_files(folder.path / name, files):
        notices.append(f"A file of yours was in the way, and is now {name}/{kept.name}.")


def _setbacks(run: Run) -> pd.DataFrame:
    trials = run.trials[~run.trials.status.isin(["ok", "missing"])]
    keys = [trials.label, trials.status, trials.reason.where(trials.reason.notna(), "")]
    settings = trials.case.map(run.cases.setting).groupby(keys, sort=False).agg(list)
    rows = [
        (*key, len(alike), in_words(run, Spec(), common([setting.axes for setting in alike])))
        for key, alike in zip(settings.index, settings, strict=True)
    ]
    return pd.DataFrame(rows, columns=["method", "status", "reason", "trials", "where"])


def _worst_attacks(run: Run) -> list[tuple[str, list[Any]]]:
    """Each searched setting in words, with each method's worst trial there."""
    trials = run.trials.assign(error=run.metrics.get("error", math.nan))
    trials = trials.dropna(subset="found_attack").sort_values(
        ["case", "error"], ascending=[True, False]
    )
    worst = trials.drop_duplicates("case")
    return [
        (in_words(run, Spec(), run.cases.setting[one.case.iloc[0]].axes), list(one.itertuples()))
        for _, one in worst.groupby("point")
    ]


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
