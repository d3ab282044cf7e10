"""Names, text, numbers and instants, written so that the database reads them exactly."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from math import frexp, ldexp

import numpy as np

from fastcs.core.errors import InputError
from fastcs.export.sql_dialects import EMBEDDED, MYSQL, POSTGRES, dialect

EXACT_INTEGERS = 2**53  # a double holds every whole number up to this

_UNWRITABLE = re.compile("[\x00\ud800-\udfff]")
_LONGEST_CHAIN = 30  # of operands between brackets: databases limit an expression's height
_LARGEST_POWER = 600  # of e, which leaves room for a cost to be multiplied in
_LARGEST_SHIFT = 62  # 2 ** 62 is the largest power of two that is an integer to SQLite


def identifier(name: str) -> str:
    if not name:
        raise InputError("SQL cannot refer to a column without a name. Name it and fit again.")
    return _quoted(name, "`" if dialect() is MYSQL else '"')


def text(value: str) -> str:
    """The servers have settings for what a backslash means. No setting changes these forms."""
    quoted = _quoted(value, "'")
    if dialect() is MYSQL:
        is_plain = value.isascii() and value.isprintable() and "\\" not in value
        return f"_utf8mb4 {quoted}" if is_plain else f"_utf8mb4 X'{value.encode().hex()}'"
    if dialect() is POSTGRES and "\\" in value:
        return "E" + quoted.replace("\\", "\\\\")
    return quoted


def label(value: object) -> str:
    """A class as the nearest type that SQL has."""
    if isinstance(value, bool | np.bool_):
        # SQLite would read TRUE as a column, if the table had one of that name.
        return str(int(value)) if dialect() is MYSQL else f"CAST({int(value)} AS BOOLEAN)"
    if isinstance(value, int | np.integer):
        return str(value)
    return exact(float(value)) if isinstance(value, float | np.floating) else text(str(value))


def comment(words: str) -> str:
    """DuckDB's and PostgreSQL's comments nest, so neither mark may stand inside one."""
    return f"/* {words.replace('*/', '* /').replace('/*', '/ *')} */"


def chain(operands: Sequence[str], operator: str) -> str:
    while len(operands) > _LONGEST_CHAIN:
        starts = range(0, len(operands), _LONGEST_CHAIN)
        operands = [f"({operator.join(operands[i : i + _LONGEST_CHAIN])})" for i in starts]
    return operator.join(operands)


def rough(number: float) -> str:
    """A double, give or take its last bit. Without an exponent, DuckDB would read a DECIMAL."""
    digits = repr(float(number))
    if dialect() is POSTGRES:  # which reads one even with an exponent
        return f"float8 '{digits}'"
    return digits if "e" in digits else f"{digits}e0"


def exact(number: float) -> str:
    """This very double.

    SQLite rounds a literal twice, and so misses about one in a few thousand by a bit. That cannot
    happen with up to four decimals. Other numbers are built by arithmetic that rounds at most once.
    """
    if dialect() is not EMBEDDED:
        return rough(number)
    decimal = Fraction(repr(number))
    if 10**4 % decimal.denominator == 0 and abs(number) < 1e11:
        return rough(number)
    for places in range(16):
        digits = decimal * 10**places
        if digits.denominator == 1 and abs(digits) <= EXACT_INTEGERS:
            return f"(CAST({digits} AS DOUBLE) / {10**places})"
    fraction, exponent = frexp(number)
    n_full, rest = divmod(abs(exponent - 53), _LARGEST_SHIFT)
    operator = " * " if exponent > 53 else " / "
    powers = [str(2**shift) for shift in [_LARGEST_SHIFT] * n_full + [rest]]
    return f"(CAST({int(ldexp(fraction, 53))} AS DOUBLE){operator}{operator.join(powers)})"


def exp(power: str) -> str:
    """Of a score. The servers raise an error where the result would overflow or underflow."""
    if dialect() is EMBEDDED:
        return f"exp({power})"
    return f"exp(LEAST(GREATEST({power}, -{_LARGEST_POWER}), {_LARGEST_POWER}))"


def last_nanosecond(seconds: float) -> int:
    """The latest nanosecond since 1970 that a model reads as at most ``seconds``."""

    def last_tick(per_second: int) -> int:
        near = round(Fraction(seconds) * per_second)
        ticks = range(near - 2**17, near + 2**17)  # wider than a double's step in the year 9999
        return ticks[bisect_right(ticks, seconds, key=lambda tick: float(tick) / per_second) - 1]

    # pandas counts in either unit, and the two can round differently.
    return max(last_tick(10**9), 1000 * last_tick(10**6))


def last_instant(seconds: float, *, later_by: int = 0) -> str:
    """`last_nanosecond`, plus some seconds, as text in UTC."""
    whole, nanoseconds = divmod(last_nanosecond(seconds), 10**9)
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=whole + later_by)
    except OverflowError:
        raise InputError("SQL can compare dates only in the years 1 to 9999.") from None
    if dialect() is MYSQL:
        return f"'{moment.isoformat(' ')}.{nanoseconds // 1000:06}'"
    return f"'{moment.isoformat(' ')}.{nanoseconds:09}Z'"


def _quoted(value: str, mark: str) -> str:
    if _UNWRITABLE.search(value):
        raise InputError(f"SQL cannot hold {value!r}: it has a NUL or is not valid Unicode.")
    return mark + value.replace(mark, 2 * mark) + mark
