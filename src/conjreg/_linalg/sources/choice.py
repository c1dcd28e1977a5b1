"""Which kind of source an array gets."""

from .array import Source
from .blocks import Block, is_sparse
from .mapped import Mapped, map_behind
from .sparse import Sparse


def source_of(values: Block) -> Source:
    if is_sparse(values):
        return Sparse(values)
    return Source(values) if map_behind(values) is None else Mapped(values)
