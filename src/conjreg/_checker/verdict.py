"""The public function `check`, and its result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._base import Reported, Section, counted, in_terms, paragraph, require
from .._inference import ScalesPosterior
from .._results import Posterior, refuse_family
from . import defects as _defects
from .distance import measure_distance, unknown_distance
from .draws import Draws, as_draws, divergences, for_each_draw, unused_tau
from .judgement import COLUMNS, Verdict, judge
from .marginal_pivots import is_given_tau
from .particles import as_particles
from .rounding import with_zeros_restored
from .tests import INDEX
from .variables import find_variables


def check(
    draws: Any,
    post: Posterior,
    alpha: float = 0.01,
    *,
    given_ratios: bool = False,
    log_weights: ArrayLike | str | None = None,
    ancestors: ArrayLike | str | None = None,
    rename: Mapping[str, str] | None = None,
) -> Check:
    """Test whether draws, from any sampler, come from an exact posterior.

    Parameters
    ----------
    draws : ArviZ or xarray data, data frame, or dict of arrays
        Arrays have the axes (chain, draw, ...), or (draw, ...) for one chain. The variables are
        "beta", "phi" or "sigma", and "tau" if the posterior integrates τ out. Labelled coefficients
        are matched by name; others follow `post.names`. The intercept may be a variable of its own.
        A frame has a row for each draw, columns such as "beta.1" or "beta[age]", and perhaps
        "chain". Leave out the warm-up, and keep each chain in order. Chains may be many and short.
    post : Posterior
        The result of `fit`, for the same data and prior.
    alpha : float, default 0.01
        The greatest chance, over all tests together, that right draws fail.
    given_ratios : bool, default False
        Whether the sampler held the groups' ratios at `post.group_tau["ratio"]`. The draws are
        then held to the posterior given those. If the fit itself is conditional on them, as with
        more than three scales, the verdict is otherwise "inconclusive".
    log_weights : array, float or str, optional
        For importance sampling or SMC: each draw's log weight, up to a constant, or the name of
        the variable that holds them. For particles that have just been resampled, give 0.
    ancestors : array or str, optional
        For SMC: a number for each particle, which those that descend from the same first particle
        share. Give it if resampling shuffles the particles, and they are moved afterwards.
    rename : dict, optional
        From the draws' own names to "beta", "intercept", "phi", "sigma" or "tau".

    Returns
    -------
    Check
        The verdict, the findings in words, and the table of tests.

    Raises
    ------
    ValueError
        If the draws lack a variable or do not match the posterior's coefficients, if y is fitted
        exactly, or if the prior is `Factors`. Draws that are merely wrong get a verdict instead.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> post = cr.fit(X, y, cr.Shrinkage(keep=["genotype", "diet"]))
    >>> draws = post.sample(4000, rng=0)
    >>> cr.check(draws, post).verdict
    'pass'
    >>> cr.check(draws | {"phi": 1.1 * draws["phi"]}, post).verdict
    'fail'
    """
    refuse_family(post, "check")
    if not isinstance(post, Posterior):
        remedy = " Call its own check(draws)." if hasattr(post, "check") else ""
        raise ValueError(
            f"post must be the result of conjreg.fit; got {type(post).__name__}.{remedy}"
        )
    require_alpha(alpha)
    conjugate = post._conjugate
    if conjugate.factor_count:
        raise ValueError(
            "A fit to principal components cannot be checked in X's own coefficients. Fit to "
            + in_terms(
                "post.factors.scores(X) with Shrinkage(standardize=False), and check that; "
                "or use conjreg.problem, which does so.",
                "a file of the components' scores with --no-standardize, and check that.",
            )
        )
    conjugate.require_density()
    if given_ratios and isinstance(conjugate, ScalesPosterior):
        post = Posterior(conjugate.leading)
    with_tau = conjugate.integrates_tau
    per_draw = {"log_weights": log_weights, "ancestors": ancestors}
    variables = find_variables(draws, post.names, with_tau, rename or {}, per_draw)
    arrays = as_draws(variables, post.names, with_tau)
    given_weights = for_each_draw(variables, "log_weights")
    if log_weights is not None or ancestors is not None:
        arrays = as_particles(arrays, given_weights, for_each_draw(variables, "ancestors"))
    arrays = with_zeros_restored(arrays)
    verdict, findings, tests = judge(arrays, unused_tau(variables), post, alpha, given_ratios)
    if verdict != "pass":
        findings = [*_defects.plain_weights(given_weights), *findings]
    findings += _defects.unused_weights(variables.get("unused_weights"))
    findings += _defects.divergent(divergences(variables))
    return Check(verdict, findings, tests, alpha, arrays, post)


def require_alpha(alpha: object) -> None:
    if not (isinstance(alpha, Real) and 0 < float(alpha) < 1):
        name = in_terms("alpha", "--alpha")
        raise ValueError(f"{name} must be between 0 and 1, such as 0.01; got {alpha}.")


class Check(Reported):
    """The result of `check`. Print it for the findings. It is true only for a pass.

    Attributes
    ----------
    verdict : {"pass", "fail", "inconclusive"}
        "inconclusive" means that the draws are too few, too slow to mix or otherwise unfit to test.
    findings : list of str
        Sentences that say what is off and by how much, why no verdict was possible, or how small an
        error a pass rules out. The last counts any divergences.
    table : pandas.DataFrame
        A row for each test, indexed by quantity and statistic. `error` is in exact sds for a mean,
        relative for an sd, and a plain difference for a tail's share or a correlation. A quantity
        with a draw too far out for chance has a further row, "extreme", in sds. `detectable` is the
        error that would be found 90% of the time. `p_value` is adjusted for the number of tests,
        and so is compared with `alpha` itself.
    alpha : float
        The joint level of the tests.

    Examples
    --------
    >>> import conjreg as cr
    >>> post = cr.fit([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6])
    >>> result = cr.check(post.sample(100, rng=0), post)
    >>> result.verdict, bool(result)
    ('inconclusive', False)
    >>> result.findings
    ['Too few draws: 1 chain of 100. A check needs 400 in all.']
    """

    def __init__(
        self,
        verdict: Verdict,
        findings: list[str],
        tests: pd.DataFrame,
        alpha: float,
        draws: Draws,
        post: Posterior,
    ) -> None:
        self.verdict = verdict
        self.findings = findings
        self.alpha = alpha
        self.table = tests.set_index(INDEX)[COLUMNS]
        self._draws = draws
        self._post = post

    @property
    def ess(self) -> float:
        """The least effective sample size for the mean or sd of any coefficient, φ or τ.

        It is at most the number of draws, and is NaN if no test was run.
        """
        if self.table.empty:
            return np.nan
        tests = self.table.reset_index()
        is_parameter = (tests["family"] == "coefficient") | tests["quantity"].isin(["phi", "tau"])
        least = float(tests["ess"][is_parameter & tests["statistic"].isin(["mean", "sd"])].min())
        # A chain that never moves shows no autocorrelation, but is worth only one draw.
        never_moves = not np.ptp(self._draws.phi, axis=1).any()
        return min(least, float(len(self._draws.phi))) if never_moves else least

    @cached_property
    def distance(self) -> pd.DataFrame:
        """How far off the draws are, by which approximations can be ranked. It is computed on use.

        The rows are root mean square errors over the coefficients, φ and τ, each on the scale of
        its exact normal scores: of the "mean", in sds; of the logarithm of the "sd"; of each pair's
        "correlation"; and of the share in each 5% "tail". "overall" is the root of the sum of their
        squares. The column `distance` is corrected for `chance`, which is what as many draws would
        show by Monte Carlo noise alone, and `mc_error` is its error. It is NaN if no test was run.

        Examples
        --------
        >>> import conjreg as cr
        >>> genes, y = cr.data.nutrimouse()
        >>> post = cr.fit(genes[["G6PDH", "AOX"]], y)
        >>> draws = post.sample(4000, rng=0)
        >>> draws["beta"] += post.coef.std()
        >>> print(cr.check(draws, post).distance.loc["mean", "distance"].round(1))
        0.8
        """
        return unknown_distance() if self.table.empty else measure_distance(self._draws, self._post)

    def assert_passed(self) -> None:
        """Insist on a pass, as in a sampler's test suite.

        Raises
        ------
        AssertionError
            If the verdict is "fail" or "inconclusive". The message holds the findings.
        """
        __tracebackhide__ = True  # pytest then points at the caller
        if not self:
            raise AssertionError(repr(self))

    def plot(self, names: Iterable[str | int] | str | int | None = None) -> NDArray[Any]:
        """Draw the draws against exact densities, above the differences between their CDFs.

        The figure shows some coefficients, φ, τ and the worst joint quantity. What failed is red,
        and is drawn as it was tested: given each draw's τ, if that is integrated out.

        Parameters
        ----------
        names : str, int or iterable of them, optional
            Up to 12 coefficients, by name or position. By default the worst two are shown.

        Returns
        -------
        numpy.ndarray of matplotlib.axes.Axes
            Two rows, with a column for each quantity.

        Raises
        ------
        ValueError
            If the draws were impossible, too few or too unevenly weighted, so that no test was run.
        """
        require("plot", "A plot")
        from .plot import plot_check

        if self.table.empty:
            raise ValueError(f"These draws cannot be plotted. {' '.join(self.findings)}")
        return plot_check(self.table, self.verdict, self._draws, self._post, names)

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def _sections(self) -> list[Section]:
        chains, length = self._draws.phi.shape
        title = f"{counted(chains, 'chain')} of {counted(length, 'draw')}"
        if particles := self._draws.particles:
            worth = particles.families.most_ess
            given = counted(particles.given_count, "weighted draw")
            title = f"{given} ({worth:,.0f} effective)"
        if len(self.table):
            if is_given_tau(self._draws, self._post._conjugate):
                title += ", each draw given its tau"
            title += f"; {len(self.table):,} tests at a joint level of {100 * self.alpha:g}%"
        lines = [paragraph("- ", finding) for finding in self.findings]
        return [[f"Check against the exact posterior: {self.verdict}", title, *lines]]
