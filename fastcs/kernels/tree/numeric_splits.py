"""The best split of one sorted column at one node.

A threshold's *place* is the number of keys to its left. The best leaves the least information in
its two sides; the lowest wins a tie. The search is exact, though it evaluates few splits:

- Information is concave in the class weights to the left. So no split inside a run of one class
  can win, and a block of rows is ruled out if the corners of the box that it spans are.
- The splits that remain are estimated in bulk, and only those within the estimate's error of the
  best are computed.
"""

import numpy as np
from numba import int64, uint64

from fastcs.kernels.common.arrays import Floats, Longs, Record
from fastcs.kernels.common.entropy import ESTIMATE_ERROR, estimate_splits, pair_information, x_log_x
from fastcs.kernels.common.keys import MISSING, RANK_SHIFT, label_of, look_ahead, rank_of, row_of
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.common.weights import SHORTFALL, add_weights, clear_weights, copy_weights, total
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.frames import known_information, sum_weights
from fastcs.kernels.tree.workspace import BATCH, BLOCK, RowState, Scan, TreeWorkspace

_GAIN_TIE = 1e-12
_KEYS_FOR_BOUNDS = 192  # in a shorter stretch too few blocks are ruled out to pay for the bounds
_KNOWN, _LEFT, _TERMS, _COUNTED = range(4)  # the rows of Scan.classes


@subroutine
def find_numeric_split(
    work: TreeWorkspace, frame: Record, class_weights: Floats, index: int
) -> int:
    """Fill in column ``index``'s candidate, but for its penalty and split_info.

    Returns the number of admissible thresholds.
    """
    rows, scan, state = work.rows, work.scan, work.state[0]
    column, split = work.columns.about[index], work.candidates[index]
    keys = rows.keys[column.slot][frame.keys_start : frame.keys_start + frame.count]
    known, left = scan.classes[_KNOWN], scan.classes[_LEFT]
    if rank_of(keys[0]) == rank_of(keys[-1]):
        return 0
    end = _count_known(keys)
    if rank_of(keys[0]) == rank_of(keys[end - 1]):
        return 0
    copy_weights(class_weights, known)
    if end < len(keys):
        sum_weights(keys[end:], frame.is_uniform, rows, left)  # the missing, for a moment
        add_weights(known, left, -1.0)
    clear_weights(left)

    known_weight, least_side = total(known), state.min_cases
    if column.n_categories == 0:
        least_side = max(least_side, min(25.0, 0.1 * known_weight / len(known)))
    first, last = _admissible_places(keys[:end], least_side, frame.is_uniform, rows, left)
    if first > last:
        return 0

    tie = _GAIN_TIE * frame.weight
    if len(known) == 2:
        place, left_weight, remaining = _search_two_classes(
            keys, first, last, tie, frame.is_uniform, column.has_ties, rows, scan
        )
    else:
        place, left_weight, remaining = _search_many_classes(
            keys, first, last, tie, frame.is_uniform and state.is_unit, rows.weight, scan
        )
    if place == 0:
        return 0
    split.gain = (known_information(known, frame) - remaining) / frame.weight
    split.below, split.above = keys[place - 1], keys[place]
    split.first_side, split.second_side = left_weight, known_weight - left_weight
    split.lowest, split.highest = keys[0], keys[end - 1]
    return _count_thresholds(keys[first - 1 : last + 1]) if column.has_ties else last - first + 1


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
    if rank_of(keys[-1]) != MISSING:
        return len(keys)
    last_known, length = 0, len(keys)
    while length > 1:
        half = length >> 1
        last_known += half * (rank_of(keys[uint64(last_known + half)]) != MISSING)
        length -= half
    return last_known + 1


@subroutine
def _is_threshold(keys: Longs, place: int) -> bool:
    return rank_of(keys[uint64(place - 1)] ^ keys[uint64(place)]) != 0


@subroutine(hot=True)
def _count_thresholds(keys: Longs) -> int:
    count = 0
    for place in range(1, len(keys)):
        count += _is_threshold(keys, place)
    return count


