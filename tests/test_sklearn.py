import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracle import simulate
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, RFECV, SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn_contract import estimator_checks

import conjreg as cr
from conjreg.sklearn import EXPECTED_FAILED_CHECKS, ConjugateRegressor

X, y = simulate(30, 50)


@estimator_checks.parametrize_with_checks(
    [ConjugateRegressor()], expected_failed_checks=lambda _: EXPECTED_FAILED_CHECKS
)
def test_the_estimator_contract(estimator, check):
    check(estimator)


def test_feature_names():
    estimator_checks.check_dataframe_column_names_consistency("conjreg", ConjugateRegressor())


@pytest.mark.parametrize("library", [pd, pl])
def test_it_gives_the_answers_of_fit(library):
    table, acid = cr.data.nutrimouse()
    frame = library.DataFrame(table.astype({"genotype": str, "diet": str}).to_dict("list"))
    weights, keep = 1 + np.arange(40) % 3, ["genotype", "diet"]
    post = cr.fit(frame, acid, cr.Shrinkage(keep=keep), weights=weights)
    model = ConjugateRegressor(keep=keep).fit(frame, acid, weights)
    assert model.feature_names_in_.tolist() == table.columns.tolist()
    assert_allclose([model.intercept_, *model.coef_], post.coef.mean())
    predictive = post.predict(frame)
    assert_allclose(model.predict(frame, return_std=True), [predictive.mean(), predictive.std()])


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_special_cases_are_scikit_learns_own_models(fit_intercept):
    for ours, theirs, data in [
        (ConjugateRegressor(0.1, standardize=False), Ridge(10), X),
        (ConjugateRegressor(prior=cr.Reference()), LinearRegression(), X[:, :5]),
    ]:
        for model in ours, theirs:
            model.set_params(fit_intercept=fit_intercept).fit(data, y)
        assert_allclose(ours.coef_, theirs.coef_, rtol=1e-8)
        assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-8)


def test_pipelines_searches_and_cross_validation():
    by_hand = [
        -np.mean((cr.fit(X[train], y[train]).predict(X[test]).mean() - y[test]) ** 2)
        for train, test in KFold(3).split(X)
    ]
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), ConjugateRegressor())
    scoring = {"cv": 3, "scoring": "neg_mean_squared_error"}
    assert_allclose(cross_val_score(pipeline, X, pd.Series(y), **scoring), by_hand)
    search = GridSearchCV(pipeline, {"conjugateregressor__tau": [None, 1e-9]}, **scoring).fit(X, y)
    assert_allclose(search.cv_results_["mean_test_score"][0], np.mean(by_hand))
    assert len(search.best_estimator_.predict(X, return_std=True)) == 2


def test_two_priors_are_refused():
    with pytest.raises(ValueError, match="either prior"):
        ConjugateRegressor(tau=1, prior=cr.Reference()).fit(X, y)


@pytest.mark.parametrize("options", [{"groups": {"a": range(9)}}, {"prior": cr.Factors(4)}])
def test_groups_and_factors(options):
    post = cr.fit(X, y, options.get("prior") or cr.Shrinkage(**options))
    assert_allclose(
        ConjugateRegressor(**options).fit(X, y).predict(X + 1), post.predict(X + 1).mean()
    )


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_several_responses(fit_intercept):
    Y = np.column_stack([y, np.sin(y)])
    model = ConjugateRegressor(fit_intercept=fit_intercept).fit(X, Y)
    for j in 0, 1:
        alone = ConjugateRegressor(fit_intercept=fit_intercept).fit(X, Y[:, j])
        assert_allclose(model.coef_[j], alone.coef_, rtol=1e-6)
        assert_allclose(np.broadcast_to(model.intercept_, 2)[j], alone.intercept_, rtol=1e-6)
        assert_allclose(
            np.array(model.predict(X[:3], True))[..., j], alone.predict(X[:3], True), rtol=1e-6
        )


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("several", [False, True])
def test_partial_fit_equals_fit_even_if_the_first_rows_cannot_be_fitted(size, several):
    frame = pd.DataFrame(X).add_prefix("x").assign(site=["b"] * 8 + ["a", "c"] * 11)
    target, weights = np.column_stack([y, np.sin(y)]) if several else y, 1.0 + np.arange(30)
    model = ConjugateRegressor(keep="site")
    for start in range(0, 30, size):
        rows = slice(start, start + size)
        model.partial_fit(frame[rows], target[rows], weights[rows])
        if not start:
            with pytest.raises(NotFittedError, match="only the level 'b'"):
                model.predict(frame)
    whole = ConjugateRegressor(keep="site").fit(frame, target, weights)
    assert_allclose(model.coef_, whole.coef_, rtol=1e-8)
    assert_allclose(model.predict(frame, True), whole.predict(frame, True), rtol=1e-8)


