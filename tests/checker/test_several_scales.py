"""`check` against a posterior that integrates its ratios, or a cap, out."""

import numpy as np
import pytest
from capped_oracle import spectra

import conjreg as cr


@pytest.fixture(scope="module")
def post():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 12))
    return cr.fit(X, X[:, 0] + rng.normal(size=20), cr.Shrinkage(groups={"few": [0, 1]}))


def test_right_draws_pass_and_wrong_ones_fail(post):
    draws = post.sample(1000, rng=0)
    assert cr.check(draws, post).verdict == "pass"
    for name in draws:
        result = cr.check(draws | {name: 1.5 * draws[name]}, post)
        assert result.verdict == "fail"
        assert result.findings[0].startswith(name)
        assert "given tau" not in " ".join(result.findings).lower()


def test_draws_at_the_mode_pass_only_given_the_ratios(post):
    draws = post._conjugate.leading.draw(4000, np.random.default_rng(0))
    assert cr.check(draws, post, given_ratios=True).verdict == "pass"
    assert cr.check(draws, post).verdict == "fail"


@pytest.mark.parametrize("tau", [None, 30.0])
def test_the_capped_prior_is_told_from_ridge(tau):
    X, y = spectra(24, 6)
    post = cr.fit(X, y, cr.Shrinkage(tau, capped=True))
    draws = post.sample(1000, rng=0)
    assert cr.check(draws, post).verdict == "pass"
    assert cr.check(draws | {"phi": 1.2 * draws["phi"]}, post).findings[0].startswith("phi")
    assert cr.check(cr.fit(X, y, cr.Shrinkage(tau)).sample(1000, rng=0), post).verdict == "fail"
