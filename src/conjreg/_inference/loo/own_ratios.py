"""Ratios that are held at a mode, learned again to first order without each row or group.

When a member is one of many, it moves the mode little, and one step of Newton's method finds how
far (Rad and Maleki, JRSS B, 2020, do the same for coefficients). Let a = √τ Z'Py, let M = √τ PZ in
the member's rows, and let B = P_GG⁻¹M. The other rows have a₋ = a − M'(miss). Leaving the member
out then changes the evidence's slope in the log prior variance of column j by

    ½ (a₋ⱼ² / s₋ − aⱼ² / s + Mⱼ'Bⱼ),

and a step ω in those log variances changes the miss by −Σ ωⱼ Bⱼ a₋ⱼ, the diagonal of P_GG⁻¹ by
Σ ωⱼ Bⱼ², and b'₋ by −Σ ωⱼ a₋ⱼ². `OwnTau` learns τ again exactly, so the step omits τ's part.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from ..._base import tuning
from ..._linalg import Array, Index, Mask, blocks, product, rows_at_once
from ..groups import GroupsEvidence
from ..posterior import ConjugatePosterior
from ..scale_priors import ScalesPrior
from ..term_modes import curvature_at
from .downdate import HeldOut, log_t_density
from .group_downdate import HeldGroups
from .own_tau import Members, Mixed, OwnTau
from .stacks import times

_MOST_SCALES = 2000  # with more, the matrix of their curvature costs more than it saves
_LONGEST_STEP = 0.3  # in any log scale; a member that moves one further is refitted


class _Changes(NamedTuple):
    """What the step does to each member's rows."""

    miss: Array
    log_squared_scale: Array
    is_short: Mask  # for each member


def has_small_steps(posterior: ConjugatePosterior, members: int) -> bool:
    """Whether `OwnRatios` suits this fit. With a rival mode, one row can decide between the two."""
    ratios = posterior.ratios
    if ratios is None or posterior.factor_count or len(ratios.rivals):
        return False
    has_tau = 0 < posterior.tau.median() < np.inf
    return has_tau and members >= tuning.MANY_LEFT_OUT and 1 < len(ratios.values) <= _MOST_SCALES


class OwnRatios:
    def __init__(self, posterior: ConjugatePosterior) -> None:
        assert posterior.ratios is not None
        self._posterior, self._own_tau = posterior, OwnTau(posterior)
        self._tau, ratios = float(posterior.tau.median()), posterior.ratios.values
        evidence = posterior.ratios.evidence()
        assert isinstance(evidence, GroupsEvidence)
        # How each column's log prior variance moves with each log scale.
        of_columns = evidence.shares @ ratios
        self._shares = evidence.shares * ratios / np.where(of_columns, of_columns, 1)[:, None]
        self._steps = self._steps_per_slope(evidence, ratios, posterior.ratios.variances)

    def mixtures(self, held: Members, members: Index) -> Iterator[Mixed]:
        df = self._posterior.evidence.df - held.size
        for mixed in self._own_tau.mixtures(held, members):
            at_once = rows_at_once(held.size * self._shares.shape[0])
            spans = blocks(len(mixed.members), at_once)
            parts = (self._changes(held, mixed.members[span]) for span in spans)
            changes = _Changes._make(map(np.concatenate, zip(*parts, strict=True)))
            shape = mixed.at.miss.shape[1:]
            miss = mixed.at.miss + changes.miss.reshape(shape)
            squares = mixed.at.squared_scale * np.exp(changes.log_squared_scale).reshape(shape)
            moved = mixed._replace(at=mixed.at._replace(miss=miss, squared_scale=squares))
            if isinstance(held, HeldOut):  # the densities of a group's rows are found later
                at_nodes = log_t_density(df, df * squares, miss**2 / (df * squares))
                moved = moved._replace(log_density=special.logsumexp(at_nodes, 0, mixed.weight))
            if changes.is_short.any():
                yield moved.take(changes.is_short)

    def _steps_per_slope(self, evidence: GroupsEvidence, ratios: Array, variances: Array) -> Array:
        """The matrix that turns a change in the slopes into a step in the log scales."""
        prior, scales = self._posterior.spec.prior, self._tau * ratios
        if prior.maximises_tau:
            directions, of_tau = np.eye(len(scales)), np.ones(len(scales))
            root = evidence.information(scales) * scales
            curvature = product(root.T, root)
        else:
            joint = ScalesPrior.of(prior, variances)
            directions, terms = joint.directions, joint.terms.shape[1]
            of_tau = np.append(np.ones(terms), np.zeros(directions.shape[1] - terms))
            curvature = curvature_at(evidence, joint, self._tau, ratios)
            if not prior.learns_tau:
                inverse = linalg.pinvh(curvature[terms:, terms:])
                return product(product(directions[:, terms:], inverse), directions[:, terms:].T)
        inverse = linalg.pinvh(curvature) - np.outer(of_tau, of_tau) / (of_tau @ curvature @ of_tau)
        return product(product(directions, inverse), directions.T)

    def _changes(self, held: Members, members: Index) -> _Changes:
        posterior, k = self._posterior, self._posterior.reduced.flat_count
        spectrum, z, noise = posterior.spectrum, posterior.gamma.z, posterior.evidence.noise
        W, residual = _rows_of(held, members)
        kept = 1 / (1 + self._tau * spectrum.eigenvalues)
        fitted = W * np.append(np.ones(k), 1 - kept)
        inverse = np.linalg.inv(np.eye(held.size) - fitted @ W.mT)
        Py = residual + times(W[..., k:], kept * z)
        miss = times(inverse, Py)
        s = noise.variance(posterior.gamma.scores.rss + kept @ z**2)
        other_squares = noise.df * s - (miss * Py).sum(axis=1, keepdims=True)

        to_columns = kept * np.sqrt(self._tau * spectrum.eigenvalues)
        a = spectrum.expand((to_columns * z)[None])
        M = spectrum.expand((W[..., k:] * to_columns).reshape(-1, len(z))).reshape(*miss.shape, -1)
        B, others = inverse @ M, a - times(M.mT, miss)
        slopes = others**2 * (noise.df - held.size) / other_squares - a**2 / s + (M * B).sum(axis=1)
        steps = product(slopes / 2 @ self._shares, self._steps)
        omega = steps @ self._shares.T

        of_variance = times(B**2, omega) / np.diagonal(inverse, axis1=1, axis2=2)
        of_noise = (omega * others**2).sum(axis=1, keepdims=True) / other_squares
        is_short = np.abs(steps).max(axis=1) < _LONGEST_STEP
        return _Changes(-times(B, omega * others), of_variance - of_noise, is_short)


def _rows_of(held: Members, members: Index) -> tuple[Array, Array]:
    """The members' coordinates and residuals, with a row as a group of one."""
    if isinstance(held, HeldGroups):
        return held.W[members], held.residual[members]
    assert isinstance(held, HeldOut)
    return np.hstack([held.flat[members], held.U[members]])[:, None], held.residual[members, None]
