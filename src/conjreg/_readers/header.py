"""Finding the header of a text table, below any title or comments, and its separator.

The two are found together. Each of the first lines is split by each separator in turn, and the
header is the first of these readings that is as wide as the rows below it. A title may be that wide
by chance, so it gives way to a later line that is more like a header.

`csv.Sniffer` and CleverCSV would not do: each read only 15 of 33 spellings of a table, as people
and programs save it. They look for one dialect that suits the whole text, and do not say on which
line the table starts.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from statistics import median_high
from typing import NamedTuple

from .._base import option
from .cells import are_measurements, as_number, is_value

_SEPARATORS = "\t;,| "  # in order of preference: a decimal comma can pass for a separator
_TITLE_LINES = 30  # the header is looked for among this many filled lines
_ROWS_COMPARED = 5  # this many further lines stand for the rows
_HEADER_LINES = 100  # the most lines over which a header's quoted names may be broken

# A line may have a million cells, so only these parts of it are examined.
_FIRST_CHARACTERS = 2000
_CELLS_AT_EACH_END = 100
_COLUMNS_COMPARED = 50

_FEWEST_SORTED = 7  # fewer numbers than this are in order by chance too often
_MOSTLY_ALIKE = 0.75  # the share of a line's cells that must be like their columns in a row
_SIZE_RATIO = 10  # a number is like a column if it is within this factor of the column's range

_QUOTED = re.compile('"[^"]*"')
_COMMENT = re.compile(r'\s*"?(#|!|\^|//)')
_NUMBER_SIGN_LABEL = re.compile(r'"?#"?\d*"?[,;\t]')  # a first cell "#" or "#1" is not a comment
_QIIME_TYPES = "#q2:"  # begins the line that QIIME puts between the header and the rows
_OPEN_QUOTE = re.compile(r'(^|[,;|\t ])"[^"]*$')
_CLOSING_QUOTE = re.compile(r'[^"]*"[,;|\s]')
_DIGITS = re.compile(r"\d+")
_FILLED = re.compile(r'[^\s,;|"]')

HeaderTest = Callable[[Sequence[str]], bool]  # whether a line's cells are the expected names


class _Numbered(NamedTuple):
    """A line whose separator is not yet known."""

    number: int
    text: str


class Line:
    """A line as one separator would divide it.

    `width` counts its cells, and `extent` counts them up to the last that is filled. It `is_prose`
    if a space follows every separator, as in a sentence.
    """

    def __init__(self, number: int, text: str, separator: str) -> None:
        self.number = number
        self.separator = separator
        self.is_comment = bool(_COMMENT.match(text))
        self._text = text.removeprefix("# ")  # numpy.savetxt writes its header so
        if separator == " ":
            self._text = " ".join(self._text.split())
        bare = without_quotes(self._text)
        separators = bare.count(separator)
        self.is_prose = separator != " " and 0 < separators == bare.count(f"{separator} ")
        self.width = separators + 1
        self.extent = extent(bare, separator)

    @cached_property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in split(self._text, self.separator)]

    @cached_property
    def first_cells(self) -> list[str]:
        return first_cells(self._text, self.separator)

    @cached_property
    def has_values(self) -> bool:
        """Whether a cell near either end is a number, or a word such as NA."""
        ends = self.cells[:_CELLS_AT_EACH_END] + self.cells[-_CELLS_AT_EACH_END:]
        return any(map(is_value, filter(None, ends)))


def is_filled(line: str) -> bool:
    """Whether a line has more than separators and quotes."""
    return _FILLED.search(line) is not None


def without_quotes(line: str) -> str:
    """Replace each quoted cell by "_", so that the separators can be counted."""
    end = line.rfind('"') + 1  # Often only the label is quoted, and the rest needs no search.
    return _QUOTED.sub("_", line[:end].replace('""', "")) + line[end:] if end else line


def extent(bare_line: str, separator: str) -> int:
    """The number of cells up to the last that is not empty."""
    filled = bare_line.rstrip(separator + " \t\n")
    return filled.count(separator) + 1 if filled else 0


def split(line: str, separator: str) -> list[str]:
    """Split a line into cells. The slower `csv` module is used only if there are quotes."""
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell too long to be one
        return [line]


def first_cells(line: str, separator: str, characters: int = _FIRST_CHARACTERS) -> list[str]:
    """The cells that lie wholly within the first `characters` of a line, without spaces."""
    cells = split(line[:characters], separator)
    return [cell.strip() for cell in (cells[:-1] if len(line) > characters else cells)]


def find_header(lines: Sequence[str], expected: HeaderTest) -> Line:
    """Find the first line as wide as the rows below it, unless another has `expected` names."""
    top = _top(lines)
    if not top:
        raise ValueError("The file is empty.")
    header = _by_shape(top)
    if header is not None and expected(header.cells):
        return header
    for line in _readings(top):
        is_plausible = _fits(line, top) or (line.separator != " " and line.extent > 1)
        is_below = header is not None and line.number > header.number
        if is_plausible and not (is_below and line.has_values) and expected(line.cells):
            return line

    if header is None:  # the table has one column, or no rows
        one_column = Line(top[0].number, top[0].text, "\t")
        return next((line for line in _readings(top) if line.extent > 1), one_column)
    if not (header.cells[0] and are_measurements(header.cells)):
        return header
    # That line is data. The one above is then a header of the wrong width, as `data_rows` will say.
    above = [line for line in top if line.number < header.number]
    if not above:
        raise _no_header(header)
    return Line(above[-1].number, above[-1].text, header.separator)


def refuse_data_as_header(header: Line, lines: Sequence[str]) -> None:
    """Refuse a header whose words, and most of whose cells, are like the cells below them."""
    cells = header.first_cells
    if header.extent < 2 or not cells or not cells[0] or _are_numbered_in_order(cells):
        return
    alike = _like_those_below(header, _top(lines))
    words_are_alike = all(is_like for cell, is_like in alike if not is_value(cell))
    like_cells = [cell for cell, is_like in alike if is_like]
    if alike and words_are_alike and len(like_cells) >= _MOSTLY_ALIKE * len(alike):
        raise _no_header(header)


def _are_numbered_in_order(cells: list[str]) -> bool:
    """Whether the cells count the columns, or are sorted as wavelengths would be."""
    numbers = [number for number in map(as_number, cells) if number is not None]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    counts_columns = set(steps) == {1} and numbers[0] in (0, 1)
    is_sorted = len(numbers) >= _FEWEST_SORTED and (min(steps) > 0 or max(steps) < 0)
    return counts_columns or is_sorted


def _no_header(line: Line) -> ValueError:
    kind = "numbers" if line.has_values else "words"
    return ValueError(
        f"Line {line.number} holds {kind} like the rows below it. Put a header with names above "
        f"it or, if it is the header, give the name of its column of labels to {option('id')}."
    )


def _like_those_below(line: Line, top: list[_Numbered]) -> list[tuple[str, bool]]:
    """Each of the line's first cells that is filled, and whether it is like its column."""
    rows = [
        Line(number, text[: 2 * _FIRST_CHARACTERS], line.separator).first_cells
        for number, text in top
        if number > line.number
    ]
    alike = []
    for j, cell in enumerate(line.first_cells[:_COLUMNS_COMPARED]):
        column = [row[j] for row in rows if len(row) > j]
        if cell and column:
            alike.append((cell, _is_like(cell, column)))
    return alike


