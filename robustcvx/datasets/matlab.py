"""Reading the variables of a MATLAB file."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.located import located


def read_variables(path: Path) -> dict[str, Any]:
    """Every variable in a .mat file of version 7.2 or below, by name."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        with path.open("rb") as file:
            content = loadmat(file)
    except NotImplementedError:
        raise InputError("It is a MATLAB 7.3 file. Save it with save(..., '-v7').") from None
    except (MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error) as error:
        raise InputError(f"It can't be read as a MATLAB file: {error}.") from None
    return {name: value for name, value in content.items() if not name.startswith("__")}


def named_variables(path: Path, names: Sequence[str]) -> list[Any]:
    """These variables, which the file must have."""
    with located(str(path)):
        variables = read_variables(path)
        require_known("variable", names, variables)
    return [variables[name] for name in names]
