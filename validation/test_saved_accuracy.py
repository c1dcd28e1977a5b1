"""Saving turns a model to its principal axes. That must cost no digits on NIST's hard problems."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import conjreg as cr


@pytest.mark.parametrize("name", ["Norris", "Pontius", "NoInt1", "Longley", "Filip", "Wampler4"])
@pytest.mark.parametrize("prior", [cr.Reference(), cr.Shrinkage()], ids=["reference", "default"])
def test_nist_after_loading(data, tmp_path, name, prior):
    certified = json.loads((data / "nist" / "certified.json").read_text())[name]
    table = np.loadtxt(data / "nist" / certified["file"], delimiter=",", skiprows=1)
    y, X = table[:, 0], table[:, 1:]
    if certified["degree"]:
        X = X ** np.arange(1, certified["degree"] + 1)
    post = cr.fit(X, y, prior, intercept=certified["intercept"])
    post.save(tmp_path / "model")
    before, after = (each.summary()[["mean", "sd"]] for each in (post, cr.load(tmp_path / "model")))
    print(f"\n{name}: {np.abs(after / before - 1).max(axis=None):.0e}")
    assert_allclose(after, before, rtol=1e-13 if prior == cr.Reference() else 1e-8)
