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
    require_left_out(described)
    log_density, replicates, means = _given_each_draw(described)
    reweighted = Reweighting(described, log_density)
    known, labels = reweighted.known, described.row_labels
    draws = Draws(np.where(known, replicates, np.nan), means=means, weights=reweighted.weights)
    alone = "Left out of the totals, since each alone determines a coefficient: "
    has_kept_miss = "kept_miss" in described.arrays  # early files lack it, as does a family
    return Loo(
        post,
        predictive=_Reweighted(draws, described.y, labels),
        pointwise=reweighted.pointwise,
        kept_miss=described.array("kept_miss") if has_kept_miss else np.full(len(known), np.nan),
        weights=described.array("weight"),
        notes=[] if known.all() else [f"{alone}{_rows(labels, ~known)}."],
        pareto_k=reweighted.pareto_k,
        doubts=reweighted.doubts,
    )


def require_left_out(described: DescribedDraws) -> None:
    if "miss" not in described.arrays:
        remedy = in_terms("Sample with log_likelihood=True.", "Sample again, with --out.")
        raise ValueError(f"Leave-one-out needs the log likelihood. {remedy}")
    if len(described.beta) < _FEWEST_DRAWS:
        raise ValueError(
            f"Leave-one-out needs at least {_FEWEST_DRAWS} draws; got {len(described.beta)}. "
            "Draw more."
        )
    if described.array("alone").all():
        raise ValueError("No row can be left out, since each alone determines a coefficient.")


class Reweighting:
    """The draws' weights without each row, given that row's log density in each draw.

    Attributes
    ----------
    known : the rows that the others can predict. The rest have NaN.
    pointwise : each row's log density given the other rows.
    doubts : the notes on a sampler that failed, and on weights that cannot be relied on.
    """

    def __init__(self, described: DescribedDraws, log_density: Array) -> None:
        self.known = known = described.array("alone") == 0
        psis = _psis(log_density.reshape(described.arrays["miss"].shape)[..., known])
        log_weights = psis.log_weights.transpose("chain", "draw", ...).to_numpy()
        self.weights = _for_every_row(np.exp(log_weights).reshape(len(log_density), -1), known)
        self.pointwise = _for_every_row(psis.elpd_i.to_numpy(), known)
        self.pareto_k = _for_every_row(psis.pareto_k.to_numpy(), known)
        self.doubts = described.doubts
        high = self.pareto_k > psis.good_k
        if high.any():
            self.doubts.append(
                f"ArviZ's Pareto k is above {psis.good_k:.2f} for {high.sum():,} of "
                f"{counted(int(known.sum()), 'row')} ({_rows(described.row_labels, high)}), and "
                f"reaches {np.nanmax(self.pareto_k):.2f}. Those scores are unreliable, and usually "
                "too high; refit without each of those rows to be sure."
            )


def _rows(labels: Any, which: Mask) -> str:
    return listing((row_name(labels, label) for label in labels[which]), show=str)


def _given_each_draw(described: DescribedDraws) -> tuple[Array, Array, Array | None]:
    """For each draw and row: the log density of y, a replicate of y, and its mean if known."""
    tree, by_draw = described.tree, described.by_draw
    mean, sigma = described.training_rows()
    if described.needs_code:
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
