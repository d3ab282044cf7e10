"""How a study fits a learner: which input each sort gets, and how it is asked for decisions.

Unless a `Learner` says otherwise:

- fastcs's own learners get the encoded table, with no checks or copies per fit.
- Others with a ``costs`` parameter, at any depth, get the user's own rows and the cell's costs.
- The rest get one-hot, imputed and scaled rows, and the study takes the cheapest decision for them.
  One that reads columns its own way gets the user's own rows, and one with a threshold of its own
  decides for itself.
- A search with no scoring of its own is tuned on the cell's costs, by that same decision.
"""

from collections.abc import Mapping
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import Capacity, cheapest_decision
from fastcs.core.errors import InputError, about
from fastcs.core.labels import Labels
from fastcs.core.metrics import capacity_of, decisions_of
from fastcs.core.noise import labelled_rates
from fastcs.data.encoded import EncodedTable
from fastcs.data.labelled import EncodedRows
from fastcs.data.one_hot import learn_scaling, one_hot
from fastcs.data.schema import Features
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import (
    AdaptedClassifier,
    RawTable,
    fit_adapted,
    fit_keyword,
    has_own_threshold,
    needs_user_rows,
)
from fastcs.learners.answers import LearnerAnswers
from fastcs.learners.base import CostClassifier, takes_encoded_tables
from fastcs.learners.parameters import (
    check_classifier,
    fresh_copy,
    parameters_named,
    seeded_copy,
    set_costs,
    takes_costs,
)
from fastcs.study.definitions import learner_definition
from fastcs.study.identity import DECIDES, INPUT, OWN_COSTS, TOLD_RATES, TUNING, learner_identity
from fastcs.study.learner import OPTIONS, Learner
from fastcs.study.splits import Split
from fastcs.study.tuning import chosen_parameters, tune_on_costs, unscored_searches


class Fitted:
    """A fitted ``model`` and its test rows."""

    model: Any = None
    capacity: Capacity = None
    parameters = ""  # what its searches chose, as the text of a dict
    _known: Floats | None = None

    def decide(self, costs: CostTable) -> Ints:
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
        self.model, self._answers = model, LearnerAnswers(model, test)

    def decide(self, costs: CostTable) -> Ints:
        if costs.actions and not self.model._ignores_costs:
            return self._answers.decided(costs)
        return self._answers.predicted(costs)

    def _probabilities(self) -> Floats:
        return self._answers.probabilities


class _FittedOther(Fitted):
    def __init__(self, adapted: AdaptedClassifier, test: RawTable, predicts: bool) -> None:
        self.model, self._adapted = adapted.model, adapted
        self._test, self._predicts = test, predicts
        self._predictions: Ints | None = None
        self.parameters = repr(chosen) if (chosen := chosen_parameters(self.model)) else ""
        self.capacity = capacity_of(self.model) if predicts else None

    def decide(self, costs: CostTable) -> Ints:
        if not self._predicts and (probabilities := self.probabilities()) is not None:
            return cheapest_decision(probabilities, costs)
        if self._predicts and (self.capacity or (costs.actions and takes_costs(self.model))):
            code_of = pd.Index(costs.decisions).get_loc
            return np.array([*map(code_of, decisions_of(self.model, self._test.X))], np.int32)
        if self._predictions is None:
            self._predictions = self._adapted.predictions(self._test)
        return self._predictions

    def scores(self) -> Floats | None:
        if self.probabilities() is not None or not hasattr(self.model, "decision_function"):
            return self.probabilities()
        scores = np.asarray(self.model.decision_function(self._test.X), float)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return scores if scores.shape[1] == len(self._adapted.classes) else None

    def _probabilities(self) -> Floats | None:
        has_any = hasattr(self.model, "predict_proba")
        return self._adapted.probabilities(self._test) if has_any else None


