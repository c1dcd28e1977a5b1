"""Opening a file: text and spreadsheets become lines."""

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
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from .._base import LINE_CHARACTERS, TooLargeError, in_terms, listing, log, option, require_memory

STANDARD_INPUT = Path("-")
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")

LONGEST_CELL = 100  # lines

_CHUNK = 2**23  # characters
_UNDECODED = re.compile("[\0\udc80-\udcff]")


class Chunk(NamedTuple):
    """Whole lines, each ending in a newline."""

    text: str
    start: int  # the first one's number
    lines: int
    width: int  # about how many values the last one has
    position: int  # in the file as it is stored, just past them
    encoding: str


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """The lines of a text file, each ending in a newline."""
    return all_lines(path, text_chunks(path, encoding))


def all_lines(path: Path, chunks: Iterable[Chunk]) -> list[str]:
    lines = list[str]()
    if (size := stored_size(path) or 0) > 200e6:
        log.info(f"reading {path} ({size / 1e6:,.0f} MB) ...")
    for chunk in chunks:
        if chunk.start == 1:
            require_room(path, chunk)
        lines += lines_of(chunk)
    return lines


def require_room(path: Path, first: Chunk) -> None:
    """For the text of the whole file, and two copies of its numbers."""
    chunks = (stored_size(path) or 0) / max(first.position, 1)
    needed = chunks * (len(first.text) + 16 * first.lines * first.width)
    require_memory(needed, "Reading it whole", whole_file_remedy())


def whole_file_remedy() -> str:
    return in_terms(
        "Give fit a memory-mapped array or a Dask frame, which it reads in parts.",
        "Only conjreg fit reads a file in parts, if it has more rows than columns and there is no "
        "--transpose, --samples or --loo. From Python, fit takes a memory-mapped array.",
    )


def text_chunks(path: Path, encoding: str) -> Iterator[Chunk]:
    try:
        with reading(path), _stored(path) as stored:
            file, start = io.TextIOWrapper(_unpacked(path, stored), encoding, "surrogateescape"), 1
            try:
                while text := _whole_lines(file, start):
                    last = text[text.rfind("\n", 0, -1) + 1 :]
                    width = max(*map(last.count, ",;\t|"), 0) + 1
                    width = width if width > 1 else len(last.split())
                    position = stored.tell() if stored_size(path) else 0
                    yield (chunk := Chunk(text, start, text.count("\n"), width, position, encoding))
                    start += chunk.lines
            finally:
                file.detach()  # which leaves standard input open
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise ValueError(f"The file is not {encoding} text. {_encoding_remedy()}") from error


def _encoding_remedy() -> str:
    return (
        f"Give its encoding, such as cp1252 or utf-16, to {option('encoding')} or, for a sample "
        f"sheet, to {option('samples_encoding')}."
    )


def _whole_lines(file: IO[str], start: int) -> str:
    """The next few million characters, up to the end of a line that leaves no quote open."""
    if not (text := file.read(_CHUNK)):
        return ""
    pieces, quotes = [text], '"' in text and text.count('"')
    while len(pieces) == 1 or (quotes % 2 and pieces[-1] and len(pieces) < LONGEST_CELL):
        pieces.append(line := file.readline(LINE_CHARACTERS))
        quotes += line.count('"')
        if len(line) == LINE_CHARACTERS:
            number = start + sum(piece.count("\n") for piece in pieces[:-1])
            raise TooLargeError(
                f"Line {number:,} is past the limit of {LINE_CHARACTERS:,} characters. Check that "
                "this is a table. For one so wide, fit a memory-mapped array from Python."
            )
    text = "".join(pieces)
    return text if text.endswith("\n") else text + "\n"


def regrouped(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """With no fewer lines than values in a line, so that a summary is smaller than its rows."""
    held = list[Chunk]()
    for chunk in chain(chunks, [None]):
        held += [chunk] if chunk else []
        lines = sum(each.lines for each in held)
        if held and (not chunk or lines >= max(each.width for each in held)):
            text = "".join(each.text for each in held)
            yield held[-1]._replace(text=text, start=held[0].start, lines=lines)
            held = []


def lines_of(chunk: Chunk) -> list[str]:
    text = chunk.text
    if not text.isascii() or "\0" in text:
        if undecoded := _UNDECODED.search(text):
            before = text[: undecoded.start()]
            line = chunk.start + before.count("\n")
            column = max(map(before.rpartition("\n")[2].count, ",;\t")) + 1
            raise ValueError(
                f"Line {line}, column {column} is not {chunk.encoding.upper()} text. "
                f"{_encoding_remedy()} If it is not a text file, its name must end in its format, "
                "such as .gz or .xlsx."
            )
        text = unicodedata.normalize("NFC", text).removeprefix("\ufeff").replace("\n\ufeff", "\n")
    lines = text.splitlines(keepends=True)  # which also breaks at form feeds and the like
    return lines if len(lines) == chunk.lines else io.StringIO(text).readlines()


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in PARQUET or (path != STANDARD_INPUT and path.is_dir())


def stored_size(path: Path) -> int | None:
    return path.stat().st_size if path != STANDARD_INPUT and path.is_file() else None


def read_sheet(path: Path, sheet: str | None) -> list[str]:
    """A worksheet as tab-separated lines, so that it is laid out and typed as text files are."""
    from python_calamine import CalamineError

    from .workbook import sheet_rows

    text = io.StringIO()
    with reading(path, CalamineError):
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(sheet_rows(path, sheet))
    return [line + "\n" for line in unicodedata.normalize("NFC", text.getvalue()).split("\n")]


def _stored(path: Path) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb")


def _unpacked(path: Path, stored: IO[bytes]) -> Any:
    openers: dict[str, Callable[[IO[bytes]], Any]] = {
        ".gz": gzip.open,
        ".bgz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zip": _only_member,
    }
    opener = openers.get(path.suffix.lower())
    return opener(stored) if opener else stored


def _only_member(stored: IO[bytes]) -> IO[bytes]:
    with zipfile.ZipFile(stored) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise ValueError(f"The archive holds {listing(names) or 'nothing'}. Extract one table.")
        return archive.open(names[0])


@contextmanager
def reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    errors += OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError
    try:
        yield
    except errors as error:
        reason = getattr(error, "strerror", None)
        reason = reason or f"it is damaged, or not a {path.suffix} file ({str(error).strip('. ')})"
        raise ValueError(f"Cannot read the file: {reason}.") from error