def test_partial_fit_outlasts_an_early_duplicate_and_keeps_categories():
    rows = [0, 1, 2, 2, *range(4, 30)]
    frame = pd.DataFrame(X[rows, :5]).add_prefix("x").assign(litter=[*"pq" * 15])
    model = ConjugateRegressor()
    for i in range(30):
        model.partial_fit(
            frame[i : i + 1].assign(litter=frame["litter"][rows[i]]).astype({"litter": "category"}),
            y[rows][i : i + 1],
        )
    frame["litter"] = pd.Categorical(frame["litter"].to_numpy()[rows])
    assert_allclose(model.coef_, ConjugateRegressor().fit(frame, y[rows]).coef_, rtol=1e-8)
    with pytest.raises(ValueError, match="parameters have changed"):
        model.set_params(tau=1).partial_fit(frame, y)


def labelled_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30, 4)), columns=list("abcd"))
    return X, X @ [3, -2, 0, 1] + rng.normal(size=30)


def test_a_masked_value_is_missing():
    X, y = labelled_rows()
    masked, model = np.ma.masked_greater(X.to_numpy(), 1.9), ConjugateRegressor()
    with pytest.raises(ValueError, match="missing value"):
        model.fit(masked, y)
    with pytest.raises(ValueError, match="missing value"):
        model.fit(X.to_numpy(), y).predict(masked)


def test_the_same_labels_in_another_order_are_refused():
    X, y = labelled_rows()
    model = ConjugateRegressor().fit(X, y)
    for method in model.fit, model.partial_fit, model.score:
        with pytest.raises(ValueError, match="different pandas indexes"):
            method(X, y[::-1])
    renumbered = ConjugateRegressor().fit(X, y.set_axis(range(100, 130)))
    assert renumbered.coef_ == pytest.approx(model.coef_)


@pytest.mark.parametrize("selector", [RFE, RFECV, SequentialFeatureSelector])
@pytest.mark.parametrize("options", [{"keep": [3]}, {"groups": {"g": [0]}}, {"keep": "x0"}])
def test_a_selector_cannot_move_a_position(selector, options):
    X, y = labelled_rows()
    with pytest.raises(ValueError, match="removes columns"):
        selector(ConjugateRegressor(**options)).fit(X.to_numpy(), y)


def test_names_of_mixed_types():
    X, y = labelled_rows()
    expected = ConjugateRegressor().fit(X, y).predict(X)
    for names in ["a", 1, 2, "d"], [0, "b", 2, 3]:
        mixed = X.set_axis(names, axis=1)
        assert ConjugateRegressor().fit(mixed, y).predict(mixed) == pytest.approx(expected)


def test_codes_for_missing_values():
    X, y = labelled_rows()
    y[0] = -999
    with pytest.raises(ValueError, match="-999 in row 0"):
        ConjugateRegressor().fit(X, y)
    assert ConjugateRegressor(na=()).fit(X, y).partial_fit(X + 1, y).posterior_.rows == 60


def test_a_declared_code_in_float32_is_not_scored():
    fitted = ConjugateRegressor(na=[-99.9]).fit(X, y)
    with pytest.raises(ValueError, match="one of the codes in na"):
        fitted.score(X, np.append(-99.9, y[1:]).astype(np.float32))


def test_one_weight_for_all_rows_leaves_the_score():
    fitted = ConjugateRegressor().fit(X, y)
    assert fitted.score(X, y, sample_weight=2.0) == pytest.approx(fitted.score(X, y))


def test_classes_are_sent_to_the_classifier():
    with pytest.raises(ValueError, match="Use ConjugateClassifier"):
        ConjugateRegressor().fit(X, np.where(y > np.median(y), "high", "low"))


def test_rows_that_wait_keep_the_index_that_a_random_term_names():
    litters = pd.Index([f"l{i % 6}" for i in range(len(y))], name="litter")
    frame = pd.DataFrame({"age": X[:, 0]}, index=litters)
    whole, parts = (ConjugateRegressor(keep="age", random="litter") for _ in range(2))
    parts.partial_fit(frame[:1], y[:1]).partial_fit(frame[1:], y[1:])
    assert_allclose(parts.coef_, whole.fit(frame, y).coef_)
