"""Expectation propagation at one value of ρ (Minka, 2001), with all the sites updated at once.

Each site is changed so that its row's posterior has the tilted mean and variance:

    t = h / (1 − ch),   ν = g(1 + tc) + tm

A new t needs a new factorisation and a new ν does not, so ν is updated more often. Plain updates
can cycle when a kept column separates the classes, which Anderson's acceleration cures.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from ..._base import in_terms
from ..._linalg import Array
from ..._reduction import TallRows, WideRows
from .family import Cavities, Family, Tilted
from .systems import System, system_of

_LEAST_PRECISION = 1e-8  # a row that is certain of its class would have a site with t = 0
_MEAN_UPDATES = 2  # for each factorisation
# Errors too small to see in any row can add up. Their joint effect, in posterior sds, may be this
# many times the tolerance.
_JOINT_ALLOWANCE = 10.0
_SLOWING = 0.7  # multiplies the step when the error rises
_ACCELERATED_BELOW = 0.5  # in error
_LARGEST_CUT = 5.0  # that acceleration may make in a precision, beyond the plain step's


class _Schedule(NamedTuple):
    step: float  # the share of each update that is taken at first
    least_step: float
    memory: int  # the earlier sweeps that acceleration draws on
    sweeps: int


_QUICK = _Schedule(step=1.0, least_step=0.2, memory=3, sweeps=50)
_CAUTIOUS = _Schedule(step=0.3, least_step=0.02, memory=0, sweeps=2000)


class Start(NamedTuple):
    """A guess at the cavities."""

    mean: Array
    variance: Array


@dataclass(frozen=True)
class State:
    """Sites, and all that follows from them."""

    system: System
    nu: Array
    mu: Array
    cavities: Cavities
    tilted: Tilted
    noise: float  # 1 − ρ

    @classmethod
    def of(cls, family: Family, system: System, nu: Array, mu: Array, noise: float) -> "State":
        cavities = family.cavities(system, nu, mu)
        tilted = family.tilted(cavities.mean, cavities.variance, noise)
        return cls(system, nu, mu, cavities, tilted, noise)

    @cached_property
    def widening(self) -> Array:
        """1 + tc, the ratio of a cavity's variance to the posterior's."""
        return np.asarray(1 + self.system.t * self.cavities.variance)

    @cached_property
    def variance(self) -> Array:
        return self.cavities.variance / self.widening

    @cached_property
    def log_evidence(self) -> float:
        cavities = self.cavities
        each = self.tilted.log_mass + (np.log(self.widening) - cavities.alpha * cavities.mean) / 2
        return float(each.sum() - self.system.log_determinant / 2 + cavities.log_factor)


def converged(
    rows: WideRows | TallRows, family: Family, u: float, start: Start | None, tolerance: float
) -> State:
    """The fixed point at ρ = expit(u). If none is found this raises, so no other is ever used."""
    share, noise = float(special.expit(u)), float(special.expit(-u))
    cold = Start(np.zeros(len(rows.A)), np.full(len(rows.A), share))
    for guess, schedule in (start or cold, _QUICK), (cold, _CAUTIOUS):
        try:
            with np.errstate(all="ignore"):  # an attempt that diverges ends at its first NaN
                found = _attempt(rows, family, share, noise, guess, schedule, tolerance)
        except np.linalg.LinAlgError:
            continue
        if found is not None:
            return found
    raise ValueError(
        f"The approximation did not converge where the signal share is {share:.6g}. Keep fewer "
        f"columns unshrunk, or sample this model with {in_terms('', 'Python and ')}conjreg.models."
    )


def _attempt(
    rows: WideRows | TallRows,
    family: Family,
    share: float,
    noise: float,
    start: Start,
    schedule: _Schedule,
    tolerance: float,
) -> State | None:
    sites = _matched(*start, family.tilted(*start, noise), noise)
    step, last_error = schedule.step, math.inf
    history: list[tuple[Array, Array]] = []
    for _ in range(schedule.sweeps):
        t, nu = sites
        system = system_of(rows, share, t)
        state = State.of(family, system, nu, system.mean(nu), noise)
        state, mean_error = _with_better_means(family, state, tolerance)
        cavities = state.cavities
        wanted = _matched(cavities.mean, cavities.variance, state.tilted, noise)
        error = float(np.maximum(mean_error, _variance_error(state, wanted[0])))
        if error <= tolerance:
            return state
        if not math.isfinite(error):
            return None

        if error > last_error:
            step = max(step * _SLOWING, schedule.least_step)
        last_error = error
        current = np.array([t, state.nu])
        history = history[-schedule.memory :] if schedule.memory else []
        if error > _ACCELERATED_BELOW:
            history = []
        history.append((current, wanted - current))
        sites = _next_sites(history, state, step)
    return None


def _matched(m: Array, c: Array, tilted: Tilted, noise: float) -> Array:
    """The sites that give the tilted moments, as the two rows t and ν."""
    _, g, h = tilted
    # In every family 1 − ch is above this bound, which only rounding could take it under.
    t = h / np.maximum(1 - c * h, noise / (2 * (c + noise)))
    t = np.maximum(t, _LEAST_PRECISION)
    return np.array([t, g * (1 + t * c) + t * m])


def _variance_error(state: State, wanted: Array) -> float:
    """The relative change in sd that new precisions would make: in any one row, or in general."""
    change = state.variance * np.abs(wanted - state.system.t)
    in_general = change.sum() / (state.variance * state.system.t).sum()
    return float(np.maximum(change.max(), in_general) / 2)


def _with_better_means(family: Family, state: State, tolerance: float) -> tuple[State, float]:
    """Update ν alone while that helps, and return the error that is left in the means."""
    error, change, movement = _mean_error(state)
    for _ in range(_MEAN_UPDATES):
        if not tolerance < error < 1:
            break
        trial = State.of(family, state.system, state.nu + change, state.mu + movement, state.noise)
        left, change, movement = _mean_error(trial)
        if not left < error:
            break
        state, error = trial, left
    return state, error


def _mean_error(state: State) -> tuple[float, Array, Array]:
    """How far the means are from the tilted ones, in sds, and the changes in ν and μ to mend it."""
    change = (state.tilted.slope - state.cavities.alpha) * state.widening
    movement = state.system.mean(change)
    in_a_row = np.abs(change * np.sqrt(state.variance)).max()
    jointly = np.sqrt(abs((change * movement).sum()))
    return float(np.maximum(in_a_row, jointly / _JOINT_ALLOWANCE)), change, movement


def _next_sites(history: list[tuple[Array, Array]], state: State, step: float) -> Array:
    """Step from the mixture of recent sites whose update is least (Anderson, 1965).

    Each entry of `history` has some sites and their update. An update's size is what it does to
    the rows' means and sds, in units of those sds.
    """
    stepped = np.array([sites + step * update for sites, update in history])
    plain: Array = stepped[-1]
    if len(history) == 1:
        return plain
    s, cavities = state.variance, state.cavities
    mean, sd = cavities.mean + cavities.variance * cavities.alpha, np.sqrt(s)
    effects = np.array([np.append(s * dt / 2, sd * (dnu - mean * dt)) for _, (dt, dnu) in history])
    weights = linalg.lstsq(np.diff(effects, axis=0).T, effects[-1], check_finite=False)[0]
    mixed = plain - np.einsum("k,kij->ij", weights, np.diff(stepped, axis=0))
    is_safe = mixed[0] >= np.maximum(plain[0] / _LARGEST_CUT, _LEAST_PRECISION)
    return np.where(is_safe, mixed, plain)
