"""The checker's behaviour. validation/ measures its false alarms and its power."""

import re
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import SHAPES, conjugate, design, shrinkage, simulate
from scipy import stats
from simulated import Sampler, ar1, expression_like

import conjreg as cr
from conjreg._checker.autocorrelation import estimate_means
from conjreg._checker.draws import as_draws
from conjreg._checker.pivots import Standardised

X, y = simulate(40, 6)
POST = cr.fit(X, y)
ROOT = np.random.default_rng(0).normal(size=(7, 7))
STRICT = 1e-4  # so that many checks of right draws can all be expected to pass


def chains(post, length=1000, seed=0):
    draws = post.sample(4 * length, seed)
    return {name: values.reshape(4, length, *values.shape[1:]) for name, values in draws.items()}


DRAWS = chains(POST)
RESULT = cr.check(DRAWS, POST, STRICT)


def text(result):
    return " ".join(result.findings)


def changed(name, index, value):
    values = DRAWS[name].copy()
    values[index] = value
    return DRAWS | {name: values}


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


@pytest.mark.parametrize("shape", SHAPES)
def test_pivots_equal_the_dense_formulas(shape, route):
    X, y = simulate(*SHAPES[shape])
    post = cr.fit(X, y, cr.Shrinkage(keep=1))
    draws = post.sample(3, 0)
    pivots = Standardised(as_draws(draws, post.names, True), post._conjugate, post.names)
    ranks = np.vstack([some.rank for some in pivots.coefficients()])
    white, unseen = pivots._white
    for i, (beta, phi, tau) in enumerate(zip(*draws.values(), strict=True)):
        exact = conjugate(design(X), y, shrinkage(X, keep=[1])[0] / tau)
        assert_allclose(ranks[:, i], stats.t.cdf(beta, exact.df, exact.location, exact.scale), 1e-7)
        assert_allclose(pivots.phi().rank[0, i], stats.chi2.cdf(phi * exact.q, exact.df), 1e-8)
        distance = phi * (beta - exact.location) @ exact.B @ (beta - exact.location)
        assert_allclose((white[:, i] ** 2).sum() + unseen[i], distance, 1e-8)


@pytest.mark.parametrize("correlation", [-0.5, 0, 0.5, 0.95])
def test_the_ess_equals_geyers_sum(correlation):
    series = ar1(np.random.default_rng(0), correlation, (3, 301))
    centred = series - series.mean()
    covariance = [(centred[:, k:] * centred[:, : 301 - k]).sum() / 903 for k in range(300)]
    total, last = 0, np.inf
    for pair in np.add(covariance[::2], covariance[1::2]):
        if pair <= 0:
            break
        last = min(last, pair)
        total += 2 * last
    expected = 903 / max(total / covariance[0] - 1, 1)
    assert_allclose(estimate_means(series.reshape(1, -1), 3).ess, expected, 1e-4)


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


def test_the_error_that_a_pass_rules_out_is_found_nine_times_in_ten():
    post = cr.fit(X, y, cr.Shrinkage(0.5))
    mean, sd, only = post.coef.mean(), post.coef.std(), np.eye(7)[3]
    result = cr.check(chains(post), post)
    shift, stretch = result.table["detectable"]["beta[x2]"][["mean", "sd"]]
    assert re.search(r"0\.\d+ sd in the mean or [\d.]+% in the sd of any one", text(result))
    found = np.zeros(2)
    for seed in range(1, 101):
        draws = chains(post, seed=seed)
        for i, change in enumerate([shift * sd, stretch * (draws["beta"] - mean)]):
            table = cr.check(draws | {"beta": draws["beta"] + only * change}, post).table
            found[i] += table.loc[("beta[x2]", ["mean", "sd"][i]), "failed"]
    low, high = stats.binom.interval(0.999, 100, 0.9)
    assert ((low <= found) & (found <= high)).all()


def each(function):
    return {name: function(values) for name, values in DRAWS.items()}


def with_a_stuck_chain(values):
    return np.concatenate([values[:3], values[3:, :1].repeat(1000, axis=1)])


