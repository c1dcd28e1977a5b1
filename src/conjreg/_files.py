"""Delimited text files, plain or gzipped, to data frames."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from ._wording import counted, listing, repeats, suggestion

_SEPARATORS = ",;\t"
_QUOTED = re.compile('"[^"]*"')
_TITLE_LINES = 30
_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average"}
# Fewer than pandas assumes: "None" is a treatment more often than it is a gap.
_MISSING = ["", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL"]


class NoHeaderError(ValueError):
    """`names` are those on the line that looks most like a header."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(f"No line looks like the header; the widest has {listing(names)}.")
        self.names = names


def read_table(path: Path, response: str) -> pd.DataFrame:
    """The table whose header line has the response, indexed by line number."""
    try:
        return parse_table(read_text(path), lambda names: _match(response, names) is not None)
    except NoHeaderError as error:
        hint = suggestion(response, error.names)
        raise ValueError(f"--y: there is no column {response!r}. {hint}") from None


def parse_table(text: str, is_header: Callable[[Sequence[str]], bool]) -> pd.DataFrame:
    """The table below the first line whose names satisfy `is_header`, indexed by line number."""
    header_line, separator, names = _header(text, is_header)
    body = "".join(text.split("\n", header_line)[header_line:])
    del text
    _refuse_ragged_rows(body, separator, names, header_line)
    blank_header = separator * (len(names) - 1) + "\n"  # fixes the width; pandas renames repeats
    try:
        table = pd.read_csv(
            io.BytesIO((blank_header + body).encode()),
            sep=separator,
            decimal=_decimal_mark(separator, body),
            header=0,
            names=range(len(names)),
            usecols=range(len(names)),
            index_col=False,
            keep_default_na=False,
            na_values=_MISSING,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise ValueError(f"Cannot read the table; look for an unclosed quote. {error}") from error
    table.index += header_line + 1
    return _tidy(table.copy(), names)  # the copy joins pandas's one-column blocks, which are slow


def find_columns(wanted: Iterable[str], names: Sequence[str], option: str) -> list[str]:
    """The columns that were typed: several to a word with commas, and in any letter case."""
    found = []
    for word in wanted:
        for name in [word] if word in names else filter(None, map(str.strip, word.split(","))):
            if (match := _match(name, names)) is None:
                raise ValueError(
                    f"{option}: there is no column {name!r}. {suggestion(name, names)}"
                )
            found.append(match)
    return found


def _match(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    alike = [other for other in names if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return unicodedata.normalize("NFC", file.read())
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read {path}: {reason}.") from error


def _header(text: str, is_header: Callable[[Sequence[str]], bool]) -> tuple[int, str, list[str]]:
    """The header's line number, its separator and its names."""
    widest: list[str] = []
    lines = enumerate((match[1] for match in re.finditer("(.*)\n?", text)), start=1)
    for number, line in islice(((n, line) for n, line in lines if line), _TITLE_LINES):
        separator = max(_SEPARATORS, key=_QUOTED.sub("", line).count)
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        names = [field.strip() for field in fields]
        filled = list(filter(None, names))
        if len(filled) > 1 and is_header(filled):
            return number, separator, names
        widest = max(widest, filled, key=len)
    if len(widest) < 2:
        raise ValueError(
            "The file is empty or has only one column. Its columns must be separated by commas, "
            "semicolons or tabs."
        )
    raise NoHeaderError(widest)


def _refuse_ragged_rows(body: str, separator: str, names: list[str], header_line: int) -> None:
    """pandas would pad a short row, and so put its values under the wrong names."""
    expected = max(j + 1 for j, name in enumerate(names) if name)
    for number, line in enumerate(_QUOTED.sub("_", body).split("\n"), start=header_line + 1):
        if (found := line.count(separator) + 1) == len(names):
            continue
        filled = line.rstrip(separator + " ")
        if filled and (found < expected or filled.count(separator) >= len(names)):
            raise ValueError(
                f"Line {number} has {counted(found, 'value')}, but the header has {expected} "
                "names. Correct the line or the header, or remove the line if it is not data."
            )


def _decimal_mark(separator: str, body: str) -> str:
    """A comma only if there is one that cannot be separating thousands."""
    return "," if separator != "," and re.search(r",(?<=\d,)(?!\d{3}\b)\d", body) else "."


def _tidy(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Name the columns, take an unnamed first one as row labels, and drop what is empty."""
    table = table.dropna(how="all").infer_objects()  # an empty row turns booleans into objects
    for j in table.select_dtypes(exclude=["number", "bool"]):
        text = table[j].astype("string").str.strip()
        table[j] = text.mask(text == "")
    table = table.dropna(how="all")
    if table.empty:
        raise ValueError("The file has a header but no rows.")
    if str(label := table.iloc[-1, 0]).casefold().rstrip(":") in _SUMMARY_ROWS:
        raise ValueError(
            f"Line {table.index[-1]} is labelled {label!r}, and so is not a sample. Remove it."
        )
    for j in (j for j, name in enumerate(names) if not name):
        column, table = table[j], table.drop(columns=j)
        if j == 0 and column.notna().any():
            table = table.set_axis(pd.Index(column))
        elif column.notna().any():
            raise ValueError(f"Column {j + 1} has values but no name. Name it in the header.")
    named = list(filter(None, names))
    if repeated := repeats(named):
        raise ValueError(f"The header repeats {listing(repeated)}. Give each column its own name.")
    return table.set_axis(named, axis=1)
