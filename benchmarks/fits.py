"""Time a fit against other libraries' in one run, for docs/performance.md.

python -m benchmarks.fits [machine] [ridge] [--shapes 300x5000 ...]
"""

import os
import platform
from functools import partial
from importlib.metadata import version

from fastridge import RidgeEM
from sklearn.linear_model import BayesianRidge, RidgeCV
from threadpoolctl import threadpool_info

import conjreg as cr
from benchmarks.timing import (
    PENALTIES,
    duration,
    gram,
    means,
    median_times,
    parse_shape,
    parser_of_parts,
    peak_memory,
    print_table,
    ratio,
    shape_text,
    simulate,
)

SHAPES = [
    (300, 12),
    (90, 3_500),
    (100, 5_000),
    (150, 31_000),
    (300, 10_000),
    (500, 5_000),
    (500, 50_000),
    (599, 1_279),
    (2_000, 20_000),
    (3_000, 3_000),
    (200_000, 200),
]


def machine(_):
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    packages = "NumPy", "SciPy", "pandas", "scikit-learn", "fastridge", "himalaya"
    facts = {
        "cores": os.cpu_count(),
        "BLAS kernels": ", ".join(sorted(kernels)),
        "Python": platform.python_version(),
        **{name: version(name) for name in packages},
    }
    print_table(facts, [facts.values()])


def summary(X, y):
    return cr.fit(X, y).summary()


def fit_row(shape):
    X, y = simulate(*shape)
    peers = {"RidgeCV": RidgeCV(PENALTIES)}
    if X.shape[0] > X.shape[1]:  # These two are far slower than RidgeCV on wide data.
        peers |= {"RidgeEM": RidgeEM(), "BayesianRidge": BayesianRidge()}
    contenders = {
        "mean": partial(means, X, y),
        "summary": partial(summary, X, y),
        "Gram": partial(gram, X),
        **{name: partial(peer.fit, X, y) for name, peer in peers.items()},
    }
    times = median_times(contenders, seconds=0.1, pause=0.15)
    peer = min(peers, key=times.get)
    return [
        shape_text(shape),
        duration(times["Gram"]),
        f"{peer} {duration(times[peer])}",
        duration(times["mean"]),
        ratio(times[peer], times["mean"]),
        duration(times["summary"]),
        ratio(times["summary"], times[peer]),
        f"{peak_memory(contenders['mean']) / X.nbytes:.2f}",
    ]


def ridge(options):
    summary(*simulate(*SHAPES[0]))  # so that no job is charged for imports
    names = ["shape", "Gram alone", "peer", "fit, mean", "speed-up"]
    names += ["fit, summary", "time over the peer's", "memory / X"]
    print_table(names, map(fit_row, options.shapes))


if __name__ == "__main__":
    parser = parser_of_parts(__doc__, [machine, ridge])
    parser.add_argument("--shapes", nargs="+", type=parse_shape, default=SHAPES, metavar="NxP")
    arguments = parser.parse_args()
    for part in arguments.parts:
        part(arguments)
