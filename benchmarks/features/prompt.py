"""The jobs that are run from the prompt."""

from functools import partial

import numpy as np

from benchmarks.timing import python, seconds, write_csv


def commands(case):
    """The bare costs include starting Python with the libraries, and NumPy's own reader."""
    folder = case.folder
    time, event = case.times.T
    tables = {
        "all.csv": ({"y": case.y}, case.X),
        "new.csv": ({"y": case.y_new[: case.added]}, case.X_new[: case.added]),
        "sparse.csv": ({"y": case.y_sparse}, case.X),
        "classes.csv": ({"y": case.is_high}, case.X),
        "times.csv": ({"time": time, "event": event}, case.X),
        "cages.csv": ({"y": case.y, "cage": case.cage}, case.X),
    }
    for name, (columns, X) in tables.items():
        write_csv(folder / name, columns, X)

    def reading_cost(name):
        return seconds(partial(np.loadtxt, folder / name, delimiter=",", skiprows=1))

    def conjreg(words):
        return python("-m", "conjreg", *words.split(), folder=folder)

    start_cost = seconds(python("-c", "import pandas, scipy.linalg, scipy.special"))
    binary_cost = start_cost + case.summary_cost
    text_cost = binary_cost + reading_cost("all.csv")
    saved_cost = start_cost + case.load_cost + case.eigen_cost + case.vectors_cost
    new_cost = saved_cost + reading_cost("new.csv")
    conjreg("fit all.csv --y y --save saved")()
    jobs = {
        "fit": (text_cost, "fit all.csv --y y"),
        "fit, logit": (text_cost, "fit classes.csv --y y --family logit"),
        "fit, survival": (text_cost, "fit times.csv --y time event --family survival"),
        "fit, a random term": (text_cost, "fit cages.csv --y y --random cage"),
        "fit, capped": (text_cost, "fit all.csv --y y --capped"),
        "fit, `.h5ad` file": (binary_cost, f"fit {case.h5ad.name} --y y"),
        "scan": (text_cost, "scan all.csv --y y"),
        "scan, `.bed` file": (binary_cost, f"scan {case.bed.name} --y phenotype"),
        "select": (text_cost, "select sparse.csv --y y"),
        "show, as CSV": (saved_cost, "show saved --csv"),
        "predict": (new_cost, "predict saved new.csv"),
        "update": (new_cost, "update saved new.csv"),
        "loo": (text_cost, "loo saved all.csv"),
    }
    for name, (cost, words) in jobs.items():
        yield name, cost, conjreg(words)
