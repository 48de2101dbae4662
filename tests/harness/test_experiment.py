import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustcvx import InputError
from robustcvx.harness import load_experiment
from robustcvx.harness.config.grid import expand

CONFIG = """
trials = 2

[data]
inliers = "gaussian"
n = 60
d = [2, 3]
eps = 0.1
attack = ["shell", { name = "cluster", distance = [2, 3, 4] }]

[[methods]]
name = "geometric_median"

[[methods]]
name = "idea.py:estimate"
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "idea.py").write_text("def estimate(X, eps, power=1): return X[0]")
    (tmp_path / "broken.py").write_text("\nimport no_such_module")

    def load(*changes, text=CONFIG):
        (tmp_path / "config.toml").write_bytes(text.encode())
        return load_experiment(tmp_path / "config.toml", changes)

    return load


def seeds(experiment):
    return {trial.data_seed for trial in experiment.trials}


def labels(experiment):
    return list(dict.fromkeys(slot.method for slot in experiment.manifest.slots))


@given(
    st.dictionaries(st.text(max_size=2), st.sets(st.integers(), min_size=1, max_size=3), max_size=4)
)
def test_a_grid_holds_each_combination_once(axes):
    points = expand({"inner": {key: list(values) for key, values in axes.items()}})
    assert (
        len({str(point) for point in points}) == len(points) == math.prod(map(len, axes.values()))
    )
    assert all(point["inner"][key] in axes[key] for point in points for key in axes)


def test_a_list_within_a_list_is_one_value():
    assert expand({"band": [[1, 2], [3]]}) == [{"band": [1, 2]}, {"band": [3]}]


def test_seeds_depend_on_the_data_alone(load):
    whole = load()
    assert (len(whole.trials), len(seeds(whole))) == (32, 16)
    assert seeds(load('methods=[{name="oracle"}]', "data.d=[3, 2]")) == seeds(whole)
    assert seeds(load("data.attack={distance=3.0, name='cluster'}", "trials=1")) < seeds(whole)
    assert not seeds(load("seed=1")) & seeds(whole)


def test_a_key_changes_with_the_source_of_the_users_method_only(load, tmp_path):
    before = {trial.key for trial in load().trials}
    (tmp_path / "idea.py").write_text("def estimate(X, eps, power=1): return X[1]")
    assert {trial.method.name for trial in load().trials if trial.key in before} == {
        "geometric_median"
    }


def test_methods_are_told_apart_by_the_options_that_differ(load):
    experiment = load("methods.0.max_rounds=[1, 2]", "methods.0.tol=0.1", "methods.1.label=Mine")
    assert labels(experiment) == [
        "geometric_median (max_rounds=1)",
        "geometric_median (max_rounds=2)",
        "Mine",
    ]


def test_given_knowledge_reaches_each_method_that_can_take_it(load):
    methods = "methods=[{name='pruning'}, {name='sample_mean', sigma=3}, {name='idea.py:estimate'}]"
    experiment = load(methods, "data.given.sigma=2")
    options = [trial.method.options for trial in experiment.trials[:3]]
    assert options == [{"sigma": 2}, {"sigma": 3}, {}]
    assert seeds(experiment) == seeds(load())


def test_a_config_saved_on_windows_is_the_same_config(load):
    assert load(text="\ufeff" + CONFIG.replace("\n", "\r\n")).manifest == load().manifest


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("trails=3", "key 'trails'. Did you mean 'trials'"),
        ("trials=0", "trials should be greater than or equal to 1"),
        ("trials='5'", "trials should be a valid integer; got '5'"),
        ("trials=10_000_000", "the limit is 1,000,000"),
        ("timeout=-1", "timeout should be greater than 0"),
        ("task=meen", "Did you mean 'mean'"),
        ("methods=[]", "methods.* at least 1"),
        ("data.epsilon=0.1", "data: .* 'epsilon'. Did you mean 'eps'"),
        ("data.eps=0.5", "data: eps .* got 0.5"),
        ("data.n=[100, 2.5]", "data: n should be a valid integer; got 2.5"),
        ("data.n=true", "n should be a valid integer"),
        ("data.d=[]", "d is an empty list"),
        ("data.inliers=gausian", "Did you mean 'gaussian'"),
        ("data.inliers=digits", "Unknown digits key 'n'"),
        ("data={n=5, eps=0.1, attack='shell'}", "needs the option 'd'"),
        ("data={n=5, d=2, attack='shell'}", "'eps' is missing"),
        (
            "data={inliers='digits', eps=0.1, attack={name='other_class', polluter=0}}",
            "another class",
        ),
        ("data.attack=clustre", "Did you mean 'cluster'"),
        ("data.attack.distnce=1", "Did you mean 'distance'"),
        ("data.attack.distance=-1", "distance should be greater than or equal to 0"),
        ("data.attack={distance=1}", "needs a 'name'"),
        ("data.given.sigm=1", "Did you mean 'sigma'"),
        ("data.given.sigma=0", r"given sigma=0\): sigma must be"),
        ("data.given.eps=0.7", r"given eps=0.7\): eps .* got 0.7"),
        ("methods.1.eps=-1", "methods.1: eps .* got -1"),
        ("data.contamination=hubert", "Did you mean 'huber'"),
        ("data.contamination=subtractive", "shell under subtractive contamination: It adds rows"),
        (
            "data.worst_over=['attack', 'distanse']",
            "worst_over 'distanse'. Did you mean 'distance'",
        ),
        ("methods.0.name=prunning", "methods.0: .* Did you mean 'pruning'"),
        ("methods.0.max_round=3", "Did you mean 'max_rounds'"),
        ("methods.0.max_rounds=0", "methods.0: max_rounds must be"),
        ("methods.0.sigma=one", "methods.0: sigma = .* Unknown name"),
        ("methods.0.assume=bounde", "Did you mean 'bounded'"),
        ("methods.0.label=oracle", "'oracle' is taken"),
        ("methods.1.name=ideas.py:estimate", "Did you mean 'idea.py'"),
        ("methods.1.name=idea.py:estimat", "Did you mean 'estimate'"),
        ("methods.1.name=idea.py", "file.py:function"),
        ("methods.1.name=broken.py:f", r"no_such_module.*broken\.py, line 2"),
        ("methods.1.powr=2", "Did you mean 'power'"),
        ("methods.2.name=x", "only 2 entries"),
        ("trials.x=1", "not a table"),
        ("trials", "KEY=VALUE"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(load, change, message):
    with pytest.raises(InputError, match=message):
        load(change)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("task = mean", "in quotes"),
        ("n = 10 * d", "in quotes"),
        ("task = “mean”", "straight quotes"),
        ('task =\xa0"mean"', "no-break"),
        ("eps = 0,1", "decimals with a point"),
        ("eps = .1", "zero before"),
        ("mean = −1", "minus sign"),
        ("rotate = True", "lower case"),
        ("seed: 1", "not key: value"),
        ('path = "C:\\data\\x.csv"', "paths with /"),
        ("trials = 3", "set twice"),
    ],
)
def test_broken_toml_names_its_line_and_the_cause(load, line, cause):
    with pytest.raises(InputError, match=rf"config\.toml: .*line 2.*{cause}"):
        load(text=f"trials = 2\n{line}\n")


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ([], 0.1),
        (["data.given.eps=0.3"], 0.3),
        (["data.given.eps=0.3", "methods.1.eps=0.2"], 0.2),
        (["methods.1.eps=unknown"], None),
        (["data.contamination=huber"], 14 / 60),  # the 0.999 quantile of Binomial(60, 0.1)
    ],
)
def test_the_eps_that_a_method_is_told(load, tmp_path, changes, told):
    (tmp_path / "idea.py").write_text(
        f"def estimate(X, share): assert share == {told}; return X[0]"
    )
    outcome = load(*changes).trials[1].run()
    assert (outcome.status, outcome.told_eps) == ("ok", told)


@pytest.mark.parametrize(
    ("task", "data"),
    [
        ("outlier_scores", "eps=0.01, attack=cluster"),
        ("outlier_scores", "eps=0.1, attack={name=search, evaluations=2, replays=1}"),
        ("halfspace", "threshold=2.7, eps=0, attack=none"),
        ("mixture", "components=60, eps=0, attack=none"),
    ],
)
def test_data_is_not_refused_because_a_few_of_its_rows_lack_a_rare_class(load, task, data):
    changes = [f"task={task}", "trials=1", "methods=oracle", f"data={{n=3000, d=3, {data}}}"]
    (trial,) = load(*changes).trials
    assert trial.run().metrics["error"] < 0.05


@pytest.mark.parametrize("method", ["median_of_means, buckets=300", "ransac, subset=50"])
def test_a_count_of_rows_is_judged_against_the_real_data(load, method):
    changes = [f"methods={{name={method}}}", "data.n=1000"]
    assert load(*changes).trials[0].run().status == "ok"


def test_the_figure_may_be_a_metric_that_only_one_blocks_law_has(load, tmp_path):
    (tmp_path / "x.csv").write_text("".join(f"{i}\n" for i in range(30)))
    file = "data+={inliers=file, path=x.csv, eps=0.1, attack=none}"
    assert load(file, "figure=worst_column").config.figure == "worst_column"
    with pytest.raises(InputError, match="Unknown figure"):
        load("figure=worst_column")


def test_a_searchs_metric_is_checked_before_the_run(load):
    with pytest.raises(InputError, match="Did you mean 'error'"):
        load("data.attack={name=search, metric=eror}")