def _is_like(cell: str, column: list[str]) -> bool:
    """Whether a cell could belong to a column.

    A word must equal one of the column's but for its digits. A number must be of the column's
    size, and may be written as a whole number only if the column has some.
    """
    if (number := as_number(cell)) is None:
        return _DIGITS.sub("0", cell) in {_DIGITS.sub("0", other) for other in column}
    sizes = [abs(other) for other in map(as_number, column) if other is not None]
    if not sizes or (cell.isdecimal() and not any(size.is_integer() for size in sizes)):
        return False
    return number == 0 or min(sizes) / _SIZE_RATIO <= abs(number) <= _SIZE_RATIO * max(*sizes, 1)


def _top(lines: Sequence[str]) -> list[_Numbered]:
    """The first filled lines: those that may be the header, and a few rows below them."""
    return list(islice(_filled_lines(lines), _TITLE_LINES + _ROWS_COMPARED))


def _filled_lines(lines: Sequence[str]) -> Iterator[_Numbered]:
    """Skip empty lines and comments, but not the last comment of a run, which may be the header."""
    comment = None
    for line in _unbroken(lines):
        if not is_filled(line.text) or line.text.startswith(_QIIME_TYPES):
            continue
        if _COMMENT.match(line.text) and not _NUMBER_SIGN_LABEL.match(line.text):
            comment = line
            continue
        if comment:
            yield comment
        yield line
        comment = None


