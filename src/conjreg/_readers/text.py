"""Parsing lines of text into a frame that is indexed by line number."""

import io
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from .._base import listing, repeats
from .._linalg import THREADS, blocks
from .cells import MISSING, PANDAS_DROPS_DIGITS, QUOTED_NA, is_value
from .decimal import decimal_mark, refuse_thousands, shows_its_mark, whole_rows
from .header import HeaderTest, Line, find_header, first_cells, refuse_data_as_header, split
from .lines import Chunk, lines_of
from .rows import Shape, data_rows

# Rows are parsed in blocks of about this many cells, but of no fewer than this many rows.
_BLOCK_CELLS = 2**18
_FEWEST_ROWS = 2000
_REUSED_BYTES = 30 * 2**20  # glibc takes no notice of a block of 32 MiB or more
_WIDE = 500  # from this many columns on, pandas spends longer on each than on its values

# The top left corner of a table is examined as text, before parsing could turn IDs into numbers.
_CORNER_ROWS = 1000
_CORNER_CHARACTERS = 60
_LABEL_COLUMNS = 2  # row labels are looked for among the first columns
_ALL_DIGITS: dict[str, Any] = {"float_precision": "round_trip"} if PANDAS_DROPS_DIGITS else {}

_T = TypeVar("_T")

# Given the header's names and the top left corner, it picks the columns to leave as text.
TextChooser = Callable[[Sequence[str], pd.DataFrame], Collection[str]]


class Format(NamedTuple):
    """How the cells of a table are written."""

    separator: str
    decimal: str
    na: Sequence[str] = ()  # further cells that the parser may take for gaps
    is_in_doubt: bool = False  # nothing shows whether 1.234 is a fraction


class Layout(NamedTuple):
    """What the top of a file showed, which is all that is needed to parse its later rows."""

    header: Line
    shape: Shape
    form: Format
    whole_rows: Sequence[str]  # a sample of the rows, if none has a fraction to show the mark


def parse_table(
    lines: list[str],
    expected: HeaderTest,
    verbatim: TextChooser = lambda names, corner: (),
    decimal: str | None = None,
    na: Sequence[str] = (),
    from_workbook: bool = False,
) -> tuple[pd.DataFrame, Layout, list[int]]:
    """Return the table, its layout and the numbers of the lines skipped as comments.

    An unnamed first column is named "".

    `expected` recognises the header's names. `verbatim` picks the columns to leave as text even
    if they hold numbers, from those names and the top left corner of the table as it is written.
    A workbook's numbers have no thousands separators.
    """
    header = find_header(lines, expected)
    numbers, rows, shape, comments = data_rows(lines[header.number :], header.number + 1, header)
    names = shape.names
    separator = header.separator
    if not expected(header.cells):
        refuse_data_as_header(header, lines)
    if not rows:
        raise ValueError("The file has a header but no rows.")
    if repeated := repeats(filter(None, names)):
        places = [j + 1 for j, name in enumerate(names) if name == repeated[0]]
        raise ValueError(
            f"The header repeats {listing(repeated)} (line {header.number}, columns "
            f"{listing(places)}). Give each column its own name."
        )
    is_in_doubt = not (decimal or from_workbook or shows_its_mark(rows, separator))
    form = Format(separator, decimal or decimal_mark(rows, separator), na, is_in_doubt)
    left_as_text = verbatim(names, _corner(rows, names, separator))
    table = parse_rows(numbers, rows, names, form, left_as_text)
    undecided = () if decimal else whole_rows(rows, separator)
    return table, Layout(header, shape, form, undecided), comments


def _corner(rows: list[str], names: list[str], separator: str) -> pd.DataFrame:
    """The first rows of the columns that may hold labels, as they are written."""
    cells = (first_cells(row, separator, _CORNER_CHARACTERS) for row in rows[:_CORNER_ROWS])
    labels = names[:_LABEL_COLUMNS]
    return pd.DataFrame([dict(zip(labels, row, strict=False)) for row in cells], dtype=object)


