"""Attacks of any shape along an axis. They have many options, and are meant for the attack search.

An outlier has a *position* along the attack's axis, and the rest of it is a clean row times
`across`. Where the law has a signal, the outlier also has a *response*, which is `offset` at its
group's centre, rises by `slope` along the axis, and has Gaussian noise. The response is:

    regression    the residual from the true model
    two classes   the signed distance from the true boundary, for a row labelled -1
    PCA           the position along the last leading axis, or along the spike
    a mixture     the position along the line from the first centre to the second

Both are measured in the inliers' standard deviations.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.checks import as_samples
from robustcvx.core.errors import InputError
from robustcvx.core.linear import LinearEstimate
from robustcvx.datasets.attacks.base import Corruption, Target
from robustcvx.datasets.laws import Inliers
from robustcvx.datasets.options import Count, Finite, Length

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Axis: TypeAlias = Literal["random", "top_variance", "low_variance"]
Unit: TypeAlias = Literal["deviation", "scale"]
Removal: TypeAlias = Annotated[list[Finite], Field(min_length=3, max_length=3)]

RIDGE = 1e-12  # of each variance, so that an axis along which nothing varies still has a length


def groups(
    target: Target,
    *,
    position: Finite | list[Finite] = 3.0,
    size: Length | list[Length] = 1.0,
    spread: Length | list[Length] = 1.0,
    across: Length | list[Length] = 1.0,
    offset: Finite | list[Finite] = 0.0,
    slope: Finite | list[Finite] = 0.0,
    noise: Length | list[Length] = 1.0,
    mirrored: Share = 0.0,
    direction: Axis = "random",
    unit: Unit = "deviation",
    support: Count | None = None,
    axes: Count = 1,
    removal: Removal | None = None,
    adds: bool = True,
) -> Corruption:
    """Gaussian groups along an axis, each with its own size, spreads and response.

    Args:
        position: Each group's centre. This and the next six are one number, or one a group.
        size: The groups' relative sizes.
        spread: The standard deviation along the axis.
        across: The spread in all other directions, as a multiple of the inliers'.
        offset: The response at the group's centre.
        slope: The response's rise for each unit of position.
        noise: The response's standard deviation.
        mirrored: The share of outliers whose position, response and label change sign.
        direction: Random, or a principal axis.
        unit: Whether positions are in the axis's own deviation, or in the inliers' scale.
        support: How many coordinates a random axis has. By default, all.
        axes: The outliers are divided among this many uncorrelated axes. Their centres are
            then √axes times as far, so that the mean moves as much as with one.
        removal: (a, b, c). A clean row at position t with response s is removed with odds
            proportional to exp(a·t + b·t² + c·t·s). By default random rows are replaced.
        adds: False only removes rows.
    """
    try:
        table = np.broadcast_arrays(
            *map(np.atleast_1d, (size, position, spread, across, offset, slope, noise))
        )
    except ValueError:
        raise InputError("Its lists must have one number for each group.") from None
    sizes, *columns = table
    if not sizes.sum() > 0:
        raise InputError("Some group must have a size above zero.")
    group = np.searchsorted(np.cumsum(sizes) / sizes.sum(), _quantiles(target))
    centers, spreads, *rest = (column[group] for column in columns)
    shape = _Shape(centers, spreads * target.rng.standard_normal(target.budget), *rest)
    coordinates = _Coordinates.of(target, direction, unit, support, axes)
    return coordinates.corruption(shape, mirrored, removal, adds)


def profile(
    target: Target,
    *,
    quantiles: Annotated[list[Finite], Field(min_length=2)] = [0.0, 4.0],  # noqa: B006
    across: Length = 1.0,
    offset: Finite = 0.0,
    slope: Finite = 0.0,
    noise: Length = 1.0,
    mirrored: Share = 0.0,
    direction: Axis = "random",
    unit: Unit = "deviation",
    support: Count | None = None,
    axes: Count = 1,
    removal: Removal | None = None,
    adds: bool = True,
) -> Corruption:
    """Any density along an axis: equally many outliers lie between neighbouring `quantiles`.

    The other options are those of `groups`.
    """
    positions = np.interp(_quantiles(target), np.linspace(0, 1, len(quantiles)), sorted(quantiles))
    center = float(np.mean(quantiles))
    shape = _Shape(*np.broadcast_arrays(center, positions - center, across, offset, slope, noise))
    coordinates = _Coordinates.of(target, direction, unit, support, axes)
    return coordinates.corruption(shape, mirrored, removal, adds)


def signal_direction(inliers: Inliers) -> Array | None:
    """The direction in x along which a response is measured, if the law has one."""
    if are_labels(inliers.y):
        return _model(inliers).value
    if inliers.axes is not None:
        return np.asarray(inliers.axes[-1])
    if inliers.centers is not None and len(inliers.centers) > 1:
        return np.asarray(inliers.centers[1] - inliers.centers[0])
    return inliers.spike


class _Shape(NamedTuple):
    """One value an outlier. Its position is its group's `center` plus its own `deviation`."""

    center: Array
    deviation: Array
    across: Array
    offset: Array
    slope: Array
    noise: Array


