"""Sample a model, by its Gibbs sampler or by NUTS."""

import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pymc as pm
from rich.console import Console

from conjreg._base import (
    ConvergenceWarning,
    in_terms,
    require_count,
    require_draws,
    suggestion,
    warn,
)

from .._building import recipe_of
from .._draws import add_description, diagnose, replicate
from .by_gibbs import by_gibbs


def sample(
    model: pm.Model,
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = 0,
    *,
    sampler: Literal["gibbs", "nuts"] | None = None,
    log_likelihood: bool = True,
    var_names: Sequence[str] | None = None,
    **options: Any,
) -> Any:
    """Sample any PyMC model, and warn if the chains have not converged.

    Parameters
    ----------
    draws : how many to keep from each chain.
    seed : the same seed gives the same draws; None gives new ones each time.
    sampler : by default Gibbs for `horseshoe`, `lasso` and `student_t`, unless terms have been
        added to them, and NUTS for every other model.
    log_likelihood : whether to add that of each observation, which leave-one-out needs.
    var_names : the variables to return; by default, all.
    options : for NUTS, passed to `pymc.sample`, as in `tune=2000` or `target_accept=0.95`. Gibbs
        takes `tune`, `cores`, `progressbar`, and `thin`, which by default rises as needed.

    Returns
    -------
    ArviZ data (an `xarray.DataTree`), for `SampledPosterior`. Its attributes "converged" (1 or 0)
    and "convergence" (the text) are from `diagnose`. It has y and can reveal X, so keep a file of
    it as private as the data.
    """
    require_count("draws", draws)
    require_count("chains", chains)
    var_names = [var_names] if isinstance(var_names, str) else var_names
    known = [variable.name for variable in model.unobserved_RVs]
    if unknown := [name for name in var_names or () if name not in known]:
        raise ValueError(f"The model has no {unknown[0]!r}. {suggestion(unknown[0], known)}")
    if isinstance(seed, int) and seed < 0:
        raise ValueError(f"seed must be at least 0; got {seed}.")
    recipe = recipe_of(model)
    if sampler not in (None, "gibbs", "nuts"):
        raise ValueError(f"sampler must be 'gibbs', 'nuts' or None; got {sampler!r}.")
    if sampler == "gibbs" and not (recipe and recipe.gibbs):
        raise ValueError(
            "Only horseshoe, lasso and student_t, with no terms added, have a Gibbs sampler. Use "
            + in_terms("sampler='nuts'.", "--sampler nuts.")
        )
    coefficients, rows = (len(model.coords.get(name) or ()) for name in ("coef", "obs"))
    require_draws(chains * draws, 1 + coefficients + rows * log_likelihood, copies=2)
    options.setdefault("progressbar", sys.stdout.isatty() or Console().is_jupyter)
    seed, shape = options.pop("random_seed", seed), (chains, draws)
    if recipe and recipe.gibbs and sampler != "nuts":
        names = known if var_names is None else var_names
        result, left_out = by_gibbs(model, recipe, shape, seed, names, log_likelihood, options)
    else:
        result, left_out = _by_nuts(model, shape, seed, log_likelihood, options), {}
    if recipe and recipe.errors == "custom" and log_likelihood:
        result["posterior_predictive"] = replicate(result, model)  # for leave-one-out's intervals
    if recipe:
        add_description(result, recipe, left_out if log_likelihood else None)
    convergence = diagnose(result)
    if var_names is not None:  # only now, since the log likelihood needs every variable
        result["posterior"] = result["posterior"].to_dataset()[list(var_names)]
    result.attrs.update(converged=int(bool(convergence)), convergence=repr(convergence))
    if not convergence:
        warn(ConvergenceWarning(f"The chains have not converged.\n{convergence}"))
    return result


def _by_nuts(
    model: pm.Model,
    shape: tuple[int, int],
    seed: Any,
    log_likelihood: bool,
    options: dict[str, Any],
) -> Any:
    defaults = {
        "random_seed": seed,
        "quiet": not options["progressbar"],
        "compute_convergence_checks": False,
    }
    try:
        result = pm.sample(shape[1], chains=shape[0], model=model, **defaults | options)
    except ValueError as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # nutpie, while collecting its draws
            raise error.__context__ from None
        raise
    if _interrupted(result["posterior"], *shape):
        raise KeyboardInterrupt
    if log_likelihood and model.observed_RVs:
        pm.compute_log_likelihood(result, model=model, progressbar=False)
    return result


def _interrupted(posterior: Any, chains: int, draws: int) -> bool:
    """After Ctrl-C the samplers return what they have, and nutpie pads short chains with NaN."""
    if (posterior.sizes["chain"], posterior.sizes["draw"]) != (chains, draws):
        return True
    ends = [values[:, -1].reshape(chains, -1) for values in map(np.asarray, posterior.values())]
    return bool(np.isnan(np.hstack(ends)).all(axis=1).any())
