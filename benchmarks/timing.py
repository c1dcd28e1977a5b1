"""What the benchmarks share: their data, their way of timing, and their tables."""

import argparse
import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg import blas

import conjreg as cr
from validation.in_r import how_to_get, rscript_with

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PENALTIES = np.logspace(-2, 6, 30)
_SLOW = 2  # seconds


def simulate(rows, columns):
    """Columns that share five factors and differ in units; half of y's variance is signal."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    X += rng.normal(size=(rows, 5)) @ rng.normal(scale=0.3, size=(5, columns))
    signal = X @ rng.normal(size=columns)
    X *= rng.uniform(0.5, 2, columns)
    X += rng.normal(5, 1, columns)
    return X, signal / signal.std() + rng.normal(size=rows)


def simulate_genotypes(rows, columns, seed=0):
    """Dosages in int8, of which every tenth column has an effect."""
    rng = np.random.default_rng(seed)
    frequency = rng.uniform(0.05, 0.5, columns).astype(np.float32)
    X = sum((rng.random((rows, columns), np.float32) < frequency).view(np.int8) for _ in range(2))
    signal = X[:, ::10] @ rng.normal(size=len(frequency[::10]))
    return X, signal / signal.std() + rng.normal(size=rows)


def censored(log_times):
    """Times and events, with about half of the rows censored."""
    ends = np.random.default_rng(1).permutation(log_times)
    return np.column_stack([np.exp(np.minimum(log_times, ends)), log_times <= ends])


def has_data():
    if not DATA.is_dir():
        print("Skipped: needs the reference data in ../shared/data, beside the checkout.\n")
    return DATA.is_dir()


def has_r(package):
    if not rscript_with(package):
        print(f"Skipped: {how_to_get(package)}.\n")
    return bool(rscript_with(package))


def means(*arguments, **options):
    return cr.fit(*arguments, **options).coef.mean()


def gram(X):
    return blas.dsyrk(1.0, X.T, trans=X.shape[0] <= X.shape[1], lower=1)


def let_threads_rest(pause=0.2):
    """Wait for BLAS's threads to stop spinning, so that the next job has the cores to itself."""
    time.sleep(pause)


def median_times(contenders, rounds=3, seconds=0.4, pause=0.3):
    """Contenders take turns, so that a slow spell on the machine hits them all alike."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            let_threads_rest(pause)
            end = time.perf_counter() + seconds
            while (start := time.perf_counter()) < end:
                call()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values) for name, values in times.items()}


def timed(call):
    """The seconds of one run, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def seconds(call, budget=0.2):
    """The median of the runs that start within the budget, or of three.

    A first run counts only if it is slow, since a quick job's is mostly imports and cold caches.
    """
    first, _ = timed(call)
    if first > _SLOW:
        return first
    times = []
    while len(times) < 3 or sum(times) < budget:
        times.append(timed(call)[0])
    return statistics.median(times)


def python(*arguments, folder=None):
    """A function that runs Python with these arguments, as from the prompt."""
    command = [sys.executable, *arguments]
    # An installed package is compiled already.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    options = {"cwd": folder, "env": environment, "stdout": subprocess.DEVNULL}
    return partial(subprocess.run, command, check=True, stderr=subprocess.PIPE, **options)


def write_csv(path, columns, X, digits=6):
    """A table of these named columns, followed by those of X as x0, x1 and so on."""
    header = ",".join([*columns, *map("x{}".format, range(X.shape[1]))])
    table = np.column_stack([*columns.values(), X])
    np.savetxt(path, table, f"%.{digits}g", ",", header=header, comments="")


def peak_memory(call):
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def ratio(one, other):
    quotient = one / other
    return f"{quotient:,.0f}×" if quotient >= 10 else f"{quotient:#.2g}".rstrip(".") + "×"


def duration(seconds):
    is_long = round(seconds, 3) >= 1
    return f"{seconds:.3g} s" if is_long else f"{seconds * 1000:.3g} ms"


def parse_shape(text):
    rows, columns = map(int, text.split("x"))
    return rows, columns


def shape_text(shape):
    return "{:,} × {:,}".format(*shape)


def print_table(names, rows):
    print(f"| {' | '.join(names)} |\n" + "|---" * len(names) + "|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def parser_of_parts(about, functions):
    """Its `parts` are the functions that are named on the command line, or else all."""
    by_name = {function.__name__: function for function in functions}

    def part(name):
        if name not in by_name:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(by_name)}")
        return by_name[name]

    parser = argparse.ArgumentParser(description=about.splitlines()[0])
    parser.add_argument(
        "parts", nargs="*", type=part, default=functions, metavar="PART", help=", ".join(by_name)
    )
    return parser


def run_parts(about, *functions):
    for part in parser_of_parts(about, functions).parse_args().parts:
        part()
