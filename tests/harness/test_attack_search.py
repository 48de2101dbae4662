import pickle
import tomllib
from statistics import NormalDist
from typing import Annotated, Literal

import numpy as np
import pytest
from pydantic import Field

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.harness import TASKS, load_experiment
from robustcvx.harness.attack_search.families import Attack, Family, between, family_of
from robustcvx.harness.attack_search.optimizer import Optimizer

SMALL = {"n": 400, "d": 5, "eps": 0.1}


def clipped_mean(X, eps):
    """Drops rows beyond 6 of the origin, so the worst bias is just under 6·eps."""
    return X[np.linalg.norm(X, axis=1) < 6].mean(axis=0)


@pytest.mark.parametrize(
    ("contamination", "share"),
    [("additive", 1 / (2 * 0.9)), ("strong", 0.6), ("subtractive", 0.55)],
)
def test_it_finds_the_medians_worst_bias(contamination, share):
    found = rcx.worst_case(
        lambda X, eps: np.median(X, axis=0),
        n=10_000,
        d=1,
        eps=0.1,
        contamination=contamination,
        evaluations=80,
        replays=40,
    )
    assert found.error == pytest.approx(NormalDist().inv_cdf(share), rel=0.05)


def test_it_finds_the_edge_of_a_rule_and_its_attack_replays():
    found = rcx.worst_case(clipped_mean, n=2000, d=3, mean=0, eps=0.1, contamination="additive")
    assert 0.54 < found.error < 0.63
    draws = [
        contaminated(n=2000, d=3, mean=0, eps=0.1, attack=found.attack, rng=s) for s in range(20)
    ]
    again = np.mean([np.linalg.norm(clipped_mean(one.X, 0.1) - one.mean) for one in draws])
    assert again == pytest.approx(found.error, rel=0.15)
    assert pickle.loads(pickle.dumps(found)).attack == found.attack


def test_it_keeps_to_its_evaluations_and_never_shows_the_same_data_twice():
    seen = []

    def spy(X, eps, *, shift, rng):
        seen.append((X.tobytes(), eps, shift, type(rng)))
        return X.mean(axis=0)

    rcx.worst_case(spy, **SMALL, evaluations=61, replays=4, options={"shift": 2, "eps": 0.2})
    assert len({call[0] for call in seen}) == len(seen) == 65
    assert {call[1:] for call in seen} == {(0.2, 2, np.random.Generator)}


def test_a_seed_repeats_it():
    first, again, other = (
        rcx.worst_case(clipped_mean, **SMALL, evaluations=45, replays=2, rng=seed)
        for seed in (1, 1, 2)
    )
    assert (first.error, first.attack) == (again.error, again.attack)
    assert first.error != other.error


def test_a_rare_success_does_not_beat_a_sure_one():
    def error_of(attack, seed):
        is_lucky = np.random.default_rng(seed).random() < 0.15
        return 1.0 if attack["x"] < 0.5 else 1.5 * is_lucky

    family = Family({"name": "toy"}, {"x": between(0, 1), "y": between(0, 1)}, 1.0)
    found = [Optimizer(error_of, [family], 80, np.random.default_rng(s)).worst() for s in range(3)]
    assert all(attack["x"] < 0.5 for attack in found)


def marked(target, *, size: float = 1.0, mark: Literal["a", "b"] = "a", fixed=0):
    rows = np.full((target.budget, target.d), size)
    rows[:, 0] = 0.123 if mark == "b" else 0
    return rows


def test_a_users_family_is_searched():
    def gullible(X, eps):
        return np.clip(X[X[:, 0] == 0.123].sum(axis=0) / 40, -3, 3)

    families = [{"name": marked, "fixed": 7}]
    found = rcx.worst_case(gullible, **SMALL, mean=0, families=families, evaluations=80, replays=2)
    assert found.error == pytest.approx(6, rel=0.01)
    assert found.attack.items() >= {"name": marked, "mark": "b", "fixed": 7}.items()
    assert 'name = "test_attack_search.py:marked"' in str(found.attack)


def test_a_familys_ranges_come_from_its_signature():
    def attack(target, *, p: Annotated[float, Field(ge=2, le=3)] = 2.5, k=4, text="a"): ...

    family = family_of(attack, 5, 1.0)
    assert family.at(family.default) == {"name": attack, "p": 2.5, "k": 4}
    assert family.at(np.full(2, 9.0)) == {"name": attack, "p": 3, "k": 120}


LAWS = {
    "sparse_mean": {"k": 2},
    "sparse_pca": {"k": 2},
    "pca": {"k": 2},
    "mixture": {"components": 2},
}
NAIVE = {
    "mean": ("sample_mean", {}),
    "outlier_scores": ("distance", {}),
    "sparse_mean": ("sample_mean", {"k": 2}),
    "sparse_pca": ("truncated_power", {"k": 2}),
    "covariance": ("sample_covariance", {}),
    "pca": ("sample_pca", {"n_components": 2}),
    "list_decode": (lambda X, eps: X.mean(axis=0)[None], {}),
    "mixture": ("k_means", {"n_clusters": 2}),
    "regression": ("least_squares", {}),
    "halfspace": ("chow_average", {}),
    "classification": ("undefended", {}),
}


