from datetime import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastcs import read_table
from fastcs.core.errors import InputError

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "+2.5", "-3e2", ".5", "7."], [1, 2.5, -300, 0.5, 7]),
        (["1,5", "1.234,5", "2 000", "1,5E-3"], [1.5, 1234.5, 2000, 0.0015]),
        (["1,234.5", "1'000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$5", "-$1,200.50", "($3)", "4"], [5, -1200.5, -3, 4]),
        (["5,5 €", "1\u202f200 €"], [5.5, 1200]),
        (["7%", "12.5 %", ""], [0.07, 0.125, NAN]),
        (["36 months", "60 months"], [36, 60]),
        (["−4", "5-", "１２"], [-4, -5, 12]),
        (["00202", "NULL", "None", "."], [202, NAN, NAN, NAN]),
        (["", "?", "NA"], [NAN] * 3),
        (["1", "-inf", "Inf", "+Infinity"] * 9, [1, -np.inf, np.inf, np.inf] * 9),
        (["1.234,5", "-INF"], [1234.5, -np.inf]),
        (["1700000000000000000", "1800000000000000001"], [1.7e18, 1.8e18]),
    ],
)
def test_numbers(column, cells, expected):
    assert_array_equal(column(cells), expected)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=9))
def test_floats_come_back_exactly_with_either_mark(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    for mark in ".,":
        pd.DataFrame({"x": values, "z": "k"}).to_csv(path, sep=";", decimal=mark, index=False)
        assert read_table(path, decimal=mark).X["x"].tolist() == values


@pytest.mark.parametrize(("mark", "other"), [",.", ".,"])
def test_three_digits_after_a_mark_are_ambiguous(read, column, mark, other):
    cells = [f"1{mark}234", "56"]
    with pytest.raises(InputError, match=rf"line 2: '1\{mark}234' in column 'x'.* decimal="):
        column(cells)
    assert column(cells, decimal=mark).tolist() == [1.234, 56]
    assert column(cells, decimal=other).tolist() == [1234, 56]
    told_by_a_later_column = read(f"x;z;risk\n{cells[0]};0{other}5;a\n56;1;b\n")
    assert told_by_a_later_column.X["x"].tolist() == [1234, 56]


def test_between_commas_a_point_is_a_decimal_point(column):
    assert column(["1.234", "5.678"], ",").tolist() == [1.234, 5.678]


@pytest.mark.parametrize("separator", "\t|")
def test_between_tabs_or_bars_another_number_must_show_the_mark(read, column, separator):
    with pytest.raises(InputError, match="decimal="):
        column(["1.234", "12.500"], separator)
    table = read("x,z,risk\n1.234,0.5,a\n12.500,1,a\n".replace(",", separator))
    assert (table.X["x"].tolist(), table.notes) == ([1.234, 12.5], ())


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "3", "4", "1O"], "line 6: '1O' in column 'x' is not a number.*categorical="),
        ([*map(str, range(0, 33, 3)), *["unknown"] * 9], "'unknown'.*missing="),
        (["1.5", "2,5", "3.5"], "line 3: '2,5' .* another decimal mark than '1.5'"),
        (["5%", "6"], "line 3: '6' .* another unit"),
        (["$5", "€6"], "line 3: '€6' .* another unit"),
        (["01/02/2024", "03/04/2024"], "line 2: '01/02/2024' .* dates='day-first'"),
        (["13/02/2024", "14/02/2024", "02/13/2024"], "line 4: .* the other way round"),
        (["2024-01-01"] * 4 + ["2024-02-30"], "line 6: '2024-02-30' .* is not a date"),
    ],
)
def test_doubtful_cells_are_refused(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(cells)


def test_more_missing_marks(column):
    cells = ["1", "unknown", "-999.0", "inf"]
    assert_array_equal(column(cells, missing=["unknown", "-999", "inf"]), [1, NAN, NAN, NAN])


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *[
            (cell, "2024-03-25")
            for cell in (
                *("2024-03-25", "2024/3/25", "25.03.2024", "25/03/24", "3/25/2024", "25-03-2024"),
                *("25 March 2024", "25-MAR-24", "Mar 25, 2024", "Monday, March 25th 2024"),
            )
        ],
        ("05.03.2024", "2024-03-05"),
        ("2024-03-25 14:30", "2024-03-25 14:30"),
        ("3/25/2024 2:30:15 PM", "2024-03-25 14:30:15"),
        ("3/25/2024 12:05 AM", "2024-03-25 00:05"),
        ("3/25/2024 12:05 PM", "2024-03-25 12:05"),
        ("2024-03-25T14:30:00.25+05:30", "2024-03-25 09:00:00.25"),
        ("2024-03-25 14:30:00 UTC", "2024-03-25 14:30"),
        ("9999-12-31", "9999-12-31"),
    ],
)
def test_dates(column, cell, expected):
    assert column([cell, "NA"]).tolist() == [pd.Timestamp(expected), pd.NaT]


def test_clock_times_are_a_feature_however_many_differ(column):
    times = [time(hour, minute) for hour in range(24) for minute in (0, 35)]
    assert column([f"{t:%H:%M}" for t in times]).tolist() == times
    assert column([f"{t:%I:%M %p}" for t in times]).tolist() == times
    assert column(["8:30:15.5", "NA"]).tolist() == [time(8, 30, 15, 500_000), None]
    with pytest.raises(InputError, match="'noon' in column 'x' is not a clock time"):
        column([*(f"{t:%H:%M}" for t in times), "noon"])


