"""X as the caller keeps it, behind one interface that reads it a block at a time."""

from .array import Source, epsilon
from .blocks import (
    ALL,
    Block,
    Merge,
    Step,
    block_length,
    canonical_rows,
    dense,
    in_blocks,
    is_sparse,
    joined,
    origin_in,
    shifted,
)
from .choice import source_of
from .dask import DaskSource, split, tree
from .pieces import Pieces

__all__ = [
    "ALL",
    "Block",
    "DaskSource",
    "Merge",
    "Pieces",
    "Source",
    "Step",
    "block_length",
    "canonical_rows",
    "dense",
    "epsilon",
    "in_blocks",
    "is_sparse",
    "joined",
    "origin_in",
    "shifted",
    "source_of",
    "split",
    "tree",
]
