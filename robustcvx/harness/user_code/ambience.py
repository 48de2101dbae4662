"""Settings of the whole process, which the user's code may change for itself but not for others."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np


class Ambience(NamedTuple):
    """The working directory, what NumPy does about overflow and such, and the warning filters."""

    directory: str
    float_errors: Any
    filters: list[Any]

    @classmethod
    def now(cls) -> Self:
        return cls(os.getcwd(), np.geterr(), list(warnings.filters))  # noqa: PTH109

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Hold for the block. Whatever the block changes is undone too."""
        before = self.now()
        self._replace_present(before)
        try:
            yield
        finally:
            before._replace_present(self.now())

    def _replace_present(self, present: Self) -> None:
        if self.directory != present.directory:
            os.chdir(self.directory)
        if self.float_errors != present.float_errors:
            np.seterr(**self.float_errors)
        if self.filters != present.filters:  # setting them shows each warning once more
            warnings.resetwarnings()
            warnings.filters[:] = self.filters  # type: ignore[index]
