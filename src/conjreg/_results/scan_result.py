"""`Scan`, the result of testing each column against the shrunken background."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from .._base import (
    Reported,
    Section,
    Table,
    counted,
    in_terms,
    listing,
    paragraph,
    printable,
    shortened,
)
from .._distributions import FALSE_DISCOVERY_RATE
from .._inference import ConjugatePosterior, has_background
from .._inference.scanning import ColumnTests, SetTests, score_columns
from .._inputs import prior_text
from .._linalg import Index
from .data_notes import input_notes
from .notes import is_mostly_prior
from .report import (
    SPARE_ROWS,
    json_rows,
    json_value,
    leading,
    model_lines,
    note_lines,
    response_fields,
    size_text,
)

if TYPE_CHECKING:
    import pandas as pd

_LEVEL = 0.95
_ALLELE_WIDTH = 12
_TABLE = ["effect", "se", "p", "q", "log_bf"]
_MOST_IN_A_FIT = 6  # leading columns, so that the printed fit stays on one screen
# With fewer columns, τ is so poorly known that p can be several times too small.
_FEW_COLUMNS = 50


class Scan(Reported):
    """The result of `scan`. Print it for an overview.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each shrunk column, in X's order; a shrunk factor has one for each level.
        `effect`, in the column's own units, `se` and `p` are the Wald test, and `q` is Benjamini
        and Hochberg's. `log_bf` is the log Bayes factor for a large effect, against the background
        alone. A column that is constant, or that the kept ones explain, has NaN. A `p` below
        1e-323 is 0.
    sets : pandas.DataFrame or None
        If `scan` was given sets, a row for each, with the number of `columns` tested, `log_bf`,
        `p` and `q`.
    response : str or None
        y's name, if it had one.
    notes : list of str
        What was left out or recoded, and whether p may be too small, in plain words.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> scan = cr.scan(X, y, cr.Shrinkage(keep=["genotype", "diet"]))
    >>> scan.table.columns.tolist(), len(scan.table)
    (['effect', 'se', 'p', 'q', 'log_bf'], 120)
    """

    def __init__(
        self,
        conjugate: ConjugatePosterior,
        tests: ColumnTests,
        labels: pd.Series[Any] | None = None,
        sets: SetTests | None = None,
    ) -> None:
        """Nothing of the posterior is kept but a few numbers, since it holds X."""
        import pandas as pd

        spec = conjugate.spec
        self._spec = spec
        self._log_p = tests.log_p
        self._labels = None if labels is None else labels.to_numpy()
        self._signal_share = _signal_share(conjugate)
        self.response = spec.observations.response

        names = pd.Index(spec.columns.names, name="column")[~spec.prior.flat]
        self.table = pd.DataFrame(tests._asdict(), index=names)[_TABLE]
        if spec.observations.classes:
            self.table.columns.name = f"effect on {spec.observations.subject}"
        self._doubts = list(_doubts(conjugate, tests, names))
        self.notes = [*self._doubts, *_notes(conjugate)]
        self.sets = None
        if sets is not None:
            values = {"columns": sets.columns, "log_bf": sets.log_bf, "p": sets.p, "q": sets.q}
            self.sets = pd.DataFrame(values, index=pd.Index(sets.names, name="set"))
            self.notes += sets.notes
            if labels is not None:
                self.notes.append(
                    "Sets are tested against the whole background: no label is left out for them."
                )

    def _sections(self) -> list[Section]:
        spec = self._spec
        size = size_text(spec.observations, spec.columns)
        heading = [
            printable(f"Scan for {spec.observations.subject}: {size}"),
            *model_lines(spec.columns, ~spec.prior.flat, {}, prior_text(spec.prior.given)),
            paragraph("Background: ", self._background_text),
        ]
        columns = [*self._leading_lines, _tally(self.table, "column")]
        sets = []
        if self.sets is not None:
            ranked = self.sets.dropna().sort_values(["p", "log_bf"], ascending=[True, False])
            sets = [*leading("Sets", "leading", ranked), _tally(self.sets, "set")]
        inflation = (
            f"  The median chi-square is {self._median_ratio:.2f} times what chance would give."
        )
        return [heading, [*columns, inflation], sets, note_lines(self.notes)]

    @property
    def _leading_lines(self) -> list[str]:
        """The leading columns. Markers have their place and their counted allele at the end."""
        lines = leading("Columns", "leading", self._ranked)
        if (markers := self._markers) is None or not lines:
            return lines
        (table,) = lines
        assert isinstance(table, Table)
        shown = markers.iloc[self._order[: len(table.cells) - 1]].to_numpy()
        places = [
            f"{printable(chromosome)}:{position if position > 0 else '?'} "
            + shortened(allele, _ALLELE_WIDTH)
            for chromosome, position, allele, _ in shown
        ]
        return [table.with_column(["place, allele", *places])]

    @property
    def _lines_for_a_fit(self) -> list[str]:
        """The leading columns, for a reader who asked for a fit and may not know the scan."""
        lines = leading("Scan", "leading", self._ranked, _MOST_IN_A_FIT)
        lines += ["  Each column in turn is left unshrunk, and tested given all of the others."]
        if (self.table["q"] <= FALSE_DISCOVERY_RATE).any():
            doubts = (paragraph("  ", doubt) for doubt in self._doubts)
            return [*lines, _tally(self.table, "column"), *doubts]
        verdict = (
            f"  No column stands out, at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}."
        )
        return [*lines, verdict]

    @property
    def _markers(self) -> pd.DataFrame | None:
        """The place and the alleles for each row of the table, if the columns are genotypes."""
        import pandas as pd

        columns = self._spec.columns
        if columns.annotation is None or columns.annotation.markers is None:
            return None
        markers = pd.DataFrame(columns.annotation.markers._asdict())
        is_kept = self._spec.prior.flat[-len(markers) :]  # The markers are the last columns.
        return markers[~is_kept].set_axis(self.table.index)

    @property
    def _located_table(self) -> pd.DataFrame:
        """The table, with any markers' places and alleles first."""
        import pandas as pd

        markers = self._markers
        return self.table if markers is None else pd.concat([markers, self.table], axis=1)

    @property
    def _ranked(self) -> pd.DataFrame:
        return self.table.iloc[self._order]

    @property
    def _order(self) -> Index:
        """The table's rows for the columns that were tested, with the smallest p first."""
        tested = np.count_nonzero(~np.isnan(self._log_p))
        return np.argsort(self._log_p, kind="stable")[:tested]

    @property
    def _label_count(self) -> int:
        return 0 if self._labels is None else len(set(self._labels[~np.isnan(self._log_p)]))

    @property
    def _background_text(self) -> str:
        median, lower, upper = self._signal_share
        interval = (
            "" if math.isnan(lower) else f" ({_LEVEL:.0%} interval {lower:.2f} to {upper:.2f})"
        )
        text = f"all of the shrunk columns, with a signal share of {median:.2f}{interval}"
        if self._label_count:
            text += (
                ". While a column is tested, those that share its label are left out "
                f"({self._label_count:,} labels)"
            )
        return text

    @property
    def _median_ratio(self) -> float:
        """The genomic inflation factor: the χ²₁ that has the median p, over the median of χ²₁."""
        deviate = special.ndtri_exp(np.nanmedian(self._log_p) - math.log(2))
        return float((deviate / special.ndtri(0.25)) ** 2)

    def _record(self) -> dict[str, Any]:
        """Everything in the overview, and every column and set, ready for JSON."""
        share = zip(("median", "lower", "upper"), self._signal_share, strict=True)
        return {
            **response_fields(self._spec.observations),
            "rows": self._spec.observations.used,
            "prior": prior_text(self._spec.prior.given),
            "signal_share": {name: json_value(value) for name, value in share},
            "labels_left_out": self._label_count,
            "median_chi_square_ratio": json_value(self._median_ratio),
            "columns": json_rows(self._located_table),
            "sets": None if self.sets is None else json_rows(self.sets),
            "notes": self.notes,
        }


