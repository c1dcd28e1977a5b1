"""Running the chosen command, with its notes and warnings sent to standard error."""

import logging
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._base import BoundaryWarning, command_line, log
from . import (
    check_command,
    demo_command,
    fit_command,
    problem_command,
    sample_command,
    saved_model_commands,
    scan_command,
    select_command,
)
from .outputs import check_outputs

# Each command prints its result and returns the exit status.
_COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "demo": demo_command.demo,
    "fit": fit_command.fit,
    "scan": scan_command.scan,
    "check": check_command.check,
    "problem": problem_command.problem,
    "sample": sample_command.sample,
    "select": select_command.select,
    "show": saved_model_commands.show,
    "predict": saved_model_commands.predict,
    "update": saved_model_commands.update,
    "loo": saved_model_commands.loo,
    "compare": saved_model_commands.compare,
    "risk": saved_model_commands.risk,
}


def run_command(options: Namespace) -> int:
    check_outputs(options)
    with command_line(), _notes_on_standard_error(), _warnings_as_notes(options.command):
        return _COMMANDS[options.command](options)


@contextmanager
def _warnings_as_notes(command: str) -> Iterator[None]:
    """Print each warning as a note, unless the command's result says the same already."""
    with warnings.catch_warnings():
        if command in ("fit", "update"):
            warnings.filterwarnings("ignore", category=BoundaryWarning)
        # This one is ArviZ's, and has no class of its own.
        warnings.filterwarnings("ignore", "Estimated shape parameter of Pareto")
        warnings.showwarning = lambda message, *_: log.warning(message)
        yield


@contextmanager
def _notes_on_standard_error() -> Iterator[None]:
    """Print each note just once, though `compare` reads its file again for each model."""
    printed: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        if message in printed:
            return False
        printed.add(message)
        return True

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("conjreg: %(message)s"))
    handler.addFilter(is_new)
    earlier_level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # PyMC and its kin may add handlers of their own to the root logger.
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(earlier_level)
        log.propagate = True
