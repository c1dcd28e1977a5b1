"""A kept column of a few whole numbers is a slope, and a note says so."""

import numpy as np
import pandas as pd
import pytest
from oracle import simulate

import conjreg as cr
from conjreg._cli import main
from conjreg._reduction.sufficient import summarise

values, y = simulate(40, 3)
X = pd.DataFrame(values).add_prefix("g").assign(batch=np.repeat([101, 102, 205, 300], 10))
PRIOR = cr.Shrinkage(keep="batch")
NOTE = "fitted as a slope: 'batch' (4 values, 101 to 300)"


def is_noted(post):
    return any("slope" in note for note in post.notes)


def test_every_route_gives_the_note(tmp_path):
    cr.fit(X[:20], y[:20], PRIOR).save(tmp_path / "two batches")
    cr.load(tmp_path / "two batches").update(X[20:], y[20:]).save(tmp_path / "all")
    for post in cr.fit(X, y, PRIOR), cr.load(tmp_path / "all"), cr.fit_many(X, y, PRIOR)[0]:
        assert NOTE in post.notes[0]
        assert "make the column categorical" in post.notes[0]
    first, second = (
        summarise(X[rows], y[rows], None, prior=PRIOR, several=False, start=rows.start)
        for rows in (slice(0, 10), slice(10, 40))
    )
    assert (first + second).statistics.observations.whole_values == {3: [101, 102, 205, 300]}


@pytest.mark.parametrize("batch", [[0, 1] * 20, [1, 2] * 20, range(40), [0.5, 1, 2, 3] * 10])
def test_other_kept_columns_get_none(batch):
    assert not is_noted(cr.fit(X.assign(batch=batch), y, PRIOR))


def test_shrunk_columns_and_values_that_do_not_repeat_get_none(tmp_path):
    assert not is_noted(cr.fit(X, y))
    few = cr.fit(X[::7], y[::7], PRIOR)
    assert not is_noted(few)
    few.save(tmp_path / "model")
    assert not cr.load(tmp_path / "model")._observations.whole_values


def test_codes_that_cycle_through_many_rows_are_found():
    long, response = simulate(16_000, 1)
    assert is_noted(cr.fit(np.c_[long, np.arange(16_000) % 4], response, cr.Shrinkage(keep=1)))


def test_the_command_points_to_its_option(tmp_path, capsys):
    X.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    main(["fit", str(tmp_path / "data.csv"), "--y", "y", "--keep", "batch"])
    assert "--factor" in capsys.readouterr().out
