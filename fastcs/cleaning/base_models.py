"""The base models behind the noise-aware classifier, the filters and the audit.

Each is cost-blind, and scores a training row without its label: a deep forest for fine structure,
pruned trees for a few sharp rules, and ridge regressions, which average wrong labels away best
where rows are few.
"""

from typing import NamedTuple

import numpy as np

from fastcs.cleaning.blend import PROBABILITY_SCORES, probability_scores
from fastcs.cleaning.pruned_trees import fit_pruned_trees, mean_probabilities
from fastcs.cleaning.ridge import Ridges, fit_ridges, read_ridges, ridges_record
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import Schema
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.sparse_tree import SparseTree
from fastcs.learners.forest import CostForestClassifier
from fastcs.learners.stored.fields import Fields, Record
from fastcs.learners.stored.trees import read_sparse_trees, tree_record

_MOST_LEAVES = 5_000  # leaves grow with a large table, so that the forest stays small


class BaseScores(NamedTuple):
    """What the base models make of some rows, each as rows × classes."""

    forest: Floats
    pruned: Floats
    ridges: Floats | None  # one such array for each

    def scores(self) -> Floats:
        """Scores × rows × classes, for the blend."""
        ridges = () if self.ridges is None else self.ridges
        return np.array([*probability_scores(self.forest), self.pruned, *ridges])

    def votes(self) -> Ints:
        """Voters × rows. The regressions share a vote, or they would outvote all the trees."""
        ridges = [] if self.ridges is None else [self.ridges.mean(axis=0)]
        return np.argmax([self.forest, self.pruned, *ridges], axis=2)


class BaseModels(NamedTuple):
    forest: CostForestClassifier
    pruned: list[SparseTree]
    ridges: Ridges | None

    @property
    def n_scores(self) -> int:
        return PROBABILITY_SCORES + 1 + (0 if self.ridges is None else len(self.ridges.members))

    def scores(self, table: EncodedTable) -> Floats:
        return BaseScores(
            self.forest._probabilities(table),
            mean_probabilities(self.pruned, table),
            None if self.ridges is None else self.ridges.scores(table),
        ).scores()

    def to_record(self) -> Record:
        record = Record(
            trees=list(map(tree_record, self.forest.trees_)),
            pruned=list(map(tree_record, self.pruned)),
        )
        if self.ridges is not None:
            record["ridges"] = ridges_record(self.ridges)
        return record


def read_base_models(
    fields: Fields, schema: Schema, n_classes: int, n_jobs: int | None
) -> BaseModels:
    forest = CostForestClassifier(n_jobs=n_jobs)
    forest.classes_ = np.arange(n_classes)
    forest.trees_ = read_sparse_trees(fields, "trees", schema, n_classes)
    pruned = read_sparse_trees(fields, "pruned", schema, n_classes)
    if "ridges" not in fields.names():
        return BaseModels(forest, pruned, None)
    return BaseModels(forest, pruned, read_ridges(fields.record("ridges"), schema, n_classes))


def fit_base_models(
    table: EncodedTable,
    labels: Ints,
    n_classes: int,
    weights: Floats | None,
    random: np.random.Generator,
    n_jobs: int | None,
) -> tuple[BaseModels, BaseScores]:
    """The models, and their out-of-fold scores of the training rows."""
    forest = CostForestClassifier(
        max_features=0.3,
        min_cases=max(1, len(table) // _MOST_LEAVES),
        n_jobs=n_jobs,
        random_state=int(random.integers(2**31)),
    )
    forest._fit_encoded(table, labels, np.arange(n_classes), 1 - np.eye(n_classes), weights)
    of_forest = forest.oob_proba_
    del forest.oob_proba_
    pruned, of_pruned = fit_pruned_trees(table, labels, n_classes, weights, random, n_jobs)
    weights = np.ones(len(table)) if weights is None else weights
    ridges, of_ridges = fit_ridges(table, labels, n_classes, weights, random) or (None, None)
    return BaseModels(forest, pruned, ridges), BaseScores(of_forest, of_pruned, of_ridges)
