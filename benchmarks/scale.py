"""Large inputs, for the tables of docs/performance.md.

python -m benchmarks.scale [types] [memory] [genotypes] [cluster] [costs]

`memory` and `genotypes` need Linux, and `memory` needs 11 GB for temporary files.
"""

import os
import pickle
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
import pyarrow as pa
from distributed import Client, LocalCluster
from fastridge import RidgeEM
from pyarrow import csv, parquet
from scipy import sparse
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits

import conjreg as cr
from benchmarks.timing import (
    PENALTIES,
    duration,
    means,
    median_times,
    peak_memory,
    print_table,
    ratio,
    run_parts,
    seconds,
    shape_text,
    simulate,
    simulate_genotypes,
)
from conjreg._reduction.sufficient import summarise
from validation.plink import write_bed, write_labels

CAP = 2 * 10**9  # bytes of allocated memory; a mapped file does not count
LONG, WIDE = (10_000_000, 50), (2_000, 1_000_000)
PARTITIONS = {(1_600_000, 300): (100_000, -1), (1_500, 240_000): (-1, 15_000)}

MAPPED = """
import sys, numpy, conjreg
X, y = (numpy.load(name, mmap_mode="r") for name in sys.argv[1:3])
post = conjreg.fit(X, y)
post.summary() if sys.argv[3] == "summary" else post.coef.mean()
"""

# Samples the memory that the cap applies to, from outside.
WATCHER = """
import psutil, sys, time
child, peak = psutil.Popen(sys.argv[1:], stdout=-3), 0
while child.poll() is None:
    peak = max(peak, child.memory_info().data)
    time.sleep(0.02)
print(peak)
sys.exit(child.returncode)
"""


def write_long(folder, rows, columns, part=250_000):
    """The same rows as CSV with six digits, as Parquet and as an array."""
    X = np.lib.format.open_memmap(folder / "long.npy", "w+", np.float32, (rows, columns))
    names = ["y", *map("x{}".format, range(columns))]
    y, beta = np.empty(rows), np.cos(range(columns))
    schema, rng = pa.schema([(name, pa.float32()) for name in names]), np.random.default_rng(0)
    with (
        csv.CSVWriter(folder / "long.csv", schema) as text,
        parquet.ParquetWriter(folder / "long.parquet", schema) as binary,
    ):
        for start in range(0, rows, part):
            X[start : start + part] = block = rng.normal(5, 1, (part, columns)).round(5)
            y[start : start + part] = own = (block @ beta + 5 * rng.normal(size=part)).round(4)
            table = pa.table(list(np.vstack([own, block.T]).astype(np.float32)), schema=schema)
            text.write(table)
            binary.write(table)
    np.save(folder / "long_y.npy", y)


def write_wide(folder, rows, columns, part=50_000):
    X = np.lib.format.open_memmap(folder / "wide.npy", "w+", np.int8, (rows, columns))
    y = np.zeros(rows)
    for start in range(0, columns, part):
        X[:, start : start + part], own = simulate_genotypes(rows, part, start)
        y += own
    np.save(folder / "wide_y.npy", y)


