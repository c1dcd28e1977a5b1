"""What is wrong with draws as they stand, before any comparison of distributions."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from .._base import counted, in_terms, listing
from .._linalg import Array, Mask
from .._results import Posterior
from .autocorrelation import echo
from .draws import Draws

_FEWEST_DRAWS, _SHORTEST_CHAIN = 400, 20
ENOUGH_ESS = 100
# Among thousands of estimates of an adequate ESS, the lowest is about half of the truth.
_LOWEST_ESS = ENOUGH_ESS / 2
_SAME_TAU = 0.01  # a smaller relative difference may be rounding, and would explain no failure


def impossible(draws: Draws, names: Sequence[str], fixed: Mask, values: Array) -> Iterator[str]:
    """Values that the posterior rules out. The `fixed` coefficients must equal their `values`."""
    total = counted(draws.phi.size, "draw")
    if not (finite := np.isfinite(draws.beta)).all():
        which = listing(np.compress(~finite.all(axis=(0, 1)), names).tolist())
        count = np.count_nonzero(~finite.all(axis=2))
        yield f"beta is NaN or infinite in {count:,} of {total}, for {which}."
    for name, scalar in draws.scalars().items():
        if count := np.count_nonzero(~((scalar > 0) & (scalar < np.inf))):
            name = "phi (or sigma)" if name == "phi" else name
            yield f"{name} is NaN, infinite, zero or negative in {count:,} of {total}."
    moved = ~np.isclose(draws.beta[..., fixed], values[fixed], rtol=1e-5, atol=0).all(axis=(0, 1))
    if moved.any():
        which = listing(np.compress(fixed, names)[moved].tolist())
        yield f"The prior fixes {which} (a constant column, or tau = 0), but the draws differ."


def too_few(draws: Draws) -> Iterator[str]:
    chains, length = draws.phi.shape
    if draws.phi.size < _FEWEST_DRAWS or length < _SHORTEST_CHAIN:
        yield (
            f"Too few draws: {counted(chains, 'chain')} of {length:,}. A check needs "
            f"{_FEWEST_DRAWS} in all, and {_SHORTEST_CHAIN} in each chain."
            + (" Are the axes (chain, draw), and not (draw, chain)?" if chains > length else "")
        )


def other_tau(values: Array, post: Posterior) -> Iterator[str]:
    """For a fit that fixes τ, or has none: whether the draws were made at another."""
    fitted = post._conjugate.tau.mean()
    if np.allclose(values, fitted, rtol=_SAME_TAU, atol=0):
        return
    if constant := bool((values == values[0]).all()):
        theirs = f"{values[0]:.6g}"
    else:
        theirs = f"from {values.min():.3g} to {values.max():.3g}"
    ours = f"the fit fixes it at {fitted:.6g}" if post._prior.has_scale else "the fit has none"
    remedy = f"fit with {_tau_option(values[0])}" if constant else "let the fit integrate tau out"
    yield (
        f"tau is {theirs} in the draws, but {ours}. Give both the same prior: {remedy}, or change "
        "the sampler's. If that variable is not the shrinkage scale, leave it out of the draws."
    )


def constant_tau(draws: Draws) -> Iterator[str]:
    """For a fit that integrates τ out: whether the sampler moved, but held τ fixed."""
    if draws.tau is not None and not np.ptp(draws.tau) and np.ptp(draws.phi):
        value = draws.tau.flat[0]
        yield (
            f"tau is {value:.6g} in every draw, but the fit integrates it out. If the sampler "
            f"fixes tau, fit with {_tau_option(value)}; if not, its tau is stuck."
        )


def _tau_option(value: float) -> str:
    return in_terms(f"Shrinkage(tau={value:.6g})", f"--tau {value:.6g}")


def divergent(flags: Mask) -> Iterator[str]:
    if count := int(flags.sum()):
        yield (
            f"The sampler reports {counted(count, 'divergence')} in {counted(flags.size, 'draw')}, "
            "so it may have missed part of the posterior. Raise its target acceptance rate, or "
            "reparametrise."
        )


def stuck(draws: Draws, names: Sequence[str], fixed: Mask) -> Iterator[str]:
    chains, length = draws.phi.shape
    suspects = np.flatnonzero((draws.beta[:, 0] == draws.beta[:, -1]).any(axis=0) & ~fixed)
    series = draws.scalars() | {f"beta[{names[j]}]": draws.beta[..., j] for j in suspects.tolist()}
    still = {name: np.count_nonzero(np.ptp(values, axis=1) == 0) for name, values in series.items()}
    # Among many short Metropolis chains, a few reject every step by chance.
    allowed = chains // 20 if length < 100 else 0
    if which := [name for name, count in still.items() if count > allowed]:
        yield (
            f"{max(still.values()):,} of {counted(chains, 'chain')} stuck, never moving in "
            f"{listing(which, show=str)}. Look at the start, the step size and the acceptance rate."
        )


def out_of_order(draws: Draws) -> Iterator[str]:
    """Dependence between draws that are not neighbours would pass for extra information."""
    phi = draws.phi.ravel()
    keys = np.column_stack([phi, draws.beta.reshape(len(phi), -1)[:, :4]])
    moves = keys[np.append(True, (keys[1:] != keys[:-1]).any(axis=1))]
    if (share := 1 - len(np.unique(moves, axis=0)) / len(moves)) > 0.05:
        yield (
            f"{share:.0%} of the draws return to an earlier one. Give each chain its own seed, "
            "keep the draws in the order in which they were made, and do not resample them."
        )
    elif lag := echo(np.searchsorted(np.sort(phi), phi) / len(phi)):
        yield (
            f"The draws are not separate chains in order: with the chains end to end, phi's "
            f"correlation returns after {lag:,} draws. Give each chain its own seed, use the axes "
            "(chain, draw), not (draw, chain), and do not flatten an ensemble."
        )


def slow_mixing(tests: pd.DataFrame) -> Iterator[str]:
    marginal = tests[tests["statistic"].isin(["mean", "sd"])]
    ess = marginal["ess"]
    typical = ess.groupby([marginal["family"], marginal["statistic"]]).transform("median")
    slow = (ess < _LOWEST_ESS) | (typical.where(marginal["family"] != "overall", ess) < ENOUGH_ESS)
    if slow.any():
        worst = marginal[slow].sort_values("ess").iloc[0]
        yield (
            f"The chains mix too slowly, or disagree: the effective sample size is "
            f"{worst['ess']:.0f} for {worst['quantity']}, and a check needs {ENOUGH_ESS}. Draw "
            "more, leave out the warm-up, or reparametrise."
        )
