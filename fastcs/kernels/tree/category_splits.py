"""The splits of an unsorted column at one node: a branch for each category, or for each subset.

Subsets come from greedy merging. A group is named by its first member, and ``owner`` maps each
category to its group.
"""

import numpy as np
from numba import uint64

from fastcs.kernels.common.arrays import Floats, Ints, Longs, Record
from fastcs.kernels.common.entropy import information, x_log_x
from fastcs.kernels.common.weights import SHORTFALL, clear_weights, total
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.cells import LISTED
from fastcs.kernels.tree.frames import known_information
from fastcs.kernels.tree.histograms import column_cells, count_and_list, list_counted
from fastcs.kernels.tree.workspace import NONE, Merging, TreeWorkspace

_PRESENT = 1e-4  # a lighter category counts as absent
_ALIKE = 0.001  # in each class's share
_BETTER = 1e-4  # the gain by which a later pair must beat an earlier one
_WEIGHT, _INFORMATION, _CLASSES = range(3)  # the columns of Merging.groups


@subroutine
def find_category_split(
    work: TreeWorkspace, frame: Record, class_weights: Floats, column: int
) -> None:
    state, layout, split = work.state[0], work.cells.layout[column], work.candidates[column]
    weights, n_rows = column_cells(work, frame, column)
    present, known = work.counts.present[layout.first_cell :], work.scan.classes[0]
    missing = layout.n_values
    if layout.method == LISTED:
        n_present = count_and_list(work, frame, column, present)
    else:
        n_present = list_counted(weights, n_rows, layout.usual, frame, class_weights, present)
    if n_present >= 2:
        present = present[:n_present]
        for k in range(len(known)):
            known[k] = class_weights[k] - weights[missing, k] * (n_rows[missing] > 0)
        if layout.n_values <= 2 or not state.subsets:
            split.width = max(3, layout.n_values + 1)
            _find_multiway_split(weights, present, known, frame, state.min_cases, split)
        else:
            group = work.counts.group[layout.first_cell :]
            _find_subset_split(
                weights, present, group, known, frame.weight, state.min_cases, work.merging, split
            )
    if layout.method == LISTED:
        for i in range(n_present + 1):
            code = present[i] if i < n_present else missing
            n_rows[code] = 0
            clear_weights(weights[code])


@subroutine
def _find_multiway_split(
    weights: Floats, present: Longs, known: Floats, frame: Record, min_cases: float, split: Record
) -> None:
    """One branch for each category."""
    n_large = 0
    for i in range(len(present)):
        n_large += total(weights[uint64(present[i])]) >= min_cases - SHORTFALL
    if n_large < 2:
        return
    branch_terms = class_terms = 0.0
    for i in range(len(present)):
        category = weights[uint64(present[i])]
        branch_terms += x_log_x(total(category))
        for k in range(len(category)):
            class_terms += x_log_x(category[k])
    split.gain = (known_information(known, frame) - (branch_terms - class_terms)) / frame.weight
    missing_term = x_log_x(frame.weight - total(known))
    split.split_info = (frame.weight_term - branch_terms - missing_term) / frame.weight


@subroutine
def _find_subset_split(
    weights: Floats,
    present: Longs,
    group: Ints,
    known: Floats,
    weight: float,
    min_cases: float,
    merging: Merging | None,
    split: Record,
) -> None:
    """``present`` is sorted by code. Each grouping pays for the number of groupings of its size."""
    if merging is None:
        return
    n = _start_groups(weights, present, merging.groups, merging.owner)
    groups, owner, losses = merging.groups[:n], merging.owner[:n], merging.losses
    large = min_cases - SHORTFALL
    known_information, known_weight = information(known), total(known)
    unknown_term = x_log_x(weight) - x_log_x(weight - known_weight)
    best_score, step = -np.inf, 0
    while True:
        n_groups, n_large, remaining, branch_terms = _survey(groups, owner, large)
        if n_groups < 2 or (step == 0 and n_large == 0):
            return
        gain = (known_information - remaining) / weight
        split_info = (unknown_term - branch_terms) / weight
        penalty = merging.log_stirling[n, n_groups]
        score = (gain - penalty / weight) / split_info
        if score >= best_score and (step != 1 or n_large >= 2):
            best_score = score
            split.gain, split.split_info = gain - penalty / known_weight, split_info
            split.width, split.n_grouped = n_groups + (n < len(weights) - 1), n
            _number_groups(owner, present, group)
        if step == 0:
            _merge_look_alikes(groups, owner)
            for i in range(n):
                _update_losses(groups, owner, losses, i, i + 1)
        else:
            first, second = _best_pair(groups, owner, losses, gain, weight, large, n_large == 2)
            if n_groups == 2 or first == NONE:
                return
            _merge(groups, owner, first, second)
            _update_losses(groups, owner, losses, first, 0)
        step += 1


