"""From an option's text to its value."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

CONJUGATE_MODELS = ["hierarchical_tau", "normal_gamma"]
MODELS = [*CONJUGATE_MODELS, "horseshoe", "lasso", "student_t", "unscaled_normal"]


def tau(text: str) -> object:
    with suppress(ValueError):
        return "mml" if text.lower() == "mml" else float(text)
    from .._inputs import parse_distribution

    try:
        return parse_distribution(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def model(text: str) -> str | Path:
    if (name := text.lower().replace("-", "_")) in MODELS:
        return name
    if name.endswith(".py"):
        return Path(text)
    raise argparse.ArgumentTypeError(f"give one of {', '.join(MODELS)} or FILE.py, not {text!r}")


def count(text: str) -> int | str:
    if text.lower() in ("all", "mml"):
        return text.lower()
    if text.isdecimal() and int(text):
        return int(text)
    raise argparse.ArgumentTypeError(f"give a number from 1 up, 'all' or 'mml', not {text!r}")


def level(text: str) -> float:
    with suppress(ValueError):
        if 0 < (value := float(text)) < 1:
            return value
    raise argparse.ArgumentTypeError(f"give a number between 0 and 1, such as 0.9, not {text!r}")


def renaming(text: str) -> tuple[str, str]:
    old, _, new = text.rpartition("=")
    if not (old and new):
        raise argparse.ArgumentTypeError(f"give OLD=NEW, as in alpha=intercept, not {text!r}")
    return old, new


def path_ending(*suffixes: str) -> Callable[[str], Path]:
    def path(text: str) -> Path:
        if not text.lower().endswith(suffixes):
            raise argparse.ArgumentTypeError(f"the name must end in {' or '.join(suffixes)}")
        return Path(text)

    return path


figure = path_ending(".png", ".pdf", ".svg")
