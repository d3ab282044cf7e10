"""The base models behind the noise-aware classifier, the filters and the audit.

Each is cost-blind, and scores a training row without the labels of its group: a booster, a deep
forest for fine structure, and, where rows are few, pruned trees for a few sharp rules and ridge
regressions, which average wrong labels away best.
"""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from fastcs.cleaning.blend import PROBABILITY_SCORES, probability_scores
from fastcs.cleaning.pruned_trees import fit_pruned_trees, mean_probabilities
from fastcs.cleaning.ridge import Ridges, fit_ridges, read_ridges, ridges_record
from fastcs.data.encoded import EncodedTable
from fastcs.data.folds import held_out_folds
from fastcs.data.schema import Schema
from fastcs.kernels.boost.ensemble import count_scores
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.sparse_tree import SparseTree
from fastcs.learners.adapter import fit_adapted
from fastcs.learners.boost import CostBoostClassifier
from fastcs.learners.forest import CostForestClassifier
from fastcs.learners.stored.ensembles import ensemble_record, read_ensemble
from fastcs.learners.stored.fields import Fields, Record
from fastcs.learners.stored.trees import read_sparse_trees, tree_record

SMALL_TABLE = 10_000  # rows; beyond it, pruned trees and regressions add only time
_MOST_LEAVES = 5_000  # leaves grow with a large table, so that the forest stays small
_HELD_OUT_SHARE = 0.2  # of the rows, at most, by a forest that scores groups
_HELD_OUT_TREES = 35  # about as many as have a row out of bag


class BaseScores(NamedTuple):
    """What the base models make of some rows, each as rows × classes."""

    forest: Floats
    pruned: Floats | None
    ridges: Floats | None  # one such array for each
    booster: Floats | None

    def scores(self) -> Floats:
        """Scores × rows × classes, in the order of a stored blend's slopes."""
        return np.array(
            [
                *probability_scores(self.forest),
                *(() if self.pruned is None else [self.pruned]),
                *(() if self.ridges is None else self.ridges),
                *(() if self.booster is None else probability_scores(self.booster)),
            ]
        )

    def votes(self) -> Ints:
        """Voters × rows. The regressions share a vote, or they would outvote all the trees."""
        ridges = None if self.ridges is None else self.ridges.mean(axis=0)
        voters = [voter for voter in (self.forest, self.booster, ridges) if voter is not None]
        return np.argmax(voters, axis=2)


class BaseModels(NamedTuple):
    forest: CostForestClassifier
    pruned: list[SparseTree] | None
    ridges: Ridges | None
    booster: CostBoostClassifier | None  # a file of version 1 has none

    @property
    def n_scores(self) -> int:
        n_ridges = 0 if self.ridges is None else len(self.ridges.members)
        n_ensembles = 1 + (self.booster is not None)
        return n_ensembles * PROBABILITY_SCORES + (self.pruned is not None) + n_ridges

    def scores(self, table: EncodedTable) -> Floats:
        return BaseScores(
            self.forest._probabilities(table),
            None if self.pruned is None else mean_probabilities(self.pruned, table),
            None if self.ridges is None else self.ridges.scores(table),
            None if self.booster is None else self.booster._probabilities(table),
        ).scores()

    def to_record(self) -> Record:
        record = Record(trees=list(map(tree_record, self.forest.trees_)))
        if self.pruned is not None:
            record["pruned"] = list(map(tree_record, self.pruned))
        if self.ridges is not None:
            record["ridges"] = ridges_record(self.ridges)
        if self.booster is not None:
            record["booster"] = ensemble_record(self.booster.ensemble_)
        return record


def read_base_models(
    fields: Fields, schema: Schema, n_classes: int, n_jobs: int | None
) -> BaseModels:
    forest, pruned, ridges, booster = CostForestClassifier(n_jobs=n_jobs), None, None, None
    forest.classes_ = np.arange(n_classes)
    forest.trees_ = read_sparse_trees(fields, "trees", schema, n_classes)
    if "pruned" in fields.names():
        pruned = read_sparse_trees(fields, "pruned", schema, n_classes)
    if "ridges" in fields.names():
        ridges = read_ridges(fields.record("ridges"), schema, n_classes)
    if "booster" in fields.names():
        booster = CostBoostClassifier(n_jobs=n_jobs)
        booster.classes_ = forest.classes_
        booster.ensemble_ = read_ensemble(fields.record("booster"), schema, count_scores(n_classes))
    return BaseModels(forest, pruned, ridges, booster)


def fit_base_models(
    table: EncodedTable,
    labels: Ints,
    n_classes: int,
    weights: Floats | None,
    random: np.random.Generator,
    n_jobs: int | None,
    *,
    keeps_no_row: bool = False,
) -> tuple[BaseModels, BaseScores]:
    """The models, and their out-of-fold scores of the training rows.

    Models that may be saved must hold no training row, which ``keeps_no_row`` asks for.
    """
    classes = np.arange(n_classes)
    forest = CostForestClassifier(
        max_features=0.3,
        min_cases=max(1, len(table) // _MOST_LEAVES),
        n_jobs=n_jobs,
        random_state=int(random.integers(2**31)),
    )
    fit_adapted(forest, table, labels, classes, weights)
    of_forest = out_of_bag(forest, table, labels, weights, random)
    booster = CostBoostClassifier(n_jobs=n_jobs, random_state=int(random.integers(2**31)))
    of_booster = fit_adapted(booster, table, labels, classes, weights).model.oof_proba_
    del forest.oob_proba_, booster.oof_scores_
    pruned = of_pruned = ridges = of_ridges = None
    if len(table) <= SMALL_TABLE:
        pruned, of_pruned = fit_pruned_trees(table, labels, n_classes, weights, random, n_jobs)
        weights = np.ones(len(table)) if weights is None else weights
        fitted = fit_ridges(table, labels, n_classes, weights, random, keeps_no_row)
        ridges, of_ridges = fitted or (None, None)
    return (
        BaseModels(forest, pruned, ridges, booster),
        BaseScores(of_forest, of_pruned, of_ridges, of_booster),
    )


def out_of_bag(
    forest: CostForestClassifier,
    table: EncodedTable,
    labels: Ints,
    weights: Floats | None,
    random: np.random.Generator,
) -> Floats:
    """A fitted forest's probabilities of its own rows.

    Its bags split groups, so a row that shares its group is scored by a smaller forest, which has
    seen no row of that group.
    """
    probabilities, groups = forest.oob_proba_.copy(), table.groups
    if groups is None:
        return probabilities
    rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    n_folds = int(np.ceil(len(rows) / len(table) / _HELD_OUT_SHARE))
    folds = np.full(len(table), -1)
    if n_folds:
        folds[rows] = held_out_folds(labels[rows], groups[rows], n_folds, random)
    for fold in np.unique(folds[rows]):
        seed, train = int(random.integers(2**31)), folds != fold
        small = clone(forest).set_params(n_estimators=_HELD_OUT_TREES, random_state=seed)
        train_weights = None if weights is None else weights[train] / weights[train].mean()
        fitted = fit_adapted(
            small, table.take(train), labels[train], forest.classes_, train_weights
        )
        probabilities[~train] = fitted.probabilities(table.take(~train))
    return probabilities
