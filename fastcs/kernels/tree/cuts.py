"""The best cut of one sorted column at one node.

A cut's *place* is the number of words to its left. The best cut leaves the least information in
its two sides; the lowest wins a tie. The search is exact, though it evaluates few cuts:

- Information is concave in the class weights to the left. So no cut inside a run of one class can
  win, and a block of rows is ruled out if the corners of the box that it spans are.
- The cuts that remain are estimated in bulk, and only those within the estimate's error of the
  best are computed.
"""

import numpy as np
from numba import int64, uint64

from fastcs.kernels.common.arrays import Floats, Record, Singles, Words
from fastcs.kernels.common.entropy import (
    ESTIMATE_ERROR,
    estimate_cuts,
    known_information,
    pair_information,
    total,
    x_log_x,
)
from fastcs.kernels.common.matrix import Matrix, value_at
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.weighing import add_weights, clear_weights, copy_weights, weigh_rows
from fastcs.kernels.tree.words import MISSING, RANK_SHIFT, label_of, look_ahead, rank_of, row_of
from fastcs.kernels.tree.workspace import BATCH, BLOCK, SHORTFALL, Rows, Scan

TIE = 1e-12  # in gain
_WORDS_FOR_BOUNDS = 192  # in a shorter stretch too few blocks are ruled out to pay for the bounds
_KNOWN, _LEFT, _TERMS, _SEEN = range(4)  # the rows of Scan.classes


@subroutine
def offer_cut(
    words: Words,
    class_weights: Floats,
    frame: Record,
    column: Record,
    state: Record,
    rows: Rows,
    scan: Scan,
    offer: Record,
) -> int:
    """Fill in the offer, but for penalty and split_info. Returns the number of admissible cuts."""
    known, left = scan.classes[_KNOWN], scan.classes[_LEFT]
    if rank_of(words[0]) == rank_of(words[-1]):
        return 0
    end = _count_known(words)
    if rank_of(words[0]) == rank_of(words[end - 1]):
        return 0
    copy_weights(class_weights, known)
    if end < len(words):
        weigh_rows(words[end:], frame.is_uniform, rows, left)  # the missing, for a moment
        add_weights(known, left, -1.0)
    clear_weights(left)

    known_weight, least_side = total(known), state.min_cases
    if column.n_categories == 0:
        least_side = max(least_side, min(25.0, 0.1 * known_weight / len(known)))
    first, last = _admissible_places(words[:end], least_side, frame.is_uniform, rows, left)
    if first > last:
        return 0

    tie = TIE * frame.weight
    if len(known) == 2:
        place, left_weight, remaining = _search_two_classes(
            words, first, last, tie, frame.is_uniform, column.has_ties, rows, scan
        )
    else:
        place, left_weight, remaining = _search_many_classes(
            words, first, last, tie, frame.is_uniform and state.is_unit, rows.weight, scan
        )
    if place == 0:
        return 0
    offer.gain = (known_information(known, frame) - remaining) / frame.weight
    offer.below, offer.above = words[place - 1], words[place]
    offer.first_side, offer.second_side = left_weight, known_weight - left_weight
    offer.highest = words[end - 1]
    return _count_cuts(words[first - 1 : last + 1]) if column.has_ties else last - first + 1


@subroutine
def cuts_that_fit(matrix: Matrix, column: int, lowest: int, offer: Record) -> float:
    """How many gaps as wide as the offered cut's would fit into the node's range of values."""
    # Halves, because the difference of two finite numbers can overflow.
    span = 0.5 * value_at(matrix, row_of(offer.highest), column)
    span -= 0.5 * value_at(matrix, row_of(lowest), column)
    gap = value_at(matrix, row_of(offer.above), column)
    gap -= value_at(matrix, row_of(offer.below), column)
    return max(1.0, 2 * (span / gap))


@subroutine
def _count_known(words: Words) -> int:
    """The words before the first missing value. The very first word is one of them."""
    if rank_of(words[-1]) != MISSING:
        return len(words)
    last_known, length = 0, len(words)
    while length > 1:
        half = length >> 1
        last_known += half * (rank_of(words[uint64(last_known + half)]) != MISSING)
        length -= half
    return last_known + 1