def test_the_order_of_day_and_month_comes_from_the_flag_or_another_column(read, column):
    assert column(["01/02/2024"], dates="day-first")[0].month == 2
    assert column(["01/02/2024"], dates="month-first")[0].month == 1
    assert read("x,z,risk\n01/02/2024,01/31/2024,a\n").X["x"][0].month == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "3", "4", "5more"] * 6,
        ["1 year", "2 years", "10+ years"],
        ["1.2.10", "1.3.11"],
        ["10-20", "20-30"],
        ["1:10", "1:100", "25:30"],
        ["1234567890123456781", "1234567890123456782", "7"],
        ["None", "-", "some"],
        ["EU", "NA", "APAC"],
        ["AA", "Aa", "aa"],
        ["=1+1", "it's", "<b>"],
    ],
)
def test_text_stays_text(column, cells):
    assert column(cells).tolist() == cells


def test_categories(column):
    assert column(["TRUE", "false", "True"]).tolist() == [True, False, True]
    assert column(["own", "NA", "rent"]).isna().tolist() == [False, True, False]
    assert column(["Own", "own", "own", "rent"]).tolist() == ["own", "own", "own", "rent"]
    assert column(["Own", "own", "NA"], categorical="x").tolist() == ["Own", "own", "NA"]
    assert column(["007", "7"], categorical=["x"]).tolist() == ["007", "7"]
    assert column(["10", "9"], categorical=[1]).cat.categories.tolist() == [9, 10]


def labelled(labels):
    return "x,risk\n" + "".join(f"{i % 3},{label}\n" for i, label in enumerate(labels))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["+", "-"], ["+", "-"]),
        (["-1", "1"], [-1, 1]),
        (["-1", "+1"], ["-1", "+1"]),
        (["1.0", "0.0", "1"], [1, 0, 1]),
        (["01", "02"], ["01", "02"]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["None", "mild", "NA", "?", " "], ["None", "mild"]),
        (["a", "A"], ["a", "A"]),
    ],
)
def test_labels(read, written, expected):
    assert read(labelled(written)).y.tolist() == expected


def test_labels_that_differ_by_case_or_spaces_are_reported(read):
    content = labelled(["bad", "bad", "Bad", "bad.", "good", "good "])
    table = read(content)
    assert table.y.tolist() == ["bad"] * 4 + ["good"] * 2
    assert "'Bad' as 'bad'" in str(table)
    assert "'good', 'good '" in str(table)
    assert read(content, categorical="risk").y.nunique() == 4


@pytest.mark.parametrize("labels", [np.arange(30) / 7, [f"L{i}" for i in range(30)]])
def test_a_target_of_amounts_or_identifiers_is_refused(read, labels):
    with pytest.raises(InputError, match="not classes"):
        read(labelled(labels))


def test_a_target_of_many_whole_numbers_needs_to_be_called_categorical(read):
    content = labelled([str(100 * (i % 150)) for i in range(900)])
    with pytest.raises(InputError, match=r"not classes.*categorical="):
        read(content)
    assert read(content, categorical=["risk"]).y.nunique() == 150


def test_identifiers_are_left_out_and_can_be_kept(read):
    scattered = np.random.default_rng(0).permutation(9_000)[:40] + 1_000
    frame = pd.DataFrame(
        {
            "paid": scattered,
            "CustomerID": scattered,
            "email": [f"p{i}@example.org" for i in scattered],
            "branch_id": scattered % 3,
            "price index": scattered / 7,
            "risk": ["a", "b"] * 20,
        }
    )
    table = read(frame.to_csv())
    assert list(table.X) == ["paid", "branch_id", "price index"]
    assert "identifier: 'column1', 'CustomerID', 'email'" in str(table)
    kept = read(None, numeric="customer_id", categorical="email", ignore="paid,branch_id").X
    assert list(kept) == ["CustomerID", "email", "price index"]


WIDE_CELLS = [
    *(["1", "2.5", "-3e2"], ["1.234", "5", ""], ["NA", "?", "-999"], ["007", "8", "9"]),
    *(["a", "b", "1"], ["5%", "6%", ""], ["inf", "1", "2"], ["2024-01-02"] * 3),
    [str(10**18 + i) for i in range(3)],
]


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("options", [{}, {"missing": "-999.0", "categorical": 1}])
def test_a_wide_file_is_read_as_a_narrow_one_is(read, monkeypatch, mark, options):
    columns = {f"x{i}": cells for i, cells in enumerate([*WIDE_CELLS, ["0.5", "1", "2"]])}
    content = pd.DataFrame(columns | {"risk": "a"}).to_csv(sep=";", index=False).replace(".", mark)
    narrow = read(content, **options)
    monkeypatch.setattr("fastcs.io.columns.features._MANY_COLUMNS", 1)
    monkeypatch.setattr("fastcs.io.readers.delimited._WIDE", 1)
    wide = read(content, **options)
    pd.testing.assert_frame_equal(wide.X, narrow.X)
    assert str(wide) == str(narrow)
    with pytest.raises(InputError, match="decimal="):
        read("x;z;risk\n1.234;5;a\n6;7.000;a\n".replace(".", mark))
