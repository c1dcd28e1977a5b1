"""Functions of a draw whose distribution is known exactly, if the draw is from the posterior.

Each draw is standardised by the posterior given its own τ, and for the joint structure by its own
φ too. That leaves T, Gamma and normal variables whatever the prior on τ is.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from .._distributions import quick_cdf
from .._inference import ConjugatePosterior
from .._linalg import Array, blocks, column_squares
from .draws import Draws

_FAR = 1e100  # absurd draws are clipped to this, so that their squares stay finite
_TINY, _HUGE = 1e-300, 1e300  # bounds that keep a logarithm finite
_SMALLEST_TAIL = 1e-15  # a rank nearer to 1 than this cannot be told from 1
_ROUNDED_TAU = 1e-5  # the relative error of a τ that is stored with six digits
_LOST_TO_CANCELLATION = 1e-8  # a χ² that is found as a difference is not resolved below this

# The work is done in blocks of about these sizes.
_CACHED_VALUES = 2**17  # pivots that are yielded together, and stay in the cache while tested
_STANDARDISED_VALUES = 2**19  # draws of coefficients that are standardised together
_ROTATED_VALUES = 2**20  # draws of coefficients that are rotated together
_FEWEST_ROTATED_DRAWS = 256


class Pivots(NamedTuple):
    """Some pivots, with a row for each quantity and a column for each draw, chain after chain."""

    names: Sequence[str]
    score: Array  # of mean 0 and sd 1, if the draws are right
    rank: Array  # uniform on (0, 1), if the draws are right
    log_sd: float = math.nan  # if the score is a standardised logarithm, the sd of that logarithm


class Standardised:
    """Draws, standardised by the exact posterior. Each method gives one kind of pivot."""

    are_independent = True  # the directions of each other, and φ, τ and the summaries likewise

    def __init__(self, draws: Draws, conjugate: ConjugatePosterior, names: Sequence[str]) -> None:
        self._names = names
        self._beta = draws.beta.reshape(-1, len(names))
        self._phi = draws.phi.ravel()
        self._tau = None if draws.tau is None else draws.tau.ravel()
        self._tau_posterior = conjugate.tau
        self._coefficients = conjugate.reduced.coefficients()

        tau = np.array([conjugate.tau.mean()]) if self._tau is None else self._tau
        # Asking for accuracy at an infinite τ makes the principal directions orthonormal.
        self._conjugate = conjugate.given(0.0, also_accurate_at=np.append(tau, np.inf))
        evidence = self._conjugate.evidence.diagonalised()
        self._nodes = evidence.nodes(tau, np.ones(len(tau)))
        self._df = evidence.df
        self._free = ~conjugate.fixed
        self._shrunk_count = int(np.count_nonzero(conjugate.reduced.scale)) if tau.any() else 0

    def coefficients(self) -> Iterator[Pivots]:
        """Yield (β_j − its location) / its scale, which is T distributed, for each free β_j."""
        conjugate = self._conjugate
        df = self._df
        draw_count = len(self._beta)
        size = max(_STANDARDISED_VALUES // draw_count, conjugate.spectrum.rank // 2, 1)
        for block in blocks(len(self._names), size):
            free = np.flatnonzero(self._free[block])
            parts = conjugate.parts(self._coefficients, block).take(free)
            location, squared_scale = conjugate.gamma.student_t(parts, self._nodes)
            location += self._coefficients.offset[block][free]
            beta = self._beta[:, block if self._free[block].all() else block.start + free]
            t = beta - location
            t /= np.sqrt(squared_scale, out=squared_scale)
            for rows in blocks(len(free), _CACHED_VALUES // draw_count):
                some = np.clip(t[:, rows].T, -_FAR, _FAR, order="C")
                rank = quick_cdf(df, some.copy())
                # Up to 4 df a T has no fourth moment, and the sd of a sample says nothing.
                score = some * math.sqrt(1 - 2 / df) if df > 4 else normal_scores(rank)
                names = [f"beta[{self._names[j]}]" for j in block.start + free[rows]]
                yield Pivots(names, score, rank)

    def phi(self) -> Pivots:
        """Return φb', which is χ² distributed on a' degrees of freedom."""
        return _chi_square("phi", self._phi * self._nodes.noise * self._df, self._df, power=1)

    def tau(self) -> Iterator[Pivots]:
        """Yield τ's rank in its marginal posterior, or nothing if τ is fixed."""
        if self._tau is None:
            return
        nodes = self._tau_posterior.dense_nodes
        logs = np.log(np.maximum(nodes.tau, _TINY))
        mean = float(np.average(logs, weights=nodes.weight))
        sd = math.sqrt(np.average((logs - mean) ** 2, weights=nodes.weight))
        # A file's rounding can put a draw on the edge of a bounded prior, so it is moved inside.
        tau = self._tau[None]
        lowest, highest = self._tau_posterior.ppf([0, 1])
        for edge, inwards in (lowest, _ROUNDED_TAU), (highest, -_ROUNDED_TAU):
            on_edge = np.isclose(tau, edge, rtol=_ROUNDED_TAU, atol=0)
            tau = np.where(on_edge, edge * (1 + inwards), tau)
        score = (np.log(tau) - mean) / sd
        yield Pivots(["tau"], score, self._tau_posterior.cdf(tau), log_sd=sd)

    def directions(self) -> Iterator[Pivots]:
        """Yield β along the flat and principal directions: independent normals, given φ."""
        white, _ = self._white
        flat_count = self._conjugate.reduced.flat_count
        names = [f"unshrunk direction {j + 1}" for j in range(flat_count)]
        names += [f"principal direction {j + 1}" for j in range(len(white) - flat_count)]
        for rows in blocks(len(white), _CACHED_VALUES // white.shape[1]):
            yield Pivots(names[rows], white[rows], special.ndtr(white[rows]))

    def summaries(self) -> Iterator[Pivots]:
        """Yield sums over all directions, which show an error too small to see in any one."""
        white, unseen_squares = self._white
        spectrum = self._conjugate.spectrum
        if len(white):
            yield _chi_square("spread of beta", column_squares(white), len(white), power=0.5)
        unseen_count = self._shrunk_count - spectrum.rank
        if unseen_count > 0:
            unseen_squares = np.maximum(unseen_squares, _LOST_TO_CANCELLATION)
            yield _chi_square(
                "spread of beta outside the data's span", unseen_squares, unseen_count, power=0.5
            )
        if self._shrunk_count and self._conjugate.gamma.z.any():
            variances = self._conjugate.gamma.variances(self._nodes.tau)
            # Too much or too little shrinkage moves β along this unit vector, which points
            # from the prior mean to the posterior mean.
            away = (np.abs(self._conjugate.gamma.means(variances)) / np.sqrt(variances)).T
            away /= np.sqrt(column_squares(away))
            along = (white[-spectrum.rank :] * away).sum(axis=0, keepdims=True)
            yield Pivots(["beta's distance from the prior mean"], along, special.ndtr(along))

    @cached_property
    def _white(self) -> tuple[Array, Array]:
        """Whiten each draw, given its φ and τ.

        The first array has a row for each direction that the data inform, flat ones first, and is
        standard normal. The second is each draw's χ² over all other directions, where the posterior
        is the prior. It is found by difference, so those directions are never formed.
        """
        spectrum = self._conjugate.spectrum
        count = len(self._beta)
        flat = np.empty((count, self._conjugate.reduced.flat_count))
        seen = np.empty((count, spectrum.rank))
        squares = np.empty(count)
        for rows in blocks(count, max(_ROTATED_VALUES // len(self._names), _FEWEST_ROTATED_DRAWS)):
            gamma, flat[rows] = self._coefficients.invert(self._beta[rows])
            seen[rows] = spectrum.coordinates(gamma)
            squares[rows] = column_squares(gamma.T)
        # Signs are chosen so that "too high" means a larger flat coefficient or, in a principal
        # direction, further from the prior mean.
        flat *= np.sign(self._conjugate.reduced.flat_inverse.diagonal())
        if self._shrunk_count:
            variances = self._conjugate.gamma.variances(self._nodes.tau)
            squares = (squares - column_squares(seen.T)) * self._phi / self._nodes.tau
            seen -= self._conjugate.gamma.means(variances)
            seen *= np.copysign(1, self._conjugate.gamma.z) / np.sqrt(variances)
            flat = np.hstack([flat, seen])
        flat *= np.sqrt(self._phi)[:, None]
        return np.clip(np.nan_to_num(flat.T), -_FAR, _FAR, order="C"), squares


def _chi_square(name: str, values: Array, df: float, power: float) -> Pivots:
    """Make a pivot of a χ² variable. The quantity that `name` describes is its `power`.

    The score is the standardised logarithm: log(χ²/2) has the mean ψ(df/2) and variance ψ'(df/2).
    """
    half = np.clip(np.nan_to_num(values[None] / 2), _TINY, _HUGE)
    sd = math.sqrt(special.polygamma(1, df / 2))
    score = (np.log(half) - special.digamma(df / 2)) / sd
    return Pivots([name], score, special.gammainc(df / 2, half), power * sd)


def normal_scores(rank: Array) -> Array:
    """Transform uniform ranks into standard normal values, all of them finite."""
    return np.asarray(special.ndtri(np.clip(rank, _SMALLEST_TAIL, 1 - _SMALLEST_TAIL)))


def sample_ranks(values: Array) -> Array:
    """Compute, for each value, the share of the sample that lies below it."""
    return np.asarray(np.searchsorted(np.sort(values), values) / len(values))
