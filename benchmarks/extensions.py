"""Time groups, leave-one-out, updating and many responses, for docs/performance.md.

python -m benchmarks.extensions              all four
python -m benchmarks.extensions loo many     some of them
"""

import tempfile
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from himalaya.kernel_ridge import MultipleKernelRidgeCV
from sklearn.linear_model import RidgeCV

import conjreg as cr
from benchmarks.run import (
    PENALTIES,
    against,
    duration,
    median_times,
    print_table,
    run_parts,
    simulate,
)
from conjreg.sklearn import ConjugateRegressor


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
    seconds = time.perf_counter() - start
    cross = np.array([new[:, block] @ X[:, block].T for block in blocks], dtype=np.float32)
    return seconds, model.predict(cross) + y.mean()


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
            seconds = median_times(
                {name: lambda X=X, y=y, each=each: cr.fit(X, y, each).coef.mean()}, 1
            )
            runs[name] = seconds[name], cr.fit(X, y, each).predict(new).mean()
        runs["himalaya, random search"] = banded(
            X, y, new, blocks, "random_search", alphas=PENALTIES
        )
        runs["himalaya, gradient"] = banded(X, y, new, blocks, "hyper_gradient")
        for name, (seconds, predicted) in runs.items():
            results.setdefault(name, []).append([seconds, np.mean((predicted - observed) ** 2)])
    ours = np.array(results["conjreg, groups"])
    table = []
    for name, values in results.items():
        seconds, errors = np.transpose(values)
        ratio, excess = np.median(seconds / ours[:, 0]), errors - ours[:, 1]
        target = against(ratio, 5) if name.startswith("himalaya") else ""
        margin = f"{excess.mean():+.3f} ± {excess.std(ddof=1) / len(excess) ** 0.5:.3f}"
        table.append(
            [
                name,
                duration(np.median(seconds)),
                f"{ratio:.3g}×",
                target,
                f"{errors.mean():.3f}",
                margin,
            ]
        )
    print_table(["method", "time", "ratio", "target", "held-out MSE", "less conjreg's"], table)


def loo():
    def row(shape, tau):
        X, y = simulate(*shape)
        prior = cr.Shrinkage(tau)
        times = median_times(
            {"fit": lambda: cr.fit(X, y, prior).summary(), "loo": lambda: repr(cr.loo(X, y, prior))}
        )
        ratio = times["loo"] / times["fit"]
        target = "5×" + (" (missed)" if ratio > 5 else "")
        return [
            "{:,} × {:,}".format(*shape),
            tau or "integrated",
            *map(duration, times.values()),
            f"{ratio:.2g}×",
            target,
        ]

    shapes = [
        (40, 120),
        (71, 4088),
        (599, 1279),
        (2000, 20_000),
        (1000, 1000),
        (442, 10),
        (5000, 50),
        (200_000, 50),
    ]
    jobs = [(shape, None) for shape in shapes] + [((599, 1279), "mml"), ((5000, 50), "mml")]
    print_table(
        ["shape", "τ", "fit, summary", "loo, printed", "ratio", "at most"],
        (row(*job) for job in jobs),
    )


def update(columns=200, added=100):
    def row(rows):
        X, y = simulate(rows + added, columns)
        post = cr.fit(X[added:], y[added:])
        times = median_times(
            {"update": partial(post.update, X[:added], y[:added]), "refit": partial(cr.fit, X, y)}
        )
        with tempfile.TemporaryDirectory() as folder:
            post.save(path := Path(folder, "model"))
            return [
                f"{rows:,}",
                *map(duration, times.values()),
                f"{path.stat().st_size / 1e3:.0f} kB",
            ]

    print_table(
        ["rows already seen", "update", "fit to all", "file"],
        map(row, [300, 3000, 30_000, 300_000]),
    )


def many():
    def row(rows, columns, count, target):
        X, _ = simulate(rows, columns)
        rng = np.random.default_rng(1)
        signal = X @ rng.normal(size=(columns, count))
        Y = signal / signal.std(axis=0) * rng.uniform(0, 2, count) + rng.normal(size=signal.shape)
        times = median_times(
            {
                "fit_many": lambda: cr.fit_many(X, Y).coef_mean,
                "estimator": partial(ConjugateRegressor().fit, X, Y),
                "peer": partial(RidgeCV(PENALTIES, alpha_per_target=True).fit, X, Y),
            }
        )
        ratio = times["peer"] / times["fit_many"]
        return [
            f"{rows:,} × {columns:,}",
            f"{count:,}",
            *map(duration, times.values()),
            f"{ratio:.3g}×",
            against(ratio, target),
        ]

    jobs = [
        (500, 2000, 5000, 10),
        (100, 5000, 20_000, 2),
        (5000, 200, 500, 2),
        (200, 20_000, 10, 2),
        (2000, 2000, 10, 2),
    ]
    print_table(
        ["shape", "responses", "fit_many", "estimator", "RidgeCV", "speed-up", "target"],
        (row(*job) for job in jobs),
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The evidence is highest")
    run_parts(__doc__, groups, loo, update, many)
