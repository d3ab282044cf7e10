"""A model's contributions as tables in the user's own names: all of them, or the strongest."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fastcs.core.errors import check_number
from fastcs.core.labels import class_code
from fastcs.data.schema import Features, Schema
from fastcs.kernels.common.arrays import Ints
from fastcs.learners.answers import Answers

if TYPE_CHECKING:
    from fastcs.learners.explainable import ExplainableClassifier

NO_PUSH = 1e-12  # what rounding leaves of contributions that cancel
_SPARE_REASONS = 100  # may be asked of any model, though it has fewer columns
_CELLS_AT_ONCE = 2**22  # of contributions, of which reasons keeps only a few


def explain(model: "ExplainableClassifier", X: Features, label: Hashable | None) -> pd.DataFrame:
    table = model._encode(X)
    parts = model._contributions(table, class_code(model.classes_, label))
    names, base = column_labels(table.schema, X), "base"
    while base in names:
        base += "_"
    columns = pd.Index([*names, base], tupleize_cols=False)
    return pd.DataFrame(parts, _index_of(X), columns, copy=False)


def reasons(
    model: "ExplainableClassifier", X: Features, top: int, label: Hashable | None
) -> pd.DataFrame:
    table = model._encode(X)
    check_number("top", top, 1, max(len(table.schema.columns), _SPARE_REASONS), whole=True)
    if label is None:
        towards = explained_classes(model, X)
    else:
        towards = np.full(len(table), class_code(model.classes_, label))
    names = np.fromiter([*column_labels(table.schema, X), None], object)
    chosen, size = np.full((len(table), top), None), max(1, _CELLS_AT_ONCE // len(names))
    for code in np.unique(towards).tolist():
        of_class = np.flatnonzero(towards == code)
        for rows in np.split(of_class, range(size, len(of_class), size)):
            pushes = model._contributions(table.take(rows), code)[:, :-1]
            order = np.argsort(-pushes, axis=1, kind="stable")[:, :top]
            order[np.take_along_axis(pushes, order, axis=1) <= NO_PUSH] = -1
            chosen[rows, : order.shape[1]] = names[order]
    return pd.DataFrame(chosen, _index_of(X), reason_columns(top), dtype=object)


def explained_classes(model: "ExplainableClassifier", X: Features) -> Ints:
    """The codes of what ``predict`` gives, under each row's own costs."""
    return Answers(model, model._encode(X)).predicted(model.cost_table_.without_actions().on(X))


def reason_columns(top: int) -> list[str]:
    return [f"reason_{place + 1}" for place in range(top)]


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
