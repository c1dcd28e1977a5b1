"""Sample a model, by its Gibbs sampler or by NUTS."""

import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pymc as pm
from rich.console import Console

from conjreg._base import (
    ConvergenceWarning,
    option,
    require_count,
    require_draws,
    suggestion,
    warn,
)

from .._building import recipe_of
from .._draws import add_description, diagnose, replicate
from .by_gibbs import by_gibbs

# With any of these options of pm.sample, the user has chosen how long NUTS's steps are.
_OWN_STEPS = {"target_accept", "step", "nuts", "nuts_sampler_kwargs"}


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
    model : pymc.Model
        One from `conjreg.models`, or any other.
    draws, chains : int
        How many draws to keep from each chain, and how many chains to run.
    seed : int or None
        The same seed gives the same draws; None gives new ones each time.
    sampler : {"gibbs", "nuts"}, optional
        By default Gibbs for `horseshoe`, `r2d2`, `lasso` and `student_t`, unless terms have been
        added to them, and NUTS for every other model.
    log_likelihood : bool
        Whether to add that of each observation, which leave-one-out needs.
    var_names : sequence of str, optional
        The variables to return; by default, all.
    **options
        For NUTS they are passed to `pymc.sample`, as in `tune=2000` or `target_accept=0.95`. Gibbs
        takes `tune`, `cores`, `progressbar`, and `thin`, which by default rises as needed.

    Returns
    -------
    xarray.DataTree
        ArviZ data, for `SampledPosterior`. Its attributes "converged" (1 or 0) and "convergence"
        (the text) are from `diagnose`. It has y and can reveal X, so keep a file of it as private
        as the data.

    Warns
    -----
    UserWarning
        If `diagnose` finds a problem.

    Examples
    --------
    >>> import conjreg as cr
    >>> from conjreg.models import sample, student_t
    >>> X, y = cr.data.nutrimouse()
    >>> draws = sample(student_t(X[["G6PDH", "AOX"]], y), draws=500)
    >>> draws.posterior["beta"].shape
    (4, 500, 3)
    """
    require_count("draws", draws)
    require_count("chains", chains)
    var_names = [var_names] if isinstance(var_names, str) else var_names
    known = [variable.name for variable in model.unobserved_RVs]
    if unknown := [name for name in var_names or () if name not in known]:
        raise ValueError(
            f"The model has no variable {unknown[0]!r} to return. {suggestion(unknown[0], known)}"
        )
    if isinstance(seed, int) and seed < 0:
        raise ValueError(f"seed must be at least 0; got {seed}.")
    recipe = recipe_of(model)
    if sampler not in (None, "gibbs", "nuts"):
        raise ValueError(f"sampler must be 'gibbs', 'nuts' or None; got {sampler!r}.")
    if sampler == "gibbs" and not (recipe and recipe.gibbs):
        raise ValueError(
            "Only horseshoe, r2d2, lasso and student_t, with no terms added, have a Gibbs sampler. "
            f"Leave out {option('sampler')} to use NUTS."
        )
    _require_memory(model, chains * draws, log_likelihood)
    options.setdefault("progressbar", sys.stdout.isatty() or Console().is_jupyter)
    seed = options.pop("random_seed", seed)  # PyMC's name for it

    shape = chains, draws
    if recipe and recipe.gibbs and sampler != "nuts":
        names = known if var_names is None else var_names
        result, left_out = by_gibbs(model, recipe, shape, seed, names, log_likelihood, options)
    else:
        if recipe and recipe.target_accept and not _OWN_STEPS & options.keys():
            options["target_accept"] = recipe.target_accept
        result = _by_nuts(model, shape, seed, log_likelihood, options)
        left_out = {}
    if recipe and recipe.errors in ("custom", "family") and log_likelihood:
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


def _require_memory(model: pm.Model, total_draws: int, log_likelihood: bool) -> None:
    """Each draw has at least φ and the coefficients, and perhaps each row's log likelihood."""
    values = 1 + len(model.coords.get("coef") or ())
    if log_likelihood:
        values += len(model.coords.get("obs") or ())
    require_draws(total_draws, values, copies=2)


def _by_nuts(
    model: pm.Model,
    shape: tuple[int, int],
    seed: Any,
    log_likelihood: bool,
    options: dict[str, Any],
) -> Any:
    """Run `pm.sample`, and turn whatever Ctrl-C leaves behind into a KeyboardInterrupt."""
    chains, draws = shape
    defaults = {
        "random_seed": seed,
        "quiet": not options["progressbar"],
        "compute_convergence_checks": False,
    }
    try:
        result = pm.sample(draws, chains=chains, model=model, **defaults | options)
    except ValueError as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # nutpie was collecting its draws
            raise error.__context__ from None
        raise
    if _interrupted(result["posterior"], chains, draws):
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
