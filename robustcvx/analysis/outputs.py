"""The files of weights and of kept rows."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from robustcvx.analysis.weights import kept_rows, on_file_rows
from robustcvx.core.arrays import Array
from robustcvx.core.errors import InputError
from robustcvx.datasets import Samples
from robustcvx.datasets.files import TEXT, file_format
from robustcvx.datasets.located import located


@dataclass(frozen=True)
class Outputs:
    """Where to write the weights and the kept rows, if anywhere."""

    weights: Path | None
    cleaned: Path | None

    def check(self, source: Path, *, overwrite: bool) -> None:
        """Raise now for whatever would stop the writing after a long computation."""
        with located(str(source)):
            stored = file_format(source)
        wanted = {
            "--weights": (self.weights, [TEXT, ".npy"]),
            "--cleaned": (self.cleaned, [stored]),
        }
        for flag, (path, formats) in wanted.items():
            if path is not None:
                with located(f"{flag} {path}"):
                    _require_writable(path, source, overwrite)
                    _require_format(path, formats)
        if self.weights and self.cleaned and _is_same(self.weights, self.cleaned):
            raise InputError("--weights and --cleaned name the same file.")

    def write(self, samples: Samples, weights: Array | None) -> Iterator[str]:
        """Write each file, and say so."""
        if weights is None:
            if self.weights or self.cleaned:
                raise InputError(
                    "This method gives no weights, so nothing was written for --weights or "
                    "--cleaned. Each task's default has them, but for lists and scores."
                )
            return
        total = len(samples.is_used)
        if self.weights:
            with _replacing(self.weights) as draft:
                _write_weights(draft, on_file_rows(weights, samples, 0.0))
            yield f"Wrote {total} weights to {self.weights}."
        if self.cleaned:
            kept = on_file_rows(kept_rows(weights), samples, False)
            with _replacing(self.cleaned) as draft:
                samples.copy_rows(draft, kept)
            yield f"Wrote {kept.sum()} of {total} rows to {self.cleaned}."


def _require_writable(path: Path, source: Path, overwrite: bool) -> None:
    if _is_same(path, source):
        raise InputError("That is the input, which is never overwritten.")
    if path.exists() and not path.is_file():
        raise InputError("That is a folder or a device. Name a file.")
    if path.exists() and not overwrite:
        raise InputError("It exists already. Choose another name, or pass --overwrite.")
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError("You have no permission to write there.")


def _require_format(path: Path, formats: list[str]) -> None:
    try:
        is_right = file_format(path) in formats
    except InputError:
        is_right = False
    if not is_right:
        named = " or ".join("text, such as .csv" if kind == TEXT else kind for kind in formats)
        raise InputError(f"It will be written as {named}. Give it a suffix that says so.")


def _is_same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the path's place once it is whole."""
    final = path.resolve()
    with tempfile.TemporaryDirectory(dir=final.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        yield draft
        draft.replace(final)


def _write_weights(path: Path, weights: Array) -> None:
    from robustcvx.datasets.files.arrays import save_npy
    from robustcvx.datasets.files.arrow import text_output

    if file_format(path) != TEXT:
        save_npy(path, weights)
        return
    with text_output(path) as file:
        file.write("".join(f"{weight!r}\n" for weight in weights.tolist()))
