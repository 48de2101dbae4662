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
from robustcvx.datasets.matlab import plain_variables, write_variables
from robustcvx.datasets.tables.table import Table, read_as

REAL_KINDS = "biuf"
SPARSE_MATRIX = "the sparse matrix"  # what stands for the parts that SciPy saves in a .npz
_PICKLED = (
    "holds Python objects, not plain numbers. Those are never unpickled, since that can run "
    "code: save it again after .astype(float), or .astype(str) for labels."
)


def read_npy(path: Path) -> Table:
    """Its array, mapped into memory."""
    with read_as("a .npy file"):
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            if "Python objects" in str(error):
                raise InputError(f"It {_PICKLED}") from None
            raise
    return _as_table(array, "It", lambda output, kept: save_npy(output, array[kept]))


def save_npy(path: Path, array: Any) -> None:
    """Under this very name, to which NumPy would add a suffix if it were in capitals."""
    with path.open("wb") as file:
        np.save(file, array, allow_pickle=False)


def read_archive(path: Path, variable: str | None, target: str | None) -> Table:
    """One array of a .npz or .mat file, with another as the target if `target` names one."""
    is_matlab = path.suffix.lower() == ".mat"
    arrays = plain_variables(path) if is_matlab else _npz_arrays(path)
    if target is not None and not target.isdecimal() and len(arrays) > 1:
        fields = [name for one in arrays.values() if one is not None for name in _fields(one)]
        require_known("array", [target], [*arrays, *fields])
    name = _only_candidate(arrays, target) if variable is None else variable
    require_known("array", [name], arrays)
    if name == target:
        raise InputError(f"The array {name!r} can't be both the rows and the target.")
    copy_rows = partial(_copy_rows, write_variables if is_matlab else _write_npz, arrays)
    table = _as_table(arrays[name], f"The array {name!r}", copy_rows)
    if variable is None and len(arrays.keys() - {target}) > 1:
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


def _npz_arrays(path: Path) -> dict[str, Any]:
    """None stands for a pickle."""
    with read_as("a .npz file"), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        if {"format", "shape", "data"} <= set(archive):
            from scipy.sparse import load_npz

            return {SPARSE_MATRIX: load_npz(path)}
        return {name: _unless_pickled(archive, name) for name in archive}


def _unless_pickled(archive: Any, name: str) -> Any:
    try:
        array = archive[name]
    except ValueError as error:
        if "allow_pickle" in str(error):
            return None
        raise
    if not isinstance(array, np.ndarray):
        raise ValueError(f"{name} in it is not an array")
    return array


def _only_candidate(arrays: dict[str, Any], target: str | None) -> str:
    def may_be_rows(array: Any) -> bool:
        return array is None or (array.dtype.kind not in "SUO" and np.prod(array.shape) > 1)

    names = [name for name, array in arrays.items() if name != target and may_be_rows(array)]
    if len(names) == 1:
        return names[0]
    listed = ", ".join(
        f"{name} {'(Python objects)' if array is None else array.shape}"
        for name, array in arrays.items()
    )
    if names:
        raise InputError(f"It holds several arrays: {listed}. Pick the rows with --variable NAME.")
    raise InputError(f"It has no array of numbers for the rows. It holds: {listed or 'nothing'}.")


def _fields(array: Any) -> list[str]:
    return list(array.dtype.names or ())


def _as_table(array: Any, subject: str, copy_rows: Callable[[Path, Mask], None]) -> Table:
    if array is None:
        raise InputError(f"{subject} {_PICKLED}")
    fields = _fields(array)
    is_flat = all(array[name].ndim == 1 for name in fields)
    if array.ndim not in (1, 2) or array.dtype.kind in "cO" or array.dtype.hasobject or not is_flat:
        raise InputError(
            f"{subject} must be a matrix of real numbers, with one row a sample; it has shape "
            f"{array.shape} and type {array.dtype.name}."
        )
    if fields:
        values = np.column_stack([_numbers(array[name]) for name in fields])
        cells = partial(_cells, lambda at: array[fields[at]])
        return Table(values, cells, copy_rows, headings=fields)
    matrix = array.reshape((array.shape[0], 1)) if array.ndim == 1 else array
    if is_sparse(matrix):
        with read_as("a sparse matrix"):
            if hasattr(matrix, "check_format"):
                matrix.check_format()
            rows = matrix.tocsr()
        return Table(rows, partial(_cells, lambda at: rows[:, [at]].toarray()[:, 0]), copy_rows)
    return Table(_numbers(matrix), partial(_cells, lambda at: matrix[:, at]), copy_rows)


def _numbers(array: Any) -> Any:
    if array.dtype.kind in REAL_KINDS:
        return array
    try:
        return array.astype(str).astype(float)
    except ValueError:
        return np.full(array.shape, np.nan)


def _cells(column: Callable[[int], Any], rows: Indices, columns: Sequence[int]) -> list[list[str]]:
    def as_text(cell: object) -> str:
        return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)

    return [list(map(as_text, column(at)[rows].tolist())) for at in columns]


def _copy_rows(
    write: Callable[[Path, dict[str, Any]], None], arrays: dict[str, Any], output: Path, kept: Mask
) -> None:
    """Every plain array with one entry a row, so that targets and IDs stay beside their rows."""
    write(
        output,
        {
            name: array.tocsr()[kept] if is_sparse(array) else array[kept]
            for name, array in arrays.items()
            if array is not None and array.shape[:1] == kept.shape and not array.dtype.hasobject
        },
    )


def _write_npz(path: Path, arrays: dict[str, Any]) -> None:
    with path.open("wb") as file:
        if SPARSE_MATRIX in arrays:
            from scipy.sparse import save_npz

            save_npz(file, arrays[SPARSE_MATRIX])
        else:
            np.savez(file, **arrays)
