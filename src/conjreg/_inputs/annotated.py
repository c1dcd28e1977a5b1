"""A matrix with a table of its samples and a table of its columns, as genotypes and AnnData have.

y, the weights and the prior may name columns of the samples' table. Those that the prior names are
the covariates: they are coded as a frame's columns are, and come before the matrix's own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from .._base import counted, in_terms, listing, option, repeats, suggestion
from .._linalg import Index
from .._linalg.sources import Source, filled, side_by_side
from .columns import Annotation, Columns
from .interactions import (
    interactions_in,
    keys_of_terms,
    named_columns,
    with_labels_as_column,
    words_of_random,
)
from .prior_arguments import keys_in_groups
from .priors import Prior, ScaledPrior
from .random_terms import random_terms_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Annotated:
    """A matrix with a table of its samples and a table of its columns, which `fit` takes as X.

    `X[rows]` chooses samples, by a slice, a list of positions or a mask.

    Attributes
    ----------
    samples : pandas.DataFrame
        A row for each of the matrix's rows. y, the weights and `keep` may name its columns.
    features : pandas.DataFrame
        A row for each of the matrix's columns, by name. A scan's `leave_out` may name its columns.

    Examples
    --------
    >>> import anndata
    >>> import numpy as np
    >>> import conjreg as cr
    >>> cr.annotated(anndata.AnnData(np.eye(3), obs={"age": [4, 9, 6]}))
    <3 samples by 3 columns. The samples have 'age'.>
    """

    _source: Source
    samples: pd.DataFrame
    features: pd.DataFrame
    _covariates: tuple[str, ...] = ()  # the columns of `samples` that are predictors

    _default_missing: ClassVar[str | None] = None  # what `missing` is, if it is not given
    _missing_code: ClassVar[float | None] = None  # the source's number for a gap, beside NaN

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self._source), len(self._covariates) + self._source.shape[1]

    def __repr__(self) -> str:
        rows, columns = self._source.shape
        return (
            f"<{counted(rows, 'sample')} by {counted(columns, 'column')}. "
            f"The samples have {listing(self.samples.columns) or 'no table'}.>"
        )

    def __getitem__(self, rows: Any) -> Self:
        """Choose samples by a slice, positions or a mask, as scikit-learn's splitters do."""
        if isinstance(rows, tuple) and len(rows) == 2 and _means_every_column(rows[1]):
            rows = rows[0]
        if not (isinstance(rows, slice) or _is_positions_or_mask(rows)):
            raise TypeError(
                "Only samples can be chosen, by a slice, a list of positions or a mask, as in "
                "X[:100]. To choose by ID, give the mask X.samples.index.isin(ids)."
            )
        is_labelled_mask = hasattr(rows, "iloc") and np.asarray(rows).dtype == bool
        if is_labelled_mask and not rows.index.equals(self.samples.index):
            raise ValueError(
                "The mask's index differs from that of the samples. Give "
                "mask.loc[X.samples.index], or mask.to_numpy() to match by position."
            )
        return self._only(np.arange(len(self._source))[rows])

    @cached_property
    def _names(self) -> list[str]:
        return list(map(str, self.features.index.tolist()))

    def _only(self, rows: Index) -> Self:
        return replace(self, _source=self._source.only(rows), samples=self.samples.iloc[rows])

    def _picked(self, columns: Index) -> Self:
        """The matrix with only these of its columns, in this order."""
        source = self._source.picked(columns)
        return replace(self, _source=source, features=self.features.iloc[columns])

    # A kind of matrix may override the next three.

    def _for_fit(self, prior: Prior) -> Self:
        """The matrix with the columns that a new fit should use. Its rows are the fit's."""
        return self

    def _annotation(self) -> Annotation:
        """What a model remembers of the matrix that `_for_fit` returned."""
        return Annotation(covariates=len(self._covariates))

    def _aligned(self, names: Sequence[str], annotation: Annotation | None) -> Self:
        """The matrix with exactly these columns of a model. One fitted to a frame has no record."""
        if self._names == list(names):
            return self
        from .frames import positions_of

        return self._picked(np.array(positions_of(list(names), self._names), dtype=np.intp))


def _means_every_column(key: Any) -> bool:
    return key is Ellipsis or (isinstance(key, slice) and key == slice(None))


def _is_positions_or_mask(key: Any) -> bool:
    return not isinstance(key, tuple) and np.ndim(key) == 1 and np.asarray(key).dtype.kind in "biu"


def named_values(X: Any, given: Any, argument: str) -> Any:
    """The columns of an annotated X's samples that `given` names. Other values are left alone."""
    if not isinstance(X, Annotated):
        return given
    known = list(map(str, X.samples.columns))
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        return given
    is_a_value_for_each_row = len(names) == len(X.samples) and not set(names) & set(known)
    if is_a_value_for_each_row and not isinstance(given, str):
        return given
    for name in names:
        _require_sample_column(X, name, argument)
    chosen = X.samples.iloc[:, [known.index(name) for name in names]]
    return chosen.iloc[:, 0] if isinstance(given, str) else chosen


def named_labels(X: Any, given: Any, argument: str) -> Any:
    """The column of an annotated X's features that `given` names, or labels by name."""
    if not isinstance(X, Annotated) or given is None or hasattr(given, "keys"):
        return given
    if not isinstance(given, str):  # Positions would shift, as covariates come and markers go.
        import pandas as pd

        if np.ndim(given) != 1 or len(given) != len(X.features):
            raise ValueError(
                f"{argument} must have a label for each of the matrix's {len(X.features):,} "
                "columns, or be a Series or dict by name, or name a column of their table."
            )
        return pd.Series(list(given), index=X.features.index)
    if given not in X.features.columns:
        known = list(map(str, X.features.columns))
        raise ValueError(
            f"{argument} names {given!r}, but the table of X's columns has nothing of that name. "
            + (suggestion(given, known) if known else "It is empty.")
        )
    return X.features[given]


