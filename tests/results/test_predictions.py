"""What a table of predictions has: a distance for each row, and no prob_positive for a 0/1 y."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import design, shrinkage, simulate
from priors import PRIORS

import conjreg as cr
from conjreg._cli import main


@pytest.mark.parametrize("shape", [(300, 5), (60, 40), (40, 400)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_distance_is_leverage_over_about_the_largest_left_out(shape, weighted):
    X, y = simulate(shape[0] + 10, shape[1])
    new, X, y = X[:10], X[10:], y[10:]
    weights = np.linspace(10, 50, len(y)) if weighted else np.ones(len(y))
    H, C = design(X), shrinkage(X, keep=[0], weights=weights)[0] / 0.5
    inverse = np.linalg.inv(np.diag(C) + H.T * weights @ H)
    own, leverage = (np.einsum("ij,jk,ik->i", h, inverse, h) for h in (H, design(new)))
    expected = leverage / (own / (1 - weights * own)).max()
    post = cr.fit(X, y, cr.Shrinkage(0.5, keep=0), weights=weights)
    ratios = post.predict(new).summary()["distance"] / expected
    assert_allclose(ratios, ratios[0])
    assert 0.5 < ratios[0] < 2


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("shape", [(60, 4), (20, 60)])
def test_unlogged_rows_are_named_and_honest_ones_are_not(caplog, prior, shape):
    X, y = simulate(shape[0] + 20, shape[1])
    X = 8 + X / 2
    post = cr.fit(X[20:], y[20:], PRIORS[prior](shape[1] + 1))
    new = pd.DataFrame(np.vstack([X[:20], 2 ** X[0]]), [*range(20), "raw"]).add_prefix("x")
    assert post.predict(new[:20]).summary()["distance"].max() < 5
    post.predict(new).mean()
    assert not caplog.text
    assert post.predict(new, noise=False).summary()["distance"]["raw"] > 100
    assert "1 of 21 new rows, namely raw (" in caplog.text


def test_a_y_without_signal_does_not_hide_a_far_row():
    X, y = simulate(20, 60)
    assert cr.fit(X, y, cr.Shrinkage(0)).predict(100 * X[0]).summary()["distance"][0] > 100


@pytest.mark.parametrize("keep", ["site", ()])
@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_row_of_a_rare_level_is_not_far(keep, rare):
    X, y = simulate(2000, 2)
    sites = pd.Categorical([rare] * 2 + ["m", "n"] * 999)
    frame = pd.DataFrame(X, columns=["u", "v"]).assign(site=sites)
    post = cr.fit(frame, y, cr.Shrinkage(keep=keep))
    assert post.predict(frame).summary()["distance"].max() < 2


def test_every_route_gives_the_same_distance(tmp_path):
    X, y = simulate(30, 12)
    (updated := cr.fit(X[:8], y[:8]).update(X[8:], y[8:])).save(tmp_path / "model")
    expected = cr.fit(X, y).predict(X + 1).summary()["distance"]
    for post in updated, cr.load(tmp_path / "model"), cr.fit_many(X, np.c_[y, y**2]):
        assert_allclose(post.predict(X + 1).summary()["distance"][:30], expected, rtol=1e-6)


def test_predictions_of_a_binary_response_have_no_prob_positive(tmp_path):
    X, y = simulate(30, 4)
    classes = y > np.median(y)
    (post := cr.fit(X, classes)).save(tmp_path / "model")
    updated, many = post.update(X[0] + 1, 1), cr.fit_many(X, np.c_[classes, ~classes])
    for each in post, cr.load(tmp_path / "model"), updated, many:
        assert "prob_positive" not in repr(each.predict(X).summary())
    assert "prob_positive" in post.summary()
    assert "prob_positive" in post.update(X[0] + 1, 2).predict(X).summary()


def test_the_command_names_far_samples_by_their_labels(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = simulate(30, 4)
    frame = pd.DataFrame(X, pd.Index([f"s{i}" for i in range(30)], name="sample")).add_prefix("g")
    frame.assign(y=(y > 10).astype(int)).to_csv("train.csv")
    frame[:3].mul([1, 100, 1], axis=0).to_csv("new.csv")
    main(["fit", "train.csv", "--y", "y", "--save", "model"])
    capsys.readouterr()
    main(["predict", "model", "new.csv"])
    out, err = capsys.readouterr()
    assert out.startswith('"sample","mean","sd","lower","upper","distance",')
    assert "1 of 3 new rows, namely s1 (" in err


def test_each_of_several_responses_is_binary_or_not():
    X, y = simulate(30, 4)
    Y = pd.DataFrame({"class": y > 10, "amount": y}).astype(float)
    many = cr.fit_many(X[:20], Y[:20]).update(X[20:], Y[20:][["amount", "class"]])
    table = many.predict(X).summary()
    assert table.columns[-2:].tolist() == ["prob_positive", "distance"]
    assert table.loc["class", "prob_positive"].isna().all()
    assert table.loc["amount", "prob_positive"].notna().all()
    assert "prob_positive" not in many["class"].predict(X).summary()


@pytest.mark.parametrize(("classes", "shown"), [((1, 2), False), ((-1, 3), False), ((-1, 1), True)])
def test_two_classes_have_prob_positive_only_if_zero_is_midway(classes, shown, tmp_path):
    X, y = simulate(30, 4)[0], np.repeat(classes, 15)
    cr.fit(X[:20], y[:20]).update(X[20:], y[20:]).save(tmp_path / "model")
    post = cr.load(tmp_path / "model")
    assert ("prob_positive" in post.predict(X).summary()) == shown
    assert "prob_positive" in post.update(X[0] + 1, 0.5).predict(X).summary()
