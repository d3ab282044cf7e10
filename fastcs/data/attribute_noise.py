"""Attribute noise (Zhu and Wu 2004): cells take random values from their column's range."""

from typing import Any

import numpy as np
import pandas as pd

from fastcs.data.schema import Features, Schema
from fastcs.kernels.common.arrays import Floats


def add_attribute_noise(
    X: Features, schema: Schema, level: float, random: np.random.Generator
) -> Features:
    """Copy a DataFrame or array, and draw a share ``level`` of each column's cells anew.

    With one generator, a cell that changes at some level changes alike at every higher one.
    """
    table = pd.DataFrame(X, copy=True)
    for i, column in enumerate(schema.columns):
        cells = table.iloc[:, i]
        rows = random.permutation(len(table))[: round(level * len(table))]
        draws = random.random(len(table))[rows]
        if cells.notna().any():
            changed = cells.array.copy()
            changed[rows] = _random_values(cells.dropna(), column.has_categories, draws)
            table.isetitem(i, changed)
    return table if isinstance(X, pd.DataFrame) else table.to_numpy(X.dtype)


def _random_values(known: pd.Series, has_categories: bool, draws: Floats) -> Any:
    if known.dtype == object and not has_categories:
        known = known.infer_objects()
    kind = known.dtype.kind
    if kind == "f" and (finite := np.isfinite(known.to_numpy(float))).any():
        known = known[finite]
    elif has_categories or kind not in "iumM":
        distinct = known.drop_duplicates().array
        return distinct.take((draws * len(distinct)).astype(np.intp))
    if kind in "mM":
        low, high = known.min(), known.max()
        return pd.array(low + pd.Series(draws) * (high - low)).astype(known.dtype)
    low, high = float(known.min()), float(known.max())
    if kind == "f":
        return pd.array(low * (1 - draws) + high * draws).astype(known.dtype)
    return pd.array(np.floor(low + draws * (high - low + 1))).astype(known.dtype)
