"""The sizes beyond which a job is refused before it starts. docs/large-data.md lists them."""

import sys
from collections.abc import Iterator

from .cgroups import room_under_caps
from .errors import TooLargeError
from .wording import counted

SHORT_SIDE = 40_000  # min(n, p). LAPACK's 32-bit sizes cannot count a square much larger
LINE_CHARACTERS = 100_000_000
SAVED_BYTES = 64e9

# Matrices of side min(n, p), at the peak of a fit and its variances by the fast route. The routes
# that hold more ask for it when they are taken.
_SQUARES_HELD = 5
_NEGLIGIBLE = 2**27  # bytes
_SMALLER = "Use fewer rows or columns, or a machine with more memory."


def require_fit(rows: int, columns: int) -> None:
    side, job = min(rows, columns), f"A fit to {counted(rows, 'row')} and {columns:,} columns"
    needed = 8 * _SQUARES_HELD * side**2
    remedy = f"Use fewer {'rows' if rows < columns else 'columns'}"
    if side > SHORT_SIDE:
        raise TooLargeError(
            f"{job} would need {size(needed)} of memory, and is past the limit of {SHORT_SIDE:,} "
            f"on the smaller of the two. {remedy}."
        )
    require_memory(needed + 8 * 16 * columns, job, f"{remedy}, or a machine with more memory.")


def require_draws(draws: int, width: int, copies: int = 1) -> None:
    require_memory(
        8 * copies * draws * width,
        f"Holding {draws:,} draws of {width:,} values",
        "Take fewer draws at a time.",
    )


def require_values(count: int, job: str, remedy: str = _SMALLER) -> None:
    """For a step that is about to hold this many more float64 values at once."""
    require_memory(8 * count, job, remedy)


def require_memory(needed: float, job: str, remedy: str) -> None:
    if not fits(needed):
        free = size(max(min(_free_memory()), 0))
        raise TooLargeError(
            f"{job} needs {size(needed)} of memory, but only {free} is free. {remedy}"
        )


def fits(needed: float) -> bool:
    return needed <= _NEGLIGIBLE or needed <= min(_free_memory())


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


def _free_memory() -> Iterator[float]:
    """In the machine and, on Linux, under the caps of control groups and under `ulimit`."""
    import psutil

    if sys.platform != "linux":  # other systems make room on demand, by compressing and paging
        yield psutil.virtual_memory().total
        return
    yield psutil.virtual_memory().available
    yield from room_under_caps()
    process = psutil.Process()
    used = process.memory_info()
    for kind, held in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield limit - held
