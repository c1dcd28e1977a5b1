"""Opening a text file or a spreadsheet, and turning it into lines of text."""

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
from pathlib import Path
from typing import IO, Any, NamedTuple

from .._base import LINE_CHARACTERS, TooLargeError, in_terms, listing, log, option, require_memory
from .formats import STANDARD_INPUT, is_spreadsheet, stored_size

LONGEST_CELL = 100  # the most lines that one quoted cell may span

_CHUNK = 2**23  # about how many characters a chunk has
_PIECE = 2**15  # a piece has this many, and then the rest of its last line
_SLOW_TO_READ = 200e6  # bytes; the user is told that a larger file is being read
_BYTES_PER_VALUE = 16  # two copies of a float64
# A NUL, or one of the stand-ins that "surrogateescape" gives to bytes that it cannot decode.
_UNDECODED = re.compile("[\0\udc80-\udcff]")


class Chunk(NamedTuple):
    """A run of whole lines from a text file, each ending in a newline.

    They are held in small pieces. A wide table's line is then a piece by itself, and is never
    copied, while a narrow table's lines do not each cost an object.
    """

    pieces: list[str]
    start: int  # the number of the first line, counting from 1
    lines: int  # how many lines there are
    width: int  # about how many values the last line has
    position: int  # how many of the file's stored bytes have been read; 0 for a pipe
    encoding: str

    @property
    def text(self) -> str:
        return "".join(self.pieces)


def table_lines(path: Path, encoding: str) -> list[str]:
    """The lines of a text file, or of a spreadsheet's first sheet."""
    return read_sheet(path, None) if is_spreadsheet(path) else read_lines(path, encoding)


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """The lines of a text file, each ending in a newline."""
    return all_lines(path, text_chunks(path, encoding))


def all_lines(path: Path, chunks: Iterable[Chunk]) -> list[str]:
    """Gather the lines of a file's chunks, unless the first shows that they will not fit."""
    size = stored_size(path) or 0
    if size > _SLOW_TO_READ:
        log.info(f"reading {path} ({size / 1e6:,.0f} MB) ...")
    lines: list[str] = []
    for chunk in chunks:
        if chunk.start == 1:
            require_room(path, chunk)
        lines += lines_of(chunk)
    return lines


def require_room(path: Path, first: Chunk) -> None:
    """Require memory for the file's text and numbers, as estimated from its first chunk."""
    chunks = (stored_size(path) or 0) / max(first.position, 1)
    characters = sum(map(len, first.pieces))
    needed = chunks * (characters + _BYTES_PER_VALUE * first.lines * first.width)
    require_memory(needed, "Reading it whole", whole_file_remedy())


def whole_file_remedy() -> str:
    """Tell the user what to do about a file that is too large to read whole."""
    return in_terms(
        "Give fit a memory-mapped array or a Dask frame, which it reads in parts.",
        "Only conjreg fit reads a file in parts, and only if it has more rows than columns. It "
        "needs all of the rows at once for --transpose, --samples, --average, --missing, --random, "
        "--loo, an interaction or a family that is not normal. From Python, fit takes a "
        "memory-mapped array.",
    )


def text_chunks(path: Path, encoding: str) -> Iterator[Chunk]:
    """Unpack and decode a file, chunk by chunk. `lines_of` reports bytes that are not text."""
    try:
        with reading(path), _stored(path) as stored:
            file = io.TextIOWrapper(_unpacked(path, stored), encoding, "surrogateescape")
            start = 1
            try:
                while pieces := _next_pieces(file, start):
                    chunk = Chunk(
                        pieces=pieces,
                        start=start,
                        lines=sum(map(_count_lines, pieces)),
                        width=_width_of_last_line(pieces[-1]),
                        position=stored.tell() if stored_size(path) else 0,
                        encoding=encoding,
                    )
                    yield chunk
                    start += chunk.lines
            finally:
                file.detach()  # which leaves standard input open
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise ValueError(f"The file is not {encoding} text. {_encoding_remedy()}") from error


def _width_of_last_line(text: str) -> int:
    """Guess the number of values before the separator is known, from the commonest candidate."""
    last = text[text.rfind("\n", 0, -1) + 1 :]
    separators = max(map(last.count, ",;\t|"))
    return separators + 1 if separators else len(last.split())


