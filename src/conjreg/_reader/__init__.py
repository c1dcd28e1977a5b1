"""The one reader of data files, for Python and the command line."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, starmap
from os import PathLike
from pathlib import Path

import pandas as pd

from .._wording import listing, log
from ._cells import typed, with_columns
from ._join import joined
from ._labels import (
    is_labelled,
    label_column,
    refuse_summaries,
    warn_of_row_numbers,
    with_labels,
)
from ._lines import (
    PARQUET,
    SPREADSHEETS,
    STANDARD_INPUT,
    Chunk,
    all_lines,
    lines_of,
    read_lines,
    read_sheet,
    regrouped,
    require_room,
    stored_size,
    text_chunks,
)
from ._names import find_column, match
from ._parquet import parquet_batches, parquet_parts, parquet_shape, read_parquet
from ._parts import Long, ParquetPart, TextPart, is_long
from ._rows import warn_of_comments
from ._text import Layout, parse_table
from ._transpose import transposed


def read_table(
    file: str | PathLike[str],
    *,
    id: str | None = None,
    transpose: bool = False,
    samples: str | PathLike[str] | None = None,
    sheet: str | None = None,
    samples_sheet: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
) -> pd.DataFrame:
    """A data file as a frame with a row for each sample, indexed by its row labels if it has any.

    Parameters
    ----------
    file : a text table (compressed or not; "-" is standard input), Parquet or a spreadsheet.
    id : the column of row labels, in either file. By default it is the first, if that has no name
        or a different word in each row.
    transpose : whether the file has the samples in its columns.
    samples : a second file with a row for each sample. Its columns are joined by sample ID.
    sheet, samples_sheet : of spreadsheets; by default the first that is not empty.
    encoding : of text files.
    decimal : "." or ",", if the numbers do not show which.

    Missing values become NaN. Unmatched IDs are named on the "conjreg" logger.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ','; got {decimal!r}.")
    reader = Reader(id, transpose, sheet, samples_sheet, encoding, decimal, (), None)
    second = None if samples is None else Path(samples).expanduser()
    table, _ = reader.read(Path(file).expanduser(), second)
    warn_of_row_numbers(table)
    return table if is_labelled(table) else table.reset_index(drop=True)


