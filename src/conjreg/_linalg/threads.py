"""Threads of our own, which take the place of BLAS's for wide data with few rows.

BLAS's threads do nothing for the passes that copy, measure and scale X, and little for products
with few rows. Python threads that each take some of the columns speed up all of those, since NumPy
releases the interpreter's lock. There are as many as BLAS had, so a caller who limits BLAS, by
OPENBLAS_NUM_THREADS or by threadpoolctl, limits these too.

The two kinds do not mix. After a call, OpenBLAS's threads keep their cores busy for a tenth of a
second while they wait for the next. So BLAS is held to one thread for the whole of such a job. That
setting belongs to the process, and only one caller at a time may change it.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, NamedTuple, TypeVar

from .._base import tuning

Task = TypeVar("Task")
Result = TypeVar("Result")


class _Team(NamedTuple):
    size: int  # counting the caller's thread
    pool: ThreadPoolExecutor | None = None


_ALONE = _Team(size=1)
_TEAM: ContextVar[_Team | None] = ContextVar("the threads at hand", default=None)
_SETTING = threading.RLock()  # is held by whoever has changed BLAS's number of threads


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread, and then restore the caller's setting."""
    with _SETTING, _blas().limit(limits=1):
        yield


@contextmanager
def own_threads(rows: int, columns: int) -> Iterator[None]:
    """Use our threads for a job on data of this shape, if they suit it."""
    suits = rows < min(columns, tuning.ROWS_FOR_BLAS) and rows * columns >= tuning.WORTH_OWN_THREADS
    if not suits or has_own_threads():
        yield
        return
    with ExitStack() as job:
        team = _ALONE  # if another caller has the cores, who is not waited for
        if _SETTING.acquire(blocking=False):
            job.callback(_SETTING.release)
            size = min((blas.num_threads for blas in _blas().lib_controllers), default=1)
            size = min(size, rows * columns // tuning.WORTH_A_THREAD)
            job.enter_context(one_thread())
            if size > 1:
                team = _Team(size, job.enter_context(ThreadPoolExecutor(size - 1)))
        job.callback(_TEAM.reset, _TEAM.set(team))
        yield


def has_own_threads() -> bool:
    return _TEAM.get() is not None


def in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Return each task's result. They are shared out only within `own_threads`.

    A task must not ask for `one_thread`, which it would wait for while its caller waits for it.
    """
    team = _TEAM.get() or _ALONE
    count = min(team.size, len(tasks))
    if count < 2 or team.pool is None:
        return [work(task) for task in tasks]

    def share(first: int) -> list[Result]:
        _TEAM.set(_ALONE)  # in a copy of the context, which also has NumPy's handling of errors
        return [work(task) for task in tasks[first::count]]

    others = [team.pool.submit(copy_context().run, share, first) for first in range(1, count)]
    try:
        own = copy_context().run(share, 0)
    finally:
        wait(others)
    shares = [own, *(other.result() for other in others)]
    return [shares[i % count][i // count] for i in range(len(tasks))]


def shares_of(length: int, values: int) -> list[slice]:
    """Cut range(length) into a slice for each thread that so many values can keep busy."""
    count = int(max(min((_TEAM.get() or _ALONE).size, values // tuning.WORTH_A_THREAD, length), 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def by_columns(work: Callable[..., Result], matrix: Any, *per_column: Any) -> list[Result]:
    """Call `work` on each thread's share of the columns, and of the arrays in `per_column`."""
    if not has_own_threads():
        return [work(matrix, *per_column)]
    spans = shares_of(matrix.shape[1], matrix.size)
    shares = [[values[..., span] for values in (matrix, *per_column)] for span in spans]
    return in_threads(lambda share: work(*share), shares)


@cache
def _blas() -> Any:
    """NumPy's and SciPy's BLAS. Finding them takes milliseconds, so it is done once."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
