"""Which fields of each learner a model file holds.

Files must open for ever, so no name here may change, whatever the attributes come to be called.
A new learner needs a function that stores it, one that restores it, and a line in ``_KINDS``.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

import fastcs
from fastcs.core.costs import cost_matrix
from fastcs.core.errors import InputError
from fastcs.export.container import require
from fastcs.export.fields import Fields, Record
from fastcs.export.stored_parts import (
    LARGEST_WEIGHT,
    count_categories,
    network_record,
    read_classes,
    read_network,
    read_schema,
    read_tree,
    schema_record,
    tree_record,
)
from fastcs.learners.tree import COST_METHODS


class _Kind(NamedTuple):
    class_name: str
    store: Callable[[Any], Record]  # what a fit learned, beyond the fields that all learners have
    restore: Callable[[Any, Fields], None]


def learner_record(learner: Any) -> Record:
    """A learner's parameters and, if it is fitted, what it learned."""
    kind = kind_of(learner)
    parameters = Record(
        (name, learner_record(value) if _is_estimator(value) else value)
        for name, value in learner.get_params(deep=False).items()
    )
    record = Record(kind=kind, parameters=parameters)
    if learner.__sklearn_is_fitted__():
        record["fitted"] = Record(
            classes=learner.classes_,
            schema=schema_record(learner.schema_),
            cost_matrix=learner.cost_matrix_,
            **_KINDS[kind].store(learner),
        )
    return record


def read_learner(fields: Fields) -> Any:
    kind = fields.value("kind", str)
    require(kind in _KINDS, "it holds a kind of learner that this fastcs lacks")
    stored = fields.record("parameters")
    parameters = {
        name: read_learner(stored.record(name)) if stored.is_record(name) else stored.anything(name)
        for name in stored.names()
    }
    learner = getattr(fastcs, _KINDS[kind].class_name)(**parameters)
    learner._check_parameters()
    if "fitted" in fields.names():
        fitted = fields.record("fitted")
        learner.classes_ = classes = read_classes(fitted)
        learner.schema_ = read_schema(fitted.record("schema"))
        costs = fitted.floats("cost_matrix", (len(classes), len(classes)))
        learner.cost_matrix_ = cost_matrix(costs, classes)
        _KINDS[kind].restore(learner, fitted)
    return learner


def kind_of(learner: object) -> str:
    """The learner's name in a file. A subclass has none: it would come back without its code."""
    for name, kind in _KINDS.items():
        if type(learner).__name__ == kind.class_name and (
            type(learner) is getattr(fastcs, kind.class_name)
        ):
            return name
    raise InputError(
        f"{type(learner).__name__} cannot be saved: a model file holds no code, and so only "
        f"{', '.join(kind.class_name for kind in _KINDS.values())}."
    )


def _is_estimator(value: object) -> bool:
    return isinstance(value, BaseEstimator) or hasattr(value, "fit")


def _store_tree(tree: Any) -> Record:
    return Record(
        tree=tree_record(tree.tree_), cost_method=tree.cost_method_, distortion=tree.distortion_
    )


def _restore_tree(tree: Any, fields: Fields) -> None:
    n_classes = len(tree.classes_)
    tree.tree_ = read_tree(fields.record("tree"), count_categories(tree.schema_), n_classes)
    tree.cost_method_ = fields.value("cost_method", str)
    require(tree.cost_method_ in COST_METHODS, "'cost_method' is unknown")
    tree.distortion_ = fields.floats("distortion", (n_classes,), 1 / LARGEST_WEIGHT, LARGEST_WEIGHT)


def _store_lm(lm: Any) -> Record:
    return Record(
        learned_classes=lm.learned_classes_,
        network=network_record(lm.selection_, lm.scaling_, lm.network_),
        noise_rates=lm.flips_,
        alpha=float(lm.alpha_),
        n_iter=int(lm.n_iter_),
        converged=bool(lm.converged_),
    )


def _restore_lm(lm: Any, fields: Fields) -> None:
    n_classes = len(lm.classes_)
    lm.learned_classes_ = learned = fields.ints("learned_classes", (None,), 0, n_classes)
    require(len(learned) and (np.diff(learned) > 0).all(), "'learned_classes' is out of order")
    lm.selection_, lm.scaling_, lm.network_ = read_network(
        fields.record("network"), lm.schema_, len(learned)
    )
    lm.flips_ = fields.floats("noise_rates", (n_classes, n_classes), low=0)
    lm.alpha_ = fields.value("alpha", float)
    lm.n_iter_ = fields.value("n_iter", int)
    lm.converged_ = fields.value("converged", bool)


_KINDS = {
    "tree": _Kind("CostTreeClassifier", _store_tree, _restore_tree),
    "lm": _Kind("LMClassifier", _store_lm, _restore_lm),
}
