"""A user's classifier inside the noise-aware one: what input it gets, and its held-out scores.

- fastcs's own learners get the encoded table.
- Whatever reads columns its own way, such as a Pipeline, gets the user's own rows.
- The rest get one-hot, imputed and scaled rows.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter

from fastcs.cleaning.blend import probability_scores
from fastcs.core.errors import InputError
from fastcs.core.labels import Labels, stratified_folds
from fastcs.data.one_hot import Scaling, learn_scaling, one_hot
from fastcs.data.schema import Column, Features, Schema, named_columns
from fastcs.data.selection import Selection, learn_selection, select
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.base import CostClassifier, takes_encoded_tables
from fastcs.learners.forest import CostForestClassifier

N_FOLDS = 5


class UserRows:
    """A user's table, not encoded, which gives out its rows as an EncodedTable does."""

    def __init__(self, X: Features) -> None:
        self.X = X.tocsr() if issparse(X) else X

    def __len__(self) -> int:
        return int(self.X.shape[0]) if hasattr(self.X, "shape") else len(self.X)

    def take(self, rows: Any) -> "UserRows":
        return UserRows(_safe_indexing(self.X, rows))

    @property
    def schema(self) -> Schema:
        """The columns' names alone; a list of texts is one column."""
        if isinstance(self.X, pd.DataFrame):
            return Schema(tuple(Column(str(name)) for name in self.X.columns), named=True)
        shape = self.X.shape if hasattr(self.X, "shape") else (0, *np.shape(self.X[:1])[1:])
        return Schema(tuple(Column(f"x{i}") for i in range((*shape, 1)[1])), named=False)

    def matching(self, schema: Schema, owner: str) -> "UserRows":
        """With the columns of the training table, where both have names."""
        if schema.named and isinstance(self.X, pd.DataFrame):
            return UserRows(named_columns(self.X, schema, owner))
        return self


class Wrapped(NamedTuple):
    model: Any  # fitted
    classes: Labels
    encoding: tuple[Selection, Scaling] | None = None

    def scores(self, table: Any) -> Floats:
        return probability_scores(self.probabilities(table))

    def probabilities(self, table: Any) -> Floats:
        if self.encoding is None and not isinstance(table, UserRows):
            return self.model._probabilities(table)
        probabilities = np.zeros((len(table), len(self.classes)))
        if len(table):
            seen = pd.Index(self.classes).get_indexer(self.model.classes_)
            probabilities[:, seen] = self.model.predict_proba(_inputs(table, self.encoding))
        if not np.isfinite(probabilities).all():
            raise InputError(f"predict_proba of {type(self.model).__name__} gave NaN or infinity.")
        return probabilities


def check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type):
        raise InputError(f"estimator must be an instance, {estimator.__name__}(), not the class.")
    if not all(hasattr(estimator, method) for method in ("get_params", "fit", "predict_proba")):
        raise InputError(
            f"estimator must be a classifier with predict_proba, and {estimator!r} is none. "
            "CalibratedClassifierCV adds that method to a classifier."
        )
    if isinstance(estimator, CostClassifier):
        estimator._check_parameters()


def reads_user_rows(estimator: Any) -> bool:
    """Whether encoding the table for it would take away what it needs."""
    if isinstance(estimator, CostClassifier):
        return not takes_encoded_tables(estimator)
    if not hasattr(estimator, "get_params"):
        return False
    parts = [estimator, *estimator.get_params().values()]
    marks = _parameters_named("categorical_features", estimator).values()
    return (
        any(isinstance(part, Pipeline | CostClassifier) for part in parts)
        or any(not isinstance(mark, str | None) for mark in marks)
        or (hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.positive_only)
    )


def has_costs(estimator: Any) -> bool:
    return any(costs is not None for costs in _parameters_named("costs", estimator).values())


def fit_wrapped(
    estimator: Any,
    table: Any,
    labels: Ints,
    classes: Labels,
    weights: Floats | None,
    random: np.random.Generator,
    n_jobs: int | None,
) -> tuple[Wrapped, Floats]:
    """The estimator fitted to all rows without costs, and its held-out scores."""
    estimator = _cost_blind_copy(estimator, int(random.integers(2**31)))

    def fit(rows: Any) -> Wrapped:
        own = None if weights is None else weights[rows] / weights[rows].mean()
        return _fit(clone(estimator), table.take(rows), labels[rows], classes, own)

    def score_fold(fold: int) -> Floats:
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if not np.ptp(labels[train]):  # many classifiers refuse a single class
            return np.eye(len(classes))[np.full(len(test), labels[train[0]])]
        return fit(train).probabilities(table.take(test))

    whole = fit(np.arange(len(labels)))
    if isinstance(whole.model, CostForestClassifier):
        return whole, probability_scores(whole.model.oob_proba_)
    folds = stratified_folds(labels, N_FOLDS, random)
    parts = Parallel(n_jobs, prefer="threads")(map(delayed(score_fold), np.unique(folds)))
    held_out = np.empty((len(labels), len(classes)))
    held_out[np.argsort(folds, kind="stable")] = np.concatenate(parts)
    return whole, probability_scores(held_out)


def _fit(model: Any, table: Any, labels: Ints, classes: Labels, weights: Floats | None) -> Wrapped:
    encoding = None
    if not isinstance(table, UserRows):
        if isinstance(model, CostClassifier):
            model._fit_encoded(table, labels, classes, 1 - np.eye(len(classes)), weights)
            return Wrapped(model, classes)
        selection = learn_selection(table)
        encoding = selection, learn_scaling(select(table, selection), weights)
    options = {} if weights is None else {_weight_parameter(model): weights}
    model.fit(_inputs(table, encoding), classes[labels], **options)
    return Wrapped(model, classes, encoding)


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


def _cost_blind_copy(estimator: Any, seed: int) -> Any:
    seeds = _parameters_named("random_state", estimator)
    return clone(estimator).set_params(
        **dict.fromkeys(_parameters_named("costs", estimator)),
        **{key: seed for key, value in seeds.items() if value is None},
    )


def _parameters_named(name: str, estimator: Any) -> dict[str, Any]:
    parameters = estimator.get_params().items()
    return {key: value for key, value in parameters if key.rpartition("__")[2] == name}
