"""Which fields of each learner a model file holds.

Files must open for ever, so no name here may change, whatever the attributes come to be called.
A new learner needs a function that stores it, one that restores it, and a line in ``_KINDS``.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

import fastcs
from fastcs.cleaning.blend import PROBABILITY_SCORES, Blend
from fastcs.cleaning.panel import Panel
from fastcs.cleaning.user_estimator import needs_raw_table
from fastcs.core.costs import cost_matrix
from fastcs.core.errors import InputError
from fastcs.data.schema import Schema
from fastcs.kernels.common.arrays import Ints
from fastcs.kernels.common.model import Tree
from fastcs.learners.adapter import AdaptedClassifier
from fastcs.learners.forest import MAX_TREES, CostForestClassifier
from fastcs.learners.tree_costs import COST_METHODS
from fastcs.persistence.container import require
from fastcs.persistence.fields import Fields, Record
from fastcs.persistence.stored_parts import (
    LARGEST_WEIGHT,
    count_categories,
    network_record,
    read_classes,
    read_network,
    read_ridges,
    read_schema,
    read_tree,
    read_weights,
    ridges_record,
    schema_record,
    tree_record,
)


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
    lm.learned_classes_ = learned = _read_learned_classes(fields, n_classes)
    lm.selection_, lm.scaling_, lm.network_ = read_network(
        fields.record("network"), lm.schema_, len(learned)
    )
    lm.flips_ = fields.floats("noise_rates", (n_classes, n_classes), low=0)
    lm.alpha_ = fields.value("alpha", float)
    lm.n_iter_ = fields.value("n_iter", int)
    lm.converged_ = fields.value("converged", bool)


def _read_learned_classes(fields: Fields, n_classes: int) -> Ints:
    learned = fields.ints("learned_classes", (None,), 0, n_classes)
    require(len(learned) and (np.diff(learned) > 0).all(), "'learned_classes' is out of order")
    return learned


def _store_forest(forest: Any) -> Record:
    return Record(trees=list(map(tree_record, forest.trees_)), oob_proba=forest.oob_proba_)


def _restore_forest(forest: Any, fields: Fields) -> None:
    forest.trees_ = _read_trees(fields, "trees", forest.schema_, len(forest.classes_))
    forest.oob_proba_ = fields.floats("oob_proba", (None, len(forest.classes_)), 0, 1)


def _read_trees(fields: Fields, name: str, schema: Schema, n_classes: int) -> list[Tree]:
    n_categories = count_categories(schema)
    return [read_tree(tree, n_categories, n_classes) for tree in fields.records(name, MAX_TREES)]


def _store_noise_aware(model: Any) -> Record:
    record = Record(
        learned_classes=model.learned_classes_,
        noise_rates=model.flips_,
        slopes=model.blend_.slopes,
        intercepts=model.blend_.intercepts,
    )
    if isinstance(model.learner_, AdaptedClassifier):
        record["wrapped"] = learner_record(model.learner_.model)
    elif model.learner_ is not None:
        record["panel"] = _panel_record(model.learner_)
    return record


def _restore_noise_aware(model: Any, fields: Fields) -> None:
    n_classes = len(model.classes_)
    model.learned_classes_ = learned = _read_learned_classes(fields, n_classes)
    model.flips_ = fields.floats("noise_rates", (n_classes, n_classes), 0, 1)
    if len(learned) == 1:
        model.learner_, n_scores = None, 0
    elif model.estimator is None:
        model.learner_ = _read_panel(fields.record("panel"), model)
        n_scores = model.learner_.n_scores
    else:
        model.learner_, n_scores = (
            _read_wrapped(fields.record("wrapped"), model),
            PROBABILITY_SCORES,
        )
    model.blend_ = Blend(
        slopes=read_weights(fields, "slopes", n_scores),
        intercepts=read_weights(fields, "intercepts", len(learned)),
        flips=model.flips_[np.ix_(learned, learned)],
    )


def _panel_record(panel: Panel) -> Record:
    record = Record(
        trees=list(map(tree_record, panel.forest.trees_)),
        pruned=list(map(tree_record, panel.pruned)),
    )
    if panel.ridges is not None:
        record["ridges"] = ridges_record(panel.ridges)
    return record


def _read_panel(fields: Fields, owner: Any) -> Panel:
    schema, n_classes = owner.schema_, len(owner.learned_classes_)
    forest = CostForestClassifier(n_jobs=owner.n_jobs)
    forest.classes_ = np.arange(n_classes)
    forest.trees_ = _read_trees(fields, "trees", schema, n_classes)
    pruned = _read_trees(fields, "pruned", schema, n_classes)
    if "ridges" not in fields.names():
        return Panel(forest, pruned, None)
    return Panel(forest, pruned, read_ridges(fields.record("ridges"), schema, n_classes))


def _read_wrapped(fields: Fields, owner: Any) -> AdaptedClassifier:
    inner, classes = read_learner(fields), owner.classes_[owner.learned_classes_]
    require(inner.__sklearn_is_fitted__(), "the wrapped learner is not fitted")
    require(inner.classes_.tolist() == classes.tolist(), "the wrapped learner has other classes")
    # Unless it encodes the user's rows itself, its kernels are given the owner's table.
    require(
        owner._needs_user_rows or (inner.schema_ == owner.schema_ and not needs_raw_table(inner)),
        "the wrapped learner has other columns",
    )
    return AdaptedClassifier(inner, classes)


_KINDS = {
    "tree": _Kind("CostTreeClassifier", _store_tree, _restore_tree),
    "lm": _Kind("LMClassifier", _store_lm, _restore_lm),
    "forest": _Kind("CostForestClassifier", _store_forest, _restore_forest),
    "noise_aware": _Kind("NoiseAwareClassifier", _store_noise_aware, _restore_noise_aware),
}
