"""A long file as parts, each of which can be parsed alone, in any thread or process.

Whatever could be judged one way in one part and another way in the next is settled by the head.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import pandas as pd

from .cells import spelt_alike, typed_as_before, without_codes
from .decimal import decimal_mark
from .findings import Findings, Summaries
from .lines import Chunk, lines_of
from .parquet import Run, parquet_batches
from .rows import data_rows
from .text import Layout, parse_plain, parse_rows

LONG = 2**24  # values. A table with more, and with more rows than columns, is read in parts


class Head(NamedTuple):
    """What the first rows settled."""

    wanted: list[str]
    levels: Mapping[str, Sequence[str]]  # of text columns; the others hold numbers


class Batch(NamedTuple):
    table: pd.DataFrame  # the columns asked for, by line number
    findings: Findings


class Part(Protocol):
    @property
    def progress(self) -> float:
        """How far into the file it ends: in bytes, or in rows for Parquet."""

    def batches(self, head: Head) -> Iterator[Batch]: ...


class Long(NamedTuple):
    """All of a file's rows, including those of the head."""

    parts: Iterator[Part]
    size: float | None  # in the units of `progress`
    unit: str


@dataclass(frozen=True)
class TextPart:
    chunk: Chunk
    layout: Layout
    labels: Collection[str]  # the columns where a row may be called a total

    @property
    def progress(self) -> float:
        return self.chunk.position

    def batches(self, head: Head) -> Iterator[Batch]:
        header, shape, form, whole_rows = self.layout
        table, comments = parse_plain(self.chunk, self.layout, head.levels), list[int]()
        if table is None:
            start = max(self.chunk.start, header.number + 1)
            lines = lines_of(self.chunk)[start - self.chunk.start :]
            numbers, rows, _, comments = data_rows(lines, start, header, shape)
            table = pd.DataFrame(columns=head.wanted)
            if rows and whole_rows:
                form = form._replace(decimal=decimal_mark(rows, form.separator, whole_rows))
            if rows:
                table = parse_rows(numbers, rows, shape.names, form, head.levels)
        cells = without_codes(table[head.wanted], form.na)
        values = spelt_alike(typed_as_before(cells, form.decimal, head.levels), head.levels)
        found = Findings(comments, Summaries.of(table, self.labels)).with_levels(values)
        yield Batch(values, found.with_truths(cells, values))


@dataclass(frozen=True)
class ParquetPart:
    run: Run
    labels: Collection[str]
    na: Sequence[str]

    @property
    def progress(self) -> float:
        return self.run.last

    def batches(self, head: Head) -> Iterator[Batch]:
        for table in parquet_batches(self.run, [*self.labels, *head.wanted]):
            values = without_codes(table[head.wanted], self.na)
            yield Batch(values, Findings(summaries=Summaries.of(table, self.labels)))


def is_long(rows: int, width: int) -> bool:
    return rows > width and rows * width > LONG
