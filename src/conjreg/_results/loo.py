"""`loo`, and its result."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import counted, listing, paragraph, printable
from .._distributions import mix, tails
from .._inference.loo import (
    Accuracy,
    LeftOut,
    Predictive,
    RowsLeftOut,
    kept_only_misses,
    lone_scales_note,
)
from .._inputs import DEFAULT_PRIOR, Codes, Data, Integrated, Prior, training_data
from .._linalg import Array, Index
from .fit import fit_data
from .posterior import Posterior
from .report import json_rows, json_value, text_table

if TYPE_CHECKING:
    import pandas as pd


def loo(
    X: Any,
    y: Any,
    prior: Prior = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    na: Codes = None,
) -> "Loo":
    """How well each row is predicted from the others. The arguments are those of `fit`.

    The result is that of n refits: φ, the unshrunk coefficients and τ are learned again without
    each row. Only the standardisation, and with it τ's default prior, is held fixed, except for
    a column whose variance comes from the row left out. It costs a few fits; groups, and `Factors`
    other than all with one τ, really are fitted n times.

    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> result = loo(X, y, cr.Shrinkage(keep=["genotype", "diet"]))
    >>> round(result.rmse, 2), result.coverage()
    (0.86, 0.975)
    """
    data = training_data(X, y, weights, prior, intercept, na=na)
    return leave_one_out(fit_data(data, prior), data)


def leave_one_out(post: Posterior, data: Data) -> "Loo":
    if post._conjugate.is_exact:
        raise ValueError(
            "y is fitted exactly, so each row follows from the others with no error. Check "
            "whether y is constant, or a column was computed from it."
        )
    if post.rows < 2 or post.df <= 1:
        raise ValueError("Without one of these rows, too few are left to fit. Add rows.")
    rows = RowsLeftOut(post._conjugate, data)
    if not (predictions := list(rows.predictions())):
        reason = next(iter(rows.refused.values()), "Each alone determines a coefficient.")
        raise ValueError(f"No row can be left out. {reason}")
    observed, (pointwise, miss) = data.y.copy(), np.full((2, len(data.y)), np.nan)
    for each in predictions:
        pointwise[each.rows] = each.log_density
        miss[each.rows] = mix(each.miss, each.weight)
    predictive = Predictive(predictions, observed, miss, data.row_labels)
    kept_miss = kept_only_misses(post._conjugate, data.X, data.y, data.weights)
    return Loo(post, predictive, pointwise, kept_miss, data.weights, list(_notes(post, data, rows)))


class Loo:
    """The result of `loo`. Print it for an overview.

    Rows of weight 0 are not in it. A row that the others cannot predict has NaN, is left out of
    the totals, and is named in `notes`.

    Attributes
    ----------
    pointwise : each row's log predictive density.
    elpd, se : their sum, and its standard error.
    predictive : the rows' predictive distributions.
    rmse : the root of the weighted mean squared error of their means.
    r_squared : 1 less that mean squared error over the variance of y. It can be negative.
    correlation : of those means with y.
    kept_only : `rmse`, `r_squared` and `correlation` for least squares on the unshrunk columns,
        over the same rows. Draws from a release that did not record them have NaN.
    posterior : the fit to all rows.
    pareto_k : each row's diagnostic, if the result is from draws; None if it is exact.
    """

    def __init__(
        self,
        post: Any,
        predictive: LeftOut,
        pointwise: Array,
        kept_miss: Array,
        weights: Array | None,
        notes: list[str],
        pareto_k: Array | None = None,
        doubts: Sequence[str] = (),
    ) -> None:
        self.posterior, self.predictive, self.pointwise = post, predictive, pointwise
        self.notes, self.pareto_k = [*doubts, *notes], pareto_k
        self._doubts = doubts  # the notes that `compare` repeats
        self._observed, self._labels = predictive.observed, predictive._labels
        known, miss = ~np.isnan(pointwise), predictive.miss
        self.elpd, self.se = total_and_error(self.pointwise[known])
        weights = None if weights is None else weights[known]
        observed = self._observed[known]
        self.rmse, self.r_squared, self.correlation = Accuracy.of(observed, miss[known], weights)
        self.kept_only = Accuracy.of(observed, kept_miss[known], weights)
        if np.count_nonzero(~post.shrunk) <= post._columns.intercept:
            # The mean of the others falls as a row's own y rises, which always gives −1.
            self.kept_only = self.kept_only._replace(correlation=math.nan)

    def coverage(self, level: float = 0.95) -> float:
        """The share of the rows that lie inside their intervals."""
        tail = self._tail_probability
        return float(np.mean(tail[~np.isnan(tail)] >= 2 * tails(level)[0]))

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """For each row: observed, mean, sd, lower, upper, log_density and tail_probability.

        The last is the chance of a value at least as far out, on either side.
        """
        return self._table(self.predictive, np.arange(len(self.pointwise)), level)

    def surprising(self, count: int = 5, level: float = 0.95) -> "pd.DataFrame":
        """The rows of `summary` with the smallest tail probabilities."""
        known = np.flatnonzero(~np.isnan(self.pointwise))
        # The table of probabilities cannot rank those below its error, but their densities can.
        rank = np.maximum(self._tail_probability[known], 1e-8)
        if count < len(known):
            close = rank <= np.partition(rank, count)[count]
            known, rank = known[close], rank[close]
        chosen = known[np.lexsort((self.pointwise[known], rank))[:count]]
        return self._table(self.predictive.take(chosen), chosen, level)

    def __repr__(self) -> str:
        return "\n".join(self._lines(0.95, 5))

    def _lines(self, level: float, most: int) -> Iterator[str]:
        rows = counted(len(self.pointwise), "row")
        yield printable(f"Leave-one-out for {self.posterior.response or 'y'}: {rows}")
        yield (
            f"  elpd {self.elpd:.2f} (se {self.se:.2f}), RMSE {self.rmse:.4g}, "
            f"{self.coverage(level):.1%} inside their {100 * level:g}% intervals"
        )
        yield from text_table("  Predicted from", self._accuracies())
        table = self.surprising(most, level).rename(columns={"tail_probability": "P(tail)"})
        table.index = table.index.map(lambda label: f"  {row_name(self._labels, label)}")
        yield from text_table(
            "  Most surprising", table[["observed", "mean", "lower", "upper", "P(tail)"]]
        )
        yield from (paragraph("  ", note) for note in self.notes)

    def _accuracies(self) -> "pd.DataFrame":
        import pandas as pd

        rows = {"  this model": Accuracy(self.rmse, self.r_squared, self.correlation)}
        if self.posterior.shrunk.any() and not math.isnan(self.kept_only.rmse):
            rows["  unshrunk columns only"] = self.kept_only
        return pd.DataFrame(list(rows.values()), list(rows)).set_axis(["RMSE", "R2", "r"], axis=1)

    def _record(self, level: float) -> dict[str, Any]:
        kept_only = self.kept_only._asdict()
        totals = {
            "elpd": self.elpd,
            "se": self.se,
            "rmse": self.rmse,
            "r_squared": self.r_squared,
            "correlation": self.correlation,
            "coverage": self.coverage(level),
        }
        return {name: json_value(value) for name, value in totals.items()} | {
            "kept_only": {name: json_value(value) for name, value in kept_only.items()},
            "surprising": json_rows(self.surprising(5, level).rename_axis("id")),
            "notes": self.notes,
        }

    def _table(self, predictive: LeftOut, rows: Index, level: float) -> "pd.DataFrame":
        table = predictive.summary(level).drop(columns="prob_positive")
        table.insert(0, "observed", self._observed[rows])
        return table.assign(
            log_density=self.pointwise[rows],
            tail_probability=predictive.tail_probability(exact=True),
        )

    @cached_property
    def _tail_probability(self) -> Array:
        return self.predictive.tail_probability(exact=False)


def row_name(labels: Sequence[Any], label: object) -> str:
    return label if isinstance(label, str) else f"{getattr(labels, 'name', None) or 'row'} {label}"


def total_and_error(values: Array) -> tuple[float, float]:
    """The sum of values that count as independent, and its standard error."""
    with np.errstate(invalid="ignore"):  # a density of 0 leaves no standard error
        spread = len(values) * np.var(values, ddof=1) if len(values) > 1 else math.nan
        return float(values.sum()), math.sqrt(spread)


def _notes(post: Posterior, data: Data, rows: RowsLeftOut) -> Iterator[str]:
    labels = list(data.row_labels) if rows.alone or rows.refused or rows.far_out else []
    if rows.alone:
        pairs = listing(
            (f"{row_name(data.row_labels, labels[i])} ({name})" for i, name in rows.alone.items()),
            10,
            str,
        )
        yield (
            "A row that alone determines an unshrunk coefficient cannot be predicted from the "
            f"others, and is left out of the totals: {pairs}."
        )
    if rows.refused:
        names = listing((row_name(data.row_labels, labels[i]) for i in rows.refused), show=str)
        reason = next(iter(rows.refused.values()))
        yield f"A row without which there is no fit is left out of the totals: {names}. {reason}"
    if rows.together:
        yield (
            f"{len(rows.together):,} rows repeat another in X and in y. Each is left out together "
            "with its repeats, which would otherwise give its y away."
        )
    if rows.far_out:
        names = listing((row_name(data.row_labels, labels[i]) for i in rows.far_out), show=str)
        yield (
            f"Far from the other rows in most columns: {names}. All of the standardisation is "
            "learned again without such a row. Check its units, and whether it is an outlier."
        )
    prior = post._prior
    if rows.rescaled:
        lone = np.sort(np.concatenate(list(rows.rescaled.values())))
        yield (
            f"{lone_scales_note(lone, data.columns)} Their scales are learned again without that "
            "row; the other columns are standardised by all rows."
        )
    elif prior.standardises or prior.tau == Integrated(None):
        held = "The standardisation" if prior.standardises else "The prior on tau"
        yield f"{held} is that of all rows; the rest is learned without each."
