"""Which of two files' sample IDs stand for the same sample.

IDs are text. Those that are not written alike are paired only by a rule that keeps every ID of
each file apart from the others, and only if neither has a partner already.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from .names import plain

_WHOLE_NUMBER = re.compile(r"0*(\d+)(\.0)?")  # pandas writes 7.0 in a column that has gaps
_FOLDER = re.compile(r".*[/\\]")
_EXTENSION = re.compile(r"\.[^\W\d_]\w*$")
_START_OF_WORD = re.compile(r"[._-][^\W\d_]|[A-Z][a-z]")  # as in s1.bam and s1Aligned.bam
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 12  # another ID is looked for among this many of an ID's last words
_RENAMED = "R has renamed some IDs"
_FILE_NAMES = "one file's IDs are the names of files"

Forms = Mapping[str, str]  # from each of a file's IDs to the form in which it is compared


class Pairing(NamedTuple):
    """Which IDs were paired, and an example of each rewriting that this took."""

    partners: dict[str, str]  # from the data's IDs to the sheet's
    examples: dict[str, tuple[str, str]]  # a pair for each rule that the user should hear of


def same_ids(labels: Iterable[str], ids: Iterable[str]) -> dict[str, str]:
    """Map each of the data's labels to the sheet's ID that is written alike, if there is one."""
    return _partners(_unchanged(labels), _unchanged(ids))


def pair(labels: Iterable[str], ids: Iterable[str]) -> Pairing:
    """Pair the IDs that are written alike, and then those that a program has rewritten."""
    ours, theirs = _unchanged(labels), _unchanged(ids)
    partners = _partners(ours, theirs)
    examples: dict[str, tuple[str, str]] = {}
    if len(partners) < min(len(ours), len(theirs)):
        for cause, our_forms, their_forms in _rewritings(ours, theirs):
            taken = set(partners.values())
            for label, partner in _partners(our_forms, their_forms).items():
                if label not in partners and partner not in taken:
                    partners[label] = partner
                    examples.setdefault(cause, (label, partner))
    return Pairing(partners, examples)


def _unchanged(ids: Iterable[str]) -> Forms:
    return {each: each for each in ids}


def _partners(ours: Forms, theirs: Forms) -> dict[str, str]:
    """Pair the IDs whose forms agree. Here "ours" are the data's, and "theirs" the sheet's.

    Letter case and leading zeros are each ignored, unless they tell two IDs apart.
    """
    if not (_tells_apart(ours) and _tells_apart(theirs)):
        return {}
    for rule in (plain, _without_zeros):
        our_forms = {each: rule(form) for each, form in ours.items()}
        their_forms = {each: rule(form) for each, form in theirs.items()}
        if _tells_apart(our_forms) and _tells_apart(their_forms):
            ours, theirs = our_forms, their_forms
    by_form = {form: each for each, form in theirs.items()}
    return {label: by_form[form] for label, form in ours.items() if form in by_form}


def _tells_apart(forms: Forms) -> bool:
    return len(set(forms.values())) == len(forms)


def _without_zeros(text: str) -> str:
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


def _rewritings(ours: Forms, theirs: Forms) -> Iterator[tuple[str, Forms, Forms]]:
    """What may have happened to the IDs, and the forms in which both files' would then agree.

    Only one file's are rewritten: "a-1" and "a+1" differ, though R would call both "a.1".
    """
    yield _RENAMED, ours, _as_r_names(theirs)
    yield _RENAMED, _as_r_names(ours), theirs
    for stems in _file_stems(ours):
        yield _FILE_NAMES, stems, theirs
    for stems in _file_stems(theirs):
        yield _FILE_NAMES, ours, stems


def _as_r_names(ids: Iterable[str]) -> Forms:
    """What R's make.names, and so its read.table, makes of them in a header: 3-16 is X3.16."""

    def renamed(text: str) -> str:
        starts_well = re.match(r"[^\W\d_]|\.(?!\d)", text)
        return re.sub(r"[^\w.]", ".", text if starts_well else f"X{text}")

    return {each: renamed(each) for each in ids}


def _file_stems(ids: Iterable[str]) -> Iterator[Forms]:
    """Yield the IDs without their folders, and then with ever less of their common ending."""
    names = {each: _FOLDER.sub("", each) for each in ids}
    ending = _common_ending(names.values())
    if not _EXTENSION.search(ending):
        return  # "2024/7" is not a path, nor is ".1" an extension
    yield names
    for word in reversed(list(_START_OF_WORD.finditer(ending))):
        cut = len(ending) - word.start()
        yield {each: name[:-cut] for each, name in names.items()}


def _common_ending(names: Iterable[str]) -> str:
    backwards = zip(*map(reversed, names), strict=False)
    shared = takewhile(lambda letters: len(set(letters)) == 1, backwards)
    return "".join(letters[0] for letters in shared)[::-1]


def near_miss(labels: Sequence[str], ids: Sequence[str]) -> tuple[str, str] | None:
    """A label and an ID that differ only by punctuation, or by words before or after."""
    if found := _first_containing(labels, ids):
        return found
    found = _first_containing(ids, labels)
    return (found[1], found[0]) if found else None


def _first_containing(longer: Sequence[str], shorter: Sequence[str]) -> tuple[str, str] | None:
    by_letters = {"".join(_WORD.findall(each.casefold())): each for each in shorter}
    for each in longer:
        words = _WORD.findall(each.casefold())[-_MOST_WORDS:]
        for length in range(len(words), 0, -1):
            for start in range(len(words) - length + 1):
                if (letters := "".join(words[start : start + length])) in by_letters:
                    return each, by_letters[letters]
    return None
