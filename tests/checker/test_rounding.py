"""Rounding excuses the failures that it causes, and no others."""

import numpy as np
import pytest
from checker.exact_draws import STRICT, chains
from oracle import simulate
from simulated import stored

import conjreg as cr
from conjreg._checker.rounding import format_of

X, y = simulate(40, 3)
POST = cr.fit(X, y)
DRAWS = chains(POST, seed=1)


def far_from_the_origin(origin):
    return cr.fit(X + np.array([origin, 0, 0]), y, cr.Reference())


@pytest.mark.parametrize(
    ("form", "origin", "words"),
    [
        ("%.6g", 1e6, "6 significant digits"),
        ("%.3f", 1e4, "3 decimal places"),
        (np.float32, 1e8, "float32"),
    ],
)
def test_rounding_excuses_its_own_failures_and_no_others(form, origin, words):
    post = far_from_the_origin(origin)
    draws = chains(post, seed=1)
    assert cr.check(draws, post, STRICT)
    result = cr.check(stored(draws, form), post)
    assert (result.verdict, len(result.findings)) == ("inconclusive", 1)
    assert words in result.findings[0]
    assert not result.table["failed"].any()

    shifted = draws["beta"] + np.eye(4)[2] * post.coef.std() / 2
    uncorrelated = np.dstack([draws["beta"][:, ::-1, :1], draws["beta"][..., 1:]])
    for culprit, wrong in [
        ("phi", {"phi": 1.1 * draws["phi"]}),
        ("beta[x1]", {"beta": shifted}),
        ("unshrunk direction 1:", {"beta": uncorrelated}),
    ]:
        result = cr.check(stored(draws | wrong, form), post)
        assert result.verdict == "fail"
        assert any(finding.startswith(culprit) for finding in result.findings)


@pytest.mark.parametrize("form", ["%.6g", "%.4f", np.float32])
def test_harmless_rounding_goes_unmentioned(form):
    assert cr.check(stored(DRAWS, form), POST, STRICT)
    result = cr.check(stored(DRAWS | {"phi": 1.05 * DRAWS["phi"]}, form), POST)
    assert result.verdict == "fail"
    assert "round" not in repr(result)


def test_a_chain_that_only_seems_stuck_is_put_down_to_rounding():
    post = cr.fit(X, y + 1e7)
    draws = chains(post, seed=1)
    result = cr.check(stored(draws, "%.6g"), post)
    assert (result.verdict, len(result.findings)) == ("inconclusive", 1)
    assert "rounded" in result.findings[0]
    assert cr.check(stored(draws | {"phi": 2 * draws["phi"]}, "%.6g"), post).verdict == "fail"


def test_a_tau_rounded_to_zero_is_not_impossible():
    post = cr.fit(X, np.random.default_rng(0).normal(size=40))
    draws = stored(chains(post, seed=1), "%.3f")
    assert not draws["tau"].all()
    assert cr.check(draws, post).verdict != "fail"


def test_formats_are_recognised():
    values = DRAWS["beta"]
    assert format_of(values) is None
    assert format_of(np.ones(100)) is None
    assert str(format_of(values.astype(np.float16).astype(float))) == "float16"
    assert str(format_of(values.astype(np.float32).astype(str).astype(float))) == "float32"


@pytest.mark.parametrize("scale", [1, 2, 5])
def test_exact_draws_with_one_decimal_place_are_inconclusive(scale):
    post = cr.fit(X, scale * y)
    result = cr.check(stored(chains(post, seed=1), "%.1f"), post)
    assert result.verdict == "inconclusive"
    assert "1 decimal place" in result.findings[0]
