"""Which columns have large effects: on draws from the prior, and on real genotypes."""

import math
import subprocess

import numpy as np
import pandas as pd
import pytest
from in_r import how_to_get, rscript_with
from plink import unpacked
from scipy import special, stats

import conjreg as cr
from conjreg._base import tuning
from conjreg._inference.selection import SetModel
from conjreg._inference.selection.chain import Chain
from conjreg._inference.selection.effects import Effects, Products

pytestmark = pytest.mark.full

REPLICATES, DRAWS, WARM_UP, THINNING = 400, 9, 20, 8
RUNS = 40  # for each design and background


def clustered(rng, n, p):
    """Standardised columns in runs of five, with correlations of about 0.85 inside a run."""
    X = np.repeat(rng.normal(size=(n, p // 5)), 5, axis=1) + 0.4 * rng.normal(size=(n, p))
    return stats.zscore(X, ddof=1)


def from_the_prior(rng, Z):
    """G, ρ, g and y, by the model's own words."""
    n, p = Z.shape
    k = np.arange(1, min(p, (n - 1) // 2, 30) + 1)
    size = 0 if rng.random() < 1 / 2 else rng.choice(k, p=1 / k / np.sum(1 / k))
    nodes = np.exp(np.arange(math.log(10 / n), math.log(100), 0.5))
    g = rng.choice(nodes, p=1 / (1 + nodes) / np.sum(1 / (1 + nodes)))
    G, rho = rng.choice(p, size, replace=False), rng.uniform()
    beta = rng.normal(scale=math.sqrt(rho / p), size=p)
    beta[G] += rng.normal(scale=math.sqrt(g), size=size)
    return G.tolist(), rho, g, rng.normal(Z @ beta, math.sqrt(1 - rho))


def quantities(Z, y, G, rho, g):
    """What is ranked. The log likelihood would expose a posterior that ignored the data."""
    n, p = Z.shape
    covariance = (1 - rho) * np.eye(n) + rho / p * Z @ Z.T + g * Z[:, G] @ Z[:, G].T
    centred = y - y.mean()
    log_determinant = np.linalg.slogdet(covariance)[1] - math.log(1 - rho)  # less the mean's axis
    q = centred @ np.linalg.solve(covariance, centred)
    return {
        "k": len(G),
        "rho": rho,
        "g": g,
        "best member": np.abs(centred @ Z[:, G]).max(initial=0),
        "log likelihood": -log_determinant - (n - 1) * math.log(q),
    }


def uniformity(replicates):
    """For each quantity, a p-value for the uniformity of the truth's rank among the draws."""
    rng = np.random.default_rng(0)
    Z, ranks = clustered(rng, 21, 80), []
    for _ in range(replicates):
        G, rho, g, y = from_the_prior(rng, Z)
        model = SetModel.of(cr.fit(Z, y)._conjugate)
        nodes = model.shares.rho
        nearest = nodes[np.abs(special.logit(nodes) - special.logit(rho)).argmin()]
        values = [quantities(Z, y, G, nearest, g)]
        chain = Chain(model, Products(model), rng)
        for sweeps in [WARM_UP] + [THINNING] * (DRAWS - 1):
            for _ in range(sweeps):
                chain.sweep()
            values.append(quantities(Z, y, chain.members, nodes[chain.node], chain.g))
        shuffled = pd.DataFrame(values).round(8).sample(frac=1, random_state=rng)  # to break ties
        ranks.append(shuffled.rank(method="first").loc[0].astype(int) - 1)
    return pd.DataFrame(ranks).apply(
        lambda column: stats.chisquare(np.bincount(column, minlength=DRAWS + 1)).pvalue
    )


def test_ranks_are_uniform():
    p_values = uniformity(REPLICATES)
    print(p_values.round(3).to_dict())
    assert p_values.min() > 0.01 / len(p_values)


def test_ranks_show_a_sampler_that_takes_each_column_twice_too_readily(monkeypatch):
    right = Effects.log_ratios
    monkeypatch.setattr(Effects, "log_ratios", lambda effects: right(effects) + math.log(2))
    p_values = uniformity(REPLICATES // 2)
    print(p_values.to_dict())
    assert p_values.min() < 1e-4


@pytest.mark.parametrize(
    "options",
    [{}, {"background": False}, {"background": False, "models": "uniform"}, {"models": "sizes"}],
    ids=str,
)
def test_sampling_meets_enumeration(data, monkeypatch, options):
    crime = pd.read_csv(data / "selection" / "uscrime_log.csv")
    X, y = crime.drop(columns="y"), crime["y"]
    exact = cr.select(X, y, **options)
    monkeypatch.setattr(tuning, "ENUMERATED", 0)
    monkeypatch.setattr(tuning, "ENUMERATED_AT_ONE_TAU", 0)
    sampled = cr.select(X, y, **options)
    assert (exact.exact, sampled.exact, sampled.converged) == (True, False, True)
    misses = [*(sampled.inclusion - exact.inclusion), sampled.prob_none - exact.prob_none]
    print(f"largest difference {np.abs(misses).max():.4f}")
    assert np.abs(misses).max() < 0.02


@pytest.fixture(scope="module", params=["wheat", "mice"])
def genotypes(request, data):
    """Standardised markers."""
    if request.param == "wheat":
        X = pd.read_csv(data / "wheat.csv.gz").filter(regex="^(?!yield)").to_numpy(float)
    else:
        mice = len((data / "selection" / "mouse_cd8.fam").read_text().splitlines())
        X = unpacked((data / "selection" / "mouse_cd8.bed").read_bytes(), mice).astype(float)
    return stats.zscore(X)


def traits(Z, large, background):
    """Planted columns and a trait, for each run. The shares of the trait's variance are given."""
    rng = np.random.default_rng(0)
    for _ in range(RUNS):
        planted = rng.choice(Z.shape[1], rng.integers(1, 6), replace=False)
        parts = [
            Z[:, planted] @ rng.normal(size=len(planted)),
            Z @ rng.normal(size=Z.shape[1]),
            rng.normal(size=len(Z)),
        ]
        shares = [large, background, 1 - large - background]
        yield set(planted), np.sqrt(shares) @ stats.zscore(parts, axis=1)


def our_sets(Z, y):
    found = cr.select(Z, y)
    table = found.credible_sets()
    positions = pd.Series(found.inclusion.index.get_indexer(table["column"]))
    return [set(members) for _, members in positions.groupby(table["set"].to_numpy())]


def true_sets(sets_by_run, runs):
    """How many sets hold a planted column, and how many there are."""
    pairs = zip(sets_by_run, runs, strict=True)
    hits = [bool(members & planted) for sets, (planted, _) in pairs for members in sets]
    return sum(hits), len(hits)


@pytest.fixture(scope="module")
def without_background(genotypes):
    runs = list(traits(genotypes, large=0.25, background=0))
    return runs, [our_sets(genotypes, y) for _, y in runs]


def test_sets_hold_a_planted_effect(without_background):
    runs, sets = without_background
    true, reported = true_sets(sets, runs)
    print(f"{true} of {reported} sets")
    assert reported >= RUNS
    assert true >= 0.93 * reported


def test_sets_hold_a_planted_effect_on_a_polygenic_background(genotypes):
    runs = list(traits(genotypes, large=0.25, background=0.3))
    true, reported = true_sets([our_sets(genotypes, y) for _, y in runs], runs)
    print(f"{true} of {reported} sets")
    assert reported >= RUNS
    assert true >= 0.93 * reported


def test_a_polygenic_background_alone_gives_almost_no_sets(genotypes):
    runs = traits(genotypes, large=0, background=0.5)
    reported = sum(len(our_sets(genotypes, y)) for _, y in runs)
    print(f"{reported} sets")
    assert reported <= 2


SUSIE = """
size <- as.integer(commandArgs(TRUE))
read <- function(name, columns) matrix(readBin(name, "double", size[1] * columns), size[1])
X <- read("X", size[2])
Y <- read("Y", size[3])
for (run in seq_len(size[3]))
  for (set in susieR::susie(X, Y[, run])$sets$cs) cat(run - 1, set - 1, "\\n")
"""


@pytest.fixture(scope="module")
def rscript():
    return rscript_with("susieR") or pytest.skip(how_to_get("susieR"))


def test_most_of_the_true_sets_of_susie_are_found(rscript, genotypes, without_background, tmp_path):
    runs, sets = without_background
    genotypes.T.tofile(tmp_path / "X")
    np.array([y for _, y in runs]).tofile(tmp_path / "Y")
    (tmp_path / "susie.R").write_text(SUSIE)
    command = [rscript, "susie.R", *map(str, [*genotypes.shape, RUNS])]
    theirs = [[] for _ in runs]
    for line in subprocess.check_output(command, cwd=tmp_path, text=True).splitlines():
        run, *members = map(int, line.split())
        theirs[run].append(set(members))
    (ours, _), (susie, reported) = true_sets(sets, runs), true_sets(theirs, runs)
    print(f"{ours} true sets, and susieR {susie} of {reported}")
    assert susie >= RUNS
    assert ours >= 0.8 * susie
