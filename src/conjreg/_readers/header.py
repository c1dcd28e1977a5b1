"""Finding the header of a text table, below any title or comments, and its separator."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise
from statistics import median_high

from .._base import option
from .cells import are_measurements, as_number, is_value

_SEPARATORS = "\t;,| "  # in order of preference: a decimal comma can pass for a separator
_TITLE_LINES = 30
_QUOTED = re.compile('"[^"]*"')
_COMMENT = re.compile(r'\s*"?(#|!|\^|//)')
_HEADER_LINES = 100  # over which quoted names may be broken
_OPEN_QUOTE = re.compile(r'(^|[,;|\t ])"[^"]*$')
_CLOSING_QUOTE = re.compile(r'[^"]*"[,;|\s]')
_DIGITS = re.compile(r"\d+")
_FEWEST_SORTED = 7  # numbers; fewer are in order by chance too often
_FILLED = re.compile(r'[^\s,;|"]')


class Line:
    """A line as one separator would divide it."""

    def __init__(self, number: int, text: str, separator: str) -> None:
        self.number, self.separator = number, separator
        self.is_comment = bool(_COMMENT.match(text))
        self._text = text.removeprefix("# ")  # numpy.savetxt writes its header so
        if separator == " ":
            self._text = " ".join(self._text.split())
        bare = without_quotes(self._text)
        self.is_prose = separator != " " and 0 < bare.count(f"{separator} ") == bare.count(
            separator
        )
        self.width = bare.count(separator) + 1
        self.extent = extent(bare, separator)

    @cached_property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in split(self._text, self.separator)]

    @cached_property
    def first_cells(self) -> list[str]:
        return first_cells(self._text, self.separator)

    @cached_property
    def has_values(self) -> bool:
        return any(map(is_value, filter(None, self.cells[:100] + self.cells[-100:])))


def without_quotes(line: str) -> str:
    return _QUOTED.sub("_", line.replace('""', "")) if '"' in line else line


def extent(bare_line: str, separator: str) -> int:
    """The number of cells up to the last that is not empty."""
    filled = bare_line.rstrip(separator + " \t\n")
    return filled.count(separator) + 1 if filled else 0


def split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell too long to be one
        return [line]


def first_cells(line: str, separator: str, characters: int = 2000) -> list[str]:
    """Those that lie wholly within the start of a line, which may have a million."""
    cells = split(line[:characters], separator)
    return [cell.strip() for cell in (cells[:-1] if len(line) > characters else cells)]


def find_header(lines: Sequence[str], expected: Callable[[Sequence[str]], bool]) -> Line:
    """The first line that is as wide as the rows below it, unless another has `expected` names."""
    if not (top := _top(lines)):
        raise ValueError("The file is empty.")
    header = _by_shape(top)
    if header is not None and expected(header.cells):
        return header
    for line in _readings(top):
        above = header is None or line.number <= header.number
        trusted = _fits(line, top) or (line.separator != " " and line.extent > 1)
        if trusted and (above or not line.has_values) and expected(line.cells):
            return line
    if header is None:  # one column, or no rows
        return next((line for line in _readings(top) if line.extent > 1), Line(*top[0], "\t"))
    if not (header.cells[0] and are_measurements(header.cells)):
        return header
    if above_it := [line for line in top if line[0] < header.number]:
        return Line(*above_it[-1], header.separator)  # of the wrong width, which will be named
    raise _no_header(header)


def refuse_data_as_header(header: Line, lines: Sequence[str]) -> None:
    """A first line is a row if its cells are like those below, and are not a run of numbers."""
    cells = header.first_cells
    numbers = [number for number in map(as_number, cells) if number is not None]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    counts_columns = set(steps) == {1} and numbers[0] in (0, 1)
    is_sorted = len(numbers) >= _FEWEST_SORTED and (min(steps) > 0 or max(steps) < 0)
    if header.extent < 2 or not cells or not cells[0] or counts_columns or is_sorted:
        return
    alike = _like_those_below(header, _top(lines))
    words = [like for cell, like in alike if not is_value(cell)]
    if alike and all(words) and sum(like for _, like in alike) >= 0.75 * len(alike):
        raise _no_header(header)


def _no_header(line: Line) -> ValueError:
    kind = "numbers" if line.has_values else "words"
    return ValueError(
        f"Line {line.number} holds {kind} like the rows below it. Put a header with names above "
        f"it or, if it is the header, give the name of its column of labels to {option('id')}."
    )


def _like_those_below(line: Line, top: list[tuple[int, str]]) -> list[tuple[str, bool]]:
    """Each of the line's first cells that is filled, and whether it is like its column."""
    rows = [Line(n, text[:4000], line.separator).first_cells for n, text in top if n > line.number]
    columns = [
        [row[j] for row in rows if len(row) > j] for j in range(min(len(line.first_cells), 50))
    ]
    pairs = zip(line.first_cells, columns, strict=False)
    return [(cell, _is_like(cell, column)) for cell, column in pairs if cell and column]


