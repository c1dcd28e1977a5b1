"""Against NIST's certified regressions and the radiata pine benchmark of Friel and Wyse."""

import json

import numpy as np
import pandas as pd
import pytest
from tables import print_row

import conjreg as cr

NIST_DIGITS = {
    "Norris": 13,
    "Pontius": 13,
    "Longley": 13,
    "NoInt1": 14,
    "Wampler1": 11,
    "Wampler4": 11,
    "Filip": 7,
}


def correct_digits(ours, certified):
    """NIST's log relative error, which is absolute where the certified value is 0."""
    certified = np.array(certified, dtype=float)
    error = np.abs(ours - certified) / np.where(certified == 0, 1, np.abs(certified))
    return -np.log10(max(error.max(), 1e-15))


@pytest.mark.parametrize("name", NIST_DIGITS)
def test_nist(data, name):
    certified = json.loads((data / "nist" / "certified.json").read_text())[name]
    table = np.loadtxt(data / "nist" / certified["file"], delimiter=",", skiprows=1)
    y, X = table[:, 0], table[:, 1:]
    if certified["degree"]:
        X = X ** np.arange(1, certified["degree"] + 1)
    post = cr.fit(X, y, cr.Reference(), intercept=certified["intercept"])
    book = post.textbook()
    errors = post.coef.std() * np.sqrt((post.df - 2) / post.df)
    digits = {
        "estimates": correct_digits(post.coef.mean(), certified["estimates"]),
        "standard errors": correct_digits(errors, certified["standard_deviations"]),
        "residual sd": correct_digits(np.sqrt(book.noise_variance), certified["residual_sd"]),
    }
    print_row({"data": name} | {key: f"{value:.1f}" for key, value in digits.items()})
    assert post.df == certified["residual_df"]
    assert min(digits.values()) >= NIST_DIGITS[name]


@pytest.mark.parametrize("predictor", ["x", "z"])
def test_radiata_pine(data, predictor):
    pine = json.loads((data / "published.json").read_text(encoding="utf-8"))["radiata_pine"]
    table, stated = pd.read_csv(data / pine["file"]), pine["prior"]
    prior = cr.NormalGamma(
        stated["C_diagonal"], stated["mean"], stated["a"], stated["b"] / stated["a"]
    )
    post = cr.fit(table[predictor] - table[predictor].mean(), table["y"], prior)
    assert round(post.log_evidence, 8) == pine["published"]["log_evidence"][predictor]
