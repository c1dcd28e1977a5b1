"""The tests' results in plain words."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from .._base import listing
from .tests import FAR_TAIL, FAR_TAILS, POWER, TAIL

_LARGEST_EXPONENT = 700  # exp overflows a little above this


def failures(tests: pd.DataFrame, given_tau: bool) -> Iterator[str]:
    """Yield a sentence for each overall quantity that is off, and for the worst of each other kind.

    If τ is off, it gets the only one. `given_tau` says whether the draws have their own τ.
    """
    failed = _without_consequences(tests[tests["failed"]])
    of_tau = failed["quantity"] == "tau"
    if of_tau.any():
        yield _wrong_tau(failed[of_tau], failed[~of_tau])
        return
    yield from _worst(failed[failed["family"] == "coefficient"], tests, given_tau)
    for test in failed[failed["family"] == "overall"].itertuples():
        yield f"{_statement(test, given_tau)}."
    yield from _worst(failed[failed["family"] == "direction"], tests, given_tau)


def _without_consequences(failed: pd.DataFrame) -> pd.DataFrame:
    """Drop the failures that follow from another failure of the same quantity.

    A wrong mean also trips the test of the sd, and either trips those of the tails.
    """
    statistic = failed["statistic"]
    quantity = failed["quantity"]
    wrong_mean = quantity.isin(quantity[statistic == "mean"])
    wrong_mean_or_sd = quantity.isin(quantity[statistic.isin(["mean", "sd"])])
    small_error = failed["error"].abs() < failed["detectable"] / 2
    overall = failed["family"] == "overall"
    of_tails = statistic.isin(["lower tail", "upper tail", *FAR_TAILS, "extreme"])

    sd_follows = (statistic == "sd") & wrong_mean & (small_error | overall)
    tail_follows = of_tails & wrong_mean_or_sd
    return failed[~(sd_follows | tail_follows)]


def _wrong_tau(of_tau: pd.DataFrame, others: pd.DataFrame) -> str:
    finding = f"tau: {'; '.join(map(_describe, of_tau.itertuples()))}."
    if others.empty:
        return finding
    which = listing(others["quantity"].unique(), 3, str)
    return f"{finding} Other failures may follow from that, so correct tau first: {which}."


def _statement(test: Any, given_tau: bool) -> str:
    """State one failure. An error given τ need not show in the marginal, so it is called so."""
    conditional = given_tau and test.statistic not in (*FAR_TAILS, "correlation")
    return f"{test.quantity}: {_describe(test)}{', given tau' if conditional else ''}"


def _worst(failed: pd.DataFrame, tests: pd.DataFrame, given_tau: bool) -> Iterator[str]:
    """Yield a sentence for the largest error in each statistic, with a count of those like it."""
    for (family, kind), alike in failed.groupby(["family", "statistic"], sort=False):
        worst = next(alike.iloc[[int(alike["error"].abs().argmax())]].itertuples())
        counted_by = kind if kind == "correlation" else "mean"
        total = ((tests["family"] == family) & (tests["statistic"] == counted_by)).sum()
        noun = "pairs" if kind == "correlation" else f"{family}s"
        among = f" (the worst of {len(alike):,} that fail among {total:,} {noun})"
        yield f"{_statement(worst, given_tau)}{among if len(alike) > 1 else ''}."


def sensitivity(tests: pd.DataFrame) -> str:
    """State the smallest errors that the check would probably have found."""
    seen = []
    coefficients = tests[tests["family"] == "coefficient"]
    if len(coefficients):
        smallest = coefficients.groupby("statistic")["detectable"].max()
        seen.append(
            f"{smallest['mean']:.2g} sd in the mean or {_percent(smallest['sd'])} in the sd of any "
            "one coefficient"
        )
    on_log_scale = tests[(tests["statistic"] == "mean") & tests["log_sd"].notna()]
    for test in on_log_scale.to_dict("records"):
        relative_error = _expm1(test["detectable"] * test["log_sd"])
        seen.append(f"{_percent(relative_error)} in {test['quantity']}")
    return f"With {POWER:.0%} probability it would have seen an error of: {'; '.join(seen)}."


def _describe(test: Any) -> str:
    """Say how far off a row of the tests' table is, and in which direction."""
    error = test.error
    if test.statistic == "correlation":
        return f"the rank correlation is {error:+.2f}, and should be 0"
    if test.statistic == "extreme":
        return f"a draw is {abs(error):.3g} sd too {'high' if error > 0 else 'low'}, beyond chance"
    if test.statistic.endswith("tail"):
        return f"{TAIL + error:.1%} of the draws lie in the exact {TAIL:.0%} {test.statistic}"
    if test.statistic in FAR_TAILS:
        return f"{max(FAR_TAIL + error, 0):.2%} of the draws lie in the exact {test.statistic}"
    if abs(error) < test.detectable / 4:
        # The ranks failed the test, and yet the mean or the sd itself is nearly right.
        return "the distribution has the wrong shape"
    if test.statistic == "sd":
        subject = "the sd" if math.isnan(test.log_sd) else "the sd of its logarithm"
        return f"{subject} is {_ratio(error, 'large', 'small')}"
    if math.isnan(test.log_sd):
        return f"the mean is {abs(error):.3g} sd too {'high' if error > 0 else 'low'}"
    return f"{_ratio(_expm1(error * test.log_sd), 'high', 'low')} ({abs(error):.3g} sd)"


def _ratio(excess: float, above: str, below: str) -> str:
    """Word a relative error: as "20% too high" or, from a factor of 2, "3 times too high"."""
    word = above if excess > 0 else below
    if -0.5 < excess < 1 or excess <= -1:
        return f"{_percent(abs(excess))} too {word}"
    return f"{max(1 + excess, 1 / (1 + excess)):.3g} times too {word}"


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def _expm1(value: float) -> float:
    return math.expm1(min(value, _LARGEST_EXPONENT))
