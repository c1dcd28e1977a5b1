"""One shape's data, and the seconds of the bare steps that no program could do without."""

from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.linalg import blas, lapack

import conjreg as cr
from benchmarks.timing import (
    censored,
    gram,
    let_threads_rest,
    seconds,
    simulate,
    simulate_genotypes,
)
from validation.plink import write_bed, write_labels

NEW_ROWS, DRAWS, RESPONSES, SETS, LABELS = 500, 1000, 20, 100, 10
SET_SIZE = 30


def product_time(rows, inner, columns):
    left, right = np.ones((rows, inner), order="F"), np.ones((inner, columns), order="F")
    let_threads_rest()
    return seconds(partial(blas.dgemm, 1.0, left, right), budget=0.05)


def framed(X):
    return pd.DataFrame(X).add_prefix("x")


class Case:
    """Attributes that end in `_cost` are the seconds that BLAS and LAPACK take for that step."""

    def __init__(self, shape, folder):
        self.n, self.p = n, p = shape
        self.m = m = min(shape)
        self.folder, self.is_wide = folder, n <= p
        folder.mkdir(exist_ok=True)
        X, y = simulate(NEW_ROWS + n, p)
        self.X_new, self.X = np.split(X, [NEW_ROWS])
        self.y_new, self.y = np.split(y, [NEW_ROWS])
        self.added = min(max(n // 10, 1), NEW_ROWS)  # the rows of an update

        rng = np.random.default_rng(1)
        self.Y = self.y[:, None] + rng.normal(size=(n, RESPONSES))
        self.y_sparse = self.y + 2 * (self.X[:, [3, 5]] / self.X[:, [3, 5]].std(axis=0)).sum(axis=1)
        self.is_high = self.y > np.median(self.y)
        self.times = censored(self.y)
        self.batch = rng.permutation(n) % LABELS
        self.cage = rng.permutation(n) % min(n // 4, 200)
        self.chromosome = np.arange(p) * LABELS // p
        size = min(SET_SIZE, p // 2)
        self.sets = {f"set{i}": rng.choice(p, size, replace=False) for i in range(SETS)}

        K = gram(self.X) + np.eye(m)
        self.gram_cost = seconds(partial(gram, self.X))
        self.reduction_cost = seconds(partial(lapack.dsytrd, K, lower=1, lwork=64 * m))
        self.eigen_cost = seconds(partial(linalg.eigh, K, driver="evd", check_finite=False))
        self.inverse_cost = seconds(lambda: lapack.dpotri(lapack.dpotrf(K, lower=1)[0], lower=1))
        self.vectors_cost = product_time(m, m, p) if self.is_wide else 0
        self.fit_cost = self.gram_cost + self.reduction_cost
        self.spectrum_cost = self.gram_cost + self.eigen_cost
        self.summary_cost = self.spectrum_cost + self.vectors_cost
        self.loo_cost = self.spectrum_cost + product_time(n, m, m)
        self.load_cost = self.fit_cost if self.is_wide else self.reduction_cost
        self.predict_cost = self.rotation_cost(NEW_ROWS)

    def rotation_cost(self, rows):
        """The cost of expressing so many rows in the eigenvectors."""
        into_kernel = product_time(rows, self.p, self.m)
        return into_kernel + (product_time(rows, self.m, self.m) if self.is_wide else 0)

    @cached_property
    def post(self):
        return cr.fit(self.X, self.y)

    @cached_property
    def selection(self):
        return cr.select(self.X, self.y_sparse)

    @cached_property
    def bed(self):
        """The path of PLINK files of this shape."""
        G, y = simulate_genotypes(self.n, self.p)
        path = self.folder / "markers.bed"
        write_bed(path, [G])
        write_labels(path, self.p, y)
        return path

    @cached_property
    def h5ad(self):
        """The path of an AnnData file with X, and with y in its table of samples."""
        import anndata

        anndata.settings.allow_write_nullable_strings = True
        samples = pd.DataFrame({"y": self.y}).rename(index=str)
        path = self.folder / "samples.h5ad"
        anndata.AnnData(self.X, obs=samples).write_h5ad(path)
        return path
