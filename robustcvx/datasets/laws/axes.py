"""Laws with a few leading principal axes."""

import csv
import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples
from robustcvx.core.errors import InputError
from robustcvx.datasets.files import read_text
from robustcvx.datasets.laws.base import Atlas, Inliers, empirical_law, require_at_most_d
from robustcvx.datasets.laws.normal import random_axes
from robustcvx.datasets.located import located
from robustcvx.datasets.options import Count
from robustcvx.datasets.sources import EUROPE_STEM, data_file

_EUROPE_COLUMNS = 20


def wide_axes(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    k: Count = 1,
    variance: Annotated[float, Field(gt=1, allow_inf_nan=False)] = 100.0,
) -> Inliers:
    """N(0, Σ), where the first k coordinates have this variance and the others have 1."""
    require_at_most_d(k, d)
    variances = np.where(np.arange(d) < k, variance, 1.0)
    return Inliers(
        rows=rng.standard_normal((n, d)) * np.sqrt(variances),
        mean=np.zeros(d),
        scale=math.sqrt(variances.mean()),
        covariance=lambda: np.diag(variances),
        is_gaussian=True,
        axes=np.eye(k, d),
    )


def europe(
    rng: np.random.Generator, *, folder: str | Path | None = None, rotate: bool = False
) -> Inliers:
    """Novembre et al.'s genotypes of 1,387 Europeans: 20 principal components times eigenvalues.

    The top two draw the map of Europe. `rotate` turns the rows at random, which hides them.
    """
    vectors, values = (data_file(f"{EUROPE_STEM}.{end}", folder) for end in ("eigs", "eval"))
    with located(str(vectors.with_suffix(""))):
        try:
            components = np.loadtxt(vectors, usecols=range(2, 2 + _EUROPE_COLUMNS), ndmin=2)
            scaled = components * np.loadtxt(values, max_rows=_EUROPE_COLUMNS)
        except ValueError as error:
            raise InputError(f"It should hold 20 components and eigenvalues: {error}") from None
        rows = as_samples(scaled)
    rotation = random_axes(rng, _EUROPE_COLUMNS, _EUROPE_COLUMNS) if rotate else None
    law = empirical_law(rows if rotation is None else rows @ rotation)
    axes, order = np.linalg.eigh(law.covariance())[1].T[:-3:-1], rng.permutation(len(rows))
    law = replace(law, rows=law.rows[order], axes=axes, rotation=rotation)
    try:
        origins = data_file("PCA.txt", folder)
    except InputError:
        return law  # only the map needs the countries
    people = np.loadtxt(vectors, np.dtype("U40"), usecols=0, ndmin=1)
    countries, places = _origins(origins, people[order])
    names, labels = np.unique(countries, return_inverse=True)
    turn = procrustes_rotation((law.rows - law.mean) @ axes.T, places - places.mean(axis=0))
    return replace(law, labels=labels, atlas=Atlas(names.tolist(), turn.T @ axes))


def procrustes_rotation(points: Array, targets: Array) -> Array:
    """The rotation or reflection Q that brings `points @ Q` nearest the targets."""
    left, _, right = np.linalg.svd(points.T @ targets)
    return np.asarray(left @ right)


def _origins(path: Path, people: Iterable[str]) -> tuple[list[str], Array]:
    """Each person's country code, and its longitude and latitude."""
    with located(str(path)):
        try:
            lines = csv.DictReader(read_text(path).splitlines(), delimiter="\t")
            by_person = {line["ID"]: line for line in lines}
            found = [by_person[person] for person in people]
            places = [[float(line["longitude"]), float(line["latitude"])] for line in found]
            return [line["alabels"] for line in found], np.array(places)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"It should give each person's country and place: {error!r}") from None
