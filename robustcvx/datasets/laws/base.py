"""What a law returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from robustcvx.core.arrays import Array, Indices


@dataclass(frozen=True, eq=False)
class Inliers:
    """A clean sample, and the truth about its law.

    Attributes:
        rows: Shape (n, d), in random order.
        mean: The true mean.
        scale: The root of the average variance of a column. Attacks measure lengths in it.
        covariance: Builds the true covariance, which takes d² cells, for whoever needs it.
        is_gaussian: Whether the law is Gaussian, which some attacks need.
        other_classes: For labelled data, the rows of each class that was not chosen.
        spike: The unit vector that a spiked law has more variance along.
        axes: The leading principal axes, one a row, for a law that marks some out.
        centers: A mixture's means, one a row.
        labels: For a mixture, each row's component.
    """

    rows: Array
    mean: Array
    scale: float
    covariance: Callable[[], Array]
    is_gaussian: bool = False
    other_classes: Mapping[int, Array] = field(default_factory=dict)
    spike: Array | None = None
    axes: Array | None = None
    centers: Array | None = None
    labels: Indices | None = None
