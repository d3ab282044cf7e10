"""Named columns of a user's table as numbers, or an error that names the column and the row."""

from collections.abc import Sequence
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, listing, plain
from fastcs.core.frames import (
    as_narwhals,
    as_pandas,
    check_distinct,
    from_records,
    is_record,
    native_order,
)
from fastcs.kernels.common.arrays import Floats


class NumberColumns:
    """The positions ``rows`` of ``X``, by default all. Errors name the ``reader`` of a column."""

    def __init__(self, X: Any, rows: Any, reader: str, names: Sequence[str]) -> None:
        self._record, self._rows = X if is_record(X) else None, rows
        if self._record is not None:  # making a DataFrame takes longer than deciding the row
            return
        X = from_records(X)
        self._table = X if isinstance(X, pd.DataFrame) else as_narwhals(X)
        reads = f"{reader} reads the column {listing(names)}"
        if X is None:
            raise InputError(f"{reads}. Pass the rows' table as X=.")
        if not hasattr(self._table, "columns"):
            raise InputError(
                f"{reads}, but X has no column names. Pass a DataFrame. In a Pipeline, keep the "
                'names with .set_output(transform="pandas"), and let that column through unscaled: '
                'ColumnTransformer(..., remainder="passthrough", verbose_feature_names_out=False).'
            )

    def __len__(self) -> int:
        if self._record is not None:
            return 1
        return len(self._table if self._rows is None else self._rows)

    def numbers(self, name: str, reader: str) -> Floats:
        if self._record is not None:
            if _is_number(type(cell := self._record.get(name))):
                return np.array([cell], np.float64)
            self._table = from_records(self._record)
        reads, names = f"{reader} reads the column {name!r}", list(map(str, self._table.columns))
        if name not in names:
            close = get_close_matches(name, names, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It has {listing(names)}."
            raise InputError(f"{reads}, which the table lacks. {hint}")
        check_distinct(names, [name])
        cells = native_order(as_pandas(self._table[self._table.columns[names.index(name)]]))
        if self._rows is not None:
            cells = cells.iloc[self._rows]
        if cells.dtype.kind not in "fiub":
            cells = cells.astype(object)
            others = {kind for kind in set(map(type, cells.dropna())) if not _is_number(kind)}
            if others:
                at = int((cells.notna() & cells.map(type).isin(others)).to_numpy().argmax())
                kind = "text" if isinstance(cells.iloc[at], str) else "no number"
                raise InputError(
                    f"{reads}, which holds {kind} at {self.row(at)}: {cells.iloc[at]!r:.60}."
                )
        elif isinstance(cells.dtype, np.dtype):
            return np.asarray(cells.values, np.float64)
        return cells.to_numpy(np.float64, na_value=np.nan)

    def row(self, at: int) -> str:
        position = int(at if self._rows is None else self._rows[at])
        return row_name(self._record or self._table, position)


def row_name(table: Any, position: int) -> str:
    """A row of a table or a column, as its user knows it."""
    if not isinstance(table, pd.DataFrame | pd.Series):
        return f"row {position}"
    label = plain(table.index[position])
    if table.index.name is not None:
        return f"{table.index.name} {label!r}"
    is_position = isinstance(label, int) and label == position
    return f"row {position}" if is_position else f"row {position} (index {label!r})"


def _is_number(kind: type) -> bool:
    return kind in (int, float) or issubclass(kind, Real | Decimal | np.bool_)
