import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import kstest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.estimators.halfspace import HALFSPACE_METHODS
from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic
from robustcvx.estimators.halfspace.chow import _Halfspace, _rejection_sample

EPS = 0.05
ROBUST = ["auto", "chow", "localization"]
FRESH = np.random.default_rng(99).standard_normal((40_000, 50))


def draw(attack="flipped_cluster", n=3000, d=10, eps=EPS, threshold=0.5, **options):
    return contaminated(
        "halfspace", n=n, d=d, eps=eps, attack=attack, threshold=threshold, **options
    )


def error(found, data, change=lambda X: X):
    rows = FRESH[:, : data.X.shape[1]]
    return np.mean(found.predict(change(rows)) * data.law.model.predict(rows) <= 0)


def learnt(data, **options):
    return rcx.robust_halfspace(data.X, data.y, EPS, **options)


@pytest.mark.parametrize(
    ("threshold", "distance", "margin", "spread"),
    [
        (1.5, 0.1, 0.1, 0.01),
        (0.0, 3, 1, 0.1),
        (-1.0, 7, 1, 0.7),
        (1.5, 30, 3, 1),
        (-1.0, 0.1, 15, 0.7),
        (0.0, 0.1, 20, 0.01),
    ],
)
def test_a_flipped_cluster_costs_little(threshold, distance, margin, spread):
    data = draw(
        n=10_000, d=50, threshold=threshold, distance=distance, margin=margin, spread=spread
    )
    assert error(learnt(data), data) < 0.015


@pytest.mark.parametrize(
    ("threshold", "attack"),
    [
        (0.0, {"attack": "chosen_flips", "where": "boundary"}),
        (1.5, {"attack": "chosen_flips", "where": "one_side"}),
        (1.0, {"attack": "chosen_flips", "where": "wedge"}),
        (0.0, {"attack": "chosen_flips", "where": "far"}),
        (1.0, {"attack": "chosen_flips", "where": "tail"}),
        (1.5, {"attack": "chosen_flips", "where": "tail"}),
        (1.0, {"attack": "rival_halfspace", "apart": 1.8, "move": "turn"}),
        (0.0, {"attack": "rival_halfspace", "apart": 1.8, "move": "shift"}),
        (1.5, {"attack": "rival_halfspace", "apart": 2.0, "move": "turn"}),
        (1.0, {"attack": "rival_halfspace", "apart": 2.0, "move": "shift"}),
        (0.0, {"attack": "rival_halfspace", "apart": 3.0, "move": "turn"}),
        (1.5, {"attack": "rival_halfspace", "apart": 3.0, "move": "shift"}),
    ],
)
def test_chosen_flips_cost_less_than_twice_eps(threshold, attack):
    data = draw(n=10_000, d=50, threshold=threshold, **attack)
    assert error(learnt(data), data) < 2 * EPS


@pytest.mark.parametrize(
    ("distance", "margin", "spread"), [(4, 1, 0.3), (2, 0.1, 0.3), (0.1, 3, 1)]
)
def test_a_cluster_of_a_fifth_of_the_rows(distance, margin, spread):
    data = draw(n=10_000, d=50, eps=0.2, distance=distance, margin=margin, spread=spread)
    assert error(rcx.robust_halfspace(data.X, data.y, 0.2), data) < 0.06


@pytest.mark.parametrize(("depth", "seed"), [(4.6, 0), (4.6, 1), (18.8, 2)])
def test_a_cluster_is_not_taken_for_a_small_class(depth, seed):
    X = FRESH[seed * 10_000 :][:10_000].copy()
    y = X[:, 0] > 1.5
    X[:500, 0], y[:500] = X[:500, 0] - depth, True
    found = rcx.robust_halfspace(X, y, EPS)
    assert np.mean((found.predict(FRESH) > 0) != (FRESH[:, 0] > 1.5)) < 0.015


def test_it_takes_the_middle_of_two_halfspaces_that_fit_equally_well():
    data = draw("rival_halfspace", n=10_000, threshold=0, apart=2.0, move="shift")
    assert error(learnt(data), data) == pytest.approx(EPS, abs=0.015)


def test_a_class_in_two_tails_gets_one_of_them():
    X = FRESH[:10_000]
    y = (X[:, 0] > 1.5) | (X[:, 0] < np.quantile(X[:, 0], EPS))
    found = rcx.robust_halfspace(X, y, EPS)
    assert np.mean((found.predict(FRESH) > 0) != (FRESH[:, 0] > 1.5)) < 0.025


@pytest.mark.parametrize("eps", [0.0, EPS])
@pytest.mark.parametrize("n", [3000, 30_000])
def test_clean_and_randomly_flipped_labels_give_an_error_of_about_d_over_n(eps, n):
    data = draw("random_flips", n=n, eps=eps)
    assert error(rcx.robust_halfspace(data.X, data.y, eps), data) < 3 * 10 / n


