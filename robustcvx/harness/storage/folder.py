"""A result folder: the manifest, the records, and the runs that were there before."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from robustcvx.core.errors import InputError
from robustcvx.datasets.located import located
from robustcvx.harness.storage.lock import locked
from robustcvx.harness.storage.records import FORMAT, Manifest, Record

MANIFEST = "manifest.json"
RECORDS = "records.jsonl"
EARLIER = "earlier"
REPORT_FILES = ("report.html", "results.csv", "table.md", "table.tex", "tables", "figures")
REPORT_KEYS = ("title", "figure", "tables", "figures")  # of a config; they decide no result

Content = TypeVar("Content", Manifest, Record)


@dataclass(frozen=True)
class ResultFolder:
    """Holds one run, and the records of those before it. It overwrites no one else's files."""

    path: Path

    def claimed(self) -> AbstractContextManager[None]:
        """Make the folder if need be, and keep other runs out."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Name a folder for the results.")
        self.path.mkdir(parents=True, exist_ok=True)
        return locked(self.path)

    def begin(self, manifest: Manifest) -> Path | None:
        """Start or resume a run. Another experiment's is first set aside in the folder returned.

        Records only accumulate, so going back to an earlier config runs nothing again.
        """
        archive, whole_bytes = None, len(self._record_bytes())
        if (self.path / MANIFEST).exists() or any(self._reports()) or whole_bytes:
            earlier = self._own_manifest()
            (self.path / RECORDS).touch()
            os.truncate(self.path / RECORDS, whole_bytes)
            if _plan(earlier) != _plan(manifest):
                archive = self._set_aside()
        self._write(manifest)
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
        """The newest record for each key."""
        path = self.path / RECORDS
        records = {}
        for number, line in enumerate(self._record_bytes().splitlines(), start=1):
            with located(f"{path}, line {number}"):
                record = _parse(Record, line)
            records[record.key] = record
        return records

    def present_run(self) -> tuple[Manifest, dict[str, Record]]:
        """The manifest, and those of its trials' records that hold under its timeout."""
        manifest = self.manifest()
        keys, timeout = {slot.key for slot in manifest.slots}, manifest.config["timeout"]
        records = self.records().items()
        return manifest, {k: one for k, one in records if k in keys and one.holds_under(timeout)}

    def last_archive(self) -> Path | None:
        """The folder of the run that was set aside last, if any was."""
        numbered = (path for path in self.path.glob(f"{EARLIER}/*") if path.name.isdecimal())
        return max(numbered, key=lambda path: int(path.name), default=None)

    def changes_to(self, manifest: Manifest) -> str | None:
        """In words, why the folder's run is not this one. None if it is, or there is none."""
        if not (self.path / MANIFEST).is_file():
            return None
        earlier = self.manifest()
        if _plan(earlier) == _plan(manifest):
            return None
        upgrades = [
            f"{package} from {earlier.versions.get(package, 'none')} to {version}"
            for package, version in manifest.versions.items()
            if version != earlier.versions.get(package)
        ]
        config = json.loads(manifest.model_dump_json(include={"config"}))["config"]  # as stored
        keys = [key for key, old in earlier.config.items() if config.get(key, old) != old]
        keys = [key for key in keys if key not in REPORT_KEYS]
        changes = []
        if upgrades:
            changes.append(f"The software has changed: {', '.join(upgrades)}.")
        if keys:
            changes.append(f"The config has changed in: {', '.join(keys)}.")
        return " ".join(changes) or "Your code or a data file has changed."

    def _record_bytes(self) -> bytes:
        """Without a last line that a kill cut short."""
        path = self.path / RECORDS
        content = path.read_bytes() if path.exists() else b""
        return content[: content.rfind(b"\n") + 1]

    def _reports(self) -> Iterator[Path]:
        return (path for name in REPORT_FILES if (path := self.path / name).exists())

    def _own_manifest(self) -> Manifest:
        if not (self.path / MANIFEST).is_file():
            names = [name for name in REPORT_FILES if (self.path / name).exists()]
            raise InputError(
                f"{self.path / [*names, RECORDS][0]} would be overwritten, and the folder has no "
                f"{MANIFEST} to show that it is from a run of robustcvx. Choose another "
                f"folder with --out."
            )
        return self.manifest()

    def _write(self, manifest: Manifest) -> None:
        """A kill at any moment leaves the old manifest or the new one."""
        (self.path / RECORDS).touch()
        draft = self.path / f".{MANIFEST}"
        draft.write_text(manifest.model_dump_json() + "\n", encoding="utf-8")
        draft.replace(self.path / MANIFEST)

    def _set_aside(self) -> Path | None:
        """Make a result folder of the present run, if any of its trials ended.

        It gets its number only once it is whole, and a draft that a kill left is completed.
        """
        manifest, records = self.present_run()
        if not records:
            return None
        earlier = self.path / EARLIER
        draft = ResultFolder(earlier / ".draft")
        draft.path.mkdir(parents=True, exist_ok=True)
        lines = "".join(record.model_dump_json() + "\n" for record in records.values())
        (draft.path / RECORDS).write_text(lines, encoding="utf-8")
        draft._write(manifest)
        for report in self._reports():
            shutil.rmtree(draft.path / report.name, ignore_errors=True)
            report.replace(draft.path / report.name)
        candidates = (earlier / f"{number:03}" for number in count(1))
        return draft.path.rename(next(one for one in candidates if not one.exists()))


def _plan(manifest: Manifest) -> str:
    """What decides the results. A new table or figure only shows them another way."""
    return manifest.model_dump_json(include={"config": {"timeout"}, "slots": True})


def _parse(model: type[Content], text: bytes) -> Content:
    try:
        content = json.loads(text)
        if content["format"] == FORMAT:
            return model.model_validate(content)
    except (ValidationError, ValueError, KeyError, TypeError):
        raise InputError("It is damaged, or was not written by robustcvx.") from None
    raise InputError(f"It has format {content['format']}, and this version reads only {FORMAT}.")