class StudyLearner:
    """A learner under its name. ``uses_costs`` is False where one fit serves every matrix."""

    def __init__(self, name: str, given: Learner) -> None:
        self.name = name
        self.options = {key: v for key in OPTIONS if (v := getattr(given, key)) != "auto"}
        # clone() alone would share a FrozenEstimator with the caller.
        self.estimator = estimator = deepcopy(fresh_copy(given.estimator))
        has_costs, self.keeps_costs = takes_costs(estimator), given.costs == "own"
        self._is_tuned = not self.keeps_costs and any(True for _ in unscored_searches(estimator))
        self.uses_costs = self._is_tuned or (has_costs and not self.keeps_costs)
        self.is_told_rates = given.noise_rates == "true"
        if self.is_told_rates and not parameters_named("noise_rates", estimator):
            raise InputError(f"{type(estimator).__name__} has no parameter noise_rates to be told.")
        usually_raw = has_costs or needs_user_rows(estimator, in_study=True)
        self._is_raw = usually_raw if given.input == "auto" else given.input == "raw"
        decides = has_costs or self.keeps_costs or has_own_threshold(estimator)
        self._predicts = decides if given.decide == "auto" else given.decide == "predict"
        # A store names only the choices that differ from the defaults of its first version.
        self._choices = {
            INPUT: self._is_raw != usually_raw and given.input,
            DECIDES: self._predicts != has_costs and ("predict" if self._predicts else "cheapest"),
            OWN_COSTS: self.keeps_costs and "own",
            TUNING: self._is_tuned and "on",
            TOLD_RATES: self.is_told_rates and "true",
        }
        self._takes_checked = fit_keyword(estimator, "checked") is not None

    def definition(self) -> dict[str, Any]:
        return learner_definition(self.estimator, keeps_costs=self.keeps_costs) | self.options

    def identity(self) -> dict[str, str]:
        choices = {key: repr(value) for key, value in self._choices.items() if value}
        return learner_identity(self.estimator, keeps_costs=self.keeps_costs) | choices

    def uses_seed(self) -> bool:
        first, second = (learner_identity(seeded_copy(self.estimator, seed)) for seed in (0, 1))
        return first != second

    def labels(self, train: EncodedRows) -> Ints:
        """A learner that takes no checked rows has their labels put right."""
        return train.labels if self._takes_checked else train.corrected_labels()

    def inputs(self, split: Split, train: EncodedRows, test: EncodedRows) -> tuple[Features, ...]:
        """Copies of the training and the test rows, since a learner may write to its input."""
        if self._is_raw:
            return train.features(), test.features()
        tables = train.table, test.table
        if split.shared.get("one-hot", [None])[0] != tables:
            scaling = learn_scaling(train.table)
            split.shared["one-hot"] = tables, *(one_hot(table, scaling) for table in tables)
        return tuple(inputs.copy("K") for inputs in split.shared["one-hot"][1:])

    def fit(
        self, split: Split, train: EncodedRows, test: EncodedRows, costs: CostTable, rates: Any
    ) -> Fitted:
        """``rates`` are the true flip rates, for a learner that ``is_told_rates``."""
        train_inputs, test_inputs = map(RawTable, self.inputs(split, train, test))
        model, labels = seeded_copy(self.estimator, split.seed), self.labels(train)
        if self.uses_costs:
            set_costs(model, costs, labels)
        if self._is_tuned:
            tune_on_costs(model, costs, labels, self.options.get("decide", "auto"))
        if self.is_told_rates:
            present = np.unique(labels)  # it knows no other class
            among = rates[np.ix_(present, present)] + 1e-12 * np.eye(len(present))
            _tell(model, among / among.sum(axis=1, keepdims=True), split.classes[present])
        known = {"groups": train.table.groups, "checked": checked_labels(split, train)}
        known["numbered"] = self._is_tuned
        adapted = fit_adapted(model, train_inputs, labels, split.classes, _weights(train), **known)
        fitted = _FittedOther(adapted, test_inputs, self._predicts)
        if not self._predicts:
            fitted.probabilities()  # within the fit's time, once for all costs
        return fitted


class _NativeLearner(StudyLearner):
    def __init__(self, name: str, given: Learner) -> None:
        super().__init__(name, given)
        parameters = self.estimator.get_params()
        self.uses_costs, self._is_raw = self.estimator._fit_uses_costs, True
        self._is_seeded = isinstance(parameters.get("random_state", 0), Integral)
        self._is_nested = any("__" in key for key in parameters)

    def fit(
        self, split: Split, train: EncodedRows, test: EncodedRows, costs: CostTable, rates: Any
    ) -> Fitted:
        if self._is_nested:
            model = seeded_copy(self.estimator, split.seed)
        else:  # clone() would take as long as fitting a small tree
            model = object.__new__(type(self.estimator))
            model.__dict__ = self.estimator.__dict__.copy()
            if not self._is_seeded:
                model.random_state = split.seed
        if self.is_told_rates:
            _tell(model, rates, split.classes)
        model._fit_encoded(train.table, self.labels(train), split.classes, costs, _weights(train))
        return _FittedNative(model, test.table)


def study_learners(learners: Any) -> list[StudyLearner]:
    if not isinstance(learners, Mapping) or not learners:
        raise InputError(
            'learners must be a dict of named classifiers, as in {"tree": CostTreeClassifier()}.'
        )
    checked = []
    for name, learner in learners.items():
        if not isinstance(name, str) or not name:
            raise InputError(f"A learner's name must be text, not {name!r}.")
        with about(f"Learner {name!r}"):
            given = learner if isinstance(learner, Learner) else Learner(learner)
            checked.append(_study_learner(name, given))
    return checked


def checked_labels(split: Split, rows: EncodedRows) -> Any:
    """As a user gives them: a label, or None where the row has not been checked."""
    if rows.table.source_checked is None:
        return None
    return np.append(split.classes.astype(object), np.array([None]))[rows.table.checked]


def _study_learner(name: str, given: Learner) -> StudyLearner:
    estimator = given.estimator
    # First, since a wrapper's tags come from what it wraps.
    check_classifier(estimator, "predict_proba" if given.decide == "cheapest" else "predict")
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise InputError(f"{type(estimator).__name__} is a regressor, not a classifier.")
    is_usual = given.input != "one_hot" and given.decide != "cheapest" and given.costs != "own"
    is_native = is_usual and takes_encoded_tables(estimator)
    return (_NativeLearner if is_native else StudyLearner)(name, given)


def _tell(model: Any, rates: Floats, classes: Labels) -> None:
    keys = parameters_named("noise_rates", model)
    model.set_params(**dict.fromkeys(keys, labelled_rates(rates, classes)))


def _weights(train: EncodedRows) -> Floats | None:
    return None if train.weights is None else train.weights / train.weights.mean()
