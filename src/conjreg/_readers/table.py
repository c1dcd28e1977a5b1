"""The one reader of data files, for Python and the command line."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import NamedTuple, cast

import pandas as pd
from pandas.api.types import is_scalar

from .._base import listing, log, option
from .annotations import Declared, declared_in, without_tallies
from .cells import spelt_alike, typed, with_columns, without_codes
from .findings import Findings, Summaries
from .join import joined
from .labels import (
    are_ids,
    is_labelled,
    label_column,
    stored_labels,
    stray_ids,
    warn_of_row_numbers,
    with_labels,
)
from .lines import (
    SPREADSHEETS,
    STANDARD_INPUT,
    Chunk,
    all_lines,
    is_parquet,
    lines_of,
    read_lines,
    read_sheet,
    regrouped,
    require_room,
    stored_size,
    text_chunks,
)
from .names import find_column, match
from .parquet import parquet_batches, parquet_contents, read_parquet
from .parts import Long, ParquetPart, TextPart, is_long
from .text import Layout, parse_table
from .transpose import transposed


def read_table(
    file: str | PathLike[str],
    *,
    id: str | None = None,
    transpose: bool = False,
    samples: str | PathLike[str] | None = None,
    sheet: str | None = None,
    samples_sheet: str | None = None,
    encoding: str = "utf-8",
    samples_encoding: str | None = None,
    decimal: str | None = None,
    na: str | float | Iterable[str | float] = (),
) -> pd.DataFrame:
    """A data file as a frame with a row for each sample, indexed by its row labels if it has any.

    Parameters
    ----------
    file : a text table (compressed or not; "-" is standard input), a Parquet file or folder, or
        a spreadsheet.
    id : the column of row labels, in either file. By default it is the first, if that has no name
        or a different word or ID in each row.
    transpose : whether the file has the samples in its columns.
    samples : a second file with a row for each sample. Its columns are joined by sample ID.
    sheet, samples_sheet : of spreadsheets; by default the first that is neither hidden nor empty.
    encoding, samples_encoding : of text files; by default the second is as the first.
    decimal : "." or ",", if the numbers do not show which.
    na : further values that stand for a missing one, such as -9 or ".". Row labels keep them.

    Missing values become NaN. Unmatched IDs are named on the "conjreg" logger.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ','; got {decimal!r}.")
    codes = [str(code).strip() for code in ([na] if is_scalar(na) else cast(Iterable[object], na))]
    reader = Reader(id, transpose, sheet, samples_sheet, encoding, decimal, codes, samples_encoding)
    second = None if samples is None else Path(samples).expanduser()
    table, _ = reader.read(Path(file).expanduser(), second)
    warn_of_row_numbers(table)
    return table if is_labelled(table) else table.reset_index(drop=True)


