"""Time conjreg and its peers in one run, and print the tables of docs/performance.md.

python benchmarks/run.py            the target shapes
python benchmarks/run.py 300x5000   other shapes
"""

import argparse
import os
import platform
import statistics
import time
import tracemalloc
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from fastridge import RidgeEM
from scipy.linalg import blas
from sklearn.linear_model import BayesianRidge, RidgeCV
from threadpoolctl import threadpool_info

import conjreg as cr

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PENALTIES = np.logspace(-2, 6, 30)
PEERS = {
    "RidgeCV": partial(RidgeCV, alphas=PENALTIES),
    "RidgeEM": RidgeEM,
    "BayesianRidge": BayesianRidge,
}
RIDGES = ("RidgeCV", "RidgeEM")


@dataclass
class Job:
    rows: int
    columns: int
    peers: tuple[str, ...] = RIDGES
    target: float = 2
    summary: bool = False

    def run(self, X, y):
        post = cr.fit(X, y)
        return post.summary() if self.summary else post.coef.mean()


TARGETS = [
    Job(200, 20_000),
    Job(599, 1_279),
    Job(2_000, 20_000),
    Job(3_000, 3_000),
    Job(200_000, 200, tuple(PEERS), target=10),
    Job(442, 10, ("BayesianRidge",), target=1),
    Job(71, 4_088, ("BayesianRidge",), target=100, summary=True),
    Job(599, 1_279, ("BayesianRidge",), target=4, summary=True),
]


def simulate(rows, columns):
    """Columns that share five factors and differ in units; half of y's variance is signal."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    X += rng.normal(size=(rows, 5)) @ rng.normal(scale=0.3, size=(5, columns))
    signal = X @ rng.normal(size=columns)
    X *= rng.uniform(0.5, 2, columns)
    X += rng.normal(5, 1, columns)
    return X, signal / signal.std() + rng.normal(size=rows)


def gram(X):
    return blas.dsyrk(1.0, X.T, trans=X.shape[0] <= X.shape[1], lower=1)


def median_times(contenders, rounds=3, seconds=0.4):
    """Contenders take turns, so that a slow spell on the machine hits them all alike."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            time.sleep(0.3)  # lets the previous contender's BLAS threads stop spinning
            end = time.perf_counter() + seconds
            while (start := time.perf_counter()) < end:
                call()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def peak_memory(call):
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def measure(job):
    X, y = simulate(job.rows, job.columns)
    ours = partial(job.run, X, y)
    ours()  # imports
    peers = {name: partial(PEERS[name]().fit, X, y) for name in job.peers}
    times = median_times({"conjreg": ours, "Gram": partial(gram, X), **peers})
    peer = min(job.peers, key=times.get)
    ratio = times[peer] / times["conjreg"]
    return [
        "fit, summary" if job.summary else "fit, mean",
        f"{job.rows:,} × {job.columns:,}",
        duration(times["conjreg"]),
        duration(times["Gram"]),
        f"{peer} {duration(times[peer])}",
        f"{ratio:.3g}×",
        against(ratio, job.target),
        f"{peak_memory(ours) / X.nbytes:.2f}",
    ]


def against(ratio, target):
    return f"{target:g}×" + ("" if ratio >= target else " (missed)")


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def print_table(names, rows):
    print(f"| {' | '.join(names)} |\n" + "|---" * len(names) + "|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def run_parts(about, *functions):
    """Run those named on the command line, or else all."""
    parts = {function.__name__: function for function in functions}
    parser = argparse.ArgumentParser(description=about.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    for name in parser.parse_args().parts or parts:
        parts[name]()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="*", metavar="ROWSxCOLUMNS")
    jobs = [Job(*map(int, shape.split("x"))) for shape in parser.parse_args().shapes] or TARGETS

    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    packages = (
        f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn", "fastridge")
    )
    print(f"{os.cpu_count()} cores, {platform.machine()}, BLAS kernels: {', '.join(kernels)}")
    print(f"Python {platform.python_version()}, {', '.join(packages)}\n")
    names = [
        "job",
        "shape",
        "conjreg",
        "Gram alone",
        "fastest peer",
        "speed-up",
        "target",
        "memory / X",
    ]
    print_table(names, map(measure, jobs))


if __name__ == "__main__":
    main()
