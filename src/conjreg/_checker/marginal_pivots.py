"""Pivots for a posterior that integrates out more than τ: several scales, or a cap.

Given τ alone that posterior has no closed form, so each quantity is ranked in its own marginal
distribution. Such ranks are uniform, but they are not independent of each other.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from .._distributions import Distribution, Tabulated
from .._inference import (
    ConjugatePosterior,
    Marginals,
    MixedPosterior,
    ScalesPosterior,
    noise_distribution,
)
from .._linalg import Array, Index, blocks
from .._reduction import Combinations
from .draws import Draws
from .pivots import Pivots, Standardised, normal_scores

# A marginal's CDF is found at the draws' own quantiles for these normal scores, and interpolated.
_KNOTS = np.linspace(-4.5, 4.5, 61)
_PRINCIPAL_DIRECTIONS = 100
_AT_ONCE = 16  # quantities


class MarginalRanks:
    """Draws, ranked in their exact marginals. The methods are those of `Standardised`."""

    are_independent = False

    def __init__(self, draws: Draws, conjugate: MixedPosterior, names: Sequence[str]) -> None:
        self._conjugate, self._names = conjugate, names
        self._beta = draws.beta.reshape(-1, len(names))
        self._phi = draws.phi.ravel()
        self._tau = None if draws.tau is None else draws.tau.ravel()
        self._coefficients = conjugate.reduced.coefficients()

    def coefficients(self) -> Iterator[Pivots]:
        names = [f"beta[{name}]" for name in self._names]
        free = np.flatnonzero(~self._conjugate.fixed)
        return self._ranked(self._coefficients, self._beta, names, free)

    def phi(self) -> Pivots:
        if isinstance(self._conjugate, ScalesPosterior):
            # Unlike `post.phi`, this table carries on smoothly beyond the farthest of its points.
            table = Tabulated(-self._conjugate.scale_points.log_noise, tail=np.inf)
            return _of_scalar("phi", table.cdf(self._phi), table)
        exact = noise_distribution(self._conjugate, power=1)
        knots = _knots(self._phi)
        score = np.interp(np.log(self._phi), np.log(knots), normal_scores(exact.cdf(knots)))
        return _of_scalar("phi", special.ndtr(score), exact)

    def tau(self) -> Iterator[Pivots]:
        if self._tau is not None:
            exact = self._conjugate.marginal_tau
            yield _of_scalar("tau", exact.cdf(self._tau), exact)

    def directions(self) -> Iterator[Pivots]:
        """The flat directions, which are normal given φ, and the leading principal ones."""
        reduced, spectrum = self._conjugate.reduced, self._conjugate.spectrum
        gamma, flat = self._coefficients.invert(self._beta)
        if reduced.flat_count:
            white = flat.T * np.sign(reduced.flat_inverse.diagonal())[:, None] * np.sqrt(self._phi)
            names = [f"unshrunk direction {j + 1}" for j in range(len(white))]
            yield Pivots(names, white, special.ndtr(white))

        count = min(spectrum.rank, _PRINCIPAL_DIRECTIONS)
        signs = np.copysign(1, self._conjugate.gamma.z)  # so that "too high" is too little shrunk
        axes = spectrum.expand(np.eye(count, spectrum.rank) * signs)
        along = Combinations(np.zeros(count), np.zeros((count, reduced.flat_count)), axes)
        names = [f"principal direction {j + 1}" for j in range(count)]
        yield from self._ranked(along, along.apply(gamma), names, np.arange(count))

    def summaries(self) -> Iterator[Pivots]:
        """No sum over the directions has a known distribution."""
        return iter(())

    def _ranked(
        self, combinations: Combinations, values: Array, names: Sequence[str], wanted: Index
    ) -> Iterator[Pivots]:
        knots = _knots(values)
        exact = normal_scores(Marginals(self._conjugate, combinations, "", names).cdf(knots))
        for part in blocks(len(wanted), _AT_ONCE):
            chosen = wanted[part].tolist()
            score = np.array([np.interp(values[:, j], knots[:, j], exact[:, j]) for j in chosen])
            yield Pivots([names[j] for j in chosen], score, special.ndtr(score))


def _knots(values: Array) -> Array:
    """Choose the draws at which each column's exact CDF is found. They span all the others."""
    knots = np.quantile(values, special.ndtr(_KNOTS), axis=0, method="inverted_cdf")
    knots[0], knots[-1] = values.min(axis=0), values.max(axis=0)
    return np.asarray(knots)


def _of_scalar(name: str, ranks: Array, exact: Distribution) -> Pivots:
    rank = ranks[None]
    below, above = np.log(exact.ppf(special.ndtr([-1.0, 1.0])))
    return Pivots([name], normal_scores(rank), rank, log_sd=(above - below) / 2)


def pivots_of(
    draws: Draws, conjugate: ConjugatePosterior, names: Sequence[str]
) -> Standardised | MarginalRanks:
    if isinstance(conjugate, MixedPosterior):
        return MarginalRanks(draws, conjugate, names)
    return Standardised(draws, conjugate, names)


def is_given_tau(draws: Draws, conjugate: ConjugatePosterior) -> bool:
    """Whether each draw is tested against the posterior given its own τ."""
    return draws.tau is not None and not isinstance(conjugate, MixedPosterior)