UNUSABLE = {
    "one NaN": (changed("beta", (1, 5, 2), np.nan), "fail", "1 of 4,000 draws, for 'x1'"),
    "infinite tau": (changed("tau", (1, 5), np.inf), "fail", "tau is NaN, infinite"),
    "negative phi": (changed("phi", (1, 5), -1), "fail", "sigma. is NaN, infinite, zero or neg"),
    "saturated": (DRAWS | {"beta": DRAWS["beta"] + 1e6}, "fail", "sd too high"),
    "one wild draw": (changed("beta", (1, 5, 2), -1e4), "fail", r"x1\]: a draw is \S+ sd too low"),
    "one wild tau": (changed("tau", (1, 5), 1e30), "fail", r"tau: a draw is \S+ sd too high"),
    "stuck far away": (each(lambda v: 0 * v + 1e3), "fail", "too high.*stuck"),
    "absurd": (each(lambda values: 1e300 * values / abs(values).max()), "fail", "too high"),
    "no draws": (each(lambda values: values[:, :0]), "inconclusive", "Too few draws"),
    "one draw": (each(lambda values: values[:, :1]), "inconclusive", "Too few draws"),
    "few draws": (each(lambda values: values[:, :50]), "inconclusive", "4 chains of 50"),
    "all stuck": (each(lambda v: v[:, :1].repeat(1000, axis=1)), "inconclusive", "stuck"),
    "one chain stuck": (each(with_a_stuck_chain), "inconclusive", "stuck"),
    "one value stuck": (changed("beta", (2, ..., 4), POST.coef.mean()[4]), "", r"beta\[x3\]"),
    "sticky": (each(lambda v: v[:, :10].repeat(100, axis=1)), "inconclusive", "mix too slowly"),
    "copied chains": (each(lambda v: v[[0, 1, 0, 1]]), "inconclusive", "50% of the draws return"),
    "resampled": (each(lambda v: v[:, np.arange(1000) ** 2 % 499]), "inconclusive", "return to"),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_unusable_draws_never_pass(case):
    draws, verdict, message = UNUSABLE[case]
    result = cr.check(draws, POST)
    assert not result
    assert result.verdict.startswith(verdict)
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
        assert f"returns after {lag} draws" in text(result)


def test_one_still_chain_among_many_short_ones_is_chance():
    draws = each(lambda values: values.reshape(200, 20, *values.shape[2:]).copy())
    for values in draws.values():
        values[7] = values[7, 0]
    assert cr.check(draws, POST, STRICT)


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


def assert_same_result(draws):
    pd.testing.assert_frame_equal(cr.check(draws, POST, STRICT).table, RESULT.table, rtol=1e-3)


def test_other_layouts_of_the_same_draws():
    before = each(np.copy)
    assert_same_result({"beta": DRAWS["beta"], "sigma": DRAWS["phi"] ** -0.5, "tau": DRAWS["tau"]})
    assert_same_result(DRAWS | {"intercept": DRAWS["beta"][..., 0], "beta": DRAWS["beta"][..., 1:]})
    assert_same_result(each(np.ndarray.tolist))
    assert_same_result({"posterior": each(np.asfortranarray)})
    assert cr.check(each(np.float32), POST, STRICT)
    assert all(np.array_equal(DRAWS[name], before[name]) for name in DRAWS)

    single = POST.sample(1000, 0)
    frame = pd.DataFrame(single["beta"], columns=POST.names).iloc[:, ::-1]
    assert cr.check(single | {"beta": frame}, POST).table.equals(cr.check(single, POST).table)


def test_labelled_draws_are_matched_by_name():
    xr = pytest.importorskip("xarray", reason="needs the mcmc extra, and Python 3.12")
    axes = ("chain", "draw", "gene")
    data = xr.Dataset({k: (axes[: v.ndim], v) for k, v in DRAWS.items()}, {"gene": POST.names})
    assert_same_result(data.isel(gene=[3, 0, 6, 2, 1, 5, 4]).transpose("gene", "draw", "chain"))
    assert_same_result(xr.DataTree.from_dict({"posterior": data.assign_coords(gene=range(7))}))
    with pytest.raises(ValueError, match="lacks 'x5', and has the unknown 'other'"):
        cr.check(data.assign_coords(gene=[*POST.names[:-1], "other"]), POST)


REFUSALS = {
    "no 'tau', only 'beta', 'phi'": ({"beta": DRAWS["beta"], "phi": DRAWS["phi"]}, POST),
    "no 'phi'": ({"beta": DRAWS["beta"]}, POST),
    "beta has 6 coefficients, but the posterior has 7": (
        DRAWS | {"beta": DRAWS["beta"][..., 1:]},
        POST,
    ),
    "The axes must be": (DRAWS | {"beta": DRAWS["beta"].T}, POST),
    "a dict of arrays": (DRAWS["beta"], POST),
    "result of conjreg.fit": (POST, DRAWS),
    "alpha must be": (DRAWS, POST, 5),
    "fitted exactly": (DRAWS, cr.fit(X, X[:, 0])),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(ValueError, match=message):
        cr.check(*REFUSALS[message])


def test_the_plot_shows_the_worst_coefficient_and_keeps_names_as_text():
    post = cr.fit(pd.DataFrame(X, columns=["a", "b", r"$\oops$", "d", "e", "f"]), y)
    shifted = DRAWS | {"beta": DRAWS["beta"] + np.eye(7)[3] * post.coef.std()}
    axes = cr.check(shifted, post).plot()
    axes[0, 0].figure.canvas.draw()
    titles = [one.get_title() for one in axes[0]]
    assert (titles[0], titles[2:4]) == (r"beta[$\oops$]", ["phi", "tau"])
    # A shift of one sd puts the CDFs apart by 2Φ(1/2) − 1 at most.
    assert axes[1, 0].lines[0].get_ydata().min() == pytest.approx(-0.383, abs=0.03)
    assert RESULT.plot(["x0", 0, "x4"]).shape == (2, 6)
    plt.close("all")


def test_the_checker_imports_no_sampler_and_no_plotting():
    program = """if True:
        import sys, conjreg as cr
        post = cr.fit([1, 2, 3, 4, 5], [1, 3, 2, 5, 4])
        repr(cr.check(post.sample(500, 0), post))
        print({"pymc", "pytensor", "arviz", "xarray", "matplotlib"} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
