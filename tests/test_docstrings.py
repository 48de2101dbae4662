import doctest
import importlib
import pkgutil

import pytest

import robustcvx

MODULES = [
    module.name
    for module in pkgutil.walk_packages(robustcvx.__path__, "robustcvx.")
    if not module.name.endswith("__main__")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples_in_docstrings_hold(name):
    assert doctest.testmod(importlib.import_module(name)).failed == 0
