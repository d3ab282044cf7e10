"""The tree's stages, each prepared and returned as a call without arguments."""

from functools import cache

import numpy as np

from bench.speed.problems import RATIO, synthetic
from fastcs.kernels.common.columns import index_columns
from fastcs.kernels.common.entropy import information
from fastcs.kernels.common.matrix import as_matrix
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.jit.compiler import kernel
from fastcs.kernels.tree.builder import build
from fastcs.kernels.tree.cells import lay_out_cells
from fastcs.kernels.tree.fitting import NO_WEIGHTS
from fastcs.kernels.tree.frames import PRUNE, enter, push
from fastcs.kernels.tree.initialisation import TreeRows, TreeSettings, initialise
from fastcs.kernels.tree.numeric_splits import find_numeric_split
from fastcs.kernels.tree.pruning import normal_deviate
from fastcs.kernels.tree.workspace import allocate, enlarge

N_ROWS = 30_000
_UNPRUNED = TreeSettings(2.0, 0.25, normal_deviate(0.25), prune=False)


def sorting():
    X = synthetic(N_ROWS).X
    return lambda: index_columns(as_matrix(X.T), [0] * X.shape[1], [False] * X.shape[1])


def split_search():
    """The best split of each column at the root. Returns their gains."""
    work = _workspace()
    _initialise(work, _sample(), _UNPRUNED)

    def run():
        _search_root(work)
        return work.candidates["gain"]

    return run


def growth():
    """From sorted columns to an unpruned tree. Returns its number of nodes."""
    work = _finished(_workspace())
    return lambda: _finished(work).state[0].n_nodes


def pruning():
    """Of that tree, raising and regrowing subtrees too. Returns how many tests became leaves."""
    work = _finished(_workspace())
    n_nodes = work.state[0].n_nodes
    grown = work.tree.nodes[:n_nodes].copy()

    def run():
        nonlocal work
        work.tree.nodes[:n_nodes], work.state[0].n_nodes = grown, n_nodes
        frame = push(work.stack.frames, work.state[0], PRUNE, 0, 0, N_ROWS)
        work.state[0].prune = frame.is_uniform = frame.may_regrow = True
        frame.keys_start, frame.keys_top, frame.histogram = 0, N_ROWS, 1
        work = _finished(work)
        return np.sum((work.tree.nodes["column"][:n_nodes] == LEAF) & (grown["column"] != LEAF))

    return run


def _workspace():
    columns = sorting()()
    return allocate(columns, lay_out_cells(columns, 2), n_classes=2, subsets=False)


@cache
def _sample():
    rows, labels = np.arange(N_ROWS, dtype=np.int32), synthetic(N_ROWS).y.astype(np.int32)
    weights = np.array([2, 2 * RATIO]) / (1 + RATIO)
    return TreeRows(rows, labels, NO_WEIGHTS, weights, weights)


def _finished(work):
    while not build(work, _sample(), _UNPRUNED):
        work = enlarge(work)
    return work


@kernel(branchy=True, allocates=False)
def _initialise(work, sample, settings):
    initialise(work, sample, settings)


@kernel(branchy=True, allocates=False)
def _search_root(work):
    root, class_weights = work.stack.frames[0], work.stack.class_weights[0]
    enter(work.stack.frames, root, work.rows, class_weights)
    root.information = information(class_weights)
    for column in range(len(work.candidates)):
        find_numeric_split(work, root, class_weights, column)
