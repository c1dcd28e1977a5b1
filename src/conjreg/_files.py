"""Delimited text files, plain or gzipped, to data frames."""

import csv
import gzip
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from ._wording import listing, suggestion

_SEPARATORS = ",;\t"
_TITLE_LINES = 30
# Fewer than pandas assumes: "None" is a treatment more often than it is a gap.
_MISSING = ["", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL"]


def read_table(path: Path, response: str) -> pd.DataFrame:
    """The table whose header line has the response, indexed by line number."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            lines = list(islice(file, _TITLE_LINES))
            header_line, separator, names = _header(lines, response)
            file.seek(0)
            for _ in range(header_line):
                file.readline()
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                table = pd.read_csv(
                    file,
                    sep=separator,
                    decimal=_decimal_mark(separator, lines[header_line:]),
                    names=range(len(names)),
                    index_col=False,
                    keep_default_na=False,
                    na_values=_MISSING,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    low_memory=False,
                    float_precision="round_trip",
                )
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        raise ValueError(
            f"The rows of {path} do not match its header of {len(names)} names. Look for a "
            f"missing name or a stray separator or quote. Counting from the first row: {error}"
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read {path}: {reason}.") from error
    table.index += header_line + 1
    return _tidy(table, names)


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


def _header(lines: list[str], response: str) -> tuple[int, str, list[str]]:
    """The header's line number, its separator and its names."""
    widest: list[str] = []
    for number, line in enumerate(lines, start=1):
        separator = max(_SEPARATORS, key=re.sub('"[^"]*"', "", line).count)
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        names = [field.strip() for field in fields]
        filled = list(filter(None, names))
        if len(filled) > 1 and _match(response, names):
            return number, separator, names
        widest = max(widest, filled, key=len)
    if len(widest) < 2:
        raise ValueError(
            "The file is empty or has only one column. Its columns must be separated by commas, "
            "semicolons or tabs."
        )
    raise ValueError(f"--y: there is no column {response!r}. {suggestion(response, widest)}")


def _decimal_mark(separator: str, lines: list[str]) -> str:
    """A comma only where one follows a digit and cannot be separating thousands."""
    return "," if separator != "," and re.search(r"\d,(?!\d{3}\b)\d", "".join(lines)) else "."


def _tidy(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Name the columns, take an unnamed first one as row labels, and drop what is empty."""
    for j in table.select_dtypes(exclude=["number", "bool"]):
        text = table[j].astype("string").str.strip()
        table[j] = text.mask(text == "")
    table = table.dropna(how="all")
    for j in (j for j, name in enumerate(names) if not name):
        column = table.pop(j)
        if j == 0 and column.notna().any():
            table = table.set_axis(pd.Index(column))
        elif column.notna().any():
            raise ValueError(f"Column {j + 1} has values but no name. Name it in the header.")
    named = list(filter(None, names))
    if repeated := [name for name, count in Counter(named).items() if count > 1]:
        raise ValueError(f"The header repeats {listing(repeated)}. Give each column its own name.")
    return table.set_axis(named, axis=1)
