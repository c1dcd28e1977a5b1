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
_CACHED_VALUES = 2**15


class Pivots(NamedTuple):
    """A row for each of some quantities, and a column for each draw, chain after chain."""

    names: Sequence[str]
    score: Array  # exactly, of mean 0 and sd 1
    rank: Array  # exactly, uniform on (0, 1)
    log_sd: float = math.nan  # if the score is a standardised logarithm, the sd of that logarithm


class Standardised:
    """Draws beside the exact posterior."""

    def __init__(self, draws: Draws, conjugate: ConjugatePosterior, names: Sequence[str]) -> None:
        self._names = names
        self._beta = draws.beta.reshape(-1, len(names))
        self._phi = draws.phi.ravel()
        self._tau = None if draws.tau is None else draws.tau.ravel()
        self._tau_posterior = conjugate.tau
        self._coefficients = conjugate.reduced.coefficients()

        tau = np.array([conjugate.tau.mean()]) if self._tau is None else self._tau
        # The directions must be orthonormal, which is accuracy at an infinite τ.
        self._conjugate = conjugate.given(0.0, also_accurate_at=np.append(tau, np.inf))
        evidence = self._conjugate.evidence.diagonalised()
        self._nodes = evidence.nodes(tau, np.ones(len(tau)))
        self._df = evidence.df
        self._free = ~conjugate.fixed
        self._shrunk_count = int(np.count_nonzero(conjugate.reduced.scale)) if tau.any() else 0

    def coefficients(self) -> Iterator[Pivots]:
        """(β_j − b̄_j) / its scale is T distributed."""
        conjugate, df, count = self._conjugate, self._df, len(self._beta)
        size = max(2**19 // count, conjugate.spectrum.rank // 2, 1)
        for block in blocks(len(self._names), size):
            free = np.flatnonzero(self._free[block])
            parts = conjugate.parts(self._coefficients, block).take(free)
            location, squared_scale = conjugate.gamma.student_t(parts, self._nodes)
            location += self._coefficients.offset[block][free]
            beta = self._beta[:, block]
            t = (beta if self._free[block].all() else beta[:, free]) - location
            t /= np.sqrt(squared_scale, out=squared_scale)
            for rows in blocks(len(free), _CACHED_VALUES // count):
                some = np.clip(t[:, rows].T, -_FAR, _FAR, order="C")
                rank = quick_cdf(df, some.copy())
                # With heavier tails, a sample's sd says nothing.
                score = some * math.sqrt(1 - 2 / df) if df > 4 else normal_scores(rank)
                yield Pivots(
                    [f"beta[{self._names[j]}]" for j in block.start + free[rows]], score, rank
                )

    def phi(self) -> Pivots:
        """φb' is χ² distributed, on a' degrees of freedom."""
        return _chi_square("phi", self._phi * self._nodes.noise * self._df, self._df, power=1)

    def tau(self) -> Iterator[Pivots]:
        if self._tau is not None:
            nodes = self._tau_posterior.dense_nodes
            logs = np.log(np.maximum(nodes.tau, 1e-300))
            mean = float(np.average(logs, weights=nodes.weight))
            sd = math.sqrt(np.average((logs - mean) ** 2, weights=nodes.weight))
            tau = self._tau[None]
            for edge, inwards in zip(self._tau_posterior.ppf([0, 1]), (1e-5, -1e-5), strict=True):
                # A file's rounding can put a draw on the edge of a bounded prior.
                tau = np.where(np.isclose(tau, edge, 1e-5, 0), edge * (1 + inwards), tau)
            yield Pivots(["tau"], (np.log(tau) - mean) / sd, self._tau_posterior.cdf(tau), sd)

    def directions(self) -> Iterator[Pivots]:
        """Given φ, β is independent normal along the flat and the principal directions."""
        white, flat_count = self._white[0], self._conjugate.reduced.flat_count
        names = [f"unshrunk direction {j + 1}" for j in range(flat_count)]
        names += [f"principal direction {j + 1}" for j in range(len(white) - flat_count)]
        for rows in blocks(len(white), _CACHED_VALUES // white.shape[1]):
            yield Pivots(names[rows], white[rows], special.ndtr(white[rows]))

    def summaries(self) -> Iterator[Pivots]:
        """Sums over all directions, which show an error too small to see in any one of them."""
        white, unseen_squares = self._white
        spectrum = self._conjugate.spectrum
        if len(white):
            yield _chi_square("spread of beta", column_squares(white), len(white), power=0.5)
        if (unseen := self._shrunk_count - spectrum.rank) > 0:
            unseen_squares = np.maximum(unseen_squares, 1e-8)  # less is lost to cancellation
            yield _chi_square("spread of beta outside the data's span", unseen_squares, unseen, 0.5)
        if self._shrunk_count and self._conjugate.gamma.z.any():
            tau = self._nodes.tau
            variances = self._conjugate.gamma.variances(tau)
            away = (np.abs(self._conjugate.gamma.means(variances)) / np.sqrt(variances)).T
            away /= np.sqrt(column_squares(away))
            along = (white[-spectrum.rank :] * away).sum(axis=0, keepdims=True)
            yield Pivots(["beta's distance from the prior mean"], along, special.ndtr(along))

    @cached_property
    def _white(self) -> tuple[Array, Array]:
        """Standard normal coordinates where the data inform β, and the χ² of the rest."""
        spectrum, count = self._conjugate.spectrum, len(self._beta)
        flat = np.empty((count, self._conjugate.reduced.flat_count))
        seen, squares = np.empty((count, spectrum.rank)), np.empty(count)
        for rows in blocks(count, max(2**20 // len(self._names), 1024)):
            gamma, flat[rows] = self._coefficients.invert(self._beta[rows])
            seen[rows], squares[rows] = spectrum.coordinates(gamma), column_squares(gamma.T)
        # Directions point up the flat coefficients, and away from the prior mean.
        flat *= np.sign(self._conjugate.reduced.flat_inverse.diagonal())
        if self._shrunk_count:
            tau = self._nodes.tau
            variances = self._conjugate.gamma.variances(tau)
            squares = (squares - column_squares(seen.T)) * self._phi / tau
            seen -= self._conjugate.gamma.means(variances)
            seen *= np.copysign(1, self._conjugate.gamma.z) / np.sqrt(variances)
            flat = np.hstack([flat, seen])
        flat *= np.sqrt(self._phi)[:, None]
        return np.clip(np.nan_to_num(flat.T), -_FAR, _FAR, order="C"), squares


def _chi_square(name: str, values: Array, df: float, power: float) -> Pivots:
    """`power` of the χ² variable is the quantity that the name describes."""
    half = np.clip(np.nan_to_num(values[None] / 2), 1e-300, 1e300)
    sd = math.sqrt(special.polygamma(1, df / 2))
    score = (np.log(half) - special.digamma(df / 2)) / sd
    return Pivots([name], score, special.gammainc(df / 2, half), power * sd)


def normal_scores(rank: Array) -> Array:
    return np.asarray(special.ndtri(np.clip(rank, 1e-15, 1 - 1e-15)))
