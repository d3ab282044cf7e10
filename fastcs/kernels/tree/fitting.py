"""Fits a whole tree by calling the kernels in order, on rows that the caller has checked."""

from collections import defaultdict
from functools import cache, partial

import numpy as np

from fastcs.kernels.common.arrays import Floats
from fastcs.kernels.common.columns import Columns
from fastcs.kernels.common.interrupts import call_kernel
from fastcs.kernels.common.model import Tree
from fastcs.kernels.common.prediction import DecisionRule, decide
from fastcs.kernels.tree.builder import CELLS_PER_CALL, build
from fastcs.kernels.tree.cells import lay_out_cells
from fastcs.kernels.tree.finishing import FUSE, FUSE_EMPTY_TOO, KEEP_LEAVES, finish
from fastcs.kernels.tree.global_pruning import meets_missing_values, prune_globally
from fastcs.kernels.tree.initialisation import TreeRows, TreeSettings
from fastcs.kernels.tree.workspace import SMALL_TABLE, TreeWorkspace, allocate, enlarge

NO_WEIGHTS = np.empty(0)
NO_COSTS = np.empty((0, 0))
_SLOW_TO_GROUP = 100  # categories: with more, a single node's subsets may delay Ctrl-C


class PrunedTrees:
    """Fits C5.0's trees on rows of one table, for any number of threads."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._has_missing = bool(columns.about["has_missing"].any())
        self._is_slow_to_group = bool(columns.about["n_categories"].max() > _SLOW_TO_GROUP)
        self._cells = cache(partial(lay_out_cells, columns))
        self._idle: defaultdict[tuple[int, bool], list[TreeWorkspace]] = defaultdict(list)

    def fit(self, sample: TreeRows, settings: TreeSettings, subsets: bool, costs: Floats) -> Tree:
        """Each leaf gets its cheapest class by ``costs``, or with NO_COSTS its heaviest."""
        columns, n_classes = self._columns, len(sample.class_weight)
        cost_factor, idle = sample.cost_factor, self._idle[n_classes, subsets]
        try:
            work = idle.pop()
        except IndexError:
            work = allocate(columns, self._cells(n_classes), n_classes, subsets)
        is_long = columns.codes.size > CELLS_PER_CALL or (subsets and self._is_slow_to_group)
        while not (n_nodes := call_kernel(is_long, build, work, sample, settings)):
            work = enlarge(work)
        linked = work.tree
        # The sorted keys are most of the memory, and the finished tree may need their room.
        reusable = [work] if columns.codes.size <= SMALL_TABLE else []
        del work

        if settings.prune and not len(costs):
            errors = np.nan
            if self._has_missing and meets_missing_values(linked, n_nodes, columns, sample.rows):
                tree = finish(linked, n_nodes, columns.about, cost_factor, costs, KEEP_LEAVES)
                errors = _training_errors(tree, columns, sample)
            prune_globally(linked, n_nodes, len(sample.rows), errors)
        fusing = FUSE_EMPTY_TOO if subsets else FUSE
        tree = finish(linked, n_nodes, columns.about, cost_factor, costs, fusing)
        idle.extend(reusable)
        return tree


def _training_errors(tree: Tree, columns: Columns, sample: TreeRows) -> float:
    rule = DecisionRule(1 - np.eye(len(sample.class_weight)), False, False, 0)
    is_wrong = decide(tree, columns.matrix, sample.rows, rule) != sample.labels
    weights = sample.weights if len(sample.weights) else sample.class_weight[sample.labels]
    return float(weights[is_wrong].sum())
