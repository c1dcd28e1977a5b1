"""Keeping Dask's rows paired after a merge or another shuffle.

A shuffle gives its rows in another order each time that it runs, and a merge then numbers them
afresh, so their index cannot show it. X, y and the weights match only if one run gives them all.
Dask's optimiser may give each its own copy of the shuffle, so their graphs are used as they are.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base import require_memory
from .libraries import library

# Dask has no public way to ask, so these are the names that it gives to its tasks.
_SHUFFLE = re.compile("diskshuffle|p2pshuffle|hashjoinp2p")
_MERGE = re.compile("blockwisemerge")


def shuffles_in(value: Any) -> frozenset[str]:
    """The names of the shuffling tasks that decide the order of a value's rows."""
    from dask.core import get_dependencies

    if library(value) != "dask":
        return frozenset()
    graph = value.__dask_graph__()
    keys = {str(key[0] if isinstance(key, tuple) else key): key for key in graph}
    return frozenset(
        name
        for name, key in keys.items()
        # The shuffle behind a persisted merge is no longer in the graph.
        if _SHUFFLE.search(name) or (_MERGE.search(name) and get_dependencies(graph, key) <= {key})
    )


def share_a_shuffle(values: Sequence[Any]) -> bool:
    """Whether they have to be computed in one run. They are refused if no run can pair them."""
    given = [each for each in values if each is not None and not np.isscalar(each)]
    histories = set(map(shuffles_in, given))
    if len(histories) <= 1:  # All come from the same shuffles, if from any.
        return any(histories)
    if all(map(_has_sample_labels, given)):
        return False
    raise ValueError(
        "These Dask rows come from a merge or another shuffle, which orders them differently each "
        "time that it runs, and X, y and the weights do not all come from the same one. Their rows "
        "may not match. Take them all as columns of one frame, as in fit(frame[names], "
        "frame['y']), after any persist(), and without compute(), .values or to_dask_array()."
    )


def _has_sample_labels(value: Any) -> bool:
    """Whether comparing its index with another would show any difference in their order."""
    if library(value) == "pandas":
        return hasattr(value, "iloc") and bool(value.index.is_unique)
    if not getattr(value, "known_divisions", False):
        return False
    unique = value.map_partitions(lambda part: part.index.is_unique, meta=(None, bool))
    return bool(unique.compute().all())


def settled(*values: Any) -> Sequence[Any]:
    """The values, persisted from one run if the order of their rows could change."""
    import dask

    if not share_a_shuffle(values):
        return values
    partitions = [_partitions(each) if library(each) == "dask" else [] for each in values]
    persisted = dask.persist(*partitions, optimize_graph=False)
    return [
        _rebuilt(value, parts) if parts else value
        for value, parts in zip(values, persisted, strict=True)
    ]


def _partitions(value: Any) -> list[Any]:
    parts = value.to_delayed(optimize_graph=False)
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)


def _rebuilt(value: Any, parts: Sequence[Any]) -> Any:
    """A Dask frame or array like `value`, made of its persisted partitions."""
    import dask

    # New names keep these apart from any other run of the same tasks.
    copies = [dask.delayed(_same, pure=False)(part) for part in parts]
    if not hasattr(value, "chunks"):
        from dask.dataframe import from_delayed

        return from_delayed(copies, meta=value._meta, verify_meta=False)
    import dask.array as da

    grid = np.empty(value.numblocks, dtype=object)
    for place, part in zip(np.ndindex(*value.numblocks), copies, strict=True):
        shape = tuple(sizes[k] for sizes, k in zip(value.chunks, place, strict=True))
        grid[place] = da.from_delayed(part, shape, meta=value._meta)
    return da.block(grid.tolist(), allow_unknown_chunksizes=True)


def _same(part: Any) -> Any:
    return part


def computed(*values: Any) -> Sequence[Any]:
    """The values, with those that Dask holds brought into memory together."""
    import dask

    needed = sum(getattr(each, "nbytes", 0) for each in values if is_dask_array(each))
    remedy = "Only fit and fit_many leave their data with Dask; give this fewer rows."
    require_memory(0 if math.isnan(needed) else needed, "Gathering this Dask array", remedy)
    return tuple(dask.compute(*settled(*values), traverse=False))


def is_dask_array(value: object) -> bool:
    return library(value) == "dask" and hasattr(value, "chunks")
