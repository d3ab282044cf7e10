"""Any scikit-learn classifier behind fastcs's own interface: tables and class codes in and out.

An `EncodedTable` reaches a fastcs learner as it is, and any other as one-hot, imputed and scaled
inputs. A `RawTable` reaches either untouched. Studies and `NoiseAwareClassifier` choose which.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from fastcs.core.errors import InputError, listing
from fastcs.core.labels import Labels
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import Scaling, learn_scaling, one_hot
from fastcs.data.schema import Column, Features, Schema, named_columns
from fastcs.data.selection import Selection, learn_selection, select
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.base import CostClassifier


class RawTable:
    """Features that fastcs does not encode, which give out their rows as an EncodedTable does."""

    def __init__(self, X: Features) -> None:
        self.X = X.tocsr() if issparse(X) else X

    def __len__(self) -> int:
        return int(self.X.shape[0]) if hasattr(self.X, "shape") else len(self.X)

    def take(self, rows: Any) -> "RawTable":
        return RawTable(_safe_indexing(self.X, rows))

    @property
    def schema(self) -> Schema:
        """The columns' names alone; a list of texts is one column."""
        if isinstance(self.X, pd.DataFrame):
            return Schema(tuple(Column(str(name)) for name in self.X.columns), named=True)
        shape = self.X.shape if hasattr(self.X, "shape") else (0, *np.shape(self.X[:1])[1:])
        return Schema(tuple(Column(f"x{i}") for i in range((*shape, 1)[1])), named=False)

    def matching(self, schema: Schema, owner: str) -> "RawTable":
        """With the columns of the training table, where both have names."""
        if schema.named and isinstance(self.X, pd.DataFrame):
            return RawTable(named_columns(self.X, schema, owner))
        return self


class AdaptedClassifier(NamedTuple):
    """A fitted model. It takes the sort of table that it was fitted to."""

    model: Any
    classes: Labels  # all that the caller knows; the model may have met fewer
    encoding: tuple[Selection, Scaling] | None = None
    learned: Labels | None = None  # those it met, for a model without ``classes_``

    def probabilities(self, table: EncodedTable | RawTable) -> Floats:
        if self.encoding is None and isinstance(table, EncodedTable):
            return self.model._probabilities(table)
        probabilities = np.zeros((len(table), len(self.classes)))
        if len(table):
            learned = self._codes(getattr(self.model, "classes_", self.learned))
            probabilities[:, learned] = self.model.predict_proba(_inputs(table, self.encoding))
        if not np.isfinite(probabilities).all():
            raise InputError(f"predict_proba of {type(self.model).__name__} gave NaN or infinity.")
        return probabilities

    def predictions(self, table: RawTable) -> Ints:
        """The model's own ``predict``, as class codes."""
        codes = self._codes(self.model.predict(table.X))
        if len(codes) != len(table):
            raise ValueError(f"predict gave {len(codes):,} labels for {len(table):,} rows.")
        return codes

    def _codes(self, labels: Any) -> Ints:
        code_of = {label: code for code, label in enumerate(self.classes.tolist())}
        labels = np.ravel(labels)
        if self.classes.dtype.kind in "mM":  # a date's Python value depends on its unit
            labels = labels.astype(self.classes.dtype)
        try:
            return np.array([code_of[label] for label in labels.tolist()], np.int32)
        except KeyError as error:
            known = listing(self.classes)
            raise ValueError(f"The learner gave {error}, which is not in {known}.") from None


def fit_adapted(
    model: Any,
    table: EncodedTable | RawTable,
    labels: Ints,
    classes: Labels,
    weights: Floats | None = None,
) -> AdaptedClassifier:
    """Fit ``model`` itself. A fastcs learner on an encoded table is fitted without costs."""
    encoding = None
    if isinstance(table, EncodedTable):
        if isinstance(model, CostClassifier):
            model._fit_encoded(table, labels, classes, 1 - np.eye(len(classes)), weights)
            return AdaptedClassifier(model, classes)
        selection = learn_selection(table)
        encoding = selection, learn_scaling(select(table, selection), weights)
    options = {} if weights is None else {_weight_parameter(model): weights}
    model.fit(_inputs(table, encoding), classes[labels], **options)
    return AdaptedClassifier(model, classes, encoding, classes[np.unique(labels)])


def _inputs(table: Any, encoding: tuple[Selection, Scaling] | None) -> Features:
    if encoding is None:
        return table.X
    inputs = one_hot(select(table, encoding[0]), encoding[1])
    return inputs if inputs.shape[1] else np.zeros((len(table), 1))


def _weight_parameter(model: Any) -> str:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if not any(has_fit_parameter(model, name) for name in ("sample_weight", "params", "kwargs")):
        raise InputError(f"{type(model).__name__} takes no sample_weight. Fit without weights.")
    return "sample_weight"
