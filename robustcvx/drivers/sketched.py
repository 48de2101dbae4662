"""The spectral oracle by Lanczos, on data that is only ever multiplied by thin matrices."""

from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.lanczos import RitzPairs, covariance_pairs, lanczos_bound
from robustcvx.core.moments import WeightedRows
from robustcvx.core.streamed import StreamedRows
from robustcvx.drivers.search import Search
from robustcvx.relaxations import Separation


@dataclass(eq=False, kw_only=True)
class SketchedSearch(Search):
    """A search whose `rows` are the data's projections on each round's Ritz vectors."""

    data: StreamedRows
    data_seed: int

    def unforeseen_seed(self) -> int:
        """Outliers can be made orthogonal to any start that is known before the data."""
        return self.data_seed + int(self.rng.integers(2**63))

    def ask_oracle(self, weights: Array) -> tuple[Separation, float]:
        """A short run may show a violation, but only a full run from an unforeseen start may pass.

        The short run's start doesn't depend on the data. So units and storage change no removal,
        unless the violation is so slight that only the full run shows it.
        """
        (value, target), slack = self._sketch(self._short_run(weights), weights), 1.0
        if value <= target:
            pairs = covariance_pairs(self.data, weights, self.unforeseen_seed())
            value, target = self._sketch(pairs, weights)
            slack = pairs.slack if value <= target else 1.0
        return Separation(slack * value, lambda rows: rows.T**2, lanczos_bound), slack * target

    def target_at(self, weights: Array) -> float:
        """The target under these weights, from a short Lanczos run."""
        return self._sketch(self._short_run(weights), weights)[1]

    def _short_run(self, weights: Array) -> RitzPairs:
        """Lanczos until its estimate of the top eigenvalue has settled."""
        return covariance_pairs(self.data, weights, int(self.rng.integers(2**63)), enough=0.0)

    def _sketch(self, pairs: RitzPairs, weights: Array) -> tuple[float, float]:
        """Project the data on these vectors, and return the top value and its target."""
        sketch = self.data.project(pairs.axes)
        target = self.target(WeightedRows(sketch, weights))
        self.rows = sketch[:, : max(np.count_nonzero(pairs.values > target), 1)]
        return float(pairs.values[0]), target
