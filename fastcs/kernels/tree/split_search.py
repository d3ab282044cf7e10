"""The split search at one node: each column's candidate, the best, and its threshold or routes."""

import math

import numpy as np
from numba import float32, int64

from fastcs.kernels.common.arrays import Floats, Record, Records
from fastcs.kernels.common.columns import UNSORTED, Columns
from fastcs.kernels.common.entropy import information, x_log_x
from fastcs.kernels.common.keys import MISSING, rank_of, row_of
from fastcs.kernels.common.matrix import value_at
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.category_splits import find_category_split
from fastcs.kernels.tree.histograms import fill_histogram
from fastcs.kernels.tree.numeric_splits import LEAST_GAIN, count_gaps, find_numeric_split
from fastcs.kernels.tree.workspace import NONE, Merging, TreeWorkspace


@subroutine
def choose_split(work: TreeWorkspace, frame: Record, class_weights: Floats, node: Record) -> bool:
    """Give the node its best split. False if there is none."""
    state, candidates, about = work.state[0], work.candidates, work.columns.about
    frame.information, frame.weight_term = information(class_weights), x_log_x(frame.weight)
    fill_histogram(work, frame)
    for column in range(len(candidates)):
        split = candidates[column]
        split.gain, split.width, split.n_grouped = -1.0, 3, 0
        if about[column].n_categories >= state.too_many_categories or about[column].n_values < 2:
            continue
        if about[column].slot == UNSORTED:
            find_category_split(work, frame, class_weights, column)
        else:
            _search_sorted(work, frame, class_weights, column)
    best = _best_ratio(candidates, frame, state.n_rows // len(class_weights))
    if best != NONE:
        node.column, node.first_route = best, state.n_routes
        node.n_routes = candidates[best].n_grouped
        if about[best].slot != UNSORTED:
            _place_threshold(work.columns, work.rows.weight, candidates[best], node)
        else:
            _store_routes(work, best, work.merging)
    return best != NONE


@subroutine
def _search_sorted(work: TreeWorkspace, frame: Record, class_weights: Floats, column: int) -> None:
    about, split = work.columns.about[column], work.candidates[column]
    n_thresholds = find_numeric_split(work, frame, class_weights, column)
    if n_thresholds:
        fit = count_gaps(work.columns.matrix, column, split)
        choices = n_thresholds if about.n_categories else min(n_thresholds, fit)
        split.gain -= math.log2(choices) / frame.weight
        split.split_info = np.nan  # most gain too little, and are spared its logarithms


@subroutine
def _best_ratio(candidates: Records, frame: Record, rows_per_class: int) -> int:
    """The highest gain ratio among the candidates whose gain reaches a floor.

    Rounding to float32 settles near-ties as C5.0 does.
    """
    n_candidates, gain_sum = 0, 0.0
    for i in range(len(candidates)):
        candidates[i].gain = float32(candidates[i].gain)
        if candidates[i].gain >= LEAST_GAIN:
            n_candidates += 1
            gain_sum += candidates[i].gain
    if n_candidates == 0:
        return NONE
    # Small problems ask for the average gain, large ones only for the price of the choice.
    largeness = min(1.0, max(0.0, (rows_per_class - 500) / 500))
    floor = (1 - largeness) * gain_sum / n_candidates
    floor += largeness * 0.9 * math.log2(n_candidates) / frame.weight
    best, best_ratio = NONE, -np.inf
    for i in range(len(candidates)):
        split = candidates[i]
        if split.gain < max(LEAST_GAIN, 0.999 * floor):
            continue
        if np.isnan(split.split_info):
            sides = x_log_x(split.first_side) + x_log_x(split.second_side)
            missing = x_log_x(frame.weight - split.first_side - split.second_side)
            split.split_info = (frame.weight_term - sides - missing) / frame.weight
        ratio = float32(split.gain / float32(split.split_info))
        if (
            best == NONE
            or ratio > best_ratio
            or (ratio > 0.999 * best_ratio and _is_simpler(split, candidates[best]))
        ):
            best, best_ratio = i, ratio
    return best


@subroutine
def _is_simpler(split: Record, leader: Record) -> bool:
    return split.width < leader.width or (split.width == leader.width and split.gain > leader.gain)


@subroutine
def _place_threshold(columns: Columns, weight: Floats, split: Record, node: Record) -> None:
    """Whatever is rounded on the way, below <= threshold < above holds in float64."""
    column = int64(node.column)
    below = value_at(columns.matrix, row_of(split.below), column)
    above = value_at(columns.matrix, row_of(split.above), column)
    node.last_rank, node.threshold = rank_of(split.above) - 1, below
    if columns.about[column].n_categories:
        node.threshold = above - 1
        return
    if node.last_rank == rank_of(split.below):  # no value lies between them
        return
    # The largest training value that, in float32, does not pass the midpoint.
    about, ranks = columns.about[column], columns.codes[column]
    order = columns.order[about.slot]
    limit = float32(0.5 * float32(below) + 0.5 * float32(above))
    # A value's place in the order is its rank, plus at most all the ties.
    low, high = rank_of(split.below), rank_of(split.above) + len(order) - about.n_values
    while high - low > 1:
        middle = (low + high) // 2
        row = order[middle] & MISSING
        if ranks[row] <= rank_of(split.below) or (
            ranks[row] < rank_of(split.above)
            and float32(value_at(columns.matrix, row, column)) <= limit
        ):
            low = middle
        else:
            high = middle
    row = order[low] & MISSING
    while ranks[row] > rank_of(split.below) and weight[row] == 0:  # a row outside the fit
        low -= 1
        row = order[low] & MISSING
    node.last_rank, node.threshold = ranks[row], value_at(columns.matrix, row, column)


@subroutine
def _store_routes(work: TreeWorkspace, column: int, merging: Merging | None) -> None:
    if merging is None:  # only subsets have routes
        return
    state, first_cell = work.state[0], work.cells.layout[column].first_cell
    grouped = work.counts.present[first_cell : first_cell + work.candidates[column].n_grouped]
    for i in range(len(grouped)):
        work.tree.routes[state.n_routes, 0] = grouped[i]
        work.tree.routes[state.n_routes, 1] = work.counts.group[first_cell + grouped[i]]
        state.n_routes += 1
