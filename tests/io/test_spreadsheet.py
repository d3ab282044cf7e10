import csv
import io

import pandas as pd
import pytest

from fastcs.io.spreadsheet import csv_text


def round_trip(text, dtype):
    written = csv_text(pd.DataFrame({text: pd.Series([text], dtype=dtype), "n": [-1.5]}))
    return list(csv.reader(io.StringIO(written, newline="")))


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1"])
def test_a_formula_becomes_text(text, dtype):
    assert round_trip(text, dtype) == [[f"'{text}", "n"], [f"'{text}", "-1.5"]]


@pytest.mark.parametrize(
    "text", ["+", "-", "-1", "+1", "-1.5e3", "<=50K", 'a,"b"', "a\r=1", "a\nb"]
)
def test_other_text_is_unchanged(text):
    assert round_trip(text, "str") == [[text, "n"], [text, "-1.5"]]
