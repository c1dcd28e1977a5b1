"""The checker's false alarms and power, on 4 × 1,000 simulated draws, beside two usual checks."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import product

import numpy as np
import pandas as pd
import pytest
from checker.exact_draws import chains
from oracle import simulate
from scipy import stats
from simulated import (
    GROSS_BUGS,
    SUBTLE_BUGS,
    TAU_BUGS,
    Sampler,
    diabetes,
    expression_like,
    stored,
    without,
)
from tables import print_row
from threadpoolctl import threadpool_limits

import conjreg as cr
from conjreg._checker.draws import as_draws
from conjreg._checker.pivots import Standardised

# The data, and the τ that is used where it is fixed.
PROBLEMS = {
    "30 × 1": (*expression_like(30, 1), 0.5),
    "diabetes": (*diabetes(), 0.1),
    "60 × 100": (*expression_like(60, 100), 0.05),
    "70 × 1,000": (*expression_like(70, 1000), 0.01),
}
CORRELATIONS = (-0.5, 0, 0.5, 0.9)


def r_hat_or_ess_alarm(draws, post):
    """Whether any R-hat is above 1.01, or any bulk ESS is below 400."""
    if find_spec("arviz") is None:
        return np.nan
    import arviz as az

    names = ["beta", "phi", "tau"] if post.tau.var() > 0 else ["beta", "phi"]
    values = np.dstack([draws[name] for name in names])
    return az.rhat(values).max() > 1.01 or az.ess(values).min() < 400


def ks_alarm(draws, post):
    """A Kolmogorov-Smirnov test of each marginal, with Bonferroni, as if draws were independent."""
    arrays = as_draws(draws, post.names, with_tau=post.tau.var() > 0)
    pivots = Standardised(arrays, post._conjugate, post.names)
    ranks = np.vstack([some.rank for some in (*pivots.coefficients(), pivots.phi(), *pivots.tau())])
    count = ranks.shape[1]
    distance = np.abs(np.sort(ranks) - (np.arange(count) + 0.5) / count).max() + 0.5 / count
    return stats.kstwo.sf(distance, count) < 0.01 / len(ranks)


def rates(problem, integrated, bug, correlation, runs, rival_runs):
    """The share of runs with each outcome. The other checks see only the first `rival_runs`.

    A plan gives (runs, rival_runs) for each problem. The seeds depend on all the settings, so no
    two cells of a table share them, and the quick tier's runs are among the full tier's.
    """
    X, y, tau = PROBLEMS[problem]
    sampler = Sampler(X, y, None if integrated else tau, bug)
    post = sampler.post

    def run(number):
        draws = sampler.draw(
            [number, *f"{problem}{integrated}{bug}{correlation}".encode()], correlation
        )
        verdict = cr.check(draws, post).verdict
        outcome = {"fail": verdict == "fail", "inconclusive": verdict == "inconclusive"}
        if number < rival_runs:
            outcome |= {"R-hat/ESS": r_hat_or_ess_alarm(draws, post), "KS": ks_alarm(draws, post)}
        return outcome

    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        outcomes = pd.DataFrame(list(pool.map(run, range(runs))), dtype=float)
    shares = outcomes.reindex(columns=["fail", "inconclusive", "R-hat/ESS", "KS"]).mean()
    return {"runs": runs, **shares}


def is_worth_printing(plan):
    """The quick tier, which leaves out the other checks, has too few runs."""
    return any(rival_runs for _, rival_runs in plan.values())


def percent(share):
    return f"{100 * share:.1f}".removesuffix(".0")


def print_false_alarms(table, plan):
    for problem, cells in table.groupby(level="data", sort=False):
        row = {"data": problem, "runs a cell": f"{2 * plan[problem][0]:,}"}
        for rho, shares in cells.groupby(level="autocorrelation").mean().iterrows():
            ours, *others = map(percent, shares[["fail", "R-hat/ESS", "KS"]])
            row[f"{rho:g}".replace("-", "−")] = ", ".join([f"**{ours}**", *others])
        print_row(row)


def print_power(table, plan):
    for bug, cells in table.groupby(level="bug", sort=False):
        found, row = cells.droplevel("bug"), {"bug": bug}
        for problem, integrated in product(plan, (False, True)):
            share = found["fail"].get((problem, integrated))
            column = f"{problem}, τ {'integrated' if integrated else 'fixed'}"
            row[column] = "" if share is None else percent(share)
        for other in "R-hat/ESS", "KS":
            row[f"{other}, diabetes"] = percent(found.loc["diabetes", other].mean())
        print_row(row)


@pytest.mark.parametrize(
    "plan",
    [
        pytest.param({"30 × 1": (40, 0)}, id="quick"),
        pytest.param(
            {
                "30 × 1": (1000, 100),
                "diabetes": (1000, 100),
                "60 × 100": (500, 40),
                "70 × 1,000": (200, 10),
            },
            id="full",
            marks=pytest.mark.full,
        ),
    ],
)
def test_false_alarms(plan):
    cells = list(product(plan, (False, True), CORRELATIONS))
    table = pd.DataFrame(
        [
            rates(problem, integrated, None, rho, *plan[problem])
            for problem, integrated, rho in cells
        ],
        pd.MultiIndex.from_tuples(cells, names=["data", "integrated", "autocorrelation"]),
    )
    runs = table.pop("runs")
    alarms = (runs * (table["fail"] + table["inconclusive"])).round()
    if is_worth_printing(plan):
        print_false_alarms(table, plan)
        totals = table[["fail", "inconclusive"]].mul(runs, axis=0).sum().round().to_dict()
        print(f"\n\nOf {runs.sum():,} runs: {totals}. Worst cell: {table['fail'].max():.1%}")
    assert (alarms <= stats.binom.ppf(1 - 0.001 / len(cells), runs, 0.01)).all()
    assert alarms.sum() <= stats.binom.ppf(0.999, runs.sum(), 0.01)


@pytest.mark.parametrize(
    ("bugs", "plan"),
    [
        pytest.param(GROSS_BUGS, {"diabetes": (5, 0)}, id="quick"),
        pytest.param(
            GROSS_BUGS + SUBTLE_BUGS,
            {"diabetes": (200, 50), "70 × 1,000": (60, 5)},
            id="full",
            marks=pytest.mark.full,
        ),
    ],
)
def test_power_at_autocorrelation_one_half(bugs, plan):
    cells = [
        (bug, problem, integrated)
        for bug, problem, integrated in product(bugs, plan, (False, True))
        if integrated or bug not in TAU_BUGS
    ]
    table = pd.DataFrame(
        [
            rates(problem, integrated, bug, 0.5, *plan[problem])
            for bug, problem, integrated in cells
        ],
        pd.MultiIndex.from_tuples(cells, names=["bug", "data", "integrated"]),
    )
    if is_worth_printing(plan):
        print_power(table, plan)
    assert (table.loc[list(GROSS_BUGS), "fail"] >= 0.95).all()


def tiers(quick, full):
    return [pytest.param(quick, id="quick"), pytest.param(full, id="full", marks=pytest.mark.full)]


@pytest.mark.parametrize("runs", tiers(3, 100))
def test_a_missing_far_tail_is_found(runs):
    sampler = Sampler(*diabetes(), None)
    post, found = sampler.post, {}
    for correlation, name, level in product((0, 0.5), ("tau", "phi"), (0.01, 0.99)):
        edge, verdicts = getattr(post, name).ppf(level), []
        for run in range(runs):
            draws = sampler.draw([run, *f"{name}{level}".encode()], correlation, length=1100)
            beyond = draws[name] < edge if level < 0.5 else draws[name] > edge
            verdicts.append(cr.check(without(draws, beyond, 1000), post).verdict)
        found[correlation, name, level] = verdicts.count("fail") / runs
    print(f"\nMissing tails found, by autocorrelation, variable and quantile: {found}")
    assert all(share >= 0.95 for (correlation, *_), share in found.items() if correlation == 0)


@pytest.mark.parametrize("runs", tiers(5, 300))
def test_false_alarms_when_tau_moves_by_metropolis_steps(runs):
    sampler = Sampler(*expression_like(30, 3), None)
    failures = {}
    for step in 1, 2.4, 6:
        samples = (sampler.draw(run, 0, metropolis_step=step) for run in range(runs))
        failures[step] = sum(cr.check(each, sampler.post).verdict == "fail" for each in samples)
    print(f"\nFalse alarms in {runs} runs, by the size of the step: {failures}")
    assert sum(failures.values()) <= stats.binom.ppf(0.999, 3 * runs, 0.01)


@pytest.mark.parametrize("runs", tiers(1, 25))
def test_rounded_draws_are_blamed_only_for_their_bugs(runs):
    """From harmless rounding to ruinous, by moving a column away from 0."""
    X, y = expression_like(200, 2)
    right, wrong = [], []
    for origin, form in product((0, 1e3, 1e4, 1e5, 1e7), ("%.6g", "%.3f", np.float32)):
        post = cr.fit(X + np.array([origin, 0]), y)
        for run in range(runs):
            draws = post.sample(2000, [run, *f"{origin}{form}".encode()])
            right.append(cr.check(stored(draws, form), post).verdict)
            draws["phi"] *= 1.05
            wrong.append(cr.check(stored(draws, form), post).verdict)
    print(f"\nRounded draws. Right: {Counter(right)}. With phi 5% high: {Counter(wrong)}")
    assert right.count("fail") <= stats.binom.ppf(0.999, len(right), 0.01)
    assert set(wrong) == {"fail"}


@pytest.mark.full
@pytest.mark.parametrize("statistic", ["mean", "sd"])
def test_the_error_that_a_pass_rules_out_is_found_nine_times_in_ten(statistic):
    post = cr.fit(*simulate(40, 6), cr.Shrinkage(0.5))
    mean, sd = post.coef.mean(), post.coef.std()
    only_x2 = np.eye(7)[3]
    test = ("beta[x2]", statistic)
    detectable = cr.check(chains(post), post).table.loc[test, "detectable"]
    found = 0
    for seed in range(1, 101):
        draws = chains(post, seed=seed)
        unit = sd if statistic == "mean" else draws["beta"] - mean
        wrong = draws | {"beta": draws["beta"] + only_x2 * detectable * unit}
        found += int(cr.check(wrong, post).table.loc[test, "failed"])
    low, high = stats.binom.interval(0.999, 100, 0.9)
    assert low <= found <= high
