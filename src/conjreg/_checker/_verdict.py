"""`check`, and its result."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from .._extras import require
from .._posterior import Posterior
from .._wording import counted, paragraph
from . import _defects, _findings
from ._draws import Draws, as_draws
from ._pivots import Standardised
from ._tests import run_tests

if TYPE_CHECKING:
    from numpy.typing import NDArray

Verdict = Literal["pass", "fail", "inconclusive"]

_INDEX = ["quantity", "statistic"]
_COLUMNS = ["family", "error", "detectable", "ess", "z", "p_value", "failed"]
_NO_TESTS = pd.DataFrame(columns=_INDEX + _COLUMNS)
# Where chains mix badly, standard errors are doubtful, and a failure needs this much more evidence.
_CAUTION = 1e-3
_CONDITIONAL = (
    "This fit is conditional on the estimated ratios between groups. It is not the full posterior, "
    "so draws from the full model cannot be held to it. If the sampler fixed the ratios at those "
    "estimates, say so with given_ratios=True (--given-ratios)."
)


def check(
    draws: Any, post: Posterior, alpha: float = 0.01, *, given_ratios: bool = False
) -> "Check":
    """Test whether draws, from any sampler, come from an exact posterior.

    Parameters
    ----------
    draws : ArviZ or xarray data, or a dict of arrays with the axes (chain, draw, ...). It needs
        "beta", "phi" or "sigma", and "tau" if the posterior integrates τ out. Labelled
        coefficients are matched by name; others follow `post.names`. The intercept may be a
        variable of its own. Leave out the warm-up, and keep each chain in order.
    post : the result of `fit`, for the same data and prior.
    alpha : the greatest chance, over all tests together, that right draws fail.
    given_ratios : whether the sampler held the groups' ratios at `post.group_tau["ratio"]`. A fit
        with groups is conditional on them, so without this the verdict is "inconclusive".

    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> post = cr.fit(X, y, cr.Shrinkage(keep=["genotype", "diet"]))
    >>> draws = post.sample(4000, rng=0)
    >>> check(draws, post).verdict
    'pass'
    >>> check(draws | {"phi": 1.1 * draws["phi"]}, post).verdict
    'fail'
    """
    if not isinstance(post, Posterior):
        raise ValueError(f"post must be the result of conjreg.fit; got {type(post).__name__}.")
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, such as 0.01; got {alpha}.")
    solution, names = post._solution, post.names
    if solution.factor_count:
        raise ValueError(
            "A fit under Factors cannot be checked in X's own coefficients. Fit to "
            "post.factors.scores(X) with Shrinkage(standardize=False), and check that."
        )
    solution.require_density()
    arrays = as_draws(draws, names, with_tau=solution.integrates_tau)
    fixed = solution.fixed

    def result(verdict: Verdict, findings: Iterable[str], tests: pd.DataFrame) -> Check:
        return Check(verdict, list(findings), tests, alpha, arrays, post)

    if found := list(_defects.impossible(arrays, names, fixed, solution.reduction.baseline)):
        return result("fail", found, _NO_TESTS)
    if solution.ratios and not (solution.ratios.maximised or given_ratios):
        return result("inconclusive", [_CONDITIONAL], _NO_TESTS)
    if found := list(_defects.too_few(arrays)):
        return result("inconclusive", found, _NO_TESTS)

    with np.errstate(all="ignore"):  # absurd draws overflow, and then fail as extreme
        pivots = Standardised(arrays, solution, names)
        tests = run_tests(pivots, len(arrays.phi), alpha, arrays.beta.size + arrays.phi.size)
    failed = tests["p_value"] <= alpha
    if doubts := [*_defects.stuck(arrays, names, fixed), *_defects.out_of_order(arrays)]:
        failed &= False
    elif doubts := list(_defects.slow_mixing(tests)):
        failed = (tests["p_value"] <= _CAUTION * alpha) & (tests["ess"] >= _defects.ENOUGH_ESS)
    tests["failed"] = failed | (tests["statistic"] == "extreme")

    if tests["failed"].any():
        return result("fail", [*_findings.failures(tests), *doubts], tests)
    if doubts:
        return result("inconclusive", doubts, tests)
    return result("pass", [_findings.sensitivity(tests)], tests)


class Check:
    """The result of `check`. Print it for the findings. It is true only for a pass.

    Attributes
    ----------
    verdict : "pass", "fail" or "inconclusive".
    findings : sentences. They say what is off and by how much, why no verdict was possible, or
        how small an error a pass rules out.
    table : a row for each test, indexed by quantity and statistic. `error` is in exact sds for
        a mean, relative for an sd, and a plain difference for a tail's share or a correlation.
        A quantity with a draw too far out for chance has a further row, "extreme", in sds.
        `detectable` is the error that would be found 90% of the time. `p_value` is adjusted for
        the number of tests, and so is compared with `alpha` itself.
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
        self.verdict, self.findings, self.alpha = verdict, findings, alpha
        self.table = tests.set_index(_INDEX)[_COLUMNS]
        self._draws, self._post = draws, post

    def assert_passed(self) -> None:
        """Raise AssertionError with the findings, unless the verdict is a pass."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self:
            raise AssertionError(repr(self))

    def plot(self, names: Iterable[str | int] | str | int | None = None) -> "NDArray[Any]":
        """Draws against exact densities, above the differences between their CDFs.

        It shows φ, τ, the worst joint quantity, and the coefficients named (by default the worst
        two), and returns the 2-row array of matplotlib axes.
        """
        require("plot", "A plot")
        from ._plot import plot_check

        if self.table.empty:
            raise ValueError(f"These draws cannot be plotted. {' '.join(self.findings)}")
        return plot_check(self, self._draws, self._post, names)

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __repr__(self) -> str:
        chains, length = self._draws.phi.shape
        title = f"{counted(chains, 'chain')} of {counted(length, 'draw')}"
        if len(self.table):
            title += "" if self._draws.tau is None else ", each draw given its tau"
            title += f"; {len(self.table):,} tests at a joint level of {100 * self.alpha:g}%"
        lines = [paragraph("- ", finding) for finding in self.findings]
        return "\n".join([f"Check against the exact posterior: {self.verdict}", title, *lines])
