"""What is wrong with draws as they stand, before any comparison of distributions."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from .._linalg import Array, Mask
from .._wording import counted, listing
from ._autocorrelation import estimate_means
from ._draws import Draws

_FEWEST_DRAWS, _SHORTEST_CHAIN = 400, 20
ENOUGH_ESS = 100
# Among thousands of estimates of an adequate ESS, the lowest is about half of the truth.
_LOWEST_ESS = ENOUGH_ESS / 2


def impossible(draws: Draws, names: Sequence[str], fixed: Mask, values: Array) -> Iterator[str]:
    """Values that the posterior rules out. The `fixed` coefficients must equal their `values`."""
    total = counted(draws.phi.size, "draw")
    if not (finite := np.isfinite(draws.beta)).all():
        which = listing(np.compress(~finite.all(axis=(0, 1)), names).tolist())
        count = np.count_nonzero(~finite.all(axis=2))
        yield f"beta is NaN or infinite in {count:,} of {total}, for {which}."
    for name, scalar in draws.scalars().items():
        if count := np.count_nonzero(~((scalar > 0) & (scalar < np.inf))):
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
        )


def stuck(draws: Draws, names: Sequence[str], fixed: Mask) -> Iterator[str]:
    suspects = np.flatnonzero((draws.beta[:, 0] == draws.beta[:, -1]).any(axis=0) & ~fixed)
    series = draws.scalars() | {f"beta[{names[j]}]": draws.beta[..., j] for j in suspects.tolist()}
    if still := [name for name, values in series.items() if not np.ptp(values, axis=1).all()]:
        yield f"A chain is stuck: it never moves in {listing(still, show=str)}."


def dependent_chains(draws: Draws) -> Iterator[str]:
    """Chains that move together would pass for more draws than they are."""
    chains = len(draws.phi)
    centred = np.log(draws.phi) - np.log(draws.phi).mean(axis=1, keepdims=True)
    if chains == 1 or not (sd := centred.std()):
        return
    products = centred[1:] * centred[:-1] / sd**2
    mean, variance, ess, _ = np.ravel(estimate_means(products.reshape(1, -1), chains - 1))
    if mean > 0.05 and mean > 6 * math.sqrt(variance / ess):
        yield (
            f"The chains are not independent: neighbours have the correlation {mean:.2f} in phi. "
            "Give each its own seed, and check that the axes are (chain, draw), not (draw, chain)."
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
