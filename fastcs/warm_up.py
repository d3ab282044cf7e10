"""Small jobs that between them call every kernel, and so leave them all compiled."""

import os
import sys
import threading
import warnings
from typing import Any

import numpy as np

import fastcs
from fastcs.kernels.common.columns import index_columns
from fastcs.kernels.common.matrix import as_matrix
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.prediction import DecisionRule, add_shares, decide
from fastcs.kernels.common.scores import score_decisions
from fastcs.kernels.common.transport import transport
from fastcs.kernels.jit.compiler import backend
from fastcs.kernels.jit.workers import start_worker
from fastcs.kernels.tree.finishing import FUSE, finish
from fastcs.kernels.tree.fitting import NO_COSTS
from fastcs.kernels.tree.global_pruning import meets_missing_values, prune_globally
from fastcs.kernels.tree.workspace import NODE, NONE, LinkedTree

_Y = np.arange(120) // 60
_X = np.column_stack([np.where(np.arange(120) % 7, np.arange(120), np.nan), np.arange(120) % 3])


def _fitted(name: str, **parameters: Any) -> Any:
    model = getattr(fastcs, name)(categorical_features=[1], **parameters).fit(_X, _Y)
    model.predict(_X)
    model.predict_proba(_X)
    return model


def _after_growth() -> None:
    """Call the kernels that follow growth. A tree of one leaf spares compiling growth first."""
    matrix, rows = as_matrix(_X.T[1:]), np.arange(len(_X), dtype=np.int32)
    columns = index_columns(matrix, [3], [False])
    nodes, costs = np.zeros(1, NODE), 1 - np.eye(2)
    nodes["column"], nodes["first_child"], nodes["weight"] = LEAF, NONE, 2
    linked = LinkedTree(nodes, np.ones((1, 2)), np.empty((0, 2)), np.empty((0, 2), np.int32))
    tree = finish(linked, 1, columns.about, np.ones(2), NO_COSTS, FUSE)
    decisions = decide(tree, matrix, rows, DecisionRule(costs, False, False, 0))
    score_decisions(decisions, decisions, costs, 1)
    prune_globally(linked, 1, len(rows), np.nan)
    meets_missing_values(linked, 1, columns, rows)
    add_shares(tree, matrix, rows, False, np.zeros((len(rows), 2)))


def _booster() -> None:
    _fitted("CostBoostClassifier", n_estimators=5)


def _forest() -> None:
    _fitted("CostForestClassifier", n_estimators=2).feature_importances_  # noqa: B018


def _tree() -> None:
    _fitted("CostTreeClassifier")


def _perceptron() -> None:
    _fitted("LMClassifier")


def _tree_with_subsets() -> None:
    _fitted("CostTreeClassifier", subsets=True)


def _combinations() -> None:
    _fitted("CostBoostClassifier", n_estimators=5).explain(_X)
    _fitted("CostForestClassifier", n_estimators=2).explain(_X)
    _fitted("NoiseAwareClassifier")
    _fitted("CostTreeClassifier").explain(_X)
    transport(np.eye(2), [1, 1])
    fastcs.filter_labels(_X, _Y, "enn")
    booster = fastcs.CostBoostClassifier(n_estimators=5)
    metrics = ["roc_auc", "brier", "f1"]
    study = fastcs.Study({"table": (_X, _Y)}, {"boost": booster}, metrics=metrics, repeats=1)
    study.run(n_jobs=1, progress=False)


# The jobs whose kernels are likeliest to be needed next come first. The tree comes late, since a
# process that needs it is most often compiling it already.
JOBS = _after_growth, _booster, _forest, _tree, _perceptron, _tree_with_subsets, _combinations


def warm_up(n_processes: int) -> None:
    """Run the jobs in several processes, or in one where the back end cannot share its cache."""
    n_parts = min(n_processes, len(JOBS)) if backend.__name__.endswith("internals") else 1
    workers = [start_worker(part, n_parts, quiet=False) for part in range(n_parts)]
    try:
        if any(worker.wait() for worker in workers):
            raise OSError("A process that compiled kernels has failed.")
    finally:
        for worker in workers:
            worker.kill()
            worker.communicate()


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    part, n_parts = map(int, sys.argv[1:])
    warnings.simplefilter("ignore")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        for job in JOBS[part::n_parts]:
            job()
    except KeyboardInterrupt:
        sys.exit(1)
