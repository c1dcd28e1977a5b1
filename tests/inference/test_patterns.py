"""Responses that are missing in different rows each get the posterior that `fit` gives them."""

import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
from in_r import how_to_get, rscript_with
from numpy.testing import assert_allclose

import conjreg as cr
from conjreg._inference import ManyPosteriors, stacked

KEPT = cr.Shrinkage(keep="group")


def study(n=18, p=3):
    """Five responses in three patterns, and a few gaps in X."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("g")
    Y = pd.DataFrame(X.to_numpy()[:, :1] + rng.normal(size=(n, 5)), columns=list("abcde"))
    Y.loc[[1, 4, n - 1], ["a", "d"]] = np.nan
    Y.loc[[2], ["c"]] = np.nan
    Y.loc[7] = np.nan
    X.iloc[[0, 1, n - 2], 1] = np.nan
    return X.assign(group=np.resize(["u", "v", "w"], n)), Y


def assert_each_is(many, singles, X_new):
    predictions, table = many.predict(X_new), many.summary("g0")
    for j, (name, post) in enumerate(singles.items()):
        assert many[name].rows == post.rows
        assert_allclose(many.coef_mean[j], post.coef.mean(), rtol=1e-6, atol=1e-9)
        assert_allclose(many[name].coef.std(), post.coef.std(), rtol=1e-8)
        assert_allclose(table.loc[name, "sd"], post.summary().loc["g0", "sd"], rtol=1e-5)
        assert_allclose(predictions.mean()[:, j], post.predict(X_new).mean(), rtol=1e-6, atol=1e-8)
        assert_allclose(predictions.std()[:, j], post.predict(X_new).std(), rtol=1e-8)


@pytest.mark.parametrize(
    ("prior", "p", "missing"),
    [(KEPT, 3, "mean"), (KEPT, 30, "mean"), (cr.Reference(), 3, "drop")],
)
def test_each_response_has_its_own_fit_also_after_saving(prior, p, missing, tmp_path):
    X, Y = study(p=p)
    many = cr.fit_many(X, Y, prior, missing=missing)
    singles = {name: cr.fit(X, Y[name], prior, missing=missing) for name in Y}
    X_new = X[:3] if missing == "mean" else X[2:5]
    assert_each_is(many, singles, X_new)
    many.save(tmp_path / "model")
    assert_each_is(cr.load(tmp_path / "model"), singles, X_new)


def test_there_is_one_factorisation_for_each_pattern(monkeypatch):
    made, make = [], ManyPosteriors.__init__

    def counted(self, spec, problems, responses, *others, **keywords):
        made.append(responses)
        make(self, spec, problems, responses, *others, **keywords)

    monkeypatch.setattr(ManyPosteriors, "__init__", counted)
    many = cr.fit_many(*study(), KEPT, missing="mean")
    assert made == [["a", "d"], ["b", "e"], ["c"]]
    assert many.rows == 17
    assert "in 3 patterns" in " ".join(repr(many).split())


@pytest.mark.parametrize("first", [slice(0, 12), slice(8, 17)], ids=["several", "one"])
def test_an_update_splits_the_patterns(first):
    X, Y = study()
    X = X.fillna(0.3)
    Y.loc[17, "b"] = np.nan
    rest = X.index.difference(X.index[first])
    old = cr.fit_many(X[first], Y[first], KEPT, missing="drop")
    new = old.update(X.loc[rest], Y.loc[rest, ::-1])
    assert_each_is(new, {name: cr.fit(X, Y[name], KEPT, missing="drop") for name in Y}, X[:2])


def test_a_response_that_lacks_a_level_has_no_coefficient_for_it():
    X, Y = study()
    X = X.fillna(0.3)
    Y.loc[X["group"] == "w", "b"] = np.nan
    Y.loc[X["group"] == "u", "e"] = np.nan  # That is the reference.
    many = cr.fit_many(X, Y, cr.Reference(), missing="drop")
    lacking = pd.DataFrame(many.coef_mean, many.responses, many.names).isna()
    assert lacking.columns[lacking.loc["b"]].tolist() == ["group[w]"]
    assert lacking.columns[lacking.loc["e"]].tolist() == ["intercept", "group[v]", "group[w]"]
    table = many.summary("group[w]")
    assert table.index[table["q"].isna()].tolist() == ["b", "e"]
    assert table.columns.name.startswith("group[w]")
    assert table.index.name == "response"
    assert many.summary("g0").notna().all(axis=None)


def test_a_response_that_cannot_be_fitted_is_named():
    X, Y = study()
    with pytest.raises(ValueError, match=r"y \('a'\) has a missing value.*missing=\"drop\""):
        cr.fit_many(X, Y, KEPT)
    with pytest.raises(ValueError, match="No row has a value of 'c'"):
        cr.fit_many(X, Y.assign(c=np.nan), KEPT, missing="mean")
    with pytest.raises(ValueError, match=r"rows that have 'c': Too few rows.*leave out"):
        cr.fit_many(X, Y.assign(c=Y["b"][:3]), KEPT, missing="mean")


def test_an_undeclared_code_is_refused_and_a_declared_one_is_a_gap():
    X, Y = study()
    coded = (Y + 25).fillna(-9)
    coded.loc[3, "b"] = np.nan
    with pytest.raises(ValueError, match="common code"):
        cr.fit_many(X, coded, KEPT, missing="mean")
    many = cr.fit_many(X, coded, KEPT, missing="mean", na=[-9])
    assert [post.rows for post in many] == [14, 16, 16, 14, 17]


def test_the_saved_file_is_said_to_reveal_rows(tmp_path, caplog):
    cr.fit_many(*study(), KEPT, missing="mean").save(tmp_path / "model")
    assert "some responses have and others lack" in caplog.text


# Later versions of limma have another estimator by default, when the degrees of freedom differ.
_LIMMA = """
legacy <- list(legacy = TRUE)["legacy" %in% names(formals(limma::eBayes))]
Y <- t(read.csv(file("stdin")))
fit <- do.call(limma::eBayes, c(list(limma::lmFit(Y, cbind(1, seq_len(ncol(Y)) %% 2))), legacy))
cat(format(c(fit$df.prior, fit$s2.prior, fit$p.value[, 2]), digits = 15))
"""


@pytest.mark.parametrize(
    "spread", [1.0, *(pytest.param(each, marks=pytest.mark.full) for each in (0.0, 0.25))]
)
def test_moderation_is_limmas_with_unequal_degrees_of_freedom(spread):
    rng = np.random.default_rng(1)
    Y = pd.DataFrame(rng.normal(size=(10, 12)) * np.exp(spread * rng.normal(size=12)))
    Y.iloc[:2, :3] = Y.iloc[5, 2:6] = np.nan
    rscript = rscript_with("limma") or pytest.skip(how_to_get("limma"))
    command = [rscript, "-e", _LIMMA]
    printed = subprocess.check_output(command, input=Y.to_csv(index=False), text=True)
    df, variance, *p = map(float, printed.split())
    many = cr.fit_many(np.arange(1, 11) % 2, Y, cr.Reference(), moderate=True, missing="drop")
    assert_allclose(many.moderation, [df, variance], rtol=1e-7)
    assert_allclose(many.summary("x0")["p"][many.responses], p, rtol=1e-7)


@pytest.mark.parametrize(
    ("missing", "intercept"), [("drop", True), ("drop", False), ("mean", True)]
)
def test_least_squares_takes_its_patterns_from_the_coded_whole(missing, intercept):
    X, Y = study(n=24)
    weights = np.r_[0, np.arange(1.0, 24)]
    if missing == "drop":
        weights[9] = np.nan
    else:
        X = X.fillna(0.3)
    Y["few"] = Y["b"][10:17]  # That leaves one degree of freedom, and so no mean.
    Y.loc[[3, 5], "e"] = -99
    given = cr.Reference(), intercept, weights
    many = cr.fit_many(X, Y, *given, missing=missing, na=[-99])
    table = many.summary({"g0": 1, "group[w]": -2})
    for name in Y:
        post = cr.fit(X, Y[name], *given, missing=missing, na=[-99])
        expected = post.contrast({"g0": 1, "group[w]": -2}).summary().iloc[0]
        assert_allclose(table.loc[name, expected.index], expected, rtol=1e-8)
        assert repr(many[name]) == repr(post)
        assert many[name]._observations == post._observations
    assert table.loc["few", "mean"] == np.inf


@pytest.mark.parametrize("moderate", [False, True])
def test_stacked_patterns_agree_with_those_that_are_solved_in_turn(moderate, monkeypatch, tmp_path):
    X, Y = study(n=24)
    X, weights = X.fillna(0.3), np.arange(1.0, 25)
    Y["constant"] = (0 * Y["a"] + 3).mask(Y.index == 9)
    Y["exact"] = (2 * X["g0"]).mask(Y.index.isin([5, 7]))
    Y["no_w"] = Y["b"].mask(X["group"] == "w")
    Y["other"] = Y["e"].mask(Y.index > 19) ** 3

    def fit():
        return cr.fit_many(X, Y, cr.Reference(), True, weights, moderate=moderate, missing="drop")

    many = pickle.loads(pickle.dumps(fit()))
    assert many._many.parts[1].responses == ["b", "e", "c", "other"]
    many.save(tmp_path / "model")
    monkeypatch.setattr(stacked, "_MOST_COLUMNS", 0)
    expected, X_new = fit(), X[:2]
    for found in many, cr.load(tmp_path / "model"):
        assert repr(found) == repr(expected)
        assert_allclose(found.coef_mean, expected.coef_mean, rtol=1e-10, atol=1e-13)
        assert_allclose(found.predict(X_new).mean(), expected.predict(X_new).mean(), rtol=1e-10)
        tables = (each.summary("group[v]").sort_index() for each in (found, expected))
        assert_allclose(*tables, rtol=1e-9, atol=1e-12)


def test_a_stack_keeps_its_own_rows():
    X, Y = study()
    X, Y, weights = (
        X[["g0", "g2"]].to_numpy(copy=True),
        Y.fillna({"b": 1}).to_numpy(copy=True),
        np.ones(18),
    )
    many = cr.fit_many(X, Y, cr.Reference(), weights=weights, missing="drop")
    before = many[1].summary()
    for values in X, Y, weights:
        values[0] += 5
    assert_allclose(many[1].summary(), before, rtol=0)


def test_a_response_with_gaps_is_found_in_X():
    X, Y = study()
    X = X.fillna(0.3).assign(c=Y["c"].fillna(5.0))
    with pytest.raises(ValueError, match="'c' is also a column of X"):
        cr.fit_many(X, Y, cr.Reference(), missing="drop")
