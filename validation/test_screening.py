"""The guards on codes for missing values and on rows of totals refuse no real data."""

import numpy as np
import pandas as pd

import conjreg as cr
from conjreg._inputs import training_data


def test_no_real_table_is_refused(data):
    """Each of a table's first columns serves as the response, with the others shrunk or kept."""
    paths = sorted(data.rglob("*.csv*"))
    assert paths
    for path in paths:
        table = pd.read_csv(path).select_dtypes("number").dropna().to_numpy(dtype=float)
        for j in range(min(table.shape[1], 25)):
            X = np.delete(table, j, axis=1)
            for prior in cr.Shrinkage(), cr.Shrinkage(keep=range(min(X.shape[1], 25))):
                accepted = training_data(X, table[:, j], None, prior, intercept=True)
                assert len(accepted.y) == len(table)
