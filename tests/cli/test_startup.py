"""The help, and the libraries that are loaded before they are needed."""

import subprocess
import sys

import pytest

COMMANDS = ["demo", "fit", "show", "predict", "update", "loo", "compare", "risk", "sample", "check"]
COMMANDS += ["scan", "select", "problem"]
NUMERICS = {"numpy", "scipy", "pandas", "matplotlib", "pymc"}


def test_help_imports_no_numerics():
    command = [sys.executable, "-X", "importtime", "-m", "conjreg", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert all(name in process.stdout for name in COMMANDS)
    assert "conjreg._cli.options" in imported
    assert not imported & NUMERICS


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_its_help(run, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        run(f"{command} --help")
    assert capsys.readouterr().out.startswith(f"usage: conjreg {command}")


def test_a_fit_to_arrays_imports_only_what_it_needs():
    script = (
        "import sys, conjreg; conjreg.fit([1, 2, 3, 5], [1, 3, 2, 7]).coef.interval();"
        "print(*sys.modules)"
    )
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not {"pandas", "polars", "scipy.stats", "scipy.optimize"} & set(process.stdout.split())


def test_a_command_does_not_load_what_only_a_few_of_them_need():
    """Every fit needs scipy.linalg, and in older releases that loads scipy.sparse itself."""
    script = (
        "import sys; from conjreg._cli import run, startup; startup.import_numpy_lightly();"
        "import scipy.linalg; needed = set(sys.modules); run(); loaded = set(sys.modules);"
        "import numpy; numpy.testing.assert_equal(1, 1);"
        "print(*loaded - needed, *loaded & {'numpy.f2py.rules'}, file=sys.stderr)"
    )
    process = subprocess.run(
        [sys.executable, "-c", script, "demo"], capture_output=True, text=True, check=True
    )
    loaded = set(process.stderr.split())
    slow = {"scipy.fft", "scipy.optimize", "scipy.sparse", "scipy.stats", "matplotlib", "pymc"}
    assert "conjreg._cli.dispatch" in loaded
    assert not loaded & {*slow, "numpy.f2py.rules"}