@dataclass(frozen=True, eq=False)
class _Coordinates:
    """Uncorrelated coordinates of unit variance: the signal's, if any, and then the attack's axes.

    Attributes:
        functionals: Shape (m, d). A row's coordinates are functionals @ (x - μ).
        steps: Shape (m, d). Adding one raises its coordinate by 1, and changes no other.
        units: For each coordinate, the deviations in one unit of position.
        first_axis: 1 if there is a signal in x, or else 0.
    """

    target: Target
    functionals: Array
    steps: Array
    units: Array
    first_axis: int

    @classmethod
    def of(
        cls, target: Target, direction: Axis, unit: Unit, support: int | None, axes: int
    ) -> Self:
        inliers = target.inliers
        covariance, signal = inliers.covariance(), signal_direction(inliers)
        variances = covariance.diagonal()
        floor = RIDGE * np.where(variances > 0, variances, inliers.scale**2 or 1.0)
        first_axis = int(signal is not None)
        count = max(1, min(axes, target.d - first_axis))
        if direction == "random":
            vectors = _sparse_signs(target, min(support or target.d, target.d), count)
            if unit == "deviation":  # so that a column's unit doesn't decide its part in the axis
                vectors /= np.sqrt(variances + floor)
        else:
            ascending = np.linalg.eigh(covariance)[1].T
            vectors = (ascending if direction == "low_variance" else ascending[::-1])[:count]
        if signal is not None:
            vectors = np.vstack([signal, vectors])
        cross_covariances = vectors @ covariance + vectors * floor
        gram = cross_covariances @ vectors.T
        gram += np.diag(RIDGE * gram.diagonal() + np.finfo(float).tiny)
        orthogonalize = np.linalg.inv(np.linalg.cholesky(gram))
        steps = orthogonalize @ cross_covariances
        lengths = np.linalg.norm(steps, axis=1)
        units = np.ones(len(steps))
        if unit == "scale":
            np.divide(inliers.scale, lengths, out=units, where=lengths > 0)
        return cls(target, orthogonalize @ vectors, steps, units, first_axis)

    def corruption(
        self, shape: _Shape, mirrored: float, removal: Removal | None, adds: bool
    ) -> Corruption:
        target, inliers, rng = self.target, self.target.inliers, self.target.rng
        removed = None if removal is None else self._removed(removal)
        offsets = as_samples(inliers.rows)[slice(target.budget) if removed is None else removed]
        offsets = offsets - inliers.mean
        if not adds:
            return Corruption(offsets[:0], removed)
        signs = np.where(rng.permutation(_quantiles(target)) < mirrored, -1.0, 1.0)
        errors = shape.noise * rng.standard_normal(target.budget)
        responses = signs * (shape.offset + shape.slope * shape.deviation + errors)

        offsets *= shape.across[:, None]
        index = np.arange(target.budget)
        count = len(self.steps) - self.first_axis
        axis = self.first_axis + index % count
        positions = np.sqrt(count) * shape.center + shape.deviation
        moves = signs * positions * self.units[axis] - (offsets @ self.functionals.T)[index, axis]
        offsets += moves[:, None] * self.steps[axis]
        if self.first_axis:
            moves = responses + self._boundary() - offsets @ self.functionals[0]
            offsets += np.outer(moves, self.steps[0])
        rows = inliers.mean + offsets
        if inliers.y is None:
            return Corruption(rows, removed)
        if are_labels(inliers.y):
            return Corruption(rows, removed, -signs)
        model, deviation = _regression(inliers)
        y = rows @ model.value + model.intercept + deviation * responses
        return Corruption(rows, removed, y)

    def _boundary(self) -> float:
        """The signal's coordinate at which the response is zero."""
        inliers = self.target.inliers
        if not are_labels(inliers.y):
            return 0.0
        model = _model(inliers)
        return -float(
            (inliers.mean @ model.value + model.intercept) / (self.steps[0] @ model.value)
        )

    def _removed(self, removal: Removal) -> Indices:
        inliers = self.target.inliers
        coordinates = (as_samples(inliers.rows) - inliers.mean) @ self.functionals.T
        t = coordinates[:, self.first_axis :].sum(axis=1)
        t /= np.sqrt(len(self.functionals) - self.first_axis)
        s = coordinates[:, 0] - self._boundary() if self.first_axis else np.zeros(len(t))
        if inliers.y is not None and not are_labels(inliers.y):
            model, deviation = _regression(inliers)
            s = (inliers.y - model.predict(inliers.rows)) / deviation
        # The largest log-odds plus Gumbel noise are a weighted sample without replacement.
        keys = removal @ np.array([t, t * t, t * s]) + self.target.rng.gumbel(size=len(t))
        return np.argsort(-keys)[: self.target.budget]


def _quantiles(target: Target) -> Array:
    return (np.arange(target.budget) + 0.5) / max(target.budget, 1)


def _sparse_signs(target: Target, support: int, count: int) -> Array:
    """Rows of `support` random signs. The first lies where a sparse mean does, as far as it can."""
    order = np.lexsort((target.rng.random(target.d), target.inliers.mean == 0))
    columns = order[np.arange(count * support).reshape(count, support) % target.d]
    vectors = np.zeros((count, target.d))
    np.put_along_axis(vectors, columns, target.rng.choice([-1.0, 1.0], columns.shape), axis=1)
    return vectors


def are_labels(y: Array | None) -> bool:
    """Whether every y is -1 or +1."""
    return y is not None and bool((np.abs(y) == 1).all())


def _model(inliers: Inliers) -> LinearEstimate:
    """The true model. Real data has none, so its least-squares fit stands in."""
    if inliers.model is not None:
        return inliers.model
    rows, y = as_samples(inliers.rows), np.asarray(inliers.y)
    center = rows.mean(axis=0)
    slopes = np.linalg.lstsq(rows - center, y - y.mean())[0]
    return LinearEstimate(slopes, intercept=float(y.mean() - center @ slopes))


def _regression(inliers: Inliers) -> tuple[LinearEstimate, float]:
    """The model, and the unit of a residual: the noise's deviation, or 1 if there is no noise."""
    model, noise = _model(inliers), inliers.noise
    if noise is None:
        noise = float(np.std(np.asarray(inliers.y) - model.predict(inliers.rows)))
    return model, noise or 1.0
