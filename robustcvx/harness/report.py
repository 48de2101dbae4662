"""Everything that is rebuilt from a folder's records."""

from collections import Counter
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.harness.folder import REPORT_FILES, ResultFolder
from robustcvx.harness.formats import as_latex, as_markdown, for_terminal
from robustcvx.harness.spreadsheet import write_csv
from robustcvx.harness.summary import Result, summarize
from robustcvx.harness.tables import TextTable, lay_out
from robustcvx.harness.tasks import TASKS


@dataclass(frozen=True)
class Report:
    """A run's tables and what went wrong in it. A Rich console can print it."""

    folder: ResultFolder
    results: list[Result]
    tables: list[TextTable]
    missing: int

    @property
    def any_succeeded(self) -> bool:
        return any(result.record.outcome.status == "ok" for result in self.results)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in self.tables:
            yield from for_terminal(table, console)
        setbacks = [(slot.method, record.outcome) for slot, record in self.results]
        setbacks = [(method, outcome) for method, outcome in setbacks if outcome.status != "ok"]
        reasons = {(method, outcome.status): outcome.reason for method, outcome in setbacks}
        counts = Counter((method, outcome.status) for method, outcome in setbacks)
        for (method, status), count in counts.items():
            yield Text(f"{method}: {count} {status}. {reasons[method, status]}", style="red")
        if self.missing:
            yield Text(f"The run is unfinished: {self.missing} trials have no record.", "yellow")
        yield Text(f"In {self.folder.path}: {', '.join(REPORT_FILES)}")


def write_report(folder: ResultFolder) -> Report:
    """Write results.csv, the tables and the plot from the records that the folder has."""
    from robustcvx.harness.plots import save_plot  # matplotlib is slow to import

    manifest, records = folder.manifest(), folder.records()
    require_known("task", [manifest.config["task"]], TASKS)
    results = [Result(slot, records[slot.key]) for slot in manifest.slots if slot.key in records]
    if not results:
        raise InputError(f"{folder.path} has no records: no trial ended.")
    panels = summarize(manifest, results)
    tables = [lay_out(panel) for panel in panels]
    spreadsheet, markdown, latex, *plots = (folder.path / name for name in REPORT_FILES)
    write_csv(results, spreadsheet)
    markdown.write_text("\n".join(map(as_markdown, tables)), encoding="utf-8")
    latex.write_text("\n".join(map(as_latex, tables)), encoding="utf-8")
    save_plot(panels, plots)
    return Report(folder, results, tables, missing=len(manifest.slots) - len(results))
