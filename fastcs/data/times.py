"""Dates as seconds since 1970 (UTC), and clock times as seconds since midnight."""

import re
from datetime import time, timedelta
from typing import Any

import numpy as np
import pandas as pd

from fastcs.kernels.common.arrays import Floats

UTC_COLUMNS = "utc_columns"  # in a frame's attrs: dates whose zone a file's reader took off
_CLOCK = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?")
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def date_seconds(cells: pd.Series) -> Floats:
    """Convert dates to seconds since 1970. A date without a zone counts as UTC."""
    if isinstance(dates := cells.array, pd.arrays.DatetimeArray):
        stamps = np.asarray(dates if dates.tz is None else dates.tz_convert(None))
        seconds = stamps.view(np.int64) / _TICKS_PER_SECOND[dates.unit]
        seconds[np.isnat(stamps)] = np.nan
        return seconds
    since_epoch = pd.to_datetime(cells, utc=True, format="ISO8601") - _EPOCH
    return since_epoch.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def has_zone(cells: pd.Series) -> bool:
    """Whether dates or clock times, of which at least one is known, have a time zone."""
    if isinstance(cells.array, pd.arrays.DatetimeArray):
        return cells.array.tz is not None or cells.name in cells.attrs.get(UTC_COLUMNS, ())
    first = cells.iloc[cells.notna().to_numpy().argmax()]
    if isinstance(first, str) and not is_clock_time(first.strip()):
        first = pd.Timestamp(first)
    return getattr(first, "tzinfo", None) is not None


def is_clock_time(value: Any) -> bool:
    return isinstance(value, time) or (isinstance(value, str) and bool(_CLOCK.fullmatch(value)))


def clock_seconds(value: Any) -> float:
    """Convert a clock time to seconds since midnight, ignoring any zone."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    match = _CLOCK.fullmatch(
        value.replace(tzinfo=None).isoformat() if isinstance(value, time) else str(value).strip()
    )
    if match is None:
        raise ValueError(f"{value!r} is not a clock time, such as 08:30")
    hours, minutes, seconds = match.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds)


def clock_text(seconds: float) -> str:
    """Format seconds since midnight like 08:30, with seconds if there are any."""
    whole, microseconds = divmod(round(seconds * 10**6), 10**6)
    text = f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{microseconds:06}"
    return text.rstrip("0") if microseconds else text[:8].removesuffix(":00")
