from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from fastcs.core.errors import InputError
from fastcs.data.loans import make_loans


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)


@pytest.mark.parametrize("name", ["loans.xlsx", "loans.parquet"])
def test_every_format_gives_the_same_table(read, tmp_path, name):
    frame = make_loans(60, seed=0)[0].assign(owner=[True, False] * 30, risk=[1, -1, None] * 20)
    (frame.to_excel if name.endswith("xlsx") else frame.to_parquet)(tmp_path / name, index=False)
    table, from_csv = read(None, name=name), read(frame.to_csv(index=False))
    assert_frame_equal(table.X, from_csv.X)
    assert_series_equal(table.y, from_csv.y)
    assert table.y.tolist() == [1, -1] * 20


def test_a_table_among_titles_and_other_sheets(read, tmp_path):
    rows = [
        [],
        [None, "Loans of 2024"],
        [None, "rate", "typed", "mixed", "opened", "risk"],
        [None, 1.234, "1,5", 2.5, datetime(2024, 1, 2, 9, 30), "good"],
        [],
        [None, 5.678, "2,25", "NA", date(2024, 2, 1), "bad"],
    ]
    save_workbook(tmp_path / "a.xlsx", Notes=[["a", "b"], [1, 2], [3, 4]], Loans=rows)
    table = read(None, name="a.xlsx")
    assert table.lines.tolist() == [4, 6]
    np.testing.assert_array_equal(table.X.iloc[:, :3], [[1.234, 1.5, 2.5], [5.678, 2.25, np.nan]])
    assert table.X["opened"].tolist() == [datetime(2024, 1, 2, 9, 30), datetime(2024, 2, 1)]
    assert "Sheet 'Loans' is read, not 'Notes'. --sheet" in str(table)
    assert_frame_equal(read(None, name="a.xlsx", decimal=",").X, table.X)
    assert read(None, "b", name="a.xlsx", sheet="notes").y.tolist() == [2, 4]
    with pytest.raises(InputError, match="no sheet 'Q3', only 'Notes', 'Loans'"):
        read(None, name="a.xlsx", sheet="Q3")


def test_a_stray_cell_far_away_is_refused_before_it_fills_the_memory(read, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD9000"] = "x"
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="stray cells out to XFD9000"):
        read(None, name="a.xlsx")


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


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_damaged_file_is_refused(read, tmp_path, name):
    frame = make_loans(30, seed=0)[0]
    (frame.to_excel if name.endswith("xlsx") else frame.to_parquet)(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for content in (b"", b"a,risk\n1,x\n", whole[:-200], whole[:300] + bytes(2000) + whole[2300:]):
        with pytest.raises(InputError, match=name):
            read(content, name=name)