@subroutine
def _is_cut(words: Words, place: int) -> bool:
    return rank_of(words[uint64(place - 1)] ^ words[uint64(place)]) != 0


@subroutine(hot=True)
def _count_cuts(words: Words) -> int:
    count = 0
    for place in range(1, len(words)):
        count += _is_cut(words, place)
    return count


@subroutine
def _admissible_places(
    words: Words, least_side: float, is_uniform: bool, rows: Rows, left: Floats
) -> tuple[int, int]:
    """The first and last places that leave each side enough weight; ``left`` is for the first."""
    first, side = 0, 0.0
    while first < len(words) and (first == 0 or side < least_side - SHORTFALL):
        word = words[first]
        weight = rows.class_weight[label_of(word)] if is_uniform else rows.weight[row_of(word)]
        left[label_of(word)] += weight
        side += weight
        first += 1
    last, side = len(words), 0.0
    while last >= first and (last == len(words) or side < least_side - SHORTFALL):
        last -= 1
        word = words[last]
        side += rows.class_weight[label_of(word)] if is_uniform else rows.weight[row_of(word)]
    return first, last


@subroutine
def _search_two_classes(
    words: Words,
    first: int,
    last: int,
    tie: float,
    is_uniform: bool,
    has_ties: bool,
    rows: Rows,
    scan: Scan,
) -> tuple[int, float, float]:
    """The best place (0 if there is no cut), the weight to its left and the information left."""
    total_0, total_1 = scan.classes[_KNOWN, 0], scan.classes[_KNOWN, 1]
    before_0, before_1 = scan.blocks[0], scan.blocks[1]
    before_0[0], before_1[0] = scan.classes[_LEFT, 0], scan.classes[_LEFT, 1]
    n_blocks = (last - first) // BLOCK if last - first >= _WORDS_FOR_BOUNDS else 0
    ceiling = np.inf  # some cut's estimate is this low
    if n_blocks:
        _sum_blocks(words[first:], n_blocks, is_uniform, rows, before_0, before_1)
        ceiling = _bound_blocks(words, first, n_blocks, total_0, total_1, scan.blocks, scan.bounds)

    left_0, left_1, places = scan.cuts[0], scan.cuts[1], scan.cuts[2]
    best_place, best_left, least = 0, 0.0, np.inf
    n_listed = 0
    for block in range(n_blocks + 1):  # the last stretch has no bound
        start = first + block * BLOCK
        stop = start + BLOCK if block < n_blocks else last + 1
        if block < n_blocks and scan.bounds[0, block] > ceiling + 2 * ESTIMATE_ERROR:
            continue
        left_0[n_listed], left_1[n_listed] = before_0[block], before_1[block]
        n_listed = _list_cuts(words, start, stop, is_uniform, has_ties, rows, scan.cuts, n_listed)
        if n_listed < BATCH - _WORDS_FOR_BOUNDS and block < n_blocks:
            continue
        estimate_cuts(left_0, left_1, total_0, total_1, scan.estimates[: _whole_vectors(n_listed)])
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
    words: Words, n_blocks: int, is_uniform: bool, rows: Rows, before_0: Floats, before_1: Floats
) -> None:
    sum_0, sum_1 = before_0[0], before_1[0]
    weight_0, weight_1 = rows.class_weight[0], rows.class_weight[1]
    for block in range(n_blocks):
        if is_uniform:
            ones = 0
            for i in range(BLOCK):
                ones += words[uint64(block * BLOCK + i)]
            ones = label_of(ones)  # the sum of whole words carries nothing into its last bits
            sum_0 += weight_0 * (BLOCK - ones)
            sum_1 += weight_1 * ones
        else:
            both = second = 0.0
            for i in range(BLOCK):
                look_ahead(rows.weight, words, block * BLOCK + i)
                word = words[uint64(block * BLOCK + i)]
                both += rows.weight[row_of(word)]
                second += rows.weight[row_of(word)] * (word & 1)
            sum_0 += both - second
            sum_1 += second
        before_0[block + 1], before_1[block + 1] = sum_0, sum_1


