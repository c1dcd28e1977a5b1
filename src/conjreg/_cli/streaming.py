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
from .._inputs import Prior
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
from .data import Gaps, Undropped, codes_of
from .regression import Choice

_PATIENCE = 10  # seconds


class Workers(NamedTuple):
    submit: Callable[..., Any]
    threads: int


@dataclass(frozen=True)
class _Seen:
    summary: PartialStatistics = field(default_factory=PartialStatistics)
    gaps: Gaps = field(default_factory=Gaps)
    findings: Findings = field(default_factory=Findings)
    undropped: Undropped = field(default_factory=Undropped)

    def __add__(self, later: "_Seen") -> "_Seen":
        return _Seen(
            self.summary + later.summary,
            self.gaps + later.gaps,
            self.findings + later.findings,
            self.undropped + later.undropped,
        )


def streamed(
    options: Namespace, long: Long, choice: Choice, head: pd.DataFrame, workers: Workers | None
) -> SufficientStatistics:
    from tqdm import tqdm

    text = {*columns_with_levels(head[choice.columns]), *choice.references}
    settled = Head(choice.columns, {name: levels_in(head[name]) for name in text})
    name = "standard input" if options.file == STANDARD_INPUT else options.file
    log.info(f"reading {name} in parts ...")
    bar = tqdm(total=long.size, unit=long.unit, unit_scale=True, leave=False, disable=None)
    task, total = partial(_seen, choice, settled, options.drop_missing), _Seen()
    with bar, _threads() as own, naming(options.file):
        for progress, seen in _in_order(workers or own, task, long.parts):
            total += seen
            bar.update(progress - bar.n)
        total.findings.report()
    if options.drop_missing:
        total.gaps.report()
    if total.gaps.dropped:
        total.undropped.refuse_totals()
    return total.summary.finished(
        choice.prior, options.intercept, choice.arranged, codes_of(options)
    )


def _seen(choice: Choice, head: Head, drop_missing: bool, i: int, part: Part) -> _Seen:
    total = _Seen()
    with command_line():  # which another thread or process does not inherit
        for batch, (table, findings) in enumerate(part.batches(head)):
            gaps, undropped = Gaps(), Undropped()
            if drop_missing:
                complete, gaps = Gaps.of(table)
                numeric = [name for name in choice.predictors if name not in head.levels]
                y = choice.responses[0]
                undropped = Undropped.of(table, complete, y, numeric, choice.weights)
                if i + batch == 0 and gaps.dropped:  # a first subtotal may not stay in the ledgers
                    undropped.refuse_totals()
                table = table[complete]
            _require_numbers(table, [n for n in text_columns(table) if n not in head.levels])
            summary = _summary(*choice.split(table, False), choice.prior, i + batch)
            total += _Seen(summary, gaps, findings, undropped)
    return total


def _require_numbers(table: pd.DataFrame, names: list[str]) -> None:
    for name in names:
        if word := first_word(table[name]):
            raise ValueError(
                f"Column {name!r} starts with numbers, but {word}. Correct that value or, if the "
                "column is a factor, give it to --factor."
            )


def _summary(X: Any, y: Any, weights: Any, prior: Prior, start: int) -> PartialStatistics:
    if not len(y):
        return PartialStatistics()
    return summarise(X, y, weights, prior=prior, several=y.ndim == 2, start=start)


def _in_order(
    workers: Workers, task: Callable[[int, Part], _Seen], parts: Iterator[Part]
) -> Iterator[tuple[float, _Seen]]:
    """Only a few parts are in flight, and none is kept once merged: that bounds the memory."""
    waiting = deque[tuple[float, Any]]()
    for i, part in enumerate(parts):
        waiting.append((part.progress, workers.submit(task, i, part)))
        if len(waiting) > workers.threads:
            progress, future = waiting.popleft()
            yield progress, future.result()
    for progress, future in waiting:
        yield progress, future.result()


@contextmanager
def _threads() -> Iterator[Workers]:
    from threadpoolctl import threadpool_limits

    # pandas swaps the warning filters, which threads could leave so. BLAS's threads would spin.
    with warnings.catch_warnings(), threadpool_limits(1):
        pool = ThreadPoolExecutor(THREADS)
        try:
            yield Workers(pool.submit, THREADS)
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str | None) -> Iterator[Workers | None]:
    """Within this, Dask computes on that scheduler."""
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
        warnings.filterwarnings("ignore", "Sending large graph")  # the file's rows have to travel
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise ValueError(f"The scheduler at {address} has no workers. Start some.") from None
        threads = sum(client.nthreads().values())
        try:
            yield Workers(partial(client.submit, pure=False), 2 * threads)
        except (KilledWorker, CancelledError, ConnectionError) as error:
            raise ValueError(
                f"The cluster at {address} failed ({error}). See its log, and check that its "
                "workers have enough memory and this version of conjreg."
            ) from error
