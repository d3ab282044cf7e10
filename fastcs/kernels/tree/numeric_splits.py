"""The best threshold of one column at one node, from its sorted keys or its histogram.

A threshold's *place* is the number of keys to its left. The best leaves the least information in
its two sides; the lowest wins a tie.
"""

import numpy as np
from numba import uint64

from fastcs.kernels.common.arrays import Floats, Longs, Record
from fastcs.kernels.common.entropy import x_log_x
from fastcs.kernels.common.keys import MISSING, label_of, rank_of, row_of
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.common.weights import SHORTFALL, add_weights, clear_weights, copy_weights, total
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.cells import COUNTED
from fastcs.kernels.tree.frames import known_information, sum_weights
from fastcs.kernels.tree.histograms import column_cells, list_counted
from fastcs.kernels.tree.two_classes import (
    GAIN_TIE,
    KNOWN,
    LEFT,
    best_listed,
    is_threshold,
    search_keys,
    write_split,
)
from fastcs.kernels.tree.workspace import NONE, RowState, Scan, TreeWorkspace

LEAST_GAIN = 1e-4  # a split that gains less is no method
_TERMS, _COUNTED = 2, 3  # the other rows of Scan.classes


@subroutine
def find_numeric_split(
    work: TreeWorkspace, frame: Record, class_weights: Floats, index: int
) -> int:
    """Fill in column ``index``'s candidate, but for its penalty and split_info.

    Returns the number of admissible thresholds, or 0 if none can be a method.
    """
    copy_weights(class_weights, work.scan.classes[KNOWN])
    if work.cells.layout[index].method == COUNTED:
        return _split_cells(work, frame, class_weights, index)
    return _split_keys(work, frame, index)


@subroutine
def _split_keys(work: TreeWorkspace, frame: Record, index: int) -> int:
    rows, scan, state = work.rows, work.scan, work.state[0]
    column, split = work.columns.about[index], work.candidates[index]
    keys = rows.keys[work.cells.layout[index].slot]
    keys = keys[frame.keys_start : frame.keys_start + frame.count]
    known, left = scan.classes[KNOWN], scan.classes[LEFT]
    if rank_of(keys[0]) == rank_of(keys[len(keys) - 1]):
        return 0
    end = _count_known(keys)
    if rank_of(keys[0]) == rank_of(keys[end - 1]):
        return 0
    if end < len(keys):
        sum_weights(keys[end:], frame.is_uniform, rows, left)  # the missing, for a moment
        add_weights(known, left, -1.0)
    clear_weights(left)
    least_side = _least_side(column, known, state)
    first, last = _admissible_places(keys[:end], least_side, frame.is_uniform, rows, left)
    if first > last:
        return 0

    information, tie = known_information(known, frame), GAIN_TIE * frame.weight
    if len(known) == 2:
        ceiling = information - 0.99 * LEAST_GAIN * frame.weight
        place, left_weight, remaining = search_keys(keys, first, last, ceiling, frame, rows, scan)
    else:
        place, left_weight, remaining = _search_many_classes(
            keys, first, last, tie, frame.is_uniform and state.is_unit, rows.weight, scan
        )
    if place == 0:
        return 0
    split.gain = (information - remaining) / frame.weight
    split.below, split.above = keys[place - 1], keys[place]
    split.first_side, split.second_side = left_weight, total(known) - left_weight
    split.lowest, split.highest = keys[0], keys[end - 1]
    return _count_thresholds(keys[first - 1 : last + 1]) if column.has_ties else last - first + 1


@subroutine
def _split_cells(work: TreeWorkspace, frame: Record, class_weights: Floats, index: int) -> int:
    """For two classes. Each rank that has rows is listed, with the threshold just below it."""
    scan, layout, split = work.scan, work.cells.layout[index], work.candidates[index]
    weights, n_rows = column_cells(work, frame, index)
    known, left_0, left_1 = scan.classes[KNOWN], scan.splits[0], scan.splits[1]
    ranks = work.counts.present[layout.first_cell :]
    n_present = list_counted(weights, n_rows, layout.usual, frame, class_weights, ranks)
    if n_present < 2:
        return 0
    sum_0 = sum_1 = 0.0
    for i in range(n_present):
        write_split(scan, i, sum_0, sum_1)
        sum_0 += weights[uint64(ranks[i]), 0]
        sum_1 += weights[uint64(ranks[i]), 1]
    if n_rows[layout.n_values]:
        add_weights(known, weights[layout.n_values], -1.0)
    known_weight = total(known)
    least_side = _least_side(work.columns.about[index], known, work.state[0])
    first, stop = 1, n_present
    while first < stop and left_0[first] + left_1[first] < least_side:
        first += 1
    while first < stop and known_weight - left_0[stop - 1] - left_1[stop - 1] < least_side:
        stop -= 1
    if first >= stop:
        return 0

    information = known_information(known, frame)
    ceiling = information - 0.99 * LEAST_GAIN * frame.weight
    best, remaining, _ = best_listed(scan, first, stop, ceiling, np.inf, frame.weight)
    if best == NONE:
        return 0
    key = work.cells.key[layout.first_cell :]
    split.gain = (information - remaining) / frame.weight
    split.below, split.above = key[ranks[best - 1]], key[ranks[best]]
    split.first_side = left_0[best] + left_1[best]
    split.second_side = known_weight - split.first_side
    split.lowest, split.highest = key[ranks[0]], key[ranks[n_present - 1]]
    return stop - first


