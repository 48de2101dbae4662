"""Filter rules that drop every row beyond a threshold at which a tail bound fails."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import require_known
from robustcvx.drivers.filter import run_filter
from robustcvx.drivers.search import Search, Violation


def _chi_square_tail(degrees: int, squares: Array) -> Array:
    from scipy.special import chdtrc, erfc

    return np.asarray(erfc(np.sqrt(squares / 2)) if degrees == 1 else chdtrc(degrees, squares))


def _bounded_variance_tail(squares: Array) -> Array:
    """Chebyshev's bound, sharpened: the inliers in a tail can't have squares that sum past n."""
    sums = np.concatenate([[0], np.cumsum(squares[::-1])])
    fitting = np.searchsorted(sums, sums[:-1] + len(squares)) - np.arange(len(squares))
    return np.asarray(fitting[::-1] / len(squares))


# Each maps squared deviations (in variances, largest first) to the most inliers at or beyond each,
# as a share of the rows.
TAILS: dict[str, Callable[[Array], Array]] = {
    "gaussian": partial(_chi_square_tail, 1),
    "log_concave": lambda squares: np.exp(1 - np.sqrt(squares)),
    "chebyshev": _bounded_variance_tail,
}


def tail_filter(search: Search, *, tails: str = "gaussian") -> None:
    """Drop the rows beyond a threshold where most must be outliers (book 2.4.1, exercise 2.5).

    The book's bound starts at 2t + 2 deviations, and lets most outliers through. We use the law's
    own tail about a median-like centre, take the threshold that drops the most outliers net of
    inliers, and treat every violated witness in a round. It stops when no threshold is left.

    Args:
        tails: The inliers' tail bound: "gaussian", "log_concave" or "chebyshev".
    """
    require_known("tail bound", [tails], TAILS)

    def rule(violation: Violation, kept: Array) -> Iterator[Array]:
        for squares in _squared_deviations(search, violation):
            for filtered in _cut_tail(search, squares, kept, TAILS[tails], excess=2):
                yield (kept := filtered)

    run_filter(search, rule)


def subspace_filter(search: Search) -> None:
    """Drop rows too long for a Gaussian in the span of the violated witnesses (book 3.4).

    It cuts only where outliers outnumber inliers by 1/eps, so it loses O(eps²) of the inliers.
    """

    def rule(violation: Violation, kept: Array) -> Iterator[Array]:
        squares = _squared_deviations(search, violation)
        tail = partial(_chi_square_tail, len(squares))
        return _cut_tail(search, squares.sum(axis=0), kept, tail, excess=1 / max(search.eps, 1e-9))

    run_filter(search, rule)


def _squared_deviations(search: Search, violation: Violation) -> Array:
    """Each row's squared deviation under each witness, in units of the inliers' variance."""
    scores = violation.scores_about(violation.center)
    with np.errstate(over="ignore"):
        ratios = np.clip(scores / max(violation.target, np.finfo(float).tiny), 0, 1e100)
    return np.asarray(ratios ** (2 / search.relaxation.power))


def _cut_tail(
    search: Search, squares: Array, kept: Array, bound: Callable[[Array], Array], excess: float
) -> Iterator[Array]:
    """Yields the weights less the affordable tail that most exceeds `excess` times its bound."""
    order = np.argsort(-squares)
    dropped = np.cumsum(kept[order])
    surplus = dropped - excess * kept.sum() * bound(squares[order])
    surplus[dropped > kept.sum() - (1 - search.budget) * len(kept)] = 0
    if surplus.max() > 0:
        yield np.where(squares >= squares[order[surplus.argmax()]], 0.0, kept)