@subroutine
def _admissible_places(
    keys: Longs, least_side: float, is_uniform: bool, rows: RowState, left: Floats
) -> tuple[int, int]:
    """The first and last places that leave each side enough weight; ``left`` is for the first."""
    first, side = 0, 0.0
    while first < len(keys) and (first == 0 or side < least_side - SHORTFALL):
        key = keys[first]
        weight = rows.class_weight[label_of(key)] if is_uniform else rows.weight[row_of(key)]
        left[label_of(key)] += weight
        side += weight
        first += 1
    last, side = len(keys), 0.0
    while last >= first and (last == len(keys) or side < least_side - SHORTFALL):
        last -= 1
        key = keys[last]
        side += rows.class_weight[label_of(key)] if is_uniform else rows.weight[row_of(key)]
    return first, last


@subroutine
def _search_two_classes(
    keys: Longs,
    first: int,
    last: int,
    tie: float,
    is_uniform: bool,
    has_ties: bool,
    rows: RowState,
    scan: Scan,
) -> tuple[int, float, float]:
    """The best place (0 if there is none), the weight to its left and the information left."""
    total_0, total_1 = scan.classes[_KNOWN, 0], scan.classes[_KNOWN, 1]
    before_0, before_1 = scan.blocks[0], scan.blocks[1]
    before_0[0], before_1[0] = scan.classes[_LEFT, 0], scan.classes[_LEFT, 1]
    n_blocks = (last - first) // BLOCK if last - first >= _KEYS_FOR_BOUNDS else 0
    ceiling = np.inf  # some split's estimate is this low
    if n_blocks:
        _sum_blocks(keys[first:], n_blocks, is_uniform, rows, before_0, before_1)
        ceiling = _bound_blocks(keys, first, n_blocks, total_0, total_1, scan)

    left_0, left_1, places = scan.splits[0], scan.splits[1], scan.splits[2]
    best_place, best_left, least = 0, 0.0, np.inf
    n_listed = 0
    for block in range(n_blocks + 1):  # the last stretch has no bound
        start = first + block * BLOCK
        stop = start + BLOCK if block < n_blocks else last + 1
        if block < n_blocks and scan.bounds[0, block] > ceiling + 2 * ESTIMATE_ERROR:
            continue
        left_0[n_listed], left_1[n_listed] = before_0[block], before_1[block]
        n_listed = _list_splits(
            keys, start, stop, is_uniform, has_ties, rows, scan.splits, n_listed
        )
        if n_listed < BATCH - _KEYS_FOR_BOUNDS and block < n_blocks:
            continue
        estimate_splits(
            left_0, left_1, total_0, total_1, scan.estimates[: _whole_vectors(n_listed)]
        )
        for i in range(n_listed):
            ceiling = min(ceiling, scan.estimates[i])
        for i in range(n_listed):
            if scan.estimates[i] <= ceiling + 2 * ESTIMATE_ERROR:
                remaining = pair_information(left_0[i], left_1[i])
                remaining += pair_information(total_0 - left_0[i], total_1 - left_1[i])
                if remaining < least - tie:
                    best_place, best_left, least = int(places[i]), left_0[i] + left_1[i], remaining
        n_listed = 0
    return best_place, best_left, least


@subroutine
def _whole_vectors(count: int) -> int:
    """Rounded up: a few wasted lanes are cheaper than a scalar loop for the rest."""
    return (count + 7) & ~7


@subroutine(hot=True)
def _sum_blocks(
    keys: Longs, n_blocks: int, is_uniform: bool, rows: RowState, before_0: Floats, before_1: Floats
) -> None:
    sum_0, sum_1 = before_0[0], before_1[0]
    weight_0, weight_1 = rows.class_weight[0], rows.class_weight[1]
    for block in range(n_blocks):
        if is_uniform:
            ones = 0
            for i in range(BLOCK):
                ones += keys[uint64(block * BLOCK + i)]
            ones = label_of(ones)  # the sum of whole keys carries nothing into its last bits
            sum_0 += weight_0 * (BLOCK - ones)
            sum_1 += weight_1 * ones
        else:
            both = second = 0.0
            for i in range(BLOCK):
                look_ahead(rows.weight, keys, block * BLOCK + i)
                key = keys[uint64(block * BLOCK + i)]
                both += rows.weight[row_of(key)]
                second += rows.weight[row_of(key)] * (key & 1)
            sum_0 += both - second
            sum_1 += second
        before_0[block + 1], before_1[block + 1] = sum_0, sum_1