def parse_rows(
    numbers: list[int], rows: list[str], names: list[str], form: Format, verbatim: Collection[str]
) -> pd.DataFrame:
    """Parse the rows that `data_rows` gave, leaving the `verbatim` columns as text."""
    text = _positions(names, verbatim)
    table = _parse_wide(rows, form, len(names), text) if len(names) > _WIDE else None
    if table is None:
        table = _parse(rows, form, len(names), text)
    table.index = pd.Index(numbers, name="line")
    if form.is_in_doubt and any(form.decimal in row for row in rows):
        is_all_text = len(text) == len(names)  # as a sample sheet is at first
        values = _parse(rows, form, len(names), set()).set_axis(numbers) if is_all_text else table
        refuse_thousands(values, lambda: rows, form.separator)
    return _named(table, names)


def parse_plain(chunk: Chunk, layout: Layout, verbatim: Collection[str]) -> pd.DataFrame | None:
    """Parse a later chunk without `data_rows`, which takes longer than the parsing itself.

    Return None if anything suggests that the lines need that closer look.
    """
    form = layout.form
    names = layout.shape.names
    if chunk.start <= layout.header.number or len(names) > _WIDE:
        return None
    text = chunk.text
    if not _is_plain(text, layout):
        return None
    try:
        table = _read(text, form, **_typing(form, len(names), _positions(names, verbatim)))
    except ValueError:  # a line may have more cells than the first
        return None
    may_have_short_line = table.iloc[:, -1].hasnans
    if table.shape != (chunk.lines, len(names)) or may_have_short_line:
        return None
    table.index = pd.RangeIndex(chunk.start, chunk.start + chunk.lines, name="line")
    table = table.copy()  # joins slow one-column blocks
    if form.is_in_doubt and form.decimal in text:
        refuse_thousands(table, cache(lambda: lines_of(chunk)), form.separator)
    return _named(table, names)


def _is_plain(text: str, layout: Layout) -> bool:
    """Whether a chunk is ASCII, with no comment, no alignment and no news of the decimal mark."""
    separator = layout.form.separator
    if separator == " " or not text.isascii():
        return False
    telling = "\0#!"
    if layout.whole_rows:  # the decimal mark is not yet settled
        telling += {",": "", ";": ",."}.get(separator, ",")
    return not any(character in text for character in telling)


def _positions(names: list[str], verbatim: Collection[str]) -> set[int]:
    """The positions of the columns to leave as text, which include any without a name."""
    wanted = {"", *verbatim}
    return {j for j, name in enumerate(names) if name in wanted}


def _read(text: str, form: Format, **options: Any) -> pd.DataFrame:
    """Call pandas's parser, with none of its guesses about headers, labels or gaps."""
    if '"' in text and "NA" not in form.na:
        text = re.sub('"NA"(?<!""NA")(?!")', f'"{QUOTED_NA}"', text)
    table: pd.DataFrame = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=form.separator,
        decimal=form.decimal,
        header=None,
        index_col=False,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        **(_ALL_DIGITS | options),
    )
    return table


def _in_threads(function: Callable[[slice], _T], parts: Iterator[slice]) -> list[_T]:
    spans = list(parts)
    if len(spans) > 1:
        # glibc keeps freed memory for reuse, up to twice the largest block that it has seen freed
        # (mallopt(3)). Without this, each block's buffers are new pages, which can double its time.
        np.empty(_REUSED_BYTES, np.uint8)
    # pandas swaps the warning filters as it reads, and threads could leave them swapped.
    with warnings.catch_warnings(), ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, spans))


def _typing(form: Format, width: int, text: set[int]) -> dict[str, Any]:
    """The parser's options for types and gaps, given the positions of the `text` columns.

    A column that may hold row labels keeps the user's codes for gaps. In a text column only an
    empty cell is a gap, since even "nan" is a gene.
    """
    every_gap = [*MISSING, *form.na]
    gaps = {j: MISSING if j < _LABEL_COLUMNS else every_gap for j in range(width)}
    gaps |= {j: [""] for j in text}
    return {
        "dtype": dict.fromkeys(text, object),
        "na_values": gaps if text or form.na else MISSING,
    }


