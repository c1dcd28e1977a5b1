"""Sharing work among threads of our own, while BLAS is held to one.

BLAS's threads do nothing for the passes over X that copy, measure and scale it, and little for
products with few rows. Python threads that each take some of the columns speed up all of those,
since NumPy releases the interpreter's lock. There are as many as BLAS had, so a caller who limits
BLAS, by OPENBLAS_NUM_THREADS or by threadpoolctl, limits these too.

BLAS's setting belongs to the whole process, and so only one caller at a time may change it.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from .._base import tuning

Task = TypeVar("Task")
Result = TypeVar("Result")

_SETTING = threading.RLock()  # is held by whoever has changed BLAS's number of threads
_IS_SHARED = ContextVar("whether other threads may be doing a share of this work", default=False)


def is_shared() -> bool:
    """Whether this is one of the tasks of `in_threads`."""
    return _IS_SHARED.get()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread, and then restore the caller's setting."""
    if is_shared():  # It is held already, by a thread that is waiting for this one.
        yield
        return
    with _SETTING, _blas().limit(limits=1):
        yield


def in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Return the result of each task, in their order."""
    if len(tasks) < 2:
        return [work(task) for task in tasks]
    count = min(len(tasks), _thread_count())
    context = copy_context()  # which has NumPy's treatment of overflows
    context.run(_IS_SHARED.set, True)

    def share(first: int) -> list[Result]:
        return [work(task) for task in tasks[first::count]]

    def limited_share(first: int) -> list[Result]:
        with _blas().limit(limits=1):  # Some builds of BLAS have a setting for each thread.
            return share(first)

    if count == 1:
        return context.run(share, 0)
    with one_thread(), ThreadPoolExecutor(count - 1) as pool:
        others = [pool.submit(context.copy().run, limited_share, i) for i in range(1, count)]
        shares = [context.run(share, 0), *(other.result() for other in others)]
    return [shares[i % count][i // count] for i in range(len(tasks))]


def by_columns(work: Callable[..., Result], matrix: Any, *per_column: Any) -> list[Result]:
    """Call `work` on each thread's share of the columns, and of the arrays in `per_column`."""
    count = int(matrix.size // tuning.WORTH_A_THREAD)
    if count < 2 or (count := min(count, _thread_count())) < 2:
        return [work(matrix, *per_column)]
    width = math.ceil(matrix.shape[1] / count)
    spans = [slice(start, start + width) for start in range(0, matrix.shape[1], width)]
    shares = [[values[..., span] for values in (matrix, *per_column)] for span in spans]
    return in_threads(lambda share: work(*share), shares)


def _thread_count() -> int:
    """BLAS's number of threads. While another caller is using them, it is 1."""
    return min((library.num_threads for library in _blas().lib_controllers), default=1)


@cache
def _blas() -> Any:
    """NumPy's and SciPy's BLAS. Finding them takes milliseconds, so it is done once."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