@pytest.mark.parametrize("sigma", [None, 1.0])
@pytest.mark.parametrize("method", [*ROBUST, "filter", "cutting_plane", "primal_dual"])
def test_every_robust_method_removes_a_cluster_that_turns_the_baselines(method, sigma):
    data = draw(n=2000, distance=6.0, margin=2.0)
    found = learnt(data, method=method, sigma=sigma)
    is_rough = method == "chow" and not sigma  # it has only the filter's whitening to go by
    assert error(found, data) < (0.06 if is_rough else 0.035)
    assert found.weights[~data.is_inlier].sum() < EPS / 4
    assert found.weights.sum() == pytest.approx(1)
    assert found.status == "certified"
    assert found.certificate.verify(data.X, data.y)


@pytest.mark.parametrize("method", ["chow_average", "logistic", "linear_svm"])
def test_baselines_are_right_on_clean_data_only(method):
    clean, attacked = draw(n=2000, eps=0.0), draw(n=2000, distance=6.0, margin=2.0)
    assert error(learnt(clean, method=method), clean) < 0.03
    found = learnt(attacked, method=method)
    assert error(found, attacked) > 0.06
    assert found.status == "uncertified"


def test_the_inner_mean_method_is_used():
    data = draw(distance=6.0, margin=2.0, spread=1.0)
    plain, robust = (
        learnt(data, method="chow", sigma=1.0, mean_method=name)
        for name in ("sample_mean", "filter")
    )
    assert error(plain, data) > 3 * error(robust, data)


def test_localization_improves_on_chow():
    data = draw("chosen_flips", n=30_000, eps=0.01, where="tail")
    chow, local = (rcx.robust_halfspace(data.X, data.y, 0.01, method=m) for m in ROBUST[1:])
    assert error(local, data) < 0.6 * error(chow, data)


def test_rejection_sampling_leaves_a_gaussian_about_the_threshold():
    found = _Halfspace(np.eye(50)[0], 1.0, np.ones(len(FRESH)))
    accepted = _rejection_sample(FRESH, found, 0.4)
    assert kstest(FRESH[accepted, 0], "norm", args=(1.0, 0.4)).pvalue > 0.01
    assert accepted.mean() == pytest.approx(0.4 * math.exp(-0.5 / 0.84), rel=0.03)


def test_the_capped_loss_is_minimised_as_scipy_does_it():
    rows = FRESH[:2000, :3]
    signs = np.sign(rows[:, 0] + 0.3 * FRESH[:2000, 3] - 0.5) * np.where(
        np.arange(2000) < 90, -1, 1
    )

    def loss(point):
        right = expit(signs * (rows @ point[:3] + point[3]))
        return point[:3] @ point[:3] / 2 - np.log(EPS + (1 - 2 * EPS) * right).sum()

    model = CappedLogistic(np.float32(rows), np.float32(signs), EPS, np.ones(3), None)
    fit = model.fit(np.ones(2000, np.float32))
    best = minimize(loss, np.zeros(4)).fun
    assert loss(np.append(fit.coefficients, fit.intercept)) == pytest.approx(best, abs=0.1)


def test_overlapping_classes_get_the_logistic_fit_and_no_certificate():
    X = FRESH[:5000, :5]
    y = X[:, 0] + FRESH[:5000, 5] > 0.5
    found, peer = rcx.robust_halfspace(X, y, 0.01), LogisticRegression().fit(X, y)
    assert np.mean((found.predict(X) > 0) != peer.predict(X)) < 0.01
    assert found.status == "above_threshold"
    assert "overlap" in found.message
    assert not found.certificate.verify(X, y)


def test_real_features_are_classified_well():
    X, y = load_breast_cancer(return_X_y=True)
    found = rcx.robust_halfspace(X[::2], y[::2], EPS)
    assert np.mean((found.predict(X[1::2]) > 0) != y[1::2]) < 0.055


def test_natural_clumps_of_a_class_are_kept():
    rng = np.random.default_rng(0)
    X = FRESH[:5000, :20] + 3 * rng.standard_normal((20, 20))[rng.integers(20, size=5000)]
    clean = np.sign(X @ rng.standard_normal(20))
    found = rcx.robust_halfspace(X, clean * np.where(np.arange(5000) < 250, -1, 1), EPS)
    assert np.mean(found.predict(X) * clean <= 0) < 0.01


MIXING = np.linalg.qr(FRESH[:10, :10])[0] * np.logspace(-3, 2, 10) @ FRESH[10:20, :10]
CHANGES = {
    "tiny": lambda X: X * 1e-300,
    "huge": lambda X: X * 1e300,
    "mixed units": lambda X: X * np.logspace(-8, 8, 10),
    "shifted": lambda X: X + 1e9,
    "correlated": lambda X: X @ MIXING,
    "constant": lambda X: np.column_stack([X, np.full(len(X), 7.3), np.zeros(len(X))]),
    "collinear": lambda X: np.column_stack([X, X[:, 0], X[:, 1] + X[:, 2]]),
}


