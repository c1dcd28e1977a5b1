"""Ways to run a command in this process, in a folder of the test's own."""

import shlex

import pytest

from conjreg._cli import main, outputs


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command, and return its exit status, its standard output and its standard error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(outputs, "_DOTS_PER_INCH", 30)  # Small images are quicker to make.
    return lambda command: (main(shlex.split(command)), *capsys.readouterr())


@pytest.fixture
def output_of(run):
    """Run a command that must succeed, and return its standard output."""

    def output_of(command):
        status, out, err = run(command)
        assert status == 0, err
        return out

    return output_of


@pytest.fixture
def error_of(run):
    """Run a command that must be refused, and return its standard error."""

    def error_of(command):
        status, _, err = run(command)
        assert status == 1, err
        return err

    return error_of
