"""`scan`, which takes one response from the caller's data to a test of each column."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .._base import in_terms
from .._inference import posterior_of, require_background
from .._inference.scanning import score_columns, score_sets
from .._inputs import (
    DEFAULT_PRIOR,
    Data,
    Shrinkage,
    as_annotated,
    checked_sets,
    named_labels,
    require_prior,
    resolve,
)
from .._linalg.sources import Mapped
from .._reduction import Training
from .fitting import intake
from .scan_result import Scan


def scan(
    X: Any,
    y: Any,
    prior: Shrinkage = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    leave_out: Any = None,
    sets: Mapping[str, Iterable[str | int]] | None = None,
    missing: str | None = None,
    na: Iterable[float] | None = None,
) -> Scan:
    """Test each shrunk column for an effect of its own, on top of the shrunken rest.

    This is the exact mixed-model scan: the test of a column has τ at its REML estimate for that
    column. It asks what stands out given the other columns, and not what is correlated with y.
    `p` and `q` take that estimate as known, so with few rows or columns they can be too small. The
    Bayes factor integrates τ out.

    Parameters
    ----------
    X : array_like or data frame, shape (n, p)
        A row for each sample, of any kind that `fit` takes.
    y : array_like, shape (n,)
        The response. Text or categories with two levels are taken as 0 and 1, in sorted order or
        in that of the categories.
    prior : Shrinkage, default Shrinkage()
        The background. Its kept columns are covariates, and are not tested. A number for `tau`
        fixes it in every test, and a distribution is its prior in the Bayes factors. It may not
        have `groups`, or a `tau` of "mml".
    intercept : bool, default True
        Whether to add an intercept.
    weights : array_like, shape (n,), optional
        The rows' relative precisions. A weight of 0 leaves the row out.
    leave_out : array_like, Series or dict, optional
        A label for each shrunk column, such as its chromosome. Each column is then tested against
        the background of the other labels, so that its neighbours do not hide it. A Series or a
        dict is matched by name. A list may have an entry for each of X's columns instead. There
        can be up to 1,000 different labels, and each takes a factorisation. For genotypes or an
        AnnData, it may name a column of their `variants` or `var`.
    sets : dict, optional
        ``{name: columns}``. Each set is tested for more variance than the background gives it.
    missing : {"mean", "drop"}, optional
        What to do with missing values, as in `fit`.
    na : iterable of float, optional
        Numbers that stand for a missing value, as in `fit`.

    Returns
    -------
    Scan
        Print it for an overview; its `table` has every column.

    Raises
    ------
    ValueError
        If the input cannot be scanned. The message gives the cause and the remedy.

    Examples
    --------
    >>> import numpy as np
    >>> import conjreg as cr
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 300))
    >>> y = 2 * X[:, 7] + X @ rng.normal(scale=0.05, size=300) + rng.normal(size=60)
    >>> cr.scan(X, y).table.query("q < 0.05").index.tolist()
    ['x7']
    """
    from .._inputs.frames import coefficient_labels

    require_prior(prior, intercept)
    require_background(prior, "scan")
    X = as_annotated(X)
    leave_out = named_labels(X, leave_out, in_terms("leave_out", "--leave-out"))
    training = intake(X, y, weights, prior, intercept, several=False, na=na, missing=missing)
    columns = training.columns
    labels = codes = None
    if leave_out is not None:
        labels = coefficient_labels(leave_out, columns, resolve(prior, columns).flat)
        codes, _ = labels.factorize()
    chosen = None if sets is None else checked_sets(sets, columns)

    posterior = posterior_of(_read_in_place(training), prior)
    set_tests = None if chosen is None else score_sets(posterior, chosen)
    return Scan(posterior, score_columns(posterior, codes), labels, set_tests)


def _read_in_place(training: Training) -> Training:
    """Let genotypes be read where they are. A fit would copy them, since it outlives the call."""
    if not isinstance(training, Data):
        return training
    X = training.X
    is_one_array = X.is_array_of(X.dtype) and not (X.is_external or X.is_sparse)
    return (
        replace(training, X=Mapped(X.values)) if is_one_array and X.nbytes == X.size else training
    )
