"""The figures of docs/covariance.md.

OPENBLAS_NUM_THREADS=1 python experiments/benchmark_covariance.py [FOLDER OF THE EUROPE DATA]
"""

import sys
import time

import numpy as np
from measure import best_seconds, peak_bytes

import robustcvx as rcx
from robustcvx.datasets import ATTACKS, INLIER_LAWS, Target, contaminated
from robustcvx.harness.tasks.covariance import largest_angle, relative_errors

CLUSTER = {"attack": "white_cluster"}
FAMILIES = {
    "clean": [{"attack": "none"}],
    "far": [CLUSTER | {"distance": 100}],
    "tight": [CLUSTER | {"distance": r, "spread": 0.01} for r in (2, 4.5)],
    "near": [CLUSTER | {"distance": r, "spread": s} for r, s in ((2, 0.7), (2, 1), (3.5, 1))],
    "at the mean": [{"attack": "at_the_mean"}],
    "many scales": [{"attack": "white_scales"}],
    "stretch": [{"attack": "stretch", "count": 3, "spread": 2}],
}
ILL_CONDITIONED = {"least_variance": 1e-8, "rotate": True, "eps": 0.1}


def attacks() -> None:
    methods = ["auto", "filter", "min_cov_det", "sample_covariance"]
    print("Worst distance to the inliers' covariance at n=20,000, d=20:", *methods)
    seconds = {method: [] for method in methods}
    for family, members in FAMILIES.items():
        worst = dict.fromkeys(methods, 0.0)
        for attack in members:
            data = contaminated(n=20_000, d=20, **ILL_CONDITIONED, **attack)
            for method in methods:
                start = time.perf_counter()
                found = rcx.robust_covariance(data.X, 0.1, method=method).value
                seconds[method].append(time.perf_counter() - start)
                error, _ = relative_errors(found, np.cov(data.X[data.is_inlier].T))
                worst[method] = max(worst[method], error)
        print(f"  {family}:", *(f"{error:.3g}" for error in worst.values()))
    print("  median seconds:", *(f"{np.median(times):.2f}" for times in seconds.values()))


def large() -> None:
    data = contaminated(n=100_000, d=100, **ILL_CONDITIONED, **CLUSTER, distance=4)
    found = []
    seconds = best_seconds(lambda: found.append(rcx.robust_covariance(data.X, 0.1)), repeats=1)
    megabytes = peak_bytes(lambda: rcx.robust_covariance(data.X, 0.1)) / 1e6
    error, _ = relative_errors(found[0].value, np.cov(data.X[data.is_inlier].T))
    print(f"n=100,000, d=100: {seconds:.1f} s, {megabytes:.0f} MB, {error:.3f}, {found[0].status}")


def published() -> None:
    print("Mean error over 10 draws: inliers sample_covariance filter auto")
    for law, attack in (("gaussian", "at_the_mean"), ("wide_axes", "skewed_box")):
        for d in (10, 20):
            errors = []
            for seed in range(10):
                data = contaminated(law, n=200 * d, d=d, eps=0.05, attack=attack, rng=seed)
                found = [np.cov(data.X[data.is_inlier].T), np.cov(data.X.T)]
                found += [
                    rcx.robust_covariance(data.X, 0.05, method=m).value for m in ("filter", "auto")
                ]
                errors.append([relative_errors(one, data.law.covariance())[0] for one in found])
            print(f"  {attack}, d={d}:", *(f"{error:.3f}" for error in np.mean(errors, axis=0)))


def europe(folder: str) -> None:
    angles = {}
    for seed in range(10):
        rng = np.random.default_rng(seed)
        law = INLIER_LAWS["europe"](rng, folder=folder)
        turn = np.linalg.qr(rng.standard_normal((20, 20)))[0]
        X = np.vstack([law.rows, ATTACKS["europe_box"](Target(law, 0.1, 154, rng)).added]) @ turn
        planes = {m: rcx.robust_pca(X, 0.1, 2, method=m).value for m in ("sample_pca", "auto")}
        planes["covariance"] = np.linalg.eigh(rcx.robust_covariance(X, 0.1).value)[1].T[-2:]
        planes["auto, no noise"] = rcx.robust_pca(law.rows @ turn, 0.1, 2).value
        for name, plane in planes.items():
            angles[name] = max(angles.get(name, 0), largest_angle(plane, law.axes @ turn))
    print("Europe, worst angle over 10 draws:", {k: round(v, 2) for k, v in angles.items()})


if __name__ == "__main__":
    if len(sys.argv) > 1:
        europe(sys.argv[1])
    published()
    attacks()
    large()
