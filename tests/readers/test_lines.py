"""Compressed files, encodings, and files that are cut short."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from conjreg._readers import lines as _lines

from .tables import (
    CLEAN,
    SHEET,
    TABLE,
    assert_same,
    excel,
)


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
        archive.writestr("__MACOSX/._table.csv", "")
    return buffer.getvalue()


FORMATS = {
    "t.csv.gz": gzip.compress(CLEAN.encode()),
    "t.CSV.BZ2": bz2.compress(CLEAN.encode()),
    "t.xz": lzma.compress(CLEAN.encode()),
    "t.zip": zipped(CLEAN),
    "t.xlsx": excel(data=TABLE, notes=SHEET),
    "index.parquet": TABLE.to_parquet(),
    "column.parquet": TABLE.reset_index().to_parquet(),
}


@pytest.mark.parametrize("name", FORMATS)
def test_other_formats_whole_and_cut_short(read, name):
    assert_same(read(FORMATS[name], name))
    with pytest.raises(ValueError, match=f"{name}: Cannot read the file: it is damaged"):
        read(FORMATS[name][:-30], name)


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_other_encodings_are_read_only_when_named(read, encoding):
    assert_same(read(CLEAN.encode(encoding), encoding=encoding))
    with pytest.raises(ValueError, match=r"Line 1, column \d is not UTF-8.* to encoding="):
        read(CLEAN.encode(encoding))


@pytest.mark.parametrize(("piece", "chunk"), [(1, 1), (3, 10), (7, 7), (12, 100), (100, 1000)])
def test_lines_are_the_same_however_the_file_is_divided(tmp_path, monkeypatch, piece, chunk):
    monkeypatch.setattr(_lines, "_PIECE", piece)
    monkeypatch.setattr(_lines, "_CHUNK", chunk)
    path = tmp_path / "any.csv"
    path.write_bytes('\ufeffa,b\r\n\n"c\nd\ne",1\re\u0301,\f2\n333333333333,4\n5,6'.encode())
    expected = ["a,b", "", '"c', "d", 'e",1', "é,\f2", "333333333333,4", "5,6"]
    assert _lines.read_lines(path) == [f"{line}\n" for line in expected]
    for each in _lines.text_chunks(path, "utf-8"):
        assert each.text.count('"') % 2 == 0
        assert _lines.lines_of(each)[-1] == expected[each.start + each.lines - 2] + "\n"

    path.write_bytes(b"a,b\n1,2\n" * 3 + b"3,\xff\n")
    with pytest.raises(ValueError, match="Line 7, column 2 is not UTF-8"):
        _lines.read_lines(path)
