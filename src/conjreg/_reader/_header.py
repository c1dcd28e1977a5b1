"""Finding the header of a text table, below any title or comments, and its separator."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from statistics import median_high

from ._cells import are_measurements, is_value

_SEPARATORS = "\t;,| "  # in order of preference: a decimal comma can pass for a separator
_TITLE_LINES = 30
_QUOTED = re.compile('"[^"]*"')
_COMMENT = re.compile(r'\s*"?(#|!|//)')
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


def find_header(lines: Sequence[str], expected: Callable[[Sequence[str]], bool]) -> Line:
    """The first line that is as wide as the rows below it, unless another has `expected` names."""
    top = list(islice(_filled_lines(lines), _TITLE_LINES + 5))
    if not top:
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
    if not are_measurements(header.cells):
        return header
    if above_it := [line for line in top if line[0] < header.number]:
        return Line(*above_it[-1], header.separator)  # of the wrong width, which will be named
    raise ValueError(f"Line {header.number} holds numbers. Put a header with names above it.")


def _filled_lines(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Of a run of comments only the last is given, since it may be the header."""
    filled = ((number, line) for number, line in enumerate(lines, 1) if _FILLED.search(line))
    comment = None
    for number, line in filled:
        if _COMMENT.match(line) and not re.match(r'"?#"?\d*"?[,;\t]', line):  # "#1" is a label
            comment = number, line
            continue
        if comment:
            yield comment
        yield number, line
        comment = None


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
        if (worse and not line.has_values) or (prose and fuller):
            header = line
        elif line.extent >= row.extent:
            break
    return header
