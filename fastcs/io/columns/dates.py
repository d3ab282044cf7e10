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

_DAY_AND_TIME = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<day>\d{8}|\w+[-/., ]+\w+[-/., ]+\d+)(?:(?:,? +|t)(?P<time>\d.*))?$"
)
# The shapes of a day, each with its strptime pattern once the separators have become dashes.
# ORDER stands for the day and month in the file's order.
_DAY_PATTERNS = {
    r"^\d{8}$": "%Y%m%d",
    r"^\d{4}[-/.]\d+[-/.]\d+$": "%Y-%m-%d",
    r"^\d\d?[-/.]\d+[-/.]\d{4}$": "ORDER-%Y",
    r"^(\d\d?/\d+/|\d\d[-.]\d\d[-.])\d\d$": "ORDER-%y",  # 1.2.10 is a version, not a date
    r"^\d\d?\W+[a-z]+\W+\d{4}$": "%d-%b-%Y",
    r"^\d\d?\W+[a-z]+\W+\d\d$": "%d-%b-%y",
    r"^[a-z]+\.? \d+,? \d{4}$": "%b-%d-%Y",
    r"^[a-z]+\.? \d+,? \d\d$": "%b-%d-%y",
}
# What strptime's %d and %b do not take: the "th" of 25th, and the rest of a month's name.
_ENDINGS = r"(\d)(?:st|nd|rd|th)|\b([a-z]{3})(?:r?uary|ch?|il?|[eyurto]|ust|t?ember|ober|m)\b"
_SHAPE = r"\d[-/. ,]+\w+[-/. ,]+\d|\pL{3}\.? \d\w*,? \d|^\d{8}$"
_ORDERS = {"day-first": "%d-%m", "month-first": "%m-%d"}
_DAY_NUMBER = r"^[1-7]\d{4}([.,]\d+)?$"  # 1927 to 2119
_ZONE = r":\d\d(\.\d+)? ?([ap]m ?)?(z|utc|gmt|[-+]\d[\d:]*)$"
_CLOCK = re.compile(r"([01]?\d|2[0-3])(:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?)(?: ?([ap])\.?m\.?)?", re.I)
_NOT_A_TIME = np.datetime64("NaT", "us")


def parse_dates(cells: Cells, *, required: bool) -> Dates | None:
    """Parse a column of dates. Any other gives None, or an error if dates are ``required``."""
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
            "is not a date, but may be a spreadsheet's day number. Format the whole column "
            "as dates there.",
        )
    if not required and 2 * n_dates <= len(found):
        return None
    text = pc.utf8_lower(pc.utf8_normalize(found, "NFKC"))
    days, times = pc.extract_regex(text, _DAY_AND_TIME).flatten()
    since_midnight = _since_midnight(times)
    readings = {order: dates + since_midnight for order, dates in _days(days).items()}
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


def strptime_each(texts: list[str], pattern: str) -> Dates:
    """Parse each text, as UTC. Unlike pandas 2, this reads the year 9999. A misfit gives NaT."""
    dates: list[datetime | None] = [None] * len(texts)
    for i, text in enumerate(texts):
        with suppress(ValueError, OverflowError, re.error):
            date = datetime.strptime(text, pattern)
            dates[i] = date.replace(tzinfo=None) - (date.utcoffset() or timedelta())
    return np.asarray(pa.array(dates, pa.timestamp("us")))


def _by_pattern(cells: Cells, pattern: str, found: Any, codes: Ints) -> Dates:
    dates = strptime_each(found.to_pylist(), pattern)
    cells.holds("date of the declared pattern", ~np.isnat(dates), codes, required=True)
    if "%z" in pattern.lower():
        cells.source.zoned.add(cells.name)
    return per_cell(dates, codes, _NOT_A_TIME)


def parse_times(cells: Cells, *, required: bool) -> NDArray[np.object_] | None:
    """Parse a column of clock times. Any other gives None, or an error if ``required``."""
    if required and pa.types.is_duration(cells.values.type):  # as long as a day, or longer
        return np.array(cells.values.to_pylist(), object)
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


def _days(text: Any) -> dict[str, Dates]:
    """Parse dates without a time, once for each order of day and month."""
    found, codes = factorize(text)
    found = pc.replace_substring_regex(found, _ENDINGS, r"\1\2")
    dashed = pc.replace_substring_regex(found, r"\W+", "-")
    readings = {order: np.full(len(found), _NOT_A_TIME) for order in _ORDERS}
    for shape, template in _DAY_PATTERNS.items():
        fits, parsed = matches(found, shape), {}
        for order, day_and_month in _ORDERS.items():
            pattern = template.replace("ORDER", day_and_month)
            if pattern not in parsed:
                parsed[pattern] = strptime_each(dashed.filter(fits).to_pylist(), pattern)
            readings[order][fits] = parsed[pattern]
    return {order: per_cell(dates, codes, _NOT_A_TIME) for order, dates in readings.items()}


def _since_midnight(text: Any) -> NDArray[np.timedelta64]:
    """Parse the times of day that follow dates, less any offset from UTC. Empty is midnight."""
    found, codes = factorize(text)
    is_afternoon = matches(found, r"^(0?\d|1[0-2]):.*pm$")
    for pattern, replacement in (
        (r"^$", "00:00"),
        (r" ?(z|utc|gmt)$", "Z"),
        (r"^(?:12(:[\d:.]+)|([\d:.]+)) ?[ap]m$", r"\2\1"),
        (r"^:", "0:"),  # on a clock of 12 hours, 12:05 comes before 1:05
    ):
        found = pc.replace_substring_regex(found, pattern, replacement)
    stamps = pc.binary_join_element_wise("1970-01-01T", found, "").to_pandas()
    stamps = pd.to_datetime(stamps, format="ISO8601", utc=True, errors="coerce")
    times = stamps.dt.tz_localize(None).to_numpy().astype("datetime64[us]") - np.datetime64(0, "us")
    return per_cell(
        times + is_afternoon * np.timedelta64(12, "h"), codes, np.timedelta64("NaT", "us")
    )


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
