import os
import signal
import stat
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from conjreg._base.output import replacing, require_replaceable_by_model

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and signals")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_file_has_the_usual_mode_and_a_replaced_one_keeps_its_own(tmp_path):
    usual, path = tmp_path / "usual", tmp_path / "out.csv"
    usual.touch()
    with replacing(path) as temporary:
        assert (temporary.parent, temporary.suffix) == (tmp_path, ".csv")
    assert mode(path) == mode(usual)
    path.chmod(0o640)
    with replacing(path) as temporary:
        temporary.write_text("new")
    assert (mode(path), path.read_text()) == (0o640, "new")


@pytest.mark.parametrize(("outer", "inner"), [(False, True), (True, False)])
def test_a_private_file_is_never_readable_by_others(tmp_path, outer, inner):
    path = tmp_path / "model"
    path.touch()
    path.chmod(0o644)
    with replacing(path, outer) as first, replacing(first, inner) as second:
        assert mode(second) == 0o600
        second.write_text("rows")
    assert (mode(path), path.read_text()) == (0o600, "rows")
    assert list(tmp_path.iterdir()) == [path]


def test_a_protected_file_and_a_loop_of_links_are_refused(tmp_path):
    (tmp_path / "locked").touch(0o444)
    (tmp_path / "loop").symlink_to("loop")
    for name, cause in [("locked", "write-protected"), ("loop", "symbolic links")]:
        with pytest.raises(ValueError, match=cause), replacing(tmp_path / name):
            pass


def test_a_model_replaces_only_a_model_or_an_empty_file(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "table").write_text("a,b\n")
    for name, member in [("model", "conjreg.json"), ("workbook", "xl/workbook.xml")]:
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "{}")
    for name in ("absent", "empty", "model"):
        require_replaceable_by_model(tmp_path / name)
    for name in ("table", "workbook"):
        with pytest.raises(ValueError, match="not a conjreg model"):
            require_replaceable_by_model(tmp_path / name)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_nothing_behind(tmp_path, name):
    script = f"""
import pathlib, signal
from conjreg._base.output import replacing
signal.signal(signal.{name}, signal.SIG_DFL)
with replacing(pathlib.Path("a")), replacing(pathlib.Path("b")):
    signal.raise_signal(signal.{name})
"""
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    assert (ended.returncode, list(tmp_path.iterdir())) == (-getattr(signal, name), [])


def test_any_thread_can_write_and_the_handlers_are_left_as_they_were(tmp_path):
    def write(name):
        with replacing(tmp_path / name) as temporary:
            temporary.write_text(name)

    before = signal.getsignal(signal.SIGTERM)
    write("main")
    with ThreadPoolExecutor() as pool:
        pool.submit(write, "other").result()
    assert signal.getsignal(signal.SIGTERM) is before
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["main", "other"]


@pytest.mark.parametrize(("closing", "cause"), [("<&-", b"input"), (">&-", b"output")])
def test_a_closed_stream_is_an_error_of_one_line(closing, cause):
    command = ["sh", "-c", f'"$0" -m conjreg fit - --y y {closing}', sys.executable]
    ended = subprocess.run(command, capture_output=True)
    assert ended.returncode == 1
    assert ended.stderr.startswith(b"conjreg: error: Standard " + cause + b" is closed")
