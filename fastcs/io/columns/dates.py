"""Text cells as dates, in UTC where they give an offset, and as clock times."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastcs.core.wording import option
from fastcs.io.columns.cells import Cells, factorize, matches, per_cell
from fastcs.io.source import excerpt
from fastcs.kernels.common.arrays import Ints

Dates = NDArray[np.datetime64]

_MONTHS = "january february march april may june july august september october november december"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_END = r"($|[ t,])"
_SHAPE = r"\d[-/. ,]+\w+[-/. ,]+\d|\pL{3}\.? \d\w*,? \d|^\d{8}$"
_ORDERS = ("day-first", "month-first")
_DAY_NUMBER = r"^[1-7]\d{4}([.,]\d+)?$"  # 1927 to 2119
_ZONE = r":\d\d(\.\d+)? ?([ap]m ?)?(z|utc|gmt|[-+]\d[\d:]*)$"
_CLOCK = re.compile(r"([01]?\d|2[0-3])(:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?)(?: ?([ap])\.?m\.?)?", re.I)
_400_YEARS = np.timedelta64(146_097, "D")
_NOT_A_TIME = np.datetime64("NaT", "us")


def parse_dates(cells: Cells, *, required: bool) -> Dates | None:
    """The column's dates. None if it holds something else, unless they are ``required``."""
    if cells.stores_dates:
        if getattr(cells.values.type, "tz", None):
            cells.source.zoned.add(cells.name)
        return np.asarray(cells.values).astype("datetime64[us]")
    found, codes = factorize(cells.quantities)
    declared = cells.source.date_formats.get(cells.name)
    if declared and declared not in _ORDERS:
        return _by_pattern(cells, declared, found, codes)
    n_dates, is_day_number = matches(found, _SHAPE).sum(), matches(found, _DAY_NUMBER)
    if is_day_number.any() and (required or 0 < n_dates == (~is_day_number).sum()):
        raise cells.error(
            per_cell(is_day_number, codes, False),
            "is not a date, but may be a spreadsheet's number of a day. Format the whole column "
            "as dates there.",
        )
    if not required and 2 * n_dates <= len(found):
        return None
    text = _year_first(found)
    readings = {order: _parse(_reordered(text, order)) for order in _ORDERS}
    is_date = ~np.isnat(readings["day-first"]) | ~np.isnat(readings["month-first"])
    if not cells.holds("date", is_date, codes, required=required):
        return None
    dates = readings[_order(cells, readings, found, codes)]
    if (has_zone := matches(text, _ZONE)).any():
        cells.source.zoned.add(cells.name)
        if not has_zone.all():
            cells.source.note(f"Some times in {cells.name!r} lack a zone, and are read as UTC.")
    return per_cell(dates, codes, _NOT_A_TIME)


def are_day_numbers(cells: Cells) -> bool:
    known = cells.quantities.drop_null()
    return len(known) > 0 and bool(matches(known, _DAY_NUMBER).all())


def _by_pattern(cells: Cells, pattern: str, found: Any, codes: Ints) -> Dates:
    dates = np.full(len(found), _NOT_A_TIME)
    for i, text in enumerate(found.to_pylist()):
        with suppress(ValueError, OverflowError, re.error):
            date = datetime.strptime(text, pattern)
            dates[i] = date.replace(tzinfo=None) - (date.utcoffset() or timedelta())
    cells.holds("date of the declared pattern", ~np.isnat(dates), codes, required=True)
    if "%z" in pattern.lower():
        cells.source.zoned.add(cells.name)
    return per_cell(dates, codes, _NOT_A_TIME)


def parse_times(cells: Cells, *, required: bool) -> NDArray[np.object_] | None:
    """The column's clock times. None if it holds something else, unless they are ``required``."""
    if not required and not matches(cells.quantities.drop_null()[:100], r"^\d\d?:").any():
        return None
    found, codes = factorize(cells.quantities)
    is_time = matches(found, f"(?i)^{_CLOCK.pattern}$")
    # Among many others, such as 25:30, they are more likely scores or ratios.
    if not required and (not is_time.any() or matches(found, r"^\d+:\d")[~is_time].any()):
        return None
    if not cells.holds("clock time", is_time, codes, required=required):
        return None
    return per_cell(np.array(list(map(_clock_time, found.to_pylist())), object), codes, None)


def _clock_time(text: str) -> time:
    parts = _CLOCK.fullmatch(text)
    assert parts
    hours = int(parts[1]) % 12 + 12 * (parts[3].lower() == "p") if parts[3] else int(parts[1])
    return time.fromisoformat(f"{hours:02}{parts[2]}")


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
    if given := cells.source.date_formats.get(cells.name, format_.given):
        if fails[given].any():
            invalid = per_cell(fails[given], codes, False)
            raise cells.error(invalid, f"is not a date that is written {given}.")
        return given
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
            "may have the day or the month first. "
            f"Pass {option('dates', 'day-first')} or {option('dates', 'month-first')}.",
        )
    return possible[0]
