"""A result folder: the manifest, the records, and the runs that were there before."""

import json
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from robustcvx.core.errors import InputError
from robustcvx.datasets.located import located
from robustcvx.harness.records import FORMAT, Manifest, Record

MANIFEST = "manifest.json"
RECORDS = "records.jsonl"
REPORT_FILES = ("results.csv", "table.md", "table.tex", "plot.png", "plot.pdf")

Content = TypeVar("Content", Manifest, Record)


@dataclass(frozen=True)
class ResultFolder:
    """Holds one run. Files that it didn't write are never touched."""

    path: Path

    def begin(self, manifest: Manifest) -> Path | None:
        """Start a run. An earlier one moves, whole, to the sub-folder that this returns."""
        self.path.mkdir(parents=True, exist_ok=True)
        names = (RECORDS, *REPORT_FILES, MANIFEST)
        present = [self.path / name for name in names if (self.path / name).exists()]
        if present and not self._holds_a_run():
            raise InputError(
                f"{present[0]} is not from a run of robustcvx and would be overwritten. "
                f"Choose another folder with --out."
            )
        archive = self._move_aside(present) if present else None
        (self.path / MANIFEST).write_text(manifest.model_dump_json() + "\n", encoding="utf-8")
        (self.path / RECORDS).touch()
        return archive

    def save(self, record: Record) -> None:
        """Append one record, so that it survives whatever happens to the rest of the run."""
        with (self.path / RECORDS).open("a", encoding="utf-8") as file:
            file.write(record.model_dump_json() + "\n")

    def manifest(self) -> Manifest:
        """The run's manifest."""
        path = self.path / MANIFEST
        if not path.is_file():
            raise InputError(f"{self.path} is not a result folder: it has no {MANIFEST}.")
        with located(str(path)):
            return _parse(Manifest, path.read_bytes())

    def records(self) -> dict[str, Record]:
        """The records by key, without a last line that a kill cut short."""
        path = self.path / RECORDS
        records = {}
        for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], start=1):
            with located(f"{path}, line {number}"):
                record = _parse(Record, line)
            records[record.key] = record
        return records

    def _holds_a_run(self) -> bool:
        return (self.path / MANIFEST).is_file() and (self.path / RECORDS).is_file()

    def _move_aside(self, files: list[Path]) -> Path:
        candidates = (self.path / "earlier" / f"{number:03}" for number in count(1))
        archive = next(candidate for candidate in candidates if not candidate.exists())
        archive.mkdir(parents=True)
        for file in files:
            file.rename(archive / file.name)
        return archive


def _parse(model: type[Content], text: bytes) -> Content:
    try:
        content = json.loads(text)
        if content["format"] == FORMAT:
            return model.model_validate(content)
    except (ValidationError, ValueError, KeyError, TypeError):
        raise InputError("It is damaged, or was not written by robustcvx.") from None
    raise InputError(f"It has format {content['format']}, and this version reads only {FORMAT}.")
