"""Output files, which appear whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def require_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, a path that is an input, is no file or has no folder."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is an input, and would be overwritten. Choose another name.")
    if path.exists() and not path.is_file():
        raise ValueError(f"Cannot write {path}: it is a {'folder' if path.is_dir() else 'device'}.")
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, whose file takes the place of `path` if the block succeeds."""
    target = path.resolve()
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".conjreg-") as folder:
            yield (temporary := Path(folder, path.name))
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                temporary.chmod(target.stat().st_mode)  # a private file stays private
            temporary.replace(target)
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror or error}.") from error
