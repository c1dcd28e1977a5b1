"""The one reader of data files, for Python and the command line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from .._wording import listing, log
from ._cells import retyped, text_columns, with_columns
from ._labels import (
    is_labelled,
    label_column,
    refuse_summary_row,
    warn_of_row_numbers,
    with_labels,
)
from ._names import find_column, match
from ._reshape import joined, transposed
from ._source import PARQUET, SPREADSHEETS, STANDARD_INPUT, read_lines, read_parquet, read_sheet
from ._text import parse_table


def read_table(
    file: str | PathLike[str],
    *,
    id: str | None = None,
    transpose: bool = False,
    samples: str | PathLike[str] | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """A data file as a frame with a row for each sample, indexed by its row labels if it has any.

    Parameters
    ----------
    file : a text table (compressed or not; "-" is standard input), Parquet or a spreadsheet.
    id : the column of row labels, in either file. By default it is the first, if that has no name
        or a different word in each row.
    transpose : whether the file has the samples in its columns.
    samples : a second file with a row for each sample. Its columns are joined by sample ID.
    sheet : a spreadsheet's sheet; by default the first that is not empty.
    encoding : of text files.

    Missing values become NaN. Unmatched IDs are named on the "conjreg" logger.
    """
    second = None if samples is None else Path(samples).expanduser()
    table, _ = Reader(id, transpose, sheet, encoding).read(Path(file).expanduser(), second)
    warn_of_row_numbers(table)
    return table if is_labelled(table) else table.reset_index(drop=True)


@dataclass(frozen=True)
class Reader:
    """`read_table`'s options, and what the command line knows of the columns beforehand."""

    id: str | None
    transpose: bool
    sheet: str | None
    encoding: str
    landmark: str | None = None  # a name that marks the header
    reserved: Sequence[str] = ()  # as typed: names that are data, whatever they look like

    def read(self, path: Path, samples: Path | None) -> tuple[pd.DataFrame, list[str]]:
        """The table, and those of its columns that came from the sample sheet."""
        if path == samples:
            raise ValueError(f"{path} is given as both the data and the sample sheet.")
        sheet, key = None, None
        if samples is not None:
            with naming(samples):
                own = None if path.suffix.lower() in SPREADSHEETS else self.sheet
                sheet = self._typed(*self._cells(samples, own))
            key = self.id and match(self.id, sheet.columns.tolist())
        with naming(path):
            table = self._samples_in_rows(*self._cells(path, self.sheet, self.transpose), key)
        if sheet is None:
            return table, []
        whole = joined(table, sheet, key)
        return whole, whole.columns[: whole.shape[1] - table.shape[1]].tolist()

    def _cells(
        self, path: Path, sheet: str | None, turned: bool = False
    ) -> tuple[pd.DataFrame, str]:
        """The file as it is laid out, and its decimal mark."""
        suffix = path.suffix.lower()
        if suffix in PARQUET:
            if (table := read_parquet(path)).empty:
                raise ValueError("The file has no rows or no columns.")
            return table, "."

        def expected(names: Sequence[str]) -> bool:
            return not turned and bool(self.landmark and match(self.landmark, names))

        def verbatim(names: Sequence[str]) -> list[str]:
            return [*names[:turned], *self._id_among(names)]

        is_text = suffix not in SPREADSHEETS
        lines = read_lines(path, self.encoding) if is_text else read_sheet(path, sheet)
        return parse_table(lines, expected, verbatim)

    def _reserves(self, name: str) -> bool:
        typed = f",{','.join(self.reserved)},".replace(", ", ",").casefold()
        return f",{name},".replace(", ", ",").casefold() in typed

    def _id_among(self, names: Sequence[str]) -> list[str]:
        return [found] if self.id and (found := match(self.id, names)) else []

    def _typed(self, table: pd.DataFrame, decimal: str) -> pd.DataFrame:
        refuse_summary_row(table.iloc[-1, 0], f"Line {table.index[-1]}")
        verbatim = {"", *self._id_among(table.columns.tolist())}
        text = [name for name in text_columns(table) if name not in verbatim]
        return with_columns(table, retyped(table[text], decimal))

    def _samples_in_rows(self, table: pd.DataFrame, decimal: str, key: str | None) -> pd.DataFrame:
        """`key` is the sample sheet's column of IDs, which this file need not have."""
        names = table.columns.tolist()
        labels = None
        if self.id and (not key or match(self.id, names)):
            labels = find_column(self.id, names, "--id")
        if self.transpose:
            last = table[labels or names[0]].iloc[-1]
            if not self._reserves(str(last)):
                refuse_summary_row(last, f"Line {table.index[-1]}")
            return transposed(table, labels or names[0], decimal)
        table = self._typed(table, decimal)
        if labels is None:
            if (labels := label_column(table, self._reserves(names[0]))) is None:
                return table
            source = f"column {labels!r}" if labels else "the unnamed first column"
            log.info(f"row labels are from {source}: {listing(table[labels].tolist(), 3)}.")
        return with_labels(table, labels)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except ValueError as error:
        name = "standard input" if path == STANDARD_INPUT else path
        raise ValueError(f"{name}: {error}") from error.__cause__
