"""Input checks. Each returns the value in the form that the numerics expect."""

import inspect
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeGuard, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Indices, Seed
from robustcvx.core.errors import InputError, TooLargeError, unknown_name

ROWS_NAMED = 10
MAX_DENSIFIED_CELLS = 10_000_000

_Method = TypeVar("_Method", bound=Callable[..., Any])


def as_samples(X: ArrayLike, name: str = "X") -> Array:
    """X as a finite float64 array of shape (n, d). A vector is n samples of one variable."""
    samples = _as_table(_as_floats(_densified(X) if is_sparse(X) else X, name), name)
    _refuse_rows(_nonfinite_rows(samples), name)
    return np.asarray(samples)


def as_stored_samples(X: Any, name: str = "X") -> Any:
    """X checked like `as_samples`, but left as it is stored: sparse (as CSR), mapped or float32."""
    if not (is_sparse(X) or (type(X) in (np.ndarray, np.memmap) and X.dtype.kind in "biuf")):
        return as_samples(X, name)
    samples = _as_table(X, name)
    if is_sparse(samples):
        samples = samples.tocsr()
        _as_floats(samples.data[:0], name)
        cells = np.flatnonzero(~np.isfinite(samples.data))
        _refuse_rows(np.unique(np.searchsorted(samples.indptr, cells, side="right") - 1), name)
    elif samples.dtype.kind == "f":
        _refuse_rows(_nonfinite_rows(samples), name)
    return samples


def is_sparse(X: object) -> bool:
    """Whether X is a SciPy sparse matrix. It can't be unless SciPy is loaded already."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def as_vector(values: ArrayLike, length: int, name: str) -> Array:
    """`values` as a finite float64 vector of the given length."""
    vector = np.atleast_1d(_as_floats(values, name))
    if vector.shape != (length,):
        raise InputError(f"{name} must have shape ({length},), not {vector.shape}.")
    if not np.isfinite(vector).all():
        raise InputError(f"{name} has NaN or infinite entries.")
    return vector


def as_symmetric(values: ArrayLike, name: str) -> Array:
    """The symmetric part of a finite square matrix, which is all that ⟨S, H⟩ depends on."""
    matrix = _as_floats(values, name)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise InputError(f"{name} must be a square matrix; its shape is {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} has NaN or infinite entries.")
    return np.asarray(matrix / 2 + matrix.T / 2)


def as_eps(eps: object, below: float = 0.5) -> float:
    """The corrupted share, in [0, below)."""
    if not (_is_real(eps) and 0 <= float(eps) < below):
        raise InputError(
            f"eps is the largest share of rows that may be corrupted, and must be a number "
            f"with 0 <= eps < {below:g}; got {eps!r}."
        )
    return float(eps)


def as_positive(value: object, name: str) -> float:
    """A finite number above zero."""
    if not (_is_real(value) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a finite number above zero; got {value!r}.")
    return float(value)


def as_nonnegative(value: object, name: str) -> float:
    """A finite number, at least zero."""
    if not (_is_real(value) and 0 <= float(value) < math.inf):
        raise InputError(f"{name} must be a finite number, at least zero; got {value!r}.")
    return float(value)


def as_count(value: object, name: str) -> int:
    """A whole number, at least 1."""
    if isinstance(value, bool) or not (isinstance(value, numbers.Integral) and int(value) >= 1):
        raise InputError(f"{name} must be a whole number, at least 1; got {value!r}.")
    return int(value)


def as_flag(value: object, name: str) -> bool:
    """True or False, and not merely something truthy such as "no"."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def as_even_degree(value: object) -> int:
    """The degree of a moment that can be bounded by a sum of squares."""
    if as_count(value, "degree") % 2:
        raise InputError(f"degree must be even, such as 4 or 6; got {value!r}.")
    return as_count(value, "degree")


def as_generator(rng: Seed) -> np.random.Generator:
    """A NumPy generator from a seed, a generator or None."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"rng must be a seed (a whole number, at least 0) or a NumPy Generator; got {rng!r}."
        ) from error


def option_names(function: Callable[..., Any]) -> list[str]:
    """A function's keyword-only parameters, which is how every method declares its options."""
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY]


def require_known(kind: str, given: Iterable[str], valid: Iterable[str]) -> None:
    """Raise for the first given name that isn't valid, and suggest the nearest one."""
    choices = list(valid)
    for name in given:
        if name not in choices:
            raise unknown_name(kind, name, choices)


def chosen_method(table: Mapping[str, _Method], name: str, options: Iterable[str]) -> _Method:
    """The method of this name, which must take every one of these options."""
    require_known("method", [name], table)
    require_known(f"{name} option", options, option_names(table[name]))
    return table[name]


def _is_real(value: object) -> TypeGuard[numbers.Real]:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _as_floats(values: ArrayLike, name: str) -> Array:
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked cells. Drop or fill those rows first.")
    if "pandas" in sys.modules and isinstance(values, sys.modules["pandas"].DataFrame):
        values = _frame_cells(values, name)
    elif hasattr(values, "columns") and hasattr(values, "__arrow_c_stream__"):
        import pyarrow  # polars and Arrow would hand NumPy their dates as numbers

        values = _frame_cells(pyarrow.table(values).to_pandas(), name)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}.") from error


def _frame_cells(frame: Any, name: str) -> Any:
    """A DataFrame's numbers, with NaN for pandas' own missing value."""
    frame = frame.infer_objects()
    others = [repr(column) for column, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
    if others:
        raise InputError(
            f"{name} must hold only real numbers, and these columns don't: "
            f"{', '.join(others[:ROWS_NAMED])}. Drop or convert them first."
        )
    if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return frame.to_numpy(np.float64)  # no copy
    return frame.to_numpy(np.float64, na_value=np.nan)


def _densified(X: Any) -> Any:
    if math.prod(X.shape) > MAX_DENSIFIED_CELLS:
        raise TooLargeError(
            f"X is sparse with shape {X.shape}, and this needs it dense; the limit is "
            f"{MAX_DENSIFIED_CELLS:,} cells. For a mean, use method='near_linear', which keeps it "
            f"sparse. Otherwise pass X.toarray()."
        )
    return X.toarray()


def _as_table(samples: Any, name: str) -> Any:
    if samples.ndim == 1:
        samples = samples.reshape((samples.shape[0], 1))
    if samples.ndim != 2 or 0 in samples.shape:
        raise InputError(
            f"{name} must have one row a sample, with at least one row and one column; "
            f"its shape is {samples.shape}."
        )
    return samples


def _nonfinite_rows(samples: Array) -> Indices:
    # A row's sum is finite only if its cells are, and BLAS finds the sums with no n × d mask.
    with np.errstate(all="ignore"):
        sums = samples @ np.ones(samples.shape[1], samples.dtype)
    suspects = np.flatnonzero(~np.isfinite(sums))
    return suspects[~np.isfinite(samples[suspects]).all(axis=1)]


def _refuse_rows(rows: Indices, name: str) -> None:
    if rows.size:
        named = ", ".join(map(str, rows[:ROWS_NAMED]))
        more = f" and {rows.size - ROWS_NAMED} more" if rows.size > ROWS_NAMED else ""
        raise InputError(
            f"{name} has NaN or infinite cells in rows {named}{more} (counting from 0). "
            f"Drop or fill those rows first."
        )
