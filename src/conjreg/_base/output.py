"""Output files, which appear whole or not at all."""

import os
import secrets
import signal
import stat
import threading
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

MODEL_DESCRIPTION = "conjreg.json"  # the member that makes a ZIP archive a saved model

# The umask narrows these permissions.
_FOR_OWNER = 0o600
_FOR_ANYONE = 0o666
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]

_unfinished: set[Path] = set()  # the temporary files that are being written


def require_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or that is one of the inputs."""
    with _writing(path):
        if not path.parent.is_dir():
            raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
        try:
            mode = path.stat().st_mode
        except FileNotFoundError:
            return
    if any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is an input, and would be overwritten. Choose another name.")
    if not stat.S_ISREG(mode):
        raise ValueError(f"Cannot write {path}: it is a {'folder' if path.is_dir() else 'device'}.")
    # The mode is needed as well, since the superuser has access to everything.
    if not (mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise ValueError(f"{path} is write-protected. Choose another name, or make it writable.")


def require_replaceable_by_model(path: Path) -> None:
    """Refuse to put a model in the place of any other kind of file.

    A model's name may have any ending, so a slip could otherwise destroy any file.
    """
    require_writable(path)
    if path.exists() and path.stat().st_size > 0 and not is_model(path):
        raise ValueError(
            f"{path} exists and is not a conjreg model, so it is not replaced. Choose another "
            "name, or delete that file first."
        )


def is_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MODEL_DESCRIPTION in archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """An empty file with the ending of `path`, which takes its place if the block succeeds.

    It has the permissions of the file that it replaces, unless it is `private`: then only its
    owner can ever read it. They are set before the block, so that a private file which the block
    puts in the place of this one stays private.
    """
    require_writable(path)
    target = path.resolve()
    temporary = target.with_name(f".conjreg-{secrets.token_hex(8)}{path.suffix}")
    with _writing(path), _removed_afterwards(temporary):
        replaces = target.exists()
        temporary.touch(_FOR_OWNER if private or replaces else _FOR_ANYONE, exist_ok=False)
        if replaces and not private:
            temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(target)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into a ValueError that names the path."""
    try:
        yield
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _removed_afterwards(temporary: Path) -> Iterator[None]:
    """Remove the file when the block ends, even if a signal ends the process.

    By default a signal runs no `finally` clause, so it is caught here, which only the main thread
    can do. A signal that the program handles or ignores is left to it.
    """
    caught = []
    if threading.current_thread() is threading.main_thread():
        caught = [each for each in _STOP_SIGNALS if signal.getsignal(each) is signal.SIG_DFL]
    _unfinished.add(temporary)
    try:
        for each in caught:
            signal.signal(each, _tidy_and_stop)
        yield
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished.discard(temporary)
        for each in caught:
            signal.signal(each, signal.SIG_DFL)


def _tidy_and_stop(number: int, _frame: object) -> None:
    """Remove the unfinished files, and then let the signal end the process as it would have."""
    for temporary in list(_unfinished):
        temporary.unlink(missing_ok=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
