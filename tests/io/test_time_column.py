"""The column that ``time`` names is put in the calendar's order, however it is written."""

import numpy as np
import pandas as pd
import pytest

from fastcs.core.errors import InputError

MONTHS = pd.date_range("2019-10-01", "2021-12-01", freq="MS")
DAYS = pd.date_range("2019-10-01", "2021-12-01", freq="5D")


@pytest.fixture
def ranks(read):
    """Write the times shuffled, and return the rank that each gets, in the order given."""

    def read_ranks(times, **options):
        order = np.random.default_rng(0).permutation(len(times))
        rows = "".join(f"{times[i]};{i % 3};a\n" for i in order)
        time = read(f"when;x;risk\n{rows}", time="when", **options).time
        return pd.factorize(time, sort=True)[0][order.argsort()].tolist()

    return read_ranks


@pytest.mark.parametrize(
    "times",
    [
        *(MONTHS.strftime(form) for form in ("%m.%Y", "%m/%Y", "%m-%Y", "%m%Y", "%Y%m", "%Y-%m")),
        *(MONTHS.strftime(form) for form in ("%b-%Y", "%B %Y", "%b-%y", "%Y %b", "%Y.%m", "%YM%m")),
        *(MONTHS.strftime(form) for form in ("%m/%y", "%m.%y", "%m%y", "%y-%m", "%y%m")),
        *(DAYS.strftime(form) for form in ("%d%m%Y", "%m%d%Y", "%Y%m%d", "%m%d%y", "%d.%m.%Y")),
        *([f"{month.year}{mark}{month.month}" for month in MONTHS] for mark in "-/."),
        [float(text) for text in MONTHS.strftime("%m.%Y")],
        [float(text) for text in MONTHS.strftime("%Y.%m")],
        [int(text) for text in DAYS.strftime("%d%m%Y")],
        [int(text) for text in MONTHS.strftime("%m%Y")],
        ["Q3 2020", "Q4 2020", "Q1 2021"],
        ["2020Q4", "2021Q1", "2021-Q2"],
        ["2020-W9", "2020-W10", "2021-W01"],
        ["1998-99", "1999-00", "2000-01"],
        [2020.25, 2020.5, 2020.75, 2021.0],
        [2020.1, 2020.15, 2020.2, 2020.3],
        [1998, 1999, 2000, 2001],
        [-1.5, 0, 2, 10, 100],
        list(range(45_000, 45_400, 7)),
        list(range(1_700_000_000, 1_700_900_000, 9_001)),
    ],
    ids=lambda times: str(times[1]),
)
def test_times_are_in_the_order_of_the_calendar(ranks, times):
    assert ranks(times) == list(range(len(times)))


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("%d%m%Y", {"dates": "day-first"}),
        ("%m%d%Y", {"dates": "month-first"}),
        ("%d%m%y", {"dates": "day-first"}),
        ("%y%m%d", {"numeric": "when"}),
    ],
)
def test_digits_that_sort_in_two_ways_need_an_option(ranks, form, options):
    times = DAYS[DAYS.day <= 12].strftime(form)
    with pytest.raises(InputError, match="order of its day, month and year is unclear"):
        ranks(times)
    assert ranks(times, **options) == list(range(len(times)))


def test_spellings_of_one_month_are_one_time(ranks):
    assert ranks(["2023-1", "2023-01", "Jan 2023", "2023-2"]) == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["Jan-2022", "Feb-2022", "Mra-2022"], "'Mra-2022' in column 'when' is not a period"),
        (["spring", "summer"], "cannot be put in order of time"),
        (["2023-1", "NA", "2023-2"], "'NA' in column 'when' is not a time"),
    ],
)
def test_the_faulty_cell_is_named(ranks, times, message):
    with pytest.raises(InputError, match=message):
        ranks(times)
