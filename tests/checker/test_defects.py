"""Draws that are impossible, too few, stuck or out of order."""

import re

import numpy as np
import pytest
from checker.exact_draws import DRAWS, POST, STRICT, each, text
from simulated import Sampler, expression_like

import conjreg as cr


def changed(name, index, value):
    values = DRAWS[name].copy()
    values[index] = value
    return DRAWS | {name: values}


def with_a_stuck_chain(values):
    return np.concatenate([values[:3], values[3:, :1].repeat(1000, axis=1)])


UNUSABLE = {
    "one NaN": (changed("beta", (1, 5, 2), np.nan), "fail", "1 of 4,000 draws, for 'x1'"),
    "infinite tau": (changed("tau", (1, 5), np.inf), "fail", "tau is NaN, infinite"),
    "negative phi": (changed("phi", (1, 5), -1), "fail", "sigma. is NaN, infinite, zero or neg"),
    "saturated": (DRAWS | {"beta": DRAWS["beta"] + 1e6}, "fail", "sd too high"),
    "one wild draw": (changed("beta", (1, 5, 2), -1e4), "fail", r"x1\]: a draw is \S+ sd too low"),
    "one wild tau": (changed("tau", (1, 5), 1e30), "fail", r"tau: a draw is \S+ sd too high"),
    "stuck far away": (each(lambda v: 0 * v + 1e3), "fail", "stuck.*too high"),
    "absurd": (each(lambda values: 1e300 * values / abs(values).max()), "fail", "too high"),
    "no draws": (each(lambda values: values[:, :0]), "inconclusive", "Too few draws"),
    "one draw": (each(lambda values: values[:, :1]), "inconclusive", "Too few draws"),
    "few draws": (each(lambda values: values[:, :50]), "inconclusive", "4 chains of 50"),
    "all stuck": (each(lambda v: v[:, :1].repeat(1000, axis=1)), "inconclusive", "stuck"),
    "one chain stuck": (each(with_a_stuck_chain), "inconclusive", "stuck"),
    "one value stuck": (changed("beta", (2, ..., 4), POST.coef.mean()[4]), "", r"beta\[x3\]"),
    "sticky": (each(lambda v: v[:, :10].repeat(100, axis=1)), "inconclusive", "mix too slowly"),
    "copied chains": (each(lambda v: v[[0, 1, 0, 1]]), "inconclusive", "50% of the moves land"),
    "resampled": (each(lambda v: v[:, np.arange(1000) ** 2 % 499]), "inconclusive", "land on"),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_unusable_draws_never_pass(case):
    draws, verdict, message = UNUSABLE[case]
    result = cr.check(draws, POST)
    assert not result
    assert result.verdict.startswith(verdict)
    assert np.isnan(result.ess) == result.table.empty
    assert re.search(message, text(result))
    assert not result.table.isna().any(axis=None)


def test_chains_that_are_interleaved_or_share_their_noise_are_inconclusive():
    sampler = Sampler(*expression_like(30, 3), None)
    draws = sampler.draw(0, 0.7, chains=32, length=200)
    swapped = {name: values.swapaxes(0, 1) for name, values in draws.items()}
    flattened = {name: v.reshape(-1, *v.shape[2:]) for name, v in swapped.items()}
    shared = {name: np.stack([v[0], v[0] * 1.001]) for name, v in sampler.draw(0, 0.5).items()}
    assert cr.check(draws, sampler.post, STRICT)
    for wrong, lag in (swapped, "32"), (flattened, "32"), (shared, "1,000"):
        result = cr.check(wrong, sampler.post)
        assert result.verdict == "inconclusive"
        assert f"its value {lag} draws earlier" in text(result)


def test_one_still_chain_among_many_short_ones_is_chance():
    draws = each(lambda values: values.reshape(200, 20, *values.shape[2:]).copy())
    for values in draws.values():
        values[7] = values[7, 0]
    assert cr.check(draws, POST, STRICT)
