"""Fourteen ordinary tables from ISLP and statsmodels, with 0/1 columns and mixed units.

Each is read as a user's own file is, so the truth is that of the whole table.
"""

from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from robustcvx.datasets.laws.base import Inliers
from robustcvx.datasets.laws.own_file import file_rows
from robustcvx.datasets.sources import table_file

RegressionTable: TypeAlias = Literal[
    "auto", "bikeshare", "boston", "carseats", "college", "credit", "hitters", "randhie", "wage"
]
ClassificationTable: TypeAlias = Literal["anes96", "caravan", "default", "fair", "oj"]
AnyTable: TypeAlias = Literal[RegressionTable, ClassificationTable]
_NOT_IDS = {"bikeshare": "hr", "oj": "StoreID"}  # data that the reader would take for row IDs


def table(
    rng: np.random.Generator, *, folder: str | Path | None = None, dataset: AnyTable = "boston"
) -> Inliers:
    """All the columns of one of 14 ordinary tables, its response among them."""
    return _rows(rng, dataset, folder)


def regression_table(
    rng: np.random.Generator,
    *,
    folder: str | Path | None = None,
    dataset: RegressionTable = "boston",
) -> Inliers:
    """One of 9 ordinary tables whose response is a number. A fifth of the rows is held out."""
    return _rows(rng, dataset, folder, response=-1)


def classification_table(
    rng: np.random.Generator,
    *,
    folder: str | Path | None = None,
    dataset: ClassificationTable = "oj",
) -> Inliers:
    """One of 5 ordinary tables whose response has two values. A fifth of the rows is held out."""
    return _rows(rng, dataset, folder, response=-1, binary=True)


def _rows(
    rng: np.random.Generator, dataset: str, folder: str | Path | None, **options: Any
) -> Inliers:
    return file_rows(rng, path=table_file(dataset, folder), keep=_NOT_IDS.get(dataset), **options)
