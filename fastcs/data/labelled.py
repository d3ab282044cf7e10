"""The encoded form of a `Dataset`, or of some of its rows: what noise and cleaning change."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.core.errors import InputError, listing
from fastcs.core.frames import as_pandas, take_rows
from fastcs.core.labels import Labels, encode_labels
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Features, encode
from fastcs.kernels.common.arrays import Floats, Ints

Mask = NDArray[np.bool_]


class EncodedRows(NamedTuple):
    X: Features  # ``table.rows`` are positions in this
    table: EncodedTable
    labels: Ints
    weights: Floats | None
    rows: Ints | None  # positions in the data set, unless a user's cleaning made these rows

    def take(self, kept: Mask) -> "EncodedRows":
        weights = None if self.weights is None else self.weights[kept]
        rows = None if self.rows is None else self.rows[kept]
        return EncodedRows(self.X, self.table.take(kept), self.labels[kept], weights, rows)

    def relabelled(self, labels: Ints) -> "EncodedRows":
        return EncodedRows(self.X, self.table, labels, self.weights, self.rows)

    def corrected_labels(self) -> Ints:
        """The labels, with those of checked rows put right."""
        checked = self.table.checked
        return self.labels if checked is None else np.where(checked < 0, self.labels, checked)

    def features(self) -> Features:
        """A copy of the rows, as a DataFrame or an array."""
        if isinstance(self.X, pd.DataFrame):
            return take_rows(self.X, self.table.rows)
        return np.asarray(self.X)[self.table.rows]

    def with_features(self, X: Features) -> "EncodedRows":
        """``X`` is read as the data set's columns were. Groups and checked labels stay."""
        X, old = as_pandas(X), self.table
        if isinstance(self.X, pd.DataFrame) and np.shape(X)[1:] == self.X.shape[1:]:
            X = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=self.X.columns)
        if np.shape(X)[1:] != (len(old.schema.columns),):
            raise InputError(
                f"X must keep its {len(old.schema.columns):,} columns; its shape is {np.shape(X)}."
            )
        table = EncodedTable(
            old.schema, encode(X, old.schema, "the study"), old.groups, old.checked
        )
        return self._replace(X=X, table=table)


def class_codes(y: Any, classes: Labels) -> Ints:
    """Each label's place among a data set's ``classes``."""
    found, codes = encode_labels(y)
    code_of = {label: code for code, label in enumerate(pd.Index(classes))}
    if unknown := [label for label in pd.Index(found) if label not in code_of]:
        raise InputError(f"y holds {listing(unknown, 5)}, but the classes are {listing(classes)}.")
    return np.array([code_of[label] for label in pd.Index(found)], np.int32)[codes]