def _parse(rows: list[str], form: Format, width: int, text: set[int]) -> pd.DataFrame:
    """Parse rows in blocks, since pandas's tokens take several times the memory of the table."""
    options = {"names": range(width), **_typing(form, width, text)}

    def parse(part: slice) -> pd.DataFrame:
        return _read("".join(rows[part]), form, **options).copy()  # joins slow one-column blocks

    try:
        pieces = _in_threads(parse, blocks(len(rows), max(_BLOCK_CELLS // width, _FEWEST_ROWS)))
    except pd.errors.ParserError as error:
        raise ValueError(f"Cannot read the table; look for a stray quote. {error}") from error
    # A column that is numbers in one block, and words or TRUE in another, is judged as a whole.
    kinds = np.array([[dtype.kind for dtype in piece.dtypes] for piece in pieces])
    kinds[np.isin(kinds, list("iu"))] = "f"  # whole numbers and fractions are one kind
    varies = (kinds != kinds[0]).any(axis=0)
    unsettled = set(np.flatnonzero(varies).tolist()) - text
    if unsettled:
        return _parse(rows, form, width, text | unsettled)
    return pd.concat(pieces)


def _parse_wide(rows: list[str], form: Format, width: int, text: set[int]) -> pd.DataFrame | None:
    """Parse the longest run of numeric columns as one long column, and then reshape it.

    This avoids pandas's cost for each column. The columns on either side are parsed as usual.
    Return None if the run is short, or proves not to be all numbers.
    """
    separator = form.separator
    if any('"' in row and row.count(separator) != width - 1 for row in rows):
        return None
    start, stop = _longest_numeric_run(rows[0], form, width, text)
    if stop - start < _WIDE:
        return None

    gaps = [*MISSING, *form.na]
    values = np.empty((len(rows), stop - start))
    edges = rows.copy()  # each row, once its run has been cut out

    def parse(part: slice) -> None:
        runs = []
        for i, row in enumerate(rows[part], part.start):
            *before, rest = row[:-1].split(separator, start)
            run, *after = rest.rsplit(separator, width - stop)
            runs.append(run.replace(separator, "\n") + "\n")
            edges[i] = separator.join(before + after) + "\n"
        column = _read("".join(runs), form, names=[0], dtype=np.float64, na_values=gaps)
        values[part] = column.to_numpy().reshape(len(runs), -1)

    try:
        _in_threads(parse, blocks(len(rows), _BLOCK_CELLS // width))
    except ValueError:
        return None

    table = pd.DataFrame(values, columns=range(start, stop), copy=False)
    outside = [*range(start), *range(stop, width)]
    if not outside:
        return table
    others = _parse(edges, form, len(outside), {i for i, j in enumerate(outside) if j in text})
    others = others.set_axis(outside, axis=1)
    return pd.concat([others.iloc[:, :start], table, others.iloc[:, start:]], axis=1)


def _longest_numeric_run(row: str, form: Format, width: int, text: set[int]) -> tuple[int, int]:
    """The start and stop of the longest run of a row's cells that are neither words nor `text`."""
    cells = map(str.strip, split(row, form.separator))
    words = (j for j, cell in enumerate(cells) if not (is_value(cell) or cell in form.na))
    fences = np.array(sorted({-1, width, *text, *words}))
    longest = int(np.diff(fences).argmax())
    return int(fences[longest] + 1), int(fences[longest + 1])


def _named(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Name the columns, dropping empty ones without a name. Only the first may be unnamed."""
    unnamed = [j for j, name in enumerate(names) if not name]
    empty = {j for j in unnamed if not any(map(str.strip, table[j].dropna()))}
    left = [j for j in range(len(names)) if j not in empty]
    if nameless := [j for j in unnamed if j not in empty and j != left[0]]:
        raise ValueError(f"Column {nameless[0] + 1} has values but no name. Name it in the header.")
    table = table.drop(columns=list(empty)) if empty else table
    return table.set_axis([names[j] for j in left], axis=1)
