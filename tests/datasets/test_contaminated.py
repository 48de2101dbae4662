import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from robustcvx import InputError
from robustcvx.datasets import (
    ADDITIVE_ATTACKS,
    ATTACKS,
    LAWS,
    MODELS,
    Corruption,
    contaminated,
)

# These need, in turn: no budget, labelled data, a majority of outliers, and two columns.
CHOOSY = {"none", "other_class", "hidden_bump", "swapped_columns"}


@given(
    n=st.integers(1, 300),
    d=st.integers(1, 8),
    percent=st.integers(0, 49),
    attack=st.sampled_from(sorted({*ADDITIVE_ATTACKS, "tail_swap"} - CHOOSY)),
    seed=st.integers(0, 2**32),
)
def test_an_attack_spends_exactly_its_budget_and_repeats(n, d, percent, attack, seed):
    first, again = (
        contaminated(n=n, d=d, eps=percent / 100, attack=attack, rng=seed) for _ in "12"
    )
    assert first.X.shape == (n, d)
    assert np.count_nonzero(~first.is_inlier) == n * percent // 100
    assert np.array_equal(first.X, again.X)


def test_gaussian_inliers_have_the_stated_mean_and_identity_covariance():
    data = contaminated(n=20_000, d=5, eps=0.1, attack="none")
    assert data.is_inlier.all()
    assert np.linalg.norm(data.mean) > 0.5
    assert data.X.mean(axis=0) == pytest.approx(data.mean, abs=0.03)
    assert np.cov(data.X.T) == pytest.approx(np.eye(5), abs=0.05)


def test_a_cluster_sits_at_its_distance_and_is_shuffled_in():
    data = contaminated(n=1000, d=6, eps=0.2, attack="cluster", distance=7, spread=0)
    assert np.linalg.norm(data.X[~data.is_inlier] - data.mean, axis=1) == pytest.approx(7)
    assert 70 < np.count_nonzero(~data.is_inlier[:500]) < 130


def test_a_shell_hides_among_the_norms_yet_moves_the_mean():
    data = contaminated(n=2000, d=100, eps=0.1, attack="shell")
    assert np.linalg.norm(data.X[~data.is_inlier] - data.mean, axis=1) == pytest.approx(10)
    assert np.linalg.norm(data.X.mean(axis=0) - data.mean) == pytest.approx(1, abs=0.1)


def test_digits_are_real_rows_of_the_two_classes():
    images, labels = load_digits(return_X_y=True)
    label_of = {row.tobytes(): label for row, label in zip(images, labels, strict=True)}
    data = contaminated("digits", digit=3, eps=0.1, attack="other_class", polluter=8)
    assert [label_of[row.tobytes()] for row in data.X] == np.where(data.is_inlier, 3, 8).tolist()
    assert (len(data.X), np.count_nonzero(~data.is_inlier)) == (183, 18)
    assert data.mean == pytest.approx(images[labels == 3].mean(axis=0))


def test_an_attack_may_inspect_and_remove_inliers_within_its_budget(monkeypatch):
    def cut_tail(target, *, extra: int = 0):
        rows = target.inliers.rows
        return Corruption(rows[:0], removed=np.argsort(-rows[:, 0])[: target.budget + extra])

    monkeypatch.setitem(ATTACKS, "cut_tail", cut_tail)
    clean = contaminated(n=100, d=2, eps=0.1, attack="none")
    cut = contaminated(n=100, d=2, eps=0.1, attack="cut_tail")
    assert np.array_equal(np.sort(cut.X[:, 0]), np.sort(clean.X[:, 0])[:90])
    with pytest.raises(InputError, match="more than its 10 rows"):
        contaminated(n=100, d=2, eps=0.1, attack="cut_tail", extra=1)


@pytest.mark.parametrize(
    ("model", "attack"), [("huber", "cluster"), ("total_variation", "tail_swap")]
)
def test_a_random_count_is_binomial_and_stays_under_the_eps_that_methods_are_told(model, attack):
    draws = [
        contaminated(n=400, d=1, eps=0.1, attack=attack, contamination=model, rng=seed)
        for seed in range(400)
    ]
    counts = np.array([np.count_nonzero(~data.is_inlier) for data in draws])
    assert (counts.mean(), counts.std()) == pytest.approx((40, 6), abs=0.8)
    assert np.count_nonzero(counts > 400 * draws[0].eps) <= 2
    assert draws[0].eps < 0.16


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"attack": "shel"}, "Did you mean 'shell'"),
        ({"distanse": 2}, "Did you mean 'distance'"),
        ({"n": 0}, "n should be greater than or equal to 1"),
        ({"distance": np.inf}, "distance should be a finite number"),
        ({"attack": "other_class"}, "needs labelled data"),
        ({"direction": "up"}, "direction should be 'random', 'diagonal'"),
        ({"attack": "many_scales", "nearest": 0}, "0 < nearest <= farthest"),
        ({"attack": "indistinguishable", "inliers": "pareto"}, "only for inliers = 'gaussian'"),
        ({"attack": "tail_swap", "covariance": np.zeros((2, 2))}, "don't vary"),
        ({"attack": "tail_swap", "contamination": "huber"}, "removes chosen rows"),
        ({"attack": "tail_removal", "contamination": "additive"}, "removes chosen rows"),
        ({"contamination": "subtractive"}, "adds rows"),
        ({"inliers": "student_t", "dof": 2}, "dof should be greater than 2"),
        ({"covariance": [[1, 2], [2, 1]]}, "eigenvalue -1"),
        ({"covariance": [[1, 1], [0, 1]]}, "symmetric"),
        ({"covariance": np.eye(3)}, r"shape \(2, 2\)"),
        ({"covariance": np.eye(2), "rotate": True}, "leave out"),
        ({"mean": [1, 2, 3]}, r"mean must have shape \(2,\)"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(InputError, match=message):
        contaminated(**{"n": np.int64(10), "d": 2, "eps": 0.1, "attack": "cluster"} | change)


def test_the_manual_names_everything_and_its_examples_run():
    page = (Path(__file__).parents[2] / "docs" / "data.md").read_text(encoding="utf-8")
    for name in (*LAWS, *MODELS, *ATTACKS):
        assert f"| `{name}`" in page
    exec("".join(re.findall("```python\n(.*?)```", page, re.DOTALL)), {})
