"""Fixtures that read a file from its contents, or fit it on the command line."""

import json
import shlex

import pytest

import conjreg as cr
from conjreg._cli import main


@pytest.fixture
def read(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    def read(content, name="table.csv", samples=None, **options):
        samples = samples and write("sheet.csv", samples)
        return cr.read_table(write(name, content), samples=samples, **options)

    return read


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def coefficients(capsys):
    def fit(command):
        status = main(["fit", *shlex.split(command), "--json", "--no-loo"])
        out, err = capsys.readouterr()
        assert status == 0, err
        return [each["name"] for each in json.loads(out)["coef"]][1:]

    return fit
