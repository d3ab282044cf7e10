"""A later file, read as a model knows its columns."""

import warnings
from datetime import time

import pandas as pd
import pytest

from fastcs import CostTreeClassifier
from fastcs.core.errors import InputError


def rows(*cells):
    return (
        "x,risk\n"
        + "".join(f"{cell},{label}\n" for cell, label in zip(cells, "ab", strict=True)) * 9
    )


@pytest.fixture
def predict(read):
    def fit_and_predict(training, later):
        table = read(training)
        model = CostTreeClassifier().fit(table.X, table.y)
        return model.predict(read(later, None, model=model).X)[:2].tolist()

    with warnings.catch_warnings(action="error"):
        yield fit_and_predict


@pytest.mark.parametrize(
    ("training", "later"),
    [
        (("08:30", "17:45"), ("8:00 AM", "18:00:30")),
        (("1234567890123456781", "1234567890123456782"),) * 2,
        (("1e308", "inf"), ("-inf", "Infinity")),
        (
            ("2024-01-01T08:00Z", "2024-01-01T09:00Z"),
            ("2024-01-01 10:00+02:00", "2024-01-02 1:00 UTC"),
        ),
    ],
)
def test_values_keep_their_meaning(predict, training, later):
    assert predict(rows(*training), rows(*later)) == ["a", "b"]


def test_a_lost_or_gained_zone_warns(predict):
    zoned = rows("2024-01-01 08:00+02:00", "2024-01-01 09:00+02:00")
    for files in ((zoned, zoned.replace("+02:00", "")), (zoned.replace("+02:00", ""), zoned)):
        with pytest.warns(UserWarning, match="'x' has (no|a) time zone"):
            predict(*files)


def test_a_model_of_a_frame_reads_a_file(read):
    X = pd.DataFrame(
        {"x": pd.to_datetime(["2024-01-01T08:00+02:00"] * 2), "at": [time(8), time(9)]}
    )
    model = CostTreeClassifier().fit(pd.concat([X] * 9), ["a", "b"] * 9)
    with warnings.catch_warnings(action="error"):
        assert model.predict(read(X.to_csv(index=False), None, model=model).X).tolist() == [
            "a",
            "b",
        ]


def test_day_numbers_and_dates_are_not_taken_for_each_other(predict):
    dates, numbers = rows("2024-01-01", "2024-06-01"), rows(45292, 45444)
    with pytest.raises(InputError, match=r"'45292' in column 'x' .* spreadsheet's day number"):
        predict(dates, numbers)
    with pytest.raises(InputError, match="in column 'x' is not a number"):
        predict(numbers, dates)


def test_twin_columns(predict):
    assert predict(rows(1, 2), "x,z,x,z\n1,0,1,5\n2,0,2,5\n") == ["a", "b"]
    with pytest.raises(InputError, match=r"Columns 1, 3 .* named 'x', but differ"):
        predict(rows(1, 2), "x,z,x\n1,0,1\n2,0,3\n")
