"""From a loaded file to a table with a row for each sample, labelled, typed and joined."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from .._base import listing, log, option
from .annotations import without_tallies
from .cells import spelt_alike, typed, with_columns, without_codes
from .findings import Findings, Summaries
from .formats import is_spreadsheet
from .join import MOST_CANDIDATES, joined
from .labels import (
    are_ids,
    as_label,
    columns_naming_rows,
    label_column,
    stored_labels,
    stray_ids,
    with_labels,
)
from .lines import naming
from .loading import Loader, RawTable
from .names import find_column, fitting_any, match
from .parts import Long
from .side_files import label_of_each
from .transpose import transposed


@dataclass(frozen=True)
class Reader:
    """`read_table`'s options, and what the command line knows of the columns beforehand."""

    id: str | None = None
    transpose: bool = False
    sheet: str | None = None
    samples_sheet: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    na: Sequence[str] = ()  # further cells that stand for a missing value
    samples_encoding: str | None = None  # the sample sheet's encoding, if it is not `encoding`
    landmark: str | None = None  # a name that marks the header, such as the response's
    # The next two hold names in lower case.
    reserved: Collection[str] = ()  # columns that are data, whatever they look like
    factors: Collection[str] = ()  # columns that hold levels, even if those are numbers
    factor_patterns: Collection[str] = ()  # patterns for further such columns

    def read(self, path: Path, samples: Path | None) -> tuple[pd.DataFrame, list[str]]:
        """Return the table, and the names of the columns that came from the sample sheet."""
        if samples is None:
            with naming(path):
                return self._samples_in_rows(self._loader().whole(path)), []
        if path == samples and self.sheet == self.samples_sheet:
            raise ValueError(
                f"{path} is given as both the data and the sample sheet. For two sheets of one "
                f"workbook, give {option('sheet')} and {option('samples_sheet')}."
            )
        sheet = self.read_sample_sheet(samples)
        with naming(path):
            table = self._samples_in_rows(self._loader(sheet.table).whole(path), sheet.table)
        return self.joined(table, sheet)

    def read_sample_sheet(self, path: Path) -> RawTable:
        with naming(path):
            sheet = self._sample_sheet_loader().whole(path)
            Findings(sheet.comments).report()
        return sheet

    def read_head(self, path: Path) -> tuple[pd.DataFrame, Long | None]:
        """Return the whole table or, if it is long, its first rows and all of it in parts."""
        if self.transpose or self.sheet or is_spreadsheet(path):
            table, _ = self.read(path, None)
            return table, None
        with naming(path):
            head, long = self._loader().head(path)
            return self._samples_in_rows(head, is_whole=long is None), long

    def read_annotation(self, path: Path, name: str, shrunk: Sequence[str]) -> dict[str, str]:
        """Label each shrunk variable by the column `name` of a file with samples in columns."""
        loader = replace(
            self._loader(),
            is_header=lambda names: match(name, names) is not None,
            verbatim=lambda names, _: [*names[:1], *self._not_numbers(names, [name.casefold()])],
        )
        with naming(path):
            table = loader.whole(path).table
            headings = table.columns.tolist()
            variables = (self.id and match(self.id, headings)) or headings[0]
            annotation = find_column(name, headings, option("leave_out"))
            cells = table[[variables, annotation]].astype(object).fillna("").to_numpy().tolist()
            return label_of_each(shrunk, ((as_label(a), as_label(b)) for a, b in cells))

    def _loader(self, samples: pd.DataFrame | None = None) -> Loader:
        return Loader(
            id=self.id,
            sheet=self.sheet,
            encoding=self.encoding,
            decimal=self.decimal,
            na=self.na,
            is_header=partial(self._is_header, samples),
            verbatim=self._left_as_text,
        )

    def _sample_sheet_loader(self) -> Loader:
        """Any column of a sample sheet may hold the IDs, so all of them are loaded as text."""
        encoding = self.samples_encoding or self.encoding
        reader = replace(self, sheet=self.samples_sheet, encoding=encoding, transpose=False)
        return replace(reader._loader(), verbatim=lambda names, corner: names)

    def _is_header(self, samples: pd.DataFrame | None, names: Sequence[str]) -> bool:
        """Whether a line has a name that the user gave, or the IDs of the sample sheet."""
        landmark = self.id if self.transpose else self.landmark or self.id
        if landmark and match(landmark, names):
            return True
        return self.transpose and samples is not None and _are_sample_ids(names, samples)

    def _left_as_text(self, names: Sequence[str], corner: pd.DataFrame) -> list[str]:
        """The columns that may hold labels or levels, in which 007 must not become 7."""
        if self.transpose:
            return [*names[:1], *self._not_numbers(names, factors=())]
        unclaimed = [str(name) for name in corner if str(name).casefold() not in self.reserved]
        candidates = unclaimed[:1] if names[0] else unclaimed[:2]
        ids = [name for name in candidates if are_ids(corner[name])]
        return [*ids, *self._not_numbers(names, self._factors_among(names))]

    def _factors_among(self, names: Iterable[str]) -> set[str]:
        """The `factors`, and those of these names that a pattern adds, in lower case."""
        return {*self.factors, *map(str.casefold, fitting_any(self.factor_patterns, names))}

    def _not_numbers(self, names: Iterable[str], factors: Collection[str]) -> list[str]:
        """Pick out the factors, the column that `id` names, and a column without a name."""
        wanted = {*factors, (self.id or "").casefold(), ""}
        return [name for name in names if name.casefold() in wanted]

    def _samples_in_rows(
        self, raw: RawTable, samples: pd.DataFrame | None = None, is_whole: bool = True
    ) -> pd.DataFrame:
        """Label and type the table. What needs every row is judged only if it `is_whole`."""
        chosen = self._chosen_labels(raw.table, samples)
        if self.transpose:
            Findings(raw.comments).report()
            return without_tallies(self._transposed(raw, chosen), self.reserved)

        summaries = Summaries.of(raw.table, columns_naming_rows(raw.table, self.id))
        findings = Findings(raw.comments, summaries)
        table = self._labelled(raw, chosen, is_whole)
        leading = [name for name in raw.table.columns[:2] if name.casefold() not in self.reserved]
        table = self._typed(table, raw, stray_ids(table, leading))
        if is_whole:
            if raw.layout:
                findings = findings.with_levels(table)
            findings.report()
        return without_tallies(table, self.reserved)

    def _chosen_labels(self, table: pd.DataFrame, samples: pd.DataFrame | None) -> str | None:
        """The column that `id` names. The table may lack it only if the sample sheet has it."""
        if not self.id:
            return None
        names = table.columns.tolist()
        if samples is not None and match(self.id, samples.columns.tolist()):
            return match(self.id, names) or None
        return find_column(self.id, names, option("id"))

    def _labelled(self, raw: RawTable, chosen: str | None, is_whole: bool) -> pd.DataFrame:
        """Index the rows by their labels, if any, and name a column that the user did not."""
        table, column = stored_labels(raw.table, raw.stored_index, chosen, self.reserved)
        if column is None:
            column = label_column(table, self.reserved)
        if column is None:
            return table
        table = with_labels(table, column)
        if chosen is None:
            source = f"column {column!r}" if column else "the unnamed first column"
            if is_whole:
                log.info(f"row labels are from {source}: {listing(table.index, 3)}.")
            else:
                log.info(f"row labels are from {source}: {listing(table.index[:3])}, ...")
        return table

    def _typed(self, table: pd.DataFrame, raw: RawTable, ids: Collection[str] = ()) -> pd.DataFrame:
        """Turn codes into gaps, and text into numbers, in columns that came from `raw`."""
        table = without_codes(table, self.na)
        if raw.layout is None:
            return table
        names = table.columns.tolist()
        verbatim = {*ids, *self._not_numbers(names, self._factors_among(names))}
        return spelt_alike(typed(table, raw.decimal, verbatim), {})

    def _transposed(self, raw: RawTable, chosen: str | None) -> pd.DataFrame:
        table = transposed(
            raw.table,
            chosen,
            decimal=raw.decimal,
            na=self.na,
            declared=raw.declared.columns,
            reserved=self.reserved,
        )
        if raw.layout:
            table = spelt_alike(table, {})
        # A command fits every other column unless told not to; in Python, the user picks them.
        about_samples = table.columns[: raw.declared.rows].tolist() if self.landmark else []
        if unused := [name for name in about_samples if name.casefold() not in self.reserved]:
            log.warning(
                f"left out these annotations, since no option names them: {listing(unused, 10)}."
            )
            return table.drop(columns=unused)
        return table

    def joined(self, table: pd.DataFrame, sheet: RawTable) -> tuple[pd.DataFrame, list[str]]:
        """Join the sample sheet, and return the result and the columns that it added.

        Columns that both files have are typed first, so that they can be compared. Any other may
        hold the IDs, and is typed after the join.
        """
        key = self.id and match(self.id, sheet.table.columns.tolist())
        shared = sheet.table[sheet.table.columns.intersection(table.columns)]
        whole = joined(table, with_columns(sheet.table, self._typed(shared, sheet)), key)
        added = whole.columns[: whole.shape[1] - table.shape[1]].tolist()
        values = self._typed(whole[added], sheet)
        Findings().with_levels(values).report()
        return with_columns(whole, values), added


def _are_sample_ids(names: Sequence[str], samples: pd.DataFrame) -> bool:
    """Whether a line's cells are distinct, and mostly the IDs in one column of the sample sheet."""
    distinct = set(names)
    found = samples.iloc[:, :MOST_CANDIDATES].isin(distinct)
    return len(distinct) == len(names) and any(
        samples[name][found[name]].nunique() > len(names) / 2 for name in found
    )
