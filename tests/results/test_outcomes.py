"""What `fit` and `loo` give for classes and survival times, and what they refuse."""

import json
import logging
import pickle
import stat
import zipfile
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics

import conjreg as cr
from conjreg._results.outcomes.scores import class_scores, concordance

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(60, 4)), [f"s{i}" for i in range(60)], list("abcd"))
SIGNAL = 1.5 * X["a"] - X["b"] + rng.normal(size=60)
TISSUE = (SIGNAL > 0).map({True: "cancer", False: "normal"}).rename("tissue")
SURVIVAL = pd.DataFrame({"days": np.exp(5 + SIGNAL.clip(upper=1)), "died": SIGNAL < 1})
KEEP = cr.Shrinkage(keep="a")


@pytest.fixture(scope="module")
def binary():
    return cr.fit(X, TISSUE, KEEP)


@pytest.fixture(scope="module")
def survival():
    return cr.fit(X, SURVIVAL, KEEP, family="survival")


@pytest.fixture(params=["binary", "survival"])
def case(request):
    post = request.getfixturevalue(request.param)
    return post, TISSUE if request.param == "binary" else SURVIVAL


def test_words_are_classes_by_default_and_numbers_are_not(binary):
    assert (binary.family, binary.classes) == ("logit", ("cancer", "normal"))
    for y in SIGNAL > 0, 1.0 * (SIGNAL > 0):
        post = cr.fit(X, y)
        assert isinstance(post, cr.Posterior)
        assert 'family="logit"' in post.notes[0]


def test_the_other_class_turns_every_answer_round(binary):
    other = cr.fit(X, pd.Categorical(TISSUE, ["normal", "cancer"]), KEEP)
    assert other.summary().loc["a", "lower"] > 0
    assert_allclose(other.coef.median(), -binary.coef.median(), atol=1e-6)
    assert_allclose(other.predict(X).mean(), 1 - binary.predict(X).mean(), atol=1e-6)
    assert cr.compare(binary, other).table["log_bayes_factor"].abs().max() < 1e-6


def test_every_table_names_the_class(binary):
    found, scan = cr.select(X, TISSUE, background=False), cr.scan(X, TISSUE)
    linear = cr.fit(X, TISSUE, family="normal")
    tables = [scan.table, binary.loo().summary(), binary.contrast({"a": 1}).summary()]
    for post in binary, found, linear:
        tables += [post.summary(), post.predict(X).summary()]
    for table in tables:
        assert "tissue = normal" in table.columns.name
    for result in binary, binary.loo(), found, found.loo(), scan, linear:
        assert "tissue = normal" in repr(result).splitlines()[0]
    (note,) = {note for each in (found, scan, linear) for note in each.notes if "as 0" in note}
    assert "0 for 'cancer' and 1 for 'normal'" in note


def test_a_linear_fit_to_classes_is_updated_with_classes():
    first = cr.fit(X[:30], TISSUE[:30], family="normal")
    whole = cr.fit(X, TISSUE, family="normal")
    pd.testing.assert_frame_equal(first.update(X[30:], TISSUE[30:]).summary(), whole.summary())
    with pytest.raises(ValueError, match="'benign', but the model's classes are"):
        first.update(X[:1], ["benign"])


def test_the_summary_has_the_distributions_quantiles_and_their_ratios(case):
    post, _ = case
    table = post.summary(0.8)
    ratio = "odds_ratio" if post.family == "logit" else "time_ratio"
    ends = table[["median", "lower", "upper"]].to_numpy()
    assert_allclose(post.coef.cdf(ends.T), np.outer([0.5, 0.1, 0.9], np.ones(5)), atol=1e-6)
    assert_allclose(table[[ratio, "ratio_lower", "ratio_upper"]], np.exp(ends))
    assert_allclose(post.contrast({"b": 2}).median(), 2 * table.loc["b", "median"], rtol=1e-6)


def test_a_constant_column_has_no_interval():
    post = cr.fit(X.assign(e=3.0), TISSUE, family="probit")
    assert post.summary().loc["e"].dropna().to_dict() == {"median": 0, "liability_mean": 0}
    assert "Constant, so fixed at 0 with no interval: 'e'." in post.notes


def test_the_overview_fits_a_screen_and_says_that_it_is_approximate(case):
    post, _ = case
    lines = repr(post).splitlines()
    assert lines[0].startswith("Approximate posterior")
    assert "distrust it, and sample" in " ".join(repr(post).split())
    assert len(lines) < 40
    assert max(map(len, lines + repr(post.loo()).splitlines())) <= 80


