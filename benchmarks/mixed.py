"""Time random terms beside gaston, lme4 and BGLR, for docs/performance.md.

python -m benchmarks.mixed [gaston] [lme4] [bglr]

Only R's fit is timed, and not its start.
"""

from unittest import mock

import numpy as np
import pandas as pd

import conjreg as cr
from benchmarks.timing import (
    DATA,
    duration,
    has_data,
    has_r,
    print_table,
    ratio,
    run_parts,
    seconds,
)
from conjreg._inference import scales, surface
from validation.in_r import numbers_from_r

# Each job's number of rows, and the levels of each of its terms.
CROSSED = [(100_000, [2_000]), (1_000_000, [2_000]), (100_000, [1_000, 1_000])]

GASTON = """
suppressMessages(library(gaston))
d <- read.csv("data.csv"); n <- nrow(d)
A <- as.matrix(d[, 1 + 1:n]); Z <- scale(as.matrix(d[, -(1:(n + 1))]))
fit <- function() lmm.aireml(d$y, K = list(tcrossprod(Z) / ncol(Z), A), verbose = FALSE)
cat(min(replicate(3, system.time(fit())[["elapsed"]])))
"""
LME4 = """
suppressMessages(library(lme4))
d <- read.csv("data.csv")
cat(system.time(lmer(y ~ x + %s, d))[["elapsed"]])
"""
BGLR = """
suppressMessages(library(BGLR)); set.seed(1)
d <- read.csv("data.csv"); n <- nrow(d)
A <- as.matrix(d[, 1 + 1:n]); Z <- scale(as.matrix(d[, -(1:(n + 1))]))
seconds <- system.time({
  e <- eigen(A, symmetric = TRUE); kept <- e$values > 1e-10
  L <- sweep(e$vectors[, kept], 2, sqrt(e$values[kept]), "*")
  ETA <- lapply(list(Z = Z, L = L), function(X) list(X = X, model = "BRR", saveEffects = TRUE))
  fit <- BGLR(d$y, ETA = ETA, nIter = 10000, burnIn = 1000, verbose = FALSE)
})[["elapsed"]]
draws <- tcrossprod(readBinMat("ETA_Z_b.bin"), Z) + tcrossprod(readBinMat("ETA_L_b.bin"), L)
draws <- draws + tail(scan("mu.dat", quiet = TRUE), nrow(draws))
batches <- rowsum(draws, rep(1:20, each = nrow(draws) / 20)) / (nrow(draws) / 20)
cat(seconds, sqrt(mean(apply(batches, 2, var) / 20 / apply(draws, 2, var))))
"""


def wheat():
    """X with the markers and the line, y, the pedigree's covariances, and all three for R."""
    table = pd.read_csv(DATA / "wheat.csv.gz")
    A = pd.read_csv(DATA / "mixed" / "wheat_pedigree.csv.gz", index_col=0)
    markers, y = table.iloc[:, 4:], table["yield_env1"].rename("y")
    X = markers.copy().assign(line=A.index)  # The copy is one block, as R's matrix is.
    return X, y, A, pd.concat([y, A.set_axis(y.index), markers], axis=1)


def components_time(X, y, prior):
    return seconds(lambda: cr.fit(X, y, prior).variance_components())


def gaston():
    if not (has_data() and has_r("gaston")):
        return
    X, y, A, for_r = wheat()
    [peer] = numbers_from_r(GASTON, for_r, "gaston")
    ours = components_time(X, y, cr.Shrinkage("mml", random={"line": A}))
    row = "wheat, markers and pedigree", duration(ours), duration(peer), ratio(peer, ours)
    print_table(["REML", "conjreg", "gaston", "speed-up"], [row])


def lme4():
    rng = np.random.default_rng(0)

    def row(rows, sizes):
        X = pd.DataFrame({f"g{i}": rng.integers(size, size=rows) for i, size in enumerate(sizes)})
        terms = list(X)
        y = sum(rng.normal(size=size)[X[term]] for term, size in zip(terms, sizes, strict=True))
        X["x"] = rng.normal(size=rows)
        y += X["x"] + rng.normal(size=rows)
        priors = (cr.Shrinkage(tau, keep="x", random=terms) for tau in ("mml", None))
        ours = [components_time(X, y, prior) for prior in priors]
        formula = " + ".join(f"(1 | {term})" for term in terms)
        [peer] = numbers_from_r(LME4 % formula, X.assign(y=y), "lme4")
        levels = " + ".join(f"{size:,}" for size in sizes)
        return f"{rows:,}", levels, *map(duration, [*ours, peer])

    if has_r("lme4"):
        names = ["rows", "levels", "REML", "default prior", "lme4"]
        print_table(names, (row(*job) for job in CROSSED))


def bglr():
    """The programs have different priors on the variances, so each is compared with its own limit.

    The error is the root mean square error of the lines' fitted values, in posterior sds. BGLR's is
    its Monte Carlo error, from the means of batches of its chain. conjreg's is the change when its
    rules are made far finer.
    """
    if not (has_data() and has_r("BGLR")):
        return
    X, y, A, for_r = wheat()

    def fit():
        post = cr.fit(X, y, cr.Shrinkage(random={"line": A}))
        post.variance_components()
        return post

    fitted = fit().predict(X, noise=False).mean()
    finer = {"_DISAGREEMENT": 1e-5, "_DEPTH": 16.0}
    with mock.patch.multiple(surface, **finer), mock.patch.object(scales, "_TOLERANCE", 1e-8):
        limit = fit().predict(X, noise=False)
        error = np.sqrt(np.mean((fitted - limit.mean()) ** 2 / limit.var()))

    peer, their_error = numbers_from_r(BGLR, for_r, "BGLR")
    rows = [["BGLR", duration(peer), f"{their_error:.0e}", ""]]
    jobs = {
        "fit and variances": fit,
        "and means": lambda: fit().coef.mean(),
        "and every interval": lambda: fit().summary(),
    }
    for name, job in jobs.items():
        ours = seconds(job, budget=1)
        rows.append([f"conjreg: {name}", duration(ours), f"{error:.0e}", ratio(peer, ours)])
    print_table(["program", "time", "error", "speed-up"], rows)


if __name__ == "__main__":
    run_parts(__doc__, gaston, lme4, bglr)
