"""`problem`: the named set, the Stan program, the check, and what is refused."""

import json
import pickle
import re
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from problem_cases import CASES, KINSHIP, SITES, X, case, exact_theta, y
from scipy import sparse, stats

import conjreg as cr
from conjreg._problems import NAMES
from conjreg._problems.named import named_regression


def test_the_named_data_never_change():
    digest = sha256()
    for name in NAMES:
        for values in named_regression(name)[:2]:
            digest.update(np.round(1e6 * values).astype("<i8").tobytes())
    assert digest.hexdigest()[:16] == "705b88fd84af18d4"


def test_each_named_problem_has_its_difficulty():
    def draws(name):
        return exact_theta(cr.problem(name), 2000, rng=0)

    def condition(name):
        return np.sqrt(np.linalg.cond(np.cov(draws(name).T)))

    assert condition("isotropic") < 1.6
    assert 30 < condition("collinear") < 60
    assert condition("badly-scaled") > 8000
    assert cr.problem("heavy-tailed").posterior.df == 4
    funnel = draws("funnel")
    low, high = np.quantile(funnel[:, -1], [0.02, 0.98])
    assert funnel[funnel[:, -1] > high, 1:-2].std() > 10 * funnel[funnel[:, -1] < low, 1:-2].std()
    assert cr.problem("wide").dimension == 1000


@pytest.mark.parametrize("name", CASES)
def test_the_stan_data_are_what_the_program_declares(name):
    problem = case(name)
    data = json.loads(json.dumps(problem.stan_data, allow_nan=False))
    blocks = dict(re.findall(r"^(\w[\w ]*) \{\n(.*?)^\}", problem.stan_code, re.M | re.S))

    def shapes(block):
        declared = re.findall(r"^  [^\[;]*?(?:\[(.*?)\].*?)? (\w+);", blocks[block], re.M)
        return {
            variable: tuple(data[size] for size in sizes.split(", ") if size)
            for sizes, variable in declared
        }

    assert shapes("data") == {variable: np.shape(value) for variable, value in data.items()}
    assert sum(np.prod(shape) for shape in shapes("parameters").values()) == problem.dimension


def test_names_reach_neither_the_program_nor_its_data():
    name = "a */ }\n#include <b>"
    problem = cr.problem(X.rename(columns={"a": name}), y)
    assert problem.names[1] == name
    assert problem.stan_code == case("default").stan_code
    assert problem.stan_data == case("default").stan_data
    assert "<b>" not in problem._repr_html_()


@pytest.mark.parametrize("name", ["default", "reference", "components", "held both", "reml"])
def test_exact_draws_of_theta_pass_and_shifted_ones_fail(name):
    problem = case(name)
    theta = exact_theta(problem, 1000, rng=0).reshape(2, 500, -1)
    assert problem.check(theta).verdict == "pass"
    theta[..., -1] += theta[..., -1].std()
    assert problem.check(theta).verdict == "fail"


def test_a_frame_of_draws_is_matched_by_name():
    problem = case("default")
    theta = pd.DataFrame(exact_theta(problem, 5, rng=0), columns=problem.names)
    np.testing.assert_equal(problem.constrain(theta.iloc[:, ::-1]), problem.constrain(theta.values))
    with pytest.raises(ValueError, match=r"Label it with problem\.names"):
        problem.constrain(theta.rename(columns={"log sigma": "sigma"}))


def test_theta_of_another_size_is_refused():
    for method in case("default").log_density_and_gradient, case("default").check:
        with pytest.raises(ValueError, match=r"dimension is 8; got \(8, 500\)"):
            method(np.zeros((8, 500)))


def test_the_rows_are_those_of_the_fit_and_are_copied():
    columns, response, weights = X.to_numpy(copy=True), y.to_numpy(copy=True), np.arange(30.0)
    columns[5, 0] = np.nan
    problem = cr.problem(columns, response, weights=weights, missing="drop")
    used = np.delete(np.arange(30), [0, 5])
    plain = cr.problem(sparse.csr_array(columns[used]), response[used], weights=weights[used])
    columns[:], response[:], weights[:] = 0, 0, 0
    again = pickle.loads(pickle.dumps(problem))
    for name, values in plain.stan_data.items():
        np.testing.assert_allclose(again.stan_data[name], values)


SINGULAR = pd.DataFrame(np.eye(4) - 0.25, KINSHIP.index, KINSHIP.columns)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["funel"], "no problem called 'funel'. The names are isotropic"),
        (["funnel", None, cr.Reference()], "Give its name alone"),
        ([X], "Give X and y"),
        ([X, y, cr.Shrinkage(capped=True)], "capped=.* the cap has no density"),
        ([X, y, cr.Shrinkage(0)], "A tau of 0"),
        ([X.iloc[:, :1], y, cr.Factors(tau=0)], "A tau of 0"),
        ([X.assign(one=1.0), y], "constant columns.*'one'"),
        ([X, y, cr.Shrinkage(stats.uniform())], r"prior on tau \(uniform\)"),
        ([X, y, cr.Shrinkage(stats.gamma(2, loc=1))], "with loc=0"),
        ([X, y, cr.Shrinkage(groups="each")], "ratios between groups.*given_ratios=True"),
        ([X, y, cr.Factors("mml")], "number of factors.*given_ratios=True"),
        ([SITES, y, cr.Shrinkage(keep=list(X), random={"site": SINGULAR})], "'site'.*singular"),
        ([X, X["a"] + X["b"], cr.Reference()], "fitted exactly"),
        ([X, np.where(y > y.median(), "high", "low")], "response of classes"),
    ],
)
def test_what_cannot_be_stated_or_checked_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        cr.problem(*arguments)


@pytest.mark.parametrize("index", [None, "chain", ["chain", "draw"]])
def test_a_frame_of_theta_keeps_its_chains_and_weights(index):
    problem = case("default")
    theta = exact_theta(problem, 600, rng=0)
    frame = pd.DataFrame(theta, columns=problem.names)
    frame = frame.assign(chain=np.arange(600) % 2, draw=np.arange(600) // 2, w=np.arange(600) % 3)
    frame = frame.assign(phi=1.0).set_index(index or frame.index)
    chains, weights = np.stack([theta[::2], theta[1::2]]), frame["w"].to_numpy().reshape(-1, 2).T
    assert repr(problem.check(frame)) == repr(problem.check(chains))
    pd.testing.assert_frame_equal(
        problem.check(frame, log_weights="w").table,
        problem.check({"draws": chains, "log_weights": weights}).table,
    )


def test_the_remedies_that_a_check_names_can_be_followed():
    problem = case("default")
    draws = problem.posterior.sample(500, rng=0)
    with pytest.raises(ValueError, match=r"got Problem\. Call its own check"):
        cr.check(draws, problem)
    draws["b"] = draws.pop("beta")
    assert problem.check(draws, rename={"b": "beta"}).verdict == "pass"
    with pytest.raises(ValueError, match="has 'log_weights' already"):
        problem.check({"draws": draws, "log_weights": 0}, log_weights=0)


def test_rows_in_place_of_a_number_of_draws_are_not_printed():
    with pytest.raises(ValueError, match=r"whole number, at least 0; got DataFrame\.$"):
        case("default").posterior.sample_prior(pd.DataFrame(X))


def test_check_points_a_fit_to_components_here():
    post = cr.fit(X, y, cr.Factors(2))
    with pytest.raises(ValueError, match=r"use conjreg\.problem"):
        cr.check(post.sample(10, rng=0), post)