@subroutine
def _bound_blocks(
    keys: Longs, first: int, n_blocks: int, total_0: float, total_1: float, scan: Scan
) -> float:
    """Put a floor under each block's estimates in ``scan.bounds[0]``; returns a low estimate."""
    before, bounds = scan.blocks, scan.bounds
    ends, upper, lower, length = bounds[0], bounds[1], bounds[2], _whole_vectors(n_blocks + 1)
    estimate_splits(before[0], before[1], total_0, total_1, ends[:length])
    estimate_splits(before[0], before[1, 1:], total_0, total_1, upper[:length])
    estimate_splits(before[0, 1:], before[1], total_0, total_1, lower[:length])
    ceiling = np.inf
    for block in range(n_blocks):
        start = first + block * BLOCK
        if ends[block] < ceiling and _is_threshold(keys, start):
            ceiling = ends[block]
        floor = min(ends[block], ends[block + 1], upper[block], lower[block])
        has_threshold = rank_of(keys[uint64(start - 1)] ^ keys[uint64(start + BLOCK - 1)]) != 0
        ends[block] = floor if has_threshold else np.inf
    return min(ceiling, 2.0)  # finite, so that blocks without a threshold lie above it


@subroutine(forceinline=True)
def _list_splits(
    keys: Longs,
    start: int,
    stop: int,
    is_uniform: bool,
    has_ties: bool,
    rows: RowState,
    splits: Floats,
    n_listed: int,
) -> int:
    """Append the places from ``start`` up to ``stop`` that could win, and return the new length.

    The next free entry of ``splits`` holds the class weights to the left of ``start``. Among tied
    values every threshold is listed; otherwise those where the class changes, and both ends.
    """
    left_0, left_1, places = splits[0], splits[1], splits[2]
    sum_0, sum_1 = left_0[n_listed], left_1[n_listed]
    weight_0, weight_1 = rows.class_weight[0], rows.class_weight[1]
    telling_bits = -1 << RANK_SHIFT if has_ties else 1
    previous = keys[start - 1] if has_ties else ~keys[start]
    for place in range(start, stop):
        key, free = keys[uint64(place)], uint64(n_listed)
        left_0[free], left_1[free], places[free] = sum_0, sum_1, place
        n_listed += ((key ^ previous) & telling_bits) != 0
        previous = key
        if is_uniform:
            sum_0 += weight_0 * (1 - (key & 1))
            sum_1 += weight_1 * (key & 1)
        else:
            weight = rows.weight[row_of(key)]
            sum_0 += weight * (1 - (key & 1))
            sum_1 += weight * (key & 1)
    if not has_ties:
        n_listed = int64(free) + 1
    return n_listed


@subroutine
def _search_many_classes(
    keys: Longs, first: int, last: int, tie: float, is_unit: bool, weight: Floats, scan: Scan
) -> tuple[int, float, float]:
    """As ``_search_two_classes``. The step to the next split updates only the classes it passes."""
    known, left = scan.classes[_KNOWN], scan.classes[_LEFT]
    terms, counted, table = scan.classes[_TERMS], scan.classes[_COUNTED], scan.x_log_x
    known_weight, left_weight, term_sum = total(known), total(left), 0.0
    for k in range(len(known)):
        terms[k], counted[k] = x_log_x(left[k]) + x_log_x(known[k] - left[k]), left[k]
        term_sum += terms[k]
    is_listed = is_unit and known_weight < len(table) - 0.5
    best_place, best_left, least = 0, 0.0, np.inf
    updated = first
    for place in range(first, last + 1):
        if _is_threshold(keys, place):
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
