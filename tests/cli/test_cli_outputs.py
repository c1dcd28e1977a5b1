import io
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import simulate

import conjreg as cr
from conjreg._cli import main

X, y = simulate(15, 4)
TABLE = pd.DataFrame(X, columns=["=1+1", "+b", "-c", "@d"]).assign(dose=["01", "x", "y"] * 5, y=y)
TABLE.index = pd.Index([f"=m{i}" for i in range(15)], name="@mouse")
POST = cr.fit(TABLE.drop(columns="y"), TABLE["y"], cr.Shrinkage(keep="dose"))
FIT = "fit data.csv --y y --keep dose"
NUMBER = re.compile(r"\d+\.\d+(?:e-\d+)?")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("data.csv")
    POST.save("model")
    return lambda command: (main(shlex.split(command)), *capsys.readouterr())


def table(text):
    return pd.read_csv(io.StringIO(text), index_col=0)


@pytest.mark.parametrize("options", ["", "--csv", "--json", "--level 0.5"])
def test_show_prints_what_fit_did(run, options):
    """A saved model is rotated to hide its rows, which changes the last digits."""
    fitted, shown = run(f"{FIT} --save saved --no-loo {options}"), run(f"show saved {options}")
    assert fitted[0] == shown[0] == 0
    assert NUMBER.split(fitted[1]) == NUMBER.split(shown[1])
    assert_allclose(*(np.array(NUMBER.findall(each[1]), float) for each in (fitted, shown)), 1e-10)


def test_the_coefficient_table_keeps_names_as_text(run):
    _, out, _ = run("show model --csv --level 0.9 --out coef.csv")
    assert Path("coef.csv").read_text() == out
    found, summary = table(out), POST.summary(0.9)
    assert found.index.tolist() == ["intercept", "'=1+1", "'+b", "'-c", "'@d", "dose[x]", "dose[y]"]
    assert_allclose(found[summary.columns], summary, rtol=1e-12)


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
    found = table(run(f"predict model new.csv {options}")[1])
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
    found = table(run("predict model new.csv")[1])
    assert found.index.tolist() == [1, 2][: len(rows)]
    assert_allclose(found["mean"], POST.predict(new).mean())


def test_numeric_ids_and_results_still_to_come(run):
    TABLE[:2].assign(id=[1007, 1003], y=["pending", 1]).to_csv("new.csv", index=False)
    found = table(run("predict model new.csv")[1])
    assert found["observed"].isna().to_dict() == {1007: True, 1003: False}


def test_labels_need_not_come_first(run):
    TABLE.assign(name=list("abcdefghijklmno")).to_csv("new.csv", index=False)
    assert table(run("predict model new.csv")[1]).index.tolist()[:2] == ["a", "b"]


def test_dropped_rows_leave_the_others_their_numbers(run):
    TABLE.assign(dose=["x", None, "y"] * 5).to_csv("new.csv", index=False)
    assert table(run("predict model new.csv --drop-missing")[1]).index.tolist()[:3] == [1, 3, 4]


def test_a_model_from_arrays_takes_columns_by_position(run):
    (post := cr.fit(X[:, :1], y)).save("model")
    Path("new.csv").write_text("dose\n1.5\n2\n")
    assert_allclose(table(run("predict model new.csv")[1])["mean"], post.predict([1.5, 2]).mean())


@pytest.mark.parametrize(
    ("command", "start"),
    [
        (f"{FIT} --plot f.png", b"\x89PNG"),
        ("show model --plot f.PDF", b"%PDF"),
        ("predict model data.csv --plot f.svg", b"<?xml"),
    ],
)
def test_figures(run, command, start):
    assert run(command)[0] == 0
    assert Path(command.split()[-1]).read_bytes().startswith(start)


REFUSED = {
    f"{FIT} --out data.csv": "is an input",
    f"{FIT} --save link.csv": "is an input",
    "fit other.csv --y y --samples data.csv --out ./data.csv": "is an input",
    "predict model data.csv --out data.csv": "is an input",
    f"{FIT} --save a.csv --out a.csv": "Two outputs",
    f"{FIT} --save kept --out nowhere/a.csv": "no folder",
    f"{FIT} --save other.csv": "is not a conjreg model",
    "fit absent.csv --y y --save other.csv": "is not a conjreg model",
    f"{FIT} --out locked.csv": "write-protected",
    f"{FIT} --out model.json": "is a saved model",
    f"{FIT} --save .": "it is a folder",
    "show data.csv": "not a conjreg model",
    "predict model other.csv --out a.csv --plot a.png": "needs that column",
    "predict model data.csv --transpose": "lacks 5 of the model's 5 columns",
}


@pytest.mark.parametrize("command", REFUSED)
def test_a_refusal_leaves_every_file_as_it_was(run, command):
    Path("link.csv").symlink_to("data.csv")
    TABLE.drop(columns="y").to_csv("other.csv")
    Path("locked.csv").touch(0o444)
    POST.save("model.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(command)
    assert (status, out) == (1, "")
    assert REFUSED[command] in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_redirected_input_is_not_overwritten(run):
    command = [sys.executable, "-m", "conjreg", "fit", "-", "--y", "y", "--out", "data.csv"]
    with open("data.csv") as file:
        assert b"is an input" in subprocess.run(command, stdin=file, capture_output=True).stderr


def test_practice_files_overwrite_nothing(run):
    assert run("demo --files practice")[0] == 0
    assert "exists already" in run("demo --files practice")[2]
