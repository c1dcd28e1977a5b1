"""Jobs that are too large are refused before they start, with their size and the way out."""

import subprocess
import sys
import zipfile

import dask.array as da
import numpy as np
import pytest
from oracle import simulate
from scipy import sparse

import conjreg as cr
from conjreg import _limits, _saved
from conjreg._reader import _lines

X, y = simulate(30, 20_000)


@pytest.fixture
def free(monkeypatch):
    def leave(size):
        monkeypatch.setattr(_limits, "_NEGLIGIBLE", 0)
        monkeypatch.setattr(_limits, "_free_memory", lambda: [size])

    return leave


@pytest.mark.parametrize(
    "build",
    [sparse.csr_array, lambda shape: np.broadcast_to(0.0, shape), da.zeros],
    ids=["sparse", "dense", "dask"],
)
@pytest.mark.parametrize(("shape", "side"), [((10**5, 10**6), "rows"), ((10**6, 10**5), "columns")])
def test_the_short_side(build, shape, side):
    with pytest.raises(ValueError, match=f"400.0 GB .* limit of 40,000 .* Use fewer {side}"):
        cr.fit(build(shape), np.arange(shape[0]))


def test_a_copy_that_does_not_fit_points_to_a_mapped_file(free, tmp_path):
    free(4e6)
    with pytest.raises(ValueError, match=r"needs 5 MB of memory, but only 4 MB is free.*mmap_mode"):
        cr.fit(X, y)
    np.save(tmp_path / "X.npy", X)
    post = cr.fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    with pytest.raises(ValueError, match="This update needs 15 MB"):
        post.update(X[:1], y[:1])
    with pytest.raises(ValueError, match="float64 copy of X"):
        cr.risk(post, np.ones(20_000), 1)


def test_draws():
    with pytest.raises(MemoryError, match=r"draws of 20,001 values needs 160,008\.0 GB"):
        cr.fit(X, y).sample(10**9)


def test_a_samplers_draws():
    models = pytest.importorskip("conjreg.models", exc_type=ImportError)
    with pytest.raises(ValueError, match="4,000,000,000,000 draws"):
        models.sample(models.lasso(X[:, :5], y), draws=10**12)


def test_a_saved_model(free, monkeypatch, tmp_path):
    post = cr.fit(X, y)
    post.save(path := tmp_path / "model")
    free(1e6)
    with pytest.raises(ValueError, match=r"^Loading .* needs 6 MB"):
        cr.load(path)
    monkeypatch.setattr(_saved, "SAVED_BYTES", 1e6)
    with pytest.raises(ValueError, match="would take 5 MB, past the limit of 1 MB"):
        post.save(path)
    assert zipfile.ZipFile(path).testzip() is None


def test_a_files_line_and_a_file_read_whole(free, monkeypatch, tmp_path):
    monkeypatch.setattr(_lines, "_CHUNK", 100)
    monkeypatch.setattr(_lines, "LINE_CHARACTERS", 1000)
    (path := tmp_path / "t.csv").write_text("a,b\n1,2\n" + "1," * 5000)
    with pytest.raises(ValueError, match="Line 3 is past the limit of 1,000 characters"):
        cr.read_table(path)
    path.write_text("a,b\n" + "1,2\n" * 10**6)
    monkeypatch.setattr(_lines, "_CHUNK", 10**5)
    free(1e6)
    with pytest.raises(ValueError, match=r"Reading it whole needs 3\d MB.*in parts"):
        cr.read_table(path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on allocated memory")
def test_a_cap_on_the_process_counts():
    script = (
        "import resource, numpy, scipy.sparse, conjreg; fit = conjreg.fit;"
        "resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2);"
        "fit(scipy.sparse.eye_array(8000), numpy.arange(8000))"
    )
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "8,000 rows and 8,001 columns needs 2.6 GB of memory" in error
