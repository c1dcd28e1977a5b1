"""Time every feature against the linear algebra that it needs, for docs/performance.md.

python -m benchmarks.features                              a table for each topic
python -m benchmarks.features columns --shapes 300x5000    some topics, or other shapes
python -m benchmarks.features --memory                     peak memory, in place of time
"""

import logging
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib

from benchmarks.features import calls, prompt
from benchmarks.features.case import Case
from benchmarks.timing import (
    duration,
    parse_shape,
    parser_of_parts,
    peak_memory,
    print_table,
    ratio,
    seconds,
    shape_text,
)

SHAPES = [(50, 400), (150, 12_000), (30_000, 80)]
TOPICS = [
    calls.priors,
    calls.inputs,
    calls.results,
    calls.columns,
    calls.outcomes,
    calls.estimators,
    calls.draws,
    calls.files,
    calls.plots,
    prompt.commands,
]


def time_cell(job, bare_cost):
    taken = seconds(job)
    return f"{duration(taken)}, {ratio(taken, bare_cost)}"


def memory_cell(job, _):
    return f"{peak_memory(job) / 1e6:,.1f} MB"


def print_topic(topic, cases, cell):
    columns = [{name: cell(job, cost) for name, cost, job in topic(case)} for case in cases]
    names = max(columns, key=len)  # Some priors need tall data.
    print_table(
        [topic.__name__, *(shape_text(case.X.shape) for case in cases)],
        ([name, *(column.get(name, "") for column in columns)] for name in names),
    )


def main():
    parser = parser_of_parts(__doc__, TOPICS)
    parser.add_argument("--shapes", nargs="+", type=parse_shape, default=SHAPES, metavar="NxP")
    parser.add_argument("--memory", action="store_true", help="of the jobs called from Python")
    options = parser.parse_args()
    matplotlib.use("agg")
    warnings.filterwarnings("ignore", "The evidence is highest")
    logging.getLogger("conjreg").setLevel(logging.ERROR)
    with TemporaryDirectory() as folder:
        cases = [Case(shape, Path(folder, str(i))) for i, shape in enumerate(options.shapes)]
        for topic in options.parts:
            if not options.memory:
                print_topic(topic, cases, time_cell)
            elif topic is not prompt.commands:
                print_topic(topic, cases, memory_cell)


if __name__ == "__main__":
    main()
