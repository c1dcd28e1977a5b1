"""A small study with a factor and two responses, and its files."""

import numpy as np
import pandas as pd
from oracle import simulate

import conjreg as cr

values, acid = simulate(18, 5)
X = pd.DataFrame(values, [f"m{i}" for i in range(18)], ["g1", "g2", "h1", "h2", "7"])
X = X.assign(dose=[*"bcbcbcbc", *"abcab" * 2])
Y = pd.DataFrame({"y1": acid, "y2": np.cos(acid) + values[:, 0]}, X.index)
PRIOR, GROUPS = cr.Shrinkage(keep="dose"), {"G": ["g1", "g2"], "H": ["h1", "7"]}
FIT = "fit data.csv --y y1 --drop y2 --keep dose"


def write_files():
    """Write all of the mice, and the same in two batches, in the current folder."""
    table = X.join(Y).rename_axis("mouse")
    for name, rows in {"data": table, "first": table[:8], "rest": table[8:]}.items():
        rows.to_csv(f"{name}.csv")
