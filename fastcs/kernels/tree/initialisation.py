"""The start of a fit: its settings, its rows in each column's order, and the first frame.

A study fits the same rows and labels under one cost ratio after another. What does not depend on
the classes' weights is then kept from the fit before.
"""

import math
from typing import NamedTuple

from numba import int64, uint32, uint64

from fastcs.kernels.common.arrays import Floats, Ints, Longs, Shorts
from fastcs.kernels.common.keys import MISSING, copy_keys, label_of, pack, row_of
from fastcs.kernels.common.sorting import NEW_VALUE
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.frames import GROW, add_node, push
from fastcs.kernels.tree.histograms import ROOT, count_afresh
from fastcs.kernels.tree.sorted_keys import IN_PLACE
from fastcs.kernels.tree.workspace import NONE, TreeWorkspace


class TreeRows(NamedTuple):
    """The training rows of one tree."""

    rows: Ints  # distinct rows of the table
    labels: Ints
    weights: Floats  # positive, one per row; or empty, and then each row weighs ...
    class_weight: Floats  # ... what its class does
    cost_factor: Floats  # the part of each class's weight that came from costs


class TreeSettings(NamedTuple):
    min_cases: float
    confidence: float
    z: float  # the normal deviate for that confidence
    prune: bool


@subroutine
def initialise(work: TreeWorkspace, sample: TreeRows, settings: TreeSettings) -> None:
    state, rows, about = work.state[0], work.rows, work.columns.about
    n_rows, is_uniform = len(sample.rows), len(sample.weights) == 0
    is_repeat = is_uniform and _has_rows(work, sample)
    state.min_cases, state.confidence, state.z, state.prune = settings
    state.n_rows, state.is_uniform, state.is_unit = n_rows, is_uniform, True
    for k in range(len(rows.class_weight)):
        rows.class_weight[k], rows.cost_factor[k] = sample.class_weight[k], sample.cost_factor[k]
        state.is_unit = state.is_unit and rows.class_weight[k] == 1

    for i in range(n_rows):
        rows.list[i] = pack(0, int64(sample.rows[i]), sample.labels[i])
    if not is_repeat:
        _take_rows(work, sample)
    for i in range(n_rows if is_uniform else 0):
        rows.weight[row_of(rows.list[i])] = rows.class_weight[label_of(rows.list[i])]
    for slot in range(len(rows.keys) if rows.root_keys.size else 0):
        copy_keys(rows.root_keys[slot], rows.keys[slot][:n_rows])
    fewest_categories = MISSING
    for column in range(len(about)):
        fewest_categories = min(fewest_categories, about[column].n_categories)
    # A column with so many categories would name single rows. It is barred, unless all are alike.
    too_many = max(1, math.ceil(0.3 * n_rows - 1))
    is_barred = not state.subsets and fewest_categories < too_many
    state.too_many_categories = too_many if is_barred else MISSING

    state.n_nodes = state.n_routes = state.n_frames = state.rows_visited = 0
    root = add_node(work.tree.nodes, state, 0, NONE)
    frame = push(work.stack.frames, state, GROW, root, 0, n_rows)
    frame.is_uniform, frame.may_regrow, frame.histogram = is_uniform, True, ROOT + 1
    frame.keys_from, frame.keys_start, frame.keys_top = IN_PLACE, 0, n_rows


@subroutine
def _has_rows(work: TreeWorkspace, sample: TreeRows) -> bool:
    """Whether the last fit had the same rows and labels, without weights, and kept their keys."""
    state, rows = work.state[0], work.rows
    if not (state.is_uniform and state.n_rows == len(sample.rows) and rows.root_keys.shape[1]):
        return False
    for i in range(len(sample.rows)):
        if rows.label[uint32(sample.rows[i])] != sample.labels[i]:
            return False
    return True


@subroutine
def _take_rows(work: TreeWorkspace, sample: TreeRows) -> None:
    rows = work.rows
    for row in range(len(rows.weight)):
        rows.weight[row], rows.label[row] = 0.0, NONE
    for i in range(len(sample.rows)):
        row = uint32(sample.rows[i])
        rows.label[row] = sample.labels[i]
        rows.weight[row] = sample.weights[i] if len(sample.weights) else 1.0
    count_afresh(work, ROOT, rows.list[: len(sample.rows)])
    keys = rows.root_keys if rows.root_keys.size else rows.keys
    for slot in range(len(keys)):
        column = work.columns.about[work.cells.keyed[slot]]
        _filter_order(work.columns.order[column.slot], column.n_known, rows.label, keys[slot])


@subroutine
def _filter_order(order: Ints, n_known: int, label: Shorts, keys: Longs) -> None:
    """Write the keys of the rows that have a label."""
    count, rank = 0, -1
    for i in range(len(order)):
        row = int64(order[i] & MISSING)
        rank = rank + (order[i] >= NEW_VALUE) if i < n_known else MISSING
        own_label = int64(label[row])
        keys[uint64(count)] = pack(rank, row, own_label)
        count += own_label != NONE
