"""Searches in a study: tuned on each cell's costs, unless they have a scoring of their own."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import cheapest_decision
from fastcs.core.errors import plain
from fastcs.core.metrics import CostScorer, decisions_of
from fastcs.kernels.common.arrays import Ints
from fastcs.learners.adapter import has_own_threshold, is_one_of, is_search
from fastcs.learners.base import CostClassifier
from fastcs.learners.parameters import is_estimator, takes_costs

_THRESHOLD_SEARCH = {"TunedThresholdClassifierCV"}


def unscored_searches(estimator: Any) -> Iterator[Any]:
    """At any depth, but not within a fastcs learner, which fits what it wraps without costs."""
    if isinstance(estimator, CostClassifier) or is_one_of({"FrozenEstimator"}, estimator):
        return
    unset = "balanced_accuracy" if is_one_of(_THRESHOLD_SEARCH, estimator) else None
    if is_search(estimator) and getattr(estimator, "scoring", False) == unset:
        yield estimator
    for value in estimator.get_params(deep=False).values():
        parts = value if isinstance(value, list | tuple) else [value]
        for part in parts:  # the steps of a pipeline, or an ensemble's members, come with names
            for inner in filter(is_estimator, part if isinstance(part, tuple) else [part]):
                yield from unscored_searches(inner)


def tune_on_costs(model: Any, costs: CostTable, labels: Ints, decide: str) -> None:
    """``costs`` and ``labels`` are the training rows', and ``decide`` is the `Learner`'s option."""
    for search in unscored_searches(model):
        by_itself = takes_costs(search) or has_own_threshold(search.estimator)
        predicts = by_itself if decide == "auto" else decide == "predict"
        search.scoring = CellScorer(costs, labels, predicts)


class CellScorer(CostScorer):
    """Minus the cost of the decisions that the study would take from a candidate.

    A candidate may see neither a formula's columns nor the user's labels. So rows are known by the
    index of ``y``, and classes may come as their codes.
    """

    def __init__(self, costs: CostTable, labels: Ints, predicts: bool) -> None:
        self._table, self._labels, self._predicts = costs, labels, predicts
        self._mean = CostTable(costs.classes, costs.mean(labels), costs.actions)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        if self._predicts or not hasattr(estimator, "predict_proba"):
            return -self._score_func(y, decisions_of(estimator, X), sample_weight)
        true, met = self._codes(y, estimator.classes_)
        costs = self._costs_of(y, true)
        probabilities = np.zeros((len(true), len(self._mean.classes)))
        probabilities[:, met] = estimator.predict_proba(X)
        incurred = costs.incurred(true, cheapest_decision(probabilities, costs))
        return -float(np.average(incurred, weights=sample_weight))

    def _score_func(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        true, decided = self._codes(y_true, y_pred)
        incurred = self._costs_of(y_true, true).incurred(true, decided)
        return float(np.average(incurred, weights=sample_weight))

    def _codes(self, *columns: Any) -> list[Ints]:
        known = pd.Index(self._table.decisions)
        codes = [known.get_indexer(pd.Index(np.ravel(column))) for column in columns]
        if min(own.min() for own in codes) < 0:
            codes = [np.unique(self._labels)[np.ravel(column).astype(int)] for column in columns]
        return codes

    def _costs_of(self, y: Any, true: Ints) -> CostTable:
        """The mean costs, where a step on the way has lost the rows' numbers."""
        if self._table.formula_cells and isinstance(y, pd.Series):
            with suppress(IndexError):
                if np.array_equal(self._labels[y.index], true):
                    return self._table.take(y.index.to_numpy())
        return self._mean

    def __repr__(self) -> str:
        return "the cell's costs"


def chosen_parameters(model: Any) -> dict[str, Any]:
    """What the searches in a fitted model chose. A value that is no plain one becomes its text."""
    chosen = dict(getattr(model, "best_params_", {}))
    if hasattr(model, "best_threshold_"):
        chosen["threshold"] = model.best_threshold_
    inner = inner_model(model)
    return {key: _literal(v) for key, v in chosen.items()} | (
        {} if inner is None else chosen_parameters(inner)
    )


def inner_model(model: Any) -> Any:
    """The one fitted model that a pipeline, a search or another wrapper answers by, or None."""
    if isinstance(model, Pipeline):
        return model[-1]
    voters: list[Any] = getattr(model, "voters_", [])
    if len(voters) == 1:
        return getattr(voters[0], "model", None)
    if hasattr(model, "estimators_"):  # an ensemble's ``estimator_`` is only a template
        return None
    return getattr(model, "best_estimator_", getattr(model, "estimator_", None))


def _literal(value: Any) -> Any:
    if type(value := plain(value)) in (list, tuple):
        return type(value)(map(_literal, value))
    if isinstance(value, dict):
        return {_literal(key): _literal(item) for key, item in value.items()}
    is_plain = type(value) in (str, int, bool, type(None))
    return value if is_plain or (type(value) is float and np.isfinite(value)) else repr(value)