@subroutine
def _bound_blocks(
    words: Words,
    first: int,
    n_blocks: int,
    total_0: float,
    total_1: float,
    before: Floats,
    bounds: Singles,
) -> float:
    """Put a floor under each block's estimates in ``bounds[0]``; returns a cut's low estimate."""
    ends, upper, lower, length = bounds[0], bounds[1], bounds[2], _whole_vectors(n_blocks + 1)
    estimate_cuts(before[0], before[1], total_0, total_1, ends[:length])
    estimate_cuts(before[0], before[1, 1:], total_0, total_1, upper[:length])
    estimate_cuts(before[0, 1:], before[1], total_0, total_1, lower[:length])
    ceiling = np.inf
    for block in range(n_blocks):
        start = first + block * BLOCK
        if ends[block] < ceiling and _is_cut(words, start):
            ceiling = ends[block]
        floor = min(ends[block], ends[block + 1], upper[block], lower[block])
        has_cut = rank_of(words[uint64(start - 1)] ^ words[uint64(start + BLOCK - 1)]) != 0
        ends[block] = floor if has_cut else np.inf
    return min(ceiling, 2.0)  # finite, so that blocks without a cut lie above it


@subroutine(forceinline=True)
def _list_cuts(
    words: Words,
    start: int,
    stop: int,
    is_uniform: bool,
    has_ties: bool,
    rows: Rows,
    cuts: Floats,
    n_listed: int,
) -> int:
    """Append the places from ``start`` up to ``stop`` that could win, and return the new length.

    The next free entry of ``cuts`` holds the class weights to the left of ``start``. Among tied
    values every cut is listed; otherwise those where the class changes, and both ends.
    """
    left_0, left_1, places = cuts[0], cuts[1], cuts[2]
    sum_0, sum_1 = left_0[n_listed], left_1[n_listed]
    weight_0, weight_1 = rows.class_weight[0], rows.class_weight[1]
    telling_bits = -1 << RANK_SHIFT if has_ties else 1
    previous = words[start - 1] if has_ties else ~words[start]
    for place in range(start, stop):
        word, free = words[uint64(place)], uint64(n_listed)
        left_0[free], left_1[free], places[free] = sum_0, sum_1, place
        n_listed += ((word ^ previous) & telling_bits) != 0
        previous = word
        if is_uniform:
            sum_0 += weight_0 * (1 - (word & 1))
            sum_1 += weight_1 * (word & 1)
        else:
            weight = rows.weight[row_of(word)]
            sum_0 += weight * (1 - (word & 1))
            sum_1 += weight * (word & 1)
    if not has_ties:
        n_listed = int64(free) + 1
    return n_listed


@subroutine
def _search_many_classes(
    words: Words, first: int, last: int, tie: float, is_unit: bool, weight: Floats, scan: Scan
) -> tuple[int, float, float]:
    """As ``_search_two_classes``. A step to the next cut updates only the classes it passes."""
    known, left = scan.classes[_KNOWN], scan.classes[_LEFT]
    terms, seen, table = scan.classes[_TERMS], scan.classes[_SEEN], scan.x_log_x
    known_weight, left_weight, term_sum = total(known), total(left), 0.0
    for k in range(len(known)):
        terms[k], seen[k] = x_log_x(left[k]) + x_log_x(known[k] - left[k]), left[k]
        term_sum += terms[k]
    is_listed = is_unit and known_weight < len(table) - 0.5
    best_place, best_left, least = 0, 0.0, np.inf
    updated = first
    for place in range(first, last + 1):
        if _is_cut(words, place):
            for passed in range(updated, place):
                k = label_of(words[uint64(passed)])
                if seen[k] != left[k]:
                    term = _both_sides(left[k], known[k], is_listed, table)
                    term_sum += term - terms[k]
                    terms[k], seen[k] = term, left[k]
            updated = place
            remaining = _both_sides(left_weight, known_weight, is_listed, table) - term_sum
            if remaining < least - tie:
                best_place, best_left, least = place, left_weight, remaining
        word = words[uint64(place)]
        step = 1.0 if is_unit else weight[row_of(word)]
        left[label_of(word)] += step
        left_weight += step
    return best_place, best_left, least


@subroutine(forceinline=True)
def _both_sides(left: float, whole: float, is_listed: bool, table: Floats) -> float:
    if is_listed:
        return table[uint64(int(left + 0.5))] + table[uint64(int(whole - left + 0.5))]
    return x_log_x(left) + x_log_x(whole - left)
