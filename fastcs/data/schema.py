"""What a learner remembers of a table's columns, and how any later table is read by it.

A table becomes float64: numbers as they are, dates and clock times as seconds, categories as their
codes, and NaN for whatever is missing or was not declared.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from fastcs.core.errors import InputError, listing, plain, warn
from fastcs.core.frames import EXACT_INTEGERS, as_table, check_distinct, is_record, native_order
from fastcs.core.limits import MAX_COLUMNS, MAX_ROWS, check_limit
from fastcs.data.column import (
    FEWEST_EMPTY_ROWS,
    PLAIN_TYPES,
    EmptyColumnWarning,
    encode_cell,
    encode_column,
    learn_column,
    look_up_cells,
)
from fastcs.data.column import Column as Column
from fastcs.data.column import Kind as Kind
from fastcs.data.precision import finite, match_precision, precision_of
from fastcs.data.separate_columns import SeparateColumns, Values
from fastcs.kernels.common.arrays import Floats

Features: TypeAlias = Any  # whatever `as_table` takes, or what NumPy reads as rows × columns
CategoricalFeatures: TypeAlias = Sequence[int | str | bool] | None

_FEW_ROWS = 16
_SAMPLED_ROWS = 200  # at least this many, where there are, give the shares of missing values


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    named: bool  # learned from a table with names, so that a later one is matched by name

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def has_only_numbers(self) -> bool:
        """Whether all columns are numbers of one precision, so an array is encoded whole."""
        kinds = {(column.kind, column.precision) for column in self.columns}
        return len(kinds) == 1 and self.columns[0].kind == "number"

    @cached_property
    def has_only_plain_numbers(self) -> bool:
        return all(column.is_plain_number for column in self.columns)


def learn_schema(
    X: Features, categorical_features: CategoricalFeatures = None
) -> tuple[Schema, Values]:
    """Return the schema of a training table, and its encoded values (rows × columns)."""
    X = X if isinstance(X, pd.Series) else as_table(X)  # in a fit, a Series is not one row
    named = isinstance(X, pd.DataFrame)
    table = _checked_table(X, numbers_only=categorical_features is None)
    if not isinstance(table, pd.DataFrame) and _may_have_lost_digits(X, table):
        table = _checked_table(X, numbers_only=False)
    check_limit("columns", table.shape[1], MAX_COLUMNS, "Select or combine columns first.")
    if 0 in table.shape:
        raise InputError(f"X needs at least one row and one column; its shape is {table.shape}.")
    names = _names(table) if named else [f"x{i}" for i in range(table.shape[1])]
    if not isinstance(table, pd.DataFrame):
        precision = precision_of(getattr(X, "dtype", None))
        columns = tuple(
            Column(name, precision=precision, missing_share=share)
            for name, share in zip(names, _missing_share(table).tolist(), strict=True)
        )
        return Schema(columns, named), finite(table)
    check_distinct(names, names)
    marked = _marked_positions(categorical_features, names)
    learned = [
        learn_column(names[i], cells, i in marked, named)
        for i, (_, cells) in enumerate(table.items())
    ]
    columns = tuple(
        replace(column, missing_share=float(_missing_share(values))) for column, values in learned
    )
    return Schema(columns, named), _separate(table, [values for _, values in learned])


def encode(X: Features, schema: Schema, owner: str = "the model") -> Values:
    """Encode a later table as ``schema`` says. Extra named columns are ignored."""
    values = _encode(X, schema, owner)
    if len(values) >= FEWEST_EMPTY_ROWS:
        _warn_about_empty_columns(values, schema)
    return values


def _warn_about_empty_columns(values: Values, schema: Schema) -> None:
    first_row = values[0] if isinstance(values, np.ndarray) else [cells[0] for cells in values.T]
    empty = [
        column.name
        for i in np.isnan(first_row).nonzero()[0]
        if (column := schema.columns[i]).is_oddly_empty(len(values)) and np.isnan(values.T[i]).all()
    ]
    if empty:
        warn(empty_columns_message(empty), EmptyColumnWarning)


def empty_columns_message(names: list[str]) -> str:
    return (
        f"Column {listing(names)} has no known value in any of these rows, unlike in training. "
        "The model must decide without it, so check where the rows came from."
    )


def _missing_share(values: Floats) -> Floats:
    """Estimate each column's share of missing values. It is never 0, as rows are a sample."""
    sample = values[:: max(len(values) // _SAMPLED_ROWS, 1)]
    return (np.isnan(sample).sum(axis=0) + 1) / (len(sample) + 2)


def _encode(X: Features, schema: Schema, owner: str) -> Values:
    if is_record(X) and schema.named and all(name in X for name in schema.names):
        return finite(np.array([[encode_cell(c, X[c.name]) for c in schema.columns]], np.float64))
    X = as_table(X)
    if schema.named and isinstance(X, pd.DataFrame):
        X = named_columns(X, schema, owner)
    if (few := _encode_few_rows(X, schema)) is not None:
        return few
    table = _checked_table(X, numbers_only=schema.has_only_numbers)
    if table.shape[1] != len(schema.columns):
        raise InputError(
            f"X has {table.shape[1]} features, but {owner} is expecting "
            f"{len(schema.columns)} features as input."
        )
    if isinstance(table, pd.DataFrame):
        cells = (cells for _, cells in table.items())
        return _separate(table, list(map(encode_column, schema.columns, cells)))
    given = precision_of(getattr(X, "dtype", None))
    return finite(match_precision(table, given, schema.columns[0].precision))


def named_columns(table: pd.DataFrame, schema: Schema, owner: str) -> pd.DataFrame:
    """Select the columns that ``schema`` names, in its order."""
    names = _names(table)
    if names == schema.names:
        return table
    return native_order(table).iloc[:, column_positions(names, schema, owner)]


def column_positions(names: list[str], schema: Schema, owner: str) -> list[int]:
    """Return the position of each of the schema's columns among ``names``."""
    check_distinct(names, schema.names)
    position = {name: i for i, name in enumerate(names)}
    if absent := [name for name in schema.names if name not in position]:
        raise InputError(f"X lacks the column {listing(absent)}, which {owner} was fitted on.")
    return [position[name] for name in schema.names]


def _checked_table(X: Features, numbers_only: bool) -> Any:
    """Return a DataFrame, or a float64 array if there is nothing to encode."""
    if isinstance(X, pd.DataFrame):
        pass
    elif not numbers_only:
        cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else native_order(X)
        X = pd.DataFrame(check_array(cells, dtype=None, ensure_all_finite=False), copy=False)
    elif type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        X = X.astype(np.float64, copy=False)  # check_array takes longer than a row's prediction
    else:
        try:
            X = check_array(X, dtype=np.float64, ensure_all_finite=False)
        except ValueError as error:
            hint = ". Pass a DataFrame, or mark text columns with categorical_features."
            raise InputError(f"{error}{hint if 'to float' in str(error) else ''}") from None
    check_limit("rows", X.shape[0], MAX_ROWS, "Use a sample, or work in parts.")
    return X


def _may_have_lost_digits(X: Features, values: Floats) -> bool:
    if getattr(getattr(X, "dtype", None), "kind", None) == "f":
        return False
    largest, least = np.fmax.reduce(values, axis=None), np.fmin.reduce(values, axis=None)
    return bool(max(largest, -least) >= EXACT_INTEGERS)


def _encode_few_rows(X: Features, schema: Schema) -> Floats | None:
    """Encode a few rows without pandas's overhead per column. Return None for other input."""
    if not (isinstance(X, pd.DataFrame) or type(X) is np.ndarray):
        return None
    if X.shape[1:] != (len(schema.columns),) or not 0 < len(X) <= _FEW_ROWS:
        return None
    if schema.has_only_plain_numbers:
        if not isinstance(X, pd.DataFrame):
            return finite(X.astype(np.float64)) if X.dtype in PLAIN_TYPES else None
        if PLAIN_TYPES.issuperset(X.dtypes.tolist()):
            return finite(X.to_numpy(np.float64))
    if not isinstance(X, pd.DataFrame):
        columns: list[Any] = list(map(look_up_cells, schema.columns, X.T))
        return None if None in columns else finite(np.array(columns, np.float64).T)
    # No public method gives the columns without making a Series of each.
    if not hasattr(X, "_iter_column_arrays"):
        return None
    columns = list(map(look_up_cells, schema.columns, X._iter_column_arrays()))
    for i, column in enumerate(schema.columns):
        if columns[i] is None:
            columns[i] = encode_column(column, X.iloc[:, i])
    return finite(np.array(columns, np.float64).T)


def _separate(table: pd.DataFrame, encoded: list[Floats]) -> SeparateColumns:
    return SeparateColumns(encoded, partial(_joined, table, encoded))


def _joined(table: pd.DataFrame, encoded: list[Floats]) -> Floats:
    """Join encoded columns into rows × columns, without a copy if encoding changed nothing."""
    is_unchanged = (table.dtypes == np.float64).all() and all(
        np.may_share_memory(values, cells.values) or np.array_equal(values, cells, equal_nan=True)
        for values, (_, cells) in zip(encoded, table.items(), strict=True)
    )
    return table.to_numpy() if is_unchanged else np.array(encoded).T


def _names(frame: pd.DataFrame) -> list[str]:
    return list(map(str, frame.columns.tolist()))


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
