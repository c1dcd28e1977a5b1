"""The `sets` argument of a scan: named sets of columns, which may overlap and name absent ones."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._base import in_terms, listing, repeats
from .._linalg import Index
from .columns import Columns, locate
from .prior_arguments import column_keys


class ColumnSets(NamedTuple):
    """Sets, matched to the columns of X."""

    names: list[str]
    members: list[Index]  # each set's distinct positions in X
    absent: list[str]  # the distinct members that X lacks


def checked_sets(sets: Any, columns: Columns) -> ColumnSets:
    """Find the members of each set. A collection is made for many tables, so some may be absent."""
    if not isinstance(sets, Mapping) or not sets:
        got = "an empty one" if isinstance(sets, Mapping) else f"a {type(sets).__name__}"
        raise ValueError(
            "sets must be a dict of name: columns, such as {'liver': ['ACBP', 'AOX']}; "
            f"got {got}."
        )
    names = [str(name) for name in sets]
    if repeated := repeats(names):
        raise ValueError(f"Two sets are called {listing(repeated)}. Give each its own name.")

    keys = [column_keys(own, f"The set {str(name)!r}") for name, own in sets.items()]
    distinct = dict.fromkeys(key for own in keys for key in own)
    if columns.annotation and any(isinstance(key, int) for key in distinct):
        raise ValueError("sets has positions, but this X has two tables of columns. Give names.")
    known = set(columns.inputs)
    # A wrong position is a mistake, which `locate` refuses.
    found = tuple(key for key in distinct if isinstance(key, int) or key in known)
    position = dict(zip(found, locate(found, columns.inputs, "sets"), strict=True))
    absent = [str(key) for key in distinct if key not in position]
    if not found:
        raise _nothing_matches(absent, columns)
    members = [
        np.array(sorted({position[key] for key in own if key in position}), dtype=np.intp)
        for own in keys
    ]
    return ColumnSets(names, members, absent)


def _nothing_matches(absent: list[str], columns: Columns) -> ValueError:
    if not absent:
        return ValueError("Every set is empty. Give each some columns.")
    remedy = "Use one kind of name in both, such as gene symbols"
    remedy += in_terms(", in the same letter case.", ".")
    if columns.labels is None:
        remedy = "Give X as a frame with those names, or give the sets as positions."
    return ValueError(
        f"No member of any set is a column. The sets have {listing(absent)}, but the columns are "
        f"{listing(columns.inputs)}. {remedy}"
    )
