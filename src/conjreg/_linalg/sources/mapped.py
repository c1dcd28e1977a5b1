"""X outside this process's memory, where it can change between one reading and the next."""

import mmap
import zlib
from typing import Any

import numpy as np

from ..products import Index
from .array import Source
from .blocks import ALL, Block, Which, is_sparse


class Watched(Source):
    """A source that refuses a piece whose checksum is not what it was in the first sweep."""

    is_external = True

    def __init__(self, values: Block) -> None:
        super().__init__(values)
        self._checksums: dict[int, int] = {}

    def _verify(self, i: int, found: int) -> None:
        if self._checksums.setdefault(i, found) != found:
            raise _changed()


class Mapped(Watched):
    """A memory-mapped array. `used` picks rows, since a copy of them would be too large."""

    def __init__(self, values: Block, used: Index | None = None) -> None:
        super().__init__(values)
        self._used = used
        self._file_size = _file_size(values)
        self._order = self.order
        self.shape = len(values if used is None else used), values.shape[1]

    def take(self, rows: Which = ALL, columns: Which = ALL) -> Block:
        if _file_size(self.values) < self._file_size:
            raise _changed()  # reading past the end of a mapped file would end the process
        return super().take(rows if self._used is None else self._used[rows], columns)

    def only(self, rows: Index) -> Source:
        used = rows if self._used is None else self._used[rows]
        return Mapped(self.values, used).with_resolution(self._resolution)

    def __getstate__(self) -> dict[str, Any]:
        """Pickling copies the array, which must be found unchanged first."""
        for i in list(self._checksums):
            self._piece(i)
        return super().__getstate__() | {"_file_size": 0}

    def _piece(self, i: int) -> Block:
        piece = np.array(super()._piece(i), order=self._order)
        self._verify(i, checksum(piece, self._order))
        return piece


def checksum(block: Block, order: Any) -> int:
    parts = (block.data, block.indices, block.indptr) if is_sparse(block) else [block.ravel(order)]
    return sum(map(zlib.crc32, parts))


def map_behind(values: object) -> mmap.mmap | None:
    """Return the memory map behind a `numpy.memmap` or any view of one, and otherwise None."""
    while isinstance(values, np.ndarray):
        if isinstance(values, np.memmap) and isinstance(values.base, mmap.mmap):
            return values.base
        values = values.base
    return None


def _file_size(values: Block) -> int:
    mapped = map_behind(values)
    try:
        return 0 if mapped is None else mapped.size()
    except ValueError:  # it is closed
        return 0


def _changed() -> ValueError:
    return ValueError(
        "X has changed since the fit, and this posterior has to read it again. Restore the file "
        "or array, or fit again. To make a posterior that stands alone, save and load it."
    )
