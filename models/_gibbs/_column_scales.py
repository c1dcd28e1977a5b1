"""A collapsed Gibbs sampler for γ_j ~ N(0, v_j/φ), with 1/v_j = 1/(τλ_j²) + 1/slab.

The chain moves only τ, the slab and the scales τλ_j². φ and γ are integrated out, and drawn exactly
when a draw is kept. Products use NumPy, which lets go of the GIL: each chain has a thread.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from conjreg._linalg import Array, column_squares

from ._chain import Chain, LogDensity
from ._problem import Problem
from ._swaps import swap
from ._sweep import log_local_priors, sweep

_MOST_SWAPPED = 10
_WORST_CONDITION = 1e12
_CLEAR = (
    4,
    16,
    64,
)  # times its estimate's variance: a scale above that stands clear of the noise


class Slab(NamedTuple):
    """slab ~ InverseGamma(df/2, df × scale/2); it is fixed at `scale` if df is infinite."""

    scale: float
    df: float

    def log_density(self, slab: float) -> float:
        """Of its log."""
        return 0.0 if self.df == math.inf else -self.df / 2 * (math.log(slab) + self.scale / slab)


class _Conjugate:
    """The posterior given the variances, through M = I + Z diag(v) Z'."""

    def __init__(self, problem: Problem, variances: Array, kernel: Array | None = None) -> None:
        if kernel is None:
            scaled = problem.columns * np.sqrt(variances)[:, None]
            kernel = scaled.T @ scaled
        self.variances, self.kernel = variances, kernel
        self._lower, failed = lapack.dpotrf((kernel + np.eye(len(kernel))).T, 1, overwrite_a=1)
        white = lapack.dtrtrs(self._lower, problem.y, lower=1)[0]
        self.squares = problem.least_squares + float(white @ white)
        self.log_evidence = -math.inf
        if not failed:
            log_root = float(np.log(self._lower.diagonal()).sum())
            self.log_evidence = -log_root - problem.df / 2 * math.log(self.squares)

    def solve(self, values: Array) -> Array:
        return np.asarray(lapack.dpotrs(self._lower, values, lower=1)[0])

    @cached_property
    def inverse(self) -> Array:
        root = lapack.dtrtri(self._lower, lower=1)[0]
        inverse: Array = root.T @ root
        condition = (1 + self.kernel.diagonal().max()) * inverse.diagonal().max()
        if not (condition < _WORST_CONDITION and math.isfinite(self.log_evidence)):
            raise ValueError(
                "Some columns fit y almost exactly, beyond the precision of the Gibbs sampler. "
                "Check whether y was computed from them; `keep` them, or give a noise prior."
            )
        return inverse


