"""A study's learners: which input each sort gets, and how it is asked for decisions.

- fastcs's own learners get the encoded table, with no checks or copies per fit.
- Others with a ``costs`` parameter, at any depth, get the user's own rows and the cell's costs.
- The rest get one-hot, imputed and scaled rows, and the study takes the cheapest decision for them.
  One with a ColumnTransformer gets the user's own rows, since it picks among the user's columns.
"""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.compose import ColumnTransformer

from fastcs.core.cost_table import AnyCosts, RowCosts
from fastcs.core.costs import cheapest_decision
from fastcs.core.decisions import allocate
from fastcs.core.errors import InputError, about
from fastcs.core.metrics import decisions_of
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import learn_scaling, one_hot
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import RawTable, fit_adapted, fit_keyword
from fastcs.learners.base import CostClassifier, takes_encoded_tables
from fastcs.learners.parameters import check_classifier, seeded_copy, set_costs, takes_costs
from fastcs.study.design.splits import Split

Decide = Callable[[AnyCosts], Ints]  # from the test rows' costs to the codes of their decisions

# One-hot training and test rows, shared by all fits on a set of training rows while it is in use.
_INPUTS: WeakKeyDictionary[EncodedTable, tuple[Floats, Floats]] = WeakKeyDictionary()


class LearnerAdapter:
    """A learner under its name. ``uses_costs`` is False where one fit serves every matrix."""

    def __init__(self, name: str, estimator: Any) -> None:
        self.name = name
        self.estimator = estimator
        self.uses_costs = takes_costs(estimator)
        parts = estimator.get_params().values()
        picks_columns = any(isinstance(part, ColumnTransformer) for part in parts)
        self._inputs = _user_inputs if self.uses_costs or picks_columns else _one_hot_inputs

    def fit(self, split: Split, train: EncodedTable, labels: Ints, costs: AnyCosts) -> Decide:
        train_inputs, test_inputs = self._inputs(split, train)
        model = seeded_copy(self.estimator, split.seed)
        extras = {}
        if train.source_groups is not None and (keyword := fit_keyword(model, "groups")):
            extras[keyword] = train.groups
        if train.source_checked is not None and (keyword := fit_keyword(model, "checked")):
            extras[keyword] = np.append(split.classes.astype(object), None)[train.checked]
        else:
            labels = _put_right(labels, train)
        if self.uses_costs:
            set_costs(model, costs, split.classes, labels)
        weights = _weights(split, train)
        adapted = fit_adapted(model, train_inputs, labels, split.classes, weights, **extras)
        if self.uses_costs and isinstance(costs, RowCosts) and costs.table.actions:
            codes = pd.Index(costs.table.decisions).get_loc
            return lambda _: np.array([*map(codes, decisions_of(model, test_inputs.X))], np.int32)
        if self.uses_costs:
            return lambda _: adapted.predictions(test_inputs)
        if hasattr(model, "predict_proba"):
            return partial(_cheapest, adapted.probabilities(test_inputs))
        decisions = adapted.predictions(test_inputs)
        return lambda _: decisions


class _Native(LearnerAdapter):
    def __init__(self, name: str, estimator: CostClassifier) -> None:
        super().__init__(name, estimator)
        parameters = estimator.get_params()
        self.uses_costs = estimator._fit_uses_costs
        self._is_seeded = isinstance(parameters.get("random_state", 0), Integral)
        self._is_nested = any("__" in key for key in parameters)
        self._takes_checked = fit_keyword(estimator, "checked") is not None

    def fit(self, split: Split, train: EncodedTable, labels: Ints, costs: AnyCosts) -> Decide:
        if self._is_nested:
            model = seeded_copy(self.estimator, split.seed)
        else:  # clone() would take as long as fitting a small tree
            model = object.__new__(type(self.estimator))
            model.__dict__ = self.estimator.__dict__.copy()
            if not self._is_seeded:
                model.random_state = split.seed
        labels = labels if self._takes_checked else _put_right(labels, train)
        model._fit_encoded(train, labels, split.classes, costs, _weights(split, train))
        return partial(_own_decisions, model, split.test)


def adapt_learners(learners: Any) -> list[LearnerAdapter]:
    if not isinstance(learners, Mapping) or not learners:
        raise InputError(
            'learners must be a dict of named classifiers, as in {"tree": CostTreeClassifier()}.'
        )
    adapters = []
    for name, learner in learners.items():
        if not isinstance(name, str) or not name:
            raise InputError(f"A learner's name must be text, not {name!r}.")
        with about(f"Learner {name!r}"):
            adapters.append(_adapt(name, learner))
    return adapters


def _adapt(name: str, learner: Any) -> LearnerAdapter:
    check_classifier(learner, "predict")  # first: a wrapper's tags come from what it wraps
    estimator = deepcopy(clone(learner))  # clone() shares a FrozenEstimator
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise InputError(f"{type(estimator).__name__} is a regressor, not a classifier.")
    return (_Native if takes_encoded_tables(estimator) else LearnerAdapter)(name, estimator)


def _put_right(labels: Ints, train: EncodedTable) -> Ints:
    checked = train.checked
    return labels if checked is None else np.where(checked < 0, labels, checked)


def _weights(split: Split, train: EncodedTable) -> Floats | None:
    if split.weights is None:
        return None
    weights = split.weights[train.rows]
    return weights / weights.mean()


def _cheapest(probabilities: Floats, costs: AnyCosts) -> Ints:
    if isinstance(costs, RowCosts):
        return allocate(costs.expected(probabilities), {})
    return cheapest_decision(probabilities, costs)


def _own_decisions(model: CostClassifier, table: EncodedTable, costs: AnyCosts) -> Ints:
    if isinstance(costs, RowCosts):
        return model._row_decisions(table, costs)
    return model._decisions(table, costs)


def _user_inputs(split: Split, train: EncodedTable) -> tuple[RawTable, RawTable]:
    table = RawTable(split.X if isinstance(split.X, pd.DataFrame) else np.asarray(split.X))
    return table.take(train.rows), table.take(split.test.rows)


def _one_hot_inputs(split: Split, train: EncodedTable) -> tuple[RawTable, RawTable]:
    if train not in _INPUTS:
        scaling = learn_scaling(train)
        _INPUTS[train] = one_hot(train, scaling), one_hot(split.test, scaling)
    train_inputs, test_inputs = _INPUTS[train]  # copied, since a learner may write to its input
    return RawTable(train_inputs.copy("K")), RawTable(test_inputs.copy("K"))
