"""A study's learners: which input each sort gets, and how it is asked for decisions.

Unless a `Learner` says otherwise:

- fastcs's own learners get the encoded table, with no checks or copies per fit.
- Others with a ``costs`` parameter, at any depth, get the user's own rows and the cell's costs.
- The rest get one-hot, imputed and scaled rows, and the study takes the cheapest decision for them.
  One with a ColumnTransformer gets the user's own rows, since it picks among the user's columns.
  One with a threshold of its own decides for itself.
"""

from collections.abc import Mapping
from copy import deepcopy
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from fastcs.core.cost_table import AnyCosts, RowCosts
from fastcs.core.costs import cheapest_decision
from fastcs.core.decisions import allocate
from fastcs.core.errors import InputError, about
from fastcs.core.metrics import decisions_of
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import learn_scaling, one_hot
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import AdaptedClassifier, RawTable, fit_adapted, fit_keyword
from fastcs.learners.base import CostClassifier, takes_encoded_tables
from fastcs.learners.parameters import check_classifier, seeded_copy, set_costs, takes_costs
from fastcs.study.design.identity import DECIDES, INPUT, OWN_COSTS, learner_identity
from fastcs.study.design.learner import OPTIONS, Learner
from fastcs.study.design.learner_definitions import learner_definition
from fastcs.study.design.sample import Sample
from fastcs.study.design.splits import Split

# One-hot training and test rows, shared by all fits on a set of training rows while it is in use.
_INPUTS: WeakKeyDictionary[EncodedTable, tuple[Floats, EncodedTable, Floats]] = WeakKeyDictionary()
_UNCHECKED = np.array([None])


class Fitted:
    """A fitted model and its test rows."""

    _known: Floats | None = None

    def decide(self, costs: AnyCosts) -> Ints:
        """From the test rows' costs to the codes of their decisions."""
        raise NotImplementedError

    def probabilities(self) -> Floats | None:
        if self._known is None:
            self._known = self._probabilities()
        return self._known

    def scores(self) -> Floats | None:
        """Rows × classes: anything by which to rank the rows."""
        return self.probabilities()

    def _probabilities(self) -> Floats | None:
        raise NotImplementedError


class _FittedNative(Fitted):
    def __init__(self, model: CostClassifier, test: EncodedTable) -> None:
        self._model, self._test = model, test

    def decide(self, costs: AnyCosts) -> Ints:
        if isinstance(costs, RowCosts):
            return self._model._row_decisions(self._test, costs)
        has_own_rule = type(self._model)._decisions is not CostClassifier._decisions
        if has_own_rule or (probabilities := self.probabilities()) is None:
            return self._model._decisions(self._test, costs)
        return cheapest_decision(probabilities, costs)  # one prediction serves all costs

    def _probabilities(self) -> Floats:
        return self._model._probabilities(self._test)


class _FittedOther(Fitted):
    def __init__(self, adapted: AdaptedClassifier, test: RawTable, predicts: bool) -> None:
        self._adapted, self._test, self._predicts = adapted, test, predicts
        self._predictions: Ints | None = None

    def decide(self, costs: AnyCosts) -> Ints:
        if not self._predicts and (probabilities := self.probabilities()) is not None:
            if isinstance(costs, RowCosts):
                return allocate(costs.expected(probabilities), {})
            return cheapest_decision(probabilities, costs)
        model = self._adapted.model
        if isinstance(costs, RowCosts) and costs.table.actions and takes_costs(model):
            code_of = pd.Index(costs.table.decisions).get_loc
            return np.array([*map(code_of, decisions_of(model, self._test.X))], np.int32)
        if self._predictions is None:
            self._predictions = self._adapted.predictions(self._test)
        return self._predictions

    def scores(self) -> Floats | None:
        model, n_classes = self._adapted.model, len(self._adapted.classes)
        if self.probabilities() is not None or not hasattr(model, "decision_function"):
            return self.probabilities()
        scores = np.asarray(model.decision_function(self._test.X))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return scores if scores.shape[1] == n_classes else None

    def _probabilities(self) -> Floats | None:
        has_any = hasattr(self._adapted.model, "predict_proba")
        return self._adapted.probabilities(self._test) if has_any else None


