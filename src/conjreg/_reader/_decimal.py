"""Whether a table's decimal mark is a point or a comma."""

import re
from collections.abc import Sequence

from .._wording import log
from ._header import split

_FRACTION = re.compile(r"[-+−]?\d+([.,])\d+([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+−]?[1-9]\d?\d?([.,])\d{3}")  # a fraction, or thousands
_SMALL_WHOLE = re.compile(r"[-+−]?\d{1,3}")


def whole_rows(rows: Sequence[str], separator: str) -> Sequence[str]:
    """A sample of the rows, if it has no fraction that would show the mark; else none."""
    cells = (cell for row in _sample(rows) for cell in _first_cells(row, separator))
    return () if any(map(_FRACTION.fullmatch, cells)) else _sample(rows)


def decimal_mark(rows: Sequence[str], separator: str, earlier: Sequence[str] = ()) -> str:
    """The more common of the marks that cannot be separating thousands."""
    sample = [_first_cells(row, separator) for row in [*earlier, *_sample(rows)]]
    cells = [cell for row in sample for cell in row]
    marks = _marks(cells)
    has_points = any("." in cell for cell in filter(_FRACTION.fullmatch, cells))
    if not (marks or has_points or separator == ","):  # fractions may be rare
        with_commas = (_marks(split(row, separator)) for row in rows if "," in row)
        marks = next(filter(None, with_commas), [])
    if marks or separator != ";":
        return "," if marks.count(",") > marks.count(".") else "."

    # Semicolons come from the locales that write a thousand as 1.000 and a half as 0,500.
    grouped = []
    for column in zip(*sample, strict=False):
        found = list(filter(None, map(_GROUPED.fullmatch, column)))
        if found and any(map(_SMALL_WHOLE.fullmatch, column)):
            raise ValueError(
                f"{found[0][0]!r} could be a fraction or have a thousands separator. If it is a "
                f"fraction, give --decimal {found[0][1]}; if not, save without such separators."
            )
        grouped += found
    if not grouped or grouped[0][1] == ".":
        return "."
    log.warning(f"{grouped[0][0]!r} and its like are read as fractions, with a decimal comma.")
    return ","


def _sample(rows: Sequence[str]) -> Sequence[str]:
    return rows[:: len(rows) // 50 + 1]


def _first_cells(row: str, separator: str) -> list[str]:
    cells = split(row[:2000], separator)
    return [cell.strip() for cell in (cells[:-1] if len(row) > 2000 else cells)]


def _marks(cells: list[str]) -> list[str]:
    fractions = filter(None, map(_FRACTION.fullmatch, map(str.strip, cells)))
    return [each[1] for each in fractions if not _GROUPED.fullmatch(each[0])]
