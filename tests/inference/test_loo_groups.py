import math

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

import conjreg as cr
from conjreg._inference.loo import groups as _groups
from conjreg._inference.loo.group_downdate import SmallGroups
from conjreg._inference.loo.large_groups import LargeGroups
from conjreg._inputs import training_data

pytestmark = pytest.mark.filterwarnings("ignore:The evidence is highest")

FOUR_SCALES = {"a": [0, 1], "b": [2], "c": [3]}  # too many to integrate, so rows are refitted


def refits(X, y, by, prior_of, weights=None, intercept=True, groups=None):
    """Log density, mean and 90% quantile, from a fit to standardised columns without each group."""
    c, v = oracle.shrinkage(X, intercept=intercept, weights=weights)
    X, w = X / np.sqrt(c[intercept:]), np.ones(len(y)) if weights is None else weights
    found = np.full((3, len(y)), np.nan)
    for group in np.unique(by) if groups is None else groups:
        own = by == group
        post = cr.fit(X[~own], y[~own], prior_of(v), intercept, w[~own])
        predictive = post.predict(X[own], weights=w[own])
        found[:, own] = predictive.logpdf(y[own]), predictive.mean(), predictive.ppf(0.9)
    return found


def assert_equals_refits(result, expected):
    rows = ~np.isnan(expected[0])
    density, mean, quantile = expected[:, rows]
    assert_allclose(result.pointwise[rows], density, rtol=0, atol=1e-6)
    for ours, theirs in (result.predictive.mean(), mean), (result.predictive.ppf(0.9), quantile):
        assert_allclose((ours[rows] - theirs) / (quantile - mean), 0, atol=1e-6)


def held(tau, **options):
    """The prior of a refit to standardised columns, with the first of them kept."""
    return lambda v: cr.Shrinkage(
        oracle.uniform_share(v - 1) if tau is None else tau, 0, standardize=False, **options
    )


def labels(*sizes):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))


@pytest.fixture
def refitted(monkeypatch):
    """The groups that the closed form gave up on, when it is never thought too costly."""
    found, refit = [], _groups.GroupsLeftOut._refit
    monkeypatch.setattr(_groups, "_REFIT_OVERHEAD", math.inf)
    monkeypatch.setattr(
        _groups.GroupsLeftOut,
        "_refit",
        lambda self, fold: found.append(fold.group) or refit(self, fold),
    )
    return found


@pytest.mark.parametrize("columns", [4, 22, 60])
@pytest.mark.parametrize(
    "tau", [None, 0.3, "mml", stats.gamma(0.5, scale=0.2)], ids=["default", "fixed", "mml", "scipy"]
)
def test_it_equals_refits(columns, tau, route, refitted):
    X, y = oracle.simulate(30, columns)
    by, weights = labels(1, 3, 3, 8, 15), np.linspace(0.5, 2, 30)
    result = cr.loo(X, y, cr.Shrinkage(tau, 0), weights=weights, by=by)
    assert_equals_refits(result, refits(X, y, by, held(tau), weights))
    # Where the other rows can be fitted exactly, τ may be so large that rounding leaves doubt.
    assert len(refitted) <= (2 if columns == 22 else 0)


@pytest.mark.parametrize("tau", [None, "mml"])
@pytest.mark.parametrize("closed_form", [True, False])
def test_tau_moves_far_when_the_group_with_all_the_signal_leaves(tau, closed_form, monkeypatch):
    monkeypatch.setattr(_groups, "_REFIT_OVERHEAD", math.inf if closed_form else -math.inf)
    rng = np.random.default_rng(1)
    by = labels(1200, 500, 150, 100, 30, 10, 5, 5)
    X = rng.normal(size=(2000, 10))
    y = rng.normal(size=2000) + (by == 0) * (X @ rng.normal(size=10)) / 2
    taus = [cr.fit(X[rows], y[rows]).tau.median() for rows in (by >= 0, by > 0)]
    assert taus[0] > 20 * taus[1]
    assert_equals_refits(cr.loo(X, y, cr.Shrinkage(tau, 0), by=by), refits(X, y, by, held(tau)))