class ColumnScales(Chain):
    """λ_j is half-Cauchy or, with `laplace`, λ_j² is Exponential(1)."""

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        *,
        laplace: bool = False,
        slab: Slab | None = None,
        default: tuple[LogDensity, float] | None = None,
    ) -> None:
        super().__init__(problem, rng, default)
        self._laplace, self._slab_prior = laplace, slab or Slab(math.inf, math.inf)
        self._slab = self._slab_prior.scale
        self._scales = self.tau * rng.standard_exponential(len(problem.columns))
        self._precisions = column_squares(problem.columns.T) + 1e-300
        self._pairs = None if laplace else problem.pairs
        self._given = self._conjugate(self._scales, self._slab)
        self.work = problem.columns.size * len(problem.y)

    def step(self) -> None:
        problem, given = self.problem, self._given
        scales, data = self._scales, (problem.columns, problem.y, given.inverse)
        squares = sweep(
            scales, self.tau, self._slab, self._laplace, *data, given.squares, problem.df, self.rng
        )
        if self._pairs is not None:
            least = max(np.sort(scales)[-_MOST_SWAPPED:][0], _CLEAR[0] / self._precisions.max())
            swap(scales, self._slab, self._pairs, least, *data, squares, problem.df, self.rng)
        self._given = self._conjugate(self._scales, self._slab)
        if not self.tau_is_fixed:
            self._move_all()
            self._move_tau_alone()
            for clear in () if self._laplace else _CLEAR:
                self._move_tau_and_faint_scales(clear)
        if self._slab_prior.df < math.inf:
            self._move_slab()

    def draw(self) -> dict[str, Any]:
        """γ is a draw from its prior, corrected by the data (Bhattacharya et al. 2016)."""
        problem, given, normal = self.problem, self._given, self.rng.standard_normal
        self._phi = phi = self.draw_phi(given.squares)
        root = np.sqrt(given.variances)
        white = normal(len(root))
        miss = math.sqrt(phi) * problem.y - (root * white) @ problem.columns
        white += root * (problem.columns @ given.solve(miss - normal(len(miss))))
        return {
            "tau": self.tau,
            "slab": self._slab,
            "local": np.sqrt(self._scales / self.tau),
            "phi": phi,
            "white_shrunk": white,
            "white_flat": normal(problem.flat.shape[1]),
            "gamma": root * white / math.sqrt(phi),
        }

    def left_out(self) -> dict[str, Array]:
        problem, given, basis = self.problem, self._given, self.problem.basis
        precision = np.einsum("ij,ij->i", basis @ given.inverse, basis)
        return problem.left_out(precision, basis @ given.solve(problem.y), self._phi)

    def _move_all(self) -> None:
        """Every variance in step, which trades the signal against the noise."""
        factor, given = self.propose("all"), None
        slab = self._slab * factor if self._slab_prior.df < math.inf else self._slab
        if slab != self._slab or slab == math.inf:  # then no product is needed
            variances, kernel = self._given.variances, self._given.kernel
            given = _Conjugate(self.problem, variances * factor, kernel * factor)
        self._consider("all", self.tau * factor, self._scales * factor, slab, 0.0, given)

    def _move_tau_alone(self) -> None:
        tau = self.tau * self.propose("tau")
        log_ratio = self._local_log_ratio(tau, self._scales)
        self._consider("tau", tau, self._scales, self._slab, log_ratio, self._given)

    def _move_tau_and_faint_scales(self, clear: float) -> None:
        """The clear scales stay, since the data hold them. The many faint ones hold τ, and follow.

        1/√scale has a nearly flat prior, of height √τ. Stretching it about the boundary by the
        same factor therefore keeps the faint ones' prior, and takes none across.
        """
        factor = self.propose(f"faint {clear}")
        boundary, inverse = np.sqrt(self._precisions / clear), self._scales**-0.5
        faint = inverse > boundary
        moved = np.where(faint, boundary + (inverse - boundary) / math.sqrt(factor), inverse)
        tau, scales = self.tau * factor, moved**-2
        jacobian = np.log(inverse / moved).sum() - np.count_nonzero(faint) * math.log(factor) / 2
        log_ratio = self._local_log_ratio(tau, scales) + jacobian
        self._consider(f"faint {clear}", tau, scales, self._slab, log_ratio)

    def _move_slab(self) -> None:
        self._consider("slab", self.tau, self._scales, self._slab * self.propose("slab"), 0.0)

    def _local_log_ratio(self, tau: float, scales: Array) -> float:
        new = log_local_priors(scales, tau, self._laplace)
        return float(new - log_local_priors(self._scales, self.tau, self._laplace))

    def _consider(
        self,
        move: str,
        tau: float,
        scales: Array,
        slab: float,
        log_ratio: float,
        given: _Conjugate | None = None,
    ) -> None:
        """Accept or reject a state. `log_ratio` has the terms for the local scales."""
        given = given or self._conjugate(scales, slab)
        log_ratio += given.log_evidence - self._given.log_evidence
        log_ratio += self._slab_prior.log_density(slab) - self._slab_prior.log_density(self._slab)
        if tau != self.tau:
            log_ratio += self.log_tau_prior(tau) - self.log_tau_prior(self.tau)
        if self.accept(move, log_ratio):
            self.tau, self._scales, self._slab, self._given = tau, scales, slab, given

    def _conjugate(self, scales: Array, slab: float) -> _Conjugate:
        return _Conjugate(self.problem, 1 / (1 / scales + 1 / slab))
