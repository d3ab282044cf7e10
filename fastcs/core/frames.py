"""Tables and series of any library as pandas's, and the check that per-row arguments pair up."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from fastcs.core.errors import InputError, listing, warn
from fastcs.core.limits import MAX_ONE_HOT_CELLS, check_limit

EXACT_INTEGERS = 2**53  # a double holds every whole number up to this
_WIDE_INTEGERS = (nw.Int128, nw.UInt128)


def as_table(X: Any) -> Any:
    """Convert any form of features to a DataFrame or an array. Other values stay as they are."""
    if issparse(X):
        n_cells = int(np.prod(X.shape, dtype=object))
        check_limit(
            "cells of sparse input", n_cells, MAX_ONE_HOT_CELLS, "Use fewer rows or columns."
        )
        return X.toarray()
    return as_pandas(from_records(X))


def from_records(X: Any) -> Any:
    """Convert a list of dicts, a dict of columns, or one row as a dict or Series to a DataFrame."""
    if isinstance(X, np.ndarray | pd.DataFrame) or issparse(X):  # a DOK matrix is a dict too
        return X
    if isinstance(X, pd.Series) and X.index.inferred_type == "string":
        return pd.DataFrame([list(X.array)], columns=X.index)
    if isinstance(X, Mapping):
        if not all(map(pd.api.types.is_list_like, X.values())):
            return pd.DataFrame([dict(X)])
        if len({len(cells) for cells in X.values()}) > 1:
            raise InputError("The columns of X have different lengths.")
        return pd.DataFrame(dict(X))
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return pd.DataFrame(list(map(dict, X)))
    return X


def is_record(X: Any) -> bool:
    """Whether it is one row, as a dict of cells."""
    return type(X) is dict and not any(map(pd.api.types.is_list_like, X.values()))


def without_columns(X: Any, names: Collection[str]) -> Any:
    """The same sort of table, less those of these columns that it has."""
    X = from_records(X)
    if isinstance(X, pd.DataFrame):
        dropped = [label for label in X.columns if str(label) in names]
        return X.drop(columns=dropped) if dropped else X
    if (foreign := as_narwhals(X)) is not None:
        return foreign.drop(list(names), strict=False).to_native()
    return X


def column_names(X: Any) -> list[str] | None:
    """None for a table without names."""
    X = from_records(X)
    table = X if isinstance(X, pd.DataFrame) else as_narwhals(X)
    return list(map(str, table.columns)) if hasattr(table, "columns") else None


def as_pandas(value: Any) -> Any:
    """A polars or Arrow table or series as a DataFrame or Series. Anything else stays as it is."""
    foreign = as_narwhals(value)
    if foreign is None:
        return value
    if isinstance(foreign, nw.Series):
        return _restored(_for_arrow(foreign).to_pandas(), foreign)
    wide = [name for name, dtype in foreign.schema.items() if dtype in _WIDE_INTEGERS]
    converted = foreign.with_columns(*(_for_arrow(foreign[name]) for name in wide)).to_pandas()
    for name in foreign.columns:
        if name in converted:  # Arrow turns a stored pandas index back into one
            converted[name] = _restored(converted[name], foreign[name])
    return converted


def as_narwhals(value: Any) -> Any:
    """None unless ``value`` is a table or a series of another library than pandas."""
    if value is None or isinstance(value, np.ndarray | pd.DataFrame | pd.Series | list | dict):
        return None
    if isinstance(value, pa.RecordBatch):
        value = pa.Table.from_batches([value])
    elif isinstance(value, pa.Array):
        value = pa.chunked_array([value])
    if isinstance(value, pa.Table):
        check_distinct(value.column_names, value.column_names)
    foreign = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(foreign, nw.LazyFrame):
        raise InputError(f"A {type(value).__name__} is a query, not a table. Collect it first.")
    return foreign if isinstance(foreign, nw.DataFrame | nw.Series) else None


def native_order(values: Any) -> Any:
    """An array or pandas object in this machine's byte order, the only one that pandas hashes."""
    if isinstance(values, pd.DataFrame):
        if not any(map(_is_swapped, values.dtypes.tolist())):
            return values
        return pd.concat([native_order(cells) for _, cells in values.items()], axis=1)
    is_swapped = _is_swapped(getattr(values, "dtype", None))
    return values.astype(values.dtype.newbyteorder("=")) if is_swapped else values


def as_column(values: Any) -> Any:
    """An entry for each row. NumPy would make all texts of a list as long as the longest."""
    if isinstance(values, list | tuple) and np.ndim(values[:1]) == 1:
        return pd.Series(values)
    return native_order(as_pandas(values))


