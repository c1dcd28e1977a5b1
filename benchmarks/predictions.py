"""Compare the sampled models' predictions with those of `fit`, and print docs/beyond.md's table.

python -m benchmarks.predictions [MODEL ...]

Nothing here is timed, so the machine need not be quiet.
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np

import conjreg as cr
from benchmarks.nonconjugate import FILES, real
from benchmarks.timing import print_table
from conjreg import models
from validation.simulated import ar1

MODELS = "horseshoe", "r2d2", "lasso", "student_t", "unscaled_normal"
REPLICATES, NEW_ROWS = 10, 500
NEIGHBOURS_CORRELATION = 0.7
SIGNAL_SD, OUTLIER = 2, 15  # in units of σ


class Truth(NamedTuple):
    rows: int
    columns: int
    effects: int
    outliers: int = 0


TRUTHS = {
    "70 × 300, 5 effects": Truth(70, 300, effects=5),
    "70 × 300, 30 effects": Truth(70, 300, effects=30),
    "70 × 300, all effects": Truth(70, 300, effects=300),
    "70 × 300, all effects, 4 outliers": Truth(70, 300, effects=300, outliers=4),
    "100 × 20, all effects": Truth(100, 20, effects=20),
    "100 × 20, all effects, 5 outliers": Truth(100, 20, effects=20, outliers=5),
}


def simulated(rng, rows, columns, effects, outliers):
    """Correlated columns that explain 80% of the variance. Only training rows are spoilt."""
    X = ar1(rng, NEIGHBOURS_CORRELATION, (rows + NEW_ROWS, columns))
    beta = np.zeros(columns)
    beta[rng.choice(columns, effects, replace=False)] = rng.normal(size=effects)
    signal = X @ beta
    y = SIGNAL_SD * signal / signal.std() + rng.normal(size=len(X))
    y[:outliers] += rng.choice([-OUTLIER, OUTLIER], outliers)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def splits(data):
    """Training and new rows for each replicate: folds of a file, or fresh simulations."""
    if data in TRUTHS:
        return [simulated(np.random.default_rng(i), *TRUTHS[data]) for i in range(REPLICATES)]
    X, y = real(data)
    fold = np.random.default_rng(0).permutation(len(y)) % REPLICATES
    return [(X[fold != i], y[fold != i], X[fold == i], y[fold == i]) for i in range(REPLICATES)]


def sampled(name, X, y):
    """The posterior from 2 × 500 draws of only those variables that predictions need."""
    model = getattr(models, name)(X, y)
    needed = [variable for variable in ("beta", "phi", "nu") if variable in model.named_vars]
    draws = models.sample(model, 500, 2, log_likelihood=False, var_names=needed)
    return models.SampledPosterior(draws)


def scores(post, X_new, y_new):
    """The new rows' mean log density, and their mean squared error."""
    predicted = post.predict(X_new)
    return predicted.logpdf(y_new).mean(), np.mean((predicted.mean() - y_new) ** 2)


def cell(name, data):
    """The gain over `fit` in log density for each new row, its se, and the ratio of RMSEs."""
    of_model, of_fit = [], []
    for X, y, X_new, y_new in splits(data):
        of_model.append(scores(sampled(name, X, y), X_new, y_new))
        of_fit.append(scores(cr.fit(X, y), X_new, y_new))
    (density, error), (fit_density, fit_error) = np.transpose(of_model), np.transpose(of_fit)
    gain = density - fit_density
    se = gain.std(ddof=1) / np.sqrt(len(gain))
    text = f"{gain.mean():+z.2f} ± {se:.2f}, {np.sqrt(error.sum() / fit_error.sum()):.2f}"
    return text.replace("+0.00", "0.00").replace("-", "−")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    names = parser.parse_args().models or MODELS
    warnings.simplefilter("ignore")  # These runs are too short for the verdict on convergence.
    print_table(
        ["data", *(f"`{name}`" for name in names)],
        ([data, *(cell(name, data) for name in names)] for data in [*TRUTHS, *FILES]),
    )
