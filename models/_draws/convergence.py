"""ArviZ's diagnostics, and a verdict on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import arviz as az
import numpy as np
import pandas as pd
from scipy import special

from conjreg._base import Reported, Section, Table, counted, in_terms, paragraph
from conjreg._linalg import Array

from .._building import WHITE_VARIABLES

_ENOUGH_ESS = 400
_USUAL_EXCESS = 0.01  # how far the R-hat of a single number may be above 1
_FALSE_ALARM = 0.05  # the rate that the limit on R-hat keeps as a variable grows
_DIGITS = {"size": 0, "r_hat": 3, "limit": 3, "ess_bulk": 0, "ess_tail": 0}


class Figures(NamedTuple):
    """A variable's row in `Convergence.table`."""

    size: int
    r_hat: float
    limit: float
    ess_bulk: float
    ess_tail: float


@dataclass(frozen=True, eq=False, repr=False)
class Convergence(Reported):
    """The result of `diagnose`. Print it for the verdict. It is true if no problem was found.

    Attributes
    ----------
    table : pandas.DataFrame
        For each variable, its `size`, the highest `r_hat` of its elements and the `limit` for
        that, and their lowest `ess_bulk` and `ess_tail`.
    divergences : int or None
        Their number, or None if the sampler reports none.
    problems : list of str
        A sentence for each problem.
    """

    table: pd.DataFrame
    divergences: int | None
    problems: list[str]

    def __bool__(self) -> bool:
        return not self.problems

    def _sections(self) -> list[Section]:
        verdict = "Not converged" if self.problems else "Converged"
        if self.divergences is not None:
            verdict += f", with {counted(self.divergences, 'divergence')}"
        problems = [paragraph("- ", problem) for problem in self.problems]
        digits = {name: f"{{:.{places}f}}".format for name, places in _DIGITS.items()}
        if self.table.empty:
            return [[f"{verdict}.", *problems]]
        rows = [["variable", *self.table.columns]]
        for name, row in self.table.iterrows():
            rows.append([str(name), *(digits[column](row[column]) for column in _DIGITS)])
        table = Table(self.table.to_string(formatters=digits, col_space=9), rows)
        return [[f"{verdict}; each variable's worst element:", table, *problems]]


def diagnose(draws: Any) -> Convergence:
    """R-hat, bulk and tail ESS and divergences, for ArviZ data. Constants are left out.

    One number is held to the usual R-hat of 1.01. The highest of many exceeds that by chance, so
    the limit rises with a variable's size: to 1.022 for 1,000 elements and four chains.

    Parameters
    ----------
    draws : xarray.DataTree
        ArviZ data from any sampler.

    Returns
    -------
    Convergence
        The figures and the verdict.

    Examples
    --------
    >>> import conjreg as cr
    >>> from conjreg.models import diagnose
    >>> X, y = cr.data.nutrimouse()
    >>> exact = cr.fit(X[["G6PDH", "AOX"]], y).to_arviz()
    >>> diagnose(exact).problems
    []
    """
    rows = {}
    for name, variable in draws["posterior"].data_vars.items():
        if name in WHITE_VARIABLES:
            continue
        values = variable.transpose("chain", "draw", ...).to_numpy()
        if figures := worst(values.reshape(*values.shape[:2], -1)):
            rows[name] = figures
    table = pd.DataFrame.from_dict(rows, orient="index", columns=list(_DIGITS))
    flags = draws["sample_stats"].get("diverging") if "sample_stats" in draws else None
    divergences = None if flags is None else int(flags.sum())
    return Convergence(table, divergences, list(_problems(table, divergences)))


def worst(values: Array) -> Figures | None:
    """The worst figures among the elements on the last axis, or None if none of them moves."""
    values = values[..., (values != values[0, 0]).any(axis=(0, 1))]
    if not values.size:
        return None
    if len(values) == 1:  # R-hat compares chains, so a lone one is cut in two
        values = np.concatenate(np.split(values[:, values.shape[1] % 2 :], 2, axis=1))
    chains, _, size = values.shape
    # R-hat² − 1 is roughly proportional to a χ² variable, on one df less than the half-chains.
    df = 2 * chains - 1
    growth = special.chdtri(df, _FALSE_ALARM / size) / special.chdtri(df, _FALSE_ALARM)
    with np.errstate(all="ignore"):  # a stuck chain has no variance
        r_hat = np.max(az.rhat(values))
        bulk, tail = az.ess(values), az.ess(values, method="tail", prob=(0.05, 0.95))
    limit = 1 + _USUAL_EXCESS * growth
    return Figures(size, r_hat, limit, ess_bulk=np.min(bulk), ess_tail=np.min(tail))


def _problems(table: pd.DataFrame, divergences: int | None) -> Iterator[str]:
    def among(rows: "pd.Series[bool]") -> str:
        return ", ".join(table.index[rows])

    if table.empty:
        yield "The chains never move."
    if (unknown := table["r_hat"].isna()).any():
        yield f"There is no R-hat for {among(unknown)}: the draws are too few, or have NaN."
    if (high := table["r_hat"] > table["limit"]).any():
        yield f"The chains disagree about {among(high)}. Draw more, or reparametrise."
    if (few := table[["ess_bulk", "ess_tail"]].min(axis=1) < _ENOUGH_ESS).any():
        yield f"The effective sample size is below {_ENOUGH_ESS} for {among(few)}. Draw more."
    if divergences:
        target = in_terms("target_accept", "--target-accept")
        yield f"Divergences can bias the draws. Raise {target}, or reparametrise."
