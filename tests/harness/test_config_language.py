import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustcvx import InputError
from robustcvx.harness import load_experiment
from robustcvx.harness.config.formulas import evaluate
from robustcvx.harness.config.grid import expand, grid_size, representatives

CONFIG = """
[data]
n = 60
d = [2, 3]
eps = 0.1
attack = "cluster"

[[methods]]
name = "geometric_median"

[[methods]]
name = "idea.py:estimate"

[quick]
trials = 3
data.n = 30
methods.geometric_median.tol = 0.5

[sizes.other]
data.attack = { name = "shell" }
"methods-" = "geometric_median"
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "idea.py").write_text("def estimate(X, eps, power=1, mode=None): return X[0]")

    def load(*changes, text=CONFIG, **keywords):
        (tmp_path / "config.toml").write_text(text)
        return load_experiment(tmp_path / "config.toml", changes, **keywords)

    return load


def data(experiment, *keys):
    rows = [t.recipe.inlier_options | t.recipe.attack_options for t in experiment.trials]
    return list(dict.fromkeys(tuple(row.get(key) for key in keys) for row in rows))


def options(experiment, key):
    return [trial.method.settings.get(key) for trial in experiment.trials]


def labels(experiment):
    return list(dict.fromkeys(slot.method for slot in experiment.manifest.slots))


def keys(experiment):
    return [trial.key for trial in experiment.trials]


@settings(derandomize=True, max_examples=30)
@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 3))
def test_zipped_axes_are_the_diagonal_of_the_grid(first, second, free):
    lists = {"a": first, "b": first, "c": second, "x": free}
    table = {key: list(range(length)) for key, length in lists.items()}
    table["inner"] = [{"e": list(range(second))}]
    tied = table | {"zip": [["a", "b"], ["c", "inner.e"]]}
    diagonal = [p for p in expand(table) if p["a"] == p["b"] and p["c"] == p["inner"]["e"]]
    assert expand(tied) == diagonal
    assert grid_size(tied) == len(diagonal)


def test_zip_in_blocks_attacks_and_methods(load):
    tied = ("data.n=[40, 50]", "data.zip=[n, d]")
    assert data(load(*tied), "n", "d") == [(40, 2), (50, 3)]
    assert data(load(*tied, "data.d=7"), "n", "d") == [(40, 7), (50, 7)]
    across = load("data.attack.distance=[5, 6]", "data.zip=[d, attack.distance]")
    assert data(across, "d", "distance") == [(2, 5), (3, 6)]
    methods = "methods={name=[pruning, filter], label=[P, F], sigma=[1, 2], zip=[name,label,sigma]}"
    experiment = load(methods, "data.d=2")
    assert (labels(experiment), options(experiment, "sigma")) == (["P", "F"], [1, 2])


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("10 * x / 0.1**2", 3000),
        ("2 * x^2", 18),
        ("-x^2", -9),
        ("2 × x²", 18),
        ("floor(1 / 0.1**2) + ceil(0.1 * x * 10)", 103),
        ("max(1, x, 2) - min(4, x) + sqrt(x * x)", 3),
        ("log(x) + log2(8) + 7 // 2", math.log(3) + 6),
    ],
)
def test_formulas_mean_what_they_say(formula, value):
    assert evaluate(formula, {"x": 3.0}.__getitem__) == pytest.approx(value, rel=1e-11)


def test_a_derived_setting_is_the_trial_that_its_value_would_be(load):
    derived = load("data.d=100", "data.n=10 * d / eps**2", "data.attack.distance=sqrt(d)")
    assert keys(derived) == keys(load("data.d=1e2", "data.n=1e5", "data.attack.distance=10"))
    assert derived.manifest.slots[0].formulas == {"n": "10 * d / eps**2", "distance": "sqrt(d)"}


def test_formulas_chain_from_the_data_to_the_methods(load):
    experiment = load(
        "data.n=distance * 7.3",
        "data.attack.distance=2 * d",
        "data.given.sigma=n / 10",
        "methods.0.max_rounds=given.sigma",
        "methods.1.power=n + least_variance",
    )
    assert data(experiment, "n") == [(29,), (44,)]
    assert options(experiment, "max_rounds")[::2] == [3, 4]
    assert options(experiment, "power")[1::2] == [30, 45]
    assert labels(experiment) == ["geometric_median", "idea.py:estimate"]


def test_a_name_can_be_the_datas_own_or_the_shape_of_real_data(load):
    sparse = ("task=sparse_mean", "data.inliers=sparse_gaussian", "data.k=[1, 2]", "data.d=5")
    assert options(load(*sparse, "methods={name=auto, k=k}"), "k") == [1, 2]
    assert options(load("methods.0.eps=2*eps"), "eps")[0] == 0.2
    real = load("data={inliers=digits, eps=0.1, attack={name=cluster, distance='sqrt(d)'}}")
    assert data(real, "distance") == [(8,)]


def test_more_components_than_the_toy_data_has_columns(load):
    block = "data={inliers=wide_axes, n=60, d=6, k=4, eps=0.1, attack=none}"
    experiment = load("task=pca", block, "methods={name=sample_pca, n_components=k}")
    assert experiment.trials[0].run().status == "ok"


@pytest.mark.parametrize("text", ["fast", "top-d", "2020-10-10", "a/b", "5", "two words"])
def test_text_stays_text(load, text):
    assert options(load(f"methods.1.mode='{text}'"), "mode")[1] == text


def test_each_method_takes_the_shared_options_that_it_has(load):
    shared = "all_methods={sigma=2, power=[3, 4], tol='1 / d'}"
    experiment = load(shared, "methods+=[{name=pruning, sigma=5}, oracle]", "data.d=2")
    assert [trial.method.options for trial in experiment.trials] == [
        {"sigma": 2, "tol": 0.5},
        {"power": 3},
        {"power": 4},
        {"sigma": 5},
        {},
    ]


def test_a_size_comes_before_set_and_has_its_own_folder(load):
    quick = load("data.d=4", "trials=2", size="quick")
    assert (data(quick, "n", "d"), options(quick, "tol")) == ([(30, 4)], [0.5, None] * 2)
    assert (load().name, quick.name, data(load(), "n")) == ("config", "config-quick", [(60,)])
    other = load("data.d=4", size="other")
    assert [(t.recipe.attack, t.method.name) for t in other.trials] == [
        ("shell", "idea.py:estimate")
    ]
    with pytest.raises(InputError, match=r"no \[sizes.tiny\] table. Its sizes: other, quick"):
        load(size="tiny")


@pytest.mark.parametrize(
    ("changes", "same"),
    [
        (["data.d.1=5"], ["data.d=[2, 5]"]),
        (["data.0.d.-1=5"], ["data.d=[2, 5]"]),
        (["data.d+=5", "data.d-=2"], ["data.d=[3, 5]"]),
        (["data.n=[max(10, d), 20]"], ["data.n=[10, 20]"]),
        (["data.d.0="], ["data.d=3"]),
        (["data.attack=[shell, none]"], ['data.attack=["shell", "none"]']),
        (["data.attack.distance=4"], ['data.attack={name="cluster", distance=4.0}']),
        (["methods.geometric_median.tol=1"], ["methods.0.tol=1.0"]),
        (["methods=[pruning, oracle]", "methods-=oracle"], ['methods=[{name="pruning"}]']),
        (["methods.0.tol=0.1", "methods.tol="], []),
        (["trials=2e0", "data.given.sigma=1"], ["trials=2", "data.given.sigma=1.0"]),
    ],
)
def test_two_ways_to_write_a_change(load, changes, same):
    assert keys(load(*changes)) == keys(load(*same))


def test_a_change_goes_to_the_blocks_that_have_its_key(load):
    blocks = ("data.attack.distance=1", "data+={inliers=digits, eps=0.1, attack=other_class}")
    experiment = load(*blocks, "data.attack.distance=2", "data.d=4")
    assert data(experiment, "d", "distance") == [(4, 2), (None, None)]


def test_the_points_that_are_tried_include_each_kind_and_the_corners():
    grid = expand({"law": ["a", "b"], "k": list(range(20)), "d": list(range(20))})
    tried = [tuple(grid[index].values()) for index in representatives(grid)]
    assert tried == [(law, k, d) for law in "ab" for k in (0, 19) for d in (0, 19)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("data.n=[1, 2, 3]; data.zip=[n, d]", "equally long, but n has 3, d has 2"),
        ("data.zip=[n, dd]", "key in zip 'dd'. Did you mean 'd'"),
        ("data.zip=n", "zip should list keys"),
        ("data.zip=[[n, d], [d, eps]]", "'d' twice"),
        ("data.n=10 * dd", r'data: n = "10 \* dd": Unknown name .dd.. Did you mean .d.'),
        ("data.n=d; data.d=2 * n", "n → d → n"),
        ("data.n=2 * n", "n → n"),
        ("data.n=9**9**9", "too large"),
        ("data.n=1e200 * 1e200", "too large"),
        ("data.n=d / 0", "divides by zero"),
        ("data.n=(-d)^0.5", "doesn't exist"),
        ("data.n=sqr(d)", "Did you mean 'sqrt'"),
        ("data.n=sqrt(d, d)", "wrong number"),
        ("data.n=10 d", "neither a number nor a formula"),
        ("data.n=[d][0]", "no list or table"),
        ("data.n=d.real.imag", "neither a number nor a formula"),
        ("data.eps=0,1", "decimals with a point"),
        ("data.n=d - 5", "n should be greater than or equal to 1; got -3"),
        ("methods.1.mode=2 * dd", "methods.1: mode = .* Unknown name 'dd'"),
        ("methods.0.max_rounds=3 - d", "methods.0: max_rounds must be"),
        ("all_methods.sigm=1", "all_methods: .* 'sigm'. Did you mean 'sigma'"),
        ("methods.geometric.tol=1", "Did you mean 'geometric_median'"),
        ("methods-=filter", "no 'filter' to drop"),
        (f"data.eps={'9' * 400}", "eps .* got inf"),
        ("title=caf\udce9", "terminal's encoding"),
        ("data.m=", "no 'm' to remove"),
    ],
)
def test_a_mistake_is_named(load, changes, message):
    with pytest.raises(InputError, match=message):
        load(*changes.split("; "))
