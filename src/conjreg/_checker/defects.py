"""What is wrong with draws as they stand, apart from any comparison of distributions.

A function that reports yields a sentence for each defect that it finds, or nothing if all is well.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from .._base import counted, in_terms, listing
from .._linalg import Array, Mask
from .._results import Posterior
from .autocorrelation import echo
from .dependence import SHORTEST_CHAIN
from .draws import Draws
from .pivots import sample_ranks

_FEWEST_DRAWS = 400
ENOUGH_ESS = 100
# Among thousands of estimates of an adequate ESS, the lowest is about half of the truth.
_LOWEST_ESS = ENOUGH_ESS / 2
_SAME_TAU = 0.01  # a smaller relative difference may be rounding, and would explain no failure
_SAME_COEFFICIENT = 1e-5  # the relative error of a value that is stored with six digits
# Among short Metropolis chains, as many as one in twenty may reject every step by chance.
_SHORT_CHAIN = 100
_CHAINS_PER_STILL_ONE = 20
_MOST_RETURNS = 0.05  # the share of moves that may land on an earlier draw


def impossible(draws: Draws, names: Sequence[str], fixed: Mask, values: Array) -> Iterator[str]:
    """Report values that the posterior rules out. `fixed` coefficients must equal `values`."""
    total = counted(draws.phi.size, "draw")
    finite = np.isfinite(draws.beta)
    if not finite.all():
        which = listing(np.compress(~finite.all(axis=(0, 1)), names).tolist())
        count = np.count_nonzero(~finite.all(axis=2))
        yield f"beta is NaN or infinite in {count:,} of {total}, for {which}."
    for name, scalar in draws.scalars().items():
        possible = (scalar > 0) & (scalar < np.inf)
        if count := np.count_nonzero(~possible):
            subject = "phi (or sigma)" if name == "phi" else name
            yield f"{subject} is NaN, infinite, zero or negative in {count:,} of {total}."
    in_place = np.isclose(draws.beta[..., fixed], values[fixed], rtol=_SAME_COEFFICIENT, atol=0)
    moved = ~in_place.all(axis=(0, 1))
    if moved.any():
        which = listing(np.compress(fixed, names)[moved].tolist())
        yield (
            f"The prior fixes {which} (a constant column, or tau = 0), but the draws have other "
            "values."
        )


def too_few(draws: Draws) -> Iterator[str]:
    """Report draws that are too few for their standard errors to be estimated."""
    chains, length = draws.phi.shape
    if draws.phi.size < _FEWEST_DRAWS:
        yield (
            f"Too few draws: {counted(chains, 'chain')} of {length:,}. A check needs "
            f"{_FEWEST_DRAWS} in all."
        )


def other_tau(values: Array, post: Posterior) -> Iterator[str]:
    """Report draws that were made at another τ, for a fit that fixes τ or has none."""
    fitted = post._conjugate.tau.mean()
    if np.allclose(values, fitted, rtol=_SAME_TAU, atol=0):
        return
    if (values == values[0]).all():
        theirs = f"{values[0]:.6g}"
        remedy = f"fit with {_tau_option(values[0])}"
    else:
        theirs = f"from {values.min():.3g} to {values.max():.3g}"
        remedy = "let the fit integrate tau out"
    ours = f"the fit fixes it at {fitted:.6g}" if post._prior.has_scale else "the fit has none"
    yield (
        f"tau is {theirs} in the draws, but {ours}. Give both the same prior: {remedy}, or change "
        "the sampler's. If that variable is not the shrinkage scale, leave it out of the draws."
    )


def constant_tau(draws: Draws) -> Iterator[str]:
    """Report a sampler that moved φ but held τ still, for a fit that integrates τ out."""
    if draws.tau is not None and np.ptp(draws.tau) == 0 and np.ptp(draws.phi) > 0:
        value = draws.tau.flat[0]
        yield (
            f"tau is {value:.6g} in every draw, but the fit integrates it out. If the sampler "
            f"fixes tau, fit with {_tau_option(value)}; if not, its tau is stuck."
        )


def _tau_option(value: float) -> str:
    return in_terms(f"Shrinkage(tau={value:.6g})", f"--tau {value:.6g}")


def divergent(flags: Mask) -> Iterator[str]:
    """Report the transitions that the sampler itself marked as divergent."""
    if count := int(flags.sum()):
        yield (
            f"The sampler reports {counted(count, 'divergence')} in {counted(flags.size, 'draw')}, "
            "so it may have missed part of the posterior. Raise its target acceptance rate, or "
            "reparametrise."
        )


def unused_weights(name: str | None) -> Iterator[str]:
    """Report log weights that came with the draws, but that the check was not asked to use."""
    if name:
        remedy = in_terms(f"log_weights={name!r}", "--log-weights")
        yield f"The draws have log weights, which were not used. To use them, give {remedy}."


def plain_weights(log_weights: Array | None) -> Iterator[str]:
    """Report log weights that look like weights, scaled by their sum, their mean or the largest."""
    if log_weights is None or log_weights.min() < 0 or np.ptp(log_weights) == 0:
        return
    if log_weights.max() <= 1 or np.isclose(log_weights.mean(), 1):
        yield (
            "The log weights look like plain weights: they lie between 0 and 1, or have a mean "
            "of 1. If they are plain weights, give their logarithms."
        )


def stuck(draws: Draws, names: Sequence[str], fixed: Mask) -> Iterator[str]:
    """Report variables that never move in some chain, although the prior does not fix them."""
    chains, length = draws.phi.shape
    if length < SHORTEST_CHAIN:  # it may well reject every step, and its errors allow for that
        return
    # Only a coefficient that ends a chain where it began needs a closer look.
    suspects = np.flatnonzero((draws.beta[:, 0] == draws.beta[:, -1]).any(axis=0) & ~fixed)
    series = draws.scalars() | {f"beta[{names[j]}]": draws.beta[..., j] for j in suspects.tolist()}
    still = {name: np.count_nonzero(np.ptp(values, axis=1) == 0) for name, values in series.items()}
    allowed = chains // _CHAINS_PER_STILL_ONE if length < _SHORT_CHAIN else 0
    which = [name for name, count in still.items() if count > allowed]
    if which:
        yield (
            f"The sampler is stuck in {max(still.values()):,} of {counted(chains, 'chain')}, where "
            f"it never moves {listing(which, show=str)}. Look at the start, the step size and the "
            "acceptance rate."
        )


def out_of_order(draws: Draws) -> Iterator[str]:
    """Report chains that are copied, resampled or interleaved.

    These make draws depend on others that are not their neighbours. The ESS does not see such
    dependence, and would count those draws as extra information.
    """
    if share := returns_often(draws):
        yield (
            f"{share:.0%} of the moves land on an earlier draw. Give each chain its own seed, "
            "and keep the draws in the order in which they were made. If they are resampled "
            f"particles, say so with {in_terms('log_weights=0', '--log-weights 0')}."
        )
    elif lag := echo(sample_ranks(draws.phi.ravel())):
        yield (
            "The chains seem copied or out of order: when they are laid end to end, phi is "
            f"correlated with its value {lag:,} draws earlier. Give each chain its own seed, use "
            "the axes (chain, draw) and not (draw, chain), and do not flatten an ensemble."
        )


def returns_often(draws: Draws) -> float | None:
    """Find the share of moves that land on an earlier draw, if it is too large for a chain."""
    keys = draws.fingerprints()
    # A rejected Metropolis step rightly repeats the draw before it, so only moves are counted.
    differs_from_last = np.append(True, (keys[1:] != keys[:-1]).any(axis=1))
    moves = keys[differs_from_last]
    share = 1 - len(np.unique(moves, axis=0)) / len(moves)
    return share if share > _MOST_RETURNS else None


def slow_mixing(tests: pd.DataFrame, draws: Draws) -> Iterator[str]:
    """Report an ESS too low for the tests to be trusted.

    Each overall quantity needs `ENOUGH_ESS`. Coefficients and directions are many, and the lowest
    of many estimates is low by chance, so it is their median that needs it.
    """
    marginal = tests[tests["statistic"].isin(["mean", "sd"])]
    ess = marginal["ess"]
    median = ess.groupby([marginal["family"], marginal["statistic"]]).transform("median")
    typical = median.where(marginal["family"] != "overall", ess)
    slow = (ess < _LOWEST_ESS) | (typical < ENOUGH_ESS)
    if slow.any():
        worst = marginal[slow].sort_values("ess").iloc[0]
        if draws.particles is None:
            cause = "The chains mix too slowly, or disagree"
            remedy = "Draw more, leave out the warm-up, or reparametrise"
        else:
            cause = "The weighted draws are too uneven, or too much alike"
            remedy = "Draw more, improve the proposal, or move the particles further"
        yield (
            f"{cause}: the effective sample size is {worst['ess']:.0f} for {worst['quantity']}, "
            f"and a check needs {ENOUGH_ESS}. {remedy}."
        )
