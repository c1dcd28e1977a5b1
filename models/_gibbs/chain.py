"""What the samplers share: the global scale τ, and a Metropolis step."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from conjreg._base import option, require_values
from conjreg._inference import tau_prior
from conjreg._inputs import Integrated
from conjreg._linalg import Array

from .problem import Problem

BEST_STEP = 2.4  # for a random walk that is not tuned, in sds of its target
_ACCEPTANCE = 0.3  # the best rate for steps of nearly fixed length
# These are on the scale of the log of what is moved.
_START_SD = 2.0
_LONGEST_STEP = 5.0
_LENGTH_JITTER = 0.3  # the sd of a step's length, as a share of its mean


class DefaultTau(NamedTuple):
    """A model's own prior on τ, for when the user gives none."""

    log_density: Callable[[Array], Array]
    usual: float


class Chain(ABC):
    """One chain, which tunes its Metropolis steps until `tuning` is turned off."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        default: DefaultTau | None = None,
    ) -> None:
        remedy = f"Run fewer chains, with {option('chains')}, or use fewer rows or columns."
        require_values(problem.values_in_a_step, "Each Gibbs chain", remedy)
        self.problem, self.rng = problem, rng
        self.tuning = True
        # Each kind of move has a name, under which its step length and count of steps are kept.
        self._lengths: dict[str, float] = defaultdict(lambda: 1.0)
        self._tuned: dict[str, int] = defaultdict(int)

        self.tau_is_fixed = not isinstance(problem.tau, Integrated)
        given = problem.tau.distribution if isinstance(problem.tau, Integrated) else None
        if default and given is None and not self.tau_is_fixed:
            self._tau_density = default.log_density
            self.tau = default.usual
        else:
            self._tau_density = tau_prior(given, problem.total_variance).logpdf
            self.tau = problem.usual_tau
        # R-hat can only reveal poor mixing if the chains start apart.
        start = self.tau * math.exp(_START_SD * rng.standard_normal())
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
        """The model's free variables and "gamma", with φ and the coefficients drawn exactly."""

    @abstractmethod
    def left_out(self) -> dict[str, Array]:
        """As in `Problem.left_out`, given the scales and the φ of the last draw."""

    def tau_log_ratio(self, tau: float) -> float:
        """The log of the prior density of log τ at `tau`, over that at the current τ."""
        if tau == self.tau:
            return 0.0
        there, here = self._tau_density(np.array([tau, self.tau])).tolist()
        return float(there - here + math.log(tau / self.tau))

    def propose(self, move: str) -> float:
        """A random factor for a scale. Its log is seldom near 0, as short steps are wasted."""
        length = 1 + _LENGTH_JITTER * self.rng.standard_normal()
        return math.exp(self._lengths[move] * math.copysign(length, self.rng.random() - 0.5))

    def accept(self, move: str, log_ratio: float) -> bool:
        """Decide on a proposal. While tuning, also steer the move towards `_ACCEPTANCE`."""
        chance = 0.0 if math.isnan(log_ratio) else math.exp(min(log_ratio, 0.0))
        if self.tuning:
            self._tuned[move] += 1
            change = math.exp(2 * (chance - _ACCEPTANCE) / math.sqrt(self._tuned[move]))
            self._lengths[move] = min(self._lengths[move] * change, _LONGEST_STEP)
        return self.rng.random() < chance

    def draw_phi(self, squares: float) -> float:
        """Draw φ ~ Gamma(a'/2, rate b'/2), where b' is `squares`."""
        return 2 * self.rng.standard_gamma(self.problem.df / 2) / squares
