"""How a study fits each sort of learner and asks it for decisions.

- fastcs's own learners get the encoded table, with no checks or copies per fit.
- Others with a ``costs`` parameter, at any depth, get the user's own rows and the cell's costs.
- The rest get one-hot, imputed and scaled rows, and the study takes the cheapest decision for them.
  One with a ColumnTransformer gets the user's own rows, since it picks among the user's columns.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.compose import ColumnTransformer

from fastcs.core.costs import cheapest_decision, labelled_costs
from fastcs.core.errors import InputError, about, listing
from fastcs.core.labels import Labels
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import learn_scaling, one_hot
from fastcs.data.schema import Features
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.base import CostClassifier, takes_encoded_tables
from fastcs.study.design.splits import Split

Decide = Callable[[Floats], Ints]  # from a cost matrix to the class codes of the test rows

# One-hot training and test rows, shared by all fits on a set of training rows while it is in use.
_INPUTS: WeakKeyDictionary[EncodedTable, tuple[Floats, Floats]] = WeakKeyDictionary()


class Contestant:
    """A learner under its name. ``uses_costs`` is False where one fit serves every matrix."""

    uses_costs = False

    def __init__(self, name: str, estimator: Any) -> None:
        self.name = name
        self.estimator = estimator

    def fit(self, split: Split, train: EncodedTable, labels: Ints, costs: Floats) -> Decide:
        raise NotImplementedError

    def _seeded_copy(self, seed: int) -> Any:
        model = clone(self.estimator)
        for part in _with_candidates(model):
            parameters = part.get_params()
            part.set_params(**dict.fromkeys(_unseeded_keys(parameters), seed))
            for splitter in filter(_is_unseeded_splitter, parameters.values()):
                splitter.random_state = seed
        return model


class _Native(Contestant):
    def __init__(self, name: str, estimator: CostClassifier) -> None:
        super().__init__(name, estimator)
        self.uses_costs = estimator._fit_uses_costs
        self._unseeded = _unseeded_keys(estimator.get_params())
        self._is_nested = any("__" in key for key in estimator.get_params())

    def fit(self, split: Split, train: EncodedTable, labels: Ints, costs: Floats) -> Decide:
        if self._is_nested:
            model = self._seeded_copy(split.seed)
        else:  # clone() would take as long as fitting a small tree
            model = object.__new__(type(self.estimator))
            model.__dict__ = self.estimator.__dict__.copy()
            if self._unseeded:
                model.random_state = split.seed
        model._fit_encoded(train, labels, split.classes, costs)
        return partial(model._decisions, split.test)


class _CostAware(Contestant):
    uses_costs = True

    def fit(self, split: Split, train: EncodedTable, labels: Ints, costs: Floats) -> Decide:
        model = self._seeded_copy(split.seed)
        seen = np.unique(labels)
        by_label = labelled_costs(costs, split.classes)
        by_code = labelled_costs(costs[np.ix_(seen, seen)], np.arange(len(seen)))
        for part in _with_candidates(model, for_costs=True):
            for key in cost_keys(part):
                part.set_params(**{key: by_code if _sees_codes(part, key) else by_label})
        model.fit(_user_rows(split.X, train), split.classes[labels])
        return lambda _: _decisions(model, _user_rows(split.X, split.test), split)


class _CostBlind(Contestant):
    def fit(self, split: Split, train: EncodedTable, labels: Ints, costs: Floats) -> Decide:
        train_inputs, inputs = self._inputs(split, train)
        model = self._seeded_copy(split.seed)
        model.fit(train_inputs, split.classes[labels])
        if not hasattr(model, "predict_proba"):
            decisions = _decisions(model, inputs, split)
            return lambda _: decisions
        seen = getattr(model, "classes_", split.classes[np.unique(labels)])
        probabilities = np.zeros((len(split.test), len(split.classes)))
        probabilities[:, _codes(seen, split.classes)] = model.predict_proba(inputs)
        if not np.isfinite(probabilities).all():
            raise ValueError("predict_proba gave NaN or infinity.")
        return partial(cheapest_decision, probabilities)

    def _inputs(self, split: Split, train: EncodedTable) -> tuple[Features, Features]:
        if train not in _INPUTS:
            scaling = learn_scaling(train)
            _INPUTS[train] = one_hot(train, scaling), one_hot(split.test, scaling)
        train_inputs, inputs = _INPUTS[train]
        return train_inputs.copy("K"), inputs.copy("K")  # a learner may write to its input


class _ColumnPicker(_CostBlind):
    def _inputs(self, split: Split, train: EncodedTable) -> tuple[Features, Features]:
        return _user_rows(split.X, train), _user_rows(split.X, split.test)


def make_contestants(learners: Any) -> list[Contestant]:
    if not isinstance(learners, Mapping) or not learners:
        raise InputError(
            'learners must be a dict of named classifiers, as in {"tree": CostTreeClassifier()}.'
        )
    contestants = []
    for name, learner in learners.items():
        if not isinstance(name, str) or not name:
            raise InputError(f"A learner's name must be text, not {name!r}.")
        with about(f"Learner {name!r}"):
            contestants.append(_contestant(name, learner))
    return contestants


def cost_keys(estimator: Any) -> list[str]:
    """The outermost ``costs`` parameters: what a learner wraps inside is its own affair."""
    keys = _keys_named("costs", estimator.get_params())
    owners = [key.removesuffix("costs") for key in keys]
    return [
        key
        for key, owner in zip(keys, owners, strict=True)
        if not any(owner != outer and owner.startswith(outer) for outer in owners)
    ]


def _contestant(name: str, learner: Any) -> Contestant:
    if isinstance(learner, type):
        raise InputError(f"give an instance, {learner.__name__}(), not the class.")
    if not all(hasattr(learner, method) for method in ("get_params", "fit", "predict")):
        raise InputError(f"{learner!r} is no scikit-learn classifier.")
    estimator = clone(learner)
    _check_parameters(estimator)  # first: a wrapper's tags come from the estimator that it wraps
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise InputError(f"{type(estimator).__name__} is a regressor, not a classifier.")
    if takes_encoded_tables(estimator):
        return _Native(name, estimator)
    if any(map(cost_keys, _with_candidates(estimator))):
        return _CostAware(name, estimator)
    if any(isinstance(part, ColumnTransformer) for part in estimator.get_params().values()):
        return _ColumnPicker(name, estimator)
    return _CostBlind(name, estimator)


def _with_candidates(estimator: Any, *, for_costs: bool = False) -> Iterator[Any]:
    """It, and the estimators that its searches swap in, which ``get_params`` does not open.

    ``for_costs`` leaves out the searches inside a learner that takes costs itself.
    """
    yield estimator
    closed = tuple(key.removesuffix("costs") for key in cost_keys(estimator)) if for_costs else ()
    for key, grids in estimator.get_params().items():
        if key.endswith(("param_grid", "param_distributions")) and not key.startswith(closed):
            for grid in [grids] if isinstance(grids, Mapping) else grids:
                for choices in grid.values():
                    for choice in choices if isinstance(choices, list | tuple) else ():
                        if is_estimator(choice):
                            yield from _with_candidates(choice, for_costs=for_costs)


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _sees_codes(estimator: Any, key: str) -> bool:
    """Whether a parameter lies in an ensemble that renames the classes 0, 1, … for its members."""
    from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier  # slow

    parts = estimator.get_params()
    wrappers = [estimator, *(parts[outer] for outer in parts if key.startswith(f"{outer}__"))]
    renaming = BaggingClassifier, StackingClassifier, VotingClassifier
    return any(isinstance(wrapper, renaming) for wrapper in wrappers)


def _check_parameters(estimator: Any) -> None:
    """Refuse now what would otherwise fail in every fit."""
    if isinstance(estimator, CostClassifier):
        estimator._check_parameters()
    elif hasattr(estimator, "_parameter_constraints"):
        try:
            estimator._validate_params()
        except ValueError as error:
            raise InputError(str(error)) from None


def _keys_named(name: str, parameters: Mapping[str, Any]) -> list[str]:
    return [key for key in parameters if key.rpartition("__")[2] == name]


def _unseeded_keys(parameters: Mapping[str, Any]) -> list[str]:
    keys = _keys_named("random_state", parameters)
    return [key for key in keys if not isinstance(parameters[key], Integral)]


def _is_unseeded_splitter(value: Any) -> bool:
    return (
        hasattr(value, "get_n_splits")
        and getattr(value, "shuffle", True)
        and getattr(value, "random_state", 0) is None
    )


def _user_rows(X: Features, part: EncodedTable) -> Features:
    return X.take(part.rows) if isinstance(X, pd.DataFrame) else np.asarray(X)[part.rows]


def _decisions(model: Any, rows: Features, split: Split) -> Ints:
    decisions = _codes(model.predict(rows), split.classes)
    if len(decisions) != len(split.test):
        raise ValueError(f"predict gave {len(decisions):,} labels for {len(split.test):,} rows.")
    return decisions


def _codes(labels: Any, classes: Labels) -> Ints:
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    try:
        return np.array([code_of[label] for label in np.ravel(labels).tolist()], dtype=np.int32)
    except KeyError as error:
        raise ValueError(f"The learner gave {error}, which is not in {listing(classes)}.") from None