def labelled_matrix(matrix: Any, classes: Collection[Hashable]) -> Any:
    """A polars or Arrow table of class × class as a DataFrame. Anything else stays as it is.

    Such a table has no index. Either a column holds the labels of the rows, or the rows are in the
    order of the columns. If its headings name no class either, it is a plain array.
    """
    if not isinstance(as_narwhals(matrix), nw.DataFrame):
        return matrix
    table = as_pandas(matrix)
    has_row_labels = not isinstance(table.index, pd.RangeIndex)
    if table.shape[1] > len(table) and not has_row_labels:
        # With classes 0 and 1, a column of costs can look like the labels: its heading cannot.
        others = [name for name in table if name not in set(map(str, classes))]
        headings = set(table.columns)
        keys = [name for name in table if set(map(str, table[name])) <= headings - {name}]
        keys = [name for name in keys if table[name].is_unique]
        if named := [name for name in keys if name in others] or keys or others:
            table, has_row_labels = table.set_index(named[0]), True
    label_of = {str(label): label for label in [*table.index, *classes]}
    table = table.rename(columns=lambda heading: label_of.get(heading, heading))
    if has_row_labels:
        return table.rename(index=lambda label: label_of[str(label)])
    if table.shape[0] > table.shape[1] or set(table.columns).isdisjoint(classes):
        return table.to_numpy()
    return table.set_axis(table.columns[: len(table)])  # any more columns are actions


def check_distinct(names: list[str], needed: Iterable[str]) -> None:
    if len(set(names)) < len(names):
        index, needed = pd.Index(names), set(needed)
        if twice := [name for name in index[index.duplicated()].unique() if name in needed]:
            raise InputError(f"X has more than one column named {listing(twice)}.")


def check_rows(**arguments: Any) -> None:
    """Check arguments that each hold an entry per row, such as ``X=X, y=y, groups=None``.

    They must be equally long. They pair by position, so an index in another order gets a warning.
    """
    given = [(name, value) for name, value in arguments.items() if value is not None]
    (first, n_rows), *others = ((name, count_rows(value)) for name, value in given)
    for name, count in others:
        if count != n_rows:
            raise InputError(f"{first} has {n_rows:,} rows, but {name} has {count:,}.")
    indexed = [
        (n, value.index) for n, value in given if isinstance(value, pd.DataFrame | pd.Series)
    ]
    for at, (name, index) in enumerate(indexed):
        for earlier, other in indexed[:at]:
            if index.equals(other):
                break
            if _is_reordering(index, other):
                warn(
                    f"{earlier} and {name} have the same index in different orders. Rows are "
                    f"paired by position, not by index. Pass {name}.loc[{earlier}.index] to pair "
                    f"them by index, or {name}.to_numpy() if the order is right."
                )
                break


def take_rows(X: Any, rows: Any) -> Any:
    """The rows at these positions, in the same sort of table."""
    if (foreign := as_narwhals(X)) is not None:
        return foreign[rows].to_native()
    if issparse(X):
        X = X.tocsr()
    elif isinstance(X, Mapping):
        X = from_records(X)
    elif not hasattr(X, "__getitem__"):
        X = np.asarray(X)
    return _safe_indexing(native_order(X), rows)


def count_rows(value: Any) -> int:
    value = from_records(value) if isinstance(value, Mapping) else value
    if hasattr(value, "shape"):
        return int(value.shape[0])
    return len(value if hasattr(value, "__len__") else np.asarray(value))


def _is_swapped(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and not dtype.isnative


def _is_reordering(index: pd.Index, other: pd.Index) -> bool:
    return index.nlevels == other.nlevels and index.isin(other).all() and other.isin(index).all()


def _for_arrow(cells: Any) -> Any:
    """Arrow has no integers of 128 bits. `_restored` brings back the digits that floats lose."""
    return cells.cast(nw.Float64) if cells.dtype in _WIDE_INTEGERS else cells


def _restored(cells: pd.Series, source: Any) -> pd.Series:
    """What ``to_pandas`` loses: digits of integers among nulls, and an order for categories."""
    if source.dtype.is_integer() and cells.dtype.kind not in "iu":
        if cells.dtype.kind != "f" or cells.abs().max() >= EXACT_INTEGERS:
            return pd.Series(source.to_list(), cells.index, object, cells.name)
        if not cells.hasnans:
            return cells.astype(np.int64)
    elif source.dtype == nw.Categorical and source.implementation.is_polars():
        # polars lists them as it met them, in this column or in any other.
        used = cells.cat.remove_unused_categories()
        return used.cat.reorder_categories(sorted(used.cat.categories))
    return cells
