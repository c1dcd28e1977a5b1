"""`select`, which takes the caller's data to the posterior over sets of large effects."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from .._base import in_terms, log, option
from .._inference import ConjugatePosterior, posterior_of, require_background, specified_and_reduced
from .._inference.selection import SetModel, posterior_over_sets, require_models, require_selectable
from .._inputs import (
    DEFAULT_PRIOR,
    Data,
    GPrior,
    Shrinkage,
    as_generator,
    require_prior,
    require_switch,
)
from .._reduction import Training
from .fitting import intake
from .saved_selection import Selected
from .selection import Selection


def select(
    X: Any,
    y: Any,
    prior: Shrinkage | GPrior = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    background: bool = True,
    models: str = "sparse",
    rng: np.random.Generator | int | None = 0,
    missing: str | None = None,
    na: Iterable[float] | None = None,
) -> Selection:
    """Find which columns have large effects, on top of a background in which all have small ones.

    With no large effect, the model is that of `fit`. With few columns every set of them is
    enumerated. Otherwise the sets are sampled until the Monte Carlo error is small.

    Parameters
    ----------
    X, intercept, weights, missing, na
        As for `fit`.
    y : array_like, shape (n,)
        The response. Text or categories with two levels are taken as 0 and 1.
    prior : Shrinkage or GPrior, default Shrinkage()
        That of the background, with no groups. Its kept columns are in every model. `GPrior` is
        the prior of each set's effects, and gives classical model averaging with no background.
    background : bool, default True
        If False, a column without a large effect has none at all. That suits few columns.
    models : {"sparse", "uniform", "sizes"}, default "sparse"
        The prior on the set of large effects. "sparse" gives the empty set half of the weight, and
        k effects a share in proportion to 1/k. "uniform" takes all sets alike, and "sizes" all
        sizes of set.
    rng : numpy.random.Generator, int or None, default 0
        A generator for the sampler, or a seed for one.

    Returns
    -------
    Selection
        Print it for an overview. If the sampler did not converge, the `conjreg` logger says so.

    Raises
    ------
    ValueError
        If the input cannot be fitted. The message gives the cause and the remedy.

    Examples
    --------
    >>> import numpy as np
    >>> import conjreg as cr
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 4))
    >>> found = cr.select(X, 2 * X[:, 1] + rng.normal(size=60), background=False)
    >>> found.inclusion.round().tolist()
    [0.0, 1.0, 0.0, 0.0]
    """
    require_prior(prior, intercept)
    _require_choices(prior, background, models)
    try:
        generator = as_generator(rng)
    except (TypeError, ValueError):
        raise ValueError(f"{option('rng')} takes a whole number from 0 up; got {rng!r}.") from None
    training = intake(X, y, weights, prior, intercept, several=False, na=na, missing=missing)
    require_selectable(training.observations.used, training.columns.count)
    if isinstance(prior, GPrior):
        conjugate, selected = _under_zellner(training, prior, models, generator)
    else:
        conjugate = posterior_of(training, prior)
        sets = posterior_over_sets(SetModel.of(conjugate, models, bool(background)), generator)
        selected = Selected(sets=sets, background=bool(background), models=models)
    found = Selection(conjugate, selected, _own_rows(training))
    for doubt in found._doubts:
        log.warning(doubt)
    return found


def _under_zellner(
    training: Training, prior: GPrior, models: str, rng: np.random.Generator
) -> tuple[ConjugatePosterior, Selected]:
    """Each set has a prior of its own, so the fit serves only to supply standardised columns."""
    specified_and_reduced(training, prior)  # This refuses columns for which there is no such prior.
    plain = Shrinkage(keep=prior.keep, noise_df=prior.noise_df, noise_variance=prior.noise_variance)
    conjugate = posterior_of(training, plain)
    sets = posterior_over_sets(SetModel.zellners(conjugate, models, prior.g), rng)
    return conjugate, Selected(replace(sets, zellners_g=prior.g), background=False, models=models)


def _require_choices(prior: Shrinkage | GPrior, background: object, models: object) -> None:
    require_switch("background", background)
    require_models(models)
    if isinstance(prior, GPrior):
        return
    require_background(prior, "select")
    if not background and prior.tau is not None:
        raise ValueError(
            f"{option('tau')} is the scale of the background, and "
            f"{in_terms('background=False', '--no-background')} has none. Leave one of them out."
        )


def _own_rows(training: Training) -> Data | None:
    """The rows for leave-one-out, safe from changes to the caller's arrays."""
    if not isinstance(training, Data):
        return None
    X = training.X
    return replace(
        training,
        X=X if X.is_external else X.copy("Give X as a memory-mapped file, which is not copied."),
        y=training.y.copy(),
        weights=None if training.weights is None else training.weights.copy(),
    )
