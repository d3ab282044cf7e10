"""A model's contributions as tables in the user's own names: all of them, or the strongest."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.core.cost_table import CostTable
from fastcs.core.errors import check_choice, check_number
from fastcs.core.frames import as_table
from fastcs.core.labels import class_code
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Features, Schema, named_columns
from fastcs.kernels.common.arrays import Ints

if TYPE_CHECKING:
    from fastcs.learners.explainable import Explainable

NO_PUSH = 1e-12  # what rounding leaves of contributions that cancel
_SPARE_REASONS = 100  # may be asked of any model, though it has fewer columns
_CELLS_AT_ONCE = 2**22  # of contributions, of which reasons keeps only a few


def explain(model: "Explainable", X: Features, label: Hashable | None) -> pd.DataFrame:
    table = model._encode(X)
    parts = model._contributions(table, class_code(model.cost_table_.classes, label))
    names, base = column_labels(table.schema, X), "base"
    while base in names:
        base += "_"
    columns = pd.Index([*names, base], tupleize_cols=False)
    return pd.DataFrame(parts, _index_of(X), columns, copy=False)


def reasons(
    model: "Explainable", X: Features, top: int, label: Hashable | None, values: bool
) -> pd.DataFrame:
    check_choice("values", values, (False, True))
    table = model._encode(X)
    if label is None:
        towards = classes_behind(model._explained(X), model.cost_table_.without_actions().on(X))
    else:
        towards = np.full(len(table), class_code(model.cost_table_.classes, label))
    return reasons_towards(model, X, table, towards, top, values)


def reasons_towards(
    model: "Explainable", X: Features, table: EncodedTable, towards: Ints, top: int, values: bool
) -> pd.DataFrame:
    """``table`` is ``X`` encoded, and ``towards`` has a class's code for each row."""
    n_columns = len(table.schema.columns)
    check_number("top", top, 1, max(n_columns, _SPARE_REASONS), whole=True)
    chosen, size = np.full((len(table), top), -1), max(1, _CELLS_AT_ONCE // n_columns)
    for code in np.unique(towards).tolist():
        of_class = np.flatnonzero(towards == code)
        for rows in np.split(of_class, range(size, len(of_class), size)):
            pushes = model._contributions(table.take(rows), code)[:, :-1]
            order = np.argsort(-pushes, axis=1, kind="stable")[:, :top]
            order[np.take_along_axis(pushes, order, axis=1) <= NO_PUSH] = -1
            chosen[rows, : order.shape[1]] = order
    cells = np.fromiter([*column_labels(table.schema, X), None], object)[chosen]
    if values:
        cells = np.hstack([cells, _values(X, table.schema, chosen)])
    return pd.DataFrame(cells, _index_of(X), reason_columns(top, values), dtype=object)


def classes_behind(decided: Ints, costs: CostTable) -> Ints:
    """Each decision's class. For an action, such as a review, it is the costliest to miss."""
    n_classes = len(costs.classes)
    if (decided < n_classes).all():
        return decided
    costliest = n_classes - 1 - costs.stakes(len(decided))[:, ::-1].argmax(axis=1)
    return np.where(decided < n_classes, decided, costliest)


def reason_columns(top: int, values: bool) -> list[str]:
    stems = ("reason", "value") if values else ("reason",)
    return [f"{stem}_{place + 1}" for stem in stems for place in range(top)]


def _values(X: Features, schema: Schema, chosen: NDArray[Any]) -> NDArray[Any]:
    """The user's own cells in the ``chosen`` columns, where -1 stands for none."""
    given = as_table(X)
    if schema.named and isinstance(given, pd.DataFrame):
        given = named_columns(given, schema, "the model")
    given, values = pd.DataFrame(given), np.full(chosen.shape, None)
    for column in np.unique(chosen[chosen >= 0]).tolist():
        rows, places = np.nonzero(chosen == column)
        cells = given.iloc[rows, column].astype(object)
        values[rows, places] = cells.where(cells.notna(), "missing").to_numpy()
    return values


def column_labels(schema: Schema, X: Features) -> list[Hashable]:
    """The model's columns as ``X`` labels them, which need not be by text."""
    if not isinstance(X, pd.DataFrame):
        return [*schema.names]
    if not schema.named:
        return X.columns.tolist()
    by_name = {str(label): label for label in X.columns}
    return [by_name.get(name, name) for name in schema.names]


def _index_of(X: Features) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None
