"""A long file as parts, each of which can be parsed alone, in any thread or process."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Protocol

import pandas as pd

from ._cells import typed
from ._labels import recurring, refuse_summaries
from ._lines import Chunk, lines_of
from ._parquet import parquet_batches, parquet_parts
from ._rows import data_rows
from ._text import Layout, parse_plain, parse_rows

LONG = 2**24  # values. A table with more, and with more rows than columns, is read in parts


class Part(Protocol):
    @property
    def progress(self) -> float:
        """How far into the file it ends: in bytes, or in rows for Parquet."""

    def tables(self, wanted: list[str], text: Collection[str]) -> Iterator[pd.DataFrame]:
        """The wanted columns, by line number. Those in `text` stay so, whatever they hold here."""


class Long(NamedTuple):
    """All of a file's rows, including those from which its layout was learned."""

    parts: Iterator[Part]
    size: float | None  # in the units of `progress`
    unit: str


@dataclass(frozen=True)
class TextPart:
    chunk: Chunk
    layout: Layout
    levels: Collection[str]  # of the first column, which are not totals even if they are named so

    @property
    def progress(self) -> float:
        return self.chunk.position

    def tables(self, wanted: list[str], text: Collection[str]) -> Iterator[pd.DataFrame]:
        header, names, form = self.layout
        table, comments = parse_plain(self.chunk, self.layout, text), list[int]()
        if table is None:
            start = max(self.chunk.start, header.number + 1)
            lines = lines_of(self.chunk)[start - self.chunk.start :]
            numbers, rows, _, comments = data_rows(lines, start, header, names)
            table = (
                parse_rows(numbers, rows, names, form, text)
                if rows
                else pd.DataFrame(columns=wanted)
            )
        refuse_summaries(table.iloc[:, 0], "Line", self.levels)
        table = typed(table[wanted], form.decimal, text)
        table.attrs = {"comments": comments} if comments else {}
        yield table


@dataclass(frozen=True)
class ParquetPart:
    path: Path
    groups: range
    start: int
    progress: float

    def tables(self, wanted: list[str], text: Collection[str]) -> Iterator[pd.DataFrame]:
        for table in parquet_batches(self.path, self.groups, self.start, wanted):
            yield typed(table[wanted], ".", text)


def is_long(rows: int, width: int) -> bool:
    return rows > width and rows * width > LONG


def long_text(
    chunks: Iterator[Chunk], first: Chunk, layout: Layout, head: pd.DataFrame, size: float | None
) -> Long:
    levels = recurring(head.iloc[:, 0])
    parts = (TextPart(chunk, layout, levels) for chunk in chain([first], chunks))
    return Long(parts, size, "B")


def long_parquet(path: Path, rows: int) -> Long:
    parts = (ParquetPart(path.resolve(), *each) for each in parquet_parts(path))
    return Long(parts, rows, " rows")
