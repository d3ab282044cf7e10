"""The test of one node: each column's offer, the choice among them, and its threshold or routes."""

import math

import numpy as np
from numba import float32, int64

from fastcs.kernels.common.arrays import Floats, Record, Records
from fastcs.kernels.common.columns import UNSORTED, Columns, has_words
from fastcs.kernels.common.entropy import information, x_log_x
from fastcs.kernels.common.matrix import value_at
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.categories import (
    clear_counts,
    complete_counts,
    count_categories,
    offer_multiway,
    sort_by_code,
)
from fastcs.kernels.tree.cuts import cuts_that_fit, offer_cut
from fastcs.kernels.tree.subsets import offer_subsets
from fastcs.kernels.tree.weighing import rows_of
from fastcs.kernels.tree.words import MISSING, rank_of, row_of
from fastcs.kernels.tree.workspace import NONE, Workspace

LEAST_GAIN = 1e-4


@subroutine
def choose_test(work: Workspace, frame: Record, class_weights: Floats, node: Record) -> bool:
    """Give the node its best test. False if there is none."""
    state, offers, about = work.state[0], work.offers, work.columns.about
    frame.information, frame.weight_term = information(class_weights), x_log_x(frame.weight)
    is_counted = False
    for column in range(len(offers)):
        offer = offers[column]
        offer.gain, offer.width, offer.n_grouped = -1.0, 3, 0
        if about[column].slot != UNSORTED:
            _offer_sorted(work, frame, class_weights, column)
        else:
            if not is_counted:
                rows = rows_of(frame, work.rows)
                count_categories(rows, work.rows.weight, work.columns, work.counts, offers)
                is_counted = True
            if offer.n_present:
                _offer_unsorted(work, frame, class_weights, column)
    best = _best_ratio(offers, frame.weight, state.n_rows // len(class_weights))
    if best != NONE:
        node.column, node.first_route, node.n_routes = best, state.n_routes, offers[best].n_grouped
        if about[best].slot != UNSORTED:
            _place_threshold(work.columns, work.rows.weight, offers[best], node)
        elif node.n_routes:
            _store_routes(work, best)
    if is_counted:
        clear_counts(about, work.counts, offers)
    return best != NONE


@subroutine
def _offer_sorted(work: Workspace, frame: Record, class_weights: Floats, column: int) -> None:
    state, about, offer = work.state[0], work.columns.about[column], work.offers[column]
    if not has_words(about) or _has_too_many_categories(about, state):
        return
    words = work.rows.words[about.slot][frame.words_start : frame.words_start + frame.count]
    n_cuts = offer_cut(words, class_weights, frame, about, state, work.rows, work.scan, offer)
    if n_cuts and offer.gain > 0:
        fit = cuts_that_fit(work.columns.matrix, column, words[0], offer)
        choices = n_cuts if about.n_categories else min(n_cuts, fit)
        offer.gain -= math.log2(choices) / frame.weight
    if offer.gain > 0:  # most are not, and are spared the logarithms
        sides = x_log_x(offer.first_side) + x_log_x(offer.second_side)
        missing = x_log_x(frame.weight - offer.first_side - offer.second_side)
        offer.split_info = (frame.weight_term - sides - missing) / frame.weight


@subroutine
def _offer_unsorted(work: Workspace, frame: Record, class_weights: Floats, column: int) -> None:
    state, about, offer = work.state[0], work.columns.about[column], work.offers[column]
    if _has_too_many_categories(about, state):
        return
    cells = slice(about.first_cell, about.first_cell + about.n_categories + 1)
    weights, group = work.counts.weights[cells], work.counts.group[cells]
    present, known, rows = work.counts.present[cells], work.scan.classes[0], work.rows
    usual = about.usual_cell - about.first_cell
    present = present[: complete_counts(weights, present, usual, class_weights, known, offer)]
    if len(present) < 2:
        return
    if about.n_categories <= 2 or not state.subsets:
        offer.width = max(3, about.n_categories + 1)
        offer_multiway(weights, present, known, frame, state.min_cases, offer)
    else:
        sort_by_code(present, rows.spare, rows.tally)
        offer_subsets(
            weights, present, group, known, frame.weight, state.min_cases, work.merging, offer
        )


@subroutine
def _has_too_many_categories(column: Record, state: Record) -> bool:
    return column.n_categories >= state.too_many_categories


@subroutine
def _best_ratio(offers: Records, weight: float, rows_per_class: int) -> int:
    """The highest gain ratio among the offers whose gain reaches a floor.

    Rounding to float32 settles near-ties as C5.0 does.
    """
    n_contenders, gain_sum = 0, 0.0
    for i in range(len(offers)):
        offers[i].gain = float32(offers[i].gain)
        if offers[i].gain >= LEAST_GAIN:
            n_contenders += 1
            gain_sum += offers[i].gain
    if n_contenders == 0:
        return NONE
    # Small problems ask for the average gain, large ones only for the price of the choice.
    largeness = min(1.0, max(0.0, (rows_per_class - 500) / 500))
    floor = (1 - largeness) * gain_sum / n_contenders
    floor += largeness * 0.9 * math.log2(n_contenders) / weight
    best, best_ratio = NONE, -np.inf
    for i in range(len(offers)):
        offer = offers[i]
        if offer.gain < max(LEAST_GAIN, 0.999 * floor):
            continue
        ratio = float32(offer.gain / float32(offer.split_info))
        if (
            best == NONE
            or ratio > best_ratio
            or (ratio > 0.999 * best_ratio and _is_simpler(offer, offers[best]))
        ):
            best, best_ratio = i, ratio
    return best


@subroutine
def _is_simpler(offer: Record, leader: Record) -> bool:
    return offer.width < leader.width or (offer.width == leader.width and offer.gain > leader.gain)


@subroutine
def _place_threshold(columns: Columns, weight: Floats, offer: Record, node: Record) -> None:
    """Whatever is rounded on the way, below <= threshold < above holds in float64."""
    column = int64(node.column)
    below = value_at(columns.matrix, row_of(offer.below), column)
    above = value_at(columns.matrix, row_of(offer.above), column)
    if columns.about[column].n_categories:
        node.cut, node.threshold = rank_of(offer.above) - 1, above - 1
        return
    # The largest training value that, in float32, does not pass the midpoint.
    about, ranks = columns.about[column], columns.codes[column]
    order = columns.order[about.slot]
    limit = float32(0.5 * float32(below) + 0.5 * float32(above))
    # A value's place in the order is its rank, plus at most all the ties.
    low, high = rank_of(offer.below), rank_of(offer.above) + len(order) - about.n_values
    while high - low > 1:
        middle = (low + high) // 2
        row = order[middle] & MISSING
        if ranks[row] <= rank_of(offer.below) or (
            ranks[row] < rank_of(offer.above)
            and float32(value_at(columns.matrix, row, column)) <= limit
        ):
            low = middle
        else:
            high = middle
    row = order[low] & MISSING
    while ranks[row] > rank_of(offer.below) and weight[row] == 0:  # a row outside the fit
        low -= 1
        row = order[low] & MISSING
    node.cut, node.threshold = ranks[row], value_at(columns.matrix, row, column)


@subroutine
def _store_routes(work: Workspace, column: int) -> None:
    state, first_cell = work.state[0], work.columns.about[column].first_cell
    grouped = work.counts.present[first_cell : first_cell + work.offers[column].n_grouped]
    sort_by_code(grouped, work.rows.spare, work.rows.tally)
    for i in range(len(grouped)):
        work.draft.routes[state.n_routes, 0] = row_of(grouped[i])
        work.draft.routes[state.n_routes, 1] = work.counts.group[first_cell + row_of(grouped[i])]
        state.n_routes += 1
