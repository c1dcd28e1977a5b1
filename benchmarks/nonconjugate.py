"""Time the non-conjugate models, and print their tables in docs/validation.md.

python -m benchmarks.nonconjugate [efficiency] [whole] [memory]
"""

import warnings
from functools import partial

import arviz as az
import numpy as np
import nutpie
import pandas as pd

from benchmarks.timing import DATA, duration, peak_memory, print_table, run_parts, timed
from conjreg.models import horseshoe, lasso, sample, student_t, unscaled_normal
from validation.simulated import expression_like

SEEDS = range(3)
MODELS = horseshoe, lasso, student_t, unscaled_normal
SINGLE_NUMBERS = "tau", "slab", "phi"
LARGEST = 10  # effects whose R-hat counts
FILES = ("eyedata", "riboflavin") if DATA.is_dir() else ()


def real(name):
    table = pd.read_csv(DATA / f"{name}.csv.gz")
    return table.drop(columns="y").to_numpy(), table["y"].to_numpy()


SETS = {f"70 × 1,000 ({i + 1})": partial(expression_like, 70, 1000, i) for i in range(2)}
SETS |= {name: partial(real, name) for name in FILES}


def figures(draws, seconds):
    """A run's least bulk ESS, and highest R-hat among the single numbers and largest effects."""
    posterior = draws["posterior"]
    single = [posterior[name].to_numpy() for name in SINGLE_NUMBERS if name in posterior]
    beta = posterior["beta"].to_numpy()
    largest = np.argsort(np.abs(beta.mean(axis=(0, 1))))[-LARGEST:]
    ess = az.ess(np.dstack([*single, beta])).min()
    r_hat = az.rhat(np.dstack([*single, beta[..., largest]])).max()
    return {"seconds": seconds, "ess": ess, "r_hat": r_hat, "rate": ess / seconds}


def sampler_cells(runs):
    """The median time and ESS of a sampler's runs, and their highest R-hat."""
    middle = runs.median()
    return duration(middle["seconds"]), f"{middle['ess']:,.0f}", f"{runs['r_hat'].max():.3f}"


def efficiency_cells(model):
    sample(model, 4, tune=1, log_likelihood=False)  # Compiling is left out for both samplers.
    compiled = nutpie.compile_pymc_model(model)
    nuts = partial(nutpie.sample, compiled, chains=4, tune=1000, save_warmup=False)
    names = [name for name in ("beta", *SINGLE_NUMBERS) if name in model.named_vars]
    by_gibbs, by_nuts, divergences = [], [], []
    for seed in SEEDS:
        draws = sample(model, seed=seed, log_likelihood=False, var_names=names)
        by_gibbs.append(figures(draws, draws["posterior"].attrs["sampling_time"]))
        seconds, draws = timed(partial(nuts, seed=seed, progress_bar=False))
        by_nuts.append(figures(draws, seconds))
        divergences.append(int(draws["sample_stats"]["diverging"].sum()))
    by_gibbs, by_nuts = pd.DataFrame(by_gibbs), pd.DataFrame(by_nuts)
    ratios = by_gibbs["rate"] / by_nuts["rate"]
    return [
        *sampler_cells(by_gibbs),
        *sampler_cells(by_nuts),
        f"{np.median(divergences):,.0f}",
        f"**{ratios.median():.1f}×**",
        f"{ratios.min():.1f} to {ratios.max():.1f}",
    ]


def efficiency():
    """Effective draws a second by Gibbs, against those by NUTS."""
    of_samplers = "Gibbs: time", "ESS", "R-hat", "NUTS: time", "ESS", "R-hat"
    print_table(
        ["data", "model", *of_samplers, "divergences", "ratio", "range"],
        (
            [name, build.__name__, *efficiency_cells(build(*load()))]
            for name, load in SETS.items()
            for build in (horseshoe, lasso)
        ),
    )


def whole_cell(model):
    seconds, draws = timed(partial(sample, model))
    return duration(seconds) + ("" if draws.attrs["converged"] else ", not converged")


def whole():
    """All of `sample`, with its defaults. One of the two simulated sets is enough."""
    print_table(
        ["data", *(f"`{build.__name__}`" for build in MODELS)],
        ([name, *(whole_cell(build(*SETS[name]())) for build in MODELS)] for name in [*SETS][1:]),
    )


def memory():
    """The horseshoe's peak memory, which should follow the draws kept, and not the steps."""
    name = [*SETS][-1]
    model = horseshoe(*SETS[name]())
    sample(model, 4, tune=1)  # This leaves out the memory of compiling.
    for draws, thin in (1000, 1), (250, 1), (250, 4):
        peak = peak_memory(partial(sample, model, draws, thin=thin))
        print(f"{name}, 4 × {draws:,} draws, thin={thin}: {peak / 1e6:,.0f} MB", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Some runs are short, and some NUTS chains are stuck.
    run_parts(__doc__, efficiency, whole, memory)