def test_a_poor_approximation_is_said_wherever_it_is_used():
    separable = np.random.default_rng(1).normal(size=(100, 2))
    post = cr.fit(separable, separable[:, 0] > 0, family="probit")
    assert post.self_check > 0.1
    for notes in post.notes, post.loo().notes, cr.compare(post, post).notes:
        assert any("approximation is poor" in note for note in notes)


def test_the_class_scores_are_scikit_learns(binary):
    result, is_second = binary.loo(), TISSUE == "normal"
    assert result.log_loss == pytest.approx(metrics.log_loss(is_second, result.probability))
    assert result.brier == pytest.approx(metrics.brier_score_loss(is_second, result.probability))
    assert result.auc == pytest.approx(metrics.roc_auc_score(is_second, result.probability))
    assert result.elpd == pytest.approx(-60 * result.log_loss)
    assert result.summary()["observed"].to_dict() == TISSUE.to_dict()
    assert result.surprising(1)["log_density"].item() == result.pointwise.min()


def test_kept_only_is_the_fit_without_the_shrunk_columns(case):
    post, y = case
    alone = cr.loo(X[["a"]], y, KEEP, family=post.family)
    expected = alone.uncalibrated if post.family == "logit" else (alone.elpd, alone.concordance)
    assert_allclose(post.loo().kept_only, expected, rtol=1e-3)
    assert np.isnan(cr.loo(X, y, family=post.family).kept_only[-1])


@pytest.mark.parametrize("seed", range(5))
def test_concordance_counts_the_pairs_whose_order_is_known(seed):
    predicted, time, is_event = np.random.default_rng(seed).integers([[9], [6], [2]], size=(3, 30))
    scores = [
        (1 + np.sign(predicted[j] - predicted[i])) / 2
        for i, j in permutations(range(30), 2)
        if is_event[i] and (time[i] < time[j] or (time[i] == time[j] and not is_event[j]))
    ]
    assert concordance(predicted, time, is_event == 1) == pytest.approx(np.mean(scores))
    # The AUC is the case in which every row of the first class has an event before the others.
    as_classes = concordance(predicted, is_event, is_event == 0)
    assert class_scores(predicted / 8, is_event == 1).auc == pytest.approx(as_classes)


@pytest.mark.parametrize("rows", [1, 3, 4])
def test_a_list_of_times_gives_curves_for_any_number_of_rows(survival, rows):
    predictions, times = survival.predict(X[:rows]), [50, 150, 300]
    assert_allclose(predictions.survival(times), [predictions.survival(t) for t in times])


def test_survival_curves_agree_with_the_predicted_times(survival):
    predictions = survival.predict(X[:3])
    table = predictions.summary(0.9, times=[0, 150])
    ends = table[["median", "lower", "upper"]].to_numpy().T
    assert_allclose(predictions.survival(ends), np.outer([0.5, 0.95, 0.05], [1, 1, 1]), atol=1e-6)
    assert_allclose(table[["survival_0", "survival_150"]].T, predictions.survival([[0], [150]]))
    assert survival.loo().concordance > 0.75


def test_far_rows_are_named(case, caplog):
    post, _ = case
    post.predict(X).summary()
    assert not caplog.records
    post.predict(X[:3].mul([1, 1000, 1], axis=0)).summary()
    assert "1 of 3 new rows, namely s1 " in caplog.text


def test_a_saved_model_answers_again_and_is_private(case, tmp_path, caplog):
    post, y = case
    with caplog.at_level(logging.WARNING):
        post.save(path := tmp_path / "model")
    assert "can reveal the rows" in caplog.text
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    for again in cr.load(path), pickle.loads(pickle.dumps(post)):
        assert repr(again) == repr(post)
        assert_allclose(again.predict(X).summary(), post.predict(X).summary())
    loaded = cr.load(path)
    assert loaded.loo(X[::-1], y[::-1]).elpd == pytest.approx(post.loo().elpd, abs=0.01)
    with pytest.raises(ValueError, match="Give the X and y"):
        loaded.loo()
    with pytest.raises(ValueError, match="not the data of this fit"):
        loaded.loo(X, y[::-1].set_axis(X.index))


