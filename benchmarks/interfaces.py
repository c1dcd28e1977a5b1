"""Time `conjreg fit` on a CSV file against a script, for docs/performance.md.

python -m benchmarks.interfaces [--shapes 300x5000 ...]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import (
    duration,
    median_times,
    parse_shape,
    print_table,
    python,
    ratio,
    shape_text,
    simulate,
    write_csv,
)

SHAPES = [(200, 20_000), (1_000, 5_000)]
DIGITS = [6, 17]

# RidgeCV is given arrays, since it takes a second longer over a wide frame.
SCRIPT = """
import sys, numpy, pandas
from sklearn.linear_model import RidgeCV
table = pandas.read_csv(sys.argv[1]).to_numpy()
print(RidgeCV(alphas=numpy.logspace(-2, 6, 30)).fit(table[:, 1:], table[:, 0]).coef_)
"""


def row(shape, digits):
    X, y = simulate(*shape)
    with TemporaryDirectory() as folder:
        write_csv(path := Path(folder, "table.csv"), {"y": y}, X, digits)
        contenders = {
            "conjreg": python("-m", "conjreg", "fit", path, "--y", "y"),
            "script": python("-c", SCRIPT, path),
        }
        ours, script = median_times(contenders, pause=0).values()
        size = f"{path.stat().st_size / 1e6:,.0f} MB"
    return shape_text(shape), digits, size, duration(ours), duration(script), ratio(script, ours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shapes", nargs="+", type=parse_shape, default=SHAPES, metavar="NxP")
    print_table(
        ["shape", "digits", "file", "conjreg fit", "script", "speed-up"],
        [row(shape, digits) for shape in parser.parse_args().shapes for digits in DIGITS],
    )
