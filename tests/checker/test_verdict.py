"""Right draws pass, and a failure says what is off. validation/ measures how often."""

import re
import subprocess
import sys

import numpy as np
import pytest
from checker.exact_draws import DRAWS, POST, STRICT, X, chains, text, y
from oracle import simulate
from scipy import stats

import conjreg as cr

ROOT = np.random.default_rng(0).normal(size=(7, 7))


POSTERIORS = {
    "reference": (X, y, cr.Reference()),
    "intercept alone": (X[:, :0], y, cr.Reference()),
    "one coefficient": (X[:, :1], y, cr.Shrinkage(), False),
    "tau 0": (X, y, cr.Shrinkage(0, keep=1)),
    "all fixed": (X, y, cr.Shrinkage(0), False),
    "constant column": (np.column_stack([X, np.ones(40)]), y, cr.Shrinkage()),
    "copied columns": (np.hstack([X, X]), y, cr.Shrinkage()),
    "matrix": (X, y, cr.NormalGamma(ROOT @ ROOT.T, 1.0, 3, 2.0)),
    "singular matrix": (X, y, cr.NormalGamma(ROOT[:, :4] @ ROOT[:, :4].T, 1.0)),
    "wide matrix": (X[:5], y[:5], cr.NormalGamma(ROOT @ ROOT.T)),
    "one df": (X[:8], y[:8], cr.Reference()),
    "three rows": (X[:3], y[:3], cr.Shrinkage()),
    "odd units": (X * np.logspace(-9, 9, 6), 1e-7 * y + 1, cr.Shrinkage(keep=[0, 5])),
    "weighted": (X, y, cr.Shrinkage(standardize=False), True, np.linspace(0, 3, 40)),
    "bounded tau": (X, y, cr.Shrinkage(stats.uniform(0.1, 0.2))),
    "wide": (*simulate(20, 300), cr.Shrinkage(keep=3)),
    "wide, huge tau": (*simulate(20, 300), cr.Shrinkage(1e12)),
}


@pytest.mark.parametrize("case", POSTERIORS)
def test_exact_draws_pass_and_distorted_ones_fail(case, route):
    post = cr.fit(*POSTERIORS[case])
    draws = chains(post)
    cr.check(draws, post, STRICT).assert_passed()
    assert cr.check(draws | {"phi": 1.5 * draws["phi"]}, post).verdict == "fail"
    if case != "all fixed":
        centre = np.median(draws["beta"], axis=(0, 1))
        wider = draws | {"beta": centre + 1.2 * (draws["beta"] - centre)}
        assert cr.check(wider, post).verdict == "fail"


def test_a_failure_says_what_is_off_which_way_and_by_how_much():
    post = cr.fit(X, y, cr.Shrinkage(0.5))
    draws, mean, sd = chains(post, 5000), post.coef.mean(), post.coef.std()
    only = np.eye(7)[3]
    for pattern, size, wrong in [
        (r"beta\[x2\]: the mean is (\S+) sd too low", 0.5, {"beta": draws["beta"] - only * sd / 2}),
        (
            r"beta\[x2\]: the mean is (\S+) sd too high",
            90,
            {"beta": draws["beta"] + only * sd * 90},
        ),
        (
            r"x2\]: the sd is (\S+)% too small",
            30,
            {"beta": draws["beta"] - 0.3 * only * (draws["beta"] - mean)},
        ),
        (r"phi: (\S+)% too high", 20, {"phi": 1.2 * draws["phi"]}),
        (r"phi: (\S+) times too low", 400, {"phi": draws["phi"] / 400}),
    ]:
        result = cr.check(draws | wrong, post)
        assert result.verdict == "fail"
        assert float(re.search(pattern, text(result))[1]) == pytest.approx(size, rel=0.07)
        with pytest.raises(AssertionError, match="too"):
            result.assert_passed()


def test_dependence_and_tails_are_named():
    post = cr.fit(X, y, cr.Shrinkage(0.5))
    draws = chains(post)
    shuffled = cr.check(draws | {"phi": draws["phi"][:, ::-1]}, post)
    assert "phi with spread of beta: the rank correlation is +" in text(shuffled)

    many = POST.sample(5000, 0)
    below = many["tau"] < POST.tau.ppf(0.98)
    truncated = cr.check({name: values[below] for name, values in many.items()}, POST)
    assert truncated.table.loc[("tau", "upper tail"), "failed"]
    above = many["beta"][:, 2] > POST.coef.ppf(0.03)[2]
    truncated = cr.check({name: values[above] for name, values in many.items()}, POST)
    assert truncated.table.loc[("beta[x1]", "lower tail"), "failed"]


def test_a_wrong_tau_is_blamed_before_what_depends_on_it():
    result = cr.check(DRAWS | {"tau": 20 * DRAWS["tau"]}, POST)
    assert re.match(r"tau: \S+ times too high", result.findings[0])
    assert "may follow from that" in text(result)


def test_tau_may_be_rounded_to_the_edge_of_its_prior_but_not_lie_beyond():
    post = cr.fit(*POSTERIORS["bounded tau"])
    draws = chains(post)
    for value, verdict in (0.1, "pass"), (0.3, "pass"), (0.099, "fail"), (0.301, "fail"):
        draws["tau"][0, 0] = value
        assert cr.check(draws, post, STRICT).verdict == verdict


def test_a_constant_columns_coefficient_must_be_zero():
    post = cr.fit(*POSTERIORS["constant column"])
    draws = chains(post)
    draws["beta"][0, 0, -1] = 0.1
    assert "fixes 'x6'" in text(cr.check(draws, post))


def test_the_checker_imports_no_sampler_and_no_plotting():
    program = """if True:
        import sys, conjreg as cr
        post = cr.fit([1, 2, 3, 4, 5], [1, 3, 2, 5, 4])
        repr(cr.check(post.sample(500, 0), post))
        print({"pymc", "pytensor", "arviz", "xarray", "matplotlib"} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_pass_says_how_small_an_error_it_rules_out():
    post = cr.fit(X, y, cr.Shrinkage(0.5))
    result = cr.check(chains(post), post)
    assert re.search(r"0\.\d+ sd in the mean or [\d.]+% in the sd of any one", text(result))
