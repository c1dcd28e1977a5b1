"""Opening a file: text and spreadsheets become lines, and Parquet a frame."""

import bz2
import csv
import gzip
import io
import lzma
import re
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
from pandas.api.types import is_scalar

from .._extras import require
from .._wording import listing, log
from ._cells import text_columns
from ._names import find_column

STANDARD_INPUT = Path("-")
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")

_UNDECODED = re.compile("[\0\udc80-\udcff]")


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """The lines of a text file, each ending in a newline."""
    try:
        with (
            _reading(path),
            _open(path) as raw,
            io.TextIOWrapper(raw, encoding, "surrogateescape") as file,
        ):
            lines = file.readlines()
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise ValueError(f"The file is not {encoding} text. Give another --encoding.") from error
    for i, line in enumerate(lines):
        if not line.isascii() or "\0" in line:
            if undecoded := _UNDECODED.search(line):
                column = max(map(line[: undecoded.start()].count, ",;\t")) + 1
                raise ValueError(
                    f"Line {i + 1}, column {column} is not {encoding.upper()} text. Give the "
                    "file's encoding, as in --encoding cp1252 or --encoding utf-16. If it is not a "
                    "text file, its name must end in its format, such as .gz or .xlsx."
                )
            lines[i] = unicodedata.normalize("NFC", line).removeprefix("\ufeff")
    if lines and not lines[-1].endswith("\n"):
        lines[-1] += "\n"
    return lines


def read_sheet(path: Path, sheet: str | None) -> list[str]:
    """A worksheet as tab-separated lines, so that it is laid out and typed as text files are."""
    from python_calamine import CalamineError, CalamineWorkbook

    with _reading(path, CalamineError), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        names = [find_column(sheet, book.sheet_names, "--sheet")] if sheet else book.sheet_names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        if (filled := next((each for each in sheets if each.height), None)) is None:
            return []
        if len(names) > 1:
            log.warning(f"{path}: reading sheet {filled.name!r}, of {listing(names)}.")
        rows = filled.to_python(skip_empty_area=False)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)
    return [line + "\n" for line in unicodedata.normalize("NFC", text.getvalue()).split("\n")]


def read_parquet(path: Path) -> pd.DataFrame:
    """Rows are numbered from 1, and a stored index becomes the first column."""
    require("parquet", "Reading Parquet")
    from pyarrow import ArrowException

    with _reading(path, ArrowException), path.open("rb") as file:
        table = pd.read_parquet(file).copy()  # the copy joins one-column blocks, which are slow
    if table.empty:
        raise ValueError("The file has no rows or no columns.")
    if table.index.name or not isinstance(table.index, pd.RangeIndex):
        names = [name or "" for name in table.index.names]
        table = table.drop(columns=names, errors="ignore").reset_index(names=names)
    nested = [
        name
        for name in text_columns(table)
        if table[name].dtype == object and not table[name].map(is_scalar).all()
    ]
    table = table.astype(dict.fromkeys(nested, str)) if nested else table
    table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    return table.set_axis([str(name).strip() for name in table.columns.tolist()], axis=1)


def _cell(value: object) -> object:
    """Spreadsheets hold 7 as 7.0, and break lines inside cells."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return " ".join(value.split()) if isinstance(value, str) else value


def _open(path: Path) -> IO[bytes]:
    if path == STANDARD_INPUT:
        return io.BytesIO(sys.stdin.buffer.read())
    openers: dict[str, Callable[[Path, str], Any]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zip": _only_member,
    }
    file: IO[bytes] = openers.get(path.suffix.lower(), open)(path, "rb")
    return file


def _only_member(path: Path, _: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise ValueError(f"The archive holds {listing(names) or 'nothing'}. Extract one table.")
        return archive.open(names[0])


@contextmanager
def _reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    if path.is_file() and (size := path.stat().st_size) > 200e6:
        log.info(f"reading {path} ({size / 1e6:,.0f} MB) ...")
    errors += OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError
    try:
        yield
    except errors as error:
        reason = getattr(error, "strerror", None)
        reason = reason or f"it is damaged, or not a {path.suffix} file ({str(error).strip('. ')})"
        raise ValueError(f"Cannot read the file: {reason}.") from error
