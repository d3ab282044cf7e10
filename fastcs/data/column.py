"""What a learner remembers of one column, and how that column's cells become float64."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from fastcs.core.errors import InputError, listing, plain, warn
from fastcs.core.frames import EXACT_INTEGERS, native_order
from fastcs.core.limits import MAX_CATEGORIES, check_limit
from fastcs.data.category_codes import CategoryCodes
from fastcs.data.precision import NARROW_FLOATS, finite, last_at_most, match_precision, precision_of
from fastcs.data.times import clock_seconds, date_seconds, has_zone, is_clock_time
from fastcs.kernels.common.arrays import Floats

Kind = Literal["number", "date", "time", "category", "ordered"]

FEWEST_EMPTY_ROWS = 5  # gaps in fewer rows are ordinary, as when rows are predicted one by one
PLAIN_TYPES = set(map(np.dtype, "?bBhHiIlLqQd"))  # booleans, integers and float64

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}
_STRAY_MERGES = 0.1  # a smaller share of merged values suggests timestamps rather than codes


class EmptyColumnWarning(UserWarning):
    """A column that had values in training has none in the rows to predict."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "number"
    categories: tuple[Hashable, ...] = ()  # a category's code is its position here
    _: KW_ONLY
    precision: int | None = None  # the bits of the training numbers, where that is known
    zoned: bool | None = None  # whether the training dates or times had a zone, where that is known
    duration: bool = False  # whether the numbers are the seconds of durations
    missing_share: float | None = field(default=None, compare=False, repr=False)  # in training

    @property
    def has_categories(self) -> bool:
        return self.kind in ("category", "ordered")

    @cached_property
    def is_plain_number(self) -> bool:
        """Whether numbers of PLAIN_TYPES are read as they are."""
        return self.kind == "number" and self.precision not in NARROW_FLOATS

    def is_oddly_empty(self, n_rows: int) -> bool:
        """Whether ``n_rows`` rows without any value are too unlikely, given the training rows."""
        share = 0.5 if self.missing_share is None else self.missing_share  # None in older models
        return n_rows >= FEWEST_EMPTY_ROWS and share < 0.9 and share**n_rows < 1e-6

    def last_at_most(self, threshold: float) -> float:
        """The largest double that this column reads as at most ``threshold``."""
        return last_at_most(threshold, self.precision)

    @cached_property
    def codes(self) -> CategoryCodes:
        return CategoryCodes(self.categories)


def learn_column(name: str, cells: pd.Series, marked: bool, named: bool) -> tuple[Column, Floats]:
    """Infer a training column's type, and return it with the encoded values.

    ``marked`` forces categories. In a table that is not ``named``, text is categorical only if it
    is marked.
    """
    cells = native_order(cells)
    content = types.infer_dtype(cells)
    if content == "categorical":
        kind: Kind = "ordered" if cells.array.ordered else "category"
        found = cells.array.categories.tolist()
        return _categories(name, kind, cells.array.codes, found, list(range(len(found))))
    if marked:
        return _sorted_categories(name, "category", *_factorize(name, cells))
    if content in _DATES:
        zoned = has_zone(cells) if cells.notna().any() else None
        column = Column(name, "date", zoned=zoned)
        return column, encode_column(column, cells)
    if content in _NUMBERS | _DURATIONS or not (named or content == "time"):
        column = Column(name, precision=precision_of(cells.dtype), duration=content in _DURATIONS)
        values = encode_column(column, cells)
        if cells.dtype.kind != "f" and content in _NUMBERS and _are_long_codes(name, cells, values):
            return _sorted_categories(name, "ordered", *_factorize(name, cells))
        return column, values
    codes, found = _factorize(name, cells)
    if found and all(map(is_clock_time, found)):
        column = Column(name, "time", zoned=has_zone(cells))
        return column, np.array([*map(clock_seconds, found), np.nan])[codes]
    return _sorted_categories(name, "category", codes, found)


