"""Compressed files, encodings, and files that are cut short."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest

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
