"""The posterior means of many responses at once."""

import math
from dataclasses import replace

import numpy as np

from ._exact_fit import EXACT_AT_MOST, may_fit_falsely
from ._learn import Model
from ._linalg import Array, Index, Mask, blocks, product
from ._priors import Factors, ScaledPrior, searched_for
from ._reduction import Reduction
from ._shared_grid import LEVEL, integrate_each, maximise_each
from ._spectrum import Spectrum
from ._tau_priors import tau_prior
from ._training import Data

_BLOCK = 512  # responses


def stacked_means(
    model: Model,
    reduction: Reduction,
    spectrum: Spectrum,
    scores: Array,
    rss: Array,
    data: Data | None,
) -> tuple[Array, Index, Mask]:
    """Each response's posterior mean of V'γ, those that must be solved alone instead, and which
    of the rest have "mml" at 0 or infinity."""
    prior, means = model.prior, np.zeros(scores.shape)
    alone, at_limit = np.ones(len(scores), dtype=bool), np.zeros(len(scores), dtype=bool)
    count = prior.k if isinstance(prior, Factors) and isinstance(prior.k, int) else spectrum.rank
    given = prior.tau if isinstance(prior, ScaledPrior) else 1.0
    suspect = (
        data
        and not prior.noise_df
        and may_fit_falsely(spectrum, reduction, data, model.observations)
    )
    if searched_for(prior) or count > spectrum.rank or (suspect and not isinstance(given, float)):
        return means, np.flatnonzero(alone), at_limit
    if not count:
        return means, np.flatnonzero(alone & isinstance(prior, Factors)), at_limit

    eigenvalues = spectrum.eigenvalues[:count]
    rest = rss + np.einsum("ij,ij->i", scores[:, count:], scores[:, count:])
    squares = scores[:, :count] ** 2
    typical = model.evidence(
        replace(spectrum, eigenvalues=eigenvalues, scores=np.ones(count), rss=1.0), reduction
    )
    total = squares.sum(axis=1)
    # An exact fit, or a constant response, has a limit that takes more care.
    regular = (total > 0) & (
        (rest > EXACT_AT_MOST * total) | (count == model.observations.used - reduction.flat_count)
    )
    rest += typical.prior_squares

    def log_evidences(tau: Array, members: Index) -> Array:
        signal = np.outer(tau, eigenvalues)
        misfit = product(1 / (1 + signal), squares[members].T) + rest[members]
        misfit /= total[members] + rest[members]
        heights = np.log(np.maximum(misfit, 1e-300, out=misfit), out=misfit)
        heights *= -typical.df / 2
        heights -= np.log1p(signal).sum(axis=1, keepdims=True) / 2
        return np.asarray(heights)

    def variances(tau: Array) -> Array:
        return typical.form.spectrum.variances(np.minimum(tau, typical.ceiling))

    def settle(members: Index, mean_variances: Array) -> None:
        means[members, :count] = mean_variances * np.sqrt(eigenvalues) * scores[members, :count]
        alone[members] = False

    variance = reduction.total_variance * eigenvalues.sum() / spectrum.eigenvalues.sum()
    for block in blocks(len(scores), _BLOCK):
        members = block.start + np.flatnonzero(regular[block])
        if not len(members):
            continue
        if isinstance(given, float):
            settle(members, variances(np.array([given])))
        elif isinstance(given, str):
            low, high = typical.log_tau_range()
            top = math.inf if not rest.any() else math.nan
            best = maximise_each(log_evidences, members, low - LEVEL, high + LEVEL, (0.0, top))
            settle(members[best >= 0], variances(best[best >= 0]))
            at_limit[members] = np.isin(best, [0, np.inf])
        else:
            for some, tau, weight, _ in integrate_each(
                log_evidences, members, tau_prior(given, variance), typical
            ):
                settle(some, product(weight.T, variances(tau)))
    alone[0] = True  # which raises any error that the prior and the design share
    return means, np.flatnonzero(alone), at_limit
