"""What formulas come to on each row of a user's table, or an error that says where they fail."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, listing, plain, warn
from fastcs.core.formulas import Formula
from fastcs.core.frames import as_narwhals, as_pandas, check_distinct, from_records, native_order
from fastcs.kernels.common.arrays import Floats


def formula_values(formulas: Sequence[Formula], X: Any, rows: Any = None) -> Floats:
    """Formulas × rows, all finite. ``rows`` are the positions that count; by default all."""
    table = _Columns(X, rows, formulas[0])
    values = np.empty((len(formulas), len(table.X if rows is None else rows)))
    for formula, costs in zip(formulas, values, strict=True):
        columns = {name: table.numbers(name, formula) for name in formula.columns}
        costs[:] = formula.evaluate(columns)
        if not np.isfinite(costs).all():
            wrong = np.flatnonzero(~np.isfinite(costs))
            cells = ", ".join(f"{name!r} is {_shown(c[wrong[0]])}" for name, c in columns.items())
            raise InputError(
                f"The cost {formula.text!r} is {_shown(costs[wrong[0]])} at {table.row(wrong[0])}, "
                f"where {cells}. Every row needs a finite cost, and {len(wrong):,} "
                f"{'has' if len(wrong) == 1 else 'have'} none."
            )
    return values


def check_amounts(formulas: Sequence[Formula], X: Any, originals: Iterable[Any]) -> None:
    """Refuse a formula's column that the steps of a pipeline have changed on its way to ``X``.

    ``originals`` are the tables that the pipelines were given. Filling in a gap is no change.
    """
    readers = {name: formula for formula in formulas for name in formula.columns}
    for name, formula in readers.items():
        cells = _Columns(X, None, formula).numbers(name, formula)
        for original in originals:
            try:
                given = _Columns(original, None, formula).numbers(name, formula)
            except InputError:  # a step makes the column
                continue
            if _is_changed(given, cells):
                raise InputError(
                    f"The cost {formula.text!r} reads the column {name!r}, which a step of the "
                    "Pipeline changes, so the model would decide by wrong amounts. Let that column "
                    'through as it is: ColumnTransformer(..., remainder="passthrough").'
                )
        with np.errstate(all="ignore"):
            is_standard = abs(cells.mean()) < 1e-6 and abs(cells.std() - 1) < 1e-6
        if is_standard and np.abs(cells).max() != 1:  # a column of -1 and 1 may be so by itself
            warn(
                f"The cost {formula.text!r} reads the column {name!r}, which has been scaled to "
                "mean 0 and standard deviation 1. In a Pipeline, let it through unscaled."
            )


def _is_changed(given: Floats, seen: Floats) -> bool:
    is_known = ~np.isnan(given)
    if len(given) == len(seen):
        return not np.allclose(given[is_known], seen[is_known], rtol=1e-6, atol=0)
    # A sampler drops, repeats or adds rows, but a good part of them keep their amounts.
    return bool(np.isin(seen, given).sum() < min(len(seen), is_known.sum()) / 2)


class _Columns:
    def __init__(self, X: Any, rows: Any, first: Formula) -> None:
        X = from_records(X)
        self.X = X if isinstance(X, pd.DataFrame) else as_narwhals(X)
        self._rows = rows
        reads = f"The cost {first.text!r} reads the column {listing(first.columns)}"
        if X is None:
            raise InputError(f"{reads}. Pass the rows' table as X=.")
        if not hasattr(self.X, "columns"):
            raise InputError(
                f"{reads}, but X has no column names. Pass a DataFrame. In a Pipeline, keep the "
                'names with .set_output(transform="pandas"), and let that column through unscaled: '
                'ColumnTransformer(..., remainder="passthrough", verbose_feature_names_out=False).'
            )
        self._names = list(map(str, self.X.columns))

    def numbers(self, name: str, formula: Formula) -> Floats:
        reads = f"The cost {formula.text!r} reads the column {name!r}"
        if name not in self._names:
            close = get_close_matches(name, self._names, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It has {listing(self._names)}."
            raise InputError(f"{reads}, which the table lacks. {hint}")
        check_distinct(self._names, [name])
        cells = self.X[self.X.columns[self._names.index(name)]]
        cells = native_order(as_pandas(cells))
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
        index = self.X.index if isinstance(self.X, pd.DataFrame) else pd.RangeIndex(len(self.X))
        label = plain(index[position])
        if index.name is not None:
            return f"{index.name} {label!r}"
        is_position = isinstance(label, int) and label == position
        return f"row {position}" if is_position else f"row {position} (index {label!r})"


def _is_number(kind: type) -> bool:
    return issubclass(kind, Real | Decimal | np.bool_)


def _shown(value: float) -> str:
    return "missing" if np.isnan(value) else "infinite" if np.isinf(value) else f"{value:g}"