def encode_column(column: Column, cells: pd.Series) -> Floats:
    dtype = cells.dtype
    if column.has_categories:
        return _category_codes(column, native_order(cells))
    if dtype.kind in "fiub" and column.kind == "number":
        if isinstance(dtype, np.dtype):
            values = np.asarray(cells.values, np.float64)
        else:
            values = cells.to_numpy(np.float64, na_value=np.nan)
        return finite(match_precision(values, precision_of(dtype), column.precision))
    try:
        values = _converted(column, native_order(cells))
    except (TypeError, ValueError, OverflowError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Column {column.name!r} must hold {column.kind}s: {reason}") from None
    if column.zoned is not None and not np.isnan(values).all() and has_zone(cells) != column.zoned:
        _warn_about_zone(column)
    return finite(values)


def encode_cell(column: Column, cell: Any) -> float:
    """Encode one cell. The usual ones need no Series, which takes longer than a prediction."""
    kind = type(cell)
    if cell is None or (kind is float and cell != cell):
        return np.nan
    if column.has_categories and kind in (str, int, bool):
        return column.codes.find(cell)
    if column.is_plain_number and (kind in (float, bool) or (kind is int and abs(cell) < 2**63)):
        return cell
    if column.kind == "date" and not column.zoned and kind in (date, datetime, pd.Timestamp):
        moment = pd.Timestamp(cell)
        if moment.tz is None and not (moment.microsecond or moment.nanosecond):
            return moment.timestamp()
    return encode_column(column, pd.Series([cell]))[0]


def look_up_cells(column: Column, cells: Any) -> list[float] | None:
    """Encode a short NumPy or pandas array quickly, leaving infinities as they are.

    Return None if a cell needs more than a look-up, so that `encode_column` must do it.
    """
    is_numpy = type(cells) is np.ndarray
    if column.is_plain_number:
        return cells.tolist() if is_numpy and cells.dtype in PLAIN_TYPES else None
    if not column.has_categories or (is_numpy and cells.dtype.kind not in "OUbiuf"):
        return None
    codes = column.codes.exact
    try:
        return [
            np.nan if cell is None or cell is pd.NA or cell != cell else codes[cell]
            for cell in (cells.tolist() if is_numpy or len(cells) > 1 else [cells[0]])
        ]
    except (KeyError, TypeError, ValueError):
        return None


def _converted(column: Column, cells: pd.Series) -> Floats:
    if column.kind == "date" and cells.dtype.kind == "M":
        return date_seconds(cells)
    if cells.isna().all():
        return np.full(len(cells), np.nan)
    if column.kind == "time":
        codes, found = cells.factorize()
        return np.array([*map(clock_seconds, found), np.nan])[codes]
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    content = types.infer_dtype(cells)
    if content == "complex" or content in (_NUMBERS if column.kind == "date" else _DATES):
        raise TypeError(f"it holds {content} values")
    if column.kind == "date":
        return date_seconds(cells)
    if content in _DURATIONS:
        cells = pd.to_timedelta(cells).dt.total_seconds()
    return match_precision(cells.to_numpy(np.float64, na_value=np.nan), 64, column.precision)


def _warn_about_zone(column: Column) -> None:
    now, then = ("no", "one") if column.zoned else ("a", "none")
    effect = "Dates without one are read as UTC" if column.kind == "date" else "It is ignored"
    warn(
        f"Column {column.name!r} has {now} time zone, but had {then} in training. {effect}, so "
        "the values may be hours off. Give them as they were in training."
    )


def _are_long_codes(name: str, cells: pd.Series, values: Floats) -> bool:
    """Whether float64 has merged whole numbers that must stay apart."""
    is_long = np.abs(values) >= EXACT_INTEGERS
    if not is_long.any():
        return False
    n_distinct = cells[is_long].nunique()
    n_lost = n_distinct - len(np.unique(values[is_long]))
    repeat = 2 * n_distinct <= is_long.sum()
    if n_lost and not repeat and n_lost < _STRAY_MERGES * len(values):
        warn(
            f"Column {name!r} has numbers that differ only after 15 digits, and count as equal. "
            "If they are codes, name it in categorical_features."
        )
        return False
    return n_lost > 0


def _sorted_categories(
    name: str, kind: Kind, codes: Any, found: list[Any]
) -> tuple[Column, Floats]:
    # By type first, since a column may mix text and numbers.
    order = sorted(range(len(found)), key=lambda i: _sort_key(found[i], kind))
    return _categories(name, kind, codes, found, order)


def _sort_key(value: Any, kind: Kind) -> tuple[bool, Any]:
    is_number = kind == "ordered" or isinstance(plain(value), int | float)
    return (not is_number, value if is_number else str(value))


def _categories(
    name: str, kind: Kind, codes: Any, found: list[Any], order: list[int]
) -> tuple[Column, Floats]:
    check_limit(
        f"categories in column {name!r}", len(found), MAX_CATEGORIES, "Leave the column out."
    )
    new_codes = np.append(np.argsort(order), np.nan)  # code -1, missing, picks the NaN
    return Column(name, kind, tuple(plain(found[i]) for i in order)), new_codes[codes]


def _factorize(name: str, cells: pd.Series) -> tuple[Any, list[Any]]:
    try:
        codes, found = cells.factorize()
    except TypeError as error:
        raise InputError(
            f"Column {name!r} holds cells that cannot be categories: {error}"
        ) from None
    return codes, found.tolist()


def _category_codes(column: Column, cells: pd.Series) -> Floats:
    array = cells.array
    if isinstance(array, pd.Categorical) and len(array.categories) <= len(array):
        codes, found = array.codes, array.categories.tolist()
    else:
        codes, found = _factorize(column.name, cells)
    trained_codes = np.array([*map(column.codes.find, found), np.nan])
    values = trained_codes[codes]
    if column.categories and np.isnan(trained_codes[:-1]).any():
        known = codes >= 0
        unseen = codes[known & np.isnan(values)]
        if len(unseen) > max(1, known.sum() / 2):  # one new value is ordinary
            warn(
                f"Most values of column {column.name!r} were not seen in training, and count as "
                f"missing. It has {listing((found[i] for i in np.unique(unseen)), 3)}, but had "
                f"{listing(column.categories, 3)}."
            )
    return values
