"""A long file as parts, each of which can be parsed alone, in any thread or process.

Whatever could be judged one way in one part and another way in the next is settled by the head.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import pandas as pd

from ._cells import typed_as_before
from ._decimal import decimal_mark
from ._lines import Chunk, lines_of
from ._parquet import parquet_batches
from ._rows import data_rows
from ._text import Layout, parse_plain, parse_rows

LONG = 2**24  # values. A table with more, and with more rows than columns, is read in parts


class Batch(NamedTuple):
    table: pd.DataFrame  # the columns asked for, by line number
    first_column: "pd.Series[str]"
    comments: Sequence[int] = ()


class Part(Protocol):
    @property
    def progress(self) -> float:
        """How far into the file it ends: in bytes, or in rows for Parquet."""

    def batches(self, wanted: list[str], text: Collection[str]) -> Iterator[Batch]:
        """The columns in `text` have levels, and the others numbers, whatever they look like."""


class Long(NamedTuple):
    """All of a file's rows, including those of the head."""

    parts: Iterator[Part]
    size: float | None  # in the units of `progress`
    unit: str


@dataclass(frozen=True)
class TextPart:
    chunk: Chunk
    layout: Layout

    @property
    def progress(self) -> float:
        return self.chunk.position

    def batches(self, wanted: list[str], text: Collection[str]) -> Iterator[Batch]:
        header, shape, form, whole_rows = self.layout
        table, comments = parse_plain(self.chunk, self.layout, text), list[int]()
        if table is None:
            start = max(self.chunk.start, header.number + 1)
            lines = lines_of(self.chunk)[start - self.chunk.start :]
            numbers, rows, _, comments = data_rows(lines, start, header, shape)
            table = pd.DataFrame(columns=wanted)
            if rows and whole_rows:
                form = form._replace(decimal=decimal_mark(rows, form.separator, whole_rows))
            if rows:
                table = parse_rows(numbers, rows, shape.names, form, text)
        yield Batch(typed_as_before(table[wanted], form.decimal, text), table.iloc[:, 0], comments)


@dataclass(frozen=True)
class ParquetPart:
    path: Path
    first_name: str
    groups: range
    start: int
    progress: float

    def batches(self, wanted: list[str], text: Collection[str]) -> Iterator[Batch]:
        for table in parquet_batches(
            self.path, self.groups, self.start, [self.first_name, *wanted]
        ):
            yield Batch(typed_as_before(table[wanted], ".", text), table.iloc[:, 0])


def is_long(rows: int, width: int) -> bool:
    return rows > width and rows * width > LONG
