"""Against R's lm and Jeffrey Endelman's rrBLUP, at the tolerances stored with their answers."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import conjreg as cr

RRBLUP_CASES = [
    "riboflavin",
    "eyedata",
    "diabetes",
    "wheat_env1",
    "wheat_env2",
    "wheat_env4",
    "wheat_env5",
    "nutrimouse_C16.0",
    "nutrimouse_C22.6n.3",
]


@pytest.fixture(scope="module")
def reference(data):
    return json.loads((data / "reference.json").read_text(encoding="utf-8"))


def test_lm(data, reference):
    lm = reference["lm"]["diabetes"]
    table = pd.read_csv(data / lm["file"])
    post = cr.fit(table[lm["predictors"]], table[lm["response"]], cr.Reference())
    book = post.textbook()
    assert post.df == lm["df"]
    for ours, key in (
        (post.coef.mean(), "coefficients"),
        (np.sqrt(book.scale_matrix(post.names).diagonal()), "se"),
        (np.sqrt(book.noise_variance), "sigma"),
        (post.summary()[["lower", "upper"]], "confint95"),
        (post.predict(lm["new_x"]).mean(), "fit"),
        (np.transpose(post.predict(lm["new_x"]).interval()), "prediction95"),
        (np.transpose(post.predict(lm["new_x"], noise=False).interval()), "confidence95"),
    ):
        assert_allclose(ours, lm[key], rtol=1e-10, err_msg=key)


@pytest.mark.parametrize("name", RRBLUP_CASES)
def test_rrblup(data, reference, name):
    theirs = reference["rrblup"][name]
    table = pd.read_csv(data / theirs["file"])
    X, y = table.loc[:, theirs["first_predictor"] :], table[theirs["response"]]
    post = cr.fit(X, y, cr.Shrinkage("mml", standardize=False))
    # rrBLUP's search stops at an absolute tolerance on 1/τ.
    assert_allclose(post.tau.mean(), theirs["tau"], rtol=1e-6 + 1.3e-4 * theirs["tau"])
    assert post.log_evidence >= post.log_evidence_at(theirs["tau"]) - 1e-11

    book, names = post.textbook(theirs["tau"]), ["intercept", *theirs["effect_names"]]
    errors = np.sqrt(book.scale_matrix(names).diagonal())
    assert post.names[: len(names)] == names
    assert_allclose(book.mean[: len(names)], [theirs["intercept"], *theirs["effects"]], rtol=1e-7)
    assert_allclose(errors, [theirs["intercept_se"], *theirs["effect_se"]], rtol=1e-7)
    assert_allclose(book.noise_variance, theirs["Ve"], rtol=1e-7)


@pytest.mark.parametrize(("settings", "tolerance"), [("default", 2e-3), ("tight", 1e-6)])
def test_mgcv(data, reference, settings, tolerance):
    case = reference["mgcv"]["diabetes"]
    theirs, table = case[settings], pd.read_csv(data / case["file"])
    prior = cr.Shrinkage("mml", groups=dict(enumerate(case["groups"])), standardize=False)
    post = cr.fit(table[case["names"][1:]], table[case["response"]], prior)
    book = post.textbook()
    assert_allclose(1 / post.group_tau["tau"], theirs["sp"], rtol=tolerance)
    assert_allclose(book.mean, theirs["coefficients"], rtol=tolerance)
    assert_allclose(np.sqrt(book.scale_matrix(post.names).diagonal()), theirs["se"], rtol=tolerance)
    assert_allclose(book.noise_variance, theirs["scale"], rtol=tolerance)
    assert_allclose(
        post.hyperparameters().loc["effective_parameters", "median"], theirs["edf"], rtol=tolerance
    )
