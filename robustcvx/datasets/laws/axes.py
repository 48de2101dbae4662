"""Laws with a few leading principal axes."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from robustcvx.core.checks import as_samples
from robustcvx.core.errors import InputError
from robustcvx.datasets.laws.base import Inliers
from robustcvx.datasets.laws.real import one_class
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
    if k > d:
        raise InputError(f"k may be at most d = {d}; got {k}.")
    variances = np.where(np.arange(d) < k, variance, 1.0)
    return Inliers(
        rows=rng.standard_normal((n, d)) * np.sqrt(variances),
        mean=np.zeros(d),
        scale=math.sqrt(variances.mean()),
        covariance=lambda: np.diag(variances),
        is_gaussian=True,
        axes=np.eye(k, d),
    )


def europe(rng: np.random.Generator, *, folder: str | Path | None = None) -> Inliers:
    """Novembre et al.'s genotypes of 1,387 Europeans: 20 principal components times eigenvalues.

    The top two draw the map of Europe.
    """
    vectors, values = (data_file(f"{EUROPE_STEM}.{end}", folder) for end in ("eigs", "eval"))
    with located(str(vectors.with_suffix(""))):
        try:
            components = np.loadtxt(vectors, usecols=range(2, 2 + _EUROPE_COLUMNS), ndmin=2)
            rows = components * np.loadtxt(values, max_rows=_EUROPE_COLUMNS)
        except ValueError as error:
            raise InputError(f"It should hold 20 components and eigenvalues: {error}") from None
        law = one_class(rng, {0: as_samples(rows)}, 0)
    return replace(law, axes=np.linalg.eigh(law.covariance())[1].T[:-3:-1])
