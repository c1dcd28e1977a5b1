"""Small files that give some of the model's columns a group, or a true coefficient."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path

from .._base import counted, listing, log, repeats, suggestion
from .cells import MISSING, as_number
from .header import Line, find_header
from .lines import is_spreadsheet, naming, read_lines, read_sheet
from .names import Matcher, matcher

_GROUP_HEADINGS = ("group", "pathway", "block", "set")
_BETA_HEADINGS = ("beta", "value", "mean")
_AMBIGUOUS_COMMA = re.compile(r"-?[1-9]\d{0,2},\d{3}")  # a fraction, or thousands


def read_groups(
    path: Path, encoding: str, shrunk: Sequence[str], names: Sequence[str]
) -> dict[str, list[str]]:
    """Read each group's columns from a table of columns and groups, or a GMT file of gene sets.

    `names` are those of all the data's columns, whatever their role. Only the `shrunk` ones are
    put in groups.
    """
    find_any = matcher(names)
    shrunk_names = set(shrunk)

    def find(name: str) -> str | None:
        column = find_any(name)
        return column if column in shrunk_names else None

    with naming(path):
        if ".gmt" in map(str.lower, path.suffixes):
            pairs = _gene_set_pairs(path, encoding, find)
        else:
            pairs = _pairs(path, encoding, find, _GROUP_HEADINGS)
        groups: dict[str, list[str]] = {}
        for name, group in pairs:
            if (column := find(name)) and group not in MISSING:
                groups.setdefault(group, []).append(column)
        if not groups:
            raise ValueError(f"It puts none of the shrunk columns ({listing(shrunk)}) in a group.")
        if alike := repeats(map(str.casefold, groups)):
            spellings = listing(name for name in groups if name.casefold() == alike[0])
            raise ValueError(f"{spellings} look like one group. Spell them alike, or rename one.")
    if absent := dict.fromkeys(name for name, _ in pairs if name and not find(name)):
        count = counted(len(absent), "name")
        log.info(f"{path}: ignored {count} not among the shrunk columns: {listing(absent)}.")
    return groups


def read_coefficients(path: Path, encoding: str, names: Sequence[str]) -> dict[str, float]:
    """Read a value for some of the coefficients in `names`, from a table of names and values."""
    find = matcher(names)
    values: dict[str, float] = {}
    with naming(path):
        pairs = _pairs(path, encoding, find, _BETA_HEADINGS)
        for name, text in pairs:
            if (column := find(name)) is None:
                raise ValueError(
                    f"The model has no coefficient {name!r}. {suggestion(name, names)}"
                )
            if _AMBIGUOUS_COMMA.fullmatch(text):
                raise ValueError(f"{name!r} has {text!r}, whose comma is ambiguous. Use a point.")
            if column in values:
                raise ValueError(f"{name!r} is in several rows. Give one response's coefficients.")
            if (value := as_number(text)) is None:
                raise ValueError(f"{name!r} needs a number, but has {text!r}.")
            values[column] = value
        if not values:
            raise ValueError("The file has a header but no rows.")
    return values


def _tidy(cell: str) -> str:
    return " ".join(cell.split())


def _gene_set_pairs(path: Path, encoding: str, find: Matcher) -> list[tuple[str, str]]:
    """Each gene of a GMT file with its set. A line has a set's name, a description, and genes."""
    pairs = []
    undescribed = []
    for line in read_lines(path, encoding):
        name, *rest = map(_tidy, line.split("\t"))
        if not rest:
            continue
        description, *genes = rest
        if description != name and find(description):
            undescribed.append(name)
        pairs += [(gene, name) for gene in genes]
    if undescribed:
        raise ValueError(
            f"The set {listing(undescribed)} has a column where its description should be."
        )
    return pairs


def _pairs(
    path: Path, encoding: str, find: Matcher, headings: Collection[str]
) -> list[tuple[str, str]]:
    """Read a name and a value from each row of a table, which need not have a header.

    The names are in the column where `find` knows most cells. The values are in the column that
    has one of the `headings`, or else in the only other.
    """
    top, columns = _columns(path, encoding, headings)
    has_header = not any(find(cell) or as_number(cell) is not None for cell in top.cells)
    headed = [column for column in columns if has_header and column[0].casefold() in headings]
    others = [column for column in columns if column not in headed]
    known = [len(list(filter(find, column))) for column in others]
    # Groups may be named after columns. If both sides have many such names, they could be swapped.
    is_ambiguous = not headed and "group" in headings and 0 < max(known) <= 2 * min(known)
    columns_of_values = len(headed) if headed else len(others) - 1
    if not others or columns_of_values != 1 or is_ambiguous:
        raise ValueError(
            f"It needs a column of names, and one other or one headed {listing(headings)}. It has "
            f"{listing(column[0] for column in columns)}."
        )
    names = others.pop(known.index(max(known)))
    (values,) = headed or others
    pairs = list(zip(names, values, strict=True))
    return pairs[1:] if has_header else pairs


def _columns(path: Path, encoding: str, headings: Collection[str]) -> tuple[Line, list[list[str]]]:
    """The first line of a small table, and the cells of each filled column from that line down."""

    def has_heading(cells: Sequence[str]) -> bool:
        return len(cells) > 1 and any(cell.casefold() in headings for cell in cells)

    lines = read_sheet(path, None) if is_spreadsheet(path) else read_lines(path, encoding)
    top = find_header(lines, has_heading)
    below = (Line(n, text, top.separator) for n, text in enumerate(lines, 1) if n > top.number)
    rows = [top.cells, *(line.cells for line in below if any(line.cells) and not line.is_comment)]
    if any(any(row[len(top.cells) :]) for row in rows):
        raise ValueError(f"Some rows have more cells than line {top.number}. Check the separators.")
    columns = zip_longest(*rows, fillvalue="")
    return top, [list(map(_tidy, column)) for column in columns if any(column)]
