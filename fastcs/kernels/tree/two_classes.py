"""The best threshold between two classes. The search is exact, though it evaluates few splits:

- Information is concave in the class weights to the left. So no split inside a run of one class
  can win, and a block of rows is ruled out if the corners of the box that it spans are.
- The splits that remain are listed and estimated in bulk, and only those within the estimate's
  error of the best are computed.

The *ceiling* is the most information that a split may leave and still matter. It falls as the
search meets better ones.
"""

import numpy as np
from numba import float32, int64, uint64

from fastcs.kernels.common.arrays import Longs, Record
from fastcs.kernels.common.entropy import pair_information
from fastcs.kernels.common.keys import label_of, look_ahead, rank_of, row_of
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.estimates import ESTIMATE_ERROR, estimate_splits, least_estimate
from fastcs.kernels.tree.workspace import BLOCK, NONE, RowState, Scan

GAIN_TIE = 1e-12
KNOWN, LEFT = 0, 1  # rows of Scan.classes: all with a value, and those before the first threshold
_KEYS_FOR_BOUNDS = 128  # in a shorter stretch too few blocks are ruled out to pay for the bounds
_BATCH = 64  # the splits that are worth estimating together


@subroutine
def search_keys(
    keys: Longs, first: int, last: int, ceiling: float, frame: Record, rows: RowState, scan: Scan
) -> tuple[int, float, float]:
    """The best place (0 if there is none), the weight to its left and the information left."""
    before_0, before_1 = scan.blocks[0], scan.blocks[1]
    before_0[0], before_1[0] = scan.classes[LEFT, 0], scan.classes[LEFT, 1]
    n_blocks = (last - first) // BLOCK if last - first >= _KEYS_FOR_BOUNDS else 0
    if n_blocks:
        _sum_blocks(keys[first:], n_blocks, frame.is_uniform, rows, scan)
        ceiling = _bound_blocks(keys, first, n_blocks, ceiling, scan)

    left_0, left_1, margin = scan.splits[0], scan.splits[1], _margin(scan)
    best_place, best_left, least = 0, 0.0, np.inf
    n_listed = 0
    for block in range(n_blocks + 1):  # the last stretch has no bound
        if block < n_blocks and scan.bounds[0, block] > ceiling + margin:
            continue
        start = first + block * BLOCK
        stop = start + BLOCK if block < n_blocks else last + 1
        left_0[n_listed], left_1[n_listed] = before_0[block], before_1[block]
        n_listed = _list_splits(keys, start, stop, frame.is_uniform, rows, scan, n_listed)
        if n_listed < _BATCH and block < n_blocks:
            continue
        best, least, ceiling = best_listed(scan, 0, n_listed, ceiling, least, frame.weight)
        if best != NONE:
            best_place, best_left = scan.places[best], left_0[best] + left_1[best]
        n_listed = 0
    return best_place, best_left, least


@subroutine
def best_listed(
    scan: Scan, start: int, stop: int, ceiling: float, least: float, weight: float
) -> tuple[int, float, float]:
    """Which of ``scan.splits`` beats ``least`` best, or NONE; and the new least and ceiling."""
    known, left_0, left_1 = scan.classes[KNOWN], scan.splits[0, start:], scan.splits[1, start:]
    rounded = scan.rounded_splits
    estimate_splits(rounded[0, start:], rounded[1, start:], stop - start, known, scan.estimates)
    lowest = least_estimate(scan.estimates[: stop - start])
    best, ceiling = NONE, min(ceiling, lowest)
    limit = float32(ceiling + _margin(scan))
    for i in range(stop - start if lowest <= limit else 0):
        if scan.estimates[i] <= limit:
            remaining = pair_information(left_0[i], left_1[i])
            remaining += pair_information(known[0] - left_0[i], known[1] - left_1[i])
            if remaining < least - GAIN_TIE * weight:
                best, least = start + i, remaining
    return best, least, ceiling


@subroutine(forceinline=True)
def write_split(scan: Scan, i: int, left_0: float, left_1: float) -> None:
    scan.splits[0, uint64(i)] = scan.rounded_splits[0, uint64(i)] = left_0
    scan.splits[1, uint64(i)] = scan.rounded_splits[1, uint64(i)] = left_1


@subroutine
def _margin(scan: Scan) -> float:
    """How far an estimate can lie above that of a worse split."""
    return 2 * ESTIMATE_ERROR * (scan.classes[KNOWN, 0] + scan.classes[KNOWN, 1])


@subroutine
def is_threshold(keys: Longs, place: int) -> bool:
    return rank_of(keys[uint64(place - 1)] ^ keys[uint64(place)]) != 0


@subroutine(hot=True)
def _sum_blocks(keys: Longs, n_blocks: int, is_uniform: bool, rows: RowState, scan: Scan) -> None:
    before, rounded = scan.blocks, scan.rounded_blocks
    rounded[0, 0], rounded[1, 0] = sum_0, sum_1 = before[0, 0], before[1, 0]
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
        before[0, block + 1], before[1, block + 1] = sum_0, sum_1
        rounded[0, block + 1], rounded[1, block + 1] = sum_0, sum_1


@subroutine
def _bound_blocks(keys: Longs, first: int, n_blocks: int, ceiling: float, scan: Scan) -> float:
    """Put a floor under each block's estimates in ``scan.bounds[0]``. Returns the new ceiling."""
    before, known = scan.rounded_blocks, scan.classes[KNOWN]
    ends, upper, lower = scan.bounds[0], scan.bounds[1], scan.bounds[2]
    estimate_splits(before[0], before[1], n_blocks + 1, known, ends)
    estimate_splits(before[0], before[1, 1:], n_blocks, known, upper)
    estimate_splits(before[0, 1:], before[1], n_blocks, known, lower)
    for block in range(n_blocks):
        start = first + block * BLOCK
        if ends[block] < ceiling and is_threshold(keys, start):
            ceiling = ends[block]
        floor = min(ends[block], ends[block + 1], upper[block], lower[block])
        has_threshold = rank_of(keys[uint64(start - 1)] ^ keys[uint64(start + BLOCK - 1)]) != 0
        ends[block] = floor if has_threshold else np.inf
    return ceiling


@subroutine(forceinline=True)
def _list_splits(
    keys: Longs, start: int, stop: int, is_uniform: bool, rows: RowState, scan: Scan, n_listed: int
) -> int:
    """Append the places from ``start`` up to ``stop`` that could win, and return the new length.

    The next free entry holds the class weights to the left of ``start``. A threshold is left out if
    it has one on each side, with a single row of one class between. That is known a step later.
    """
    sum_0, sum_1 = scan.splits[0, n_listed], scan.splits[1, n_listed]
    previous, was_threshold, was_needed = keys[start - 1], 0, 0
    for place in range(start, stop):
        key = keys[uint64(place)]
        is_tie = int64(rank_of(key ^ previous) == 0)
        n_listed += was_threshold & (was_needed | is_tie)
        was_needed, was_threshold = (key ^ previous) | ~was_threshold, 1 - is_tie
        previous, scan.places[uint64(n_listed)] = key, place
        write_split(scan, n_listed, sum_0, sum_1)
        weight = rows.class_weight[key & 1] if is_uniform else rows.weight[row_of(key)]
        second = weight * (key & 1)
        sum_0 += weight - second
        sum_1 += second
    return n_listed + was_threshold
