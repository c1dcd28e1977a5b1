"""Rows that repeat one another: refused if they share a finely measured y, merged if by chance."""

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.spatial import distance

import conjreg as cr
from conjreg._linalg.sources.choice import source_of
from conjreg._reduction.neighbours import nearest_later


def scans(scatter=0.05, samples=25, columns=100, copies=3):
    """y is pure noise with sd 1, and each sample's rows are far apart in the table."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(samples, columns)), rng.normal(size=samples)
    X = np.tile(X, (copies, 1))
    return X + scatter * rng.normal(size=X.shape), np.tile(y, copies)


def clones(pairs=2):
    """The last rows are clones of the first, and have the same score."""
    rng = np.random.default_rng(0)
    X, y = rng.binomial(2, 0.3, (30, 200)), rng.integers(1, 6, 30)
    rows = [*range(30), *range(pairs)]
    return X[rows].astype(float), y[rows].astype(float)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_the_links_are_the_literal_ones(kind):
    X = np.random.default_rng(0).poisson(0.5, (20, 30)) * np.logspace(-3, 3, 30)
    links = nearest_later(source_of(kind(X)), np.arange(30))
    squared = distance.squareform(distance.pdist(X, "seuclidean")) ** 2
    assert links.later.tolist() == [i + 1 + squared[i, i + 1 :].argmin() for i in links.earlier]
    assert_allclose(np.ptp(links.lengths / squared[links.later, links.earlier]), 0, atol=1e-12)
    assert (np.diff(links.lengths) >= 0).all()


@pytest.mark.parametrize("scatter", [0, 0.05, 0.4, 1.0])
@pytest.mark.parametrize("columns", [60, 100, 2000])
@pytest.mark.parametrize("prior", [cr.Shrinkage(), cr.Shrinkage("mml"), cr.Factors()], ids=str)
def test_replicates_that_share_one_y_are_refused(scatter, columns, prior):
    X, y = scans(scatter, columns=columns)
    with pytest.raises(ValueError, match=r"collapse.*rows \(\d+, \d+.*average.*noise prior"):
        cr.fit(X, y, prior)


@pytest.mark.parametrize("keep", [(), 0], ids=["unnamed", "kept"])
def test_replicates_that_were_run_in_batches_are_refused(keep):
    X, y = scans(0.3, columns=500)
    batch = np.repeat([0, 1, 2], 25)
    X += 1.5 * np.random.default_rng(1).normal(size=(3, 500))[batch]
    with pytest.raises(ValueError, match="50 duplicated rows"):
        cr.fit(np.column_stack([batch == 1, X]), y, cr.Shrinkage(keep=keep))


def test_with_a_noise_prior_replicates_are_fitted_and_reported(caplog):
    assert cr.fit(*scans(), cr.Shrinkage(noise_df=1, noise_variance=1)).df == 75
    assert "sigma and the intervals are too small" in caplog.text


def test_the_rows_are_named_by_their_labels():
    X, y = scans(copies=1)
    frame = pd.DataFrame(np.vstack([X, X[3].round(2)]), [*map("s{}".format, range(25)), "again"])
    with pytest.raises(ValueError, match=r"1 duplicated row.*\('s3', 'again'\)"):
        cr.fit(frame, np.append(y, y[3].round(2)))


def test_replicates_of_a_class_are_refused_when_too_many_to_be_chance():
    X, y = scans()
    with pytest.raises(ValueError, match="50 duplicated rows"):
        cr.fit(X, y > 0)


def test_many_replicates_that_make_wide_data_look_tall_are_refused():
    with pytest.raises(ValueError, match="450 duplicated rows"):
        cr.fit(*scans(samples=50, columns=40, copies=10))


def test_replicates_among_rare_markers_are_found():
    rng = np.random.default_rng(0)
    X, y = rng.binomial(1, 0.002, (40, 5000)), rng.normal(size=40)
    rows = [*range(40), 7]
    for kind in np.int8, sparse.csr_array:
        with pytest.raises(ValueError, match=r"\(7, 40\)"):
            cr.fit(kind(X[rows]), y[rows])


def test_second_scans_are_refused_by_update():
    X, y = scans()
    for first, more in (cr.fit(X[:25], y[:25]), y), (cr.fit_many(X[:25], y[:25]), y[:, None]):
        with pytest.raises(ValueError, match="rows that the fit has"):
            first.update(X[25:50], more[25:50])


@pytest.mark.parametrize("scatter", [0, 0.05])
def test_repeated_rows_whose_y_differ_are_fitted(scatter):
    X, y = scans(scatter)
    y = (y + 0.1 * np.random.default_rng(1).normal(size=75)).round(1)
    lower, upper = cr.fit(X, y).sigma.interval(0.999)
    assert 0.02 < lower < 0.1 < upper < 0.3


def test_separate_classes_and_doses_are_no_replicates():
    rng = np.random.default_rng(0)
    for y in np.repeat([0, 1], 20), np.repeat(np.arange(8), 5):
        X = np.outer(y / y.std(), rng.normal(size=300)) + rng.normal(size=(40, 300))
        assert cr.fit(X, y).df == 39


@pytest.mark.parametrize("pairs", [1, 3])
def test_chance_ties_are_merged_into_rows_of_their_total_weight(pairs, route, tmp_path):
    X, y = clones(pairs)
    prior = cr.Shrinkage(stats.lomax(1, scale=0.01), standardize=False)
    post = cr.fit(X, y, prior)
    merged = cr.fit(X[:30], y[:30], prior, weights=1 + (np.arange(30) < pairs))
    assert post.df == merged.df
    assert_allclose(post.summary(), merged.summary(), rtol=1e-5, atol=1e-9)
    assert_allclose(post.sigma.interval(), merged.sigma.interval(), rtol=1e-6)
    assert f"Merged {pairs} repeated row" in post.notes[0]

    post.save(tmp_path / "model")
    many = cr.fit_many(X, np.column_stack([np.arange(len(y)), y]), prior)
    many.save(tmp_path / "many")
    assert many[0].df == 29 + pairs
    for same in (
        cr.load(tmp_path / "model"),
        many[1],
        cr.load(tmp_path / "many")[1],
        cr.fit(X[:30], y[:30], prior).update(X[30:], y[30:]),
    ):
        assert same.df == post.df
        assert_allclose(same.coef.interval(), post.coef.interval(), rtol=1e-5)
    assert_allclose(many.coef_mean[1], post.coef.mean(), rtol=1e-6)


def test_a_clone_whose_y_differs_undoes_the_merge():
    X, y = clones(2)
    y[-1] += 1
    whole, updated = cr.fit(X, y), cr.fit(X[:31], y[:31]).update(X[31:], y[31:])
    assert whole.df == updated.df == 31
    assert_allclose(updated.coef.interval(), whole.coef.interval(), rtol=1e-6)


def test_merged_rows_are_left_out_together():
    X, y = clones(2)
    result = cr.loo(X, y, cr.Shrinkage(0.01, standardize=False))
    others = ~np.isin(np.arange(32), [0, 30])
    expected = cr.fit(X[others], y[others], result.posterior.prior).predict(X[0]).logpdf(y[0])
    assert_allclose(result.pointwise[[0, 30]], [*expected, *expected])
    assert cr.loo(X, y).correlation < 0.3
    assert "left out together" in result.notes[0]


def test_merged_rows_give_no_bayes_factor_against_a_model_that_has_them_all():
    X, y = clones()
    result = cr.compare(wide=cr.fit(X, y), narrow=cr.fit(X[:, :2], y))
    assert result.table["log_bayes_factor"].isna().all()


@pytest.mark.parametrize(
    "prior",
    [cr.Shrinkage(100.0), cr.Shrinkage(noise_df=2, noise_variance=1), cr.Factors(tau=1.0)],
    ids=["fixed", "noise prior", "factors"],
)
def test_leave_one_out_refuses_data_that_give_y_away(prior):
    X, y = scans()
    with pytest.raises(ValueError, match=r"too optimistic.*replicate"):
        cr.loo(X, y, prior)
    X, y = (each - each.mean(axis=0) for each in scans(copies=1))
    with pytest.raises(ValueError, match=r"too optimistic.*fit an intercept"):
        cr.loo(X, y, prior, intercept=False)
    assert cr.loo(X, y, prior).rmse > 0.7 * y.std()


@pytest.mark.parametrize("weight", [1e-2, 1e-4, 1e-9])
def test_rows_of_small_weight_are_no_relations(weight):
    X, y = (each.round(2) for each in scans(samples=40, columns=60, copies=1))
    weights = np.where(np.arange(40) < 3, weight, 1)
    c, v = oracle.shrinkage(X, weights=weights)
    edges = np.linspace(-15, 35, 26) - np.log(v)
    exact = oracle.BruteForce(
        oracle.design(X), y, c, oracle.uniform_share(v), edges, weights=weights
    )
    assert_allclose(cr.fit(X, y, weights=weights).log_evidence, exact.log_evidence, atol=1e-4)


@pytest.mark.parametrize("parts", [1, 5])
def test_smooth_spectra_with_a_precise_y_are_fitted(parts):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        peaks = np.exp(-100 * (np.linspace(0, 1, 200) - rng.random((parts, 1))) ** 2)
        amounts = rng.random((40, parts))
        y = (10 * amounts[:, 0] + 0.05 * rng.normal(size=40)).round(1)
        assert 0.03 < cr.fit((amounts @ peaks).round(4), y).sigma.median() < 0.1


@pytest.mark.parametrize("columns", [3, 5, 40])
def test_two_tight_classes_are_not_replicates(columns):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.arange(30) % 2)
        X = y[:, None] + 0.1 * rng.normal(size=(30, columns))
        assert cr.fit(X, y).df == 29


def test_replicates_within_two_tight_classes_are_still_found():
    rng = np.random.default_rng(0)
    y = np.arange(12) % 2
    X = y[:, None] + 0.1 * rng.normal(size=(12, 40))
    scans = np.repeat(X, 3, axis=0) + 0.01 * rng.normal(size=(36, 40))
    with pytest.raises(ValueError, match="24 duplicated rows"):
        cr.fit(scans, np.repeat(y, 3))
