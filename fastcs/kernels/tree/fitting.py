"""Whole fits: the kernels in their order, on rows that the caller has checked."""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.arrays import Floats, Ints
from fastcs.kernels.tree.columns import Columns
from fastcs.kernels.tree.descent import descend, plant
from fastcs.kernels.tree.finishing import FUSE, FUSE_EMPTY_TOO, KEEP_LEAVES, finish
from fastcs.kernels.tree.global_pruning import prune_globally
from fastcs.kernels.tree.model import LEAF, Tree
from fastcs.kernels.tree.prediction import DecisionRule, decide
from fastcs.kernels.tree.pruning import normal_deviate
from fastcs.kernels.tree.words import MISSING
from fastcs.kernels.tree.workspace import Workspace, allocate, enlarge

NO_WEIGHTS = np.empty(0)
NO_COSTS = np.empty((0, 0))


class Sample(NamedTuple):
    """The training rows of one tree."""

    rows: Ints  # distinct rows of the table
    labels: Ints
    weights: Floats  # positive, one per row; or NO_WEIGHTS, and then each row weighs ...
    class_weight: Floats  # ... what its class does


class Settings(NamedTuple):
    subsets: bool
    min_cases: float
    confidence: float
    prune: bool


def fit_tree(
    columns: Columns, sample: Sample, settings: Settings, cost_factor: Floats, costs: Floats
) -> Tree:
    """A C5.0 tree. ``cost_factor`` is the part of each class's weight that came from ``costs``."""
    work = allocate(columns, len(cost_factor), settings.subsets)
    state = work.state[0]
    state.min_cases, state.confidence = settings.min_cases, settings.confidence
    state.z = normal_deviate(settings.confidence)
    if not settings.subsets:
        # Such a column would name single rows. It is barred, unless all columns are like it.
        too_many = max(1, int(np.ceil(0.3 * len(sample.rows) - 1)))
        if columns.about["n_categories"].min() < too_many:
            state.too_many_categories = too_many
    work.rows.cost_factor[:] = cost_factor
    work = _grow(work, sample, settings.prune)
    draft, n_nodes = work.draft, int(work.state[0].n_nodes)
    del work  # the sorted words are most of the memory

    if settings.prune and not len(costs):
        errors = np.nan
        if columns.about["has_missing"].any():
            tree = finish(draft, n_nodes, columns.about, cost_factor, costs, KEEP_LEAVES)
            errors = _errors_with_missing_values(tree, columns, sample)
        prune_globally(draft, n_nodes, len(sample.rows), errors)
    fusing = FUSE_EMPTY_TOO if settings.subsets else FUSE
    return finish(draft, n_nodes, columns.about, cost_factor, costs, fusing)


def _grow(work: Workspace, sample: Sample, prune: bool) -> Workspace:
    work.rows.class_weight[:] = sample.class_weight
    plant(work, sample.rows, sample.labels, sample.weights, prune)
    while not descend(work):
        work = enlarge(work)
    return work


def _errors_with_missing_values(tree: Tree, columns: Columns, sample: Sample) -> float:
    """The training error, if the tree tests a column that a training row misses; else NaN."""
    is_tested = np.zeros(len(columns.about), np.bool_)
    is_tested[tree.column[tree.column != LEAF]] = True
    suspects = np.flatnonzero(is_tested & columns.about["has_missing"])
    if not any(columns.codes[column].take(sample.rows).max() == MISSING for column in suspects):
        return np.nan
    rule = DecisionRule(1 - np.eye(len(sample.class_weight)), False, False, 0)
    is_wrong = decide(tree, columns.matrix, sample.rows, rule) != sample.labels
    weights = sample.weights if len(sample.weights) else sample.class_weight[sample.labels]
    return float(weights[is_wrong].sum())