class Cells(NamedTuple):
    """A file as it is laid out, indexed by line number."""

    table: pd.DataFrame
    layout: Layout | None = None  # None for Parquet, where a string is a word whatever it spells
    comments: Sequence[int] = ()
    stored_index: Sequence[str] = ()
    declared: Declared = Declared()

    @property
    def decimal(self) -> str:
        return self.layout.form.decimal if self.layout else "."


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

    def read(self, path: Path, samples: Path | None) -> tuple[pd.DataFrame, list[str]]:
        """The table, and those of its columns that came from the sample sheet."""
        if samples is None:
            with naming(path):
                return self._samples_in_rows(self._cells(path)), []
        if path == samples and self.sheet == self.samples_sheet:
            raise ValueError(
                f"{path} is given as both the data and the sample sheet. For two sheets of one "
                f"workbook, give {option('sheet')} and {option('samples_sheet')}."
            )
        with naming(samples):
            encoding = self.samples_encoding or self.encoding
            reader = replace(self, sheet=self.samples_sheet, encoding=encoding, transpose=False)
            sheet = reader._cells(samples, as_written=True)
            Findings(sheet.comments).report()
        with naming(path):
            table = self._samples_in_rows(self._cells(path, sheet.table), sheet.table)
        # Any column that only the sheet has may hold the IDs, and is typed after the join.
        key = self.id and match(self.id, sheet.table.columns.tolist())
        shared = sheet.table[sheet.table.columns.intersection(table.columns)]
        whole = joined(table, with_columns(sheet.table, self._typed(shared, sheet)), key)
        added = whole.columns[: whole.shape[1] - table.shape[1]].tolist()
        values = self._typed(whole[added], sheet)
        Findings().with_levels(values).report()
        return with_columns(whole, values), added

    def read_head(self, path: Path) -> tuple[pd.DataFrame, Long | None]:
        """The whole table or, if it is long, its first rows and all of it in parts."""
        if self.transpose or self.sheet or path.suffix.lower() in SPREADSHEETS:
            return self.read(path, None)[0], None
        with naming(path):
            cells, long = self._head_of_parquet(path) if is_parquet(path) else self._head(path)
            return self._samples_in_rows(cells, whole=not long), long

    def _head_of_parquet(self, path: Path) -> tuple[Cells, Long | None]:
        contents = parquet_contents(path)
        if not is_long(contents.rows, contents.columns):
            return Cells(read_parquet(contents), stored_index=contents.stored_index), None
        head = Cells(next(parquet_batches(contents.runs[0])), stored_index=contents.stored_index)
        naming_rows = self._naming_rows(head.table)
        parts = (ParquetPart(run, naming_rows, self.na) for run in contents.runs)
        return head, Long(parts, contents.rows, " rows")

    def _head(self, path: Path) -> tuple[Cells, Long | None]:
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
            return self._parsed(all_lines(path, _emptied(held))), None
        chunks = regrouped(chain(_emptied(held), chunks))
        first = next(chunks)
        head = self._parsed(lines_of(first))
        layout, naming_rows = cast(Layout, head.layout), self._naming_rows(head.table)
        parts = (TextPart(chunk, layout, naming_rows) for chunk in chain([first], chunks))
        return head, Long(parts, stored_size(path), "B")

    def _cells(
        self, path: Path, samples: pd.DataFrame | None = None, as_written: bool = False
    ) -> Cells:
        if path.suffix.lower() in SPREADSHEETS:
            lines = read_sheet(path, self.sheet)
            return self._parsed(lines, samples, as_written, from_workbook=True)
        if self.sheet:
            raise ValueError(f"It is not a spreadsheet, and so has no sheet {self.sheet!r}.")
        if is_parquet(path):
            contents = parquet_contents(path)
            return Cells(read_parquet(contents), stored_index=contents.stored_index)
        return self._parsed(read_lines(path, self.encoding), samples, as_written)

    def _parsed(
        self,
        lines: list[str],
        samples: pd.DataFrame | None = None,
        as_written: bool = False,
        from_workbook: bool = False,
    ) -> Cells:
        landmark = self.id if self.transpose else self.landmark or self.id

        def is_header(names: Sequence[str]) -> bool:
            if landmark and match(landmark, names):
                return True
            return self.transpose and samples is not None and _has_most_of(samples, names)

        def verbatim(names: Sequence[str], corner: pd.DataFrame) -> Collection[str]:
            if as_written:
                return names
            if self.transpose:
                return [*names[:1], *self._not_numbers(names, factors=())]
            unclaimed = [name for name in corner if str(name).casefold() not in self.reserved]
            ids = [str(name) for name in unclaimed[: 1 if names[0] else 2] if are_ids(corner[name])]
            return [*ids, *self._not_numbers(names, self.factors)]

        table, layout, comments = parse_table(
            lines, is_header, verbatim, self.decimal, self.na, from_workbook
        )
        return Cells(table, layout, comments, declared=declared_in(lines))

    def _not_numbers(self, names: Iterable[str], factors: Collection[str]) -> list[str]:
        wanted = {*factors, (self.id or "").casefold(), ""}
        return [name for name in names if name.casefold() in wanted]

    def _naming_rows(self, table: pd.DataFrame) -> list[str]:
        """The columns in which a row would be called a total."""
        names = table.columns.tolist()
        first = names[: 1 if names[0] else 2]
        return [*first, *filter(None, [self.id and match(self.id, names)])]

    def _typed(self, table: pd.DataFrame, file: Cells, ids: Collection[str] = ()) -> pd.DataFrame:
        table = without_codes(table, self.na)
        if file.layout is None:
            return table
        verbatim = {*ids, *self._not_numbers(table.columns.tolist(), self.factors)}
        return spelt_alike(typed(table, file.decimal, verbatim), {})

    def _samples_in_rows(
        self, file: Cells, samples: pd.DataFrame | None = None, whole: bool = True
    ) -> pd.DataFrame:
        """The column that `id` names need not be in this file, if it is among the `samples`'."""
        table, names, labels = file.table, file.table.columns.tolist(), None
        in_sheet = self.id and samples is not None and match(self.id, samples.columns.tolist())
        if self.id and (not in_sheet or match(self.id, names)):
            labels = find_column(self.id, names, option("id"))
        if self.transpose:
            Findings(file.comments).report()
            return without_tallies(self._transposed(file, labels), self.reserved)

        found = Findings(file.comments, Summaries.of(table, self._naming_rows(table)))
        is_chosen = labels is not None
        table, labels = stored_labels(table, file.stored_index, labels, self.reserved)
        if labels is None:
            labels = label_column(table, self.reserved)
        if labels is not None:
            table = with_labels(table, labels)
        if labels is not None and not is_chosen:
            source = f"column {labels!r}" if labels else "the unnamed first column"
            shown = listing(table.index, 3) if whole else f"{listing(table.index[:3])}, .."
            log.info(f"row labels are from {source}: {shown}.")
        leading = [name for name in names[:2] if name.casefold() not in self.reserved]
        table = self._typed(table, file, stray_ids(table, leading))
        if whole:
            (found.with_levels(table) if file.layout else found).report()
        return without_tallies(table, self.reserved)

    def _transposed(self, file: Cells, names: str | None) -> pd.DataFrame:
        columns, rows = file.declared
        table = transposed(file.table, names, file.decimal, self.na, columns, self.reserved)
        if file.layout:
            table = spelt_alike(table, {})
        # A command fits every other column unless told not to; in Python, the user picks them.
        about_samples = table.columns[:rows].tolist() if self.landmark else []
        if unused := [name for name in about_samples if name.casefold() not in self.reserved]:
            log.warning(f"left out, as annotations that no option names: {listing(unused, 10)}.")
            return table.drop(columns=unused)
        return table


def _has_most_of(samples: pd.DataFrame, names: Sequence[str]) -> bool:
    """Whether a line's cells are mostly the IDs in some column of the sample sheet."""
    distinct = set(names)
    found = samples.iloc[:, :100].isin(distinct)
    return len(distinct) == len(names) and any(
        2 * samples[name][found[name]].nunique() > len(names) for name in found
    )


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
