"""How often the guards on missing codes and rows of totals refuse simulated honest data."""

from itertools import product

import numpy as np
import pytest

import conjreg as cr
from conjreg._inputs import training_data

SETS_OF_EACH_SIZE = 250


def rounded(rng, n):
    return rng.normal(size=(n, 1)).round(2), rng.normal(size=n).round(1)


def skewed(rng, n):
    return rng.lognormal(size=(n, 3)).round(1), rng.lognormal(0.5, size=n).round(1)


def counts(rng, n):
    return rng.negative_binomial(0.3, 0.4, (n, 3)), rng.negative_binomial(0.5, 0.3, n)


def whole_numbers(rng, n):
    return rng.normal(1, 0.7, (n, 4)).round(), rng.normal(50, 25, n).round()


def scored_genotypes(rng, n):
    scores = rng.choice([1, 3, 5, 7, 9], n, p=[0.35, 0.3, 0.2, 0.1, 0.05])
    return rng.binomial(2, rng.uniform(0, 0.2, 100), (n, 100)), scores


def centred(rng, n):
    table = rng.normal(size=(n, 4))
    table = (table - table.mean(axis=0)).round(2)
    return table[:, 1:], table[:, 0]


def factorial_with_centre_points(rng, n):
    runs = np.array([*product([-1, 1], repeat=3)] * (n // 16 + 1) + [(0, 0, 0)] * 3)
    y = 50 + runs @ rng.normal(0, 3, 3) + rng.normal(0, 0.5, len(runs))
    return runs * [5, 25, 50] + [35, 100, 150], y.round(1)


@pytest.mark.parametrize(
    "simulate",
    [
        rounded,
        skewed,
        counts,
        whole_numbers,
        scored_genotypes,
        centred,
        factorial_with_centre_points,
    ],
)
def test_under_one_in_a_hundred_is_refused(simulate):
    rng = np.random.default_rng(0)
    sizes = [8, 20, 50, 200]
    refused = 0
    for n, i in product(sizes, range(SETS_OF_EACH_SIZE)):
        prior = cr.Shrinkage(keep=[0] if i % 2 else [])
        try:
            training_data(*simulate(rng, n), None, prior, intercept=True)
        except ValueError:
            refused += 1
    print(f"{simulate.__name__}: {refused} of {len(sizes) * SETS_OF_EACH_SIZE} refused")
    assert refused < 0.01 * len(sizes) * SETS_OF_EACH_SIZE
