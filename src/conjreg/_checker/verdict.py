"""`check`, and its result."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from .._base import counted, in_terms, paragraph, require
from .._results import Posterior
from . import defects as _defects
from .draws import Draws, as_draws, divergences, unused_tau
from .judgement import COLUMNS, INDEX, Verdict, judge
from .rounding import with_zeros_restored

if TYPE_CHECKING:
    from numpy.typing import NDArray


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
        name = in_terms("alpha", "--alpha")
        raise ValueError(f"{name} must be between 0 and 1, such as 0.01; got {alpha}.")
    conjugate = post._conjugate
    if conjugate.factor_count:
        raise ValueError(
            "A fit to principal components cannot be checked in X's own coefficients. Fit to "
            + in_terms(
                "post.factors.scores(X) with Shrinkage(standardize=False), and check that.",
                "a file of the components' scores with --no-standardize, and check that.",
            )
        )
    conjugate.require_density()
    arrays = with_zeros_restored(as_draws(draws, post.names, with_tau=conjugate.integrates_tau))
    verdict, findings, tests = judge(arrays, unused_tau(draws), post, alpha, given_ratios)
    findings += _defects.divergent(divergences(draws))
    return Check(verdict, findings, tests, alpha, arrays, post)


class Check:
    """The result of `check`. Print it for the findings. It is true only for a pass.

    Attributes
    ----------
    verdict : "pass", "fail" or "inconclusive".
    findings : sentences. They say what is off and by how much, why no verdict was possible, or
        how small an error a pass rules out. The last counts any divergences.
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
        self.table = tests.set_index(INDEX)[COLUMNS]
        self._draws, self._post = draws, post

    def assert_passed(self) -> None:
        """Raise AssertionError with the findings, unless the verdict is a pass."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self:
            raise AssertionError(repr(self))

    def plot(self, names: Iterable[str | int] | str | int | None = None) -> "NDArray[Any]":
        """Draws against exact densities, above the differences between their CDFs.

        It shows φ, τ, the worst joint quantity, and the coefficients named (by default the worst
        two), and returns the 2-row array of matplotlib axes. What failed is red, and is drawn as it
        was tested: given each draw's τ, if that is integrated out.
        """
        require("plot", "A plot")
        from .plot import plot_check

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
