"""The public function `benchmark`, which runs a sampler on many problems, and its result."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._base import Reported, Section, Table, counted, paragraph, printable
from .._checker import Check, require_alpha
from .._inputs import as_generator
from .named import NAMES
from .problems import Problem, problem

_WORST_FIRST = ("fail", "error", "inconclusive", "pass")
_FORMATS = {
    "dimension": "{:,.0f}",
    "verdict": "{}",
    "distance": "{:.3f}",
    "mc_error": "{:.3f}",
    "ess": "{:,.0f}",
    "gradients": "{:,.0f}",
    "ess_per_gradient": "{:.2g}",
}


def benchmark(
    sampler: Callable[[Problem, np.random.Generator], Any],
    problems: Iterable[str] | Mapping[str, Problem] | str | None = None,
    alpha: float = 0.01,
    *,
    rng: np.random.Generator | int | None = 0,
) -> Scorecard:
    """Run a sampler on the standard problems, and check its draws.

    Parameters
    ----------
    sampler : callable
        ``sampler(problem, rng)`` returns draws that `Problem.check` takes, such as an array of the
        shape (chain, draw, dimension). For weighted draws it returns that method's arguments, as in
        ``{"draws": ..., "log_weights": ...}``. If it raises, the other problems are still run.
    problems : str, iterable of str or dict, optional
        Some of the standard problems' names, or a dict of your own ``{name: Problem}``.
    alpha : float, default 0.01
        The greatest chance that a right sampler fails on any of the problems.
    rng : numpy.random.Generator, int or None, default 0
        A generator, or a seed for one. A problem's stream depends only on this and on its name.

    Returns
    -------
    Scorecard
        Print it for each problem's verdict, error and efficiency.

    Examples
    --------
    >>> import conjreg as cr
    >>> def exact(problem, rng):
    ...     return problem.posterior.sample(1000, rng)
    >>> cr.benchmark(exact, ["isotropic", "funnel"]).verdict
    'pass'
    """
    if not callable(sampler):
        raise ValueError(
            f"sampler must be a function of (problem, rng); got {type(sampler).__name__}."
        )
    require_alpha(alpha)
    chosen = _chosen(NAMES if problems is None else problems)
    seed = int(as_generator(rng).integers(2**63))
    rows, checks, errors = {}, {}, {}
    for name, each in chosen.items():
        before = each.gradients
        try:
            returned = sampler(each, np.random.default_rng([seed, *name.encode()]))
            _require_draws(returned)
            checks[name] = each.check(returned, alpha / len(chosen))
            scores = _scores(checks[name])
        except Exception as error:
            errors[name], scores = error, {"verdict": "error"}
        gradients = each.gradients - before or math.nan
        rows[name] = {"dimension": each.dimension, "gradients": gradients, **scores}
    table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="problem"), list(_FORMATS))
    table["ess_per_gradient"] = table["ess"] / table["gradients"]
    return Scorecard(table, checks, errors, alpha)


def _chosen(problems: Iterable[str] | Mapping[str, Problem] | str) -> dict[str, Problem]:
    if isinstance(problems, Mapping):
        chosen = {str(name): each for name, each in problems.items()}
    else:
        names = [problems] if isinstance(problems, str | Problem) else problems
        chosen = {name: problem(name) if isinstance(name, str) else None for name in names}
    if not chosen or not all(isinstance(each, Problem) for each in chosen.values()):
        raise ValueError(
            "problems must have at least one name of a standard problem, or be a dict such as "
            "{'mine': cr.problem(X, y)}."
        )
    return chosen


def _require_draws(returned: Any) -> None:
    """Name the two commonest slips: no `return`, and draws in a tuple with something else."""
    is_mixed = isinstance(returned, tuple) and len({np.shape(each) for each in returned}) > 1
    if returned is None or is_mixed:
        raise ValueError(
            f"The sampler returned {'a tuple of unlike parts' if is_mixed else 'None'}. Return "
            "only the draws, as (chain, draw, dimension), or {'draws': ..., 'log_weights': ...}."
        )


def _scores(result: Check) -> dict[str, Any]:
    overall = result.distance.loc["overall"]
    return {
        "verdict": result.verdict,
        "distance": overall["distance"],
        "mc_error": overall["mc_error"],
        "ess": result.ess,
    }


class Scorecard(Reported):
    """The result of `benchmark`. Print it for an overview. It is true only if all problems pass.

    Attributes
    ----------
    verdict : {"pass", "inconclusive", "error", "fail"}
        The worst of the problems' verdicts, in that order. "error" means that the sampler raised an
        exception, or returned something other than draws.
    table : pandas.DataFrame
        A row for each problem, with its `dimension` and `verdict`; the overall `Check.distance` and
        its `mc_error`; `Check.ess`; and `ess_per_gradient`. The count of `gradients` includes the
        warm-up, and is NaN if the sampler asked for none.
    checks : dict of Check
        Each problem's check, by name.
    errors : dict of Exception
        The exceptions of those that have none, with their tracebacks.
    alpha : float
        The joint level of all the checks.

    Examples
    --------
    >>> import conjreg as cr
    >>> card = cr.benchmark(lambda problem, rng: 1 / 0, "funnel")
    >>> card.verdict, card.errors
    ('error', {'funnel': ZeroDivisionError('division by zero')})
    """

    def __init__(
        self,
        table: pd.DataFrame,
        checks: dict[str, Check],
        errors: dict[str, Exception],
        alpha: float,
    ) -> None:
        self.verdict: str = min(table["verdict"], key=_WORST_FIRST.index)
        self.table = table
        self.checks = checks
        self.errors = errors
        self.alpha = alpha

    def assert_passed(self) -> None:
        """Insist on a pass on every problem, as in a sampler's test suite.

        Raises
        ------
        AssertionError
            Otherwise. Its message is the scorecard, and its cause the sampler's first exception.
        """
        __tracebackhide__ = True  # pytest then points at the caller
        if not self:
            raise AssertionError(repr(self)) from next(iter(self.errors.values()), None)

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def _sections(self) -> list[Section]:
        problems = counted(len(self.table), "problem")
        title = f"Scorecard: {self.verdict} ({problems} at a joint level of {100 * self.alpha:g}%)"
        notes = [paragraph("- ", f"{name}: {why}") for name, why in self._reasons().items()]
        return [[title, self._shown(), *notes]]

    def _shown(self) -> Table:
        """The table without the count of gradients, so that it fits a terminal."""
        cells = pd.DataFrame(
            {
                name: ["-" if pd.isna(value) else form.format(value) for value in self.table[name]]
                for name, form in _FORMATS.items()
                if name != "gradients"
            },
            index=[printable(name) for name in self.table.index],
        )
        return Table(cells.to_string(), [["", *cells.columns], *cells.itertuples()])

    def _reasons(self) -> dict[str, str]:
        """The first finding, or the exception, of each problem that did not pass."""
        reasons = {name: check.findings[0] for name, check in self.checks.items() if not check}
        reasons |= {name: f"{type(error).__name__}: {error}" for name, error in self.errors.items()}
        return {name: reasons[name] for name in self.table.index if name in reasons}
