"""The guards on codes for missing values and on rows of totals refuse no real data."""

import pandas as pd

import conjreg as cr
from conjreg._inputs.intake import training_data


def test_no_real_table_is_refused(data):
    """Each of a table's first columns serves as the response, with the others shrunk or kept."""
    paths = sorted(data.rglob("*.csv*"))
    assert paths
    for path in paths:
        table = pd.read_csv(path).select_dtypes("number").dropna().to_numpy(dtype=float)
        for j in range(min(table.shape[1], 25)):
            X = table[:, [k for k in range(table.shape[1]) if k != j]]
            for prior in cr.Shrinkage(), cr.Shrinkage(keep=range(min(X.shape[1], 25))):
                assert len(training_data(X, table[:, j], None, prior, True).y) == len(table)