def _is_like(cell: str, column: list[str]) -> bool:
    """A word but for its digits; a number if it is of their size, and whole only if some are."""
    if (number := as_number(cell)) is None:
        return _DIGITS.sub("0", cell) in {_DIGITS.sub("0", other) for other in column}
    sizes = [abs(other) for other in map(as_number, column) if other is not None]
    if not sizes or (cell.isdecimal() and not any(size.is_integer() for size in sizes)):
        return False
    return not number or min(sizes) / 10 <= abs(number) <= 10 * max(*sizes, 1)


def _top(lines: Sequence[str]) -> list[tuple[int, str]]:
    return list(islice(_filled_lines(lines), _TITLE_LINES + 5))


def _filled_lines(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Of a run of comments only the last is given, since it may be the header."""
    comment = None
    for number, line in _unbroken(lines):
        if not _FILLED.search(line) or line.startswith("#q2:"):  # QIIME's line of types
            continue
        if _COMMENT.match(line) and not re.match(r'"?#"?\d*"?[,;\t]', line):  # "#1" is a label
            comment = number, line
            continue
        if comment:
            yield comment
        yield number, line
        comment = None


def _unbroken(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Lines that are broken inside quotes are joined, under the number of the last."""
    start = 0
    while start < len(lines):
        line, stop = lines[start], start + 1
        while line.count('"') % 2 and _OPEN_QUOTE.search(line.replace('""', "")):
            following = lines[stop : start + _HEADER_LINES]
            count = next((i + 1 for i, each in enumerate(following) if '"' in each), 0)
            if not count or not _CLOSING_QUOTE.match(following[count - 1].replace('""', "")):
                break
            line = " ".join(each.strip("\n ") for each in [line, *following[:count]]) + "\n"
            stop += count
        yield stop, line
        start = stop


def _readings(top: list[tuple[int, str]]) -> Iterator[Line]:
    for number, text in top[:_TITLE_LINES]:
        for separator in _SEPARATORS:
            if separator in text or separator in top[-1][1]:
                yield Line(number, text, separator)


def _rows_below(line: Line, top: list[tuple[int, str]]) -> list[Line]:
    return [Line(number, text, line.separator) for number, text in top[-5:] if number > line.number]


def _fits(line: Line, top: list[tuple[int, str]]) -> bool:
    """R's write.table leaves the header one name short."""
    if not (rows := _rows_below(line, top)):
        return False
    width, filled = median_high(r.width for r in rows), median_high(r.extent for r in rows)
    return width > 1 and filled - 1 <= line.extent <= width


def _by_shape(top: list[tuple[int, str]]) -> Line | None:
    header = None
    for line in _readings(top):
        if (header and header.number == line.number) or not _fits(line, top):
            continue
        if header is None:
            header = line if line.extent > 1 or top[0][1].startswith('"') else None
            continue
        # A title can fit by chance. It gives way to a line that is more like a header.
        row = _rows_below(line, top)[-1]
        fuller = line.extent > header.extent or line.separator != header.separator
        prose = (header.is_prose and not row.is_prose) or header.cells[0].endswith(":")
        worse = header.is_comment or ((fuller or prose) and row.has_values)
        is_row = header.is_comment and any(like for _, like in _like_those_below(line, top))
        if (worse and not line.has_values and not is_row) or (prose and fuller):
            header = line
        elif line.extent >= row.extent:
            break
    return header
