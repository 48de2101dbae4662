"""The book's clustering methods that go through a list of candidates (5.4 and 6.6.1)."""

from dataclasses import replace

from robustcvx.core.checks import as_flag, option_names, require_known
from robustcvx.core.errors import InputError
from robustcvx.estimators.lists import (
    LIST_METHODS,
    MeanMethod,
    MeanStep,
    by_pairs,
    sos_test,
    variance_test,
)
from robustcvx.estimators.mixture.problem import MixtureEstimate, MixtureProblem
from robustcvx.estimators.mixture.rounding import chosen_rounding
from robustcvx.relaxations import Relaxation

_SMALLEST = 2 / 3  # of an equal share, as in the book


def list_decoding(
    problem: MixtureProblem,
    *,
    decoder: str = "multifilter",
    rounding: str = "nearest",
    mean_method: MeanMethod = "filter",
    relaxation: Relaxation | None = None,
) -> MixtureEstimate:
    """Each component is an inlier set, so a list has a candidate near each (Proposition 5.31).

    It needs nearly equal shares, and a separation of several times the decoder's error.

    Args:
        decoder: A method of `list_decode`. All but "auto" need sigma.
        rounding: "nearest" joins near candidates. "auto" joins and cuts their cells as the default
            method does, which can repair a bad list.
        mean_method: The `method` of every `robust_mean` that it calls: a name, or a driver.
        relaxation: The witness set of the decoder's oracle or, if it has none, of `mean_method`.
    """
    require_known("decoder", [decoder], LIST_METHODS)
    if decoder != "auto" and problem.sigma is None:
        raise InputError(
            f"method='list_decoding' with decoder={decoder!r} needs sigma, each component's "
            f"standard deviation. If it is unknown, use decoder='auto'."
        )
    decode, rounded = LIST_METHODS[decoder], chosen_rounding(rounding)
    given = {"mean_method": mean_method, "relaxation": relaxation}
    options = {name: given[name] for name in option_names(decode) if name in given}
    has_oracle = list(options) == ["relaxation"]
    step = MeanStep(mean_method, None if has_oracle else relaxation)
    return problem.clustered(rounded(problem, decode(_of_smallest(problem), **options)), step)


def pair_filter(
    problem: MixtureProblem,
    *,
    sos: bool = False,
    degree: int = 4,
    rows: int | None = None,
    rounding: str = "nearest",
    mean_method: MeanMethod = "filter",
    relaxation: Relaxation | None = None,
) -> MixtureEstimate:
    """Filter the differences of pairs by high-degree moments, and round the graph (Theorem 6.22).

    Nearly all the pairs that remain lie within a component, once the separation is well above
    sigma · n_clusters^(1/degree). `rounding` and `mean_method` are those of `list_decoding`.

    Args:
        sos: Test with a sum of squares, and not by the variance of polynomials.
        degree: Of the moments tested.
        rows: The size of the random subsample whose pairs are formed.
        relaxation: The witness set of that test, as in the decoders `pair_sos` and `pair_variance`.
    """
    test = (sos_test if as_flag(sos, "sos") else variance_test)(degree, relaxation)
    rounded, step = chosen_rounding(rounding), MeanStep(mean_method)
    candidates = by_pairs(_of_smallest(problem), "pair_filter", test, rows)
    return problem.clustered(rounded(problem, candidates), step)


def _of_smallest(problem: MixtureProblem) -> MixtureProblem:
    return replace(problem, alpha=_SMALLEST * problem.alpha)
