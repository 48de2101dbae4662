"""Every bundled config loads at each of its sizes, and runs to a report at a tiny one."""

import tomllib

import numpy as np
import pytest
from matplotlib.figure import Figure

from robustcvx import load_results
from robustcvx.harness import ResultFolder, load_experiment, write_report
from robustcvx.harness.config.bundled import bundled_configs
from robustcvx.harness.reports.drawing import canvas
from robustcvx.harness.trials.methods import Method

CONFIGS = bundled_configs()
TINY = {"n": 200, "d": 4, "k": 2, "components": 2}
# Every config's charts are computed. Drawing is slow, and these have one chart of each kind.
DRAWN = {"quickstart", "being_robust_europe", "sample_complexity", "sever_enron"}
pytestmark = pytest.mark.usefixtures("use_stand_ins")


@pytest.fixture(autouse=True, scope="module")
def _try_each_methods_options_once():
    """The configs and their sizes share most methods, and trying them is most of a load."""
    try_options, passed = Method.try_options, set()

    def once(method, task):
        key = (task.estimate, method.name, repr(method.settings))
        if key not in passed:
            try_options(method, task)
            passed.add(key)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Method, "try_options", once)
        yield


def written(name):
    return tomllib.loads(CONFIGS[name].read_text(encoding="utf-8"))


def shrunk(value):
    """A data block's value as TOML, with tiny sizes and one value on each axis but the attack."""
    if isinstance(value, list):
        return shrunk(value[len(value) // 2])
    if not isinstance(value, dict):
        return repr(value).lower() if isinstance(value, bool) else repr(value)
    small = {key: shrunk(TINY.get(key, one)) for key, one in value.items() if key != "zip"}
    if value.get("name") == "search":
        small |= {"evaluations": 1, "replays": 1}
    if isinstance(value.get("attack"), list):
        small["attack"] = f"[{', '.join(map(shrunk, value['attack']))}]"
    if "worst_over" in value:
        small["worst_over"] = repr(value["worst_over"])
    if "n_clusters" in value:
        small["n_clusters"] = TINY["components"]
    return "{" + ", ".join(f"{key} = {one}" for key, one in small.items()) + "}"


def run_here(name, changes, out):
    experiment, folder = load_experiment(name, changes), ResultFolder(out)
    with folder.claimed():
        folder.begin(experiment.manifest)
        for trial in experiment.trials:
            folder.save(trial.record(trial.run()))
    return folder


@pytest.mark.parametrize("name", CONFIGS)
def test_it_loads_at_each_size_and_the_quick_one_has_less_to_do(name):
    full, quick, *_ = (
        load_experiment(name, size=size, runs_here=False)
        for size in (None, "quick", *written(name).get("sizes", ()))
    )
    assert 0 < len(quick.trials) < len(full.trials)


@pytest.mark.parametrize("name", CONFIGS)
def test_it_runs_to_a_report_at_a_tiny_size(name, tmp_path, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)  # laying it out draws it already
    if name not in DRAWN:
        monkeypatch.setattr(canvas, "render", lambda *_: (b"", b"", 1.0))
    blocks = written(name)["data"]
    blocks = ", ".join(map(shrunk, blocks if isinstance(blocks, list) else [blocks]))
    changes = ["trials=1", "warm_up=false", f"data=[{blocks}]"]
    report = write_report(run_here(name, changes, tmp_path))
    assert report.setbacks.to_dict("records") == []
    assert report.tables
    assert np.isfinite(load_results(tmp_path).error).all()


def test_the_filters_error_is_flat_in_d_while_the_medians_grows_as_its_root(tmp_path):
    methods = "methods=[auto, filter, near_linear, coordinate_median, geometric_median]"
    changes = ["trials=1", "data-=[Rows, Share]", "data.n=10_000", "data.d=[4, 64]", methods]
    results = load_results(run_here("scaling", changes, tmp_path).path)
    worst = results.pivot_table("error", "method", "d", aggfunc="max")
    growth = worst[64] / worst[4]
    assert growth[["auto", "filter", "near_linear"]].max() < 1.5
    assert growth[["coordinate_median", "geometric_median"]].between(3, 5).all()
