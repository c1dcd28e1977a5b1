"""The result of leave-one-out, whether it is exact or comes from a sampler's draws."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import Reported, Section, counted, paragraph, printable, require_count
from .._distributions import tails
from .._inference.loo import (
    Accuracy,
    LeftOut,
)
from .._inputs import RowGroups
from .._linalg import Array, Index
from .report import json_rows, json_value, text_table

if TYPE_CHECKING:
    import pandas as pd

_MOST_SURPRISING = 5  # rows in the overview
_TAIL_ERROR = 1e-8  # a bound on the error of a tail probability read from the table of T


class Loo(Reported):
    """The result of `loo`. Print it for an overview.

    Rows of weight 0 are not in it. A row that the others cannot predict has NaN, is left out of
    the totals, and is named in `notes`.

    Attributes
    ----------
    pointwise : numpy.ndarray, shape (n,)
        Each row's log predictive density.
    elpd, se : float
        The sum of those, and its standard error. With `by`, the groups count as independent for
        that, and the rows do not.
    predictive : MarginalVector
        Each row's distribution given the others.
    rmse : float
        The root of the weighted mean squared error of the predictive means.
    r_squared : float
        1 less that mean squared error over the variance of y. It can be negative.
    correlation : float
        The correlation of the predictive means with y.
    kept_only : named tuple
        `rmse`, `r_squared` and `correlation` for least squares on the unshrunk columns, over the
        same rows. Draws from a release that did not record them have NaN.
    posterior : Posterior or conjreg.models.SampledPosterior
        The fit to all rows.
    pareto_k : numpy.ndarray or None
        Each row's diagnostic if the result is from draws, and None if it is exact.
    notes : list of str
        Which rows were treated specially, and what was held fixed.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> result = cr.loo(X, y, cr.Shrinkage(keep=["genotype", "diet"]))
    >>> result.rmse < result.kept_only.rmse
    True
    >>> len(result.summary()), len(result.surprising(3))
    (40, 3)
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
        groups: RowGroups | None = None,
    ) -> None:
        self.posterior = post
        self.predictive = predictive
        self.pointwise = pointwise
        self.pareto_k = pareto_k
        self.notes = [*doubts, *notes]
        self._doubts = doubts  # the notes that `compare` repeats
        self._observed = predictive.observed
        self._labels = predictive._labels
        self._groups = groups
        # Each row has the number of what it was left out with.
        self._units = groups.codes if groups else np.arange(len(pointwise))

        predicted = ~np.isnan(pointwise)
        observed = self._observed[predicted]
        weights = None if weights is None else weights[predicted]
        self.elpd, self.se = total_and_error(pointwise[predicted], self._units[predicted])
        accuracy = Accuracy.of(observed, predictive.miss[predicted], weights)
        self.rmse = accuracy.rmse
        self.r_squared = accuracy.r_squared
        self.correlation = accuracy.correlation
        self.kept_only = Accuracy.of(observed, kept_miss[predicted], weights)
        intercepts = post._columns.first_slope
        if np.count_nonzero(~post.shrunk) <= intercepts:
            # The mean of the others falls as a row's own y rises, which always gives −1.
            self.kept_only = self.kept_only._replace(correlation=math.nan)

    def coverage(self, level: float = 0.95) -> float:
        """Find the share of the rows that lie inside their predictive intervals.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        float
            It is near `level` if the model is well calibrated.
        """
        tail = self._tail_probability
        lower_tail, _ = tails(level)
        return float(np.mean(tail[~np.isnan(tail)] >= 2 * lower_tail))

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate each row's prediction from the others.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            `observed`, `mean`, `sd`, `lower`, `upper`, `log_density` and `tail_probability`. The
            last is the chance of a value at least as far out, on either side. With `by`, each
            row's `group` comes first.
        """
        return self._table(self.predictive, np.arange(len(self.pointwise)), level)

    def surprising(self, count: int = 5, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the rows that the others predict worst.

        Parameters
        ----------
        count : int, default 5
            The number of rows.
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            The rows of `summary` with the smallest tail probabilities, the smallest first.
        """
        require_count("count", count, least=0)
        rows = np.flatnonzero(~np.isnan(self.pointwise))
        # Probabilities below the table's error tie, and their log densities then decide.
        tail = np.maximum(self._tail_probability[rows], _TAIL_ERROR)
        if count < len(rows):  # only the contenders need sorting
            contends = tail <= np.partition(tail, count)[count]
            rows, tail = rows[contends], tail[contends]
        chosen = rows[np.lexsort((self.pointwise[rows], tail))[:count]]
        return self._table(self.predictive.take(chosen), chosen, level)

    def _sections(self) -> list[Section]:
        return [list(self._lines(0.95, _MOST_SURPRISING))]

    def _lines(self, level: float, most: int) -> Iterator[str]:
        """The printed overview, with the `most` surprising rows."""
        rows, title = counted(len(self.pointwise), "row"), "Leave-one-out"
        if self._groups:
            rows, title = f"{rows} in {self._groups}", "Leave-one-group-out"
        yield printable(f"{title} for {self.posterior._observations.subject}: {rows}")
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

    def _accuracies(self) -> pd.DataFrame:
        import pandas as pd

        rows = {"  this model": Accuracy(self.rmse, self.r_squared, self.correlation)}
        if self.posterior.shrunk.any() and not math.isnan(self.kept_only.rmse):
            rows["  unshrunk columns only"] = self.kept_only
        return pd.DataFrame(list(rows.values()), list(rows)).set_axis(["RMSE", "R2", "r"], axis=1)

    def _record(self, level: float) -> dict[str, Any]:
        """The overview, ready for JSON."""
        kept_only = self.kept_only._asdict()
        totals = {
            "elpd": self.elpd,
            "se": self.se,
            "rmse": self.rmse,
            "r_squared": self.r_squared,
            "correlation": self.correlation,
            "coverage": self.coverage(level),
        }
        groups = self._groups
        by = {"by": groups.name, "groups": len(groups.labels)} if groups else {}
        return {
            **by,
            **{name: json_value(value) for name, value in totals.items()},
            "kept_only": {name: json_value(value) for name, value in kept_only.items()},
            "surprising": json_rows(self.surprising(_MOST_SURPRISING, level).rename_axis("id")),
            "notes": self.notes,
        }

    def _table(self, predictive: LeftOut, rows: Index, level: float) -> pd.DataFrame:
        table = predictive.summary(level).drop(columns="prob_positive")
        table.insert(0, "observed", self._observed[rows])
        if groups := self._groups:
            table.insert(0, "group", [groups.labels[code] for code in groups.codes[rows].tolist()])
        return table.assign(
            log_density=self.pointwise[rows],
            tail_probability=predictive.tail_probability(exact=True),
        )

    @cached_property
    def _tail_probability(self) -> Array:
        return self.predictive.tail_probability(exact=False)


def row_name(labels: Sequence[Any], label: object) -> str:
    """Name a row in a message: a text label as it is, and any other as in "row 7" or "mouse 7"."""
    return label if isinstance(label, str) else f"{getattr(labels, 'name', None) or 'row'} {label}"


def total_and_error(of_rows: Array, units: Index | None = None) -> tuple[float, float]:
    """The sum over the rows, and its standard error if the units that they are in are independent.

    A unit's sum is measured from what its number of rows would give on average, so that units of
    unequal size add nothing to the error by that alone.
    """
    units = np.arange(len(of_rows)) if units is None else units
    count = np.count_nonzero(np.bincount(units))
    with np.errstate(invalid="ignore"):  # a density of 0 leaves no standard error
        if count < 2:
            return float(of_rows.sum()), math.nan
        deviations = np.bincount(units, of_rows - of_rows.mean())
        return float(of_rows.sum()), math.sqrt(count / (count - 1) * np.sum(deviations**2))
