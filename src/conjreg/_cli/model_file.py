"""A user's model, as a Python file."""

import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any


def model_file(path: Path) -> dict[str, Callable[..., Any]]:
    """Run the user's Python file, for the functions that `custom` takes."""
    if not path.is_file():
        raise ValueError(f"Cannot read {path}: there is no such file.")
    sys.path.append(str(path.resolve().parent))  # for the modules beside it
    with errors_in(path):
        defined = runpy.run_path(str(path))
    found = {name: defined[name] for name in defined if name in ("coefficients", "likelihood")}
    if not found or not all(map(callable, found.values())):
        raise ValueError(
            f"{path} must define the function coefficients(size, sigma), or likelihood(mean, "
            "sigma), or both."
        )
    return found


@contextmanager
def errors_in(path: Path | str) -> Iterator[None]:
    """An error in the user's file is reported with its line. What it prints is not a result."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except SyntaxError as error:
        raise ValueError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        if lines := [frame.lineno for frame in frames if frame.filename == str(path)]:
            raise ValueError(f"{path}, line {lines[-1]}: {type(error).__name__}: {error}") from None
        if isinstance(path, Path) and isinstance(error, TypeError) and "argument" in str(error):
            raise ValueError(
                f"{path}: {error}. Define coefficients(size, sigma) or likelihood(mean, sigma)."
            ) from None
        raise
