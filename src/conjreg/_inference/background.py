"""The shrunken background, against which `scan` and `select` look for columns that stand out.

It is the model of `conjugate` in other units. With the signal share ρ = τv / (1 + τv) and the total
variance s² = σ² / (1 − ρ), the scores z = U'y along the axes of ZZ'/v = U diag(d) U' are

    z_i ~ N(0, s² / w_i),   w_i = 1 / (1 − ρ + ρ d_i)

Wide data let σ² go to 0, but never s², so a large effect is measured against s. Let W = U'Z, with
every column standardised. All that a test of column j needs is then

    q = Σ w z²,   a_j = Σ w W_j²,   b_j = Σ w z W_j,   log determinant = −Σ log w

and log p(y | ρ) = −½ (log determinant + m log q) + a constant, where m is the degrees of freedom.

The rows beyond the rank have d = 0 and W = 0, so only their number and sum of squares are kept. A
noise prior is exactly `noise_df` more such rows.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._base import UnidentifiedError, in_terms, option
from .._inputs import Fixed, Integrated, Prior, Shrinkage
from .._linalg import Array, Index, Spectrum, blocks, product, rows_at_once
from .posterior import ConjugatePosterior
from .tau_priors import tau_prior

_FURTHEST = 80  # in log τ from the prior's median; a residual of rounding alone is nearer
_COLUMNS_AT_ONCE = 512  # fewer would slow the product with U
_LEAST_DF = 3  # one each for the effect, the background and the noise


class Shares(NamedTuple):
    """The background at some values of ρ. The first axis of each field runs over them."""

    tau: Array
    rho: Array
    w: Array  # a column for each axis
    wz: Array  # w times z
    q: Array
    log_determinant: Array

    def take(self, which: Index | slice) -> "Shares":
        return Shares._make(values[which] for values in self)

    def sums(self, W: Array) -> tuple[Array, Array]:
        """a and b, with a row for each value of ρ and a column for each of W's."""
        return product(self.w, W * W), product(self.wz, W)


@dataclass(frozen=True)
class Background:
    """y, in the principal axes of the shrunk columns."""

    d: Array  # the eigenvalues of ZZ'/v
    z: Array
    rss: float  # the sum of squares of the rows beyond the rank, with the noise prior's
    df: float  # m, which counts the axes, those rows and the noise prior's
    v: float  # the total variance of Z's columns, which is their number if they are standardised
    rule: Fixed | Integrated  # for τ

    @classmethod
    def of(cls, posterior: ConjugatePosterior, job: str) -> "Background":
        """The background of a fit. `job` names the caller, in the error if there is none."""
        prior, reduced = posterior.spec.prior, posterior.reduced
        require_background(prior.given, job)
        assert isinstance(prior.tau, Fixed | Integrated)
        if objection := _objection_to_data(posterior, job):
            raise UnidentifiedError(objection)
        return cls(
            d=posterior.spectrum.eigenvalues / reduced.total_variance,
            z=posterior.gamma.z,
            rss=float(posterior.gamma.scores.rss) + prior.noise.b,
            df=posterior.evidence.df,
            v=reduced.total_variance,
            rule=prior.tau,
        )

    def at(self, tau: Array) -> Shares:
        """The background at finite values of τ, which keeps the digits that a ρ near 1 loses."""
        odds = tau * self.v
        w = (1 + odds[:, None]) / (1 + np.outer(odds, self.d))
        wz = w * self.z
        rows_beyond = self.df - len(self.d)
        return Shares(
            tau=tau,
            rho=odds / (1 + odds),
            w=w,
            wz=wz,
            q=product(wz, self.z) + self.rss * (1 + odds),
            log_determinant=-np.log(w).sum(axis=1) - rows_beyond * np.log1p(odds),
        )

    def log_evidence(self, shares: Shares) -> Array:
        """log p(y | ρ), up to a constant."""
        return -(shares.log_determinant + self.df * np.log(shares.q)) / 2

    def most_information(self, shares: Shares) -> float:
        """The largest Fisher information on logit ρ among these values of it.

        With s² unknown it is ½ [Σ f² − (Σ f)²/m], where f = ρdw is the background's share of an
        axis. So many rows make ρ precise only if there are many axes too.
        """
        f = shares.rho[:, None] * self.d * shares.w
        return float(((f * f).sum(axis=1) - f.sum(axis=1) ** 2 / self.df).max() / 2)

    def nodes(self, step: float, reach: float) -> tuple[Array, Array]:
        """Values of τ, and the logs of their prior weights, which add up to 1.

        Under the default prior they are `step` apart in logit ρ, and go at least `reach` to either
        side of 0. They go further if y does, until the posterior has fallen by `reach` nats. A
        fixed τ is the only node.
        """
        if isinstance(self.rule, Fixed):
            return np.array([self.rule.value]), np.zeros(1)
        prior = tau_prior(self.rule.distribution, self.v)
        offsets = np.arange(-_FURTHEST, _FURTHEST + 1)
        t = np.asarray(prior.middle + offsets, dtype=np.float64)
        height = prior.log_density(t) + self.log_evidence(self.at(prior.tau(t)))
        with_weight = offsets[height > height.max() - reach]
        low, high = min(with_weight[0] - 1, -reach), max(with_weight[-1] + 1, reach)
        t = prior.middle + step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)
        log_weight = prior.log_density(t)
        possible = np.isfinite(log_weight)
        return prior.tau(t[possible]), log_weight[possible] - np.logaddexp.reduce(log_weight)


