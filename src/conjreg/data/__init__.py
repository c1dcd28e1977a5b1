"""The built-in example. The NOTICE file beside it has the credit and the licence."""

from importlib.resources import files

import pandas as pd

from .._base import listing

__all__ = ["nutrimouse"]

_ACID_COLUMNS = slice(2, 23)  # in the file they follow genotype and diet


def nutrimouse(response: str = "C18.1n.7") -> "tuple[pd.DataFrame, pd.Series[float]]":
    """Load the liver gene expression and fatty acids of 40 mice (Martin et al., Hepatology, 2007).

    Parameters
    ----------
    response : str, default "C18.1n.7"
        One of the 21 fatty acids. The default is vaccenic acid.

    Returns
    -------
    X : pandas.DataFrame, shape (40, 122)
        The categorical columns `genotype` and `diet`, then 120 genes.
    y : pandas.Series
        The fatty acid's concentration.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> X.shape, y.name
    ((40, 122), 'C18.1n.7')
    """
    with (files(__name__) / "nutrimouse.csv").open("rb") as file:
        table = pd.read_csv(file)
    acids = list(table.columns[_ACID_COLUMNS])
    if response not in acids:
        choices = listing(acids, most=len(acids))
        raise ValueError(f"response must be one of {choices}; got {response!r}.")
    # The controls come first, which makes them the reference levels.
    controls_first = {
        "genotype": pd.CategoricalDtype(["wt", "ppar"]),
        "diet": pd.CategoricalDtype(["ref", "coc", "fish", "lin", "sun"]),
    }
    return table.drop(columns=acids).astype(controls_first).copy(), table[response]
