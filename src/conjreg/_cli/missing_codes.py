"""Parsing `--na CODE ...`. Nothing here imports a numerical library."""

import argparse
import os
import re
from collections.abc import Sequence
from typing import Any

_OPTION = re.compile(r"--[a-z]|-h$")


class MissingCodes(argparse.Action):
    """Collect the codes. The word "none" is no code, but turns off the guard against others."""

    def __call__(self, parser: Any, options: Any, words: Any, flag: str | None = None) -> None:
        for word in words:
            if word.lower() == "none":
                options.guard_codes = False
            else:
                options.na = [*options.na, word]


def with_codes_attached(argv: Sequence[str]) -> list[str]:
    """Rewrite `--na . -9 data.csv` as `--na=. --na=-9 data.csv`, and a bare `--na` as `--na=none`.

    The codes end at an option or at the name of a file. Left to itself, argparse would take the
    file for a code, and a code such as -1e30 for an option.
    """
    words: list[str] = []
    among_codes = False
    for word in argv:
        is_file = os.path.exists(word) and not os.path.isdir(word)
        if among_codes and not is_file and not _OPTION.match(word):
            if words[-1] == "--na":
                words.pop()
            words.append(f"--na={word}")
        else:
            words.append(word)
            among_codes = word == "--na"
    return ["--na=none" if word == "--na" else word for word in words]
