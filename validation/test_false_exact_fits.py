"""How often the guards on replicates and exact fits refuse honest data, and catch the rest."""

from functools import partial

import numpy as np
import pytest

import conjreg as cr

# Ways to record a continuous trait z coarsely, so that values tie by chance.
CODINGS = {
    "binary": lambda z, rng: (z > 0).astype(float),
    "rare class": lambda z, rng: (z > 1).astype(float),
    "score": lambda z, rng: np.clip((1.5 * z + 5).round(), 1, 9),
    "count": lambda z, rng: rng.poisson(np.exp(z)),
    "log count": lambda z, rng: np.log1p(rng.poisson(np.exp(z + 1))),
    "mostly zero": lambda z, rng: np.maximum(z - 0.3, 0),
    "1 decimal": lambda z, rng: z.round(1),
    "2 decimals": lambda z, rng: z.round(2),
}


def trait(X, heritability, rng):
    """Return a standardised y of which X explains this share."""
    genetic = X @ rng.normal(size=X.shape[1])
    genetic = (genetic - genetic.mean()) / genetic.std()
    return heritability**0.5 * genetic + (1 - heritability) ** 0.5 * rng.normal(size=len(X))


def clones(coding, errors, rng):
    """Return markers whose last rows repeat the first, up to genotyping errors, with their own
    noise.
    """
    rows, pairs = rng.choice([24, 40, 100]), rng.choice([1, 2, 3, 6, 10])
    X = rng.binomial(2, 0.3, (rows, 300)).astype(float)
    X[-pairs:] = X[:pairs]
    y = CODINGS[coding](trait(X, rng.uniform(0.2, 0.8), rng), rng)
    return np.where(rng.random(X.shape) < errors, 1.0, X), y, None


def spectra(rng):
    """Return smooth spectra of a few components, the first of which determines y closely."""
    rows, parts = rng.choice([25, 40, 80]), rng.choice([1, 2, 3, 5, 8])
    peaks = np.exp(-((np.linspace(0, 1, 200) - rng.random((parts, 1))) ** 2) / 0.01)
    amounts = rng.random((rows, parts))
    y = 10 * amounts[:, 0] + rng.choice([0.02, 0.05, 0.3]) * rng.normal(size=rows)
    return (amounts @ peaks).round(rng.integers(3, 6)), y.round(rng.integers(1, 3)), None


def doses(rng):
    """Return tight groups of rows that share a y by design."""
    dose = np.repeat(np.arange(rng.choice([2, 4, 8, 12])), rng.choice([3, 5, 10])) * 2.5
    effects = rng.normal(size=300) * rng.choice([0.1, 0.3, 1])
    return np.outer(dose / dose.std(), effects) + rng.normal(size=(len(dose), 300)), dose, None


def small_weights(rng):
    """Return rounded data in which a few rows have almost no weight."""
    X = rng.normal(size=(40, rng.choice([39, 60, 300])))
    weights = np.where(np.arange(40) < rng.choice([1, 3, 10]), 10 ** rng.uniform(-10, -1), 1.0)
    decimals = rng.integers(1, 5)
    return X.round(decimals), trait(X, 0.5, rng).round(decimals), weights


def rare_markers(rng):
    """Return markers so rare that different rows often agree."""
    X = rng.binomial(1, 10 ** rng.uniform(-2.5, -1), (60, 400))
    return X, CODINGS["score"](trait(X, 0.5, rng), rng), None


# Each takes a random generator, and returns X, y and the weights.
HONEST = {
    **{f"clones, {coding}": partial(clones, coding, 0) for coding in CODINGS},
    **{f"near clones, {coding}": partial(clones, coding, 0.02) for coding in CODINGS},
    "smooth spectra": spectra,
    "doses": doses,
    "small weights": small_weights,
    "rare markers": rare_markers,
}


def is_refused(job):
    try:
        job()
    except ValueError as error:
        # A large count can also be taken for a missing code. That counts as a refusal too.
        causes = "collapse", "optimistic", "code for a missing value"
        assert any(cause in str(error) for cause in causes)  # noqa: PT017
        return True
    return False


@pytest.mark.full
@pytest.mark.parametrize("kind", HONEST)
def test_honest_data_are_fitted(kind):
    refused = in_two_steps = 0
    for seed in range(500):
        X, y, w = HONEST[kind](np.random.default_rng(seed))
        refused += is_refused(partial(cr.fit, X, y, weights=w))
        if w is None and len(y) > 20 and not is_refused(partial(cr.fit, X[:20], y[:20])):
            in_two_steps += is_refused(partial(cr.fit(X[:20], y[:20]).update, X[20:], y[20:]))
    print(f"\n{kind}: {refused} of 500 refused, and {in_two_steps} when fitted in two steps")
    assert max(refused, in_two_steps) < 5


@pytest.mark.full
@pytest.mark.parametrize("coding", ["binary", "score", "1 decimal", "2 decimals"])
@pytest.mark.parametrize("scatter", [0, 0.01, 0.1, 0.4])
def test_replicates_are_refused_or_merged(coding, scatter):
    caught = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        samples, scans = rng.choice([12, 25, 50]), rng.choice([2, 3, 6])
        order = rng.permutation(np.repeat(np.arange(samples), scans))
        X = rng.normal(size=(samples, rng.choice([60, 500])))[order]
        X += scatter * rng.normal(size=X.shape)
        y = CODINGS[coding](rng.normal(size=samples), rng)[order]
        caught += is_refused(partial(cr.fit, X, y)) or cr.fit(X, y).df == samples - 1
    print(f"\n{coding}, scans that differ by {scatter} sd: {caught} of 100 caught")
    assert caught >= (95 if scatter < 0.4 else 50)