@pytest.mark.parametrize(
    ("method", "tolerance"), [({}, 0.001), ({"method": "chow", "mean_method": "auto"}, 0.01)]
)
def test_the_form_of_the_features_does_not_matter(method, tolerance):
    data = draw()
    expected = error(learnt(data, **method), data)
    for name, change in CHANGES.items():
        found = rcx.robust_halfspace(change(data.X), data.y, EPS, **method)
        assert error(found, data, change) == pytest.approx(expected, abs=tolerance), name


@pytest.mark.parametrize("method", ["chow_average", "logistic"])
def test_a_baseline_takes_tiny_units(method):
    data = draw(n=500, eps=0.0)
    found = rcx.robust_halfspace(CHANGES["tiny"](data.X), data.y, EPS, method=method)
    expected = error(learnt(data, method=method), data)
    assert error(found, data, CHANGES["tiny"]) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("method", ROBUST)
def test_rows_at_1e300_get_no_weight_and_stay_as_they_were(method):
    data = draw(eps=0.0)
    X = data.X.copy()
    X[:20], X[20:30] = 1e300, -1.7e308
    X.flags.writeable = False
    found = rcx.robust_halfspace(X, data.y, EPS, method=method)
    assert error(found, data) < 0.03
    assert not found.weights[:30].any()


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize("how", ["shift", "column of ones"])
def test_without_an_intercept(method, how):
    data = draw()
    normal = data.law.model.value

    def change(X):
        if how == "shift":
            return X - 0.5 * normal + 100 * (1 - normal.sum() * normal)
        return np.column_stack([X, np.ones(len(X))])

    found = rcx.robust_halfspace(change(data.X), data.y, EPS, fit_intercept=False, method=method)
    assert found.intercept == 0
    assert error(found, data, change) < 0.03


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    n=st.integers(2, 40),
    d=st.integers(1, 12),
    levels=st.sampled_from([1, 2, 1000]),
    eps=st.sampled_from([0.0, 0.1, 0.49]),
    fit_intercept=st.booleans(),
    method=st.sampled_from([*ROBUST, "chow_average"]),
)
def test_any_small_table_gets_a_unit_normal_and_an_honest_status(n, d, levels, **options):
    rng = np.random.default_rng([n, d])
    X, y = rng.integers(levels, size=(n, d)), rng.permutation(np.arange(n) % 2)
    found = rcx.robust_halfspace(X, y, **options)
    assert np.linalg.norm(found.value) == pytest.approx(1)
    assert math.isfinite(found.intercept)
    if found.certificate is not None:
        assert found.weights.min() >= 0
        assert found.weights.sum() == pytest.approx(1)
        assert found.certificate.verify(X, y) == (found.status == "certified")


def test_the_certificate_bounds_the_error_and_rejects_tampering():
    data = draw("chosen_flips", n=10_000, d=5, where="one_side")
    found = learnt(data)
    certificate = found.certificate
    on_sample = np.mean(found.predict(data.X) * data.law.model.predict(data.X) <= 0)
    assert 0.04 < on_sample <= certificate.sample_bound < 0.06
    assert error(found, data) <= certificate.error_bound < 0.12
    assert not certificate.verify(data.X, -data.y)
    assert not certificate.verify(data.X[:, :4], data.y)
    for change in ({"error_bound": 0.05}, {"sample_bound": 0.01}, {"intercept": 3.0}):
        assert not replace(certificate, **change).verify(data.X, data.y)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "chou"}, "Did you mean 'chow'"),
        ({"method": "chow", "mean_method": "filtre"}, "Did you mean 'filter'"),
        ({"mean_method": "filter"}, "Unknown auto option"),
        ({"method": "logistic", "C": 0}, "C must be"),
        ({"eps": 0.5}, "eps"),
        ({"sigma": -1}, "sigma"),
        ({"fit_intercept": "no"}, "fit_intercept"),
        ({"y": [0, 1, 2, 1]}, "two classes"),
        ({"y": ["a", np.nan, "a", np.nan]}, "missing"),
        ({"X": [0, 1, np.nan, 3]}, "rows 2"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(rcx.InputError, match=cause):
        rcx.robust_halfspace(**{"X": [0, 1, 2, 3], "y": [0, 0, 1, 1], "eps": 0.1} | options)


@pytest.mark.parametrize("method", HALFSPACE_METHODS)
def test_the_label_that_sorts_last_is_positive(method):
    X = FRESH[:200, :1]
    found = rcx.robust_halfspace(X, np.where(X[:, 0] > 0, "ham", "spam"), EPS, method=method)
    assert found.value == pytest.approx([-1])


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_among_few_rows_gets_no_weight(seed):
    data = draw(n=200, eps=0.1, threshold=0, rng=seed)
    assert rcx.robust_halfspace(data.X, data.y, 0.1).weights[~data.is_inlier].sum() < 0.005


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_cluster_found_in_a_part_of_a_long_table_leaves_all_of_it(fit_intercept):
    data = draw(n=40_000, threshold=0)
    found = learnt(data, fit_intercept=fit_intercept)
    assert error(found, data) < 0.002
    assert found.weights[~data.is_inlier].sum() < 1e-4
