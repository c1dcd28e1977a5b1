"""What expectation propagation asks of a likelihood.

A row's cavity, N(m, c), is the posterior of its f without its own site. The row's likelihood times
its cavity is the tilted distribution, whose mean m + cg and variance c(1 − ch) the site must give.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from ..._linalg import Array
from .systems import System


class Tilted(NamedTuple):
    log_mass: Array  # λ = log ∫ p(y | f) N(f; m, c) df
    slope: Array  # g = ∂λ/∂m
    curvature: Array  # h = −∂²λ/∂m²


class Cavities(NamedTuple):
    mean: Array  # m
    variance: Array  # c
    alpha: Array  # ν − tμ, which equals g once the sites are right
    log_factor: float = 0.0  # what a family's own parameter adds to the log evidence

    @classmethod
    def of(cls, t: Array, nu: Array, mu: Array, variance: Array, slack: Array) -> "Cavities":
        """Divide each row's posterior, N(μ, variance), by its site."""
        c, alpha = variance / slack, nu - t * mu
        return cls(mu - c * alpha, c, alpha)


class Scales(NamedTuple):
    """Weighted values of S, the size of one unit of liability on the response's own scale."""

    weight: Array
    unit: Array  # S
    coordinates: Array  # of the posterior mean, in a row for each S


class Family(ABC):
    """A likelihood, with its responses. The last axis of every array runs over the rows."""

    name: ClassVar[str]
    intercept_sd: ClassVar[float]  # of the prior, on the scale of the liability

    @abstractmethod
    def __init__(self, y: Array) -> None: ...

    @abstractmethod
    def tilted(self, m: Array, c: Array, noise: float) -> Tilted:
        """`noise` is the variance of z given f, which is 1 − ρ."""

    @abstractmethod
    def cavities(self, system: System, nu: Array, mu: Array) -> Cavities:
        """`mu` is `system.mean(nu)`."""

    @abstractmethod
    def scales(self, system: System, nu: Array, mu: Array) -> Scales: ...


class Binary(Family):
    """y = 1 when z > 0. The two kinds differ in the distribution of e, which is symmetric."""

    intercept_sd = 1.5
    link_sd: ClassVar[float]  # of e on the link scale

    def __init__(self, y: Array) -> None:
        if y.min() == y.max():
            raise ValueError("y has only one class. A binary model needs rows of both.")
        self.sign = 2.0 * y - 1

    @staticmethod
    @abstractmethod
    def above_zero(m: Array, c: Array, noise: float) -> Tilted:
        """`tilted` for y = 1."""

    def tilted(self, m: Array, c: Array, noise: float) -> Tilted:
        log_mass, slope, curvature = self.above_zero(self.sign * m, c, noise)
        return Tilted(log_mass, self.sign * slope, curvature)

    def cavities(self, system: System, nu: Array, mu: Array) -> Cavities:
        return Cavities.of(system.t, nu, mu, system.variance, system.slack)

    def scales(self, system: System, nu: Array, mu: Array) -> Scales:
        """A class shows only the sign of z, so the scale is arbitrary."""
        return Scales(np.ones(1), np.ones(1), system.coordinates(nu)[None])
