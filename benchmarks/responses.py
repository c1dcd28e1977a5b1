"""Time many responses against RidgeCV, and moderated tests against limma, for docs/performance.md.

python -m benchmarks.responses [ridge] [limma]
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

import conjreg as cr
from benchmarks.timing import (
    PENALTIES,
    duration,
    has_r,
    median_times,
    print_table,
    ratio,
    run_parts,
    seconds,
    shape_text,
    simulate,
)
from validation.in_r import numbers_from_r

# Each shape of X, and its number of responses.
RESPONSES = {(500, 2_000): 5_000, (5_000, 200): 500, (200, 20_000): 10, (2_000, 2_000): 10}
SAMPLES, GENES = 128, 12_625  # the size of the ALL leukaemia arrays

LIMMA = f"""
library(limma)
options(digits = 15)
values <- matrix(readBin("data.bin", "double", file.size("data.bin") / 8), ncol = {SAMPLES})
design <- cbind(1, t(values[1:2, ]))
genes <- values[-(1:2), ]
table <- function() topTable(eBayes(lmFit(genes, design)), 2, Inf, sort.by = "p")
cat(median(replicate(3, system.time(table())[["elapsed"]])), table()$P.Value)
"""


def ridge():
    def row(shape, count):
        X, _ = simulate(*shape)
        rng = np.random.default_rng(1)
        signal = X @ rng.normal(size=(X.shape[1], count))
        Y = signal / signal.std(axis=0) * rng.uniform(0, 2, count) + rng.normal(size=signal.shape)
        contenders = {
            "conjreg": lambda: cr.fit_many(X, Y).coef_mean,
            "peer": partial(RidgeCV(PENALTIES, alpha_per_target=True).fit, X, Y),
        }
        ours, peer = median_times(contenders).values()
        return shape_text(shape), f"{count:,}", duration(ours), duration(peer), ratio(peer, ours)

    names = ["shape", "responses", "fit_many", "RidgeCV", "speed-up"]
    print_table(names, (row(*job) for job in RESPONSES.items()))


def experiment(genes, patterns):
    """A treatment that moves a tenth of the genes, a covariate, unequal noise, and any gaps."""
    rng = np.random.default_rng(0)
    design = pd.DataFrame({"treated": np.arange(SAMPLES) % 2, "age": rng.normal(size=SAMPLES)})
    Y = 7 + rng.normal(size=(SAMPLES, genes)) * np.sqrt(1 / rng.chisquare(4, genes))
    Y[1::2, ::10] += 0.5
    if patterns:
        is_missing = rng.random((SAMPLES, patterns)) < 0.05
        Y[is_missing[:, np.arange(genes) % patterns]] = np.nan
    return design, pd.DataFrame(Y).add_prefix("g")


def limma():
    def row(genes, patterns):
        design, Y = experiment(genes, patterns)
        missing = "drop" if patterns else None

        def table():
            many = cr.fit_many(design, Y, cr.Reference(), moderate=True, missing=missing)
            return many.summary("treated")

        peer, *their_p = numbers_from_r(LIMMA, np.c_[design, Y], "limma")
        ours, error = seconds(table), np.abs(table()["p"].to_numpy() / their_p - 1).max()
        times = duration(ours), duration(peer), ratio(peer, ours)
        return shape_text(Y.shape), f"{patterns:,}", *times, f"{error:.0e}"

    if has_r("limma"):
        jobs = [(GENES, 0), (10 * GENES, 0), (GENES, 30), (GENES, 1_000)]
        names = ["shape", "patterns of gaps", "conjreg", "limma", "speed-up", "error in p"]
        print_table(names, (row(*job) for job in jobs))


if __name__ == "__main__":
    run_parts(__doc__, ridge, limma)
