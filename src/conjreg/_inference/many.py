"""The posterior means of many responses at once."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._inputs.data import Data
from .._inputs.priors import Factors, ScaledPrior, searched_for
from .._linalg.products import ROUTE_TOLERANCE, Array, Index, Mask, blocks, product
from .._linalg.spectrum import Spectrum, rounding_error
from .._reduction.exact_fit import EXACT_AT_MOST, may_fit_falsely
from .._reduction.problem import Reduction, Reductions
from .shared_grid import LEVEL, integrate_each, maximise_each
from .tau_priors import tau_prior
from .tau_rules import Model, forms

_BLOCK = 512  # responses


class Stack(NamedTuple):
    """The shared spectrum, then a row for each response."""

    spectrum: Spectrum
    scores: Array
    rss: Array
    means: Array  # of V'γ
    alone: Mask  # these have no mean yet, and must be solved one by one
    at_limit: Mask  # "mml" is 0 or infinite
    error: Array  # what the fast route to the spectrum may have added


def stacked(model: Model, reductions: Reductions, data: Data | None) -> Stack:
    """By the fast route, unless that is too inaccurate for any of the responses."""
    first, responses = reductions.first, reductions.responses
    for form in forms(first):
        spectrum = form.spectrum
        if isinstance(model.prior, Factors) and not spectrum.orthonormal:
            continue
        scores, left_over = spectrum.of_responses(responses.y)
        unsolved = np.ones(len(scores), dtype=bool)
        rss, means = responses.rss + left_over, np.zeros(scores.shape)
        stack = Stack(spectrum, scores, rss, means, unsolved, ~unsolved, np.zeros(len(scores)))
        _fill(stack, model, first, data)
        if stack.error.max() <= ROUTE_TOLERANCE:
            break
    stack.alone[0] = True  # which raises any error that the prior and the design share
    return stack


def _fill(stack: Stack, model: Model, reduction: Reduction, data: Data | None) -> None:
    prior, (spectrum, scores, rss, means, alone, at_limit, error) = model.prior, stack
    count = prior.k if isinstance(prior, Factors) and isinstance(prior.k, int) else spectrum.rank
    given = prior.tau if isinstance(prior, ScaledPrior) else 1.0
    suspect = (
        data
        and not isinstance(given, float)
        and not prior.noise_df
        and may_fit_falsely(spectrum, reduction, data, model.observations)
    )
    if searched_for(prior) or count > spectrum.rank or suspect:
        return
    if not count:
        alone[:] = False
        return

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

    def given_tau(tau: Array) -> Array:
        """For each τ, the variances of V'γ and then the rounding error."""
        variances = typical.form.spectrum.variances(np.minimum(tau, typical.ceiling))
        return np.column_stack([variances, rounding_error(spectrum, tau)])

    def settle(members: Index, averages: Array) -> None:
        means[members, :count] = averages[:, :-1] * np.sqrt(eigenvalues) * scores[members, :count]
        alone[members], error[members] = False, averages[:, -1]

    variance = reduction.total_variance * spectrum.share(np.ones(count))
    for block in blocks(len(scores), _BLOCK):
        members = block.start + np.flatnonzero(regular[block])
        if not len(members):
            continue
        if isinstance(given, float):
            settle(members, given_tau(np.array([given])))
        elif isinstance(given, str):
            low, high = typical.log_tau_range()
            top = math.inf if not rest.any() else math.nan
            best = maximise_each(log_evidences, members, low - LEVEL, high + LEVEL, (0.0, top))
            settle(members[best >= 0], given_tau(best[best >= 0]))
            at_limit[members] = np.isin(best, [0, np.inf])
        else:
            for some, tau, weight, _ in integrate_each(
                log_evidences, members, tau_prior(given, variance), typical
            ):
                settle(some, product(weight.T, given_tau(tau)))
