"""Real labelled data. One class is the inliers, and the truth is the mean of all of it."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.lib.npyio import NpzFile
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples
from robustcvx.core.errors import InputError
from robustcvx.core.linear import as_responses
from robustcvx.datasets.files.matlab import named_variables
from robustcvx.datasets.files.table import read_as
from robustcvx.datasets.laws.base import Inliers, empirical_law
from robustcvx.datasets.located import located
from robustcvx.datasets.sources import data_file

EMBEDDINGS_FILE = "MiniLLM384field_embeddings.npz"


def digits(rng: np.random.Generator, *, digit: Annotated[int, Field(ge=0, le=9)] = 0) -> Inliers:
    """One class of scikit-learn's handwritten digits: about 180 rows of 64 pixels."""
    return one_class(rng, _load_digits(), digit)


def embeddings(
    rng: np.random.Generator,
    *,
    folder: str | Path | None = None,
    sense: Annotated[int, Field(ge=1, le=2)] = 1,
) -> Inliers:
    """Anderson and Phillips' embeddings of one sense of the word "field": 400 rows of 384."""
    return one_class(rng, _load_embeddings(data_file(EMBEDDINGS_FILE, folder)), sense)


def odds(
    rng: np.random.Generator,
    *,
    folder: str | Path | None = None,
    dataset: Literal["cardio", "ionosphere", "musk", "satimage-2"] = "cardio",
) -> Inliers:
    """The normal rows of an ODDS benchmark (Rayana 2016). `real_outliers` adds the others."""
    path = data_file(f"{dataset}.mat", folder)
    X, y = named_variables(path, ["X", "y"])
    with located(str(path)):
        rows = as_samples(X)
        is_outlier = as_responses(y, len(rows)) > 0
        return one_class(rng, {0: as_samples(rows[~is_outlier]), 1: rows[is_outlier]}, 0)


def one_class(rng: np.random.Generator, classes: dict[int, Array], chosen: int) -> Inliers:
    """The law whose truth is that of all the chosen class's rows."""
    others = {label: other for label, other in classes.items() if label != chosen}
    law = empirical_law(classes[chosen])
    return replace(law, rows=rng.permutation(law.rows), other_classes=others)


@cache
def _load_digits() -> dict[int, Array]:
    from sklearn.datasets import load_digits

    images, labels = load_digits(return_X_y=True)
    return {digit: images[labels == digit] for digit in range(10)}


def _load_embeddings(path: Path) -> dict[int, Array]:
    with located(str(path)):
        expected = "a .npz file of plain numbers in array1 and array2"
        with read_as(expected), path.open("rb") as file, NpzFile(file) as archive:
            arrays = {sense: archive[f"array{sense}"] for sense in (1, 2)}
        senses = {sense: as_samples(array) for sense, array in arrays.items()}
        if senses[1].shape[1] != senses[2].shape[1]:
            raise InputError("array1 and array2 should have equally many columns.")
    return senses
