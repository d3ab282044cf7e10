"""Text cells as dates and times, in UTC where they give an offset."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastcs.io.columns.cells import Cells, factorize, matches, per_cell
from fastcs.io.source import excerpt
from fastcs.kernels.common.arrays import Ints

Dates = NDArray[np.datetime64]

_MONTHS = "january february march april may june july august september october november december"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_END = r"($|[ t,])"
_SHAPE = r"\d[-/. ,]+\w+[-/. ,]+\d|\pL{3}\.? \d\w*,? \d|^\d{8}$"
_400_YEARS = np.timedelta64(146_097, "D")
_NOT_A_TIME = np.datetime64("NaT", "us")


def parse_dates(cells: Cells, *, required: bool) -> Dates | None:
    """The column's dates. None if it holds something else, unless they are ``required``."""
    if cells.stores_dates:
        return np.asarray(cells.values).astype("datetime64[us]")
    found, codes = factorize(cells.quantities)
    if not required and 2 * matches(found, _SHAPE).sum() <= len(found):
        return None
    text = _year_first(found)
    readings = {order: _parse(_reordered(text, order)) for order in ("day-first", "month-first")}
    is_date = ~np.isnat(readings["day-first"]) | ~np.isnat(readings["month-first"])
    if not cells.holds("date", is_date, codes, required=required):
        return None
    return per_cell(readings[_order(cells, readings, found, codes)], codes, _NOT_A_TIME)


def _year_first(text: Any) -> Any:
    """Rewrite as year-month-day whatever leaves no doubt: month names, or a year in front."""
    text = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    if matches(text, "[a-z]{3}").any():
        text = pc.replace_substring_regex(text, r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
        for number, month in enumerate(_MONTHS.split(), 1):
            name = rf"(?:{month}|{month[:4]}|{month[:3]})\.?"
            for pattern in (rf"^{_DAY}\.?[-/ ]{name},?[-/ ]", rf"^{name} {_DAY},? "):
                text = pc.replace_substring_regex(
                    text, rf"{pattern}(\d{{4}}|\d\d){_END}", rf"y\2-{number}-\1\3"
                )
    text = pc.replace_substring_regex(text, r"^(\d{4})(\d\d)(\d\d)$", r"y\1-\2-\3")
    return pc.replace_substring_regex(text, r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", r"y\1-\2-\3")


def _reordered(text: Any, order: str) -> Any:
    replacement = r"y\3-\2-\1\4" if order == "day-first" else r"y\3-\1-\2\4"
    for pattern in (
        r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})",
        r"^(\d\d?)/(\d\d?)/(\d\d)",
        r"^(\d\d)[-.](\d\d)[-.](\d\d)",  # 1.2.10 is a version or a section, not a date
    ):
        text = pc.replace_substring_regex(text, pattern + _END, replacement)
    return text


def _parse(text: Any) -> Dates:
    """Dates that were marked as y<year>-<month>-<day>, each perhaps with a time."""
    for pattern, replacement in (
        (r"^y(69|[7-9]\d)-", r"y19\1-"),  # two-digit years, as POSIX reads them
        (r"^y(\d\d)-", r"y20\1-"),
        (r"^(y[\d-]+)(?:,? +|t)(\d)", r"\1T\2"),
        (r" ?(z|utc|gmt)$", "Z"),
        (r"T12(:[\d:.]+) ?([ap]m)$", r"T0\1\2"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    is_afternoon = matches(text, r"T(0?\d|1[01]):.*pm$")
    text = pc.replace_substring_regex(text, r"(T[\d:.]+) ?[ap]m$", r"\1")
    parts = pc.extract_regex(text, r"^y(?P<year>\d{4})(?P<rest>-\d\d?-\d(?s:.*))").flatten()
    # pandas 2 knows only the years 1678 to 2261, but the calendar repeats itself every 400.
    cycles, years = np.divmod(np.asarray(parts[0].cast(pa.int64()).fill_null(0)) - 1800, 400)
    shifted = pc.binary_join_element_wise(pa.array(years + 1800).cast(pa.string()), parts[1], "")
    stamps = pd.to_datetime(shifted.to_pandas(), format="ISO8601", utc=True, errors="coerce")
    dates = stamps.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
    return dates + cycles * _400_YEARS + is_afternoon * np.timedelta64(12, "h")


def _order(cells: Cells, readings: dict[str, Dates], found: Any, codes: Ints) -> str:
    format_ = cells.source.date_format
    fails = {order: np.isnat(dates) for order, dates in readings.items()}
    if format_.given:
        if fails[format_.given].any():
            invalid = per_cell(fails[format_.given], codes, False)
            raise cells.error(invalid, f"is not a date that is written {format_.given}.")
        return format_.given
    possible = [order for order in readings if not fails[order].any()]
    if not possible:
        rare, usual = sorted((per_cell(fail, codes, False) for fail in fails.values()), key=np.sum)
        other = excerpt(cells.text[int(usual.argmax())])
        raise cells.error(rare, f"has day and month the other way round from {other}.")
    differs = readings["day-first"] != readings["month-first"]
    if len(possible) == 1:
        format_.seen.add(possible[0])
    elif differs.any():
        has_points = matches(found.filter(differs), r"^\d+\.").all()  # nobody writes month.day.year
        if order := cells.resolve(format_, "day-first" if has_points else None):
            return order
        raise cells.error(
            per_cell(differs, codes, False),
            "may have the day or the month first. Pass --dates day-first or --dates month-first.",
        )
    return possible[0]
