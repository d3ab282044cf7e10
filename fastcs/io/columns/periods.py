"""Reading the column that orders rows in time: dates, periods such as 2024-03, or numbers."""

import re
from calendar import month_abbr, month_name
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.wording import option
from fastcs.io.columns.cells import Cells, factorize, matches, per_cell
from fastcs.io.columns.dates import parse_dates, parse_times, strptime_each
from fastcs.io.columns.numbers import parse_numbers

_MONTHS = {name.lower(): i for names in (month_name, month_abbr) for i, name in enumerate(names)}
_MONTHS["sept"] = 9
_NAME = "|".join(filter(None, _MONTHS))
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_PART = r"(?:[qwmhs] ?)?(?P<part>[0-4]?\d|5[0-3])"  # a quarter, week, month or half of the year
_PERIODS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})[-/](?P<part>\d\d)",  # also a financial year, such as 1998-99
        rf"{_YEAR}(?:[-/_ ]|\.?(?=[a-z])|(?=\d\d)){_PART}",
        rf"{_YEAR}\.(?P<part>[1-9]|1[0-2])",  # 2024.01 and 2024.25 sort rightly as numbers
        rf"{_PART}[-/., ]{_YEAR}",
        r"q(?P<part>[1-4])[-/ ']*(?P<year>\d{4}|\d\d)",
        rf"(?P<part>{_NAME})[-/., ']*(?P<year>\d{{4}}|\d\d)",
        rf"{_YEAR}[-/. ]*(?P<part>{_NAME})",
    )
]
# The ways to read a time that is written in digits alone, by its length, or like 03/24.
_DIGIT_PATTERNS = {
    8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"),
    6: ("%m%Y", "%y%m%d", "%d%m%y", "%m%d%y"),
    4: ("%m%y", "%y%m"),
}
_PATTERN_STARTS = {"day-first": "%d", "month-first": "%m"}


def parse_time_column(cells: Cells) -> pd.Series:
    """Return values that sort in the calendar's order."""
    source = cells.source
    if (is_blank := np.asarray(cells.quantities.is_null())).any():
        raise cells.error(is_blank, f"is not a time, and {option('time')} needs one in each row.")
    if cells.position in source.positions(source.options.numeric, "numeric"):
        return pd.Series(parse_numbers(cells, required=True), name=cells.name)
    parsers: list[Any] = [] if cells.stores_dates else [_periods, _digit_dates, parse_numbers]
    for parse in (*parsers, parse_dates, parse_times):
        if (values := parse(cells, required=False)) is not None:
            return pd.Series(values, name=cells.name)
    if matches(cells.text, r"\d{4}-\d\d-\d\d").any():
        parse_dates(cells, required=True)  # its error names the first cell that is no date
    raise cells.error(
        ~is_blank,
        f"cannot be put in order of time. {option('time')} takes dates, numbers, or periods such "
        "as 2024-03, Mar 2024 and 2024Q1, written alike in all rows.",
    )


def _periods(cells: Cells, *, required: bool) -> pd.Categorical | None:
    found, codes = factorize(cells.text)
    if sum(_period(text) is not None for text in found[:100].to_pylist()) <= len(found[:100]) / 2:
        return None
    texts = found.to_pylist()
    # As a number, 01.2020 has lost its last zero.
    keys = [_period(t + "0" if re.fullmatch(r"\d\d?[.,]\d{3}", t) else t) for t in texts]
    if None in keys:
        if matches(found, r"^[\d.,]+$").all():
            return None
        example = next(text for text, key in zip(texts, keys, strict=True) if key)
        is_odd = per_cell([key is None for key in keys], codes, False)
        raise cells.error(is_odd, f"is not a period like {example!r}.")
    names = dict(zip(keys, texts, strict=True))
    ordered = [names[key] for key in sorted(filter(None, names))]
    return pd.Categorical([names[key] for key in keys], ordered, ordered=True).take(codes)


def _period(text: str) -> tuple[int, int] | None:
    """Return the year and the number of the period within it, or None for any other text."""
    for pattern in _PERIODS:
        if found := pattern.fullmatch(text.lower()):
            year = int(found["year"])
            year += 0 if year > 99 else 1900 if year > 68 else 2000  # as strptime reads %y
            return year, _MONTHS.get(found["part"]) or int(found["part"])
    return None


def _digit_dates(cells: Cells, *, required: bool) -> Any:
    """Read dates such as 01032024 and 03/24, which must not be sorted as numbers."""
    found, codes = factorize(cells.text)
    if not matches(found, r"^(\d{4,8}|\d\d?[-/.]\d\d)$").all():
        return None
    # A plain 1203 or 12.03 is a number, unless others in the column have a leading zero.
    if matches(found, r"^([1-9]\d{3}|[1-9]\d?\.\d\d|0\.\d\d)$").all():
        return None
    texts = [re.sub(r"\D", "", text) for text in found.to_pylist()]
    length = max(len(text) + len(text) % 2 for text in texts)
    if min(map(len, texts)) < length - 1:
        return None
    texts = [text.zfill(length) for text in texts]  # a spreadsheet drops the leading zero
    readings = {}
    for pattern in _DIGIT_PATTERNS[length]:
        if not np.isnat(strptime_each(texts[:50], pattern)).any():
            dates = strptime_each(texts, pattern)
            if ((dates >= np.datetime64("1900")) & (dates < np.datetime64("2100"))).all():
                readings[pattern] = dates
    if not readings or "%Y%m%d" in readings:
        return None
    if "%m%Y" in readings:
        return readings["%m%Y"][codes]
    start = _PATTERN_STARTS.get(cells.source.options.dates or "", "%")
    first, *others = [d for p, d in readings.items() if p.startswith(start)] or readings.values()
    if any((first.argsort() != other.argsort()).any() for other in others):
        raise cells.error(
            codes >= 0,
            "looks like a date, but the order of its day, month and year is unclear. Pass "
            f"{option('dates', 'day-first')} or {option('dates', 'month-first')}, or "
            f"{option('numeric', [cells.name])} to sort the column as numbers.",
        )
    return first[codes]
