"""What formulas come to on each row of a user's table, or an error that says where they fail."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastcs.core.errors import InputError, warn
from fastcs.core.formulas import Formula
from fastcs.core.number_columns import NumberColumns
from fastcs.kernels.common.arrays import Floats


def formula_values(formulas: Sequence[Formula], X: Any, rows: Any = None) -> Floats:
    """Formulas × rows, all finite. ``rows`` are the positions that count; by default all."""
    table = NumberColumns(X, rows, _reader(formulas[0]), formulas[0].columns)
    values = np.empty((len(formulas), len(table)))
    for formula, costs in zip(formulas, values, strict=True):
        columns = {name: table.numbers(name, _reader(formula)) for name in formula.columns}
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
        cells = _amounts(X, name, formula)
        for original in originals:
            try:
                given = _amounts(original, name, formula)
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


def _reader(formula: Formula) -> str:
    return f"The cost {formula.text!r}"


def _amounts(X: Any, name: str, formula: Formula) -> Floats:
    return NumberColumns(X, None, _reader(formula), [name]).numbers(name, _reader(formula))


def _is_changed(given: Floats, seen: Floats) -> bool:
    is_known = ~np.isnan(given)
    if len(given) == len(seen):
        return not np.allclose(given[is_known], seen[is_known], rtol=1e-6, atol=0)
    # A sampler drops, repeats or adds rows, but a good part of them keep their amounts.
    return bool(np.isin(seen, given).sum() < min(len(seen), is_known.sum()) / 2)


def _shown(value: float) -> str:
    return "missing" if np.isnan(value) else "infinite" if np.isinf(value) else f"{value:g}"
