"""The checker names the true cause, and does not blame a right sampler."""

import numpy as np
import pytest
from checker.exact_draws import STRICT, chains
from oracle import simulate
from scipy import stats
from simulated import without

import conjreg as cr

X, y = simulate(40, 3)
POST = cr.fit(X, y)
DRAWS = chains(POST, seed=1)
FIXED = cr.fit(X, y, cr.Shrinkage(0.5))


@pytest.mark.parametrize("name", ["tau", "phi"])
@pytest.mark.parametrize(("side", "level"), [("lowest 1%", 0.01), ("highest 1%", 0.99)])
def test_a_missing_far_tail_fails(name, side, level):
    draws, edge = chains(POST, 1100, seed=1), getattr(POST, name).ppf(level)
    beyond = draws[name] < edge if level < 0.5 else draws[name] > edge
    result = cr.check(without(draws, beyond, 1000), POST)
    assert f"0.00% of the draws lie in the exact {side}" in " ".join(result.findings)
    ess, z = result.table.loc[(name, side), ["ess", "z"]]
    assert stats.norm.cdf(z) == pytest.approx(0.99**ess, rel=1e-6, abs=0)


OTHER_TAU = {
    "tau is 0.001 in the draws, but the fit fixes it at 0.5": (
        chains(cr.fit(X, y, cr.Shrinkage(1e-3)), seed=1),
        FIXED,
    ),
    "let the fit integrate tau out": (DRAWS, cr.fit(X, y, cr.Shrinkage(1e-3))),
    "but the fit has none": (
        chains(cr.fit(X, y, cr.Shrinkage(1e-3)), seed=1),
        cr.fit(X, y, cr.Reference()),
    ),
    "the fit fixes it at 0.": (DRAWS, cr.fit(X, y, cr.Shrinkage(0))),
    "fit with Shrinkage(tau=0.5)": (chains(FIXED, seed=1), POST),
    "times too low": (DRAWS | {"tau": DRAWS["tau"] / 1000}, POST),
}


@pytest.mark.parametrize("words", OTHER_TAU)
def test_another_tau_gets_one_finding(words):
    result = cr.check(*OTHER_TAU[words])
    assert not result
    [finding] = result.findings
    assert finding.startswith("tau")
    assert words in finding


def test_a_variable_that_is_only_named_tau_does_not_spoil_a_pass():
    draws = chains(FIXED, seed=1)
    assert cr.check(draws | {"tau": draws["phi"]}, FIXED, STRICT)


def test_a_warm_up_left_in_is_named_unless_the_rest_is_wrong_too():
    beta = DRAWS["beta"] + 50 * 0.9 ** np.arange(1000)[:, None]
    result = cr.check(DRAWS | {"beta": beta}, POST)
    assert result.verdict == "inconclusive"
    assert "Leave out the warm-up" in result.findings[0]
    assert cr.check(DRAWS | {"beta": beta, "phi": 2 * DRAWS["phi"]}, POST).verdict == "fail"
