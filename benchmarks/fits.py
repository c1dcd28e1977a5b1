"""Time conjreg and its peers in one run, and print the tables of docs/performance.md.

python -m benchmarks.fits            the target shapes
python -m benchmarks.fits 300x5000   other shapes
"""

import argparse
import os
import platform
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from fastridge import RidgeEM
from sklearn.linear_model import BayesianRidge, RidgeCV
from threadpoolctl import threadpool_info

import conjreg as cr
from benchmarks.timing import (
    PENALTIES,
    against,
    duration,
    gram,
    median_times,
    peak_memory,
    print_table,
    simulate,
)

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