def _require_sample_column(X: Annotated, name: str, argument: str) -> None:
    known = list(map(str, X.samples.columns))
    if known.count(name) > 1:
        raise ValueError(f"The samples' table has {name!r} more than once. Rename the repeats.")
    if name not in known:
        hint = suggestion(name, known) if known else "It is empty."
        hint += in_terms("", " A sample sheet (--samples) can add columns.")
        if name in X._names:
            hint = "It is a column of the matrix, and would predict itself. Move it to the table."
        raise ValueError(
            f"{argument} names {name!r}, but the samples' table has no such column. {hint}"
        )


def with_covariates(X: Annotated, prior: Prior) -> Annotated:
    """X with the columns of its samples' table that the prior names, in the table's order.

    Any that X has already stay. So the command line gives covariates to `Reference`, which names
    no columns.
    """
    X = replace(X, samples=with_labels_as_column(X.samples, words_of_random(prior)))
    in_matrix = set(X._names)
    in_table = list(map(str, X.samples.columns))
    for argument, keys in keys_of_terms(prior).items():
        if positions := [key for key in keys if isinstance(key, int)]:
            raise ValueError(
                f"{option(argument)} has the position {positions[0]}, but this X has two tables of "
                "columns. Give names."
            )
    labels = [*in_table, *X._names]
    named = {*named_columns(prior, labels), *X._covariates}
    in_terms_of_prior = {*random_terms_of(prior), *chain(*interactions_in(prior, labels).values())}
    if misplaced := sorted(in_matrix.intersection(in_terms_of_prior).difference(in_table)):
        raise ValueError(
            f"Random terms and interactions take columns of the samples' table, but "
            f"{listing(misplaced)} is in the matrix. Copy it to that table, under another name."
        )
    for name in sorted(named - in_matrix):
        _require_sample_column(X, name, in_terms("The prior", "An option"))
    if both := sorted(named & in_matrix & set(in_table)):
        raise ValueError(
            f"Both the matrix and the samples' table have a column {listing(both)}. Rename one."
        )
    return replace(X, _covariates=tuple(name for name in in_table if name in named))


def with_gaps_as_nan(X: Annotated) -> Source:
    """The matrix, in which any code of its own for a gap reads as NaN."""
    if X._missing_code is None:
        return X._source
    width = X._source.shape[1]
    return filled(X._source, np.full(width, np.nan), {X._missing_code: np.ones(width, dtype=bool)})


def covariates_of(X: Annotated) -> pd.DataFrame:
    return X.samples.rename(columns=str)[list(X._covariates)]


def annotated_columns(X: Annotated, prior: Prior, intercept: bool) -> Columns:
    """Decide how the covariates are coded, and name the matrix's columns after them."""
    from .frames import learn_columns, refuse_repeats

    if repeated := repeats(X._names):
        raise ValueError(
            f"The matrix has more than one column called {listing(repeated)}. Give each its own "
            "name, as an AnnData's var_names_make_unique() does."
        )
    if isinstance(prior, ScaledPrior):
        _require_groups_by_name(prior)
        in_matrix = set(X._names)
        prior = replace(
            prior, keep=[key for key in keys_of_terms(prior)["keep"] if key not in in_matrix]
        )
    leading = learn_columns(covariates_of(X), prior, intercept)
    labels = [*leading.inputs, *X._names]
    columns = replace(leading, count=len(labels), labels=labels, annotation=X._annotation())
    if leading.interactions:
        columns = replace(columns, given=[*leading.needed, *X._names])
    refuse_repeats(columns.names)
    return columns


def _require_groups_by_name(prior: ScaledPrior) -> None:
    """Covariates and columns that are left out would shift the positions that the user meant."""
    if any(isinstance(key, int) for key in keys_in_groups(prior)):
        raise ValueError(
            f"{option('groups')} has positions, but this X has two tables of columns. Give names."
        )


def like_the_model(X: Annotated, columns: Columns) -> Annotated:
    """X with a fitted model's covariates and the columns of its matrix, matched by name."""
    assert columns.labels is not None
    if columns.annotation is not None:
        leading = columns.annotation.covariates
    else:
        only_in_table = set(map(str, X.samples.columns)) - set(X._names)
        are_covariates = [name in only_in_table for name in columns.needed]
        leading = sum(are_covariates)
        if not all(are_covariates[:leading]):
            raise ValueError(
                "This model was fitted to a frame whose covariates do not all come first, so it "
                "cannot take them from a samples' table. Give the new rows as such a frame."
            )
    covariates = tuple(columns.needed[:leading])
    for name in covariates:
        _require_sample_column(X, name, "The model")
    aligned = X._aligned(columns.needed[leading:], columns.annotation)
    return replace(aligned, _covariates=covariates)


def coded_matrix(X: Annotated, columns: Columns) -> Source:
    """The coded covariates and the matrix, side by side."""
    from .frames import encode

    leading = columns.count - X._source.shape[1]  # the covariates and their interactions
    if any(j >= leading for j in {*columns.factors, *columns.interactions}):
        raise ValueError(
            "The model has a factor or an interaction where this X has a column of its matrix."
        )
    if not leading:
        return X._source
    own = replace(columns, count=leading, labels=columns.inputs[:leading], given=X._covariates)
    return side_by_side(encode(covariates_of(X), own), X._source)
