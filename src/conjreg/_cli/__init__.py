"""The `conjreg` command: its errors and its notes. Numerical libraries load only once it runs."""

import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._base import BoundaryWarning, command_line, log, printable
from .options import parse


def run() -> int:
    """The entry point. Searching the libraries' new objects for garbage took a tenth of a run."""
    gc.set_threshold(200_000)
    # Arrow's own allocator reserves a gigabyte at once, which a cap on memory would count.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Python has None for a stream that was closed at the start.
    if sys.stderr is None:
        sys.stderr = io.StringIO()  # or else errors would be printed among the results
    if sys.stdout is None:
        sys.exit(f"conjreg: error: Standard output is closed. Send it to {os.devnull} instead.")
    try:
        return main()
    finally:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    options = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from . import commands as _commands
        from . import model_commands as _model_commands
        from . import sampling as _sampling
        from .results import check_outputs

        check_outputs(options)
        with command_line(), _notes_on_standard_error(), warnings.catch_warnings():
            if options.command in ("fit", "update"):
                warnings.filterwarnings("ignore", category=BoundaryWarning)  # printed as a note
            warnings.filterwarnings("ignore", "Estimated shape parameter of Pareto")  # likewise
            warnings.showwarning = lambda message, *_: log.warning(message)
            homes = _commands, _model_commands, _sampling
            home = next(each for each in homes if hasattr(each, options.command))
            status: int = getattr(home, options.command)(options)
        sys.stdout.flush()
    except (ValueError, MemoryError, ImportError) as error:
        print(
            f"conjreg: error: {printable(str(error).strip()) or 'out of memory'}", file=sys.stderr
        )
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:  # from standard output; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # as with `| head`
            return 141
        print(f"conjreg: error: {error}", file=sys.stderr)
        return 1
    return status


@contextmanager
def _notes_on_standard_error() -> Iterator[None]:
    handler, level = logging.StreamHandler(), log.level
    handler.setFormatter(logging.Formatter("conjreg: %(message)s"))
    said: dict[str, logging.LogRecord] = {}  # `compare` reads its file once for each model
    handler.addFilter(lambda record: said.setdefault(record.getMessage(), record) is record)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # PyMC and its kin may add handlers of their own
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True
