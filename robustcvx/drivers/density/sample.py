"""Weighted rows whose moments follow the weights cheaply, with no copy of the data."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.moments import row_blocks, squared_norms
from robustcvx.core.scaling import Frame
from robustcvx.core.univariate import lower_quantile

_CENTERING_ROWS = 255
_CANCELLATION = 20  # subtracting more than this many times what remains costs too many digits


class WeightedSample:
    """The rows of X, centred and scaled, with weights in [0, 1] that start at 1 but for far rows.

    Rows are converted to float32 a block at a time, and a change of weights costs a product over
    the changed rows only.

    Attributes:
        scales: What each column is divided by first.
        unit: The length that then counts as 1.
        squared_distances: Each row's, from a robust centre.
        weights: The share of each row that is kept.
    """

    squared_distances: Array
    weights: Array
    _sum: Array
    _products: Array

    def __init__(
        self,
        X: Array,
        eps: float,
        least_unit: float,
        far: float,
        rng: Generator,
        scales: Array | None = None,
        start: Array | None = None,
    ) -> None:
        """Rows beyond `far` times the radius that holds all but an eps share start at weight 0."""
        n, d = X.shape
        self._X, self.scales = X, np.ones(d) if scales is None else scales
        few = X if n <= 4 * _CENTERING_ROWS else X[rng.integers(n, size=_CENTERING_ROWS)]
        self._sum_near_rows(Frame.around(self.scaled(few), 0.5, least_unit=least_unit))
        bulk = lower_quantile(self.squared_distances, 1 - eps)
        if not (least_unit or bulk > 1e-6) or not bulk < 1e12:  # ties hid the scale from the few
            self._sum_near_rows(_exact_frame(self.scaled(X), eps, least_unit))
            bulk = lower_quantile(self.squared_distances, 1 - eps)
        if start is not None:  # the rows that are out already count toward eps
            bulk = lower_quantile(np.where(start > 0, self.squared_distances, np.inf), 1 - eps)
        reach = far**2 * max(bulk, d if least_unit else 0)
        near = self.squared_distances <= min(reach, 1e30)
        self.reweight(near * (1.0 if start is None else start))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._X), len(self.scales)

    @property
    def mean(self) -> Array:
        """The weighted mean of the standardised rows."""
        return np.asarray(self._sum / self.weights.sum())

    @property
    def covariance(self) -> Array:
        """The weighted covariance of the standardised rows."""
        return np.asarray(self._products / self.weights.sum() - np.outer(self.mean, self.mean))

    @property
    def top_variance(self) -> float:
        """In X's own proportions, with `unit` times the largest of the `scales` as 1."""
        widths = self.scales / self.scales.max()
        return max(float(np.linalg.eigvalsh(self.covariance * widths * widths[:, None])[-1]), 0)

    def reweight(self, weights: Array) -> None:
        """Take new weights, and bring the moments up to date."""
        before = self._products.diagonal().copy()
        self._accumulate(weights - self.weights)
        self.weights = weights
        if (before > _CANCELLATION * self._products.diagonal()).any():
            self._sum[:], self._products[:] = 0, 0
            self._accumulate(weights)

    def project(self, basis: Array, chosen: Indices | None = None) -> Array:
        """(row - mean) @ basis for every row, or the chosen ones. Dropped rows give zeros."""
        if basis.ndim > 1 or chosen is not None:
            return np.concatenate(list(self._coordinates(basis, self.mean, chosen)))
        # For one direction, converting the rows would cost more than the product.
        with np.errstate(over="ignore", invalid="ignore"):
            slopes = (basis / self.scales / self.unit).astype(self._X.dtype)
            projections = self._X @ slopes - (self._origin @ slopes + self.mean @ basis)
            return np.where(self.weights > 0, projections, 0).astype(np.float32)

    def squared_lengths(
        self,
        basis: Array,
        center: Array,
        chosen: Indices | None = None,
        weights: Array | None = None,
    ) -> Array:
        """‖(row - center) @ basis‖² for every row or the chosen ones, a block at a time.

        Rows give 0 if they have none of `weights`, which are by default the sample's.
        """
        blocks = self._coordinates(basis, center, chosen, weights)
        return np.concatenate([squared_norms(block) for block in blocks])

    def scaled(self, rows: Array) -> Array:
        """The rows over `scales`."""
        with np.errstate(over="ignore"):
            return rows if (self.scales == 1).all() else np.clip(rows / self.scales, -1e300, 1e300)

    def _sum_near_rows(self, frame: Frame) -> None:
        """One pass that measures every row and sums the plainly near ones, which is nearly all."""
        n, d = self._X.shape
        self._origin, self.unit = frame.origin * self.scales, frame.unit
        self.squared_distances = np.empty(n, np.float32)
        self.weights = np.empty(n)
        self._sum, self._products = np.zeros(d), np.zeros((d, d))
        with np.errstate(over="ignore"):
            for block, rows in self._blocks(None):
                self.squared_distances[block] = squares = squared_norms(rows)
                self.weights[block] = near = squares <= 9 * d
                rows[~near] = 0
                self._sum += near.astype(np.float32) @ rows
                self._products += rows.T @ rows

    def _accumulate(self, changes: Array) -> None:
        for sign in (1, -1):
            changed = np.flatnonzero(sign * changes > 0)
            roots = np.sqrt(sign * changes[changed]).astype(np.float32)
            for block, rows in self._blocks(changed):
                rows *= roots[block, None]
                self._sum += sign * (roots[block] @ rows)
                self._products += sign * (rows.T @ rows)

    def _coordinates(
        self, basis: Array, center: Array, chosen: Indices | None, weights: Array | None = None
    ) -> Iterator[Array]:
        shift = (center @ basis).astype(np.float32)
        basis = basis.astype(np.float32)
        weights = self.weights if weights is None else weights
        dropped = (weights if chosen is None else weights[chosen]) == 0
        for block, rows in self._blocks(chosen):
            with np.errstate(over="ignore", invalid="ignore"):
                coordinates = rows @ basis
                coordinates -= shift
            coordinates[dropped[block]] = 0
            yield coordinates

    def _blocks(self, chosen: Indices | None) -> Iterator[tuple[slice, Array]]:
        units = self.unit * self.scales
        for block in row_blocks(len(self._X if chosen is None else chosen), self._X.shape[1]):
            source = self._X[block] if chosen is None else self._X[chosen[block]]
            rows = np.empty(source.shape, np.float32)
            with np.errstate(over="ignore"):
                if 1e-15 < units.min() <= units.max() < 1e15:  # the offsets fit in float32
                    np.subtract(source, self._origin, out=rows, casting="same_kind")
                    rows *= (1 / units).astype(np.float32)
                else:
                    np.divide(source - self._origin, units, out=rows, casting="same_kind")
            yield block, rows


def in_their_span(X: Array, eps: float, least_unit: float = 0.0) -> Array:
    """Principal coordinates of fewer rows than columns. Very far rows are pulled in."""
    frame = Frame.around(X, eps, least_unit=least_unit)
    rows = frame.clipped(X, 100 * max(frame.radius, X.shape[1] ** 0.5))
    squares, axes = np.linalg.eigh(rows @ rows.T)
    _, first, copies = np.unique(frame.distances, return_index=True, return_inverse=True)
    coordinates = frame.unit * axes * np.sqrt(squares.clip(0))
    is_copy = (rows == rows[first[copies]]).all(axis=1)  # rounding must not tell equal rows apart
    return np.asarray(np.where(is_copy[:, None], coordinates[first[copies]], coordinates))


def _exact_frame(X: Array, eps: float, least_unit: float) -> Frame:
    frame = Frame.around(X, eps, least_unit=least_unit)
    apart = frame.distances[frame.distances > 0]
    if frame.radius > 0 or least_unit or not apart.size:
        return frame
    # An exact fit has no scale of its own. In this one, no other row rounds onto it.
    return Frame.around(X, eps, origin=frame.origin, least_unit=min(float(apart.min()), 1e300))
