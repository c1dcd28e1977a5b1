"""Old packages, a disk that cannot be written to, and what the checks themselves rely on."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from conjreg._base import extras as _extras

ROOT = Path(__file__).parents[2]
needs_python = pytest.mark.skipif(
    sys.version_info < (3, 12), reason="needs the mcmc extra, and Python 3.12"
)


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Put an empty package with this version ahead of the real one."""

    def write(name, version):
        (tmp_path / f"{name}.py").touch()
        (record := tmp_path / f"{name}-{version}.dist-info").mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        monkeypatch.delitem(sys.modules, name, raising=False)
        monkeypatch.syspath_prepend(tmp_path)

    return write


@needs_python
@pytest.mark.parametrize(
    ("name", "version", "least"),
    [("arviz", "0.22.0", "1.1"), ("pymc", "5.28.1", "6.2"), ("h5netcdf", "1.7.3", "1.8")],
)
def test_an_old_package_is_named_with_the_remedy(name, version, least, install):
    install(name, version)
    expected = rf"This needs {name} {least} or later, but this is {version}\. .*\.\[mcmc\]"
    with pytest.raises(ImportError, match=expected):
        _extras.require("mcmc", "This", name)


@pytest.mark.parametrize("version", ["3.9.0", "3.10.0", "3.9.0rc1", "4.0.dev0+g1f"])
def test_versions_are_compared_as_numbers(version, install):
    install("matplotlib", version)
    assert _extras.require("plot", "A plot") is None


def test_the_version_in_use_counts_after_an_upgrade(monkeypatch):
    old = SimpleNamespace(__version__="1.5.2", __spec__=object())
    monkeypatch.setitem(sys.modules, "sklearn", old)
    with pytest.raises(ImportError, match=r"scikit-learn 1\.6 or later, but this is 1\.5\.2"):
        _extras.require("sklearn", "The estimator")


@pytest.mark.skipif(not (ROOT / ".ci").is_dir(), reason="needs a clone")
def test_the_versions_required_are_the_lower_bounds():
    pins = python(ROOT / ".ci" / "lower_bounds.py", check=True).stdout.split()
    assert {f"{name}=={least}" for name, least in _extras._OLDEST.items()} <= set(pins)


def test_gibbs_loops_compile_with_nowhere_to_cache_them(monkeypatch, tmp_path):
    numba = pytest.importorskip("numba", reason="needs the mcmc extra, and Python 3.12")
    from conjreg.models._gibbs.compiled import compiled

    (blocked := tmp_path / "__pycache__").touch()  # a file, which stops even the superuser
    (source := tmp_path / "loop.py").write_text("def twice(x):\n    return 2 * x\n")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(blocked))
    for variable in "HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(variable, str(blocked))
    defined = {"__name__": __name__}
    exec(compile(source.read_text(), source, "exec"), defined)
    twice = compiled(defined["twice"])
    assert twice(21) == 42
    assert twice.signatures


SKIPPING = """
import pytest

def test_a_file(data):
    pytest.skip("no such table")

def test_the_folder():
    pytest.skip("needs ../shared/data")

def test_a_package(data):
    pytest.importorskip("a_package_that_is_absent")

def test_something_else():
    pytest.skip("needs more memory")
"""


@pytest.mark.parametrize(
    ("present", "outcome"), [(True, "2 failed, 2 skipped, 1 error"), (False, "5 skipped")]
)
def test_a_skip_for_want_of_data_that_are_there_fails(present, outcome, tmp_path):
    (folder := tmp_path / "clone" / "validation").mkdir(parents=True)
    shutil.copy(ROOT / "validation" / "conftest.py", folder)
    (folder / "test_some.py").write_text(SKIPPING)
    (folder / "test_all.py").write_text(
        "import pytest\npytest.skip('needs ../shared/data', allow_module_level=True)"
    )
    if present:
        (tmp_path / "shared" / "data").mkdir(parents=True)
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = "-q", "--continue-on-collection-errors"
    result = python("-m", "pytest", *options, cwd=folder.parent, env=environment)
    assert result.stdout.splitlines()[-1].startswith(outcome)
