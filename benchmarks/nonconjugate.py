"""Measure the non-conjugate models, and print the tables of docs/beyond.md and docs/validation.md.

python -m benchmarks.nonconjugate [efficiency] [whole] [prediction]
"""

import sys
import warnings
from functools import partial

import arviz as az
import numpy as np
import nutpie
import pandas as pd

import conjreg as cr
from benchmarks.sampling import timed
from benchmarks.timing import DATA, duration, peak_memory
from conjreg.models import SampledPosterior, horseshoe, lasso, sample, student_t, unscaled_normal
from validation.simulated import ar1, expression_like

SEEDS = range(3)
REPLICATES, NEW_ROWS = 10, 500
MODELS = horseshoe, lasso, student_t, unscaled_normal
VARIABLES = "beta", "tau", "slab", "phi"
FILES = ("eyedata", "riboflavin") if DATA.is_dir() else ()


def real(name):
    table = pd.read_csv(DATA / f"{name}.csv.gz")
    return table.drop(columns="y").to_numpy(), table["y"].to_numpy()


SETS = {f"70 × 1,000 ({i + 1})": partial(expression_like, 70, 1000, i) for i in range(2)}
SETS |= {name: partial(real, name) for name in FILES}


def mixing(draws):
    """The least bulk ESS, and the highest R-hat among the single numbers and largest effects."""
    posterior = draws["posterior"]
    single = [posterior[name].to_numpy() for name in VARIABLES[1:] if name in posterior]
    beta = posterior["beta"].to_numpy()
    largest = np.argsort(np.abs(beta.mean(axis=(0, 1))))[-10:]
    ess = az.ess(np.dstack([*single, beta])).min()
    return ess, az.rhat(np.dstack([*single, beta[..., largest]])).max()


def run_row(draws, seconds):
    ess, r_hat = mixing(draws)
    return {"seconds": seconds, "ess": ess, "r_hat": r_hat, "rate": ess / seconds}


def run_cells(runs):
    """The median time and ESS of a sampler's runs, and their highest R-hat."""
    middle = runs.median()
    return f"{duration(middle['seconds'])} | {middle['ess']:,.0f} | {runs['r_hat'].max():.3f}"


def efficiency():
    """Effective draws a second by Gibbs, against those by NUTS."""
    print("| data | model | Gibbs: time | ESS | R-hat | NUTS: time | ESS | R-hat | ", end="")
    print("divergences | ratio | range |\n" + "|---" * 11 + "|")
    for name, load in SETS.items():
        for build in horseshoe, lasso:
            model = build(*load())
            sample(model, 4, tune=1, log_likelihood=False)  # compiling is left out for both
            nuts = partial(nutpie.sample, nutpie.compile_pymc_model(model), chains=4, tune=1000)
            names = [name for name in VARIABLES if name in model.named_vars]
            by_gibbs, by_nuts, divergences = [], [], []
            for seed in SEEDS:
                ours = sample(model, seed=seed, log_likelihood=False, var_names=names)
                theirs, seconds = timed(
                    partial(nuts, seed=seed, progress_bar=False, save_warmup=False)
                )
                by_gibbs.append(run_row(ours, ours["posterior"].attrs["sampling_time"]))
                by_nuts.append(run_row(theirs, seconds))
                divergences.append(int(theirs["sample_stats"]["diverging"].sum()))
            by_gibbs, by_nuts = pd.DataFrame(by_gibbs), pd.DataFrame(by_nuts)
            ratios = by_gibbs["rate"] / by_nuts["rate"]
            print(
                f"| {name} | {build.__name__} | {run_cells(by_gibbs)} | {run_cells(by_nuts)} | "
                f"{np.median(divergences):,.0f} | "
                f"**{np.median(ratios):.1f}×** | {ratios.min():.1f} to {ratios.max():.1f} |",
                flush=True,
            )


def whole():
    """All of `sample` with its defaults, and its peak memory at two spacings of the draws."""
    print("| data | `horseshoe` | `lasso` | `student_t` | `unscaled_normal` |\n" + "|---" * 5 + "|")
    for name, load in list(SETS.items())[1:]:
        cells = []
        for build in MODELS:
            draws, seconds = timed(partial(sample, build(*load())))
            doubt = "" if draws.attrs["converged"] else ", not converged"
            cells.append(duration(seconds) + doubt)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    model = horseshoe(*load())
    for draws, thin in (250, 1), (250, 4), (1000, 1):
        peak = peak_memory(partial(sample, model, draws, thin=thin))
        print(f"{name}, 4 × {draws:,} draws, thin={thin}: {peak / 1e6:,.0f} MB", flush=True)


def simulated(rng, rows, columns, effects, outliers):
    """Correlated columns that explain 80% of the variance. Only training rows are spoilt."""
    X = ar1(rng, 0.7, (rows + NEW_ROWS, columns))
    beta = np.zeros(columns)
    beta[rng.choice(columns, effects, replace=False)] = rng.normal(size=effects)
    signal = X @ beta
    y = 2 * signal / signal.std() + rng.normal(size=len(X))
    y[:outliers] += rng.choice([-15, 15], outliers)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def splits(truth):
    """Training and new rows for each replicate: folds of a file, or fresh simulations."""
    if truth in FILES:
        X, y = real(truth)
        fold = np.random.default_rng(0).permutation(len(y)) % REPLICATES
        return [(X[fold != i], y[fold != i], X[fold == i], y[fold == i]) for i in range(REPLICATES)]
    return [simulated(np.random.default_rng(i), *TRUTHS[truth]) for i in range(REPLICATES)]


# Each has the rows, the columns, the effects and the outliers.
TRUTHS = {
    "70 × 300, 5 effects": (70, 300, 5, 0),
    "70 × 300, 30 effects": (70, 300, 30, 0),
    "70 × 300, all effects": (70, 300, 300, 0),
    "70 × 300, all effects, 4 outliers": (70, 300, 300, 4),
    "100 × 20, all effects": (100, 20, 20, 0),
    "100 × 20, all effects, 5 outliers": (100, 20, 20, 5),
}


def prediction():
    """The gain over `fit` in log density for each new row, and the ratio of RMSEs."""
    print(f"| data | {' | '.join(f'`{m.__name__}`' for m in MODELS)} |\n" + "|---" * 5 + "|")
    for truth in [*TRUTHS, *FILES]:
        scores = []
        for X, y, X_new, y_new in splits(truth):
            posts = [cr.fit(X, y)]
            posts += [
                SampledPosterior(sample(m(X, y), 500, 2, log_likelihood=False)) for m in MODELS
            ]
            new = [post.predict(X_new) for post in posts]
            scores.append([[d.logpdf(y_new).mean(), np.mean((d.mean() - y_new) ** 2)] for d in new])
        density, error = np.moveaxis(scores, 2, 0)
        gain = density[:, 1:] - density[:, :1]
        ratio = error[:, 1:].sum(0) / error[:, 0].sum()
        se = gain.std(axis=0, ddof=1) / np.sqrt(len(gain))
        cells = map("{:+.2f} ± {:.2f}, {:.2f}".format, gain.mean(axis=0), se, np.sqrt(ratio))
        print(f"| {truth} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # short runs, and NUTS chains that are stuck
    for part in efficiency, whole, prediction:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print()
            part()
