"""Which of the highest scores are more than a tail can account for."""

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask

_DECAY = 0.6  # an exponential tail's scale over its size-weighted mean is 0.5
_ALLOWANCE = 3.0
_GAP = 2 / 3  # a gap runs from this share of the cut up to it
_GAP_ALLOWANCE = 5.0
_FEW = 5


def excess(
    scores: Array, trusted: Mask, most: int, *, needs_gap: bool, slack: float, reach: float = 1.0
) -> list[Indices]:
    """For each row of `scores`, the samples, `most` at most, that exceed an exponential tail.

    The tail's scale is the size-weighted mean of the trusted scores below the cut, so the many
    gradients that are zero or nearly so don't narrow it. The largest excess comes first.

    Args:
        needs_gap: Whether they must also stand apart from the scores below, as no tail does.
        slack: An excess of this many samples or fewer is chance.
        reach: No cut is lower than this many times the scale.
    """
    sizes = np.abs(scores) * trusted
    tops = np.argpartition(-scores, most - 1, axis=1)[:, :most]
    order = np.argsort(-np.take_along_axis(scores, tops, 1), axis=1)
    tops = np.take_along_axis(tops, order, 1)
    cuts, top_sizes = np.take_along_axis(scores, tops, 1), np.take_along_axis(sizes, tops, 1)
    np.put_along_axis(sizes, tops, 0, 1)
    first, second = (_sums_below(sizes**power, top_sizes**power) for power in (1, 2))
    scale = np.maximum(second / np.maximum(first, 1e-100), 1e-100)
    active, counts = first / scale, np.arange(1, most + 1)
    expected = _ALLOWANCE * active * np.exp(-np.maximum(cuts, 0) / (_DECAY * scale))
    is_possible = (cuts > reach * scale) & (4 * active >= counts)
    gains = np.where(is_possible, counts - expected - slack, 0.0)
    found = []
    for k in np.flatnonzero(gains.max(axis=1) > 0):
        size = _size_above_gap(scores[k], gains[k], slack) if needs_gap else gains[k].argmax() + 1
        if size:
            found.append((gains[k, size - 1], tops[k, :size]))
    return [group for _, group in sorted(found, key=lambda entry: -entry[0])]


def _size_above_gap(scores: Array, gains: Array, slack: float) -> int:
    """The best cut that has few scores just below it, or 0 if the scores only thin out upward."""
    falling, counts = -np.sort(-scores), np.arange(1, len(gains) + 1)
    cuts = falling[: len(gains)]

    def between(floors: Array) -> Array:
        return np.asarray(np.searchsorted(-falling, -floors, side="right") - counts)

    gains = np.minimum(gains, counts - _GAP_ALLOWANCE * between(_GAP * cuts) - slack)
    size = int(gains.argmax()) + 1 if gains.max() > 0 else 0
    # A low cut through a wide tail has few scores just below it too, but as few just above. So
    # compare the quarter of the group that is nearest the cut with its mirror image.
    mirrored = between(2 * cuts - falling[3 * counts // 4])
    has_valley = counts - 4.5 * mirrored > 2.3 * np.sqrt(counts)
    return size if size <= _FEW or has_valley[size // 2 : size].any() else 0


def _sums_below(rest: Array, tops: Array) -> Array:
    """For each cut, the sum of all that lies below it. Added upward, so that nothing cancels."""
    terms = np.column_stack([rest.sum(axis=1), tops[:, :0:-1]])
    return np.asarray(np.cumsum(terms, axis=1)[:, ::-1])
