"""Output files, which appear whole or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def require_writable(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any long work, a path that is an input or has no folder."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is an input, and would be overwritten. Choose another name.")
    if path.is_dir() or not path.parent.is_dir():
        reason = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise ValueError(f"Cannot write {path}: {reason}.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, whose file takes the place of `path` if the block succeeds."""
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".conjreg-") as folder:
            yield (temporary := Path(folder, path.name))
            temporary.replace(path)
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror or error}.") from error
