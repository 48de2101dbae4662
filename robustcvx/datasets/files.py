"""Reading a data file, by its suffix."""

from pathlib import Path

import numpy as np

from robustcvx.core.checks import as_samples
from robustcvx.core.errors import InputError
from robustcvx.datasets.delimited import parse_samples
from robustcvx.datasets.located import located
from robustcvx.datasets.samples import Dialect, Samples

OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".npz", ".mat", ".pkl", ".json", ".gz"}


def read_samples(path: str | Path, dialect: Dialect | None = None) -> Samples:
    """Read a .npy file or delimited text, with one row a sample. Nothing is ever unpickled.

    Raises:
        InputError: The file can't be read, or could be read in two ways. The message says where.
    """
    path, dialect = Path(path), dialect or Dialect()
    with located(str(path)):
        suffix = path.suffix.lower()
        if suffix in OTHER_FORMATS:
            raise InputError(f"{suffix} files can't be read. Save the data as CSV or .npy.")
        if suffix != ".npy":
            return parse_samples(read_text(path), dialect)
        if dialect != Dialect():
            raise InputError("The options for columns and cells apply only to text files.")
        return _read_npy(path)


def read_text(path: Path) -> str:
    """A UTF-8 file's text, without its byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"Byte {error.start} is not UTF-8. Save the file as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None


def _read_npy(path: Path) -> Samples:
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    except (ValueError, EOFError) as error:
        raise InputError(f"Not a .npy file of plain numbers: {error}.") from None
    X = as_samples(array)
    return Samples(X, [str(position + 1) for position in range(X.shape[1])])
