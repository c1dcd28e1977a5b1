"""Logistic noise. On the scale of log odds, the mass is Z(M, V) = ∫ σ(x) N(x; M, V) dx.

Since σ(x) = eˣσ(−x), Z(M, V) = e^(M + V/2) Z(−M − V, V). That reflection takes every row to
M ≥ −V/2, away from the lower tail, where approximations of σ have large relative errors.
"""

import math

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ..._linalg import Array
from .family import Binary, Tilted
from .probit import cdf_over_density

# σ(x) = Σ p Φ(ax), to within 3e-9 (Monahan and Stefanski, in the Handbook of the Logistic
# Distribution, 1992). Each row has one term's p and a.
_P, _A = np.array(
    [
        [0.003246343272134, 1.365340806296348],
        [0.051517477033972, 1.059523971016916],
        [0.195077912673858, 0.830791313765644],
        [0.315569823632818, 0.650732166639391],
        [0.274149576158423, 0.508135425366489],
        [0.131076880695470, 0.396313345166341],
        [0.027912418727972, 0.308904252267995],
        [0.001449567805354, 0.238212616409306],
    ]
).T[:, :, None]
_CERTAIN = 30.0  # a larger x has Φ(x) = 1 all the same, and Φ(x)/φ(x) could overflow

# Up to this V, five Gauss-Hermite points are within 1e-6, and far quicker than the mixture.
_NARROW = 0.2
_WORTH_QUADRATURE = 200  # values
_POINTS, _WEIGHTS = hermegauss(5)
_WEIGHTS /= _WEIGHTS.sum()


class Logit(Binary):
    name = "logit"
    link_sd = math.pi / math.sqrt(3)

    @staticmethod
    def above_zero(m: Array, c: Array, noise: float) -> Tilted:
        to_link = Logit.link_sd / math.sqrt(noise)
        M, V = np.broadcast_arrays(m * to_link, c * to_link**2)
        is_reflected = M < -V / 2
        upper = np.where(is_reflected, -M - V, M)

        log_mass, g, h = (each.reshape(M.shape) for each in _mass(upper.ravel(), V.ravel()))
        return Tilted(
            np.where(is_reflected, log_mass + M + V / 2, log_mass),
            np.where(is_reflected, 1 - g, g) * to_link,
            np.maximum(h, 0) * to_link**2,
        )


def _mass(M: Array, V: Array) -> Tilted:
    """log Z and its derivatives, for M ≥ −V/2."""
    is_wide = V > _NARROW
    if len(V) < _WORTH_QUADRATURE or is_wide.all():
        return _by_mixture(M, V)
    found = _by_quadrature(np.where(is_wide, 0.0, M), np.minimum(V, _NARROW))
    if is_wide.any():
        for values, of_wide in zip(found, _by_mixture(M[is_wide], V[is_wide]), strict=True):
            values[is_wide] = of_wide
    return found


def _by_quadrature(M: Array, V: Array) -> Tilted:
    """σ' = σ(1 − σ), and σ'' = σ'(1 − 2σ)."""
    sd = np.sqrt(V)
    Z, first, second = np.zeros((3, len(M)))
    for point, weight in zip(_POINTS, _WEIGHTS, strict=True):
        odds_against = np.exp(-M - point * sd)
        sigma = 1 / (1 + odds_against)
        slope = weight * odds_against * sigma**2
        Z += weight * sigma
        first += slope
        second += slope * (1 - 2 * sigma)
    g = first / Z
    return Tilted(np.log(Z), g, g**2 - second / Z)


def _by_mixture(M: Array, V: Array) -> Tilted:
    """Z = Σ p Φ(x), where x = M/s and s² = V + 1/a².

    Each Φ is found as φ times their ratio, and the largest φ is factored out, so none underflows.
    """
    s = np.sqrt(V + 1 / _A**2)
    x = np.minimum(M / s, _CERTAIN)
    exponent = x * x / -2
    top = exponent.max(axis=0)
    density = _P * np.exp(exponent - top)  # p φ(x), but for the factor
    Z = (density * cdf_over_density(x)).sum(axis=0)
    slopes = density / s
    g = slopes.sum(axis=0) / Z
    h = g**2 + (slopes * x / s).sum(axis=0) / Z
    return Tilted(np.log(Z / math.sqrt(2 * math.pi)) + top, g, h)
