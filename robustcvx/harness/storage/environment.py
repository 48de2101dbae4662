"""The software and hardware that results depend on."""

import hashlib
import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

PACKAGES = ("robustcvx", "numpy", "scipy", "cvxpy", "scs", "clarabel", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    """The versions in use. Ours ends in a hash of its source: commits share a version number."""
    found = {package: version(package) for package in PACKAGES}
    found["robustcvx"] += f"+{_source_hash()}"
    return found | {"python": ".".join(platform.python_version_tuple()[:2])}


def hardware() -> dict[str, str]:
    """This machine in a few words, none of which names it or its user."""
    import psutil

    blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
    return {
        "processor": processor(),
        "cores": str(usable_cores()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "system": f"{platform.system()} {platform.machine()}",
        "blas": f"{blas.get('name')} {blas.get('version', '')}".strip(),
    }


@cache
def processor() -> str:
    """The CPU's model. On Linux, `platform` gives only its architecture."""
    listing = Path("/proc/cpuinfo")
    model = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return model[1] if model else platform.processor() or platform.machine()


def usable_cores() -> int:
    """The cores that this process may use, within any container's or batch job's limit."""
    from joblib import cpu_count

    return int(cpu_count())


def _source_hash() -> str:
    """Of the code that makes and measures estimates; a new report leaves results valid."""
    package, hashed = Path(__file__).parents[2], hashlib.sha256()
    for path in sorted(package.rglob("*.py"), key=Path.as_posix):
        parts = path.relative_to(package).parts
        if parts[0] not in ("cli", "analysis", "configs") and "reports" not in parts:
            hashed.update(path.read_text(encoding="utf-8").encode())
    return hashed.hexdigest()[:10]