@pytest.mark.parametrize("task", TASKS)
def test_it_breaks_a_naive_method_of_every_task(task):
    method, options = NAIVE[task]
    settings = {**SMALL, **LAWS.get(task, {}), "replays": 3}
    naive = rcx.worst_case(method, task, options=options, evaluations=45, **settings)
    oracle = rcx.worst_case("oracle", task, evaluations=1, **settings)
    assert naive.error > 3 * oracle.error + 0.05


def test_it_finds_a_low_variance_axis():
    covariance = np.diag([1, 1, 1, 1e-6])

    def whitened_error(X, eps):  # the method's error, in each column's own deviations
        return X[np.linalg.norm(X, axis=1) < 4].mean(axis=0) * [0, 0, 0, 1e3]

    found = rcx.worst_case(
        whitened_error, n=400, d=4, covariance=covariance.tolist(), eps=0.1, evaluations=60
    )
    assert found.error > 100


def test_a_methods_failure_names_the_attack():
    def brittle(X, eps):
        return 1 / 0 if np.abs(X).max() > 8 else X.mean(axis=0)

    with pytest.raises(ZeroDivisionError) as raised:
        rcx.worst_case(brittle, **SMALL)
    assert "under attack = { name = " in raised.value.__notes__[0]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"method": "filtr"}, "Did you mean 'filter'"),
        ({"task": "means"}, "Did you mean 'mean'"),
        ({"evaluations": 0}, "evaluations should be greater"),
        ({"metric": "eror"}, "Did you mean 'error'"),
        ({"families": [lambda target: 3]}, "The attack <lambda>"),
        ({"nn": 3}, "Did you mean 'n'"),
        ({"sigma": 1.0}, "pass options={'sigma'"),
    ],
)
def test_bad_arguments_are_named(change, complaint):
    with pytest.raises(rcx.InputError, match=complaint):
        rcx.worst_case(**{"method": "sample_mean", **SMALL} | change)


def test_data_alone_cannot_be_searched():
    with pytest.raises(rcx.InputError, match="worst_case"):
        contaminated(**SMALL, attack="search")


OWN_CODE = """
import numpy as np

def clipped(X, eps):
    return X[np.linalg.norm(X, axis=1) < 6].mean(axis=0)

def near(target, *, size=1.0):
    return np.full((target.budget, target.d), size)

def far(target, *, size=100.0):
    return np.full((target.budget, target.d), size)
"""
CONFIG = """
trials = 1
[data]
n = 1000
d = 3
mean = 0
eps = 0.1
contamination = "additive"
{attack}
[[methods]]
name = "own.py:clipped"
"""
SEARCH = 'attack = { name = "search", evaluations = 120, families = ["own.py:near", "own.py:far"] }'


def test_a_configs_search_gives_a_line_to_paste(tmp_path):
    (tmp_path / "own.py").write_text(OWN_CODE)
    config = tmp_path / "config.toml"
    config.write_text(CONFIG.format(attack=SEARCH))
    (trial,) = load_experiment(config).trials
    stages = []
    found = pickle.loads(pickle.dumps(trial)).run(stages.append)
    assert 0.5 < found.metrics["error"] < 0.65
    assert found.found_attack.startswith('attack = { name = "own.py:near", size = ')
    assert stages.count("running the method") == 120 + 20  # the timeout starts afresh each time

    config.write_text(CONFIG.format(attack=found.found_attack))
    (pasted,) = load_experiment(config).trials
    assert pasted.run().metrics["error"] == pytest.approx(found.metrics["error"], rel=0.2)

    config.write_text(CONFIG.format(attack=SEARCH))
    (tmp_path / "own.py").write_text(OWN_CODE.replace("100.0", "99.0"))
    assert load_experiment(config).trials[0].key != trial.key


def searched_in_own_metric(folder, value):
    """The outcome for the sample mean, in a metric that is `value` wherever the error passes 1."""
    (folder / "own.py").write_text(
        "def loss(estimate, data):\n"
        "    error = abs(estimate.value - data.mean).max()\n"
        f"    return error if error < 1 else float('{value}')\n"
    )
    attack = 'attack = { name = "search", evaluations = 60, replays = 2, metric = "loss" }'
    config = CONFIG.format(attack=attack).replace("own.py:clipped", "sample_mean")
    (folder / "config.toml").write_text('metrics = ["own.py:loss"]' + config)
    return load_experiment(folder / "config.toml").trials[0].run()


def test_an_infinite_error_is_the_worst(tmp_path):
    assert searched_in_own_metric(tmp_path, "inf").metrics["loss"] == np.inf


def test_a_metric_with_no_value_names_the_attack(tmp_path):
    assert "has no value under attack = {" in searched_in_own_metric(tmp_path, "nan").reason


def test_a_list_prints_as_one_value_of_a_config():
    family = Family({"name": "groups"}, {"position": [between(1, 1), between(2, 2)]}, 1.0)
    assert tomllib.loads(str(family.at(np.zeros(2))))["attack"]["position"] == [[1, 2]]


def test_any_fixed_option_prints_as_valid_toml():
    attack = Attack(name="a", axis=np.ones(2), count=np.int64(3), top=np.inf, unset=None)
    expected = {"name": "a", "axis": [[1, 1]], "count": 3, "top": np.inf}
    assert tomllib.loads(str(attack))["attack"] == expected
