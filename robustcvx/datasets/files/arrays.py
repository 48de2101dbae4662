"""Reading .npy, .npz and .mat files. Arrays of Python objects are pickles, and are never loaded."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from robustcvx.core.arrays import Indices, Mask
from robustcvx.core.checks import is_sparse, require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.files.matlab import copy_variables, plain_variables
from robustcvx.datasets.files.table import Table, read_as

PICKLED = np.empty((0, 0), dtype=object)  # stands for an array that was not loaded


def read_npy(path: Path) -> Table:
    """Its array, mapped into memory."""
    with read_as("a .npy file"):
        array = _unless_pickled(np.lib.format.open_memmap, path, "r")
    return _as_table(array, "It", lambda output, kept: save_npy(output, array[kept]))


def save_npy(path: Path, array: Any) -> None:
    """Under this very name, to which NumPy would add a suffix if it were in capitals."""
    with path.open("wb") as file:
        np.save(file, array, allow_pickle=False)


def read_mat(path: Path, variable: str | None, target: str | None) -> Table:
    """One variable, with another as the target if `target` names one."""
    return _chosen(plain_variables(path), variable, target, partial(copy_variables, path))


def read_npz(path: Path, variable: str | None, target: str | None) -> Table:
    """One array, with another as the target if `target` names one; or SciPy's sparse matrix."""
    with read_as("a .npz file"), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        if {"format", "shape", "data"} <= set(archive):
            from scipy.sparse import load_npz

            matrix = load_npz(path)
            return _as_table(matrix, "It", partial(_copy_sparse, matrix))
        arrays = {name: np.asarray(_unless_pickled(archive.get, name)) for name in archive}
    return _chosen(arrays, variable, target, partial(_copy_arrays, arrays))


def _unless_pickled(load: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return load(*arguments)
    except ValueError as error:
        if "Python objects" in str(error) or "allow_pickle" in str(error):
            return PICKLED
        raise


def _chosen(
    arrays: dict[str, Any],
    variable: str | None,
    target: str | None,
    copy_rows: Callable[[Path, Mask], None],
) -> Table:
    if target is not None and not target.isdecimal() and len(arrays) > 1:
        fields = [name for array in arrays.values() for name in array.dtype.names or ()]
        require_known("array", [target], [*arrays, *fields])
    name = variable or _only_candidate(arrays, target)
    require_known("array", [name], arrays)
    if name == target:
        raise InputError(f"The array {name!r} can't be both the rows and the target.")
    table = _as_table(arrays[name], f"The array {name!r}", copy_rows)
    if not variable and len(arrays.keys() - {target}) > 1:
        table = replace(table, notes=[f"Read the array {name!r} (see --variable)."])
    if target is None or target not in arrays:
        return table
    y = _as_table(arrays[target], f"The array {target!r}", copy_rows)
    if y.values.shape != (table.values.shape[0], 1):
        raise InputError(
            f"The target {target!r} must have one entry for each row of {name!r}, but their "
            f"shapes are {arrays[target].shape} and {arrays[name].shape}."
        )
    return replace(table, target=replace(y, headings=[target]))


def _only_candidate(arrays: dict[str, Any], target: str | None) -> str:
    def may_be_rows(array: Any) -> bool:
        return array is PICKLED or (array.dtype.kind not in "SUO" and np.prod(array.shape) > 1)

    names = [name for name, array in arrays.items() if name != target and may_be_rows(array)]
    if len(names) == 1:
        return names[0]
    listed = ", ".join(
        f"{name} {'(Python objects)' if array is PICKLED else array.shape}"
        for name, array in arrays.items()
    )
    if names:
        raise InputError(f"It holds several arrays: {listed}. Pick the rows with --variable NAME.")
    raise InputError(f"It has no array of numbers for the rows. It holds: {listed or 'nothing'}.")


def _as_table(array: Any, subject: str, copy_rows: Callable[[Path, Mask], None]) -> Table:
    if array is PICKLED:
        raise InputError(
            f"{subject} holds Python objects, not plain numbers. Those are never unpickled, since "
            f"that can run code: save it again after .astype(float), or .astype(str) for labels."
        )
    fields = list(array.dtype.names or ())
    is_flat = all(array[name].ndim == 1 for name in fields) if fields else array.dtype.kind != "V"
    if array.ndim not in (1, 2) or array.dtype.kind == "c" or array.dtype.hasobject or not is_flat:
        raise InputError(
            f"{subject} must be a matrix of real numbers, with one row a sample; it has shape "
            f"{array.shape} and type {array.dtype.name}."
        )
    if fields:
        values = np.column_stack([_numbers(array[name]) for name in fields])
        return Table(values, partial(_cells, lambda at: array[fields[at]]), copy_rows, fields)
    matrix = array.reshape((array.shape[0], 1)) if array.ndim == 1 else array
    if is_sparse(matrix):
        with read_as("a sparse matrix"):
            if hasattr(matrix, "check_format"):
                matrix.check_format()
            rows = matrix.tocsr()
        return Table(rows, partial(_cells, lambda at: rows[:, [at]].toarray()[:, 0]), copy_rows)
    return Table(_numbers(matrix), partial(_cells, lambda at: matrix[:, at]), copy_rows)


def _numbers(array: Any) -> Any:
    if array.dtype.kind in "biuf":
        return array
    try:
        return array.astype(str).astype(float)
    except ValueError:
        return np.full(array.shape, np.nan)


def _cells(column: Callable[[int], Any], rows: Indices, columns: Sequence[int]) -> list[list[str]]:
    def as_text(cell: object) -> str:
        return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)

    return [list(map(as_text, column(at)[rows].tolist())) for at in columns]


def _copy_arrays(arrays: dict[str, Any], output: Path, kept: Mask) -> None:
    """Every array with one entry a row, so that targets and IDs stay beside their rows."""
    copies = {name: array[kept] for name, array in arrays.items() if array.shape[:1] == kept.shape}
    with output.open("wb") as file:
        np.savez(file, **copies)


def _copy_sparse(matrix: Any, output: Path, kept: Mask) -> None:
    from scipy.sparse import save_npz

    with output.open("wb") as file:
        save_npz(file, matrix.tocsr()[kept].asformat(matrix.format))
