"""Fitting a long file: its parts are summarised in threads or on a cluster, and merged in order."""

import warnings
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from .._base import command_line, log, require
from .._inputs.frames import first_word
from .._linalg import THREADS
from .._readers import (
    STANDARD_INPUT,
    Findings,
    Head,
    Long,
    Part,
    columns_with_levels,
    levels_in,
    naming,
    text_columns,
)
from .._reduction import PartialStatistics, SufficientStatistics, summarise
from .column_choice import ColumnChoice
from .dropped_rows import AllRows, Gaps, find_gaps
from .reading import declared_codes

_PATIENCE = 10  # This many seconds are allowed for a scheduler to answer, and to have a worker.
_TASKS_PER_THREAD = 2  # On a cluster, one part travels while another is summarised.


class Workers(NamedTuple):
    """A pool of threads or a cluster, and how many tasks it takes to keep it busy."""

    submit: Callable[..., Any]
    threads: int


@dataclass(frozen=True)
class _Digest:
    """All that is kept of some consecutive rows. Digests are added in the order of the file."""

    statistics: PartialStatistics = field(default_factory=PartialStatistics)
    gaps: Gaps = field(default_factory=Gaps)
    findings: Findings = field(default_factory=Findings)
    all_rows: AllRows = field(default_factory=AllRows)

    def __add__(self, later: "_Digest") -> "_Digest":
        return _Digest(
            statistics=self.statistics + later.statistics,
            gaps=self.gaps + later.gaps,
            findings=self.findings + later.findings,
            all_rows=self.all_rows + later.all_rows,
        )


def summarise_in_parts(
    options: Namespace,
    long_file: Long,
    choice: ColumnChoice,
    first_rows: pd.DataFrame,
    workers: Workers | None,
) -> SufficientStatistics:
    """Summarise the file on the `workers`, or else in threads.

    The `first_rows` settle which columns hold levels, and which hold numbers.
    """
    from tqdm import tqdm

    with_levels = {*columns_with_levels(first_rows[choice.columns]), *choice.factors}
    levels = {name: levels_in(first_rows[name]) for name in with_levels}
    head = Head(wanted=choice.columns, levels=levels)
    task = partial(_digest_part, choice, head, options.drop_missing)

    source = "standard input" if options.file == STANDARD_INPUT else options.file
    log.info(f"reading {source} in parts ...")
    # With disable=None, only a terminal gets the bar.
    bar = tqdm(
        total=long_file.size, unit=long_file.unit, unit_scale=True, leave=False, disable=None
    )
    total = _Digest()
    with bar, _threads() as threads, naming(options.file):
        for progress, digest in _in_order(workers or threads, task, long_file.parts):
            total += digest
            bar.update(progress - bar.n)
        total.findings.report()
    if options.drop_missing:
        total.gaps.report()
    if total.gaps.dropped:
        total.all_rows.refuse_totals()
    return total.statistics.finished(
        choice.prior, options.intercept, choice.arrange_levels, declared_codes(options)
    )


def _digest_part(
    choice: ColumnChoice, head: Head, drop_missing: bool, part_number: int, part: Part
) -> _Digest:
    total = _Digest()
    with command_line():  # Another thread or process does not inherit this wording.
        for batch_number, (table, findings) in enumerate(part.batches(head)):
            start = part_number + batch_number  # This is 0 only for the file's first rows.
            gaps, all_rows = Gaps(), AllRows()
            if drop_missing:
                complete, gaps = find_gaps(table)
                numeric = [name for name in choice.predictors if name not in head.levels]
                all_rows = AllRows.of(table, complete, choice.responses[0], numeric, choice.weights)
                if start == 0 and gaps.dropped:
                    # A subtotal of the first rows may not stay in the ledgers once more are added.
                    all_rows.refuse_totals()
                table = table[complete]
            unexpected_text = [name for name in text_columns(table) if name not in head.levels]
            _require_numbers(table, unexpected_text)
            statistics = _statistics_of(table, choice, start)
            total += _Digest(statistics=statistics, gaps=gaps, findings=findings, all_rows=all_rows)
    return total


def _require_numbers(table: pd.DataFrame, names: list[str]) -> None:
    for name in names:
        word = first_word(table[name])
        if word:
            raise ValueError(
                f"Column {name!r} starts with numbers, but {word}. Correct that value or, if the "
                "column is a factor, give it to --factor."
            )


def _statistics_of(table: pd.DataFrame, choice: ColumnChoice, start: int) -> PartialStatistics:
    X, y, weights = choice.split(table, is_part=True)
    if not len(y):
        return PartialStatistics()
    return summarise(X, y, weights, prior=choice.prior, several=y.ndim == 2, start=start)


def _in_order(
    workers: Workers, task: Callable[[int, Part], _Digest], parts: Iterator[Part]
) -> Iterator[tuple[float, _Digest]]:
    """Yield how far each part reaches in the file, and its digest, in the order of the file.

    Only a few parts are in flight, and none is kept once it is yielded. That bounds the memory.
    """
    waiting = deque[tuple[float, Any]]()
    for number, part in enumerate(parts):
        waiting.append((part.progress, workers.submit(task, number, part)))
        if len(waiting) > workers.threads:
            progress, future = waiting.popleft()
            yield progress, future.result()
    for progress, future in waiting:
        yield progress, future.result()


@contextmanager
def _threads() -> Iterator[Workers]:
    from threadpoolctl import threadpool_limits

    # pandas swaps the warning filters for a moment, and racing threads could leave them swapped,
    # so they are restored afterwards. BLAS gets one thread, since its others would only spin.
    with warnings.catch_warnings(), threadpool_limits(1):
        pool = ThreadPoolExecutor(THREADS)
        try:
            yield Workers(pool.submit, THREADS)
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str | None) -> Iterator[Workers | None]:
    """Have Dask compute on the scheduler at that address. With no address, yield None."""
    if address is None:
        yield None
        return
    require("dask", "--scheduler")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that `dask "
            "scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
    with client, warnings.catch_warnings():
        # The file's rows have to travel. This warning is Dask's, and has no class of its own.
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise ValueError(f"The scheduler at {address} has no workers. Start some.") from None
        threads = sum(client.nthreads().values())
        try:
            yield Workers(partial(client.submit, pure=False), _TASKS_PER_THREAD * threads)
        except (KilledWorker, CancelledError, ConnectionError) as error:
            raise ValueError(
                f"The cluster at {address} failed ({error}). See its log, and check that its "
                "workers have enough memory and this version of conjreg."
            ) from error
