"""How often honest new rows are named as far from the training data. `pytest -s` prints it."""

import numpy as np
import pandas as pd
import pytest

import conjreg as cr
from conjreg._results.predictions import FAR

# Each file's response, other columns that are no predictors, and kept columns.
SETS = {
    "diabetes.csv": ("y", [], []),
    "eyedata.csv.gz": ("y", [], []),
    "nutrimouse.csv": ("C16.0", [], ["genotype", "diet"]),
    "radiata_pine.csv": ("y", [], []),
    "riboflavin.csv.gz": ("y", [], []),
    "wheat.csv.gz": ("yield_env1", ["yield_env2", "yield_env4", "yield_env5"], []),
    "mixed/sleepstudy.csv": ("Reaction", [], ["Days"]),
    "outcomes/colon.csv.gz": ("tumour", [], []),
    "outcomes/gse7390.csv.gz": ("days", ["event"], ["age", "size"]),
    "outcomes/pima.csv.gz": ("diabetes", [], []),
    "selection/uscrime_log.csv": ("y", [], []),
}


def held_out_distances(X, y, prior):
    folds = np.random.default_rng(0).permutation(len(y)) % 10
    tables = [
        cr.fit(X[folds != fold], y[folds != fold], prior).predict(X[folds == fold]).summary()
        for fold in range(10)
    ]
    return pd.concat(tables)["distance"]


@pytest.mark.parametrize("file", SETS)
def test_held_out_rows_of_real_data_are_not_named(data, file):
    response, others, keep = SETS[file]
    table = pd.read_csv(data / file, dtype={"Subject": "category"})
    X = table.drop(columns=[response, *others])
    distances = held_out_distances(X, table[response], cr.Shrinkage(keep=keep))
    print(f"\n{file}: {len(X)} rows, median {distances.median():.2f}, most {distances.max():.2f}")
    assert distances.max() < FAR


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "counts": lambda rng, shape: rng.negative_binomial(2, 0.2, shape),
    "rare markers": lambda rng, shape: rng.binomial(2, 0.01, shape),
}


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_rows_are_seldom_named(kind):
    rng, distances = np.random.default_rng(0), []
    for rows, columns in [(20, 3), (30, 25), (40, 1000), (500, 10)] * 5:
        X = KINDS[kind](rng, (rows + 200, columns))
        y = X @ rng.normal(size=columns) / np.sqrt(columns) + rng.normal(size=len(X))
        distances.append(cr.fit(X[:rows], y[:rows]).predict(X[rows:]).summary()["distance"])
    named = np.mean(np.concatenate(distances) > FAR)
    print(f"\n{kind}: {named:.2%} named")
    assert named < 0.01
