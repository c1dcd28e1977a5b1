"""The caps that Linux's control groups put on memory: a container's, a Slurm job's, a slice's."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNTS = Path("/sys/fs/cgroup")


class _Layout(NamedTuple):
    """Where one version of control groups keeps its figures."""

    folder: str  # under _MOUNTS
    cap: str  # the file that holds the cap
    held: tuple[str, ...]  # the entries of memory.stat that count; cached files give way


_VERSION_1 = _Layout("memory", "memory.limit_in_bytes", ("total_rss", "total_shmem"))
_VERSION_2 = _Layout("", "memory.max", ("anon", "shmem"))


def room_under_caps() -> Iterator[int]:
    """The bytes left in each capped group that this process is in, at any depth.

    A group that cannot be seen is passed over. So is the path to a container's own group, which
    it sees as the root.
    """
    for line in _lines(_MEMBERSHIP):
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        layout = _VERSION_1 if controllers else _VERSION_2
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = _MOUNTS / layout.folder / group
            cap = "".join(_lines(folder / layout.cap))
            if cap.isdecimal():  # A group without a cap has "max".
                used = dict(entry.split() for entry in _lines(folder / "memory.stat"))
                yield int(cap) - sum(int(used.get(kind, 0)) for kind in layout.held)


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8", "surrogateescape").splitlines()
    except OSError:
        return []
