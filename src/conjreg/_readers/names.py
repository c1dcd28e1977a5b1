"""Matching the names that people type to the names in a file."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from fnmatch import translate
from functools import cache

from .._base import listing, suggestion
from .._inputs.frames import shortest_spelling

Matcher = Callable[[str], str | None]

_WILDCARD = re.compile(r"[*?[]")


def plain(name: str) -> str:
    """Strip a name of letter case, runs of spaces, and the ' that our CSV puts before a formula."""
    return " ".join(unicodedata.normalize("NFC", name).split()).removeprefix("'").casefold()


def _key(name: str) -> str:
    """The form in which names are compared, where 9.0 is also the same as 9."""
    return shortest_spelling(plain(name))


def matcher(names: Iterable[str]) -> Matcher:
    """Make a function that finds a name among `names`, or else the only one that is like it.

    Names are alike if they differ only in letter case or spaces, or as 9.0 does from 9.

    Give the names of every role, and then look at the role of the one that is found. Otherwise a
    response "Cat" would be taken for a gene "CAT".
    """
    exact = set(names)

    @cache
    def by_plain_name() -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for name in exact:
            key = _key(name)
            found[key] = None if key in found else name
        return found

    return lambda name: name if name in exact else by_plain_name().get(_key(name))


def match(name: str, names: Sequence[str]) -> str | None:
    """As `matcher`, for one name. Most of a wide header is ruled out without calling `plain`."""
    if name in names:
        return name
    start = _key(name).partition(" ")[0]
    return matcher(each for each in names if start in each.lower() or not each.isascii())(name)


def spellings(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Map each wanted name to its spelling among `names`, using no spelling twice."""
    in_names = matcher(names)
    wanted = list(wanted)
    in_wanted = matcher(wanted)
    pairs = ((name, in_names(name)) for name in wanted)
    return {name: spelt for name, spelt in pairs if spelt is not None and in_wanted(spelt) == name}


def find_column(name: str, names: Sequence[str], option: str) -> str:
    """As `match`, but refuse a name that is absent, blaming the `option` that gave it."""
    if (found := match(name, names)) is None:
        raise _no_such(name, names, option)
    return found


def find_columns(
    words: Iterable[str], names: Sequence[str], option: str, find: Matcher | None = None
) -> tuple[list[str], list[str]]:
    """The columns that were typed in full, and those that patterns match.

    `find` looks up the full names. Give it to reuse a `matcher`, or to know of further names.
    """
    find = find or matcher(names)
    named, matched = [], []
    for word in _typed_names(words, find):
        if (found := find(word)) is not None:
            named.append(found)
        elif _WILDCARD.search(word):
            matched += _matching(word, names, option)
        else:
            raise _no_such(word, names, option)
    return named, matched


def _typed_names(words: Iterable[str], find: Matcher) -> list[str]:
    """Split each word at its commas, unless the whole word is a name."""
    split = ([word] if find(word) else word.split(",") for word in words)
    return [name.strip() for several in split for name in several if name.strip()]


def _matching(pattern: str, names: Sequence[str], option: str) -> list[str]:
    """The names that fit a shell pattern. Letter case is ignored only if none fits otherwise."""
    for flags in (re.NOFLAG, re.IGNORECASE):
        if found := list(filter(re.compile(translate(pattern), flags).match, names)):
            return found
    raise ValueError(f"{option}: no column matches {pattern!r}. They are {listing(names)}.")


def fitting_any(words: Iterable[str], names: Iterable[str]) -> list[str]:
    """The names that any of the words could match as a pattern, in any letter case."""
    patterns = [translate(word) for word in words if _WILDCARD.search(word)]
    if not patterns:
        return []
    return list(filter(re.compile("|".join(patterns), re.IGNORECASE).match, names))


def _no_such(name: str, names: Sequence[str], option: str) -> ValueError:
    return ValueError(f"{option}: there is no column {name!r}. {suggestion(name, names)}")