def _encoding_remedy() -> str:
    return (
        f"Give its encoding, such as cp1252 or utf-16, to {option('encoding')} or, for a sample "
        f"sheet, to {option('samples_encoding')}."
    )


def _next_pieces(file: IO[str], start: int) -> list[str]:
    """The next few million characters, up to the end of a line that leaves no quote open."""
    pieces: list[str] = []
    room = _CHUNK
    quotes = further_lines = 0
    while room >= 0 or (quotes % 2 and further_lines < LONGEST_CELL):
        if room >= 0:
            piece = file.read(min(_PIECE, room))
        else:
            piece = ""
            further_lines += 1
        rest_of_line = file.readline(LINE_CHARACTERS)
        if len(rest_of_line) == LINE_CHARACTERS:
            number = start + sum(each.count("\n") for each in [*pieces, piece])
            raise TooLargeError(
                f"Line {number:,} is past the limit of {LINE_CHARACTERS:,} characters. Check that "
                "this is a table. For one so wide, fit a memory-mapped array from Python."
            )
        piece += rest_of_line
        if not piece:
            break
        pieces.append(piece if piece.endswith("\n") else piece + "\n")
        room -= len(piece)
        if '"' in piece:  # Searching is faster than counting.
            quotes += piece.count('"')
    return pieces


def _count_lines(piece: str) -> int:
    """Searching is faster than counting, and often shows that there is only one."""
    return 1 if piece.index("\n") == len(piece) - 1 else piece.count("\n")


def regrouped(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Merge chunks until each has as many lines as a line has values.

    A fit reduces each chunk to a square matrix, which is then no larger than the chunk's rows.
    """
    held: list[Chunk] = []
    for chunk in chunks:
        held.append(chunk)
        if sum(each.lines for each in held) >= max(each.width for each in held):
            yield _merged(held)
            held = []
    if held:
        yield _merged(held)


def _merged(chunks: list[Chunk]) -> Chunk:
    return chunks[-1]._replace(
        pieces=[piece for chunk in chunks for piece in chunk.pieces],
        start=chunks[0].start,
        lines=sum(chunk.lines for chunk in chunks),
    )


def lines_of(chunk: Chunk) -> list[str]:
    """Split a chunk into lines, with accents composed and without byte-order marks."""
    lines: list[str] = []
    for piece in chunk.pieces:
        if not piece.isascii() or "\0" in piece:
            _require_decoded(piece, chunk.start + len(lines), chunk.encoding)
            piece = unicodedata.normalize("NFC", piece)
            piece = piece.removeprefix("\ufeff").replace("\n\ufeff", "\n")
        lines += _split(piece)
    return lines


def _split(piece: str) -> list[str]:
    count = _count_lines(piece)
    if count == 1:
        return [piece]
    lines = piece.splitlines(keepends=True)  # which also breaks at form feeds and the like
    return lines if len(lines) == count else io.StringIO(piece).readlines()


def _require_decoded(piece: str, start: int, encoding: str) -> None:
    """Refuse bytes that are not text. `start` is the number of the piece's first line."""
    if undecoded := _UNDECODED.search(piece):
        before = piece[: undecoded.start()]
        line = start + before.count("\n")
        column = max(map(before.rpartition("\n")[2].count, ",;\t")) + 1
        raise UnicodeError(
            f"Line {line}, column {column} is not {encoding.upper()} text. {_encoding_remedy()} "
            "If it is not a text file, its name must end in its format, such as .gz or .xlsx."
        )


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
    """Wrap the stored bytes in the decompressor that the file's name calls for, if any."""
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
    """Open the one file in a zip archive, ignoring folders and what macOS adds."""
    with zipfile.ZipFile(stored) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise ValueError(f"The archive holds {listing(names) or 'nothing'}. Extract one table.")
        return archive.open(names[0])


@contextmanager
def reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Turn a failure to open or unpack a file, or one of `errors`, into a ValueError."""
    errors += OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError
    try:
        yield
    except errors as error:
        reason = getattr(error, "strerror", None)
        reason = reason or f"it is damaged, or not a {path.suffix} file ({str(error).strip('. ')})"
        raise ValueError(f"Cannot read the file: {reason}.") from error


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any ValueError that is raised inside."""
    try:
        yield
    except ValueError as error:
        name = "standard input" if path == STANDARD_INPUT else path
        raise ValueError(f"{name}: {error}") from error.__cause__
