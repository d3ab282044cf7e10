"""What a learner remembers of a table's columns, and how any later table is read by it.

A table becomes float64: numbers as they are, dates as seconds since 1970 (UTC), categories as
their codes, and NaN for whatever is missing or was not declared.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils.validation import check_array

from fastcs.core.errors import InputError, listing, plain
from fastcs.core.limits import MAX_CATEGORIES, MAX_COLUMNS, MAX_ROWS, check_limit
from fastcs.data.separate_columns import SeparateColumns, Values
from fastcs.kernels.common.arrays import Floats

Kind = Literal["number", "date", "category", "ordered"]
Features: TypeAlias = Any  # a DataFrame, or anything that NumPy reads as rows × columns
CategoricalFeatures: TypeAlias = Sequence[int | str | bool] | None

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "number"
    categories: tuple[Hashable, ...] = ()  # a category's code is its position here

    @property
    def has_categories(self) -> bool:
        return self.kind in ("category", "ordered")


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    named: bool  # learned from a DataFrame, so that a later one is matched by name

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def learn_schema(
    X: Features, categorical_features: CategoricalFeatures = None
) -> tuple[Schema, Values]:
    """The schema of a training table, and its encoded values (rows × columns)."""
    named = isinstance(X, pd.DataFrame)
    table = _as_table(X, numbers_only=categorical_features is None)
    check_limit("columns", table.shape[1], MAX_COLUMNS, "Select or combine columns first.")
    if 0 in table.shape:
        raise InputError(f"X needs at least one row and one column; its shape is {table.shape}.")
    names = _names(table) if named else [f"x{i}" for i in range(table.shape[1])]
    if not isinstance(table, pd.DataFrame):
        return Schema(tuple(map(Column, names)), named), _finite(table, names)
    _check_distinct(names, set(names))
    marked = _marked_positions(categorical_features, names)
    learned = [
        _learn_column(names[i], cells, i in marked, named)
        for i, (_, cells) in enumerate(table.items())
    ]
    schema = Schema(tuple(column for column, _ in learned), named)
    return schema, _separate(table, schema, [values for _, values in learned])


def encode(X: Features, schema: Schema, owner: str = "the model") -> Values:
    """The values of a later table, read as ``schema`` says. Extra named columns are ignored."""
    table = _as_table(X, numbers_only=all(column.kind == "number" for column in schema.columns))
    if schema.named and isinstance(X, pd.DataFrame):
        table = named_columns(table, schema, owner)
    elif table.shape[1] != len(schema.columns):
        raise InputError(
            f"X has {table.shape[1]} features, but {owner} is expecting "
            f"{len(schema.columns)} features as input."
        )
    if not isinstance(table, pd.DataFrame):
        return _finite(table, schema.names)
    encoded = [
        _encode_column(column, cells)
        for column, (_, cells) in zip(schema.columns, table.items(), strict=True)
    ]
    return _separate(table, schema, encoded)


def named_columns(table: pd.DataFrame, schema: Schema, owner: str) -> pd.DataFrame:
    """The columns that ``schema`` names, in its order."""
    names = _names(table)
    _check_distinct(names, set(schema.names))
    if names == schema.names:
        return table.copy(deep=False)  # before pandas 3, selecting columns copies them
    position = {name: i for i, name in enumerate(names)}
    if absent := [name for name in schema.names if name not in position]:
        raise InputError(f"X lacks the column {listing(absent)}, which {owner} was fitted on.")
    return table.iloc[:, [position[name] for name in schema.names]]


def _as_table(X: Features, numbers_only: bool) -> Any:
    """A DataFrame, or a float64 array where there is nothing to encode."""
    if not isinstance(X, pd.DataFrame):
        if not numbers_only:
            cells = np.array(X, dtype=object) if isinstance(X, list) else X
            X = pd.DataFrame(check_array(cells, dtype=None, ensure_all_finite=False), copy=False)
        else:
            try:
                X = check_array(X, dtype=np.float64, ensure_all_finite=False)
            except ValueError as error:
                hint = ". Pass a DataFrame, or mark text columns with categorical_features."
                raise InputError(f"{error}{hint if 'to float' in str(error) else ''}") from None
    check_limit("rows", X.shape[0], MAX_ROWS, "Use a sample, or work in parts.")
    return X


def _separate(table: pd.DataFrame, schema: Schema, encoded: list[Floats]) -> SeparateColumns:
    for values, name in zip(encoded, schema.names, strict=True):
        _finite(values[:, None], [name])
    return SeparateColumns(encoded, partial(_joined, table, schema, encoded))


def _joined(table: pd.DataFrame, schema: Schema, encoded: list[Floats]) -> Floats:
    """Rows × columns. A table that encoding leaves as it is needs no copy."""
    is_unchanged = (table.dtypes == np.float64).all() and all(
        np.array_equal(encoded[i], table.iloc[:, i], equal_nan=True)
        for i, column in enumerate(schema.columns)
        if column.has_categories
    )
    return table.to_numpy() if is_unchanged else np.array(encoded).T


def _names(frame: pd.DataFrame) -> list[str]:
    return [str(name) for name in frame.columns]


def _check_distinct(names: list[str], needed: set[str]) -> None:
    index = pd.Index(names)
    if twice := [name for name in index[index.duplicated()].unique() if name in needed]:
        raise InputError(f"X has more than one column named {listing(twice)}.")


def _finite(values: Floats, names: list[str]) -> Floats:
    for start in range(0, len(values), 65_536):  # in blocks, to need no mask of the whole table
        infinite = np.isinf(values[start : start + 65_536])
        if infinite.any():
            row, column = np.argwhere(infinite)[0]
            raise InputError(
                f"Column {names[column]!r} holds infinity at position {start + row}. "
                "Use NaN for a missing value."
            )
    return values


def _marked_positions(marks: CategoricalFeatures, names: list[str]) -> set[int]:
    if marks is None:
        return set()
    given = [plain(mark) for mark in np.atleast_1d(np.array(marks, dtype=object))]
    if len(given) == len(names) and all(isinstance(mark, bool) for mark in given):
        return {i for i, mark in enumerate(given) if mark}
    position: dict[object, int] = {key: i for i, name in enumerate(names) for key in (i, name)}
    if unknown := [mark for mark in given if isinstance(mark, bool) or mark not in position]:
        raise InputError(
            f"categorical_features has {listing(unknown)}. Give names or positions of the "
            f"{len(names)} columns of X, or one boolean for each."
        )
    return {position[mark] for mark in given}


def _learn_column(name: str, cells: pd.Series, marked: bool, named: bool) -> tuple[Column, Floats]:
    content = types.infer_dtype(cells)
    if content == "categorical":
        kind: Kind = "ordered" if cells.array.ordered else "category"
        codes, found = cells.array.codes, cells.array.categories.tolist()
        order = list(range(len(found)))
    elif not marked and (not named or content in _NUMBERS | _DURATIONS | _DATES):
        column = Column(name, "date" if content in _DATES else "number")
        return column, _encode_column(column, cells)
    else:
        kind = "category"
        codes, found = _factorize(name, cells)
        # By type first, since a column may mix text and numbers.
        order = sorted(range(len(found)), key=lambda i: _sort_key(found[i]))
    check_limit(
        f"categories in column {name!r}", len(found), MAX_CATEGORIES, "Leave the column out."
    )
    new_codes = np.append(np.argsort(order), np.nan)  # code -1, missing, picks the NaN
    return Column(name, kind, tuple(plain(found[i]) for i in order)), new_codes[codes]


def _sort_key(value: Any) -> tuple[bool, Any]:
    is_number = isinstance(plain(value), int | float)
    return (not is_number, value if is_number else str(value))


def _factorize(name: str, cells: pd.Series) -> tuple[Any, list[Any]]:
    try:
        codes, found = cells.factorize()
    except TypeError as error:
        raise InputError(f"Column {name!r} holds cells that are no values: {error}") from None
    return codes, found.tolist()


def _encode_column(column: Column, cells: pd.Series) -> Floats:
    if column.has_categories:
        return _category_codes(column, cells)
    if cells.dtype.kind in "fiub" and column.kind == "number":
        return cells.to_numpy(np.float64, na_value=np.nan)
    if cells.isna().all():
        return np.full(len(cells), np.nan)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    content = types.infer_dtype(cells)
    try:
        if content == "complex" or content in (_NUMBERS if column.kind == "date" else _DATES):
            raise TypeError(f"it holds {content} values")
        if column.kind == "date":
            cells = (pd.to_datetime(cells, utc=True, format="ISO8601") - _EPOCH).dt.total_seconds()
        elif content in _DURATIONS:
            cells = pd.to_timedelta(cells).dt.total_seconds()
        return cells.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Column {column.name!r} must hold {column.kind}s: {reason}") from None


def _category_codes(column: Column, cells: pd.Series) -> Floats:
    codes, found = _factorize(column.name, cells)
    code_of = {category: code for code, category in enumerate(column.categories)}
    return np.array([*(code_of.get(value, np.nan) for value in found), np.nan])[codes]
