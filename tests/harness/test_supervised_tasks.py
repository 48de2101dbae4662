import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustcvx import InputError, LinearEstimate
from robustcvx.datasets import contaminated
from robustcvx.harness import TASKS, load_experiment


def residuals(data):
    return data.y - data.law.model.predict(data.X)


def test_leverage_points_have_their_distance_and_residual():
    options = {"n": 4000, "d": 5, "noise": 0.5, "norm": 7.0, "intercept": 3.0, "eps": 0.1}
    data = contaminated("linear", attack="leverage", distance=20, residual=6, **options)
    assert residuals(data)[~data.is_inlier] == pytest.approx(3)
    assert residuals(data)[data.is_inlier].std() == pytest.approx(0.5, rel=0.05)
    assert np.linalg.norm(data.X[~data.is_inlier].mean(axis=0)) == pytest.approx(20, rel=0.02)


def test_severs_rows_are_added_and_cancel_the_correlations():
    data = contaminated("linear", n=2000, d=20, eps=0.1, attack="sever_ridge", s=2.0)
    assert (len(data.y), data.is_inlier.sum()) == (2200, 2000)
    clean = data.X[data.is_inlier].T @ data.y[data.is_inlier]
    assert np.linalg.norm(data.X.T @ data.y) < 0.02 * np.linalg.norm(clean)


@pytest.mark.parametrize(
    "attack",
    [{"attack": "random_flips"}, {"attack": "flipped_cluster", "margin": 2.0}]
    + [
        {"attack": "chosen_flips", "where": where}
        for where in ("boundary", "one_side", "wedge", "far", "tail")
    ],
    ids=str,
)
def test_exactly_the_outliers_have_wrong_labels(attack):
    data = contaminated("halfspace", n=1000, d=4, threshold=0.5, eps=0.05, **attack)
    is_right = np.sign(data.law.model.predict(data.X)) == data.y
    assert (is_right == data.is_inlier).all()
    assert is_right.sum() == 950


@pytest.mark.parametrize(
    ("law", "attack"),
    [("gaussian", "leverage"), ("linear", "random_flips"), ("halfspace", "vertical")],
)
def test_an_attack_on_the_wrong_law_says_what_it_needs(law, attack):
    with pytest.raises(InputError, match=f"{attack}.*needs a"):
        contaminated(law, n=50, d=2, eps=0.1, attack=attack)


@given(seed=st.integers(0, 99), size=st.sampled_from([1e-3, 0.1, 1, 30]))
def test_the_exact_errors_match_a_large_test_set(seed, size):
    rng, options = np.random.default_rng(seed), {"n": 100_000, "d": 3, "least_variance": 0.1}
    for task, law, own in [
        ("halfspace", "halfspace", {"threshold": 0.7}),
        ("regression", "linear", {}),
    ]:
        data = contaminated(law, eps=0, attack="none", rng=seed, **options, **own)
        truth, change = data.law.model, size * rng.standard_normal(4)
        fit = LinearEstimate(truth.value + change[:3], intercept=truth.intercept + change[3])
        found, predicted = TASKS[task].measure(fit, data), fit.predict(data.X)
        if task == "halfspace":
            assert found["error"] == pytest.approx(np.mean(predicted * data.y < 0), abs=0.005)
        else:
            assert found["test_mse"] == pytest.approx(np.mean((predicted - data.y) ** 2), rel=0.02)


def test_a_users_regression_runs_beside_the_oracle(tmp_path):
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "def fit(X, y, eps):\n"
        "    *slopes, intercept = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0]\n"
        "    return np.array(slopes), intercept\n"
    )
    (tmp_path / "own.toml").write_text(
        'task = "regression"\n'
        'methods = [{ name = ["own.py:fit", "least_squares", "auto", "oracle"] }]\n'
        'data = { n = 1000, d = 5, intercept = 9.0, eps = 0.1, attack = "leverage" }'
    )
    trials = load_experiment(tmp_path / "own.toml").trials
    own, plain, auto, oracle = (trial.run().metrics["error"] for trial in trials)
    assert own == pytest.approx(plain)
    assert auto < 1.5 * oracle < plain / 2


def test_standardize_puts_the_ridge_on_columns_of_unit_variance():
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    data = contaminated("linear", n=50, d=3, eps=0, attack="none")
    X = data.X * [100, 0.01, 0] + 7
    options = {"method": "least_squares", "ridge": 30.0, "standardize": True}
    found = TASKS["regression"].estimate(X, data.y, 0, **options)
    peer = make_pipeline(StandardScaler(), Ridge(30.0)).fit(X, data.y)
    assert found.predict(X) == pytest.approx(peer.predict(X))
