"""From the names that people type to the names in a file."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate

from .._wording import listing, repeats, suggestion


def match(name: str, names: Sequence[str]) -> str | None:
    """The name itself or, in another letter case, the only one like it."""
    if name in names:
        return name
    wanted = unicodedata.normalize("NFC", name).strip().casefold()
    alike = [other for other in names if other.casefold() == wanted]
    return alike[0] if len(alike) == 1 else None


def matcher(names: Sequence[str]) -> Callable[[str], str | None]:
    """As `match`, for many names at once. Runs of spaces count as one."""
    keys = [" ".join(name.split()).casefold() for name in names]
    exact, clashing = set(names), set(repeats(keys))
    folded = {key: name for key, name in zip(keys, names, strict=True) if key not in clashing}
    return lambda name: name if name in exact else folded.get(" ".join(name.split()).casefold())


def find_column(name: str, names: Sequence[str], option: str) -> str:
    if (found := match(name, names)) is None:
        kind = "sheet" if option == "--sheet" else "column"
        raise ValueError(f"{option}: there is no {kind} {name!r}. {suggestion(name, names)}")
    return found


def _typed_names(words: Iterable[str], names: Sequence[str]) -> list[str]:
    """A word may be several names, with commas between them."""
    split = ([word] if match(word, names) else word.split(",") for word in words)
    return [name.strip() for several in split for name in several if name.strip()]


def find_columns(
    words: Iterable[str], names: Sequence[str], option: str
) -> tuple[list[str], list[str]]:
    """The columns that were typed in full, and those that patterns match."""
    named, matched = [], []
    for word in _typed_names(words, names):
        if not re.search(r"[*?[]", word) or match(word, names):
            named.append(find_column(word, names, option))
            continue
        found = list(filter(re.compile(translate(word)).match, names))
        found = found or list(filter(re.compile(translate(word), re.IGNORECASE).match, names))
        if not found:
            raise ValueError(f"{option}: no column matches {word!r}. They are {listing(names)}.")
        matched += found
    return named, matched
