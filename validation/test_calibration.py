"""On data drawn from the prior, intervals cover the truth at their stated level.

The flat intercept and p(φ) ∝ 1/φ cannot be drawn from. But the posterior is equivariant under
shifting and scaling y, so coverage is exact whatever the true intercept and σ are.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tables import print_row

import conjreg as cr

REPLICATES = 1500
LEVELS = (0.5, 0.95)


def coverage(rows, columns, prior):
    """Count the replicates in which each quantity's interval covers the truth, at each level."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 1, columns)) + rng.normal(size=(rows + 1, 1))
    X, new = X[:rows] * 3 + 1, X[rows] * 3 + 1
    covered = {level: [] for level in LEVELS}
    for _ in range(REPLICATES):
        share = rng.uniform()
        sigma = 40.0
        if prior.noise_df:
            sigma = np.sqrt(prior.noise_df * prior.noise_variance / rng.chisquare(prior.noise_df))
        tau = share / (1 - share) / columns
        beta = rng.normal(size=columns) * sigma * np.sqrt(tau) / X.std(axis=0, ddof=1)
        post = cr.fit(X, 7 + X @ beta + sigma * rng.normal(size=rows), prior)
        truths = {
            "intercept": (post.contrast({"intercept": 1}), 7),
            "a coefficient": (post.contrast({"x0": 1}), beta[0]),
            "new mean": (post.contrast([1, *new]), 7 + new @ beta),
            "new row": (post.predict(new), 7 + new @ beta + sigma * rng.normal()),
            "σ": (post.sigma, sigma),
            "τ": (post.tau, tau),
        }
        # An equal-tailed interval covers the truth when the CDF there is between its two tails.
        ranks = np.hstack([distribution.cdf(truth) for distribution, truth in truths.values()])
        for level in LEVELS:
            covered[level].append(np.abs(ranks - 0.5) < level / 2)
    return pd.DataFrame({level: np.sum(covered[level], axis=0) for level in LEVELS}, list(truths))


@pytest.mark.parametrize(
    ("rows", "columns", "prior"),
    [
        pytest.param(30, 5, cr.Shrinkage(), id="30x5"),
        pytest.param(15, 300, cr.Shrinkage(), id="15x300", marks=pytest.mark.full),
        pytest.param(
            15,
            300,
            cr.Shrinkage(noise_df=5, noise_variance=900),
            id="15x300, noise prior",
            marks=pytest.mark.full,
        ),
    ],
)
def test_intervals_cover_at_their_level(rows, columns, prior):
    counts = coverage(rows, columns, prior)
    shape = f"{rows} × {columns}" + (", noise prior" if prior.noise_df else "")
    percentages = (100 * counts / REPLICATES).map("{:.1f}".format)
    print_row({"shape": shape} | percentages.agg(", ".join, axis="columns").to_dict())
    for level in LEVELS:
        fewest, most = stats.binom.interval(1 - 0.001 / counts.size, REPLICATES, level)
        assert counts[level].between(fewest, most).all()


def test_sigma_does_not_collapse_on_small_samples_of_wheat(data):
    table = pd.read_csv(data / "wheat.csv.gz")
    X, y = table.iloc[:, 4:].to_numpy(), table["yield_env1"].to_numpy()
    whole = cr.fit(X, y).sigma.median()
    rng = np.random.default_rng(0)
    samples = [rng.choice(len(y), 60, replace=False) for _ in range(20)]
    median, lower, upper = np.transpose(
        [cr.fit(X[rows], y[rows]).sigma.ppf([0.5, 0.025, 0.975]) for rows in samples]
    )
    covered = np.sum((lower < whole) & (whole < upper))
    print_row(
        {
            "σ's median from all lines": f"{whole:.2f}",
            "from 60 lines": f"{median.min():.2f} to {median.max():.2f}",
            "95% intervals that cover the first": f"{covered} of {len(samples)}",
        }
    )
    assert median.min() > whole / 3
    assert covered >= stats.binom.ppf(0.001, 20, 0.95)
