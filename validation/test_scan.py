"""The scan against GEMMA and brute force on real data, and the calibration of its p-values."""

import itertools

import numpy as np
import pandas as pd
import pytest
from plink import unpacked
from scan_oracle import LiteralScan
from scipy import special, stats

import conjreg as cr
from conjreg._inference.scanning import score_columns

TOLERANCE = 1e-4
LEVELS = np.array([0.05, 0.01, 0.001])


@pytest.fixture(scope="module")
def mice(data):
    """700 mice: their markers and sex, their CD8 counts, and each marker's chromosome."""
    stem = data / "selection" / "mouse_cd8"
    fam, bim = (pd.read_csv(f"{stem}.{kind}", sep=r"\s+", header=None) for kind in ("fam", "bim"))
    X = pd.DataFrame(unpacked(stem.with_suffix(".bed").read_bytes(), len(fam)), columns=bim[1])
    return X.assign(sex=np.loadtxt(f"{stem}.covar.txt")[:, 1]), fam[5], bim.set_index(1)[0]


@pytest.fixture(scope="module")
def designs(data, mice):
    """Real columns, each with its own response."""
    riboflavin = pd.read_csv(data / "riboflavin.csv.gz").to_numpy()
    wheat = pd.read_csv(data / "wheat.csv.gz").to_numpy()[:300]
    X, y, _ = mice
    return {
        "riboflavin": (riboflavin[:, 1:], riboflavin[:, 0]),
        "wheat": (wheat[:, 4:], wheat[:, 0]),
        "mice": (X.to_numpy(float)[:300, :-1], y.to_numpy()[:300]),
    }


@pytest.mark.parametrize("answers", ["gemma", pytest.param("gemma_loco", marks=pytest.mark.full)])
def test_it_equals_gemma(data, mice, answers):
    X, y, chromosomes = mice
    leave_out = chromosomes if answers == "gemma_loco" else None
    gemma = pd.read_csv(data / "selection" / f"mouse_cd8.{answers}.tsv", sep="\t", index_col="rs")
    found = cr.scan(X, y, cr.Shrinkage(keep="sex"), leave_out=leave_out).table.loc[gemma.index]
    np.testing.assert_allclose(np.log10(found["p"] / gemma["p_wald"]), 0, atol=TOLERANCE)
    np.testing.assert_allclose((found["effect"] - gemma["beta"]) / gemma["se"], 0, atol=TOLERANCE)
    np.testing.assert_allclose(found["se"], gemma["se"], rtol=TOLERANCE)


@pytest.mark.full
def test_bayes_factors_of_genes_equal_brute_force(designs):
    X, y = designs["riboflavin"]
    found, literal = cr.scan(X, y).table["log_bf"].to_numpy(), LiteralScan(X, y)
    for j in np.argsort(found)[[0, 2000, -2, -1]]:
        assert found[j] == pytest.approx(literal.log_bf(j), abs=TOLERANCE)


@pytest.mark.full
@pytest.mark.parametrize("planted", [0.0, 5.0])
def test_bayes_factors_with_many_rows_equal_brute_force(mice, planted):
    """The posterior of τ is narrow here, and the planted effect moves it by many sds."""
    frame, y, _ = mice
    X = frame.to_numpy(float)[:, :-1]
    y = y.to_numpy() + planted * X[:, 1000]
    found, literal = cr.scan(X, y).table["log_bf"].to_numpy(), LiteralScan(X, y)
    K, v = literal.kernel()
    d, U = np.linalg.eigh(K / v)
    log_odds = np.arange(-20, 20, 0.02)
    rho, z = special.expit(log_odds), U.T @ literal.y
    w = 1 / (1 - rho[:, None] + np.outer(rho, d))
    log_prior = np.log(rho) + np.log1p(-rho) + np.log(w).sum(axis=1) / 2
    g = np.exp(np.arange(np.log(10 / len(y)), np.log(100), 0.5))[:, None]
    alone = special.logsumexp(log_prior - literal.df / 2 * np.log(w @ z**2))
    for j in np.argsort(found)[[0, 1000, -20, -1]]:
        x = U.T @ literal.X[:, j] / literal.sd[j]
        q = w @ z**2 - (w @ (x * z)) ** 2 / (w @ x**2 + 1 / g)
        heights = log_prior - np.log1p(g * (w @ x**2)) / 2 - literal.df / 2 * np.log(q)
        with_column = special.logsumexp(heights, b=1 / (1 + g) / (1 / (1 + g)).sum())
        assert found[j] == pytest.approx(with_column - alone, abs=TOLERANCE)


def null_rates(X, observed, share, tau_is_known=False, runs=60):
    """How often p is under each level with no large effect, and the standard errors of that.

    The background has this share of y's variance, or else y is the observed one, permuted. A run's
    columns are correlated, so the errors come from the spread of the runs.
    """
    X = X[:, X.std(axis=0) > 0]
    Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    rng, (n, p) = np.random.default_rng(0), X.shape
    prior = cr.Shrinkage(share / (1 - share) / p if tau_is_known else None)
    rates = np.empty((runs, len(LEVELS)))
    for run in range(runs):
        if share == "permuted":
            y = rng.permutation(observed)
        else:
            y = Z @ rng.normal(0, (share / p) ** 0.5, p) + rng.normal(0, (1 - share) ** 0.5, n)
        rates[run] = (cr.scan(X, y, prior).table[["p"]].to_numpy() < LEVELS).mean(axis=0)
    return rates.mean(axis=0), rates.std(axis=0, ddof=1) / runs**0.5


TAKES_TAU_AS_KNOWN = pytest.mark.xfail(
    strict=True, reason="The Wald test takes its estimate of τ as known, and 71 rows hardly fix it."
)


@pytest.mark.full
@pytest.mark.parametrize(
    ("design", "share"),
    [
        *itertools.product(["wheat", "mice"], ["permuted", 0.3, 0.7]),
        ("riboflavin", "permuted"),
        pytest.param("riboflavin", 0.3, marks=TAKES_TAU_AS_KNOWN),
        pytest.param("riboflavin", 0.7, marks=TAKES_TAU_AS_KNOWN),
    ],
)
def test_p_values_are_calibrated(designs, design, share):
    """A Wald test at an estimated τ is not exact, so a rate may be a fifth from its level."""
    rate, error = null_rates(*designs[design], share)
    assert (np.abs(rate - LEVELS) < LEVELS / 5 + 3 * error).all()


@pytest.mark.full
def test_p_values_are_exact_at_the_true_tau(designs):
    rate, error = null_rates(*designs["riboflavin"], 0.3, tau_is_known=True, runs=300)
    assert (np.abs(rate - LEVELS) < 3 * error).all()


@pytest.mark.full
@pytest.mark.parametrize("share", [0.3, 0.7])
def test_the_verdict_that_allows_for_tau_holds_its_level(designs, share):
    """Where the Wald test is too bold, the printed verdict names a column in few of the runs."""
    X, _ = designs["riboflavin"]
    Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    rng, (n, p) = np.random.default_rng(0), X.shape
    alarms, runs = 0, 200
    for _ in range(runs):
        y = Z @ rng.normal(0, (share / p) ** 0.5, p) + rng.normal(0, (1 - share) ** 0.5, n)
        alarms += (score_columns(cr.fit(X, y)._conjugate).averaged_q <= 0.05).any()
    print(f"a column is named in {alarms} of {runs} runs")
    assert alarms <= stats.binom.ppf(0.995, runs, 0.05)
