"""What every method of every task must do with awkward, rescaled or reordered data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.estimators.mean.api import STREAMING_METHODS
from tests.every_method import METHODS

every_method = pytest.mark.parametrize("method", METHODS, ids=str)
every_default = pytest.mark.parametrize("method", [m for m in METHODS if m.name == "auto"], ids=str)

# The power of X's units that an estimate is in, where that isn't 1.
POWERS = {"covariance": 2, "regression": -1, "classification": -1}
POWERS |= dict.fromkeys(["pca", "sparse_pca", "halfspace"], 0)
# These draw rows by their position, so another order is another draw.
ORDER_DEPENDENT = {"median_of_means", "ransac", "min_cov_det", "sift", "k_means", "em"}
ORDER_DEPENDENT |= {"list_decoding", "pair_filter", "pseudo_expectation"}
NOT_ROBUST = {"sample_mean", "sample_covariance", "sample_pca", "truncated_power", "k_means", "em"}
NOT_ROBUST |= {"least_squares", "huber", "undefended", "chow_average", "logistic", "linear_svm"}
REQUIREMENTS = r"more rows than|at most \d+ columns|limits are|Raise sigma"


def gaussian(n, d):
    return np.random.default_rng(n + d).standard_normal((n, d))


def attacked(method=None, seed=0, distance=12.0):
    X = np.random.default_rng(seed).standard_normal((120, 3)) * [1, 0.7, 0.5] + [5, 0, 0]
    X[:6] += distance
    if method and method.task == "mixture":
        X[::2, 1] += 30  # with one true cluster, any split would do
    return X


DEGENERATE = {
    "a plane": gaussian(60, 2) @ np.array([[1, 0, 0.5], [0, 1, -0.5]]) / 2,
    "a constant column": np.c_[gaussian(60, 2), np.full(60, 7.0)],
    "equal rows": np.full((20, 3), 2.5),
    "zeros": np.zeros((3, 2)),
    "seven of ten equal": np.array([3.0] * 7 + [-7, 9, 20])[:, None],
    "repeated integers": np.random.default_rng(0).integers(0, 2, (50, 3)),
    "n = d - 1": gaussian(5, 6),
    "n = d": gaussian(6, 6),
    "n = d + 1": gaussian(7, 6),
    "60 by 30": gaussian(60, 30),
    "five values": np.array([1, 1.1, 0.9, 1.05, 50])[:, None],
}


def answer(method, X, y, unit=1.0, shift=0.0, **options):
    """The estimate in the original units, without its arbitrary signs or order."""
    power = POWERS.get(method.task, 1)
    told = 1.0 if method.task == "regression" else unit  # its sigma is in y's units
    value = method(X, y, unit=told, **options).value / unit**power - shift * (power == 1)
    if method.task in ("pca", "sparse_pca"):
        return np.outer(value, value)
    return value[np.argsort(value.sum(axis=1))] if power == 1 and value.ndim == 2 else value


def near(expected, share=1e-3):
    return pytest.approx(expected, abs=share * np.abs(expected).max())


@every_method
def test_degenerate_data_gets_a_finite_answer_or_the_real_requirement(method):
    for name, X in DEGENERATE.items():
        try:
            result = method(X, method.y_for(X), eps=0.3 if X.shape[1] == 1 else 0.1)
        except rcx.InputError as error:
            assert method.name != "auto", name
            with pytest.raises(rcx.InputError, match=REQUIREMENTS):
                raise error
            continue
        assert np.isfinite(result.value).all(), name
        if result.weights is not None:
            assert result.weights.min() >= 0, name
            assert result.weights.sum() == pytest.approx(1), name
        if method.task == "covariance":
            assert np.linalg.eigvalsh(result.value)[0] >= -1e-12 * np.trace(result.value), name
        if method.task == "mean" and name in ("equal rows", "zeros"):
            assert result.value == pytest.approx(X[0]), name


@every_method
def test_any_container_gives_the_same_answer_and_is_left_unchanged(method):
    X = np.round(attacked(method) * 1024)  # whole numbers that float32 holds exactly
    y = method.y_for(X)
    X.flags.writeable = y.flags.writeable = False
    expected = answer(method, X, y, unit=1024)
    assert (answer(method, X, y, unit=1024) == expected).all()
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1]).astype({0: "Int64", 1: "Float64"})
    forms = [np.repeat(X.T, 2, axis=0).astype(np.float32)[::2].T]
    if method.name in ("auto", *STREAMING_METHODS):  # the others share the default's conversion
        forms += [X.tolist(), X.astype(int), np.repeat(X.T, 2, axis=0)[::2].T, frame]
    for form in forms:
        before, labels = np.array(form), pd.Series(y, frame.index) if form is frame else list(y)
        assert answer(method, form, labels, unit=1024) == near(expected, 1e-2)
        assert (np.array(form) == before).all()


@every_method
def test_units_origin_and_row_order_do_not_matter(method):
    X = attacked(method)
    y, order = method.y_for(X), np.random.default_rng(0).permutation(len(X))
    expected = answer(method, X, y)
    for unit in (1e-8, 1e8):
        assert answer(method, X * unit, y, unit) == near(expected), unit
    if method.task != "sparse_mean":  # a shifted mean isn't sparse
        assert answer(method, X + 1e9, y, shift=1e9) == near(expected, 0.03)
    if method.name not in ORDER_DEPENDENT:
        assert answer(method, X[order], y[order]) == near(expected, 1e-2)


@every_default
@settings(max_examples=6)
@given(seed=st.integers(0, 999), distance=st.floats(0, 30), exponent=st.integers(-8, 8))
def test_the_default_follows_any_shift_scale_and_order(method, seed, distance, exponent):
    X, unit, rng = attacked(method, seed, distance), 10.0**exponent, np.random.default_rng(seed)
    y, order = method.y_for(X), rng.permutation(len(X))
    shift = 0 if method.task == "sparse_mean" else 100 * rng.standard_normal(3)
    moved = answer(method, (X[order] + shift) * unit, y[order], unit, shift, rng=seed)
    assert moved == near(answer(method, X, y, rng=seed), 0.02)


@every_method
def test_rows_at_1e300_are_outliers_and_nothing_overflows(method):
    X = attacked(method)
    y = method.y_for(X)
    X[:3] = [[1e300], [-1e300], [1e300]]
    try:
        result = method(X, y)
    except rcx.InputError as error:
        assert method.name in NOT_ROBUST and "overflow" in str(error)
        return
    assert np.isfinite(result.value).all()
    if method.name not in NOT_ROBUST:
        assert np.abs(result.value).max() < 1e3
        assert result.weights is None or result.weights[:3].sum() < 1e-100


@every_method
def test_missing_cells_are_refused_by_row(method):
    X = attacked(method)
    y = method.y_for(X)
    X[7, 1], X[9, 0] = np.nan, np.inf
    nullable = pd.DataFrame(X).astype("Float64").mask(np.isnan(X), pd.NA)
    for form in (X, nullable):
        with pytest.raises(rcx.InputError, match="rows 7, 9"):
            method(form, y)


def test_a_frames_text_and_date_columns_are_named():
    frame = pd.DataFrame({"x": [1.0, 2], "who": ["1", "2"], "when": pd.to_datetime([0, 1])})
    with pytest.raises(rcx.InputError, match="'who', 'when'"):
        rcx.robust_mean(frame, 0.1)


# The functions of X that have no methods, each as numbers that don't depend on X's units.
OTHERS = {
    "outlier_scores": lambda X, unit: np.sort(rcx.outlier_scores(X)),
    "outlier_model": lambda X, unit: np.sort(rcx.outlier_model(X, 0.1).scores(X)),
    "robust_scale": lambda X, unit: rcx.robust_scale(X) / unit,
    "stability": lambda X, unit: rcx.stability(X, 0.1, sigma=unit).delta.upper,
    "certify_moments": lambda X, unit: rcx.certify_moments(X).bound / unit**4,
    "ReweightingSDP": lambda X, unit: (
        rcx.ReweightingSDP(X, np.median(X, axis=0), 0.1).solve().upper / unit**2
    ),
}
every_other = pytest.mark.parametrize("name", OTHERS)


@every_other
def test_the_other_functions_take_degenerate_data(name):
    for case, X in DEGENERATE.items():
        if (name, case) != ("certify_moments", "60 by 30"):  # it takes seconds
            assert np.isfinite(OTHERS[name](X, 1.0)).all(), case


@every_other
def test_the_other_functions_ignore_units_order_and_container(name):
    X = attacked()
    X.flags.writeable = False
    expected = near(OTHERS[name](X, 1.0), 1e-2)
    for unit in (1e-8, 1e8):
        assert OTHERS[name](X * unit, unit) == expected
    for form in (X + 1e9, X[::-1], X.tolist(), X.astype(np.float32), pd.DataFrame(X)):
        assert OTHERS[name](form, 1.0) == expected
    with pytest.raises(rcx.InputError, match="rows 3"):
        OTHERS[name](np.insert(X, 3, np.nan, axis=0), 1.0)
