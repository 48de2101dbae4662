"""The rows of the user's own file. The truth is that of all of them."""

import hashlib
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples
from robustcvx.core.errors import InputError, unknown_name
from robustcvx.datasets.files import read_samples
from robustcvx.datasets.files.cells import is_number
from robustcvx.datasets.files.samples import Dialect, Samples
from robustcvx.datasets.laws.base import Inliers, empirical_law, require_at_most_d
from robustcvx.datasets.options import Count

Column: TypeAlias = str | int  # a name, or a position from 1
READING_OPTIONS = ("path", "response", "classes", *(field.name for field in fields(Dialect)))


@dataclass(frozen=True, eq=False, kw_only=True)
class FileInliers(Inliers):
    """Rows of a file, whose columns may each have a unit of their own.

    Attributes:
        deviations: Each column's standard deviation over the whole file; 0 if it is constant.
    """

    deviations: Array

    def in_deviations(self, gaps: Array) -> Array:
        """Each |gᵢ|/σᵢ, or of a matrix |gᵢⱼ|/σᵢσⱼ, over the columns that vary."""
        varies = self.deviations > 0
        units = self.deviations[varies]
        if gaps.ndim == 1:
            return np.abs(gaps[varies]) / units
        return np.asarray(np.abs(gaps[np.ix_(varies, varies)]) / units / units[:, None])

    def column_errors(self, gaps: Array) -> dict[str, float]:
        """The median and the largest of the columns' gaps, each in its column's deviations."""
        errors = self.in_deviations(gaps)
        if not errors.size:
            return {}
        return {"typical_column": float(np.median(errors)), "worst_column": float(errors.max())}


@dataclass(frozen=True, eq=False)
class Contents:
    """A file's features, the columns set apart from them, and notes on what was left out."""

    X: Array
    response: Array | None
    classes: Array | None
    notes: tuple[str, ...]

    @cached_property
    def law(self) -> FileInliers:
        varies = np.ptp(self.X, axis=0) > 0  # rounding can give a constant column a deviation
        return FileInliers(**vars(empirical_law(self.X)), deviations=self.X.std(axis=0) * varies)

    @cached_property
    def digest(self) -> str:
        """Of the numbers alone, so it doesn't depend on how or where they were saved."""
        found = hashlib.sha256(str(self.X.shape).encode())
        for part in (self.X, self.response, self.classes):
            found.update(b"none" if part is None else np.ascontiguousarray(part).data)
        return found.hexdigest()


def file_rows(
    rng: np.random.Generator,
    *,
    path: str | Path,
    n: Count | None = None,
    response: Column | None = None,
    binary: bool = False,
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.2,
    classes: Column | None = None,
    k: Count | None = None,
    drop: list[Column] | Column | None = None,
    keep: list[Column] | Column | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    variable: str | None = None,
    drop_missing: bool = False,
) -> Inliers:
    """The rows of your own data file, judged against the mean and covariance of all of them.

    Args:
        path: Any file that `read_samples` reads. It is read once a process.
        n: Draw this many rows, without replacement. By default all are shuffled.
        response: The column that is y, or another array of a .npz or .mat file.
        binary: Whether y has two values, of which the larger becomes +1 and the other -1.
        test_share: With a response, the share of rows that each draw holds out to test on.
        classes: The column that says which component of a mixture each row is from.
        k: How many principal axes are the truth.
        drop: Columns to leave out. This and the rest are as in `Dialect`.
    """
    cells = {"header": header, "delimiter": delimiter, "decimal": decimal, "encoding": encoding}
    file = read_contents(
        path, drop, keep, response, classes, variable=variable, drop_missing=drop_missing, **cells
    )
    law, total = file.law, len(file.X)
    held_out = 0 if file.response is None else max(1, round(test_share * total))
    if (n or 1) > total - held_out:
        beside = f", after {held_out} are held out to test on" if held_out else ""
        raise InputError(
            f"{Path(path).name} has only {total - held_out} rows{beside}; n = {n or 1}."
        )
    order = rng.permutation(total)
    test, chosen = order[:held_out], order[held_out:][:n]
    if file.response is not None:
        y = _as_signs(file.response, response) if binary else _as_numbers(file.response, response)
        law = replace(law, y=y[chosen], test=(file.X[test], y[test]))
    if file.classes is not None:
        values, labels = np.unique(file.classes, return_inverse=True)
        centers = np.array([file.X[labels == label].mean(axis=0) for label in range(len(values))])
        law = replace(law, centers=centers, labels=labels[chosen])
    if k is not None:
        require_at_most_d(k, len(law.mean))
        law = replace(law, axes=np.linalg.eigh(law.covariance())[1].T[::-1][:k])
    return replace(law, rows=file.X[chosen])


def read_contents(
    path: str | Path,
    drop: Any = None,
    keep: Any = None,
    response: Column | None = None,
    classes: Column | None = None,
    **reading: Any,
) -> Contents:
    """The file as `file_rows` reads it with these `READING_OPTIONS`."""
    path = Path(path)
    if not path.is_file():
        others = [other.name for other in path.parent.glob(f"*{path.suffix}") if other.is_file()]
        raise unknown_name(f"file in {path.parent}:", path.name, others)
    dialect = Dialect(drop=_names(drop), keep=_names(keep), **reading)
    status = path.stat()
    return _contents(path, (status.st_mtime_ns, status.st_size), dialect, response, classes)


@cache
def _contents(
    path: Path, version: tuple[int, int], dialect: Dialect, *special: Column | None
) -> Contents:
    # The reader sets one column apart, which may be text or another array.
    target = next((column for column in special if column not in (None, -1)), None)
    samples = read_samples(
        path, dialect, target=None if target is None else str(target), labels=True
    )
    table = as_samples(samples.X)
    places = {c: _place(c, samples) for c in special if c is not None and c != target}
    response, classes = (
        None if c is None else table[:, places[c]] if c in places else samples.y for c in special
    )
    X = np.delete(table, list(places.values()), axis=1)  # a copy, should the file be mapped
    if not X.shape[1]:
        raise InputError(f"{path.name} has no column left for X.")
    return Contents(np.ascontiguousarray(X), response, classes, samples.notes)


def _place(column: Column, samples: Samples) -> int:
    """A file with a header may have lost columns, so only the last can be found by position."""
    if str(column) in samples.columns:
        return samples.columns.index(str(column))
    if column == -1:
        return len(samples.columns) - 1
    raise unknown_name("column", column, samples.columns)


def _names(columns: Any) -> tuple[str, ...]:
    listed = columns if isinstance(columns, list) else [columns]
    return tuple(str(column) for column in listed if column is not None)


def _as_numbers(y: Array, column: Column | None) -> Array:
    if y.dtype.kind == "U":
        word = next((cell for cell in y.tolist() if not is_number(cell)), y[0])
        raise InputError(f"The response in column {column!r} must be numbers; it has {word!r}.")
    return y


def _as_signs(y: Array, column: Column | None) -> Array:
    values = np.unique(y)
    if len(values) != 2:
        raise InputError(f"The labels in column {column!r} take {len(values)} values, not two.")
    return np.where(y == values[1], 1.0, -1.0)