@dataclass(frozen=True)
class Candidates:
    """The shrunk columns that can have an effect of their own, each standardised.

    Those that are constant, or that the kept columns explain, are not among them.
    """

    positions: Index  # among the coefficients
    sd: Array  # of each in Z; 1, unless the prior does not standardise, or it is a factor's level
    units: Array  # turns the effect of a standardised column into the user's coefficient
    shares: Array  # of v. The background gives a standardised effect the variance ρs² times this
    spectrum: Spectrum

    @classmethod
    def of(cls, posterior: ConjugatePosterior) -> "Candidates":
        reduced, spec = posterior.reduced, posterior.spec
        positions = np.flatnonzero(reduced.active)
        intercepts = spec.columns.first_slope
        squares = reduced.centred_squares(intercepts)[positions]
        variances = squares / max(spec.observations.used - intercepts, 1)
        sd = np.sqrt(variances)
        return cls(
            positions=positions,
            sd=sd,
            units=reduced.scale[positions] / sd,
            shares=variances / reduced.total_variance,
            spectrum=posterior.spectrum,
        )

    def __len__(self) -> int:
        return len(self.positions)

    def blocks(self) -> list[slice]:
        """Runs of candidates that are short enough to rotate at once."""
        return list(blocks(len(self), rows_at_once(self.spectrum.rank, fewest=_COLUMNS_AT_ONCE)))

    def rotated(self, wanted: slice) -> Array:
        """W for a run of the candidates, with a row for each axis. Ask for the runs in order."""
        positions = self.positions[wanted]
        V = self.spectrum.axis_coordinates(slice(int(positions[0]), int(positions[-1]) + 1))
        if len(V) > len(positions):
            V = V[positions - positions[0]]
        W = V.T * np.sqrt(self.spectrum.eigenvalues)[:, None]
        W /= self.sd[wanted]
        return W


def require_background(prior: Prior, job: str) -> None:
    """Refuse a prior that is not one shrunken background. This needs no data."""
    if objection := _objection_to_prior(prior, job):
        raise ValueError(objection)


def has_background(posterior: ConjugatePosterior) -> bool:
    """Whether `Background.of` takes this fit."""
    prior = posterior.spec.prior.given
    return not (_objection_to_prior(prior, "scan") or _objection_to_data(posterior, "scan"))


def _objection_to_prior(prior: Prior, job: str) -> str | None:
    if not isinstance(prior, Shrinkage):
        remedy = in_terms(
            f"Use Shrinkage() in place of {type(prior).__name__}(), with keep= for any covariates.",
            "Use the default prior, with --keep for any covariates.",
        )
        return f"{job} tests columns against a background of shrunk ones. {remedy}"
    if prior.random:
        return (
            f"{job} does not take {option('random')}, since its background has one scale. Keep "
            f"those columns as factors ({option('keep')}), or leave them out: shrunk markers "
            "already allow for kinship."
        )
    if prior.groups:
        return (
            f"{job} does not take {option('groups')}, since its background has one scale for all "
            "of the shrunk columns. Leave the groups out."
        )
    if prior.capped:
        return (
            f"{job} does not take {option('capped')}, since its background has ridge's prior. "
            "Leave that out."
        )
    if isinstance(prior.tau, str):
        return (
            f"{job} does not take a tau of 'mml', since the best tau changes with the columns that "
            f"stand out. Leave {option('tau')} out, so that it is learned from the data, or give a "
            "number."
        )
    return None


def _objection_to_data(posterior: ConjugatePosterior, job: str) -> str | None:
    reduced = posterior.reduced
    if not reduced.active.any():
        return (
            f"{job} has no column to test: each is kept, constant, or explained by the kept ones. "
            f"Add columns, or name fewer in {option('keep')}."
        )
    if posterior.evidence.df < _LEAST_DF:
        return (
            f"{job} needs at least {_LEAST_DF} more rows than unshrunk coefficients. Add rows, or "
            f"name fewer columns in {option('keep')}."
        )
    is_explained = not (reduced.y.any() or reduced.rss)
    if is_explained or posterior.is_exact:
        cause = "The columns fit y exactly"
        if is_explained:
            cause = "y is constant, or the kept columns fit it exactly"
        return (
            f"{cause}, so {job} has no noise to measure an effect against. Check that y varies, "
            "and that no column was computed from it."
        )
    return None
