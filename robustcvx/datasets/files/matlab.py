"""Reading the variables of a MATLAB file, and copying some of their rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.checks import is_sparse, require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.files.table import read_as
from robustcvx.datasets.located import located


def read_variables(path: Path) -> dict[str, Any]:
    """Every variable in a .mat file of version 7.2 or below, by name."""
    from scipy.io import loadmat

    with read_as("a MATLAB file"), path.open("rb") as file:
        try:
            content = loadmat(file)
        except NotImplementedError:
            raise InputError("It is a MATLAB 7.3 file. Save it with save(..., '-v7').") from None
    return {name: value for name, value in content.items() if not name.startswith("__")}


def named_variables(path: Path, names: Sequence[str]) -> list[Any]:
    """These variables, which the file must have."""
    with located(str(path)):
        variables = read_variables(path)
        require_known("variable", names, variables)
    return [variables[name] for name in names]


def plain_variables(path: Path) -> dict[str, Any]:
    """The variables with row vectors as columns, and with cells of text as arrays of it."""
    return {name: _plain(value) for name, value in read_variables(path).items()}


def copy_variables(path: Path, output: Path, kept: Mask) -> None:
    """The kept rows of every plain variable with one entry a row, in its own MATLAB class."""
    from scipy.io.matlab import matfile_version, savemat, varmats_from_mat, whosmat

    with path.open("rb") as file:  # whosmat fails on a whole file that has a string or a table
        parts = dict(varmats_from_mat(file)) if matfile_version(file)[0] else {}
    copies = {}
    for name, value in read_variables(path).items():
        plain = _plain(value)
        if plain.shape[:1] == kept.shape and not plain.dtype.hasobject:
            classes = {found: kind for found, _, kind in whosmat(parts.get(name, path))}
            rows = value.tocsr() if is_sparse(value) else value
            rows = rows[kept] if rows.shape[0] > 1 else rows[..., kept]
            copies[name] = _in_class(rows, classes[name])
    with output.open("wb") as file:
        savemat(file, copies)


def _in_class(array: Any, kind: str) -> Any:
    """MATLAB stores logicals and whole doubles as small integers.

    `loadmat(mat_dtype=True)` would restore them too, but it drops imaginary parts.
    """
    if array.dtype.kind not in "iuf":
        return array
    return array.astype({"logical": "bool", "sparse": "double"}.get(kind, kind))


def _plain(value: Any) -> Any:
    array = np.asarray(value) if isinstance(value, str) else value
    if array.dtype.kind == "O" and all(map(_is_string, array.flat)):
        array = np.array(["".join(cell.flat) for cell in array.flat], dtype=str)
    if array.dtype.kind == "U":
        return np.strings.rstrip(array)  # the rows of a char matrix are padded
    return array.T if array.ndim == 2 and array.shape[0] == 1 else array


def _is_string(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.dtype.kind == "U"
