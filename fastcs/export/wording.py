"""A tree's conditions in the user's own names and values, with no digit lost."""

import re
from collections.abc import Iterable
from math import inf

import pandas as pd

from fastcs.core.errors import InputError
from fastcs.data.precision import LARGEST
from fastcs.data.schema import Column
from fastcs.data.times import clock_text
from fastcs.export.conditions import Among, Condition, Span, code_range, codes_of

_PLAIN_NAME = re.compile(r"\w([\w .-]*\w)?")
_MOST_LISTED = 10  # past this many categories, a shorter list of the others is given instead


class TooLongError(InputError):
    """An export would pass its limit of characters."""


def within_limit(pieces: Iterable[str], most: int, form: str) -> list[str]:
    """The pieces of an export, given up as soon as they are too long together."""
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        length += len(piece) + 1
        if length > most:
            raise TooLongError(
                f"As {form}, this model is longer than the limit of {most:,} characters. Fit a "
                "smaller one: with a higher min_cases, a lower confidence (tree), fewer "
                "n_estimators (booster), or without columns of many categories."
            )
    return kept


def count_of_rows(rows: float) -> str:
    """A count, which is fractional where rows were weighted or divided over branches."""
    number = f"{rows:,.1f}".removesuffix(".0")
    return f"{number} {'row' if number == '1' else 'rows'}"


def describe(condition: Condition, column: Column) -> str:
    """Such as ``age > 30 and age <= 45``, or ``purpose in {'car', 'tv'}``."""
    name = column_name(column)
    return " and ".join(f"{name} {clause}" for clause in clauses(condition, column))


def column_name(column: Column) -> str:
    """In backticks unless it is plain, so that no condition starts as a spreadsheet formula."""
    return column.name if _PLAIN_NAME.fullmatch(column.name) else _quoted(column.name, "`")


def clauses(condition: Condition, column: Column) -> list[str]:
    """What a condition says after the column's name."""
    if isinstance(condition, Among):
        return [_among(condition, column)]
    if column.has_categories:
        return _between_categories(condition, column)
    write = {"date": _date, "time": clock_text}.get(column.kind, _number)
    write = _duration if column.duration else write
    bounds = ((">", condition.low), ("<=", condition.high))
    return [f"{sign} {write(bound)}" for sign, bound in bounds if abs(bound) < inf]


def _between_categories(span: Span, column: Column) -> list[str]:
    codes, categories = code_range(span, column), column.categories
    if column.kind != "ordered" or len(codes) in (0, 1, len(categories)):
        return [_among(Among(frozenset(codes)), column)]
    lower = [f">= {_category(categories[codes[0]])}"] if codes[0] > 0 else []
    upper = [f"<= {_category(categories[codes[-1]])}"] if codes.stop < len(categories) else []
    return lower + upper


def _among(among: Among, column: Column) -> str:
    n_others = len(column.categories) - len(among.codes)
    if among.negated and n_others > max(_MOST_LISTED, len(among.codes)):
        codes, signs = sorted(among.codes), ("!=", "not in")
    else:
        codes, signs = codes_of(among, column), ("=", "in")
    values = ", ".join(_category(column.categories[code]) for code in codes)
    return f"{signs[0]} {values}" if len(codes) == 1 else f"{signs[1]} {{{values}}}"


def _category(value: object) -> str:
    if isinstance(value, int | float):
        return str(value)
    text = str(value)
    return _quoted(text, '"' if "'" in text else "'")


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _number(value: float) -> str:
    return repr(value * inf if abs(value) == LARGEST else value).removesuffix(".0")


def _duration(seconds: float) -> str:
    return f"{_number(seconds)} seconds"


def _date(seconds: float) -> str:
    whole, fraction = divmod(seconds, 1)
    moment = pd.Timestamp(int(whole) * 10**6 + round(fraction * 1e6), unit="us")
    return str(moment).removesuffix(" 00:00:00")
