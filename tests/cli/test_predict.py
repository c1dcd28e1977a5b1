"""`conjreg predict`: how it reads new rows, and how it labels them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.formula_names import POST, TABLE, X, read_table, write_files, y
from numpy.testing import assert_allclose

import conjreg as cr


@pytest.fixture(autouse=True)
def _files(run):
    write_files()


@pytest.mark.parametrize(
    ("options", "arguments", "kind"),
    [
        ("", {}, "new observation"),
        ("--no-noise", {"noise": False}, "regression mean"),
        ("--weights W", {"weights": np.arange(1, 16)}, "new observation"),
    ],
)
def test_predictions_carry_their_labels_and_say_what_they_are(run, options, arguments, kind):
    TABLE.iloc[:, ::-1].assign(w=range(1, 16), note="a").rename(columns=str.upper).to_csv("new.csv")
    expected = POST.predict(TABLE, **arguments).summary().assign(observed=y)
    found = read_table(run(f"predict model new.csv {options}")[1])
    assert [found.index.name, *found.index] == [f"'{text}" for text in ["@mouse", *TABLE.index]]
    assert set(found["interval"]) == {kind}
    assert_allclose(found[expected.columns], expected, rtol=1e-9)

    assert run(f"predict model new.csv {options} --out new.json")[:2] == (0, "")
    record = json.loads(Path("new.json").read_text())
    assert (record["interval"], record["level"]) == (kind, 0.95)
    found = pd.DataFrame(record["predictions"]).set_index("id")
    assert found.index.tolist() == TABLE.index.tolist()
    assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("rows", [[0, 3], [1], [1, 2]])
def test_a_few_new_rows_are_read_as_the_model_needs(run, rows):
    """Alone, "01" would be a number, and a first column of distinct levels would be labels."""
    new = TABLE.iloc[rows, 4::-1]
    new.to_csv("new.csv", index=False)
    found = read_table(run("predict model new.csv")[1])
    assert found.index.tolist() == [1, 2][: len(rows)]
    assert_allclose(found["mean"], POST.predict(new).mean())


def test_numeric_ids_and_results_still_to_come(run):
    TABLE[:2].assign(id=[1007, 1003], y=["pending", 1]).to_csv("new.csv", index=False)
    found = read_table(run("predict model new.csv")[1])
    assert found["observed"].isna().to_dict() == {1007: True, 1003: False}


def test_labels_need_not_come_first(run):
    TABLE.assign(name=list("abcdefghijklmno")).to_csv("new.csv", index=False)
    assert read_table(run("predict model new.csv")[1]).index.tolist()[:2] == ["a", "b"]


def test_dropped_rows_leave_the_others_their_numbers(run):
    TABLE.assign(dose=["x", None, "y"] * 5).to_csv("new.csv", index=False)
    assert read_table(run("predict model new.csv --drop-missing")[1]).index.tolist()[:3] == [
        1,
        3,
        4,
    ]


def test_a_model_from_arrays_takes_columns_by_position(run):
    post = cr.fit(X[:, :1], y)
    post.save("model")
    Path("new.csv").write_text("dose\n1.5\n2\n")
    assert_allclose(
        read_table(run("predict model new.csv")[1])["mean"], post.predict([1.5, 2]).mean()
    )
