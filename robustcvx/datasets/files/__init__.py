"""Reading a data file, by its suffix."""

from pathlib import Path

from robustcvx.core.errors import InputError
from robustcvx.datasets.files.samples import Dialect, Samples
from robustcvx.datasets.files.selection import select_samples
from robustcvx.datasets.files.table import Table
from robustcvx.datasets.located import located

TEXT = "text"
FORMATS = {
    ".npy": ".npy",
    ".npz": ".npz",
    ".mat": ".mat",
    ".parquet": ".parquet",
    ".pq": ".parquet",
}
PICKLES = {".pkl", ".pickle", ".joblib", ".pt", ".pth"}
UNSUPPORTED = {
    *(".xlsx", ".xls", ".ods", ".json", ".jsonl", ".h5", ".hdf5", ".feather", ".rds", ".rdata"),
    *(".dta", ".sav", ".sas7bdat", ".xpt", ".rda", ".arrow", ".xlsm", ".xlsb", ".sqlite"),
    *(".zip", ".xz", ".tar", ".7z"),
}
SIGNATURES = {
    b"\x93NUMPY": (".npy",),
    b"PK\x03\x04": (".npz", ".xlsx", ".zip"),
    b"PAR1\x15": (".parquet",),
    b"MATLAB 5.0 MAT-file": (".mat",),
    b"\x1f\x8b": (".gz",),
    b"\x80\x04\x95": (".pkl",),
    b"\x80\x05\x95": (".pkl",),
}
_ADVICE = "Save the data as CSV, Parquet, .npy, .npz or .mat."


def read_samples(
    path: str | Path,
    dialect: Dialect | None = None,
    *,
    target: str | None = None,
    labels: bool = False,
) -> Samples:
    """Read delimited text, Parquet, .npy, .npz or .mat. Nothing is ever unpickled.

    Args:
        path: A file with one row a sample.
        dialect: Answers to what the file leaves open.
        target: The column, or the other array of a .npz or .mat file, to set apart as y.
        labels: Whether y holds class labels, which may be text.

    Raises:
        InputError: The file can't be read, or could be read in two ways. The message says where.
    """
    path, dialect = Path(path), dialect or Dialect()
    with located(str(path)):
        try:
            table = _read_table(path, dialect, target)
            return select_samples(table, dialect, target, labels)
        except OSError as error:
            raise InputError(f"{error.strerror or error}.") from None


def file_format(path: Path) -> str:
    """A binary format's usual suffix, or `TEXT`."""
    suffix = path.suffix.lower()
    if suffix in PICKLES:
        raise InputError(f"Pickles are never used, since loading one can run code. {_ADVICE}")
    if suffix in UNSUPPORTED:
        raise InputError(f"{suffix} files are not supported. {_ADVICE}")
    return FORMATS.get(suffix, TEXT)


def read_text(path: Path) -> str:
    """A UTF-8 file's text, without its byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"Byte {error.start} is not UTF-8. Save the file as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None


def _read_table(path: Path, dialect: Dialect, target: str | None) -> Table:
    kind = file_format(path)
    _refuse_other_formats_options(kind, dialect)
    if path.is_file() or kind != TEXT:  # a pipe can be read only once
        _refuse_wrong_suffix(path)
    if kind == TEXT:
        from robustcvx.datasets.files.delimited import read_delimited

        return read_delimited(path, dialect)
    if kind == ".parquet":
        from robustcvx.datasets.files.parquet import read_parquet

        return read_parquet(path)
    from robustcvx.datasets.files import arrays

    if kind == ".npy":
        return arrays.read_npy(path)
    read = arrays.read_mat if kind == ".mat" else arrays.read_npz
    return read(path, dialect.variable, target)


def _refuse_other_formats_options(kind: str, dialect: Dialect) -> None:
    for name in ("delimiter", "decimal", "header", "encoding"):
        if kind != TEXT and getattr(dialect, name) is not None:
            raise InputError(f"--{name} applies only to text files.")
    if dialect.variable is not None and kind not in (".npz", ".mat"):
        raise InputError("--variable applies only to .npz and .mat files.")


def _refuse_wrong_suffix(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(max(map(len, SIGNATURES)))
    if not start:
        raise InputError("It is empty, so it holds no numbers.")
    suffix = path.suffix.lower()
    for signature, suffixes in SIGNATURES.items():
        if start.startswith(signature) and FORMATS.get(suffix, suffix) not in suffixes:
            remedy = "Pickles are never loaded" if ".pkl" in suffixes else "Give it that suffix"
            raise InputError(f"Its content is that of a {' or '.join(suffixes)} file. {remedy}.")
