"""Predictive coverage with groups and with factors, which are conditional on what they estimate."""

import math

import numpy as np
import pandas as pd
import pytest
from tables import print_row

import conjreg as cr
from conjreg._inference import scale_priors as _priors
from conjreg._inference.components import on_components

NEW_ROWS = 100
SHAPES = {"wide": (60, 300), "tall": (60, 40)}
TRUTHS = ("equal", "varied", "sparse")
full = pytest.mark.full


def data_sets(shape, count, coefficients):
    """Columns that share three factors. The signal share is uniform from 0.1 to 0.9."""
    rng, (rows, columns) = np.random.default_rng(0), shape
    for _ in range(count):
        loadings = rng.normal(scale=0.4, size=(3, columns))
        X = rng.normal(size=(rows + NEW_ROWS, columns))
        X += rng.normal(size=(len(X), 3)) @ loadings
        beta, share = coefficients(rng, loadings), rng.uniform(0.1, 0.9)
        signal = X @ beta
        y = signal / signal.std() * math.sqrt(share) + math.sqrt(1 - share) * rng.normal(
            size=len(X)
        )
        yield X[:rows], y[:rows], X[rows:], y[rows:]


def score(data, prior):
    """Coverage of the 95% intervals in percent, its standard error, and the mean log density."""
    results = []
    for X, y, new, observed in data:
        predictive = cr.fit(X, y, prior).predict(new)
        inside = np.abs(predictive.cdf(observed) - 0.5) < 0.475
        results.append([100 * inside.mean(), predictive.logpdf(observed).mean()])
    coverage, density = np.transpose(results)
    return coverage.mean(), coverage.std() / math.sqrt(len(results)), density.mean()


def with_groups(shape, count, truth, replicates):
    """The groups' scales are equal, or log-normal with sd 2, or zero in nine groups of ten."""
    groups = np.array_split(np.arange(shape[1]), count)

    def coefficients(rng, _):
        sds = {
            "equal": np.ones(count),
            "varied": np.exp(rng.normal(size=count)),
            "sparse": np.arange(count) % 10 == 0,
        }
        return np.repeat(sds[truth], list(map(len, groups))) * rng.normal(size=shape[1])

    return score(
        data_sets(shape, replicates, coefficients), cr.Shrinkage(groups=dict(enumerate(groups)))
    )


@full
@pytest.mark.parametrize("shape", SHAPES)
def test_coverage_with_groups(shape):
    counts, replicates = (2, 20, SHAPES[shape][1]), 300
    found = {
        (count, truth): with_groups(SHAPES[shape], count, truth, replicates)
        for count in counts
        for truth in TRUTHS
    }
    table = pd.DataFrame(found, ["coverage", "se", "log density"]).T
    row = {"columns": SHAPES[shape][1]}
    for count, name in zip(
        counts, ("2 groups", "20 groups", "a group for each column"), strict=True
    ):
        ends = (f"{end:.1f}" for end in table.loc[count, "coverage"].agg(["min", "max"]))
        row[name] = " to ".join(dict.fromkeys(ends))
    print_row(row)
    assert (abs(table["coverage"] - 95) < 3).all()


@pytest.mark.parametrize("count", [2, 20, 300])
def test_coverage_with_groups_in_brief(count):
    assert abs(with_groups(SHAPES["wide"], count, "varied", 40)[0] - 95) < 3


@full
def test_a_much_wider_prior_on_the_ratios_would_undercover(monkeypatch):
    cases = [
        (shape, count, truth)
        for shape in SHAPES.values()
        for count in (2, 20, shape[1])
        for truth in TRUTHS
    ]
    lowest = {}
    for scale in 0.25, 0.5, 0.6, 0.75, 1, 1.5:
        monkeypatch.setattr(_priors, "RATIO_SCALE", scale)
        coverage, _, density = np.transpose([with_groups(*case, 100) for case in cases])
        lowest[scale] = coverage.min()
        print_row(
            {
                "scale": scale,
                "lowest coverage": f"{lowest[scale]:.1f}",
                "mean log predictive density": f"{density.mean():.3f}".replace("-", "−"),
            }
        )
    assert lowest[1.5] < 92


@full
@pytest.mark.parametrize(("shape", "count"), [((100, 60), 3), ((100, 60), 60), ((60, 300), 5)])
def test_the_intervals_of_the_groups_scales(shape, count):
    """On data drawn from the prior."""
    rng, (rows, columns), covered = np.random.default_rng(0), shape, []
    groups = np.arange(columns).reshape(count, -1)
    for _ in range(400):
        X, share = rng.normal(size=shape), rng.uniform()
        scales = share / (1 - share) / columns * np.exp(rng.logistic(0, _priors.RATIO_SCALE, count))
        beta = (
            np.repeat(np.sqrt(scales), columns // count)
            * rng.normal(size=columns)
            / X.std(axis=0, ddof=1)
        )
        table = cr.fit(
            X, X @ beta + rng.normal(size=rows), cr.Shrinkage(groups=dict(enumerate(groups)))
        ).group_tau
        covered.append(np.mean((table["lower"] < scales) & (scales < table["upper"])))
    print(f"\nCoverage of tau_g, {shape}, {count} groups: {100 * np.mean(covered):.1f}%")
    assert np.mean(covered) > 0.88


FACTORS = {
    "all": cr.Factors(),
    "3": cr.Factors(3),
    "30": cr.Factors(30),
    "55": cr.Factors(55),
    "best k": cr.Factors("mml"),
    "all, a tau each": cr.Factors(per_factor=True),
    "3, flat": cr.Factors(3, math.inf),
    "30, flat": cr.Factors(30, math.inf),
    "50, flat": cr.Factors(50, math.inf),
}
SIGNALS = {
    "spread": lambda rng, loadings: rng.normal(size=loadings.shape[1]),
    "in the factors": lambda rng, loadings: rng.normal(size=3) @ loadings,
}


@full
@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("shape", [(60, 100), (60, 600)], ids=str)
def test_coverage_with_factors(shape, signal):
    found = {
        name: score(data_sets(shape, 300, SIGNALS[signal]), prior)
        for name, prior in FACTORS.items()
    }
    table = pd.DataFrame(found, ["coverage", "se", "log density"]).T
    print(f"\nFactors, {shape}, signal {signal}:\n{table.round(2)}")
    assert (abs(table["coverage"] - 95) < 3).all()


def test_ignoring_what_lies_outside_the_factors_would_undercover(monkeypatch):
    def coverage():
        return score(data_sets((60, 600), 100, SIGNALS["spread"]), cr.Factors())[0]

    def without_the_outside(spectrum, scores, ratios):
        return on_components(spectrum, scores, ratios, sizes=0 * ratios)

    honest = coverage()
    monkeypatch.setattr("conjreg._inference.inferring.on_components", without_the_outside)
    print(
        f"\nAll factors: {honest:.1f}%; without the part outside them: {(naive := coverage()):.1f}%"
    )
    assert abs(honest - 95) < 3 < 95 - naive
