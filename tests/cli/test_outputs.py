"""The tables, figures and models that commands write, and the files that they spare."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cli.formula_names import POST, TABLE, read_table, write_files
from numpy.testing import assert_allclose

FIT = "fit data.csv --y y --keep dose"
NUMBER = re.compile(r"\d+\.\d+(?:e-\d+)?")


@pytest.fixture(autouse=True)
def _files(run):
    write_files()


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
    found, summary = read_table(out), POST.summary(0.9)
    assert found.index.tolist() == ["intercept", "'=1+1", "'+b", "'-c", "'@d", "dose[x]", "dose[y]"]
    assert_allclose(found[summary.columns], summary, rtol=1e-12)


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
