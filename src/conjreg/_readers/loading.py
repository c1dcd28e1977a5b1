"""Loading a file of any format as it is laid out, whole or as the first rows of a long one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from .._base import in_terms
from .annotations import Declared, declared_in
from .formats import is_genotypes, is_h5ad, is_parquet, is_spreadsheet, stored_size
from .header import HeaderTest
from .labels import columns_naming_rows
from .lines import (
    Chunk,
    all_lines,
    lines_of,
    read_lines,
    read_sheet,
    regrouped,
    require_room,
    text_chunks,
)
from .parquet import Contents, parquet_batches, parquet_contents, read_parquet
from .parts import Long, ParquetPart, TextPart, is_long
from .text import Layout, TextChooser, parse_table


class RawTable(NamedTuple):
    """A file's cells as they are laid out, indexed by line number."""

    table: pd.DataFrame
    layout: Layout | None = None  # None for Parquet, where a string is a word whatever it spells
    comments: Sequence[int] = ()  # the numbers of the lines that were skipped as comments
    stored_index: Sequence[str] = ()  # the columns that Parquet stored as a frame's index
    declared: Declared = Declared()

    @property
    def decimal(self) -> str:
        return self.layout.form.decimal if self.layout else "."


@dataclass(frozen=True)
class Loader:
    """How to load one file. `is_header` and `verbatim` are passed to `parse_table`."""

    id: str | None
    sheet: str | None
    encoding: str
    decimal: str | None
    na: Sequence[str]
    is_header: HeaderTest
    verbatim: TextChooser

    def whole(self, path: Path) -> RawTable:
        """Load every row, in the format that the file's name gives."""
        if is_genotypes(path):
            remedy = in_terms("Use read_genotypes", "Give it as the FILE")
            raise ValueError(f"It holds genotypes, and is not a table. {remedy}.")
        if is_h5ad(path):
            remedy = in_terms("Use annotated", "Give it as the FILE")
            raise ValueError(f"It holds an AnnData, and is not a table. {remedy}.")
        if is_spreadsheet(path):
            return self._parsed(read_sheet(path, self.sheet), from_workbook=True)
        if self.sheet:
            raise ValueError(f"It is not a spreadsheet, and so has no sheet {self.sheet!r}.")
        if is_parquet(path):
            return _whole_parquet(parquet_contents(path))
        return self._parsed(read_lines(path, self.encoding))

    def head(self, path: Path) -> tuple[RawTable, Long | None]:
        """Load a short file whole. For a long one, return its first rows and all its parts."""
        return self._head_of_parquet(path) if is_parquet(path) else self._head_of_text(path)

    def _head_of_parquet(self, path: Path) -> tuple[RawTable, Long | None]:
        contents = parquet_contents(path)
        if not is_long(contents.rows, contents.columns):
            return _whole_parquet(contents), None
        first_batch = next(parquet_batches(contents.runs[0]))
        labels = columns_naming_rows(first_batch, self.id)
        parts = (ParquetPart(run, labels, self.na) for run in contents.runs)
        head = RawTable(first_batch, stored_index=contents.stored_index)
        return head, Long(parts, size=contents.rows, unit=" rows")

    def _head_of_text(self, path: Path) -> tuple[RawTable, Long | None]:
        """Hold chunks until the file ends or proves long, since a pipe cannot be read twice."""
        chunks = text_chunks(path, self.encoding)
        held: list[Chunk] = []
        for chunk in chunks:
            held.append(chunk)
            if is_long(chunk.start + chunk.lines, chunk.width):
                return self._in_parts(path, regrouped(chain(_released(held), chunks)))
            if len(held) == 1 and _will_be_wide(path, chunk):
                require_room(path, chunk)
        return self._parsed(all_lines(path, _released(held))), None

    def _in_parts(self, path: Path, chunks: Iterator[Chunk]) -> tuple[RawTable, Long]:
        first = next(chunks)
        head = self._parsed(lines_of(first))
        layout = head.layout
        assert layout is not None  # only Parquet lacks one
        labels = columns_naming_rows(head.table, self.id)
        parts = (TextPart(chunk, layout, labels) for chunk in chain([first], chunks))
        return head, Long(parts, size=stored_size(path), unit="B")

    def _parsed(self, lines: list[str], from_workbook: bool = False) -> RawTable:
        table, layout, comments = parse_table(
            lines,
            self.is_header,
            self.verbatim,
            decimal=self.decimal,
            na=self.na,
            from_workbook=from_workbook,
        )
        return RawTable(table, layout, comments, declared=declared_in(lines))


def _whole_parquet(contents: Contents) -> RawTable:
    return RawTable(read_parquet(contents), stored_index=contents.stored_index)


def _will_be_wide(path: Path, first: Chunk) -> bool:
    """Whether the file has fewer rows than columns, if the rest is like its first chunk.

    It then has lines × size / position rows. The position is 0 in a pipe, so nothing is divided.
    """
    return first.lines * (stored_size(path) or 0) < first.width * first.position


def _released(held: list[Chunk]) -> Iterator[Chunk]:
    """Empty the list chunk by chunk, so that each can be freed once it has been used."""
    while held:
        yield held.pop(0)
