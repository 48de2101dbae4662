import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

gc.set_threshold(50_000)  # pandas and cvxpy make many small objects, and few are garbage

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=10, database=None)
settings.load_profile("seeded")

# Tests never download. Those that need other people's data skip where this folder is absent.
os.environ.setdefault("ROBUSTCVX_DATA", str(Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """No test reads or leaves a threshold in the user's cache."""
    os.environ["ROBUSTCVX_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """Test workers share the cores, and BLAS threads that compete are very slow."""
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded to be limited)

    with threadpool_limits(1):
        yield


def pytest_collection_finish():
    """Scanning the libraries and the collected tests for garbage takes seconds, and finds none."""
    gc.freeze()
