"""Run Gibbs chains side by side, and thin them until the draws kept are nearly independent."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import copy_context
from threading import Event
from typing import Any

import numpy as np
from rich.progress import Progress
from threadpoolctl import threadpool_limits

from conjreg._linalg import Array, blocks

from .._draws import worst
from .._gibbs import Chain

Draws = dict[str, Array]  # each (chain, draw, ...)

_MOST_THINNING = 32
_MOST_WORK = 2e12  # multiplications, beyond which thinning stops: some minutes
_WORTH_THREADS = 2e5  # multiplications a step; below this, threads only wait for the GIL
_WATCHED = 30  # coefficients: as many of the slowest, and of the largest


def run_chains(
    chains: Sequence[Chain],
    record: Callable[[Chain], dict[str, Any]],
    draws: int,
    *,
    tune: int = 200,
    thin: int | None = None,
    cores: int | None = None,
    progressbar: bool = False,
) -> tuple[Draws, int]:
    """What `record` gives for each draw, and the number of steps between draws.

    Without `thin`, every other draw is dropped and the chains go on at twice the spacing, for as
    long as they have not mixed. So memory is that of the draws kept, and no step is wasted.
    """
    with threadpool_limits(1):  # as below, where it also keeps large products from crashing
        first = record(chains[0])
    kept = {name: np.empty((len(chains), draws, *np.shape(first[name]))) for name in first}

    def advance(i: int, start: int, spacing: int) -> Iterator[None]:
        chain = chains[i]
        for _ in range(tune if chain.tuning else 0):
            yield chain.step()
        chain.tuning = False
        for place in range(start, draws):
            for _ in range(spacing):
                yield chain.step()
            for name, values in record(chain).items():
                kept[name][i, place] = values

    threads = cores or (os.cpu_count() if chains[0].work > _WORTH_THREADS else 1)
    start, spacing = 0, thin or 1
    with Progress(disable=not progressbar) as progress, threadpool_limits(1):
        while True:
            steps = len(chains) * (tune * chains[0].tuning + (draws - start) * spacing)
            task = progress.add_task(f"Gibbs, keeping 1 step in {spacing}", total=steps)
            jobs = [advance(i, start, spacing) for i in range(len(chains))]
            _exhaust(jobs, threads, lambda task=task: progress.advance(task))  # type: ignore[misc]
            work = 2 * spacing * draws * len(chains) * chains[0].work
            if thin or spacing == _MOST_THINNING or work > _MOST_WORK or _mixed(kept):
                return kept, spacing
            start, spacing = (draws + 1) // 2, 2 * spacing
            for chain_draws in (each for values in kept.values() for each in values):
                chain_draws[:start] = chain_draws[1 - draws % 2 :: 2]


def _exhaust(jobs: list[Iterator[None]], threads: int | None, tick: Callable[[], None]) -> None:
    """After Ctrl-C or an error, each thread stops at its next step."""
    stop = Event()

    def run(job: Iterator[None]) -> None:
        for _ in job:
            if stop.is_set():
                return
            tick()

    with ThreadPoolExecutor(threads) as pool:
        try:
            # The context tells an error whether to name Python's arguments or the command's.
            futures = [pool.submit(copy_context().run, run, job) for job in jobs]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            stop.set()


def _mixed(kept: Draws) -> bool:
    """ArviZ's figures for every coefficient would take as long as the sampling."""
    beta, single = kept["beta"], [values for values in kept.values() if values.ndim == 2]
    correlation, size = np.zeros((2, beta.shape[2]))
    for some in blocks(beta.shape[2], 256):
        centre = beta[..., some].mean(axis=(0, 1))
        centred = beta[..., some] - centre
        squares = np.einsum("ijk,ijk->k", centred, centred) + 1e-300
        correlation[some] = np.einsum("ijk,ijk->k", centred[:, 1:], centred[:, :-1]) / squares
        size[some] = np.abs(centre) / np.sqrt(squares)
    watched = np.unique([np.argsort(each)[-_WATCHED:] for each in (correlation, size)])
    if not (figures := worst(np.dstack([*single, beta[..., watched]]))):
        return True
    total = beta.shape[0] * beta.shape[1]
    too_few = min(figures.ess_bulk, figures.ess_tail) < min(total / 5, 800)
    return not (too_few or figures.r_hat > 1 + max(0.01, 20 / total))
