"""`moderate=True`, held to limma where that is installed, and to Smyth's formulas."""

import io
import math
import subprocess

import numpy as np
import pandas as pd
import pytest
from in_r import how_to_get, rscript_with
from numpy.testing import assert_allclose
from scipy import special, stats

import conjreg as cr


def simulate(prior_df, count=300, rows=8, seed=0):
    rng = np.random.default_rng(seed)
    X = np.c_[np.arange(rows) % 2, rng.normal(size=rows)]
    variances = 0.3 * prior_df / rng.chisquare(prior_df, count)
    Y = 7 + rng.normal(size=(rows, count)) * np.sqrt(variances)
    Y[:, ::10] += 2 * X[:, :1]
    return X, Y


def with_spread(log_variance_spread, count):
    """Responses whose log residual variances have exactly this variance."""
    X, Y = simulate(4, count)
    H = np.c_[np.ones(len(X)), X]
    fitted = H @ np.linalg.lstsq(H, Y)[0]
    logs = np.linspace(-1, 1, count)
    logs *= math.sqrt(log_variance_spread / logs.var(ddof=1))
    return X, fitted + (Y - fitted) / (Y - fitted).std(axis=0) * np.exp(logs / 2)


def moderated(X, Y, weights=None):
    return cr.fit_many(X, Y, cr.Reference(), weights=weights, moderate=True)


BY_CHANCE = special.polygamma(1, 5 / 2)  # the variance of log s² on 5 degrees of freedom


def cases():
    X, Y = simulate(4)
    ones, with_exact = np.ones(len(X)), Y.copy()
    with_exact[:, 1], with_exact[:, 2], with_exact[:, 3] = 0.0, 7.1, 3 + X[:, 0]
    return {
        "plain": (X, Y, ones),
        "weights": (X, Y, np.array([0, 1, 2, 3, 0.5, 1, 4, 2])),
        "exact": (X, with_exact, ones),
        "infinite": (*with_spread(BY_CHANCE / 2, 40), ones),
        "capped": (*with_spread(BY_CHANCE + 0.01, 10), ones),
    }


LIMMA = """
for (path in commandArgs(TRUE)) {
  rows <- as.matrix(read.table(path))
  fit <- limma::eBayes(limma::lmFit(t(rows[, -(1:3)]), cbind(1, rows[, 2:3]), weights = rows[, 1]))
  write.table(cbind(basename(path), fit$df.prior, fit$s2.prior, fit$p.value[, 2],
                    p.adjust(fit$p.value[, 2], "BH")), col.names = FALSE, row.names = FALSE)
}
"""


def test_it_equals_limma(tmp_path):
    rscript = rscript_with("limma") or pytest.skip(how_to_get("limma"))
    (tmp_path / "fit.R").write_text(LIMMA)
    for name, (X, Y, weights) in cases().items():
        np.savetxt(tmp_path / name, np.c_[weights, X, Y])
    printed = subprocess.check_output([rscript, "fit.R", *cases()], cwd=tmp_path, text=True)
    limma = pd.read_csv(io.StringIO(printed), sep=" ", names=["df", "variance", "p", "q"])
    for name, case in cases().items():
        many = moderated(*case)
        assert_allclose(many.moderation, limma.loc[name, ["df", "variance"]].iloc[0], rtol=1e-6)
        table = many.summary("x0").loc[many.responses]
        assert_allclose(table[["p", "q"]], limma.loc[name, ["p", "q"]], rtol=1e-6)


def test_it_recovers_the_prior_and_null_p_values_are_uniform():
    many = moderated(*simulate(4, 20_000))
    assert_allclose(many.moderation, [4, 0.3], rtol=0.05)
    assert stats.kstest(many.summary("x1")["p"], "uniform").pvalue > 0.01


def test_responses_that_share_one_variance_get_the_pooled_t_test():
    X, Y, _ = cases()["infinite"]
    H = np.c_[np.ones(len(X)), X]
    beta, rss, *_ = np.linalg.lstsq(H, Y)
    df = 5 * len(rss)
    t = beta[1] / np.sqrt(rss.sum() / df * np.linalg.inv(H.T @ H)[1, 1])
    many = moderated(X, Y)
    assert many.moderation.noise_df == math.inf
    assert_allclose(many.summary("x0").loc[many.responses, "p"], 2 * stats.t.sf(abs(t), df))


@pytest.mark.parametrize("case", cases())
def test_each_posterior_prediction_and_saved_file_has_the_prior(case, tmp_path):
    X, Y, weights = cases()[case]
    many = moderated(X, Y, weights)
    table, post = many.summary("x0"), many[3]
    assert_allclose(post.summary().loc["x0"], table.loc["y3"][:5])
    alone = cr.fit(X, Y[:, 3], post.prior, weights=weights)
    assert_allclose(many.predict(X[:2]).std()[:, 3], alone.predict(X[:2]).std())

    many.save(tmp_path / "all")
    post.save(tmp_path / "one")
    assert_allclose(cr.load(tmp_path / "all").summary("x0").loc[table.index], table, atol=1e-12)
    assert cr.load(tmp_path / "one").prior == post.prior


def test_an_update_learns_the_prior_again():
    X, Y = simulate(4, rows=12)
    grown, whole = moderated(X[:6], Y[:6]).update(X[6:], Y[6:]), moderated(X, Y)
    assert_allclose(grown.moderation, whole.moderation)
    assert_allclose(grown.summary("x0"), whole.summary("x0"))


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_change_no_p_value(unit):
    X, Y, _ = cases()["exact"]
    tables = [moderated(X, each).summary("x0").sort_index() for each in (Y, Y * unit)]
    assert_allclose(tables[0]["p"], tables[1]["p"], rtol=1e-8)


def test_what_cannot_be_moderated_is_refused():
    X, Y = simulate(4, 5)
    for prior in cr.Shrinkage(), cr.Reference(noise_df=1, noise_variance=1):
        with pytest.raises(ValueError, match=r"for the prior Reference\(\) only"):
            cr.fit_many(X, Y, prior, moderate=True)
    with pytest.raises(ValueError, match="only one"):
        moderated(X, Y[:, :1])
    Y[:, :3] = 0.0
    with pytest.raises(ValueError, match="3 of the 5 responses are constant"):
        moderated(X, Y)
