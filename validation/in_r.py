"""Running a peer in R. Each package may be in the R that RSCRIPT names, or in any R on PATH."""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np


@cache
def rscript_with(package):
    """The first Rscript that has the package, or None."""
    named = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    on_path = (shutil.which("Rscript", path=folder) for folder in os.get_exec_path())
    for rscript in dict.fromkeys(filter(None, [named, *on_path])):
        query = f'cat(system.file(package = "{package}"))'
        if subprocess.run([rscript, "-e", query], capture_output=True).stdout:
            return rscript
    return None


def how_to_get(package):
    return f"could not import {package}: install it in R, and put Rscript on PATH or in RSCRIPT"


def numbers_from_r(script, data, package):
    """The numbers that the script prints.

    The script finds a frame in data.csv, and an array's doubles, row by row, in data.bin.
    """
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(data, np.ndarray):
            data.tofile(Path(folder, "data.bin"))
        else:
            data.to_csv(Path(folder, "data.csv"), index=False)
        Path(folder, "fit.R").write_text(script)
        printed = subprocess.check_output([rscript_with(package), "fit.R"], cwd=folder, text=True)
    return [float(word) for word in printed.split()]
