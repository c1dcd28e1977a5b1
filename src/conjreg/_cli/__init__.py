"""The `conjreg` command: it parses the options, runs a command, and gives the exit status.

The numerical libraries load only once the options are parsed, so that `--help` is quick.
"""

import gc
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from .._base import printable
from .options import parse
from .startup import import_numpy_lightly, prepare_process

__all__ = ["main", "run"]

_ERROR = 1
# A shell reports a process that a signal ended as 128 plus the signal's number.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def run() -> int:
    """Run the command as a process of its own, and return its exit status."""
    prepare_process()
    # Python has None for a stream that was closed at the start.
    if sys.stderr is None:
        sys.stderr = io.StringIO()  # Otherwise errors would be printed among the results.
    if sys.stdout is None:
        sys.exit(f"conjreg: error: Standard output is closed. Send it to {os.devnull} instead.")
    try:
        options = parse(sys.argv[1:])
        import_numpy_lightly()
        return _status_of(options)
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        gc.freeze()  # This spares a last search for garbage as Python exits.


def main(argv: Sequence[str]) -> int:
    """Run the command that `argv` spells inside another program, and return its exit status."""
    return _status_of(parse(argv))


def _status_of(options: Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from .dispatch import run_command

        status = run_command(options)
        sys.stdout.flush()
    except (ValueError, MemoryError, ImportError) as error:
        message = printable(str(error).strip()) or "out of memory"
        print(f"conjreg: error: {message}", file=sys.stderr)
        return _ERROR
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        # Trouble with any other file is a ValueError by now, so this is from standard output.
        _discard_standard_output()
        if isinstance(error, BrokenPipeError):  # The reader has had enough, as with `| head`.
            return _BROKEN_PIPE
        print(f"conjreg: error: {error}", file=sys.stderr)
        return _ERROR
    return status


def _discard_standard_output() -> None:
    """Keep Python from complaining again when it flushes the broken stream at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
