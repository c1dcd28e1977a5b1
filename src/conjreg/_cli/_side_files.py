"""Small files that give some of the model's columns a group, or a true coefficient."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from .._reader import naming
from .._reader._cells import MISSING, as_number
from .._reader._source import SPREADSHEETS, read_lines, read_sheet
from .._reader._text import parse_table
from .._wording import counted, listing, log, repeats, suggestion

_GROUP_HEADINGS = ("group", "pathway", "block", "set")
_BETA_HEADINGS = ("beta", "value", "mean")


def read_groups(path: Path, encoding: str, shrunk: Sequence[str]) -> dict[str, list[str]]:
    """From a table of columns and their groups, or from a GMT file of gene sets."""
    find = _finder(shrunk)
    with naming(path):
        if ".gmt" in map(str.lower, path.suffixes):
            sets = [line.split("\t") for line in read_lines(path, encoding)]
            pairs = [(gene.strip(), cells[0].strip()) for cells in sets for gene in cells[2:]]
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
    find, values = _finder(names), dict[str, float]()
    with naming(path):
        pairs = _pairs(path, encoding, find, _BETA_HEADINGS)
        for name, text in pairs:
            if (column := find(name)) is None:
                raise ValueError(
                    f"The model has no coefficient {name!r}. {suggestion(name, names)}"
                )
            if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
                raise ValueError(f"{name!r} has {text!r}, whose comma is ambiguous. Use a point.")
            if (value := as_number(text)) is None or column in values:
                raise ValueError(f"{name!r} needs one number, in one row; it has {text!r}.")
            values[column] = value
    return values


def _finder(names: Sequence[str]) -> Callable[[str], str | None]:
    """From a name in any letter case, if that is unambiguous, or as our own CSV guards it."""
    clashing = set(repeats(map(str.casefold, names)))
    folded = {name.casefold(): name for name in names if name.casefold() not in clashing}
    exact = {f"'{name}": name for name in names} | {name: name for name in names}
    return lambda name: exact.get(name) or folded.get(name.casefold())


def _pairs(
    path: Path, encoding: str, find: Callable[[str], str | None], headings: Collection[str]
) -> list[tuple[str, str]]:
    """The column that holds the model's names, beside the only other or the one so headed."""

    def is_first_row(cells: Sequence[str]) -> bool:
        return len(cells) > 1 and any(find(cell) or cell.casefold() in headings for cell in cells)

    spreadsheet = path.suffix.lower() in SPREADSHEETS
    lines = read_sheet(path, None) if spreadsheet else read_lines(path, encoding)
    table, _ = parse_table(lines, is_first_row, lambda names: names, ".")
    columns = {str(name): table[name].fillna("").str.strip().tolist() for name in table}
    key = max(columns, key=lambda name: sum(find(cell) is not None for cell in columns[name]))
    others = [name for name in columns if name != key]
    headed = [name for name in others if name.casefold() in headings]
    if len(chosen := headed or others) != 1:
        raise ValueError(
            f"It needs a column of names, and one other or one headed {listing(headings)}. It has "
            f"{listing(columns)}."
        )
    pairs = list(zip(columns[key], columns[chosen[0]], strict=True))
    return (
        [(key, chosen[0]), *pairs] if find(key) and not headed else pairs
    )  # a file may lack a header