def test_one_basis_serves_a_large_group_at_any_tau():
    """The columns are nearly collinear, and one is 0 in all the other rows."""
    X, y = oracle.simulate(60, 6)
    X[:, 1] = X[:, 2] + 1e-4 * X[:, 1]
    X[20:, 3] = 0
    data = training_data(X, y, None, prior := cr.Shrinkage(keep=0), True, by=np.arange(60) // 20)
    posterior = cr.fit(X, y, prior)._conjugate
    left_out = _groups.GroupsLeftOut(posterior, data)
    large = left_out._held(posterior, left_out._y.reshape(3, 20), left_out._W.reshape(3, 20, -1))
    literal = SmallGroups(posterior, large.W, large.residual, math.inf, is_saturated=False)
    tau, members = np.array([0, 1e-9, 1e-3, 1, 1e4]), np.arange(3)
    assert isinstance(large, LargeGroups)
    for ours, theirs in zip(large.at(tau, members)[:3], literal.at(tau, members)[:3], strict=True):
        assert_allclose(ours, theirs, rtol=1e-6)


def test_a_noise_prior_and_no_intercept():
    X, y = oracle.simulate(20, 30)
    by, noise = labels(2, 5, 13), {"noise_df": 3, "noise_variance": 2}
    result = cr.loo(X, y, cr.Shrinkage(keep=0, **noise), intercept=False, by=by)
    assert_equals_refits(result, refits(X, y, by, held(None, **noise), intercept=False))


@pytest.mark.parametrize(
    "prior_of",
    [
        lambda **_: cr.Reference(),
        lambda **options: cr.Shrinkage(stats.gamma(2), groups=FOUR_SCALES, **options),
        lambda **options: cr.Factors(2, math.inf, **options),
    ],
    ids=["reference", "groups", "flat factors"],
)
def test_the_other_priors(prior_of):
    X, y = oracle.simulate(30, 5)
    by = labels(4, 10, 16)
    expected = refits(X, y, by, lambda _: prior_of(standardize=False))
    assert_equals_refits(cr.loo(X, y, prior_of(), by=by), expected)


def test_groups_of_one_row_are_leave_one_out():
    X, y = oracle.simulate(20, 30)
    by_row, by_group = cr.loo(X, y), cr.loo(sparse.csr_array(X), y, by=np.arange(20))
    assert_allclose(by_group.pointwise, by_row.pointwise, atol=1e-7)
    assert_allclose([by_group.se, *by_group.kept_only], [by_row.se, *by_row.kept_only], 1e-6)


@pytest.mark.parametrize("columns", [4, 50])
@pytest.mark.parametrize("closed_form", [True, False])
def test_a_group_that_alone_determines_a_coefficient(columns, closed_form, monkeypatch):
    """Its other rows are predicted as if the rare column were not there."""
    monkeypatch.setattr(_groups, "_REFIT_OVERHEAD", math.inf if closed_form else -math.inf)
    X, y = oracle.simulate(30, columns)
    by = np.repeat([0, 1, 2], 10)
    frame = pd.DataFrame(X).add_prefix("x").assign(rare=np.arange(30) < 3)
    result = cr.loo(frame, y, cr.Shrinkage(keep=["x0", "rare"]), by=by)
    expected = refits(X, y, by, held(None), groups=[0])
    expected[:, :3] = np.nan
    assert_equals_refits(result, expected)
    assert np.isnan(result.pointwise).tolist() == [True] * 3 + [False] * 27
    assert "row 2 (rare)" in result.notes[0]
    assert math.isfinite(result.kept_only.rmse)


def test_the_unshrunk_columns_alone_leave_out_the_same_groups():
    X, y = oracle.simulate(30, 8)
    by, weights = labels(2, 2, 10, 16), np.linspace(0.5, 2, 30)
    result = cr.loo(X, y, cr.Shrinkage(keep=[0, 1]), weights=weights, by=by)
    kept = cr.loo(X[:, :2], y, cr.Reference(), weights=weights, by=by)
    assert_allclose(result.kept_only, [kept.rmse, kept.r_squared, kept.correlation])


def test_a_column_whose_variance_comes_from_one_group_is_scaled_again():
    rng = np.random.default_rng(2)
    X, y = oracle.simulate(40, 6)
    by = np.repeat(np.arange(10), 4)
    X[:, 3] = np.where(by == 0, 1, 1e-3) * rng.normal(size=40)
    result = cr.loo(X, y, by=by)
    real = cr.fit(X[4:], y[4:]).predict(X[:4])
    assert_allclose(result.predictive.std()[:4], real.std(), rtol=0.1)
    assert "A single group supplies nearly all the variance of 1 column: 'x3'" in result.notes[-1]


def test_replicates_give_nothing_away_if_they_leave_together():
    X, y = oracle.simulate(15, 60)
    sample = np.repeat(np.arange(15), 2)
    X = X[sample] + 0.01 * np.random.default_rng(0).normal(size=(30, 60))
    result = cr.loo(X, y[sample], cr.Shrinkage(0.1, 0), by=sample)
    assert_equals_refits(result, refits(X, y[sample], sample, held(0.1)))
    with pytest.raises(ValueError, match="far too optimistic"):
        cr.loo(X, y[sample], cr.Shrinkage(0.1, 0), by=np.arange(30) % 5)


def test_a_group_without_which_too_few_rows_are_left_is_named():
    X, y = oracle.simulate(12, 3)
    result = cr.loo(X, y, by=["big"] * 11 + ["small"])
    assert np.isnan(result.pointwise).sum() == 11
    assert "if the model cannot be fitted without it: 'big'" in result.notes[0]


class TestArguments:
    @pytest.fixture
    def mice(self):
        X, y = cr.data.nutrimouse()
        return X.iloc[:, :8].assign(cage=np.arange(40) % 7), y

    def test_a_named_column_is_no_predictor_unless_it_is_kept(self, mice):
        X, y = mice
        named = cr.loo(X, y, by="cage")
        assert "cage" not in named.posterior.names
        assert "40 rows in 7 groups of 'cage'" in repr(named).splitlines()[0]
        assert named.summary()["group"].tolist() == X["cage"].tolist()
        assert "cage" in cr.loo(X, y, cr.Shrinkage(keep="cage"), by="cage").posterior.names
        in_index = X.set_index("cage")
        assert cr.loo(in_index, y.to_numpy(), by="cage").elpd == named.elpd

    def test_labels_are_matched_by_index_and_follow_dropped_rows(self, mice):
        X, y = mice
        used = np.arange(40) % 7 != 3
        expected = cr.loo(X[used], y[used], by="cage")
        shuffled = X.pop("cage").sample(frac=1, random_state=0)
        assert_allclose(cr.loo(X, y, weights=1.0 * used, by=shuffled).elpd, expected.elpd)
        dropped = cr.loo(X, y, by=shuffled.where(shuffled != 3), missing="drop")
        assert_allclose([dropped.elpd, dropped.se], [expected.elpd, expected.se])

    @pytest.mark.parametrize(
        ("by", "keep", "message"),
        [
            ("cages", (), "no such column.*'cage'"),
            ("cage", 3, "by position"),
            ("diet", "diet", "No group can be left out.*random"),
            ([1, 2], (), "40 rows but by has 2 values"),
            (["cage", "diet"], (), "one column.*join their labels"),
            (["a"] * 39, (), "40 rows but by has 39 values"),
            (["a"] * 40, (), "at least two groups"),
            ([None, *range(39)], (), "no label for row 0"),
            (pd.Series(range(39)), (), "lacks the row 39"),
            (np.zeros((40, 2)), (), "a label for each row"),
        ],
    )
    def test_refusals(self, mice, by, keep, message):
        with pytest.raises(ValueError, match=message):
            cr.loo(*mice, cr.Shrinkage(keep=keep), by=by)

    def test_groups_are_the_units_of_errors_and_comparisons(self, mice):
        X, y = mice
        by = np.arange(40) % 5
        results = {
            "all": cr.loo(X, y, by=by),
            "few": cr.loo(X.iloc[::-1, :3], y[::-1], by=by[::-1]),
        }
        sums = [np.bincount(by, results["all"].pointwise)]
        sums.append(np.bincount(by[::-1], results["few"].pointwise))
        assert_allclose(results["all"].se, np.sqrt(5) * sums[0].std(ddof=1))
        table = cr.compare(results).table
        assert_allclose(table["diff_se"].max(), np.sqrt(5) * np.std(sums[0] - sums[1], ddof=1))
        for other in None, np.arange(40) // 8:
            with pytest.raises(ValueError, match="did not leave out the same rows together"):
                cr.compare(results["all"], cr.loo(X, y, by=other))