def _unbroken(lines: Sequence[str]) -> Iterator[_Numbered]:
    """Lines that are broken inside quotes are joined, under the number of the last."""
    start = 0
    while start < len(lines):
        line = lines[start]
        stop = start + 1
        while line.count('"') % 2 and _OPEN_QUOTE.search(line.replace('""', "")):
            following = lines[stop : start + _HEADER_LINES]
            # Count the lines up to the next with a quote, which must close the cell.
            count = next((i + 1 for i, each in enumerate(following) if '"' in each), 0)
            if not count or not _CLOSING_QUOTE.match(following[count - 1].replace('""', "")):
                break
            line = " ".join(each.strip("\n ") for each in [line, *following[:count]]) + "\n"
            stop += count
        yield _Numbered(stop, line)
        start = stop


def _readings(top: list[_Numbered]) -> Iterator[Line]:
    """Each line that may be the header, as split by each separator that it or the rows have."""
    for number, text in top[:_TITLE_LINES]:
        for separator in _SEPARATORS:
            if separator in text or separator in top[-1].text:
                yield Line(number, text, separator)


def _rows_below(line: Line, top: list[_Numbered]) -> list[Line]:
    """The last few of the top lines, if they lie below this one, split by its separator."""
    rows = top[-_ROWS_COMPARED:]
    return [Line(number, text, line.separator) for number, text in rows if number > line.number]


def _fits(line: Line, top: list[_Numbered]) -> bool:
    """Whether a line is as wide as the rows, or one name short as R's write.table leaves it."""
    rows = _rows_below(line, top)
    if not rows:
        return False
    width = median_high(row.width for row in rows)
    filled = median_high(row.extent for row in rows)
    return width > 1 and filled - 1 <= line.extent <= width


def _by_shape(top: list[_Numbered]) -> Line | None:
    """The first line that fits the rows, unless it proves to be a title. None if no line fits."""
    header = None
    for line in _readings(top):
        if (header and header.number == line.number) or not _fits(line, top):
            continue
        if header is None:
            if line.extent > 1 or top[0].text.startswith('"'):
                header = line
            continue
        row = _rows_below(line, top)[-1]
        if _gives_way(header, line, row, top):
            header = line
        elif line.extent >= row.extent:  # the rows have begun
            break
    return header


def _gives_way(earlier: Line, later: Line, row: Line, top: list[_Numbered]) -> bool:
    """Whether the later of two lines that fit is the better header for rows such as `row`."""
    later_is_fuller = later.extent > earlier.extent or later.separator != earlier.separator
    reads_as_title = (earlier.is_prose and not row.is_prose) or earlier.cells[0].endswith(":")
    if reads_as_title and later_is_fuller:
        return True
    if later.has_values:
        return False
    if earlier.is_comment:
        return not any(is_like for _, is_like in _like_those_below(later, top))
    return (later_is_fuller or reads_as_title) and row.has_values
