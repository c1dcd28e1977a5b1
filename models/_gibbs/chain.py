"""What the samplers share: the global scale τ, and a Metropolis step."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from conjreg._base import option, require_values
from conjreg._inference import tau_prior
from conjreg._linalg import Array

from .problem import Problem

LogDensity = Callable[[Array], Array]

_ACCEPTANCE = 0.3  # the best rate for steps of nearly fixed length


class Chain(ABC):
    """One chain. `default` is τ's log density and a typical τ, if not those of `fit`."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        default: tuple[LogDensity, float] | None = None,
    ) -> None:
        remedy = f"Ask for fewer with {option('chains')}, or use fewer rows or columns."
        require_values(problem.values_in_a_step, "Each Gibbs chain", remedy)
        self.problem, self.rng, self.tuning = problem, rng, True
        self._lengths: dict[str, float] = defaultdict(lambda: 1.0)
        self._tuned: dict[str, int] = defaultdict(int)
        self.tau_is_fixed = isinstance(problem.tau, float)
        if problem.tau is None and default:
            self._tau_density, self.tau = default
        else:
            given = None if self.tau_is_fixed else problem.tau
            self._tau_density = tau_prior(given, problem.total_variance).logpdf
            self.tau = problem.usual_tau
        # R-hat can only tell of chains that start apart.
        start = self.tau * math.exp(2 * rng.standard_normal())
        if not self.tau_is_fixed and math.isfinite(self.tau_log_ratio(start)):
            self.tau = start

    @property
    @abstractmethod
    def work(self) -> float:
        """The multiplications in a step, roughly."""

    @abstractmethod
    def step(self) -> None:
        """Update every scale once."""

    @abstractmethod
    def draw(self) -> dict[str, Any]:
        """The model's free variables, with φ and the coefficients drawn exactly, and "gamma"."""

    @abstractmethod
    def left_out(self) -> dict[str, Array]:
        """As in `Problem.left_out`, given the scales and the φ of the last draw."""

    def tau_log_ratio(self, tau: float) -> float:
        """The log of the prior density of log τ there, over that at the current τ."""
        if tau == self.tau:
            return 0.0
        there, here = self._tau_density(np.array([tau, self.tau])).tolist()
        return float(there - here + math.log(tau / self.tau))

    def propose(self, move: str) -> float:
        """A factor for a scale. Short steps are wasted ones, so it makes few of them."""
        length = 1 + 0.3 * self.rng.standard_normal()
        return math.exp(self._lengths[move] * math.copysign(length, self.rng.random() - 0.5))

    def accept(self, move: str, log_ratio: float) -> bool:
        chance = 0.0 if math.isnan(log_ratio) else math.exp(min(log_ratio, 0.0))
        if self.tuning:
            self._tuned[move] += 1
            change = math.exp(2 * (chance - _ACCEPTANCE) / math.sqrt(self._tuned[move]))
            self._lengths[move] = min(self._lengths[move] * change, 5.0)
        return self.rng.random() < chance

    def draw_phi(self, squares: float) -> float:
        return 2 * self.rng.standard_gamma(self.problem.df / 2) / squares