@subroutine
def _start_groups(weights: Floats, present: Longs, groups: Floats, owner: Ints) -> int:
    """One group for each category that is present; the others move to the end of the list."""
    n = 0
    for i in range(len(present)):
        category = weights[uint64(present[i])]
        if total(category) > _PRESENT:
            present[n], present[i] = present[i], present[n]
            for k in range(len(category)):
                groups[n, _CLASSES + k] = category[k]
            groups[n, _WEIGHT], groups[n, _INFORMATION] = total(category), information(category)
            owner[n] = n
            n += 1
    return n


@subroutine
def _survey(groups: Floats, owner: Ints, large: float) -> tuple[int, int, float, float]:
    n_groups = n_large = 0
    remaining = branch_terms = 0.0
    for i in range(len(owner)):
        if owner[i] == i:
            n_groups += 1
            n_large += groups[i, _WEIGHT] >= large
            remaining += groups[i, _INFORMATION]
            branch_terms += x_log_x(groups[i, _WEIGHT])
    return n_groups, n_large, remaining, branch_terms


@subroutine
def _number_groups(owner: Ints, present: Longs, group: Ints) -> None:
    n_groups = 0
    for i in range(len(owner)):
        is_first = owner[i] == i
        group[present[i]] = n_groups if is_first else group[present[owner[i]]]
        n_groups += is_first


@subroutine
def _merge(groups: Floats, owner: Ints, first: int, second: int) -> None:
    for k in range(groups.shape[1]):
        groups[first, k] += groups[second, k]
    groups[first, _INFORMATION] = information(groups[first][_CLASSES:])
    for i in range(second, len(owner)):
        if owner[i] == second:
            owner[i] = first


@subroutine
def _merge_look_alikes(groups: Floats, owner: Ints) -> None:
    for i in range(len(owner)):
        for j in range(i + 1, len(owner)):
            if owner[i] != i or owner[j] != j:
                continue
            for k in range(_CLASSES, groups.shape[1]):
                difference = groups[i, k] / groups[i, _WEIGHT] - groups[j, k] / groups[j, _WEIGHT]
                if abs(difference) > _ALIKE:
                    break
            else:
                _merge(groups, owner, i, j)


@subroutine
def _update_losses(groups: Floats, owner: Ints, losses: Floats, i: int, start: int) -> None:
    """The information that merging group ``i`` with each other one would lose."""
    for j in range(start, len(owner)):
        if owner[i] == i and owner[j] == j and j != i:
            merged = x_log_x(groups[i, _WEIGHT] + groups[j, _WEIGHT])
            for k in range(_CLASSES, groups.shape[1]):
                merged -= x_log_x(groups[i, k] + groups[j, k])
            losses[min(i, j), max(i, j)] = (
                merged - groups[i, _INFORMATION] - groups[j, _INFORMATION]
            )


@subroutine
def _best_pair(
    groups: Floats,
    owner: Ints,
    losses: Floats,
    gain: float,
    weight: float,
    large: float,
    keeps_large_apart: bool,
) -> tuple[int, int]:
    first = second = NONE
    to_beat = 0.0
    for i in range(len(owner)):
        if owner[i] != i:
            continue
        for j in range(i + 1, len(owner)):
            if owner[j] != j or gain - losses[i, j] / weight <= to_beat:
                continue
            if not (keeps_large_apart and min(groups[i, _WEIGHT], groups[j, _WEIGHT]) >= large):
                first, second, to_beat = i, j, gain - losses[i, j] / weight + _BETTER
    return first, second
