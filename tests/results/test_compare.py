import math

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import conjreg as cr

X, y = oracle.simulate(25, 6)
NOISE = {"noise_df": 3, "noise_variance": 5}


def test_large_totals_are_printed_to_the_unit_or_finer():
    tall, response = oracle.simulate(300, 2)
    for scale, decimals in (1e3, 2), (1e30, 0):
        result = cr.loo(tall, scale * response)
        post = result.posterior
        assert f" {result.elpd:.{decimals}f} " in repr(cr.compare(a=result, b=result))
        assert f" {post.log_evidence:.{decimals}f} " in repr(cr.compare(a=post, b=post))


def test_differences_are_paired_and_the_best_is_first():
    full, few = cr.loo(X, y), cr.loo(X[:, :1], y)
    result = cr.compare({"few": few}, full=full)
    difference = few.pointwise - full.pointwise
    assert result.table.index.tolist() == ["full", "few"]
    assert_allclose(
        result.table.loc["few", ["elpd", "se", "elpd_diff", "diff_se", "log_bayes_factor"]].astype(
            float
        ),
        [
            few.elpd,
            few.se,
            difference.sum(),
            5 * difference.std(ddof=1),
            few.posterior.log_evidence - full.posterior.log_evidence,
        ],
    )
    assert (result.notes, result.table["against"].tolist()) == ([], ["full", "full"])


def test_under_proper_priors_it_is_a_ratio_of_multivariate_t_densities():
    designs, means = [oracle.design(X), X[:, :2]], [np.ones(7), np.zeros(2)]
    heights = [
        stats.multivariate_t(H @ m, 5 * (np.eye(25) + H @ H.T / 0.1), 3).logpdf(y)
        for H, m in zip(designs, means, strict=True)
    ]
    first = cr.fit(X, y, cr.NormalGamma(np.full(7, 0.1), 1, **NOISE))
    second = cr.fit(X[:, :2], y, cr.NormalGamma(np.full(2, 0.1), **NOISE), intercept=False)
    table = cr.compare(first, second).table.loc[["model 1", "model 2"]]
    assert_allclose(table["log_bayes_factor"], heights - np.max(heights))


@pytest.mark.parametrize(
    ("reason", "arguments"),
    [
        ("other rows", (X[1:], y[1:])),
        ("other rows", (X, np.log(y + 20))),
        ("other rows", (X, y + 1e-3 * X[:, 0])),
        ("flat .* differ", (X, y, cr.Shrinkage(keep=1))),
        ("flat .* differ", (X * 2, y, cr.Shrinkage(keep=0))),
        ("flat .* differ", (X, y, cr.Factors(2, math.inf, 0))),
        ("only one has a noise prior", (X, y, cr.Shrinkage(keep=0, **NOISE))),
        ("maximised over tau", (X, y, cr.Shrinkage("mml", 0))),
        ("maximised over the ratios", (X, y, cr.Shrinkage(keep=0, groups="each"))),
        ("maximised over the number", (X, y, cr.Factors("mml", keep=0))),
    ],
)
def test_it_says_why_there_is_no_bayes_factor(reason, arguments):
    result = cr.compare(a=cr.fit(X, y, cr.Shrinkage(keep=0)), b=cr.fit(*arguments))
    assert result.table["log_bayes_factor"].isna().all()
    assert pd.Series(result.notes).str.contains(reason).all()
    assert len(result.notes) == 1


def test_what_is_comparable_is_compared(tmp_path):
    cr.fit(X[:9], y[:9], cr.Shrinkage(keep=0)).update(X[9:], y[9:]).save(tmp_path / "model")
    result = cr.compare(
        updated=cr.load(tmp_path / "model"),
        reordered=cr.fit(X[::-1, ::-1] + 100, y[::-1], cr.Shrinkage(0.1, -1)),
        factors=cr.fit(X, y, cr.Factors(2, keep=0)),
        without=cr.fit(X[:, :1], y, cr.Reference()),
        apart=cr.fit(X, y),
        also_apart=cr.fit(X, y, cr.Shrinkage(0.1)),
    )
    assert result.table.groupby("against").size().sort_values().tolist() == [2, 4]


def test_rows_are_paired_by_label_and_only_where_all_can_predict():
    frame = pd.DataFrame(X).assign(site=["a"] * 24 + ["b"])
    plain, response = cr.loo(X, y), pd.Series(y)
    with_site = cr.loo(frame[::-1], response[::-1], cr.Shrinkage(keep="site"))
    result = cr.compare(plain=plain, site=with_site, other=cr.loo(X, -y), fitted=cr.fit(X, y))
    difference = (plain.pointwise - with_site.pointwise[::-1])[:24]
    assert_allclose(result.table["elpd_diff"].iloc[1], -abs(difference.sum()))
    assert result.table["elpd_diff"].isna().tolist() == [False, False, True, True]
    for phrase in "24 of 25 rows", "No elpd difference for 'other'", "No elpd for 'fitted'":
        assert phrase in " ".join(result.notes)


@pytest.mark.parametrize(
    ("message", "models"), [("at least two", []), ("result of loo or fit", [X])]
)
def test_bad_arguments_are_refused(message, models):
    with pytest.raises(ValueError, match=message):
        cr.compare(cr.fit(X, y), *models)


@pytest.mark.parametrize("other", [-y, np.sin(y), np.exp(y / 9)], ids=["negated", "sine", "exp"])
@pytest.mark.parametrize("level", [0, 50])
def test_responses_with_the_same_mean_and_variance_are_told_apart(other, level):
    fits = [cr.fit(X, level + stats.zscore(each)) for each in (y, other)]
    assert "other rows, weights or responses" in cr.compare(*fits).notes[0]
    many = cr.fit_many(X, level + stats.zscore(np.column_stack([other, y])))
    assert not cr.compare(
        many[1], fits[0], cr.fit(X, (level + stats.zscore(y)) * (1 + 2e-16))
    ).notes


def test_rows_are_paired_by_label_even_if_y_reads_the_same_in_another_order():
    frame, classes = pd.DataFrame(X), pd.Series(np.arange(25) % 2 + 0.0)
    swapped = np.r_[2, 1, 0, 3:25]
    first = cr.loo(frame, classes)
    second = cr.loo(frame.iloc[swapped], classes.iloc[swapped])
    assert_allclose(cr.compare(first, second).table["diff_se"], 0, atol=1e-6)
