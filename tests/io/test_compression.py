import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from fastcs.core.errors import InputError

CSV = b"x,kind,risk\n1.5,car,good\n2,boat,bad\n3,car,bad\n"
ARFF = b"@relation r\n@attribute x real\n@attribute risk {good,bad}\n@data\n1,good\n2,bad\n"


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def packed(content, suffix, name):
    if suffix == ".zip":
        return zipped({name: content, f"__MACOSX/._{name}": b""})
    if suffix == ".zst":
        return pa.compress(content, "zstd", asbytes=True)
    return {".gz": gzip, ".bz2": bz2, ".xz": lzma}[suffix].compress(content)


def saved(method):
    getattr(pd.read_csv(io.BytesIO(CSV)), method)(stream := io.BytesIO(), index=False)
    return stream.getvalue()


each_compression = pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst", ".zip"])
FILES = {
    "a.csv": CSV,
    "a.tsv": CSV.replace(b",", b"\t"),
    "a.arff": ARFF,
    "a.dat": ARFF,
    "a1a": b"+1 1:0.5 3:1\n-1 2:1\n",
    "a.xlsx": saved("to_excel"),
    "a.parquet": saved("to_parquet"),
}


@each_compression
@pytest.mark.parametrize("name", FILES)
def test_a_compressed_file_gives_the_table_of_the_plain_one(read, name, suffix):
    plain = read(FILES[name], -1, name)
    table = read(packed(FILES[name], suffix, name), -1, name + suffix)
    assert_frame_equal(table.X, plain.X)
    assert (table.y.tolist(), table.notes) == (plain.y.tolist(), plain.notes)
    assert table.lines.tolist() == plain.lines.tolist()


@each_compression
@pytest.mark.parametrize("packs_names", [False, True])
def test_the_files_of_a_c5_data_set_find_each_other(read, tmp_path, suffix, packs_names):
    files = {"a.data": b"1,good\n2,bad\n", "a.test": b"3,bad\n", "a.costs": b"good, bad: 5\n"}
    files["a.names"] = b"good, bad.\nx: continuous.\n"
    for name, content in files.items():
        ending = suffix if packs_names or name != "a.names" else ""
        (tmp_path / (name + ending)).write_bytes(
            packed(content, ending, name) if ending else content
        )
    for name in (f"a.data{suffix}", "a"):
        table = read(None, None, name)
        assert (table.X["x"].tolist(), table.test.X["x"].tolist()) == ([1, 2], [3])
        assert table.costs.loc["bad", "good"] == 5


def test_the_member_of_a_zip_tells_the_format(read):
    assert read(zipped({"folder/a.arff": ARFF}), None, "loans.zip").y.tolist() == ["good", "bad"]
    with pytest.raises(InputError, match=r"one file, not \['a.csv', 'b.csv'\]"):
        read(zipped({"a.csv": CSV, "b.csv": CSV}), name="loans.zip")


@each_compression
def test_the_limit_is_on_the_unpacked_size(read, monkeypatch, suffix):
    content = CSV + b"4,car,good\n" * 1000
    monkeypatch.setattr("fastcs.io.readers.compression.MAX_FILE_BYTES", len(content))
    assert len(read(packed(content, suffix, "a.csv"), name=f"a.csv{suffix}").X) == 1003
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read(packed(content + b"\n", suffix, "a.csv"), name=f"a.csv{suffix}")


@each_compression
def test_a_damaged_file_is_refused(read, suffix):
    whole = packed(CSV + b"".join(b"%d,car,bad\n" % i for i in range(999)), suffix, "a.csv")
    for content in (CSV, whole[: len(whole) // 2], whole[:-3]):
        with pytest.raises(InputError, match=rf"a\.csv\{suffix} cannot be read"):
            read(content, name=f"a.csv{suffix}")
