"""A table whose names a spreadsheet would take for formulas, its fit, and their files."""

import io

import pandas as pd
from oracle import simulate

import conjreg as cr

X, y = simulate(15, 4)
TABLE = pd.DataFrame(X, columns=["=1+1", "+b", "-c", "@d"]).assign(dose=["01", "x", "y"] * 5, y=y)
TABLE.index = pd.Index([f"=m{i}" for i in range(15)], name="@mouse")
POST = cr.fit(TABLE.drop(columns="y"), TABLE["y"], cr.Shrinkage(keep="dose"))


def write_files():
    """Write the table and its saved fit in the current folder."""
    TABLE.to_csv("data.csv")
    POST.save("model")


def read_table(text):
    return pd.read_csv(io.StringIO(text), index_col=0)
