"""Time the scan against GEMMA on its mouse example, for docs/performance.md.

python -m benchmarks.scan [function] [prompt] [--full] [--example FOLDER]

GEMMA's two long jobs are timed on a part and scaled up. --full runs them whole, in a few minutes.
"""

import gzip
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import conjreg as cr
from benchmarks.timing import (
    duration,
    parser_of_parts,
    print_table,
    python,
    ratio,
    seconds,
    shape_text,
    timed,
)
from validation.plink import unpacked, write_bed

EXAMPLE, MICE = Path("/usr/share/doc/gemma/example"), "mouse_hs1940"


def gemma_time(folder, *options):
    run = partial(subprocess.run, ["gemma", *options], cwd=folder, check=True, capture_output=True)
    return timed(run)[0]


class Mice:
    """The mice with a CD8 count and the markers that GEMMA tests, in files for both programs."""

    def __init__(self, example, folder):
        stem = example / MICE
        fam, bim = (
            pd.read_csv(f"{stem}.{kind}.gz", sep=r"\s+", header=None) for kind in ("fam", "bim")
        )
        measured = fam[5].notna()
        G = unpacked(gzip.decompress(Path(f"{stem}.bed.gz").read_bytes()), len(fam))[measured]
        is_used = (bim[3] >= 0) & (np.abs(G.mean(axis=0) - 1) <= 0.98) & (G.min(axis=0) >= 0)
        self.folder, self.y = folder, fam[5][measured].to_numpy()
        self.chromosomes, self.names = bim[0][is_used].to_numpy(), bim[1][is_used].to_numpy()
        self.covariates = np.random.default_rng(0).normal(size=(len(self.y), 10))
        write_bed(folder / "mice.bed", [G[:, is_used]])
        bim[is_used].to_csv(folder / "mice.bim", sep="\t", header=False, index=False)
        fam[measured].iloc[:, :6].to_csv(folder / "mice.fam", sep="\t", header=False, index=False)
        np.savetxt(folder / "covariates", np.column_stack([np.ones_like(self.y), self.covariates]))

    def scan(self, covariates=0, leave_out=None):
        """The seconds taken to read the genotypes and scan them, and the p-values."""
        start = time.perf_counter()
        X = unpacked((self.folder / "mice.bed").read_bytes(), len(self.y))
        if covariates:
            X = np.hstack([self.covariates[:, :covariates], X])
        p = cr.scan(X, self.y, cr.Shrinkage(keep=range(covariates)), leave_out=leave_out).table["p"]
        return time.perf_counter() - start, p.to_numpy()

    def kinship(self, markers):
        return self._gemma(markers, "-gk", "2")

    def tests(self, markers, *options):
        """GEMMA's seconds with the latest kinship, and a p-value for each marker that it tested."""
        taken = self._gemma(markers, "-k", "output/result.sXX.txt", "-lmm", "1", *options)
        found = pd.read_csv(self.folder / "output" / "result.assoc.txt", sep="\t", index_col="rs")
        return taken, found["p_wald"].reindex(self.names).to_numpy()

    def _gemma(self, markers, *options):
        (self.folder / "markers").write_text("\n".join(self.names[markers]) + "\n")
        return gemma_time(self.folder, "-bfile", "mice", "-snps", "markers", *options)


def with_covariates(mice, full):
    """Unless `full`, two short runs give the cost of starting and that of each marker."""
    if full:
        return mice.tests(slice(None), "-c", "covariates")
    least, _ = mice.tests(slice(1), "-c", "covariates")
    taken, p = mice.tests(slice(None, None, 20), "-c", "covariates")
    return least + (taken - least) * len(p) / np.isfinite(p).sum(), p


def by_chromosome(mice, full):
    """Unless `full`, the chromosome of the most usual size stands for them all."""
    labels, sizes = np.unique(mice.chromosomes, return_counts=True)
    chosen = labels if full else labels[[np.abs(sizes - sizes.mean()).argmin()]]
    total, p = 0.0, np.full(len(mice.names), np.nan)
    for label in chosen:
        own = mice.chromosomes == label
        total += mice.kinship(~own)
        taken, found = mice.tests(own)
        total, p[own] = total + taken, found[own]
    return total * len(labels) / len(chosen), p


def function(options, folder):
    mice = Mice(options.example, folder)
    mice.scan()  # loads the libraries
    kinship = mice.kinship(slice(None))
    jobs = {
        "scan": (mice.scan(), kinship, mice.tests(slice(None))),
        "10 covariates": (mice.scan(10), kinship, with_covariates(mice, options.full)),
        "leave_out": (mice.scan(0, mice.chromosomes), 0, by_chromosome(mice, options.full)),
    }
    rows = []
    for name, ((ours, p), for_kinship, (for_tests, their_p)) in jobs.items():
        peer, difference = for_kinship + for_tests, np.nanmax(np.abs(np.log10(p / their_p)))
        rows.append([name, duration(ours), duration(peer), ratio(peer, ours), f"{difference:.0e}"])
    shape = shape_text((len(mice.y), len(mice.names)))
    print_table([shape, "conjreg", "GEMMA", "speed-up", "difference in log10 p"], rows)


def prompt(options, folder):
    for name in f"{MICE}.bed", f"{MICE}.bim", f"{MICE}.fam":
        (folder / name).write_bytes(gzip.decompress((options.example / f"{name}.gz").read_bytes()))
    words = f"-m conjreg scan {MICE}.bed --y phenotype --out scan.csv".split()
    ours = seconds(python(*words, folder=folder))
    peer = gemma_time(folder, "-bfile", MICE, "-gk", "2")
    peer += gemma_time(folder, "-bfile", MICE, "-k", "output/result.sXX.txt", "-lmm", "1")
    row = MICE, duration(ours), duration(peer), ratio(peer, ours)
    print_table(["files", "conjreg scan", "GEMMA's two commands", "speed-up"], [row])


def main():
    parser = parser_of_parts(__doc__, [function, prompt])
    parser.add_argument("--full", action="store_true", help="run the long jobs whole")
    parser.add_argument("--example", type=Path, default=EXAMPLE, help="GEMMA's example, gzipped")
    options = parser.parse_args()
    if not (shutil.which("gemma") and (options.example / f"{MICE}.bed.gz").exists()):
        print("Skipped GEMMA. On Debian: apt install gemma gemma-doc. Elsewhere, give --example.\n")
        return
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            part(options, Path(folder))


if __name__ == "__main__":
    main()
