"""Thresholds from simulated clean data, each computed once on a machine."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.progress import Progress

CACHE_VARIABLE = "ROBUSTCVX_CACHE"
# Each calibration runs inside this context, so that a caller can time it apart.
around_calibration = ContextVar[Callable[[], AbstractContextManager[object]]](
    "around_calibration", default=nullcontext
)

_SEED = 2027
_LEAST_DRAWS, _MOST_DRAWS, _DRAWS_TIMES_SIDE = 5, 20, 2000
# The 99.9% point is 3.5 deviations out for a top eigenvalue, and 4.9 for a largest entry.
_DEVIATIONS = 4.5


def calibrated(
    clean_value: Callable[[np.random.Generator], float], side: int, name: str, identity: object
) -> float:
    """A level that a random value exceeds a few times in a thousand. It is the same every time.

    A large matrix's value is costly but varies little. So it gets fewer draws, and a margin that is
    wider by Student's factor for a prediction.

    Args:
        side: Of the matrices whose value is drawn.
        name: For the progress report.
        identity: All that decides the values, by which other processes find the level on disk.
            None if that isn't known.
    """
    draws = int(np.clip(_DRAWS_TIMES_SIDE // side, _LEAST_DRAWS, _MOST_DRAWS))
    with around_calibration.get()(), _locked_file(identity, draws) as path:
        with suppress(OSError, ValueError):
            if path:
                return float(path.read_text())
        rng, progress = np.random.default_rng(_SEED), Progress(f"Calibrating {name}")
        values = np.empty(draws)
        for i in range(draws):
            values[i] = clean_value(rng)
            progress.report(f"draw {i + 1} of {draws}")
        margin = _DEVIATIONS * _student_factor(draws) / _student_factor(_MOST_DRAWS)
        level = float(values.mean() + margin * values.std(ddof=1))
        with suppress(OSError):
            if path:
                path.write_text(repr(level))
        return level


def _student_factor(draws: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(draws - 1, 0.995) * np.sqrt(1 + 1 / draws))


@contextmanager
def _locked_file(identity: object, draws: int) -> Iterator[Path | None]:
    """Where the level is kept, once no other process is computing it. None if it can't be kept."""
    import filelock
    import joblib
    import platformdirs

    folder = Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("robustcvx"))
    path = None
    with ExitStack() as stack:
        if identity is not None:
            with suppress(OSError):  # a read-only home only costs time
                key = joblib.hash((identity, draws, Path(__file__).read_bytes()))  # and this method
                named = folder / "thresholds" / key
                stack.enter_context(filelock.FileLock(named.with_suffix(".lock")))
                path = named
        yield path


def clean_second_moment(n: int, d: int, rng: np.random.Generator) -> Array:
    """YᵀY/n for n standard Gaussian rows. Bartlett's factor draws it in time free of n."""
    rank = min(n, d)
    factor = np.triu(rng.standard_normal((rank, d)), 1)
    factor[np.diag_indices(rank)] = np.sqrt(rng.chisquare(n - np.arange(rank)))
    return np.asarray(factor.T @ factor / n)