@dataclass(frozen=True)
class Reader:
    """`read_table`'s options, and what the command line knows of the columns beforehand."""

    id: str | None
    transpose: bool
    sheet: str | None
    samples_sheet: str | None
    encoding: str
    decimal: str | None
    na: Sequence[str]  # further cells that stand for a missing value
    samples_encoding: str | None  # if the sample sheet's is not `encoding`
    landmark: str | None = None  # a name that marks the header
    # Both of these hold names in lower case.
    reserved: Collection[str] = ()  # data, whatever they look like
    factors: Collection[str] = ()  # levels, even if they are numbers
    as_written: bool = False  # every column

    def read(self, path: Path, samples: Path | None) -> tuple[pd.DataFrame, list[str]]:
        """The table, and those of its columns that came from the sample sheet."""
        if path == samples and self.sheet == self.samples_sheet:
            raise ValueError(
                f"{path} is given as both the data and the sample sheet. For two sheets of one "
                "workbook, give --sheet and --samples-sheet."
            )
        if samples is None:
            with naming(path):
                cells = self._cells(path, self.sheet, self.transpose)
                return self._samples_in_rows(*cells, None), []
        with naming(samples):
            encoding = self.samples_encoding or self.encoding
            as_text = replace(self, encoding=encoding, as_written=True)
            sheet, decimal = as_text._cells(samples, self.samples_sheet)
        key = self.id and match(self.id, sheet.columns.tolist())
        with naming(path):
            table = self._samples_in_rows(*self._cells(path, self.sheet, self.transpose), key)
        # Any column that only the sheet has may hold the IDs, and is typed after the join.
        own = sheet.columns.difference(table.columns)
        factors = self._verbatim(sheet.columns.tolist())
        whole = joined(table, typed(sheet, decimal, {*own, *factors}), key)
        added = whole.columns[whole.columns.isin(own)].tolist()
        return with_columns(whole, typed(whole[added], decimal, factors)), added

    def read_head(self, path: Path) -> tuple[pd.DataFrame, Long | None]:
        """The whole table or, if it is long, its first rows and all of it in parts."""
        suffix = path.suffix.lower()
        if self.transpose or self.sheet or suffix in SPREADSHEETS:
            return self.read(path, None)[0], None
        with naming(path):
            if suffix not in PARQUET:
                table, decimal, long = self._head_of_text(path)
            elif is_long(*(shape := parquet_shape(path))):
                table, decimal = next(parquet_batches(path)), "."
                part = partial(ParquetPart, path.resolve(), table.columns[0])
                long = Long(starmap(part, parquet_parts(path)), shape[0], " rows")
            else:
                table, decimal, long = read_parquet(path), ".", None
            return self._samples_in_rows(table, decimal, None, whole=not long), long

    def _head_of_text(self, path: Path) -> tuple[pd.DataFrame, str, Long | None]:
        chunks, held = text_chunks(path, self.encoding), []
        for chunk in chunks:
            held.append(chunk)
            if is_long(chunk.start + chunk.lines, chunk.width):
                break
            if (
                len(held) == 1
                and chunk.lines * (stored_size(path) or 0) < chunk.width * chunk.position
            ):
                require_room(path, chunk)
        else:
            return *self._parsed(all_lines(path, _emptied(held))), None
        chunks = regrouped(chain(_emptied(held), chunks))
        first = next(chunks)
        table, layout, _ = self._parse(lines_of(first))
        parts = (TextPart(chunk, layout) for chunk in chain([first], chunks))
        return table, layout.form.decimal, Long(parts, stored_size(path), "B")

    def _cells(
        self, path: Path, sheet: str | None, turned: bool = False
    ) -> tuple[pd.DataFrame, str]:
        """The file as it is laid out, and its decimal mark."""
        suffix = path.suffix.lower()
        if sheet and suffix not in SPREADSHEETS:
            raise ValueError(f"It is not a spreadsheet, and so has no sheet {sheet!r}.")
        if suffix in PARQUET:
            return read_parquet(path), "."
        lines = (
            read_sheet(path, sheet) if suffix in SPREADSHEETS else read_lines(path, self.encoding)
        )
        return self._parsed(lines, turned)

    def _parsed(self, lines: list[str], turned: bool = False) -> tuple[pd.DataFrame, str]:
        table, layout, comments = self._parse(lines, turned)
        warn_of_comments(comments)
        return table, layout.form.decimal

    def _parse(
        self, lines: list[str], turned: bool = False
    ) -> tuple[pd.DataFrame, Layout, list[int]]:
        landmark = self.id if turned else self.landmark or self.id
        return parse_table(
            lines,
            lambda names: bool(landmark and match(landmark, names)),
            lambda names: [*names[:turned], *self._verbatim(names)],
            self.decimal,
        )

    def _verbatim(self, names: Sequence[str]) -> list[str]:
        wanted = {*self.factors, (self.id or "").casefold(), ""}
        return [name for name in names if self.as_written or name.casefold() in wanted]

    def _typed(self, table: pd.DataFrame, decimal: str, whole: bool = True) -> pd.DataFrame:
        if whole:
            refuse_summaries(table.iloc[:, 0], "Line")
        return typed(table, decimal, set(self._verbatim(table.columns.tolist())))

    def _samples_in_rows(
        self, table: pd.DataFrame, decimal: str, key: str | None, whole: bool = True
    ) -> pd.DataFrame:
        """`key` is the sample sheet's column of IDs, which this file need not have."""
        names = table.columns.tolist()
        labels = None
        if self.id and (not key or match(self.id, names)):
            labels = find_column(self.id, names, "--id")
        if self.transpose:
            refuse_summaries(table[labels or names[0]], "Line", self.reserved)
            return transposed(table, labels, decimal)
        table = self._typed(table, decimal, whole)
        if labels is None:
            if (labels := label_column(table, self.reserved)) is None:
                return table
            source = f"column {labels!r}" if labels else "the unnamed first column"
            shown = table[labels].tolist() if whole else table[labels][:3].tolist()
            log.info(f"row labels are from {source}: {listing(shown, 3)}{'' if whole else ', ..'}.")
        return with_labels(table, labels)


def _emptied(held: list[Chunk]) -> Iterator[Chunk]:
    while held:
        yield held.pop(0)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except ValueError as error:
        name = "standard input" if path == STANDARD_INPUT else path
        raise ValueError(f"{name}: {error}") from error.__cause__
