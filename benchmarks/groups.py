"""Time groups against himalaya's banded ridge, for docs/performance.md.

python -m benchmarks.groups
"""

import time
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from himalaya.kernel_ridge import MultipleKernelRidgeCV
from scipy import stats

import conjreg as cr
from benchmarks.timing import PENALTIES, duration, means, print_table, ratio, seconds


def grouped_data(rows, columns, seed):
    """Five blocks of standardised columns, each with two factors of its own; 2,000 rows to test."""
    rng = np.random.default_rng(seed)
    blocks = np.array_split(np.arange(columns), 5)
    X = rng.normal(size=(rows + 2000, columns))
    for block in blocks:
        X[:, block] += rng.normal(size=(len(X), 2)) @ rng.normal(scale=0.3, size=(2, len(block)))
    X = (X - X[:rows].mean(axis=0)) / X[:rows].std(axis=0)
    sds = np.repeat([1, 0.5, 0.25, 0, 0], list(map(len, blocks)))
    signal = X @ (sds * rng.normal(size=columns))
    y = 2 * signal / signal.std() + rng.normal(size=len(X))
    return X[:rows], y[:rows], X[rows:], y[rows:], blocks


def banded(X, y, new, blocks, solver, **options):
    """himalaya's form for wide data, with its default search. Returns the time and predictions."""
    start = time.perf_counter()
    kernels = np.array([X[:, block] @ X[:, block].T for block in blocks], dtype=np.float32)
    options |= {"progress_bar": False}
    model = MultipleKernelRidgeCV(
        "precomputed", solver=solver, solver_params=options, random_state=0
    )
    model.fit(kernels, (y - y.mean()).astype(np.float32))
    taken = time.perf_counter() - start
    cross = np.array([new[:, block] @ X[:, block].T for block in blocks], dtype=np.float32)
    return taken, model.predict(cross) + y.mean()


def groups(rows=500, columns=10_000, seeds=range(5)):
    results = {}
    for seed in seeds:
        X, y, new, observed, blocks = grouped_data(rows, columns, seed)
        prior = cr.Shrinkage(groups=dict(enumerate(blocks)))
        runs = {}
        priors = {
            "conjreg, groups": prior,
            "conjreg, groups, mml": replace(prior, tau="mml"),
            "conjreg, one τ": cr.Shrinkage(),
        }
        for name, each in priors.items():
            runs[name] = seconds(partial(means, X, y, each)), cr.fit(X, y, each).predict(new).mean()
        runs["himalaya, random search"] = banded(
            X, y, new, blocks, "random_search", alphas=PENALTIES
        )
        runs["himalaya, gradient"] = banded(X, y, new, blocks, "hyper_gradient")
        for name, (taken, predicted) in runs.items():
            results.setdefault(name, []).append([taken, np.mean((predicted - observed) ** 2)])
    our_times, our_errors = np.transpose(results["conjreg, groups"])
    table = []
    for name, values in results.items():
        times, errors = np.transpose(values)
        median, excess = np.median(times), errors - our_errors
        speed = duration(median), ratio(median, np.median(our_times))
        margin = f"{excess.mean():+.3f} ± {stats.sem(excess):.3f}"
        table.append([name, *speed, f"{errors.mean():.3f}", margin])
    print_table(["method", "time", "ratio", "held-out MSE", "less conjreg's"], table)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The evidence is highest")
    groups()