@subroutine
def _least_side(column: Record, known: Floats, state: Record) -> float:
    """The weight that an admissible threshold leaves on each side."""
    share = 0.0 if column.n_categories else min(25.0, 0.1 * total(known) / len(known))
    return max(state.min_cases, share) - SHORTFALL


@subroutine
def count_gaps(matrix: Matrix, column: int, split: Record) -> float:
    """How many gaps as wide as the candidate's would fit into the node's range of values."""
    # Halves, because the difference of two finite numbers can overflow.
    span = 0.5 * value_at(matrix, row_of(split.highest), column)
    span -= 0.5 * value_at(matrix, row_of(split.lowest), column)
    gap = value_at(matrix, row_of(split.above), column)
    gap -= value_at(matrix, row_of(split.below), column)
    return max(1.0, 2 * (span / gap))


@subroutine
def _count_known(keys: Longs) -> int:
    """The keys before the first missing value. The very first key is one of them."""
    if rank_of(keys[len(keys) - 1]) != MISSING:
        return len(keys)
    last_known, length = 0, len(keys)
    while length > 1:
        half = length >> 1
        last_known += half * (rank_of(keys[uint64(last_known + half)]) != MISSING)
        length -= half
    return last_known + 1


@subroutine(hot=True)
def _count_thresholds(keys: Longs) -> int:
    count = 0
    for place in range(1, len(keys)):
        count += is_threshold(keys, place)
    return count


@subroutine
def _admissible_places(
    keys: Longs, least_side: float, is_uniform: bool, rows: RowState, left: Floats
) -> tuple[int, int]:
    """The first and last places that leave each side enough weight; ``left`` is for the first."""
    first, side = 0, 0.0
    while first < len(keys) and (first == 0 or side < least_side):
        key = keys[first]
        weight = rows.class_weight[label_of(key)] if is_uniform else rows.weight[row_of(key)]
        left[label_of(key)] += weight
        side += weight
        first += 1
    last, side = len(keys), 0.0
    while last >= first and (last == len(keys) or side < least_side):
        last -= 1
        key = keys[last]
        side += rows.class_weight[label_of(key)] if is_uniform else rows.weight[row_of(key)]
    return first, last


@subroutine
def _search_many_classes(
    keys: Longs, first: int, last: int, tie: float, is_unit: bool, weight: Floats, scan: Scan
) -> tuple[int, float, float]:
    """As ``search_keys``. The step to the next split updates only the classes it passes."""
    known, left = scan.classes[KNOWN], scan.classes[LEFT]
    terms, counted, table = scan.classes[_TERMS], scan.classes[_COUNTED], scan.x_log_x
    known_weight, left_weight, term_sum = total(known), total(left), 0.0
    for k in range(len(known)):
        terms[k], counted[k] = x_log_x(left[k]) + x_log_x(known[k] - left[k]), left[k]
        term_sum += terms[k]
    is_listed = is_unit and known_weight < len(table) - 0.5
    best_place, best_left, least = 0, 0.0, np.inf
    updated = first
    for place in range(first, last + 1):
        if is_threshold(keys, place):
            for passed in range(updated, place):
                k = label_of(keys[uint64(passed)])
                if counted[k] != left[k]:
                    term = _both_sides(left[k], known[k], is_listed, table)
                    term_sum += term - terms[k]
                    terms[k], counted[k] = term, left[k]
            updated = place
            remaining = _both_sides(left_weight, known_weight, is_listed, table) - term_sum
            if remaining < least - tie:
                best_place, best_left, least = place, left_weight, remaining
        key = keys[uint64(place)]
        step = 1.0 if is_unit else weight[row_of(key)]
        left[label_of(key)] += step
        left_weight += step
    return best_place, best_left, least


@subroutine(forceinline=True)
def _both_sides(left: float, whole: float, is_listed: bool, table: Floats) -> float:
    if is_listed:
        return table[uint64(int(left + 0.5))] + table[uint64(int(whole - left + 0.5))]
    return x_log_x(left) + x_log_x(whole - left)
