"""Leave-one-out from draws, by ArviZ's Pareto-smoothed importance sampling.

Ordinarily the draws are reweighted by 1/p(y_i | β, φ). With few rows, leaving one out moves β too
far for that, and the score comes out too high. Where the model is conjugate given its scales, the
draws therefore come with each row's regression mean given the other rows, with β integrated out.
Then only φ and the scales need reweighting.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import arviz as az
import numpy as np
import pandas as pd

from conjreg._base import counted, in_terms, listing
from conjreg._inference.loo import LeftOut
from conjreg._linalg import Array, Index, Mask
from conjreg._results import AnyResult, Loo, row_name

from .description import DescribedDraws
from .marginals import Draws, SampledMarginals

_FEWEST_DRAWS = 100
_ROWS_FOR_EFFICIENCY = 200  # enough to estimate the draws' mean relative efficiency


def importance_sampled(described: DescribedDraws, post: AnyResult) -> Loo:
    """Leave-one-out for the draws, whose result for all of the rows is `post`."""
    arrays, observed = described.arrays, described.y
    if "miss" not in arrays:
        remedy = in_terms("Sample with log_likelihood=True.", "Sample again, with --out.")
        raise ValueError(f"Leave-one-out needs the log likelihood. {remedy}")
    if len(described.sigma) < _FEWEST_DRAWS:
        raise ValueError(f"Leave-one-out needs at least {_FEWEST_DRAWS} draws.")
    known = described.array("alone") == 0  # the rows that the others can predict
    if not known.any():
        raise ValueError("No row can be left out. Each alone determines a coefficient.")

    log_density, replicates, means = _given_each_draw(described)
    psis = _psis(log_density.reshape(arrays["miss"].shape)[..., known])
    log_weights = psis.log_weights.transpose("chain", "draw", ...).to_numpy()
    importance = _for_every_row(np.exp(log_weights).reshape(len(replicates), -1), known)
    pareto_k = _for_every_row(psis.pareto_k.to_numpy(), known)
    draws = Draws(np.where(known, replicates, np.nan), means=means, weights=importance)
    labels: Any = pd.Index(arrays["obs"].to_numpy().tolist(), name=described.row_name)

    def rows(which: Mask) -> str:
        return listing((row_name(labels, label) for label in labels[which]), show=str)

    doubts = described.doubts
    high = pareto_k > psis.good_k
    if high.any():
        doubts.append(
            f"ArviZ's Pareto k is above {psis.good_k:.2f} for {high.sum():,} of "
            f"{counted(int(known.sum()), 'row')} ({rows(high)}), and reaches "
            f"{np.nanmax(pareto_k):.2f}. Those scores are unreliable, and usually too high; "
            "refit without each of those rows to be sure."
        )
    alone = f"Left out of the totals, since each alone determines a coefficient: {rows(~known)}."
    has_kept_miss = "kept_miss" in arrays  # early files lack it
    return Loo(
        post,
        predictive=_Reweighted(draws, observed, labels),
        pointwise=_for_every_row(psis.elpd_i.to_numpy(), known),
        kept_miss=described.array("kept_miss") if has_kept_miss else np.full(len(known), np.nan),
        weights=described.array("weight"),
        notes=[] if known.all() else [alone],
        pareto_k=pareto_k,
        doubts=doubts,
    )


def _given_each_draw(described: DescribedDraws) -> tuple[Array, Array, Array | None]:
    """For each draw and row: the log density of y, a replicate of y, and its mean if known."""
    tree, by_draw = described.tree, described.by_draw
    mean, sigma = described.training_rows()
    if described.errors == "custom":
        return (
            by_draw(tree["log_likelihood"]["y"]),
            by_draw(tree["posterior_predictive"]["y"]),
            None,
        )
    errors = described.standard_errors()
    if "spread" not in described.arrays:
        return by_draw(tree["log_likelihood"]["y"]), errors.draw(mean, sigma), mean
    # β is integrated out, so the regression mean is itself normal, with the sd `spread`.
    spread = by_draw(described.arrays["spread"])
    log_density = errors.log_density_with_spread(described.y - mean, sigma, spread)
    shift = spread * np.random.default_rng(1).standard_normal((len(mean), 1))
    return log_density, errors.draw(mean + shift, sigma), mean


def _for_every_row(values: Array, known: Mask) -> Array:
    """Spread the last axis over the known rows, with NaN for the others."""
    padded = np.full((*values.shape[:-1], len(known)), np.nan)
    padded[..., known] = values
    return padded


def _psis(log_density: Array) -> Any:
    """ArviZ's pointwise leave-one-out, which itself warns if a Pareto k is too high."""
    chains, draws, rows = log_density.shape
    some = log_density[..., :: rows // _ROWS_FOR_EFFICIENCY + 1]
    ess = az.ess(np.exp(some - some.max(axis=(0, 1))), method="mean")
    relative_efficiency = float(np.mean(ess)) / (chains * draws)
    data = az.from_dict({"log_likelihood": {"y": log_density}})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The point-wise LOO is the same")  # with one row
        return az.loo(data, pointwise=True, reff=relative_efficiency)


class _Reweighted(SampledMarginals, LeftOut):
    """Each row's predictive distribution given the others, as weighted draws."""

    def __init__(self, draws: Draws, observed: Array, labels: Sequence[Any]) -> None:
        self._draws, self.observed = draws, observed
        super().__init__(observed.shape, "left out", labels, len(draws.values), draws.take)
        self.miss = observed - self.mean()

    def take(self, rows: Index) -> "_Reweighted":
        return _Reweighted(self._draws.take(rows), self.observed[rows], self._index()[rows])

    def tail_probability(self, exact: bool) -> Array:
        """Two-sided. The observed value counts on both sides, in case it is a censoring limit."""
        values = self._draws.values
        below = self._draws.average(values <= self.observed)
        above = self._draws.average(values >= self.observed)
        return np.asarray(np.minimum(2 * np.minimum(below, above), 1))