class LearnerAdapter:
    """A learner under its name. ``uses_costs`` is False where one fit serves every matrix."""

    def __init__(self, name: str, estimator: Any, options: Learner) -> None:
        self.name = name
        self.estimator = estimator
        self.options = {key: v for key in OPTIONS if (v := getattr(options, key)) != "auto"}
        has_costs, self.keeps_costs = takes_costs(estimator), options.costs == "own"
        self.uses_costs = has_costs and not self.keeps_costs
        parts = estimator.get_params().values()
        usually_raw = has_costs or any(isinstance(part, ColumnTransformer) for part in parts)
        self._is_raw = usually_raw if options.input == "auto" else options.input == "raw"
        decides = has_costs or self.keeps_costs or _has_own_threshold(estimator)
        self._predicts = decides if options.decide == "auto" else options.decide == "predict"
        # Only what departs from the rules of the first release, whose stores hold none of it.
        self._departures = {
            INPUT: self._is_raw != usually_raw and options.input,
            DECIDES: self._predicts != has_costs and ("predict" if self._predicts else "cheapest"),
            OWN_COSTS: self.keeps_costs and "own",
        }

    def definition(self) -> dict[str, Any]:
        table = learner_definition(self.estimator, keeps_costs=self.keeps_costs)
        return table | self.options

    def identity(self) -> dict[str, str]:
        departures = {key: repr(value) for key, value in self._departures.items() if value}
        return learner_identity(self.estimator, keeps_costs=self.keeps_costs) | departures

    def fit(self, split: Split, train: Sample, test: Sample, costs: AnyCosts) -> Fitted:
        if self._is_raw:
            train_inputs, test_inputs = train.features(), test.features()
        else:
            train_inputs, test_inputs = _one_hot_inputs(train.table, test.table)
        model, table, extras = seeded_copy(self.estimator, split.seed), train.table, {}
        if table.source_groups is not None and (keyword := fit_keyword(model, "groups")):
            extras[keyword] = table.groups
        if table.source_checked is not None and (keyword := fit_keyword(model, "checked")):
            extras[keyword] = np.append(split.classes.astype(object), _UNCHECKED)[table.checked]
            labels = train.labels
        else:
            labels = _put_right(train)
        if self.uses_costs:
            set_costs(model, costs, split.classes, labels)
        inputs = RawTable(train_inputs)
        adapted = fit_adapted(model, inputs, labels, split.classes, _weights(train), **extras)
        fitted = _FittedOther(adapted, RawTable(test_inputs), self._predicts)
        if not self._predicts:
            fitted.probabilities()  # within the fit's time, once for all costs
        return fitted


class _Native(LearnerAdapter):
    def __init__(self, name: str, estimator: CostClassifier, options: Learner) -> None:
        super().__init__(name, estimator, options)
        parameters = estimator.get_params()
        self.uses_costs = estimator._fit_uses_costs
        self._is_seeded = isinstance(parameters.get("random_state", 0), Integral)
        self._is_nested = any("__" in key for key in parameters)
        self._takes_checked = fit_keyword(estimator, "checked") is not None

    def fit(self, split: Split, train: Sample, test: Sample, costs: AnyCosts) -> Fitted:
        if self._is_nested:
            model = seeded_copy(self.estimator, split.seed)
        else:  # clone() would take as long as fitting a small tree
            model = object.__new__(type(self.estimator))
            model.__dict__ = self.estimator.__dict__.copy()
            if not self._is_seeded:
                model.random_state = split.seed
        labels = train.labels if self._takes_checked else _put_right(train)
        model._fit_encoded(train.table, labels, split.classes, costs, _weights(train))
        return _FittedNative(model, test.table)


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
            adapters.append(
                _adapt(name, learner if isinstance(learner, Learner) else Learner(learner))
            )
    return adapters


def _adapt(name: str, learner: Learner) -> LearnerAdapter:
    # First: a wrapper's tags come from what it wraps.
    check_classifier(
        learner.estimator, "predict_proba" if learner.decide == "cheapest" else "predict"
    )
    estimator = deepcopy(clone(learner.estimator))  # clone() shares a FrozenEstimator
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise InputError(f"{type(estimator).__name__} is a regressor, not a classifier.")
    is_usual = (
        learner.input != "one_hot" and learner.decide != "cheapest" and learner.costs != "own"
    )
    is_native = is_usual and takes_encoded_tables(estimator)
    return (_Native if is_native else LearnerAdapter)(name, estimator, learner)


def _has_own_threshold(estimator: Any) -> bool:
    """Whether its ``predict`` ends in one, which its ``predict_proba`` knows nothing of."""
    if isinstance(estimator, Pipeline):
        return _has_own_threshold(estimator[-1])
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    if isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return True
    return (is_search or isinstance(estimator, FrozenEstimator)) and _has_own_threshold(
        estimator.estimator
    )


def _put_right(train: Sample) -> Ints:
    checked = train.table.checked
    return train.labels if checked is None else np.where(checked < 0, train.labels, checked)


def _weights(train: Sample) -> Floats | None:
    return None if train.weights is None else train.weights / train.weights.mean()


def _one_hot_inputs(train: EncodedTable, test: EncodedTable) -> tuple[Floats, Floats]:
    inputs = _INPUTS.get(train)
    if inputs is None or inputs[1] is not test:
        scaling = learn_scaling(train)
        inputs = _INPUTS[train] = one_hot(train, scaling), test, one_hot(test, scaling)
    return inputs[0].copy("K"), inputs[2].copy("K")  # since a learner may write to its input
