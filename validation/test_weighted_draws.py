"""False alarms and power on weighted draws and short chains, and the errors of `distance`."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats
from tables import print_row
from weighted import Regression, multinomial, named, systematic

import conjreg as cr

pytestmark = pytest.mark.full

FAULTS = ("no Jacobian", "no prior on beta", "tempering stops at 0.8")


def importance(width, df):
    def run(model, rng):
        theta, log_weights = model.importance(rng, width, df)
        return theta, {"log_weights": log_weights}

    return run


def resampled(width, df, size):
    def run(model, rng):
        theta, log_weights = model.importance(rng, width, df)
        return theta[multinomial(rng, log_weights, size)], {"log_weights": 0}

    return run


def smc(resample, with_ancestors=False):
    def run(model, rng):
        theta, ancestors = model.smc(rng, resample, moves=3)
        return theta, {"log_weights": 0, "ancestors": ancestors if with_ancestors else None}

    return run


def short_chains(chains, length):
    return lambda model, rng: (model.short_chains(rng, chains, length), {})


GOOD_SAMPLERS = {
    "importance, T proposal": importance(1.2, 5),
    "importance, too wide": importance(2.2, 5),
    "resampled": resampled(1.2, 5, 4000),
    "SMC, systematic": smc(systematic),
    "SMC, multinomial, ancestors": smc(multinomial, with_ancestors=True),
    "SMC, multinomial": smc(multinomial),
    "1,000 chains of 4": short_chains(1000, 4),
    "1,000 chains of 1": short_chains(1000, 1),
}
# These are right too, but their proposals' tails are lighter than the posterior's.
DOUBTFUL_SAMPLERS = {
    "importance, Laplace": importance(1, np.inf),
    "importance, Laplace, 30% narrower": importance(0.7, np.inf),
    "importance, Laplace, 30% wider": importance(1.3, np.inf),
    "resampled, Laplace": resampled(1, np.inf, 1000),
}
SAMPLERS = GOOD_SAMPLERS | DOUBTFUL_SAMPLERS


def verdicts(sampler, fault, runs):
    model, found = Regression(fault=fault), Counter()
    for run in range(runs):
        rng = np.random.default_rng([run, *f"{sampler}{fault}".encode()])
        theta, arguments = SAMPLERS[sampler](model, rng)
        found[cr.check(named(theta), model.post, **arguments).verdict] += 1
    return found


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_false_alarms_and_power(sampler):
    runs, faulty_runs, is_good = 300, 25, sampler in GOOD_SAMPLERS
    right = verdicts(sampler, None, runs)
    found = {fault: verdicts(sampler, fault, faulty_runs)["fail"] for fault in FAULTS if is_good}
    alarms = {verdict: right[verdict] for verdict in ("fail", "inconclusive")}
    print_row({"sampler": sampler, **alarms, **{fault: found.get(fault, "") for fault in FAULTS}})
    assert right["fail"] <= stats.binom.ppf(0.999, runs, 0.01)
    if is_good:
        assert right["pass"] >= 0.8 * runs
        assert sum(found.values()) >= len(FAULTS) * faulty_runs / 2


@pytest.mark.parametrize("sampler", ["importance, T proposal", "resampled", "1,000 chains of 4"])
def test_right_draws_are_within_two_errors_of_no_distance(sampler):
    runs = 40
    model, covered = Regression(), []
    for run in range(runs):
        theta, arguments = SAMPLERS[sampler](model, np.random.default_rng(run))
        found = cr.check(named(theta), model.post, **arguments).distance
        covered.append(found["distance"] <= 2 * found["mc_error"] * (1 + 1e-9))
    print(f"\n{sampler}: covered {np.mean(covered):.1%}")
    assert np.mean(covered) >= 0.9


def test_the_distances_of_repeated_runs_vary_as_their_errors_say():
    runs = 60
    model = Regression()
    mode, root = model.laplace
    mean_field = stats.norm(mode, np.diag(np.linalg.inv(root @ root.T)) ** -0.5)
    samples = (mean_field.rvs((4000, len(mode)), seed) for seed in range(runs))
    found = np.array([cr.check(named(theta), model.post).distance for theta in samples])
    ratio = found[..., 0].std(axis=0, ddof=1) / found[..., 1].mean(axis=0)
    print(f"\nThe sd of each kind of distance, over its stated error: {ratio.round(2)}")
    assert ((ratio > 0.6) & (ratio < 1.4)).all()
