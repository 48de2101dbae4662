import pytest

from robustcvx.harness.user_code.fingerprint import fingerprint

SOURCE = """
import numpy as np
from neighbour import shrink

SHARE = 0.5

def helper(X): return np.sort(X)
def idea(X, eps): return shrink(helper(X)) * SHARE
def other(X, eps): return X[0]
"""


@pytest.fixture
def hashed(tmp_path):
    (tmp_path / "neighbour.py").write_text("def shrink(x):\n    import deeper\n    return x")
    (tmp_path / "deeper.py").write_text("A = 1")
    return lambda source=SOURCE: fingerprint(source.encode(), "idea", tmp_path).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [("np.sort", "np.abs"), ("0.5", "0.6"), ("* SHARE", "/ SHARE"), ("numpy as", "cupy as")],
)
def test_a_change_to_what_the_function_uses_counts(hashed, old, new):
    assert hashed(SOURCE.replace(old, new)) != hashed()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("X[0]", "X[1]"),
        ("SHARE = 0.5", "SHARE=0.5  # tuned"),
        ("import numpy as np", "import os, numpy as np\ndef new(X, eps): return os.sep"),
        ("\n", "\r\n"),
        ("def other", "STEP: int = 3\nGRID = np.linspace(0, SHARE)\ndef other"),
        ("def helper(X):", "def helper(X): 'Sorted.';"),
        ("X[0]", "X[0]\nif __name__ == '__main__': other(1, 2)"),
    ],
)
def test_other_functions_and_layout_do_not_count(hashed, old, new):
    assert hashed(SOURCE.replace(old, new)) == hashed()


@pytest.mark.parametrize("line", ["old = np.seterr(all='raise')", "_ = shrink(1)", "SHARE *= 2"])
def test_a_line_that_may_change_what_the_function_does_counts(hashed, line):
    assert hashed(SOURCE + line) != hashed()


def test_a_neighbours_neighbour_counts(hashed, tmp_path):
    before = hashed()
    (tmp_path / "deeper.py").write_text("A = 2")
    assert hashed() != before


@pytest.mark.parametrize(
    ("old", "new"), [("* SHARE", "* globals()['other']"), ("def other", "@register\ndef other")]
)
def test_a_function_that_can_be_reached_without_its_name_counts(hashed, old, new):
    source = SOURCE.replace(old, new)
    assert hashed(source.replace("X[0]", "X[1]")) != hashed(source)


@pytest.mark.parametrize(
    ("call", "counted"),
    [
        ("importlib.import_module('model_a')", "model_a deeper"),
        ("load(name='model_a')", "model_a deeper"),
        ("__import__('model_b')", "model_b"),
        ("load('.inner', 'package')", "inner"),
        ("load(f'package.{X}')", "inner"),
        ("load(f'model_{X}')", "model_a deeper model_b"),
        ("load('model_' + X)", "model_a deeper model_b"),
        ("load('json')", ""),
        ("load(X)", "model_a deeper model_b inner"),
        ("map(load, X)", "model_a deeper model_b inner"),
        ("importlib.util.spec_from_file_location('m', X)", "model_a deeper model_b inner"),
    ],
)
def test_every_file_that_importlib_may_load_counts(tmp_path, call, counted):
    source = f"import importlib\nfrom importlib import import_module as load\ndef idea(X): {call}"
    files = {"ideas": source, "model_a": "import deeper", "model_b": "", "deeper": ""}
    (tmp_path / "package").mkdir()
    for name, text in (files | {"package/inner": ""}).items():
        (tmp_path / f"{name}.py").write_text(text)
    found = set()
    for path in tmp_path.rglob("*.py"):
        before = fingerprint(source.encode(), "idea", tmp_path).digest
        if path.stem != "ideas":
            path.write_text(path.read_text() + "\nA = 2")
        if fingerprint(source.encode(), "idea", tmp_path).digest != before:
            found.add(path.stem)
    assert found == set(counted.split())


def test_a_file_that_is_only_a_candidate_is_never_imported_ahead(tmp_path):
    (tmp_path / "script.py").write_text("import deeper")
    source = b"def idea(X): __import__(X), __import__('json')"
    assert fingerprint(source, "idea", tmp_path).modules == ("json",)