def capped(folder, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    command = [sys.executable, "-c", WATCHER, sys.executable, *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, preexec_fn=cap, stdout=subprocess.PIPE, check=True)
    return [duration(time.perf_counter() - start), f"{int(done.stdout) / 1e9:.2f} GB"]


def capped_row(shape, path, job, *arguments):
    file = f"`{path.name}`, {path.stat().st_size / 1e9:.1f} GB"
    return [shape_text(shape), file, job, *capped(path.parent, *arguments)]


def print_capped(rows):
    print_table(["shape", "file", "job", "time", "peak allocated"], rows)


def memory():
    def command(file):
        arguments = "-m", "conjreg", "fit", file, "--y", "y"
        return capped_row(LONG, folder / file, "`conjreg fit`", *arguments)

    def mapped(shape, stem, result):
        arguments = "-c", MAPPED, f"{stem}.npy", f"{stem}_y.npy", result
        return capped_row(shape, folder / f"{stem}.npy", f"`fit`, {result}", *arguments)

    with TemporaryDirectory() as name:
        write_long(folder := Path(name), *LONG)
        write_wide(folder, *WIDE)
        rows = [
            command("long.csv"),
            command("long.parquet"),
            mapped(LONG, "long", "summary"),
            mapped(WIDE, "wide", "mean"),
            mapped(WIDE, "wide", "summary"),
        ]
    print_capped(rows)


def genotypes(part=5_000):
    """The first block of markers has all of the effects."""
    samples, markers = WIDE
    blocks = (simulate_genotypes(samples, part, seed)[0] for seed in range(markers // part))
    with TemporaryDirectory() as folder:
        write_bed(path := Path(folder, "wide.bed"), blocks)
        write_labels(path, markers, simulate_genotypes(samples, part)[1])
        arguments = "-m", "conjreg", "scan", path.name, "--y", "phenotype"
        print_capped([capped_row(WIDE, path, "`conjreg scan`", *arguments)])


def against_ridge(name, X, y, prior):
    """The peers are not charged for making a float64 copy."""
    ours = partial(means, X, y, prior)
    ridge = RidgeCV(PENALTIES)
    if sparse.issparse(X):
        peers = {"RidgeCV": partial(ridge.fit, X, y)}
    elif len(X) > X.shape[1]:
        peers = {"RidgeEM on float64": partial(RidgeEM().fit, X.astype(float), y)}
    else:
        peers = {
            "RidgeCV": partial(ridge.fit, X, y),
            "RidgeCV on float64": partial(ridge.fit, X.astype(float), y),
        }
    share = peak_memory(ours) / (np.prod(X.shape) * np.dtype(float).itemsize)
    times = {name: seconds(job, budget=1) for name, job in {"conjreg": ours, **peers}.items()}
    peer = min(peers, key=times.get)
    speed = f"{peer} {duration(times[peer])}", ratio(times[peer], times["conjreg"])
    return name, shape_text(X.shape), duration(times["conjreg"]), *speed, f"{share:.3f}"


def types():
    raw, usual = cr.Shrinkage(standardize=False), cr.Shrinkage()

    def rows():
        yield against_ridge("int8", *simulate_genotypes(1000, 20_000), usual)
        X, y = simulate_genotypes(2000, 50_000)
        yield against_ridge("int8", X, y, usual)
        yield against_ridge("int8, not standardised", X, y, raw)
        yield against_ridge("int8", *simulate_genotypes(300_000, 300), usual)
        X, y = simulate(1000, 20_000)
        yield against_ridge("float32", X.astype(np.float32), y, usual)
        densities = {(2000, 500_000): 0.002, (1000, 50_000): 0.1, (300_000, 1000): 0.005}
        for shape, density in densities.items():
            X = sparse.random_array(shape, density=density, format="csr", rng=0)
            rng = np.random.default_rng(0)
            y = X @ rng.normal(size=shape[1])
            y += y.std() * rng.normal(size=len(y))
            yield against_ridge(f"sparse, {density:.1%} filled", X, y, usual)

    print_table(["X", "shape", "conjreg", "fastest peer", "speed-up", "memory / float64 X"], rows())


def cluster():
    """Workers of one thread each, whose partitions are in their memory already."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    times = {}
    for workers in 1, 2:
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
        with LocalCluster(n_workers=workers, **options) as own, Client(own):
            for shape, chunks in PARTITIONS.items():
                X = da.random.default_rng(0).normal(size=shape, chunks=chunks).astype(np.float32)
                X = X.persist()
                noise = da.random.default_rng(1).normal(size=len(X), chunks=X.chunks[:1])
                y = (X[:, :300].sum(axis=1) + 15 * noise).persist()
                cr.fit(X, y)
                times[shape, workers] = seconds(partial(cr.fit, X, y))

    def row(shape):
        one, two = times[shape, 1], times[shape, 2]
        return shape_text(shape), duration(one), duration(two), ratio(one, two)

    print_table(["shape", "one worker", "two workers", "speed-up"], map(row, PARTITIONS))


def costs():
    """What an estimate for a large cluster rests on, each on one thread."""

    def row(rows, columns):
        X, y = simulate(rows, columns)
        task = partial(summarise, X, y, None, prior=cr.Shrinkage(), several=False, start=0)
        one = task()
        times = median_times({"summarise": task, "merge": lambda: one + one})
        size = f"{len(pickle.dumps(one)) / 1e6:.3g} MB"
        return [shape_text(X.shape), *map(duration, times.values()), size]

    with threadpool_limits(1):
        print_table(
            ["partition", "summarise", "merge two", "summary"],
            [row(100_000, 300), row(20_000, 2000)],
        )


if __name__ == "__main__":
    run_parts(__doc__, types, memory, genotypes, cluster, costs)