@pytest.mark.parametrize("family", ["normal", "poisson", "survival"])
def test_a_file_of_the_wrong_family_is_damaged(binary, tmp_path, family):
    binary.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as old, zipfile.ZipFile(tmp_path / "new", "w") as new:
        description = json.loads(old.read("conjreg.json"))
        description["outcome"]["family"] = family
        new.writestr("conjreg.json", json.dumps(description))
        for name in old.namelist()[1:]:
            new.writestr(name, old.read(name))
    with pytest.raises(ValueError, match="truncated or damaged"):
        cr.load(tmp_path / "new")


def test_a_wide_fit_does_not_follow_the_callers_arrays(tmp_path):
    wide, y = np.random.default_rng(2).normal(size=(20, 50)), np.arange(20.0) % 2
    new, post = wide[:3].copy(), cr.fit(wide, y, family="logit")
    before = post.predict(new).mean(), post.loo().elpd
    post.save(tmp_path / "model")
    assert_allclose(cr.load(tmp_path / "model").predict(sparse.csr_array(new)).mean(), before[0])
    wide[:], y[:] = 0, 0
    assert_allclose(post.predict(new).mean(), before[0])
    assert post.loo().elpd == before[1]


def test_compare_pairs_logit_with_probit(binary):
    results = {"logit": binary.loo(), "probit": cr.loo(X, TISSUE, KEEP, family="probit")}
    table = cr.compare(results).table
    best, worst = (results[name] for name in table.index)
    assert table["elpd_diff"].tolist() == pytest.approx([0, worst.elpd - best.elpd])
    assert table["auc"].tolist() == [best.auc, worst.auc]
    evidence = table["log_evidence"]
    assert_allclose(table["log_bayes_factor"], evidence - evidence.max())


def test_compare_does_not_rank_another_response_with_as_many_of_each_class(binary):
    other = cr.loo(X, TISSUE.to_numpy()[::-1], KEEP)
    table = cr.compare(binary.loo(), other).table
    assert table[["elpd_diff", "log_bayes_factor"]].iloc[1].isna().all()


def test_compare_refuses_other_kinds_of_response(binary, survival):
    for other in survival, survival.loo(), cr.loo(X, TISSUE, family="normal"):
        with pytest.raises(ValueError, match="cannot be ranked"):
            cr.compare(binary.loo(), other)


UNSUPPORTED = {
    "groups": lambda post, y: cr.fit(X, y, cr.Shrinkage(groups="each"), family=post.family),
    "capped": lambda post, y: cr.fit(X, y, cr.Shrinkage(capped=True), family=post.family),
    "random": lambda post, y: cr.fit(
        X.assign(cage=list("uvw") * 20), y, cr.Shrinkage(random=["cage"]), family=post.family
    ),
    "Reference": lambda post, y: cr.fit(X, y, cr.Reference(), family=post.family),
    "weights": lambda post, y: cr.fit(X, y, weights=np.arange(1, 61), family=post.family),
    "by=": lambda post, y: cr.loo(X, y, by=np.arange(60) % 5, family=post.family),
    "update": lambda post, y: post.update(X, y),
    "risk": lambda post, y: cr.risk(post, np.ones(4), 1),
    "check": lambda post, y: cr.check({"beta": np.ones((9, 5))}, post),
    "plot.predictions": lambda post, y: cr.plot.predictions(post, X, y),
    "figure": lambda post, y: cr.plot.tau(post),
}


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_what_is_not_supported_is_refused_with_the_familys_name(case, name):
    post, y = case
    with pytest.raises(ValueError, match=name) as refusal:
        UNSUPPORTED[name](post, y)
    assert post.family in str(refusal.value)


def test_replicates_that_would_give_their_class_away_are_refused():
    noise = np.random.default_rng(3).normal(size=(30, 200))
    with pytest.raises(ValueError, match="average each sample's rows"):
        cr.loo(np.repeat(noise, 2, axis=0), np.repeat(list("ab") * 15, 2))


def test_a_baseline_that_is_worse_than_chance_is_explained():
    # Each level has as many of one class as of the other, so it tells nothing.
    halves = X.assign(half=np.resize(["u", "u", "v", "v"], 60))
    is_case = np.arange(60) % 2
    result = cr.loo(
        halves.assign(a=X["a"] + is_case), is_case, cr.Shrinkage(keep="half"), family="logit"
    )
    assert result.kept_only.auc < 0.5 < result.auc
    assert "Compare this model with 0.5" in result.notes[-1]
