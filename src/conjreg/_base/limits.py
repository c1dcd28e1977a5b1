"""The sizes beyond which a job is refused before it starts. docs/large-data.md lists them."""

import sys
from collections.abc import Iterator

from .cgroups import room_under_caps
from .errors import TooLargeError
from .wording import counted

# This limits min(n, p). LAPACK's 32-bit sizes cannot count a square that is much larger.
SHORT_SIDE = 40_000
LINE_CHARACTERS = 100_000_000  # in one line of a text file
SAVED_BYTES = 64e9  # in a saved model

# A fit and its variances hold at most so many matrices of side min(n, p), and so many vectors of
# length p, by the fast route. The routes that hold more ask for it when they are taken.
_SQUARES_HELD = 5
_VECTORS_HELD = 16
_FLOAT_BYTES = 8
_NEGLIGIBLE = 2**27  # So many bytes are granted without asking the system.
_SMALLER = "Use fewer rows or columns, or a machine with more memory."


def require_fit(rows: int, columns: int) -> None:
    """Refuse a fit of this shape if it is past the limit, or would not fit in memory."""
    side = min(rows, columns)
    for_squares = _FLOAT_BYTES * _SQUARES_HELD * side**2
    needed = for_squares + _FLOAT_BYTES * _VECTORS_HELD * columns
    if side <= SHORT_SIDE and fits(needed):
        return
    job = f"A fit to {counted(rows, 'row')} and {columns:,} columns"
    remedy = f"Use fewer {'rows' if rows < columns else 'columns'}"
    if side > SHORT_SIDE:
        raise TooLargeError(
            f"{job} would need {size(for_squares)} of memory, and is past the limit of "
            f"{SHORT_SIDE:,} on the smaller of the two. {remedy}."
        )
    require_memory(needed, job, f"{remedy}, or a machine with more memory.")


def require_draws(draws: int, width: int, copies: int = 1) -> None:
    """Refuse draws of `width` values each, if so many copies of them would not fit in memory."""
    require_memory(
        _FLOAT_BYTES * copies * draws * width,
        f"Holding {draws:,} draws of {width:,} values",
        "Take fewer draws at a time.",
    )


def require_values(count: int, job: str, remedy: str = _SMALLER) -> None:
    """Refuse a step that is about to hold this many more float64 values, if there is no room."""
    require_memory(_FLOAT_BYTES * count, job, remedy)


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Refuse a job that needs more bytes than are free. `job` begins the error's sentence."""
    if not fits(needed):
        free = size(max(min(_free_memory()), 0))
        raise TooLargeError(
            f"{job} needs {size(needed)} of memory, but only {free} is free. {remedy}"
        )


def fits(needed: float) -> bool:
    """Whether this many more bytes can be held."""
    return needed <= _NEGLIGIBLE or needed <= min(_free_memory())


def size(count: float) -> str:
    """A number of bytes, in MB or GB."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


def _free_memory() -> Iterator[float]:
    """The bytes that are free under each limit: the machine's, control groups' and `ulimit`'s."""
    import psutil

    if sys.platform != "linux":  # Other systems make room on demand, by compressing and paging.
        yield psutil.virtual_memory().total
        return
    yield psutil.virtual_memory().available
    yield from room_under_caps()
    process = psutil.Process()
    used = process.memory_info()
    for kind, held in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
        soft_limit, _ = process.rlimit(kind)
        if soft_limit != psutil.RLIM_INFINITY:
            yield soft_limit - held
