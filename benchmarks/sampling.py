"""Time the PyMC models and the checker, and print the tables of docs/validation.md.

python -m benchmarks.sampling
"""

import statistics
import time
import warnings
from functools import partial

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

import conjreg as cr
from benchmarks.timing import DATA, duration, median_times
from conjreg.models import hierarchical_tau, sample
from validation.simulated import expression_like

VARIABLES = ["beta", "phi", "tau"]
PRIORS = {"a = b = 1": cr.Shrinkage(noise_df=1, noise_variance=1.0), "default": cr.Shrinkage()}
SEEDS = range(5)


def timed(call):
    """The call's result, and the seconds that it took."""
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def non_centred(X, y, prior):
    """The other textbook form, for standardised data."""
    with pm.Model() as model:
        tau = pm.Deterministic("tau", pm.math.exp(pm.Logistic("log_tau", -np.log(X.shape[1]), 1)))
        if prior.noise_df:
            phi = pm.Gamma("phi", prior.noise_df / 2, prior.noise_df * prior.noise_variance / 2)
        else:
            phi = pm.Deterministic("phi", pm.math.exp(pm.Flat("log_phi")))
        beta = pm.Deterministic("beta", pm.math.sqrt(tau / phi) * pm.Normal("z", shape=X.shape[1]))
        pm.Normal("y", pm.Flat("intercept") + X @ beta, tau=phi, observed=y)
    return model


FORMS = {
    "literal": partial(hierarchical_tau, literal=True),
    "non-centred": non_centred,
    "default": hierarchical_tau,
}


def efficiency():
    """Effective draws a second for each form of the model, against the better textbook form."""
    print("| prior | form | compiling | sampling | least ESS | ESS a second | ratio | τ's tail |")
    print("|---" * 8 + "|")
    X, y = expression_like(70, 1000)
    for label, prior in PRIORS.items():
        post = cr.fit(X, y, prior)
        rows, rates = {}, {}
        for form, build in FORMS.items():
            compiled, compiling = timed(partial(nutpie.compile_pymc_model, build(X, y, prior)))
            run = partial(nutpie.sample, compiled, chains=4, progress_bar=False, save_warmup=False)
            results = []
            for seed in SEEDS:
                draws, seconds = timed(partial(run, seed=seed))
                ess = min(float(v.min()) for v in az.ess(draws, var_names=VARIABLES).values())
                tail = float((draws["posterior"]["tau"] > post.tau.ppf(0.975)).mean())
                results.append((seconds, ess, ess / seconds, tail))
            seconds, ess, rates[form], tail = np.median(results, axis=0)
            rows[form] = compiling, seconds, ess, tail
        textbook = max(rates["literal"], rates["non-centred"])
        for form, (compiling, seconds, ess, tail) in rows.items():
            rate = rates[form]
            print(
                f"| {label} | {form} | {duration(compiling)} | {duration(seconds)} | {ess:,.0f} | "
                f"{rate:,.0f} | {rate / textbook:.3g}× | {tail:.1%} |",
                flush=True,
            )


def closed_form_against_nuts():
    """The time to a table of intervals by each route, and the error in NUTS's."""
    print("| data | closed form | NUTS, in all | ratio | sampling alone | ratio | NUTS's error |")
    print("|---" * 7 + "|")
    for name in ("diabetes.csv", "riboflavin.csv.gz"):
        if not DATA.is_dir():
            print(f"| {name} | skipped: needs ../shared/data, beside the checkout |")
            continue
        table = pd.read_csv(DATA / name)
        X, y = table.drop(columns="y").to_numpy(), table["y"].to_numpy()
        exact = closed_form(X, y)
        ours = median_times({"fit": partial(closed_form, X, y)})["fit"]
        runs = [timed(partial(by_nuts, X, y, seed)) for seed in range(3)]
        results, seconds = zip(*runs, strict=True)
        intervals, sampling_seconds = zip(*results, strict=True)
        whole, alone = statistics.median(seconds), statistics.median(sampling_seconds)
        ends = intervals[0]
        error = np.abs(ends - exact[["lower", "upper"]].to_numpy().T) / exact["sd"].to_numpy()
        print(
            f"| {name.partition('.')[0]} | {duration(ours)} | {duration(whole)} | "
            f"{whole / ours:,.0f}× | {duration(alone)} | {alone / ours:,.0f}× | "
            f"{np.sqrt(np.mean(error**2)):.2f} sd |",
            flush=True,
        )


def closed_form(X, y):
    return cr.fit(X, y).summary()


def by_nuts(X, y, seed):
    """The ends of the coefficients' intervals, and the seconds spent in the sampler alone."""
    posterior = sample(hierarchical_tau(X, y), seed=seed, log_likelihood=False)["posterior"]
    ends = np.quantile(posterior["beta"], [0.025, 0.975], axis=(0, 1))
    return ends, posterior.attrs["sampling_time"]


def checking():
    """The time to check 4,000 draws, against the time to make them."""
    print("| data | τ | `post.sample` | `cr.check` | ratio |")
    print("|---" * 5 + "|")
    for rows, columns in (70, 1000), (1500, 1000), (200, 10_000):
        for tau in 0.01, None:
            post = cr.fit(*expression_like(rows, columns), cr.Shrinkage(tau))
            draws = {k: v.reshape(4, 1000, *v.shape[1:]) for k, v in post.sample(4000, 0).items()}
            calls = {"draw": partial(post.sample, 4000, 0), "check": partial(cr.check, draws, post)}
            draw, check = median_times(calls).values()
            print(
                f"| {rows:,} × {columns:,} | {'fixed' if tau else 'integrated'} | "
                f"{duration(draw)} | {duration(check)} | {check / draw:.1f}× |",
                flush=True,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)  # from chains that are stuck
    for part in efficiency, closed_form_against_nuts, checking:
        print()
        part()
