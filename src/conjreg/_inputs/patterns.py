"""Many responses that are missing in different rows.

The responses that lack the same rows form a pattern, and share their rows of X and so one
factorisation. Each pattern's data are those that `fit` would make for any of its responses.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base import NoRowsError, listing
from .._linalg import Index, Mask
from .._linalg.sources import ALL
from .arguments import framed_for
from .data import Data
from .declared_codes import Codes, DeclaredCodes, declared
from .intake import arguments_of, data_of_rows, require_prior, treatment_of
from .missing_values import incomplete_rows, is_missing
from .observations import observations_of
from .priors import Prior, Reference
from .row_groups import named_groups
from .rows import Rows
from .screening import column_describer, labels_at
from .usable_values import finite_mean, refuse_responses_in_X


@dataclass(frozen=True)
class GappedData:
    """Coded rows, from which any pattern that has every level of each factor can take its own."""

    whole: Data
    gaps: Mask  # a row for each of the whole's, and a column for each response

    def copy(self) -> "GappedData":
        """The same, safe from changes to the caller's arrays. y has stand-ins, and is a copy."""
        whole = self.whole
        X = whole.X.copy("Fit fewer rows or columns.")
        weights = None if whole.weights is None else whole.weights.copy()
        return replace(self, whole=replace(whole, X=X, weights=weights))

    def count_of(self, some: Index) -> int:
        """The number of rows that some responses of one pattern have."""
        return int(np.count_nonzero(~self.gaps[:, some[0]]))

    def data_of(self, some: Index) -> Data:
        """The data of some responses of one pattern."""
        whole, columns = self.whole, self.whole.columns
        used = np.flatnonzero(~self.gaps[:, some[0]])
        X, Y = whole.X.only(used), whole.y[np.ix_(used, some)]
        weights = None if whole.weights is None else whole.weights[used]
        labels = labels_at(whole.row_labels, used)
        names = [whole.responses[j] for j in some.tolist()]
        refuse_responses_in_X(X, Y, names, columns)
        of_whole = whole.observations
        observations = observations_of(None, Y, weights, of_whole.ignored)._replace(
            incomplete=of_whole.incomplete + len(self.gaps) - len(used), codes=of_whole.codes
        )
        return Data(
            X=X,
            y=Y,
            weights=weights,
            mean=finite_mean(X, weights, labels, column_describer("X", columns)),
            columns=replace(columns, learned_from=len(used)) if columns.learned_from else columns,
            row_labels=labels,
            observations=observations,
            responses=names,
        )


@dataclass(frozen=True)
class Patterned:
    """The data of responses that have several patterns of gaps."""

    whole: Data  # the rows that have any response. Its y has stand-ins, and is never fitted
    members: list[Index]  # each pattern's responses
    # The data of some responses of one pattern. They copy X, and so are made only when needed.
    data_of: Callable[[Index], Data]
    gapped: GappedData | None = None  # if the prior is flat, and the patterns share their coding


def data_of_response(data: Data | Patterned, j: int) -> Data:
    """The rows that one of several responses has, with that response as y."""
    if isinstance(data, Patterned):
        data, j = data.data_of(np.array([j])), 0
    return replace(data, y=data.y[:, j])


def many_data(
    X: Any,
    y: Any,
    weights: Any,
    prior: Prior,
    intercept: bool,
    na: Codes = None,
    missing: str | None = None,
    by: Any = None,
) -> Data | Patterned:
    """`training_data` for several responses, of which each keeps every row that it has."""
    require_prior(prior, intercept)
    codes = declared(na)
    X, Y, weights = arguments_of(X, y, weights)
    X, by = named_groups(framed_for(prior, X), by, prior)
    rows = Rows.of(X, Y, weights, several=True).grouped(by)
    missing = treatment_of(X, missing)

    def code(rows: Rows, codes: DeclaredCodes) -> Data:
        return data_of_rows(rows, prior, bool(intercept), codes, missing)

    if missing is None:
        return code(rows, codes)
    gaps = gaps_in(rows, codes)
    if len(gaps) and (empty := np.flatnonzero(gaps.all(axis=0)).tolist()):
        raise NoRowsError(
            f"No row has a value of {listing(rows.responses[j] for j in empty)}. Leave out the "
            "responses that were never measured."
        )
    rows.refuse_totals(codes)
    members = patterns_of(gaps)
    if len(members) == 1:
        return code(rows, codes)
    whole = code(with_stand_ins(rows, gaps), codes)

    def coded_afresh(some: Index) -> Data:
        return unguarded(code, rows.of_responses(some), codes)

    # Fill values, random terms and the choice of markers all depend on a pattern's own rows.
    if not isinstance(prior, Reference) or whole.columns.annotation or whole.groups:
        return Patterned(whole, members, coded_afresh)
    is_left_out = gaps.all(axis=1) | incomplete_rows(rows.X, codes)
    if rows.weights is not None:
        is_left_out |= np.isnan(rows.weights)
    gapped = GappedData(whole, gaps[~is_left_out])
    return Patterned(whole, members, _from_whole(gapped, coded_afresh), gapped)


def _from_whole(
    gapped: GappedData, coded_afresh: Callable[[Index], Data]
) -> Callable[[Index], Data]:
    """Take each pattern's rows from the coded whole, since coding costs more than least squares.

    A pattern that lacks a level of a factor has other columns, and so is coded afresh.
    """
    whole, columns = gapped.whole, gapped.whole.columns
    levels = []  # for each factor, a number for each row's level, and how many levels there are
    for j, factor in columns.factors.items():
        start, width = columns.coded_starts[j], len(factor.coded_levels)
        indicators = whole.X.floats(ALL, slice(start, start + width))
        levels.append((indicators @ np.arange(1, width + 1), len(factor.levels)))

    def data_of(some: Index) -> Data:
        used = ~gapped.gaps[:, some[0]]
        if not used.any() or any(len(np.unique(level[used])) < count for level, count in levels):
            return coded_afresh(some)
        return gapped.data_of(some)

    return data_of


def gaps_in(rows: Rows, codes: DeclaredCodes) -> Mask:
    """Where each response is missing. A row of weight 0 is missing for all of them alike."""
    gaps = is_missing(rows.y, codes)
    return gaps if rows.weights is None else gaps | (rows.weights == 0)[:, None]


def patterns_of(gaps: Mask) -> list[Index]:
    """The columns that have the same gaps, in the order of each pattern's first."""
    found: dict[bytes, list[int]] = {}
    for j, pattern in enumerate(np.packbits(gaps, axis=0).T):
        found.setdefault(pattern.tobytes(), []).append(j)
    return [np.array(members) for members in found.values()]


def with_stand_ins(rows: Rows, gaps: Mask) -> Rows:
    """The rows with each response's median in its gaps, unless a row has no response at all.

    The responses can then be screened together. That matters, since among thousands that were
    judged alone, one would seem to have a code such as 9 or -1 by chance.
    """
    medians = np.ma.median(np.ma.masked_array(rows.y, gaps), axis=0).filled(0.0)
    Y = np.where(gaps, medians, rows.y)
    Y[gaps.all(axis=1)] = np.nan
    return replace(rows, y=Y)


def unguarded(
    code: Callable[[Rows, DeclaredCodes], Data], rows: Rows, codes: DeclaredCodes
) -> Data:
    """Code rows that have been searched for undeclared codes already, along with others."""
    return code(rows, replace(codes, guarded=False)).noting(codes=codes)
