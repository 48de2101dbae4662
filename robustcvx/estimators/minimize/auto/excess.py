"""Which of the highest scores are more than a tail can account for."""

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask

_DECAY = 0.6  # an exponential tail's scale over its size-weighted mean is 0.5
_ALLOWANCE = 3.0
_WINDOW = 2 / 3
_WINDOW_ALLOWANCE = 5.0


def excess(
    scores: Array, trusted: Mask, most: int, *, needs_gap: bool, slack: float
) -> list[Indices]:
    """For each row of `scores`, the samples, `most` at most, that exceed an exponential tail.

    The tail's scale is the size-weighted mean of the trusted scores below the cut, so the many
    gradients that are zero or nearly so don't narrow it.

    Args:
        needs_gap: Whether they must also outnumber what the scores just below them would continue
            to. Every smooth tail passes that test, however heavy.
        slack: An excess of this many samples or fewer is chance.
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
    gains = np.where((cuts > scale) & (4 * active >= counts), counts - expected - slack, 0.0)
    found = []
    for k in np.flatnonzero(gains.max(axis=1) > 0):
        if needs_gap:
            below = np.searchsorted(np.sort(-scores[k]), -_WINDOW * cuts[k]) - counts
            gains[k] = np.minimum(gains[k], counts - _WINDOW_ALLOWANCE * below - slack)
        if gains[k].max() > 0:
            found.append(tops[k, : gains[k].argmax() + 1])
    return found


def _sums_below(rest: Array, tops: Array) -> Array:
    """For each cut, the sum of all that lies below it. Added upward, so that nothing cancels."""
    terms = np.column_stack([rest.sum(axis=1), tops[:, :0:-1]])
    return np.asarray(np.cumsum(terms, axis=1)[:, ::-1])
