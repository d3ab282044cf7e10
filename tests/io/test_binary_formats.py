from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from fastcs.core.errors import InputError
from fastcs.data.loans import make_loans


@pytest.mark.parametrize("name", ["loans.xlsx", "loans.parquet"])
def test_every_format_gives_the_same_table(read, tmp_path, name):
    frame = make_loans(60, seed=0)[0].assign(owner=[True, False] * 30, risk=[1, -1, None] * 20)
    (frame.to_excel if name.endswith("xlsx") else frame.to_parquet)(tmp_path / name, index=False)
    table, from_csv = read(None, name=name), read(frame.to_csv(index=False))
    assert_frame_equal(table.X, from_csv.X)
    assert_series_equal(table.y, from_csv.y)
    assert table.y.tolist() == [1, -1] * 20


def test_parquet_keeps_its_types(read, tmp_path):
    columns = {
        "zip": ["007", "010"],
        "grade": pa.array(pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True)),
        "price": [Decimal("0.07"), None],
        "wait": [timedelta(minutes=1), None],
        "seen": pa.array(pd.to_datetime(["2024-01-01T12:00+02:00", None])),
        "day": [date(2024, 1, 1), None],
        "nothing": [None, None],
        "tags": [["a"], []],
        "risk": [True, False],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=1)
    table = read(None, name="a.parquet")
    first = ["007", "low", 0.07, 60.0, datetime(2024, 1, 1, 10), datetime(2024, 1, 1)]
    assert table.X.iloc[0, :6].tolist() == first
    assert table.X.iloc[1, 2:].isna().all()
    assert table.X["grade"].cat.ordered
    assert table.X["grade"].cat.categories.tolist() == ["low", "mid", "high"]
    assert table.y.dtype == bool
    assert "neither numbers, dates nor text: 'tags'" in str(table)


def test_parquet_keeps_far_dates_and_clock_times(read, tmp_path):
    days = [datetime(9999, 12, 31), datetime(1500, 1, 1)]
    table = pa.table({"end": days, "at": [time(8, 30), None], "risk": ["a", "b"]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert read(None, name="a.parquet").X.to_dict("list") == {
        "end": days,
        "at": [time(8, 30), None],
    }


@pytest.mark.parametrize("by_pandas", [True, False])
def test_parquet_keeps_categories_of_numbers(read, tmp_path, by_pandas):
    frame = pd.DataFrame(
        {"zip_id": range(100, 130), "size": [10, 9, 0.5] * 10, "n": 1, "risk": "a"}
    )
    frame = frame.astype({"zip_id": "category", "size": pd.CategoricalDtype(ordered=True)})
    table = pa.table(frame)
    pq.write_table(table if by_pandas else table.replace_schema_metadata(), tmp_path / "a.parquet")
    X = read(None, name="a.parquet").X
    assert_series_equal(X["zip_id"], frame["zip_id"])
    assert X["size"].tolist()[:3] == ["10", "9", "0.5"]
    assert X["size"].cat.categories.tolist() == ["0.5", "9", "10"]
    assert (X["size"].cat.ordered, X["n"].dtype) == (True, float)


def test_parquet_keeps_long_codes_and_one_of_two_twins(read, tmp_path):
    codes = [2**62, 2**62 + 1]
    table = pa.table([codes, ["a", "b"], [[1], []], codes], ["code", "risk", "tags", "code"])
    pq.write_table(table, tmp_path / "a.parquet")
    assert read(None, name="a.parquet").X.to_dict("list") == {"code": list(map(str, codes))}


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_damaged_file_is_refused(read, tmp_path, name):
    frame = make_loans(30, seed=0)[0]
    (frame.to_excel if name.endswith("xlsx") else frame.to_parquet)(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for content in (b"", b"a,risk\n1,x\n", whole[:-200], whole[:300] + bytes(2000) + whole[2300:]):
        with pytest.raises(InputError, match=name):
            read(content, name=name)
