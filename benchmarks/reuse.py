"""Time leave-one-out and updating, which reuse one fit, for docs/performance.md.

python -m benchmarks.reuse [loo] [update]
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import conjreg as cr
from benchmarks.timing import duration, print_table, ratio, run_parts, seconds, shape_text, simulate

# Each shape, and its number of groups.
LEFT_OUT = {
    (71, 4_088): 10,
    (599, 1_279): 30,
    (1_400, 10_000): 70,
    (442, 10): 30,
    (2_000, 400): 20,
    (50_000, 50): 100,
}
SEEN, ADDED, COLUMNS = [300, 3_000, 30_000, 300_000], 100, 200


def loo():
    def row(shape, groups):
        X, y = simulate(*shape)
        rng = np.random.default_rng(0)
        by = rng.choice(groups, len(y), p=rng.dirichlet(np.full(groups, 2.0)))
        fit = seconds(lambda: cr.fit(X, y).summary())
        by_row = seconds(lambda: repr(cr.loo(X, y)))
        by_group = seconds(lambda: repr(cr.loo(X, y, by=by)))
        of_rows = duration(by_row), ratio(by_row, fit)
        of_groups = len(set(by)), duration(by_group), ratio(by_group, fit)
        return shape_text(shape), duration(fit), *of_rows, *of_groups

    names = ["shape", "fit, summary", "by row", "ratio", "groups", "by group", "ratio"]
    print_table(names, (row(*job) for job in LEFT_OUT.items()))


def update():
    def row(seen):
        X, y = simulate(seen + ADDED, COLUMNS)
        post = cr.fit(X[ADDED:], y[ADDED:])
        jobs = partial(post.update, X[:ADDED], y[:ADDED]), partial(cr.fit, X, y)
        with tempfile.TemporaryDirectory() as folder:
            post.save(path := Path(folder, "model"))
            size = f"{path.stat().st_size / 1e3:.0f} kB"
        return f"{seen:,}", *(duration(seconds(job)) for job in jobs), size

    print_table(["rows already seen", "update", "fit to all", "file"], map(row, SEEN))


if __name__ == "__main__":
    run_parts(__doc__, loo, update)
