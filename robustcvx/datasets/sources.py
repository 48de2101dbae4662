"""Where other people's data comes from. None of it is bundled: sources.csv lists the files."""

import csv
import os
from pathlib import Path
from typing import NamedTuple

from robustcvx.core.errors import InputError

DATA_VARIABLE = "ROBUSTCVX_DATA"
RAW_FILES = "https://raw.githubusercontent.com"
EUROPE_STEM = "POPRES_08_24_01.EuroThinFinal.LD_0.8.exLD.out0-PCA"


class Source(NamedTuple):
    """A file in its authors' repository, at a fixed commit."""

    collection: str
    commit: str
    path: str
    sha256: str

    @property
    def url(self) -> str:
        return f"{RAW_FILES}/{self.commit}/{self.path}"


with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as _listing:
    SOURCES = {row.pop("name"): Source(**row) for row in csv.DictReader(_listing)}


def data_file(name: str, folder: str | Path | None = None) -> Path:
    """The path of a file in `SOURCES`.

    It is looked for in `folder`, or else in the one that ROBUSTCVX_DATA names, and in that
    folder's sub-folder for its collection. With neither, it is downloaded once to the user's
    cache, and its hash is checked.
    """
    source, folder = SOURCES[name], folder or os.environ.get(DATA_VARIABLE)
    if not folder:
        return _downloaded(name, source)
    return _in_folder(folder, source.collection, name, f"Save it there from {source.url}.")


def table_file(dataset: str, folder: str | Path | None = None) -> Path:
    """The path of a real table. It is looked for as in `data_file`, but is never downloaded."""
    advice = "The repository's `python experiments/write_tables.py FOLDER` writes the tables."
    folder = folder or os.environ.get(DATA_VARIABLE)
    if not folder:
        raise InputError(
            f"No folder is given for the table {dataset}. {advice} Then give that folder as "
            f"`folder`, or in {DATA_VARIABLE}."
        )
    return _in_folder(folder, "tables", f"{dataset}.csv.gz", advice)


def _in_folder(folder: str | Path, collection: str, name: str, advice: str) -> Path:
    root = Path(folder).expanduser()
    for path in (root / name, root / collection / name):
        if path.is_file():
            return path
    raise InputError(f"{root} has no {name}. {advice}")


def _downloaded(name: str, source: Source) -> Path:
    import pooch

    cache = pooch.os_cache("robustcvx") / source.collection
    try:
        return Path(pooch.retrieve(source.url, source.sha256, fname=name, path=cache))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't download {source.url} ({type(error).__name__}: {error}). If you have a copy, "
            f"save it as {name} and give its folder as `folder`, or in {DATA_VARIABLE}."
        ) from None
