"""Time the conjugate PyMC models and the checker, and print their tables in docs/validation.md.

python -m benchmarks.sampling [efficiency] [closed_form] [checker]
"""

import warnings
from functools import partial

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

import conjreg as cr
from benchmarks.timing import (
    DATA,
    duration,
    has_data,
    median_times,
    print_table,
    run_parts,
    shape_text,
    timed,
)
from conjreg.models import hierarchical_tau, sample
from validation.simulated import expression_like

VARIABLES = ["beta", "phi", "tau"]
PRIORS = {"a = b = 1": cr.Shrinkage(noise_df=1, noise_variance=1.0), "none": cr.Shrinkage()}
SEEDS = range(5)
WHOLE_RUNS = 3
FILES = "diabetes.csv", "riboflavin.csv.gz"
CHECKED_SHAPES = (70, 1000), (1500, 1000), (200, 10_000)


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


def figures(model, high_tau):
    """The seconds to compile, and the medians over the seeds of each run's figures."""
    compiling, compiled = timed(partial(nutpie.compile_pymc_model, model))
    run = partial(nutpie.sample, compiled, chains=4, progress_bar=False, save_warmup=False)
    runs = []
    for seed in SEEDS:
        seconds, draws = timed(partial(run, seed=seed))
        ess = min(float(each.min()) for each in az.ess(draws, var_names=VARIABLES).values())
        tail = float((draws["posterior"]["tau"] > high_tau).mean())
        runs.append({"sampling": seconds, "ess": ess, "rate": ess / seconds, "tail": tail})
    return {"compiling": compiling, **pd.DataFrame(runs).median()}


def efficiency_rows(label, prior):
    X, y = expression_like(70, 1000)
    high_tau = cr.fit(X, y, prior).tau.ppf(0.975)
    by_form = {form: figures(build(X, y, prior), high_tau) for form, build in FORMS.items()}
    textbook = max(by_form["literal"]["rate"], by_form["non-centred"]["rate"])
    for form, each in by_form.items():
        ratio = each["rate"] / textbook
        yield [
            label if form == "literal" else "",
            form,
            duration(each["compiling"]),
            duration(each["sampling"]),
            f"{each['ess']:,.0f}",
            f"{each['rate']:,.0f}",
            f"**{ratio:,.0f}×**" if form == "default" else f"{ratio:.1g}×",
            f"{each['tail']:.1%}",
        ]


def efficiency():
    """Effective draws a second for each form of the model, against the better textbook form."""
    measured = "compiling", "sampling", "ESS", "ESS a second", "ratio", "τ's tail"
    print_table(
        ["noise prior", "form", *measured],
        (row for label, prior in PRIORS.items() for row in efficiency_rows(label, prior)),
    )


def by_closed_form(X, y):
    return cr.fit(X, y).summary()


def by_nuts(X, y, seed):
    """The ends of the coefficients' intervals, and the seconds spent in the sampler alone."""
    posterior = sample(hierarchical_tau(X, y), seed=seed, log_likelihood=False)["posterior"]
    ends = np.quantile(posterior["beta"], [0.025, 0.975], axis=(0, 1))
    return ends, posterior.attrs["sampling_time"]


def closed_form_row(file):
    table = pd.read_csv(DATA / file)
    X, y = table.drop(columns="y").to_numpy(), table["y"].to_numpy()
    exact = by_closed_form(X, y)
    ours = median_times({"fit": partial(by_closed_form, X, y)})["fit"]
    runs = []
    for seed in range(WHOLE_RUNS):
        whole, (ends, alone) = timed(partial(by_nuts, X, y, seed))
        errors = (ends - exact[["lower", "upper"]].to_numpy().T) / exact["sd"].to_numpy()
        runs.append([whole, alone, np.sqrt(np.mean(errors**2))])
    whole, alone, error = np.median(runs, axis=0)
    return [
        f"{file.partition('.')[0]}, {shape_text(X.shape)}",
        duration(ours),
        duration(whole),
        f"**{whole / ours:,.0f}×**",
        duration(alone),
        f"{alone / ours:,.0f}×",
        f"{error:.2f}",
    ]


def closed_form():
    """The time to a table of intervals by each route, and the error in NUTS's."""
    if not has_data():
        return
    of_nuts = "NUTS, in all", "ratio", "sampling alone", "ratio", "NUTS's error"
    print_table(["data", "closed form", *of_nuts], map(closed_form_row, FILES))


def checker_cells(shape, tau):
    post = cr.fit(*expression_like(*shape), cr.Shrinkage(tau))
    draw = partial(post.sample, 4000, 0)
    in_chains = {name: each.reshape(4, 1000, *each.shape[1:]) for name, each in draw().items()}
    times = median_times({"draw": draw, "check": partial(cr.check, in_chains, post)})
    return duration(times["check"]), f"{times['check'] / times['draw']:.1f}×"


def checker():
    """The time to check 4,000 draws, against the time to make them."""
    print_table(
        ["data", "τ fixed", "ratio", "τ integrated", "ratio"],
        (
            [shape_text(shape), *checker_cells(shape, 0.01), *checker_cells(shape, None)]
            for shape in CHECKED_SHAPES
        ),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)  # Some chains are stuck.
    run_parts(__doc__, efficiency, closed_form, checker)
