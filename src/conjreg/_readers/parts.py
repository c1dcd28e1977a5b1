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
from .text import Format, Layout, parse_plain, parse_rows

LONG = 2**24  # a table with more values, and with more rows than columns, is read in parts


class Head(NamedTuple):
    """What the first rows settled."""

    wanted: list[str]  # the columns that the fit uses
    levels: Mapping[str, Sequence[str]]  # each text column's levels; other columns hold numbers


class Batch(NamedTuple):
    """Some rows of a long file, and what was noticed in them."""

    table: pd.DataFrame  # the columns asked for, by line number
    findings: Findings


class Part(Protocol):
    """A piece of a long file that has not yet been parsed."""

    @property
    def progress(self) -> float:
        """How far into the file it ends: in bytes, or in rows for Parquet."""

    def batches(self, head: Head) -> Iterator[Batch]:
        """Parse the part, with the columns and types that the first rows settled."""


class Long(NamedTuple):
    """All of a file's rows, including those of the head."""

    parts: Iterator[Part]
    size: float | None  # the `progress` at the end of the file, if that is known
    unit: str  # how a progress bar writes the unit of `size`


@dataclass(frozen=True)
class TextPart:
    """A chunk of a text file, which gives one batch."""

    chunk: Chunk
    layout: Layout
    labels: Collection[str]  # the columns where a row may be called a total

    @property
    def progress(self) -> float:
        return self.chunk.position

    def batches(self, head: Head) -> Iterator[Batch]:
        form = self.layout.form
        comments: list[int] = []
        table = parse_plain(self.chunk, self.layout, head.levels)
        if table is None:
            table, form, comments = self._parse_line_by_line(head)
        cells = without_codes(table[head.wanted], form.na)
        values = spelt_alike(typed_as_before(cells, form.decimal, head.levels), head.levels)
        found = Findings(comments, Summaries.of(table, self.labels)).with_levels(values)
        yield Batch(values, found.with_truths(cells, values))

    def _parse_line_by_line(self, head: Head) -> tuple[pd.DataFrame, Format, list[int]]:
        """Return the table, the format that it proved to have, and the comments' line numbers."""
        layout = self.layout
        form = layout.form
        start = max(self.chunk.start, layout.header.number + 1)
        lines = lines_of(self.chunk)[start - self.chunk.start :]
        data = data_rows(lines, start, layout.header, layout.shape)
        if not data.rows:
            return pd.DataFrame(columns=head.wanted), form, data.comments
        if layout.whole_rows:  # the first rows did not show the decimal mark
            form = form._replace(decimal=decimal_mark(data.rows, form.separator, layout.whole_rows))
        table = parse_rows(data.numbers, data.rows, layout.shape.names, form, head.levels)
        return table, form, data.comments


@dataclass(frozen=True)
class ParquetPart:
    """A run of a Parquet file's row groups, which may give several batches."""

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
    """Whether a table of this shape is read in parts."""
    return rows > width and rows * width > LONG
