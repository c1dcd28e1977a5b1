"""The built-in example. The NOTICE file beside it has the credit and the licence."""

from importlib.resources import files

import pandas as pd

from .._base import listing

__all__ = ["nutrimouse"]


def nutrimouse(response: str = "C18.1n.7") -> "tuple[pd.DataFrame, pd.Series[float]]":
    """Liver gene expression and fatty acids of 40 mice (Martin et al., Hepatology, 2007).

    Parameters
    ----------
    response : one of the 21 fatty acids; the default is vaccenic acid.

    Returns
    -------
    X : 40 rows: the categorical columns `genotype` and `diet`, then 120 genes.
    y : the fatty acid's concentration.

    >>> X, y = nutrimouse()
    >>> X.shape, y.name
    ((40, 122), 'C18.1n.7')
    """
    with (files(__name__) / "nutrimouse.csv").open("rb") as file:
        table = pd.read_csv(file)
    acids = list(table.columns[2:23])
    if response not in acids:
        raise ValueError(f"response must be one of {listing(acids, most=21)}; got {response!r}.")
    # The controls come first, which makes them the reference levels.
    controls_first = {
        "genotype": pd.CategoricalDtype(["wt", "ppar"]),
        "diet": pd.CategoricalDtype(["ref", "coc", "fish", "lin", "sun"]),
    }
    return table.drop(columns=acids).astype(controls_first).copy(), table[response]