def scan_in_place_of_intervals(conjugate: ConjugatePosterior) -> Scan | None:
    """Scan a fit whose single coefficients are mostly prior, unless its columns are few.

    Only the columns that a printed fit can show are sure to have their Bayes factors.
    """
    if has_background(conjugate) and is_mostly_prior(conjugate) and not _has_few_columns(conjugate):
        return Scan(conjugate, score_columns(conjugate, leaders=_MOST_IN_A_FIT + SPARE_ROWS))
    return None


def _has_few_columns(conjugate: ConjugatePosterior) -> bool:
    """Whether τ is learned from so few columns that taking it as known can make p too small."""
    few = min(_FEW_COLUMNS, conjugate.evidence.df / 2)
    return conjugate.spec.prior.learns_tau and 1 < conjugate.spectrum.rank < few


def _signal_share(conjugate: ConjugatePosterior) -> list[float]:
    """Its median, and the ends of its interval, which a fixed τ does not have."""
    ends = conjugate.tau.interval(_LEVEL) if conjugate.integrates_tau else (math.nan, math.nan)
    odds = np.array([conjugate.tau.median(), *ends]) * conjugate.signal_variance
    return [float(share) for share in odds / (1 + odds)]


def _tally(table: pd.DataFrame, noun: str) -> str:
    found = int((table["q"] <= FALSE_DISCOVERY_RATE).sum())
    return (
        f"  At a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}: {found:,} of "
        f"{counted(int(table['q'].count()), noun)}."
    )


def _notes(conjugate: ConjugatePosterior) -> Iterator[str]:
    spec = conjugate.spec
    is_untested = ~spec.prior.flat & ~conjugate.reduced.active
    if is_untested.any():
        untested = listing(compress(spec.columns.names, is_untested))
        yield (
            f"Not tested, since they are constant or explained by the unshrunk columns: {untested}."
        )
    yield from input_notes(conjugate)


def _doubts(conjugate: ConjugatePosterior, tests: ColumnTests, names: pd.Index) -> Iterator[str]:
    """Say when p is too bold, because the Wald test takes its estimate of τ as known."""
    found = np.count_nonzero(tests.q <= FALSE_DISCOVERY_RATE)
    confirmed = list(names[tests.averaged_q <= FALSE_DISCOVERY_RATE])
    if _has_few_columns(conjugate):
        yield (
            "With so few columns, p tests only whether an effect is larger than the others. It "
            "treats their spread as known, so it can be too small. log_bf allows for that "
            "uncertainty. To test each effect against 0, fit with "
            f"{in_terms('Reference()', '--reference')}."
        )
    elif len(confirmed) < found:
        outcome = (
            f"only {listing(confirmed)}. Check the others" if confirmed else "none. Check them"
        )
        yield (
            "With so few rows, p and q can be far too small, since they take tau as known. Of the "
            f"columns that stand out, a more cautious test confirms {outcome} with "
            f"{in_terms('select', 'conjreg select')}."
        )
