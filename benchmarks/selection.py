"""Time `select` beside susieR, for docs/performance.md.

python -m benchmarks.selection
"""

import pandas as pd

import conjreg as cr
from benchmarks.timing import DATA, duration, has_data, has_r, print_table, shape_text, timed
from validation.in_r import numbers_from_r

# Each table's file and response.
TABLES = {
    "riboflavin": ("riboflavin.csv.gz", "y"),
    "wheat": ("wheat.csv.gz", "yield_env1"),
    "US crime, enumerated": ("selection/uscrime_log.csv", "y"),
}
SUSIE = """
table <- as.matrix(read.csv("data.csv"))
invisible(loadNamespace("susieR"))
cat(system.time(susieR::susie(table[, -1], table[, 1]))[["elapsed"]])
"""


def row(name):
    file, response = TABLES[name]
    table = pd.read_csv(DATA / file)
    X, y = table.drop(columns=response).filter(regex="^(?!yield)"), table[response]

    def select():
        found = cr.select(X, y)
        return found.monte_carlo_error, found.credible_sets()["set"].nunique()

    ours, (error, sets) = timed(select)
    [peer] = numbers_from_r(SUSIE, pd.concat([y, X], axis=1), "susieR")
    return name, shape_text(X.shape), duration(ours), f"{error:.3f}", sets, duration(peer)


if __name__ == "__main__" and has_data() and has_r("susieR"):
    print_table(["data", "shape", "select", "error", "sets", "susieR"], map(row, TABLES))
