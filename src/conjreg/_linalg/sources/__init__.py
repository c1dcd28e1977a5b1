"""X as the caller keeps it, behind one interface that reads it a block at a time."""

from .array import Source, epsilon
from .blocks import (
    ALL,
    Block,
    Merge,
    Step,
    block_length,
    dense,
    in_blocks,
    is_sparse,
    joined,
    origin_in,
    shifted,
)
from .mapped import Mapped, map_behind
from .pieces import Pieces
from .sparse import Sparse

__all__ = [
    "ALL",
    "Block",
    "Merge",
    "Pieces",
    "Source",
    "Step",
    "block_length",
    "dense",
    "epsilon",
    "in_blocks",
    "is_sparse",
    "joined",
    "origin_in",
    "shifted",
    "source_of",
]


def source_of(values: Block) -> Source:
    if is_sparse(values):
        return Sparse(values)
    return Source(values) if map_behind(values) is None else Mapped(values)
